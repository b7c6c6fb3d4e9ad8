"""What every column of a batch looks like, in two passes however many columns there are.

The cells are stacked into one column and counted. So a statistic is written once, and reads each distinct value once.
"""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from dq_ops.sql.aggregates import count_if, greatest, total, total_count
from dq_ops.sql.column import LOOKS, Column
from dq_ops.sql.expr import Expr, case, concat, lit
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.parsing import substitute
from dq_ops.sql.relations import Relation, filtered, grouped, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, Type

MOST_LISTED = 64
FEWEST_AVERAGED = 5  # the average of fewer distinct numbers could give one away
SENSITIVE_POWERS = 4  # of two, counted as one
TAG = 6
KINDS = {"integer": "number", "decimal": "number", "float": "number", "timestamp": "date"}
SYMPTOMS = {
    "blank or placeholder values": r"(?i)^\W*(?:n/?a|nan|null|nil|none|unknown|missing|undefined|tbd)?\W*$",
    "values with outer spaces": r"^\s|\s$",
    "values with garbled characters": r"[\xc2\xc3\xe2][\x80-\xbf\u0152-\u2122]|[\x01-\x08\x80-\x9f\ufffd]|\w\?+\w",
}
TRAITS = SYMPTOMS | {
    "values with spaces": r"\s",
    "values with digits": r"\d",
    "values with capitals": "[A-Z]",
    "values with small letters": "[a-z]",
    "values with punctuation": r"[!-/:-@\[-`{-~]",
    "values with characters outside ASCII": r"[^\x00-\x7f]",
    "values with unlikely letter pairs": (
        r"(?:^| )[A-Za-z]*(?:q[a-tv-z]|j[b-df-hj-np-tv-z]|[cfghkmpqvwxz][jqxz]|[fhkpqwx]v|v[bcfghkmpqtw]"
        r"|[fjkvwx]g|[cfgjqx][bw]|[bcdfgjkmpqvwxz]{3})"
    ),
}
NUMBERS, DATES = "numbers", "dates"


class ColumnProfile(BaseModel):
    """Counts of rows, but for `level` and `spread`."""

    kind: str | None = None
    """Unknown without values, since a frame then has to guess the type."""
    present: int = 0
    distinct: int = 0
    commonest: int = 0
    level: float | None = None
    """The mean of the numbers, on a logarithmic scale so that a few large ones do not decide it."""
    spread: float | None = None
    traits: dict[str, int] = {}
    tallies: dict[str, dict[str, int]] = {}
    """`values`, `initials` and `formats` by a short hash; `sizes` and `lengths` by their power of two."""

    def mostly(self, trait: str) -> bool:
        return 2 * self.traits.get(trait, 0) > self.present


class Profile(BaseModel):
    rows: int
    columns: dict[str, ColumnProfile]


def part(text: Expr, start: int, length: int = 2**30) -> Expr:
    return Expr("substring", TEXT, text, start, length)


def each_of(texts: Sequence[Expr]) -> Expr:
    return Expr("element", TEXT, Expr("array", Type("array", item=TEXT), *texts))


def as_text(column: Column) -> Expr:
    if column.type.kind == "binary":
        return lit("binary").only(~column.missing)
    return Expr("cast", TEXT, column.value) if column.type.kind in ("time", "duration") else column.text


def _power(size: Expr, step: Expr | int = 1) -> Expr:
    """Of two, rounded down to a multiple of the step."""
    steps = Expr("float_floor", DOUBLE, ln(size) / math.log(2) / step + 1e-9)
    return Expr("cast", TEXT, cast(steps * step, INTEGER))


def format_of(text: Expr) -> Expr:
    """`Flat 12-b` as `Aa 9-a`. Digits keep their number in a date, where that tells the day from the year."""
    start = part(text, 1, 40)
    letters = substitute(substitute(start, "[a-z]+", "a"), "[A-Z]+", "A").shared()
    years = case((text.matches(LOOKS["date"]), substitute(letters, r"\d{4}", "Y")), otherwise=letters)
    return substitute(years, r"\d+", "9")


def text_format(text: str) -> str:
    """`format_of`, for one value in Python."""
    letters = re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", text[:40]))
    years = re.sub("[0-9]{4}", "Y", letters) if re.fullmatch(LOOKS["date"], text, re.ASCII) else letters
    return re.sub("[0-9]+", "9", years)


