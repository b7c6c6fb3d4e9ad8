"""Where most of a batch's numbers must lie: in a band if they are steady, or else in their order of magnitude."""

import re
from collections.abc import Iterator

import numpy as np

from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, Z, between, suggestion, trend, written
from dq_ops.explore.suggesting.last_resort import mostly, on_empty
from dq_ops.explore.suggesting.rounding import coarsely, rounded
from dq_ops.learning.sampled import Array, SampledColumn

QUANTILES = np.array([0.5, 0.25, 0.75, 0.1, 0.9])
WIDEST = 4
SMALL_COUNT = 10
SIGNED = (
    r"\b(?:temp\w*|dew\w*|celsius|chill|delta|change|diff\w*|growth|balance|profit|margin|net|gain|returns?|"
    r"anomaly|offset|delay|deviation|error|residual|adjustment)\b"
)
"""Names of what may turn negative, though it has not yet."""


def may_turn_negative(values: SampledColumn) -> bool:
    return bool(re.search(SIGNED, values.words))


def median_within(
    values: SampledColumn, evidence: str, least: float | None, most: float | None, clean: bool
) -> Suggestion:
    """A median fails on a value that is no number, so unless the column is `clean`, a share says the same."""
    if not clean:
        return mostly(values, "in_range", evidence, 0.25, min=least, max=most)
    column = values.name
    return suggestion("median", evidence, proven=True, column=column, min=least, max=most, on_empty=on_empty(values))


def magnitude(values: SampledColumn, ordered: Array, room: float, steady: bool) -> tuple[float, float]:
    """Coarse bounds for a median, with `room` for so many times the largest usual number.

    A `steady` column keeps clear of zero, too.
    """
    low, high = np.quantile(ordered, [0.01, 0.99], method="nearest")
    if steady and low > 0 and len(ordered) >= ENOUGH:  # a median is far steadier than the tails
        low, high = np.quantile(ordered, [0.1, 0.9], method="nearest")
    size = max(-low, high) or max(-ordered[0], ordered[-1]) or 1
    most = coarsely(size * room, up=True)
    if steady and low > 0:
        return coarsely(low / room, up=False), most
    if steady and high < 0:
        return -most, coarsely(high / room, up=True)
    if low < 0 or may_turn_negative(values):
        return -most, most
    return 0, most


def wandering(values: SampledColumn, batches: Batches) -> tuple[bool, bool]:
    """Whether its level heads one way, and whether it keeps far from zero as it moves."""
    medians = np.array([np.median(part) for part in batches.each(values.numbers)])
    if len(medians) < 8:
        return True, False
    return abs(trend(medians)) >= 0.8, bool(np.abs(medians).min() > 5 * np.ptp(medians))


def typical(values: SampledColumn, numbers: Array, batches: Batches, ceiling: float) -> Iterator[Suggestion]:
    """A band for the steadiest quantile that keeps clear of zero. Other units, signs or columns fall outside it.

    `ceiling` is the top of the column's scale, such as 100 for a percentage.
    """
    parts = batches.each(values.numbers)
    if len(parts) < 3:
        return
    # The quantiles of a small count jump by whole steps, which no band allows for.
    if values.type == "integer" and np.abs(numbers[[len(numbers) // 10, -len(numbers) // 10]]).max() < SMALL_COUNT:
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
        seen = f"{between(in_parts[:, best].min(), in_parts[:, best].max())} in {batches}"
        yield suggestion(
            "quantile" if best else "median",
            f"{seen}; outside the band, suspect its units or sign",
            proven=True,
            column=values.name,
            q=float(QUANTILES[best]) if best else None,
            min=None if one_sided and low > 0 else rounded(least, up=False, span=abs(least) / 5),
            max=None if one_sided and low < 0 else min(rounded(most, up=True, span=abs(most) / 5), ceiling),
        )
        if not one_sided:
            return
    lower, upper = 1, 2  # the places of the quartiles
    spread = float(min(*(in_parts[:, upper] - in_parts[:, lower]), by_chance[0, upper] - by_chance[1, lower]))
    if spread > 0:
        evidence = f"its middle half spans at least {written(spread)} in {batches}; far less suggests other units"
        yield suggestion("stddev", evidence, proven=True, column=values.name, min=rounded(spread / 3, up=False))
