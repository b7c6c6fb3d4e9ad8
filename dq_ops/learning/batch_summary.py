"""What every column of a batch looks like, in one pass however many columns there are.

The cells are stacked into one column and counted. So a statistic is written once, and reads each distinct value once.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from dq_ops.learning import listed_values
from dq_ops.learning.formats import format_in_engine
from dq_ops.learning.stacking import TAG, as_text, each_of, substring
from dq_ops.sql.aggregates import count_if, greatest, total, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, concat
from dq_ops.sql.kinds import LOOKS
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.relations import Relation, filtered, grouped, stacked, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, Type

MOST_LISTED = 64
FEWEST_AVERAGED = 5  # the average of fewer distinct numbers could give one away
SENSITIVE_POWERS = 4  # of two, counted as one
KINDS = {"integer": "number", "decimal": "number", "float": "number", "timestamp": "date"}
SYMPTOMS = {
    "blank or placeholder values": r"(?i)^\W*(?:n/?a|nan|null|nil|none|unknown|missing|undefined|tbd)?\W*$",
    "values with outer spaces": r"^\s|\s$",
    "values with garbled characters": r"[\xc2\xc3\xe2][\x80-\xbf\u0152-\u2122]|[\x01-\x08\x80-\x9f\ufffd]|\w\?+\w",
}
UNLIKELY_PAIRS = "values with unlikely letter pairs"
TRAITS = SYMPTOMS | {
    "values with spaces": r"\s",
    "values with digits": r"\d",
    "values with capitals": "[A-Z]",
    "values with small letters": "[a-z]",
    "values with punctuation": r"[!-/:-@\[-`{-~]",
    "values with characters outside ASCII": r"[^\x00-\x7f]",
    UNLIKELY_PAIRS: (
        r"(?:^| )[A-Za-z]*(?:q[a-tv-z]|j[b-df-hj-np-tv-z]|[cfghkmpqvwxz][jqxz]|[fhkpqwx]v|v[bcfghkmpqtw]"
        r"|[fjkvwx]g|[cfgjqx][bw]|[bcdfgjkmpqvwxz]{3})"
    ),
}
NUMBERS, DATES = "numbers", "dates"
EVERY_TRAIT = (*TRAITS, NUMBERS, DATES)
TALLIES = {name[0]: name for name in ("values", "initials", "formats", "sizes", "lengths")}
"""By the letter that marks their members in the engine."""
BY_VALUE = "v"
BY_TRAITS = "t"
"""Marks a member that says which traits a value has, with a 1 or a 0 for each. All of these are fetched."""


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
    """`values`, `initials` and `formats` by a short hash; `sizes` and `lengths` by their power of two; `decimals`;
    `years`."""
    stand_ins: int | None = None
    """Among the listed values. Unknown in a sensitive column, and in a summary that has no `twins` and `decimals`."""
    debris: int = 0
    """Among the listed values, if `stand_ins` is known."""
    twins: list[str] = []
    """The hashes of the values that are nearly another."""

    def mostly(self, trait: str) -> bool:
        return 2 * self.traits.get(trait, 0) > self.present


class BatchSummary(BaseModel):
    """What a history remembers of a batch. Stored ones are read back by these names."""

    rows: int
    columns: dict[str, ColumnSummary]


class _Member(NamedTuple):
    """Of a tally: the cells of one column that have something in common."""

    key: str
    """The column's tag, the tally's letter, and what they have in common."""
    rows: int
    distinct: int
    commonest: int
    levels: float | None
    distances: float | None
    """Two sums over the numbers, on the logarithmic scale: of themselves, and of how far each is from the mean."""


def summarize(table: Table, columns: Sequence[Column], rows: int) -> BatchSummary:
    tagged = {_tag(number, column): column for number, column in enumerate(columns)}
    members = defaultdict(list)
    for member in _StackedCells(table, tagged).members():
        members[member.key[:TAG]].append(member)
    summaries = {column.name: _summary(column, members[tag]) for tag, column in tagged.items()}
    return BatchSummary(rows=rows, columns=summaries)


def _summary(column: Column, members: Sequence[_Member]) -> ColumnSummary:
    if not members:
        return ColumnSummary()
    by_traits = [member for member in members if member.key[TAG] == BY_TRAITS]
    traits = {name: sum(member.rows for member in _with_trait(name, by_traits)) for name in EVERY_TRAIT}
    summary = ColumnSummary(
        kind=KINDS.get(column.type.kind, column.type.kind),
        present=sum(member.rows for member in by_traits),
        distinct=sum(member.distinct for member in by_traits),
        commonest=max(member.commonest for member in by_traits),
        traits={name: rows for name, rows in traits.items() if rows},
        tallies=_tallies(members),
    )
    if not column.sensitive:
        _inspect(summary, {member.key[TAG + 1 :]: member.rows for member in members if member.key[TAG] == BY_VALUE})
    numbers = _with_trait(NUMBERS, by_traits)
    if not column.sensitive and sum(member.distinct for member in numbers) >= FEWEST_AVERAGED:
        summary.level = _mean([member.levels for member in numbers], traits[NUMBERS])
        summary.spread = _mean([member.distances for member in numbers], traits[NUMBERS])
    return summary


def _inspect(summary: ColumnSummary, listed: Mapping[str, int]) -> None:
    summary.stand_ins = listed_values.stand_ins(listed)
    if summary.kind == "text":
        summary.debris = listed_values.debris(listed)
        summary.twins = sorted(map(_hashed, listed_values.twins(listed)))
    if summary.mostly(NUMBERS):
        summary.tallies["decimals"] = listed_values.decimals(listed)
    if summary.mostly(DATES):
        summary.tallies["years"] = listed_values.years(listed)


def _hashed(text: str) -> str:
    """So short a hash tells a column's few common values apart, but fits countless others too."""
    return hashlib.sha256(text.encode()).hexdigest()[:4]


