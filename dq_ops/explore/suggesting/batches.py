"""What later batches may look like: smaller than the data at hand, and no steadier than its own parts."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dq_ops.explore.sample import Sample
from dq_ops.learning.sampled import Array, Values
from dq_ops.rules.base import Rule, rule_class
from dq_ops.sql.types import DAY

Z = 3.5  # standard errors: one false alarm in 4,000 batches, for each bound
ENOUGH = 100
"""With fewer values, that something never happened is too little to block a load on."""
FEWEST_ROWS, MOST_ROWS, MOST_PARTS, CHUNKS = 30, 500, 60, 12


@dataclass(frozen=True)
class Suggestion:
    rule: Rule
    evidence: str
    proven: bool = False
    """Its bounds enclose what was measured, so it need not be tried on the whole table."""


def suggestion(kind: str, evidence: str, sure: bool = True, proven: bool = False, **keys: Any) -> Suggestion:
    given = {key: value for key, value in keys.items() if value is not None}
    rule = rule_class(kind).model_validate(given | ({} if sure else {"severity": "warn"}))
    return Suggestion(rule, evidence, proven or not sure)


@dataclass(frozen=True)
class Batches:
    parts: list[Array]
    """The sampled rows of each day or stretch of the table, from the earliest."""
    unit: str
    rows: int
    """The size of the smallest batch that the rules must suit."""
    sampled: bool

    @classmethod
    def of(cls, sample: Sample, rows: int | None) -> "Batches":
        order, unit, typical = np.arange(sample.rows), "stretches", sample.row_count / 28
        parts = []
        if clock := _clock(sample.columns):
            order = np.argsort(clock.numbers, kind="stable")[: (~np.isnan(clock.numbers)).sum()]
            days = clock.numbers[order] // (DAY if clock.type == "timestamp" else 1)
            parts = np.split(order, np.flatnonzero(np.diff(days)) + 1)
            usual = float(np.median([len(part) for part in parts]))
            typical = min(typical, usual * sample.row_count / sample.rows)
            parts, unit = [part for part in parts if len(part) >= max(FEWEST_ROWS, usual / 2)], "days"
        if not 4 <= len(parts) <= MOST_PARTS or sum(map(len, parts)) < 0.8 * len(order):
            count = min(MOST_PARTS if clock else CHUNKS, len(order) // (FEWEST_ROWS * (4 if clock else 1)))
            parts, unit = np.array_split(order, max(count, 4)), "periods" if clock else "stretches"
        rows = rows or int(min(max(typical, FEWEST_ROWS), MOST_ROWS))
        return cls([part for part in parts if len(part)], unit, rows, sample.rows < sample.row_count)

    def __str__(self) -> str:
        return f"{len(self.parts)} {self.unit}"

    def counted(self, values: Values) -> str:
        return f"{values.present:,} {'sampled ' * self.sampled}values"

    def is_new_late(self, labels: Array) -> bool:
        """Whether the latest quarter of the rows, held out, has a label that the rest lacks. Missing is below 0."""
        cut = len(self.parts) - max(len(self.parts) // 4, 1)
        early, late = (
            labels[np.concatenate([[], *parts]).astype(int)] for parts in (self.parts[:cut], self.parts[cut:])
        )
        return bool((np.setdiff1d(late, early) >= 0).any())

    def comes_and_goes(self, values: Values) -> bool:
        """Whether each part has only a value or two of its own, as with the name of a month, a file or a release."""
        each = np.mean([len(np.unique(part[part >= 0])) for part in map(values.codes.take, self.parts)])
        return bool(each < min(0.75 * len(values.counts), 2.5) if self.parts else False)

    def each(self, numbers: Array) -> list[Array]:
        """The numbers of each part that has a few."""
        parts = (numbers[part] for part in self.parts)
        return [known for part in parts if len(known := part[~np.isnan(part)]) >= 5]

    def moves(self, values: Values) -> bool:
        """Whether the part that a row is in explains much of its rank, as with a counter, a date or a season."""
        parts = self.each(pd.Series(values.numbers).rank().to_numpy())
        if len(parts) < 2:
            return False
        ranks = np.concatenate(parts)
        between = sum(len(part) * (part.mean() - ranks.mean()) ** 2 for part in parts)
        drifts = len(parts) > 7 and abs(trend(np.array([part.mean() for part in parts]))) > 0.9
        return bool(between > (0.1 if drifts else 0.25 if values.type == "number" else 0.5) * ranks.var() * len(ranks))

    def least_share(self, holds: Array, among: float = 1) -> float:
        """A share that a batch should reach: below the worst part's, and by chance's margin for so few rows.

        `holds` is 1, 0 or NaN for each row, and `among` is the share of a batch's rows for which it is not NaN.
        """
        overall = float(np.nanmean(holds))
        worst = min([overall, *(part.mean() for part in self.each(holds))])
        return wilson_low(max(worst - (overall - worst) / 2, 0), min(self.rows * among, (~np.isnan(holds)).sum()))


def trend(levels: Array) -> float:
    return float(np.corrcoef(levels, range(len(levels)))[0, 1]) if np.ptp(levels) else 0


def _clock(columns: list[Values]) -> Values | None:
    """The date column that best follows the order of the rows."""

    def rising(values: Values) -> float:
        return round(float((np.diff(values.numbers) >= 0).mean()), 1)

    dated = (v for v in columns if v.dated and not v.sensitive and len(v.counts) > 3 and v.present > 0.9 * len(v.codes))
    return max(dated, key=rising, default=None)


def wilson_low(share: float, count: float) -> float:
    """The lower confidence bound of a share."""
    spread = Z * Z / max(count, 1)
    return max((share + spread / 2 - math.sqrt(spread * share * (1 - share) + spread**2 / 4)) / (1 + spread), 0)


def floor_share(share: float) -> float:
    steps = 100 if share > 0.9 else 20
    return math.floor(share * steps) / steps


def percent(share: float) -> str:
    """Cut short, so that almost all never reads as all."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:g}%"


def quoted(values: Values) -> str:
    """The column's name in SQL."""
    return ".".join('"' + step.replace('"', '""') + '"' for step in values.column.table.locate(values.name)[1])


def rule_name(*words: str) -> str:
    """Valid in Dagster, as default names are."""
    return re.sub(r"\W+", "_", "_".join(words), flags=re.ASCII)[:80]
