"""Rules for a column of numbers: which they may be, how far they may go, and where most of them lie."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, between, suggestion
from dq_ops.explore.suggesting.last_resort import FEWEST_VALUES, may_change, variety
from dq_ops.explore.suggesting.number_levels import magnitude, may_turn_negative, median_within, typical, wandering
from dq_ops.explore.suggesting.rounding import rounded
from dq_ops.learning.data_classes import name_words
from dq_ops.learning.histograms import STEPS, Span
from dq_ops.learning.outliers import number_fences
from dq_ops.learning.sampled import Array, SampledColumn

NATURAL = {
    "year|yr": (1000, 2999), "quarter|qtr": (1, 4), "month": (0, 12), "week": (0, 53), "weekday|dow": (0, 7),
    "day": (0, 31), "hour": (0, 24), "minute|second": (0, 60), "lat|latitude": (-90, 90),
    "lon|lng|longitude": (-180, 180),
}  # fmt: skip
MOVING = (
    r"\b(?:since|[mqy]td|cumulative|running|lifetime|tenure|(?:day|week) of (?:month|year))\b"
    r"|\b(?:date|at|wk|period|version|build|seq|sequence|offset|code)$"
    r"|^(?:store|shop|branch|product|customer|user|order|invoice|ticket|batch|run)$"
)
"""Names of what counts on, or numbers things of which there will be more. One batch cannot show that."""
YEARS = (1970, 2100)
TIMES = [YEARS, (197001, 210012), (19700101, 21001231), *((10**n, 22 * 10 ** (n - 1)) for n in (9, 12, 15, 18))]
"""Years, months and days as digits, and the time since 1970 in seconds to nanoseconds."""
COUNTERS = ("quarter|qtr", "month", "week", "day")
PERCENTAGE = r"\b(?:pct|perc|percent|percentage|percentile)\b"
FRACTION = r"\b(?:share|proportion|prop|probability|prob|fraction|frac)\b"
PRICE = r"\b(?:price|amount|cost|fee|total|charge)s?\b"
MOST_LEVELS = 10
HUGE = 1e100
MEASURE_ROOM, TREND_ROOM, COUNTER_ROOM, PRIVATE_ROOM = 10, 100, 1000, 3
"""How many times its largest usual number a column's median may come to be."""