class _Cells:
    """A row for each distinct value of each column. A tag says which column, and whether it is sensitive."""

    def __init__(self, table: Table, columns: Mapping[str, Column]) -> None:
        cell = each_of([concat(tag, as_text(column)) for tag, column in columns.items()])
        counted = grouped(table.selected_rows, [cell])
        key, self.count = counted.output(cell), counted.output(count_if())
        self.rows: Relation = filtered(counted, key.is_present())
        self.tag, self.text = part(key, 1, TAG).shared(), part(key, TAG + 1).shared()
        self.number = Column(table, self.text).real
        self.table = table

    def _counted(self, condition: Expr) -> Expr:
        return total_count(self.count.only(condition))

    def summaries(self, width: int) -> dict[str, ColumnProfile]:
        size = ln(abs(self.number) + 1)
        scaled, weight = case((self.number < 0, -size), otherwise=size).shared(), cast(self.count, DOUBLE)
        weights = weight.only(self.number.is_present())
        sums = [window(Expr("float_sum", DOUBLE, term), [self.tag]) for term in (scaled * weight, weights)]
        traits = {name: self.text.matches(pattern, whole=False) for name, pattern in TRAITS.items()}
        traits |= {NUMBERS: self.number.is_present(), DATES: self.text.matches(LOOKS["date"])}
        averaged = (count_if(self.number.is_present()) >= FEWEST_AVERAGED) & _is_open(self.tag)
        fields = {
            "present": total_count(self.count),
            "distinct": count_if(),
            "commonest": greatest(self.count),
            "level": (total(scaled * weight) / total(weights)).only(averaged),
            "spread": (total(abs(scaled - sums[0] / sums[1]) * weight) / total(weights)).only(averaged),
        }
        columns = grouped(self.rows, [self.tag])
        wanted = [columns.output(each) for each in (self.tag, *fields.values(), *map(self._counted, traits.values()))]
        return {
            tag: ColumnProfile(
                **dict(zip(fields, found, strict=False)),
                traits={name: count for name, count in zip(traits, found[len(fields) :], strict=True) if count},
            )
            for tag, *found in self.table.facts.rows(columns, wanted[0].is_present(), wanted, width)
        }

    def tallies(self, width: int) -> list[tuple[str, str, str, int]]:
        """The commonest members of each tally. The values of a sensitive column are never even fetched."""
        is_open, number = _is_open(self.tag), self.number
        power = _power(abs(number), case((is_open, 1), otherwise=SENSITIVE_POWERS))
        tallies = {
            "values": part(self.text, 1, 200).only(is_open),
            "initials": part(self.text, 1, 1).only(is_open),
            "formats": format_of(self.text).only(is_open),
            "sizes": case((number > 0, concat("+", power)), (number < 0, concat("-", power)), (number.eq(0), "0")),
            "lengths": concat("+", _power(self.text.length())).only(is_open),
        }
        names = {name[0]: name for name in tallies}
        member = each_of([concat(self.tag, name[0], value) for name, value in tallies.items()])
        members = grouped(self.rows, [member])
        key, count = members.output(member), members.output(total_count(self.count))
        place = window(Expr("row_number", INTEGER), [part(key, 1, TAG + 1)], [(count, True), (key, False)])
        listed = key.is_present() & (place <= MOST_LISTED)
        found = self.table.facts.rows(members, listed, [key, count], width * len(tallies) * MOST_LISTED)
        return [(key[:TAG], names[key[TAG]], key[TAG + 1 :], count) for key, count in sorted(found)]


def _is_open(tag: Expr) -> Expr:
    return part(tag, 1, 1).eq("o")


def take_profile(table: Table, columns: Sequence[Column], rows: int) -> Profile:
    tagged = {f"{'s' if column.sensitive else 'o'}{n:0{TAG - 1}}": column for n, column in enumerate(columns)}
    cells = _Cells(table, tagged)
    found = cells.summaries(len(columns))
    for tag, tally, member, count in cells.tallies(len(columns)):
        # So short a hash tells a column's few common values apart, but fits countless others too.
        key = member if tally in ("sizes", "lengths") else hashlib.sha256(member.encode()).hexdigest()[:4]
        counts = found[tag].tallies.setdefault(tally, {})
        counts[key] = counts.get(key, 0) + count
    for tag, profile in found.items():
        profile.kind = KINDS.get(tagged[tag].type.kind, tagged[tag].type.kind)
    return Profile(rows=rows, columns={column.name: found.get(tag, ColumnProfile()) for tag, column in tagged.items()})
