"""What later batches may look like: smaller than the data at hand, and no steadier than its own parts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dq_ops.explore.sample import Sample
from dq_ops.learning.sampled import Array, SampledColumn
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
    """Unless it is `sure`, the rule only warns. A key that is None is left out."""
    given = {key: value for key, value in keys.items() if value is not None}
    if not sure:
        given["severity"] = "warn"
    rule = rule_class(kind).model_validate(given)
    return Suggestion(rule, evidence, proven or not sure)


@dataclass(frozen=True)
class Batches:
    parts: list[Array]
    """The sampled rows of each day or stretch of the table, from the earliest."""
    unit: str
    rows: int
    """The size of the smallest batch that the rules must suit."""
    drawn: float
    """The share of the table's rows that are in the sample."""
    order: Array
    """The sampled rows as they arrived: by the clock, if there is one."""
    clock: SampledColumn | None

    @classmethod
    def of(cls, sample: Sample, rows: int | None) -> "Batches":
        typical = sample.row_count / 28
        clock = _clock(sample.columns)
        if clock is None:
            count = min(CHUNKS, sample.rows // FEWEST_ROWS)
            parts = np.array_split(np.arange(sample.rows), max(count, 4))
            unit = "stretches"
            order = np.arange(sample.rows)
        else:
            parts, unit, rows_a_day = _parts_in_time(clock)
            typical = min(typical, rows_a_day * sample.row_count / sample.rows)
            order = np.argsort(clock.numbers, kind="stable")
        rows = rows or int(min(max(typical, FEWEST_ROWS), MOST_ROWS))
        drawn = sample.rows / sample.row_count if sample.rows else 1
        return cls([part for part in parts if len(part)], unit, rows, drawn, order, clock)

    @property
    def sampled(self) -> bool:
        return self.drawn < 1

    def __str__(self) -> str:
        return f"{len(self.parts)} {self.unit}"

    def counted(self, count: int, noun: str = "values") -> str:
        return f"{count:,} sampled {noun}" if self.sampled else f"{count:,} {noun}"

    def is_new_late(self, labels: Array) -> bool:
        """Whether the latest quarter of the rows, held out, has a label that the rest lacks. Missing is below 0."""
        cut = len(self.parts) - max(len(self.parts) // 4, 1)
        early = labels[np.concatenate([[], *self.parts[:cut]]).astype(int)]
        late = labels[np.concatenate([[], *self.parts[cut:]]).astype(int)]
        return bool((np.setdiff1d(late, early) >= 0).any())

    def commonest_early(self, values: SampledColumn, most: int, fewest: int) -> Array:
        """Marks the `most` commonest of the distinct values, if each is in at least the `fewest` rows.

        They are chosen from the earlier rows, so that values which give way to new ones fail on the later.
        """
        early = values.codes[self.order[: len(self.order) * 3 // 4]]
        counts = np.bincount(early + 1, minlength=len(values.counts) + 1)[1:]
        marked = np.zeros(len(counts), bool)
        marked[np.argsort(-counts, kind="stable")[:most]] = True
        return marked & (counts >= fewest)

    def comes_and_goes(self, values: SampledColumn) -> bool:
        """Whether each part has only a value or two of its own, as with the name of a month, a file or a release."""
        if not self.parts:
            return False
        distinct = np.mean([len(np.unique(codes[codes >= 0])) for codes in map(values.codes.take, self.parts)])
        return bool(distinct < min(0.75 * len(values.counts), 2.5))

    def each(self, numbers: Array) -> list[Array]:
        """The numbers of each part that has a few."""
        parts = (numbers[part] for part in self.parts)
        known = (part[~np.isnan(part)] for part in parts)
        return [part for part in known if len(part) >= 5]

    def moves(self, values: SampledColumn) -> bool:
        """Whether the part that a row is in explains much of its rank, as with a counter, a date or a season."""
        parts = self.each(_ranks(values))
        if len(parts) < 2:
            return False
        ranks = np.concatenate(parts)
        between = sum(len(part) * (part.mean() - ranks.mean()) ** 2 for part in parts)
        if len(parts) > 7 and abs(trend(np.array([part.mean() for part in parts]))) > 0.9:
            most_explained = 0.1
        elif values.type == "number":
            most_explained = 0.25
        else:
            most_explained = 0.5
        return bool(between > most_explained * ranks.var() * len(ranks))

    def least_share(self, holds: Array, among: float = 1) -> float:
        """A share that a batch should reach: below the worst part's, and by chance's margin for so few rows.

        `holds` is 1, 0 or NaN for each row, and `among` is the share of a batch's rows for which it is not NaN.
        """
        overall = float(np.nanmean(holds))
        worst = min([overall, *(part.mean() for part in self.each(holds))])
        return wilson_low(max(worst - (overall - worst) / 2, 0), min(self.rows * among, (~np.isnan(holds)).sum()))

    def _in_each_run(self, marked: Array) -> Array:
        """How many are marked in each run of as many rows as a batch has, wherever it starts."""
        so_far = np.concatenate([[0], np.cumsum(marked[self.order])])
        length = min(self.rows, len(marked))
        return np.asarray(so_far[length:] - so_far[:-length])

    def fewest_values(self, values: SampledColumn) -> int:
        """In any run of rows. A batch might have fewer still, if some are missing."""
        if values.present == len(values.codes):
            return min(self.rows, values.present)
        return int(self._in_each_run(values.codes >= 0).min()) // 2

    def safe_share(self, values: SampledColumn, fits: Array) -> float:
        """A share of values that `fit` which no batch should miss, even if they come in bursts. It is at most half.

        `fits` has a boolean for each distinct value.
        """
        if fits.all():
            return 0.5
        present = self._in_each_run(values.codes >= 0)
        fitting = self._in_each_run(np.append(fits, False)[values.codes])
        some = present > 0
        worst = float((fitting[some] / present[some]).min())
        by_chance = wilson_low(values.share(fits), present[some].min())
        return floor_share(min(worst / 2, by_chance, 0.5))


def _parts_in_time(clock: SampledColumn) -> tuple[list[Array], str, float]:
    """The rows of each day, or of equal periods if days are too few, many or small; which; and a usual day's rows."""
    order = np.argsort(clock.numbers, kind="stable")[: (~np.isnan(clock.numbers)).sum()]
    day_of_row = clock.numbers[order] // (DAY if clock.type == "timestamp" else 1)
    days = np.split(order, np.flatnonzero(np.diff(day_of_row)) + 1)
    usual = float(np.median([len(day) for day in days]))
    full_days = [day for day in days if len(day) >= max(FEWEST_ROWS, usual / 2)]
    if 4 <= len(full_days) <= MOST_PARTS and sum(map(len, full_days)) >= 0.8 * len(order):
        return full_days, "days", usual
    count = min(MOST_PARTS, len(order) // (4 * FEWEST_ROWS))
    return np.array_split(order, max(count, 4)), "periods", usual


def _ranks(values: SampledColumn) -> Array:
    """Of each row's number, or NaN. Equal numbers share their mean rank."""
    assert values.distinct_numbers is not None
    numbers, places = np.unique(values.distinct_numbers, return_inverse=True)
    counts = np.bincount(places, values.counts)
    ranks = np.where(np.isnan(numbers), np.nan, np.cumsum(counts) - (counts - 1) / 2)
    return np.append(ranks[places], np.nan)[values.codes]


def trend(levels: Array) -> float:
    return float(np.corrcoef(levels, range(len(levels)))[0, 1]) if np.ptp(levels) else 0


def _clock(columns: list[SampledColumn]) -> SampledColumn | None:
    """The date column that best follows the order of the rows."""

    def rising(values: SampledColumn) -> float:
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


def written(number: float) -> str:
    """To four digits or so, and as a person would: 13,960 and not 1.396e+04."""
    if 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.4g}"


def between(low: float, high: float) -> str:
    if written(low) == written(high):
        return f"always {written(low)}"
    return f"from {written(low)} to {written(high)}"


def percent(share: float) -> str:
    """Cut short, so that almost all never reads as all."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:g}%"
