"""What every column of a batch looks like, as a history remembers it."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from dq_ops.learning import listed_values
from dq_ops.learning.batch_tallies import BY_TRAITS, BY_VALUE, DATES, EVERY_TRAIT, NUMBERS, TALLIES, Member, members_of
from dq_ops.learning.stacking import TAG
from dq_ops.sql.column import Column
from dq_ops.sql.table import Table

FEWEST_AVERAGED = 5  # the average of fewer distinct numbers could give one away
KINDS = {"integer": "number", "decimal": "number", "float": "number", "timestamp": "date"}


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


def summarize(table: Table, columns: Sequence[Column], rows: int) -> BatchSummary:
    tallied = zip(columns, members_of(table, columns), strict=True)
    summaries = {column.name: _summary(column, members) for column, members in tallied}
    return BatchSummary(rows=rows, columns=summaries)


def _summary(column: Column, members: Sequence[Member]) -> ColumnSummary:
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


def _with_trait(trait: str, by_traits: Sequence[Member]) -> list[Member]:
    place = TAG + 1 + EVERY_TRAIT.index(trait)
    return [member for member in by_traits if member.key[place] == "1"]


def _mean(sums: Sequence[float | None], rows: int) -> float:
    return math.fsum(each or 0 for each in sums) / rows


def _tallies(members: Sequence[Member]) -> dict[str, dict[str, int]]:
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