def levels(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """A few whole numbers with gaps between them, such as terms of 36 and 60 months, are categories."""
    numbers = values.distinct_numbers
    if values.type != "integer" or numbers is None or not 2 <= len(numbers) <= MOST_LEVELS:
        return
    if values.sensitive or values.is_identifier or values.present < ENOUGH or not np.abs(numbers).max() < 2**53:
        return
    listed = np.unique(numbers)
    is_a_count = np.median(np.diff(listed)) == 1 if len(listed) > 1 else True
    if is_a_count or values.counts.min() < 5 or may_change(values) or _counts_on(values, listed):
        return
    if batches.comes_and_goes(values) or batches.is_new_late(values.codes):
        return
    rarest = values.counts.min()
    evidence = f"{len(listed)} values, the rarest in {rarest:,} of {batches.counted(values.present, 'rows')}"
    sure = rarest >= max(20, 0.02 * values.present) and not re.search(PRICE, values.words)
    if not sure:
        evidence += "; others may yet turn up"
    yield suggestion("in_set", evidence, sure, column=values.name, values=[int(each) for each in listed])


@dataclass(frozen=True)
class Numbers:
    values: SampledColumn
    batches: Batches
    low: float
    high: float
    """The extremes are of the whole table."""
    dense: bool
    """Whether each batch has some values."""
    clean: bool
    """Whether all values are numbers."""

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.values.numbers[~np.isnan(self.values.numbers)])

    @property
    def enough(self) -> bool:
        return len(self.ordered) >= ENOUGH

    def rules(self) -> Iterator[Suggestion]:
        if not len(self.ordered) or max(-self.low, self.high) > HUGE:
            return
        values = self.values
        if values.is_identifier:
            is_serial = len(values.counts) > 0.9 * values.present or self.batches.comes_and_goes(values)
            yield from self._unpinned("an identifier", COUNTER_ROOM if is_serial else TREND_ROOM)
            return
        if values.sensitive:
            yield from self._private()
            return
        named = self._named_range()
        if named:
            yield from self._as_named(*named)
        elif _counts_on(values, self.ordered):
            yield from self._counting_on()
        elif self.high - self.low <= abs(self.high) * 1e-12:  # as far as doubles can tell
            yield from self._unpinned("constant so far", TREND_ROOM)
        elif self.batches.moves(values):
            heads_one_way, keeps_from_zero = wandering(values, self.batches)
            room = TREND_ROOM if heads_one_way else MEASURE_ROOM
            is_an_amount = self.low > 0 and values.type == "number"
            steady = (keeps_from_zero or is_an_amount) and not may_turn_negative(values)
            yield from self._unpinned("free to move", room, steady)
        else:
            yield from self._steady()

    def _within(self, evidence: str, least: float | None, most: float | None, sure: bool) -> Suggestion:
        keys = {"column": self.values.name, "min": least, "max": most}
        return suggestion("in_range", evidence, sure and self.clean, proven=True, **keys)

    def _median(self, evidence: str, least: float | None, most: float | None) -> Iterator[Suggestion]:
        if len(self.ordered) >= FEWEST_VALUES:
            yield median_within(self.values, evidence, least, most, self.clean)

    def _named_range(self) -> tuple[str, int, int] | None:
        for words, (first, last) in NATURAL.items():
            is_named = re.search(rf"(?<!per )(?<!of )\b(?:{words})$", self.values.words)
            if is_named and first <= self.low <= self.high <= last:
                return words, first, last
        return None

    def _as_named(self, words: str, first: int, last: int) -> Iterator[Suggestion]:
        # A `day` can be of the year or of a trial too, and go on counting.
        sure = words not in COUNTERS or _has_calendar(self.values)
        if first == 0 and words in COUNTERS and self.low >= 1 and sure:
            first = int(words != "week")
        yield self._within("the range that its name implies", first, last, sure)
        if not sure:
            yield from self._median("it may count on, so only its magnitude is held", 0, last * TREND_ROOM)
        elif not self.clean:
            yield from self._median("the range that its name implies", first, last)
        elif first < 0 and self.enough and self.low * self.high > 0:
            hemisphere = (0, last) if self.low > 0 else (first, 0)
            yield from self._median("all lie in one hemisphere, so most of a batch should", *hemisphere)
        if first <= 0 and last >= 60:  # a place or a minute of 0 is what a failed lookup gives
            yield from variety(self.values, self.batches)

    def _unpinned(self, why: str, room: float, steady: bool = False, varies: bool = True) -> Iterator[Suggestion]:
        values = self.values
        if self.low >= 0:
            is_settled = values.is_identifier or values.sensitive or self.low == self.high or self.low <= 1
            is_a_count = values.type == "integer" and is_settled and not may_turn_negative(values)
            yield self._within("never negative", 0, None, self.enough and is_a_count)
        times = _time_range(values, self.ordered)
        if times and not values.is_identifier and not values.sensitive:
            first, last = times
            # A four-digit year could as well be a number that counts on.
            yield from self._median(
                "it seems to be a time, so only its era is held",
                rounded(first * 0.9, up=False),
                rounded(last * 10, up=True),
            )
            return
        least, most = magnitude(values, self.ordered, room, steady)
        yield from self._median(f"it is {why}, so only its magnitude is held", least, most)
        if varies:
            yield from variety(values, self.batches)

    def _counting_on(self) -> Iterator[Suggestion]:
        """Where each row has a time of its own, as with a year of birth, a batch's level moves only slowly."""
        values = self.values
        is_each_its_own = MOST_LEVELS < len(values.counts) < values.present / 5 and not self.batches.moves(values)
        if is_each_its_own and _time_range(values, self.ordered) == YEARS:
            yield from self._median("it seems to be a year, so only its era is held", 1900, 2200)
        elif is_each_its_own and re.search(r"\b(?:since|tenure)\b", values.words):
            yield from self._unpinned("free to count on", TREND_ROOM)
        else:
            yield from self._unpinned("free to count on", COUNTER_ROOM, varies=False)

    def _private(self) -> Iterator[Suggestion]:
        """Under `ENOUGH` values, or with few different ones, even a magnitude says much about each."""
        if self.enough and (self.low, self.high, self.values.type) == (0, 1, "integer"):
            yield self._within("a flag, which says nothing of who has it set", 0, 1, sure=_is_often_set(self.values))
            if not (self.clean and _is_often_set(self.values)):
                yield from self._median("some values may lie outside the range, but not most", 0, 1)
            return
        hides_each = self.enough and not self.values.is_secret_category
        if not hides_each or _counts_on(self.values, self.ordered):
            yield from self._unpinned("sensitive", TREND_ROOM)
        else:
            room = MEASURE_ROOM if self.batches.moves(self.values) else PRIVATE_ROOM
            yield from self._unpinned("sensitive", room, steady=True)

    def _steady(self) -> Iterator[Suggestion]:
        values = self.values
        usual, low, high = self._without_outliers()
        has_outliers = (low, high) != (self.low, self.high)
        seen = between(low, high)
        limits = _limits(values, usual, low, high)
        if limits:
            least, most, why = limits
            sure = self.enough and (most > 1 or len(values.counts) > 2 or _is_often_set(values))
            evidence = f"{seen}, {why}"
        else:
            least, most = _bounds(values, usual, low, high)
            sure = self.enough and values.counts.max() < 0.9 * values.present  # or there is too little of a tail
            evidence = f"{seen}, with room for its tails"
        if has_outliers:
            evidence += "; it only warns, since this data has outliers beyond that"
        in_range = self._within(evidence, least, most, sure and not has_outliers)
        yield in_range

        bands = []
        if self.enough and self.dense and self.clean and not (limits and values.type == "integer" and most <= 10):
            bands = list(typical(values, self.ordered, self.batches, most if limits else math.inf))
        yield from bands
        is_banded = any(len(getattr(band.rule, "limits", tuple)()) == 2 for band in bands)
        if in_range.rule.severity == "warn" and not is_banded:
            if not self.enough:
                least, most = magnitude(values, self.ordered, MEASURE_ROOM, steady=False)
            elif low >= 0 and not may_turn_negative(values):
                least = max(least, 0)
            yield from self._median("some values may lie outside the range, but not most", least, most)
        # A default of 0 lies within the range, and so may one of 999999 if that is wide.
        admits_zero = not bands and least <= 0 and (usual == 0).mean() < 0.01
        if admits_zero or (not is_banded and len(values.counts) > ENOUGH):
            yield from variety(values, self.batches)

    def _without_outliers(self) -> tuple[Array, float, float]:
        """The sampled numbers and the table's extremes, without those that a scan would flag."""
        floor, ceiling = number_fences(_spans(self.ordered, self.low, self.high))
        usual = self.ordered[(self.ordered >= floor) & (self.ordered <= ceiling)]
        if not len(usual) or usual[0] == usual[-1]:
            return self.ordered, self.low, self.high
        low = self.low if self.low >= floor else float(usual[0])
        high = self.high if self.high <= ceiling else float(usual[-1])
        return usual, low, high


