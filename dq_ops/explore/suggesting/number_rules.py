"""Rules for a column of numbers: how far they may go, and where most of them lie."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, Z, suggestion, trend
from dq_ops.learning.data_classes import name_words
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
TIMES = [(1970, 2100), (197001, 210012), (19700101, 21001231), *((10**n, 22 * 10 ** (n - 1)) for n in (9, 12, 15, 18))]
"""Years, months and days as digits, and the time since 1970 in seconds to nanoseconds."""
COUNTERS = ("quarter|qtr", "month", "week", "day")
ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
QUANTILES = np.array([0.5, 0.25, 0.75, 0.1, 0.9])
WIDEST = 4
HUGE = 1e100


def number_rules(
    values: SampledColumn, low: Any, high: Any, batches: Batches, dense: bool, clean: bool
) -> Iterator[Suggestion]:
    """The extremes are of the whole table. It is `clean` if all are numbers, and `dense` if each batch has some."""
    low, high = float(low), float(high)
    numbers = np.sort(values.numbers[~np.isnan(values.numbers)])
    if not len(numbers) or max(-low, high) > HUGE:
        return
    private = values.sensitive or values.is_identifier
    enough = len(numbers) >= ENOUGH
    suits_a_metric = enough and dense and clean

    def within(evidence: str, least: float | None, most: float | None, sure: bool) -> Suggestion:
        return suggestion("in_range", evidence, sure and clean, proven=True, column=values.name, min=least, max=most)

    for words, (first, last) in NATURAL.items():
        is_named = re.search(rf"(?<!per )(?<!of )\b(?:{words})$", values.words)
        if is_named and not private and first <= low <= high <= last:
            # A `day` can be of the year or of a trial too, and go on counting.
            yield within("the range that its name implies", first, last, words not in COUNTERS or _has_calendar(values))
            return

    constant = high - low <= abs(high) * 1e-12  # as far as doubles can tell
    counts_on = _is_time(values, numbers) or re.search(MOVING, values.words)
    if private or constant or counts_on or batches.moves(values):
        if low >= 0:
            is_a_count = values.type == "integer" and (private or constant or low <= 1)
            evidence = f"never negative; it is {_why_unpinned(values)}, so nothing more is pinned"
            yield within(evidence, 0, None, enough and is_a_count)
        if suits_a_metric and values.type == "number" and not (private or counts_on):
            yield from _magnitude(values, batches)
        return

    if (low, high, len(values.counts)) == (0, 1, 2):
        yield within("only 0 and 1", 0, 1, enough and values.counts.min() >= 0.05 * values.present)
        return
    varied = values.counts.max() < 0.9 * values.present  # or else there is too little of a tail to go by
    least, most = _bounds(values, numbers, low, high)
    yield within(f"from {low:.6g} to {high:.6g}, with room for its tails", least, most, enough and varied)
    if suits_a_metric:
        yield from _typical(values, numbers, batches)


def _is_time(values: SampledColumn, numbers: Array) -> bool:
    early, late = np.quantile(numbers, [0.05, 0.95])
    if values.type != "integer" and early < 10**9:
        return False
    return any(first <= early and late <= last for first, last in TIMES)


def _why_unpinned(values: SampledColumn) -> str:
    if values.is_identifier:
        return "an identifier"
    return "sensitive" if values.sensitive else "free to move"


def _bounds(values: SampledColumn, ordered: Array, low: float, high: float) -> tuple[float, float]:
    """Beyond the extremes, but not beyond 0 or 1 where the numbers seem to stop there."""
    mirrored = -ordered[::-1]
    least = -_reach(mirrored, -low)
    most = _reach(ordered, high)
    if low >= 0 and (values.type == "integer" or _has_floor(ordered)):
        least = max(least, 0)
    if high <= 0 and _has_floor(mirrored):
        most = min(most, 0)
    if low >= 0 and 0.9 < high <= 1:
        most = min(most, 1)
    return _rounded(least, up=False, span=high - low), _rounded(most, up=True, span=high - low)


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


def _rounded(number: float, up: bool, span: float = math.inf) -> float:
    """Outwards to a round number, with more digits where the span is narrow beside it."""
    if number == 0:
        return 0
    if number < 0:
        return -_rounded(-number, not up, span)
    steps: list[float]
    if span < number / 4:
        power = math.floor(math.log10(span))
        digits = number / 10.0**power
        steps = [math.ceil(digits) if up else math.floor(digits)]
    else:
        power = math.floor(math.log10(number))
        steps = [0.8, *ROUND]
    candidates = [float(f"{step}e{power}") for step in steps]
    outside = [each for each in candidates if (each >= number if up else each <= number)] or [number]
    found = min(outside) if up else max(outside)
    return int(found) if found % 1 == 0 and found < 1e15 else found


def _magnitude(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """A measurement that wanders, as the weather does, still keeps its order of magnitude. A running total does not."""
    medians = np.array([np.median(part) for part in batches.each(values.numbers)])
    if len(medians) >= 8 and medians.min() > 0 and abs(trend(medians)) < 0.8:
        low, high = float(medians.min()), float(medians.max())
        least = _rounded(low / 10, up=False) if low > 5 * (high - low) else None
        evidence = f"it wanders from {low:.4g} to {high:.4g} in {batches}, so only its magnitude is held"
        yield suggestion(
            "median", evidence, proven=True, column=values.name, min=least, max=_rounded(high * 10, up=True)
        )


def _typical(values: SampledColumn, numbers: Array, batches: Batches) -> Iterator[Suggestion]:
    """A band for the steadiest quantile that keeps clear of zero. Other units, signs or columns fall outside it."""
    parts = batches.each(values.numbers)
    if len(parts) < 3:
        return
    rows = min(batches.rows * values.present / len(values.codes), len(numbers))
    chance = Z * np.sqrt(QUANTILES * (1 - QUANTILES) / rows)
    in_parts = np.array([np.quantile(part, QUANTILES) for part in parts])
    by_chance = np.quantile(numbers, np.clip([QUANTILES - chance, QUANTILES + chance], 0, 1))
    possible = np.vstack([in_parts, by_chance])
    lows = possible.min(axis=0)
    highs = possible.max(axis=0)
    with np.errstate(all="ignore"):
        ratios = np.where(lows * highs > 0, np.maximum(highs / lows, lows / highs), np.inf)
    # The median is the easiest to read, so another must be much steadier.
    best = 0 if ratios[0] < max(1.5, ratios.min() * 1.2) else int(ratios.argmin())
    # Numbers of both signs shift as well as scale, so they may come as near to zero as they like.
    one_sided = numbers[0] < 0 < numbers[-1] and ratios[best] > 1.2
    if ratios[best] <= WIDEST:
        room = max(1.3, ratios[best])
        low, high = float(lows[best]), float(highs[best])
        least, most = (low / room, high * room) if low > 0 else (low * room, high / room)
        seen = f"from {in_parts[:, best].min():.4g} to {in_parts[:, best].max():.4g} in {batches}"
        yield suggestion(
            "quantile" if best else "median",
            f"{seen}; outside the band, suspect its units or sign",
            proven=True,
            column=values.name,
            q=float(QUANTILES[best]) if best else None,
            min=None if one_sided and low > 0 else _rounded(least, up=False, span=abs(least) / 5),
            max=None if one_sided and low < 0 else _rounded(most, up=True, span=abs(most) / 5),
        )
        if not one_sided:
            return
    lower, upper = 1, 2  # the places of the quartiles
    spread = float(min(*(in_parts[:, upper] - in_parts[:, lower]), by_chance[0, upper] - by_chance[1, lower]))
    if spread > 0:
        evidence = f"its middle half spans at least {spread:.4g} in {batches}; far less suggests other units"
        yield suggestion("stddev", evidence, proven=True, column=values.name, min=_rounded(spread / 3, up=False))
