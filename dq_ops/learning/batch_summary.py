"""What every column of a batch looks like, in two passes however many columns there are.

The cells are stacked into one column and counted. So a statistic is written once, and reads each distinct value once.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from dq_ops.learning.formats import format_in_engine
from dq_ops.learning.stacking import TAG, as_text, each_of, substring
from dq_ops.sql.aggregates import count_if, greatest, total, total_count
from dq_ops.sql.column import LOOKS, Column
from dq_ops.sql.expr import Expr, case, concat
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.relations import Relation, filtered, grouped, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT

MOST_LISTED = 64
FEWEST_AVERAGED = 5  # the average of fewer distinct numbers could give one away
SENSITIVE_POWERS = 4  # of two, counted as one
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


class ColumnSummary(BaseModel):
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


class BatchSummary(BaseModel):
    """What a history remembers of a batch. Stored ones are read back by these names."""

    rows: int
    columns: dict[str, ColumnSummary]


def summarize(table: Table, columns: Sequence[Column], rows: int) -> BatchSummary:
    tagged = {_tag(number, column): column for number, column in enumerate(columns)}
    cells = _StackedCells(table, tagged)
    found = cells.summaries()
    for tag, tally, member, count in cells.tallies():
        if tally not in ("sizes", "lengths"):
            # So short a hash tells a column's few common values apart, but fits countless others too.
            member = hashlib.sha256(member.encode()).hexdigest()[:4]
        counts = found[tag].tallies.setdefault(tally, {})
        counts[member] = counts.get(member, 0) + count
    for tag, summary in found.items():
        kind = tagged[tag].type.kind
        summary.kind = KINDS.get(kind, kind)
    summaries = {column.name: found.get(tag, ColumnSummary()) for tag, column in tagged.items()}
    return BatchSummary(rows=rows, columns=summaries)


def _tag(number: int, column: Column) -> str:
    """It says which column, and whether that is sensitive or open."""
    return f"{'s' if column.sensitive else 'o'}{number:0{TAG - 1}}"


def _power_of_two(size: Expr, step: Expr | int = 1) -> Expr:
    """Rounded down to a multiple of the step, as text."""
    steps = Expr("float_floor", DOUBLE, ln(size) / math.log(2) / step + 1e-9)
    return Expr("cast", TEXT, cast(steps * step, INTEGER))


class _StackedCells:
    """In the engine, a row for each distinct value of each column."""

    def __init__(self, table: Table, columns: Mapping[str, Column]) -> None:
        self.table = table
        self.width = len(columns)
        cell = each_of([concat(tag, as_text(column)) for tag, column in columns.items()])
        counted = grouped(table.selected_rows, [cell])
        tagged = counted.output(cell)
        self.rows: Relation = filtered(counted, tagged.is_present())
        self.count = counted.output(count_if())
        self.tag = substring(tagged, 1, TAG).shared()
        self.text = substring(tagged, TAG + 1).shared()
        self.number = Column(table, self.text).real
        self.is_open = substring(self.tag, 1, 1).eq("o")

    def _level_and_spread(self) -> dict[str, Expr]:
        size = ln(abs(self.number) + 1)
        scaled = case((self.number < 0, -size), otherwise=size).shared()
        weight = cast(self.count, DOUBLE)
        weight_of_numbers = weight.only(self.number.is_present())

        def column_total(term: Expr) -> Expr:
            return window(Expr("float_sum", DOUBLE, term), [self.tag])

        column_level = column_total(scaled * weight) / column_total(weight_of_numbers)
        may_be_shown = (count_if(self.number.is_present()) >= FEWEST_AVERAGED) & self.is_open
        return {
            "level": (total(scaled * weight) / total(weight_of_numbers)).only(may_be_shown),
            "spread": (total(abs(scaled - column_level) * weight) / total(weight_of_numbers)).only(may_be_shown),
        }

    def summaries(self) -> dict[str, ColumnSummary]:
        """By tag, without the tallies."""
        fields = {"present": total_count(self.count), "distinct": count_if(), "commonest": greatest(self.count)}
        fields |= self._level_and_spread()
        traits = {name: self.text.matches(pattern, whole=False) for name, pattern in TRAITS.items()}
        traits[NUMBERS] = self.number.is_present()
        traits[DATES] = self.text.matches(LOOKS["date"])
        trait_counts = [total_count(self.count.only(trait)) for trait in traits.values()]

        columns = grouped(self.rows, [self.tag])
        wanted = [columns.output(each) for each in (self.tag, *fields.values(), *trait_counts)]
        summaries = {}
        for tag, *figures in self.table.facts.rows(columns, wanted[0].is_present(), wanted, self.width):
            counts = zip(traits, figures[len(fields) :], strict=True)
            found_traits = {name: count for name, count in counts if count}
            summaries[tag] = ColumnSummary(**dict(zip(fields, figures, strict=False)), traits=found_traits)
        return summaries

    def tallies(self) -> list[tuple[str, str, str, int]]:
        """The tag, the tally, and each of its commonest members with its count. Sensitive values are never fetched."""
        number = self.number
        power = _power_of_two(abs(number), case((self.is_open, 1), otherwise=SENSITIVE_POWERS))
        tallies = {
            "values": substring(self.text, 1, 200).only(self.is_open),
            "initials": substring(self.text, 1, 1).only(self.is_open),
            "formats": format_in_engine(self.text).only(self.is_open),
            "sizes": case((number > 0, concat("+", power)), (number < 0, concat("-", power)), (number.eq(0), "0")),
            "lengths": concat("+", _power_of_two(self.text.length())).only(self.is_open),
        }
        # Stacked again, with the tally's initial after the tag.
        by_initial = {name[0]: name for name in tallies}
        member = each_of([concat(self.tag, name[0], value) for name, value in tallies.items()])
        members = grouped(self.rows, [member])
        key = members.output(member)
        count = members.output(total_count(self.count))
        rank = window(Expr("row_number", INTEGER), [substring(key, 1, TAG + 1)], [(count, True), (key, False)])
        is_listed = key.is_present() & (rank <= MOST_LISTED)
        found = self.table.facts.rows(members, is_listed, [key, count], self.width * len(tallies) * MOST_LISTED)
        return [(key[:TAG], by_initial[key[TAG]], key[TAG + 1 :], count) for key, count in sorted(found)]