def _with_trait(trait: str, by_traits: Sequence[_Member]) -> list[_Member]:
    place = TAG + 1 + EVERY_TRAIT.index(trait)
    return [member for member in by_traits if member.key[place] == "1"]


def _mean(sums: Sequence[float | None], rows: int) -> float:
    return math.fsum(each or 0 for each in sums) / rows


def _tallies(members: Sequence[_Member]) -> dict[str, dict[str, int]]:
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for member in members:
        if member.key[TAG] == BY_TRAITS:
            continue
        tally = TALLIES[member.key[TAG]]
        name = member.key[TAG + 1 :]
        if tally not in ("sizes", "lengths"):
            name = _hashed(name)
        tallies[tally][name] += member.rows
    return {tally: dict(counts) for tally, counts in tallies.items()}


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

    def _level_and_distance(self) -> tuple[Expr, Expr]:
        """What a value adds to each of the two sums."""
        size = ln(abs(self.number) + 1)
        level = case((self.number < 0, -size), otherwise=size).only(self.is_open).shared()
        weight = cast(self.count, DOUBLE)

        def column_total(term: Expr) -> Expr:
            return window(Expr("float_sum", DOUBLE, term), [self.tag])

        mean = column_total(level * weight) / column_total(weight.only(self.number.is_present()))
        return level * weight, abs(level - mean) * weight

    def _traits(self) -> Expr:
        traits = {name: self.text.matches(pattern, whole=False) for name, pattern in TRAITS.items()}
        traits[NUMBERS] = self.number.is_present()
        traits[DATES] = self.text.matches(LOOKS["date"])
        return concat(*(case((traits[name], "1"), otherwise="0") for name in EVERY_TRAIT))

    def _keys(self) -> Expr:
        """An array of the members that a value belongs to. Sensitive values are never fetched."""
        number = self.number
        power = _power_of_two(abs(number), case((self.is_open, 1), otherwise=SENSITIVE_POWERS))
        tallies = {
            "values": substring(self.text, 1, 200).only(self.is_open),
            "initials": substring(self.text, 1, 1).only(self.is_open),
            "formats": format_in_engine(self.text).only(self.is_open),
            "sizes": case((number > 0, concat("+", power)), (number < 0, concat("-", power)), (number.eq(0), "0")),
            "lengths": concat("+", _power_of_two(self.text.length())).only(self.is_open),
        }
        keys = [concat(self.tag, letter, tallies[name]) for letter, name in TALLIES.items()]
        return Expr("array", Type("array", item=TEXT), *keys, concat(self.tag, BY_TRAITS, self._traits()))

    def members(self) -> list[_Member]:
        """The commonest of each tally, in order. The values are stacked again, with a row for each of their members."""
        values = stacked((self.rows, [self._keys(), self.count, *self._level_and_distance()]))
        keys, count, level, distance = values.slots
        member = Expr("element", TEXT, keys)
        members = grouped(values, [member])
        figures = [member, total_count(count), count_if(), greatest(count), total(level), total(distance)]
        wanted = [members.output(figure) for figure in figures]
        key, rows = wanted[:2]
        rank = window(Expr("row_number", INTEGER), [substring(key, 1, TAG + 1)], [(rows, True), (key, False)])
        is_listed = key.is_present() & ((rank <= MOST_LISTED) | substring(key, TAG + 1, 1).eq(BY_TRAITS))
        most = self.width * (len(TALLIES) * MOST_LISTED + 2 ** len(EVERY_TRAIT))
        return sorted(_Member(*row) for row in self.table.facts.rows(members, is_listed, wanted, most))