def _spans(ordered: Array, low: float, high: float) -> list[Span]:
    """As a scan takes them in the engine, and with the table's extremes, which a sample may lack."""
    numbers = np.concatenate([[low] * int(low < ordered[0]), ordered, [high] * int(high > ordered[-1])])
    with np.errstate(divide="ignore"):
        steps = np.floor(np.log2(np.abs(numbers)) * STEPS)
    is_first = np.concatenate([[True], (steps[1:] != steps[:-1]) | (np.sign(numbers[1:]) != np.sign(numbers[:-1]))])
    starts = np.flatnonzero(is_first)
    ends = np.append(starts[1:], len(numbers))
    return list(map(Span, numbers[starts].tolist(), numbers[ends - 1].tolist(), (ends - starts).tolist()))


def _limits(values: SampledColumn, ordered: Array, low: float, high: float) -> tuple[float, float, str] | None:
    """The ends of a scale, if the numbers seem to be on one, and which."""
    if low < 0:
        return None
    if (low, high, values.type) == (0, 1, "integer"):
        return 0, 1, "as a flag"
    is_percentage = re.search(PERCENTAGE, values.words) or "%" in values.name
    if not may_turn_negative(values):
        if high <= 1 and re.search(FRACTION, values.words):
            return 0, 1, "as a share"
        near_the_top = ordered[-math.isqrt(len(ordered))]
        fills_the_scale = len(ordered) >= ENOUGH and low < 10 and near_the_top > 95
        if high <= 100 and (is_percentage or fills_the_scale):
            return 0, 100, "as a percentage"
    # A count thins out towards its highest value, while a grade has many rows at both ends.
    at_the_ends = min((ordered == low).sum(), (ordered == high).sum())
    is_grade = values.type == "integer" and high <= MOST_LEVELS and at_the_ends >= max(50, 0.1 * len(ordered))
    if is_grade and (ordered == high).sum() >= (ordered == high - 1).sum() / 2:
        return int(low), int(high), "with many rows at both ends"
    return None


def _is_often_set(flag: SampledColumn) -> bool:
    """A rare 1 may be a count that has yet to reach 2."""
    return bool(flag.counts.min() >= 0.05 * flag.present)


def _counts_on(values: SampledColumn, numbers: Array) -> bool:
    return bool(_time_range(values, numbers) or re.search(MOVING, values.words))


def _time_range(values: SampledColumn, ordered: Array) -> tuple[int, int] | None:
    early = ordered[len(ordered) // 20]
    late = ordered[-1 - len(ordered) // 20]
    if values.type != "integer" and early < 10**9:
        return None
    return next(((first, last) for first, last in TIMES if first <= early and late <= last), None)


def _bounds(values: SampledColumn, ordered: Array, low: float, high: float) -> tuple[float, float]:
    """Beyond the extremes, but not beyond 0 or 1 where the numbers seem to stop there."""
    mirrored = -ordered[::-1]
    least = -_reach(mirrored, -low)
    most = _reach(ordered, high)
    if low >= 0 and (values.type == "integer" or _has_floor(ordered)):
        least = max(least, 0)
    if values.type == "integer" and low >= 0:
        most = max(most, MOST_LEVELS)  # a small count has a longer tail than its few values show
    if high <= 0 and _has_floor(mirrored):
        most = min(most, 0)
    if low >= 0 and 0.9 < high <= 1:
        most = min(most, 1)
    span = most - least
    return rounded(least, up=False, span=span), rounded(most, up=True, span=span)


def _has_calendar(values: SampledColumn) -> bool:
    others = (name_words(name) for name in values.column.table.schema.names if name != values.name)
    return any(re.search(r"\b(?:year|month)$", words) for words in others)


def _reach(ordered: Array, highest: float) -> float:
    """As far beyond the highest as that is beyond its neighbours, so a heavy tail gets more room than a light one."""
    middle = float(np.median(ordered))
    near = float(ordered[-math.isqrt(len(ordered))])
    if highest == middle:
        return highest + (highest - float(ordered[0])) / 2
    stretch = 10.0
    if near > middle:
        stretch = min(max((highest - middle) / (near - middle), 2), 100)
    return middle + (highest - middle) * stretch


def _has_floor(ordered: Array) -> bool:
    """Whether the numbers stop at zero, and are not just a tail that has yet to cross it."""
    lowest = ordered[0]
    near = ordered[math.isqrt(len(ordered)) - 1]
    quarter, middle = np.quantile(ordered, [0.25, 0.5])
    skewed = ordered[-1] - middle > 2 * (middle - lowest)
    return bool(skewed or lowest == 0 or lowest > near - lowest or near - lowest < (middle - quarter) / 2)
