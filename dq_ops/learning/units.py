"""Clusters of a column's numbers that are the same measure in another unit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dq_ops.learning.histograms import Span
from dq_ops.learning.sampled import Array

FACTORS = (1.609, 2.2046, 2.54, 3.281, 3.785, 10, 12, 16, 24, 28.35, 30.48, 39.37, 60, 100, 1000, 1024, 3600, 1e6)
"""Between common units: miles and kilometres, kilograms and pounds, inches and centimetres, and so on."""
FEWEST_ROWS = 5
FEWEST_SPANS = 4


class OtherUnit(NamedTuple):
    low: float
    high: float
    factor: float
    """How many times larger than in the usual unit its numbers are."""


class _Logarithms:
    """Of the positive numbers, in order."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.places: Array = np.log([(span.low + span.high) / 2 for span in spans])
        self.rows_before: Array = np.cumsum([0, *(span.rows for span in spans)])

    def between(self, low: float, high: float) -> tuple[int, int]:
        first, end = self.places.searchsorted([low, high])
        return int(first), int(end)

    def rows(self, low: float, high: float) -> float:
        first, end = self.between(low, high)
        return float(self.rows_before[end] - self.rows_before[first])

    def quartiles(self, low: float, high: float) -> Array:
        first, end = self.between(low, high)
        wanted = self.rows_before[first] + np.array([0.25, 0.5, 0.75]) * self.rows(low, high)
        positions: Array = np.clip(self.rows_before.searchsorted(wanted) - 1, first, end - 1)
        return self.places[positions]

    def densest_half(self) -> tuple[float, float]:
        ends = self.rows_before.searchsorted(self.rows_before[:-1] + self.rows_before[-1] / 2) - 1
        ends = ends[ends < len(self.places)]
        first = int((self.places[ends] - self.places[: len(ends)]).argmin())
        return float(self.places[first]), float(self.places[ends[first]])


def _misfit(numbers: _Logarithms, centre: float, width: float, shift: float) -> float | None:
    """How far the numbers near `centre + shift` are from a copy of the usual ones; None if they are none."""
    reach = min(abs(shift) / 2, 5 * width)
    usual = (centre - reach, centre + reach)
    other = (centre + shift - reach, centre + shift + reach)
    rows = numbers.rows(*other)
    first, end = numbers.between(*other)
    if rows < FEWEST_ROWS or end - first < FEWEST_SPANS or numbers.rows(*usual) < 0.55 * numbers.rows_before[-1]:
        return None

    # Nature has its own second peaks, and a large one not far from the first fits some factor by chance.
    if abs(shift) < min(math.log(20), 8 * width) and rows > 0.2 * numbers.rows_before[-1]:
        return None

    # A long tail passes through every multiple, but with no valley on the way.
    valley = centre + shift / 2
    half = max(abs(shift) / 8, abs(shift) / 2 - 4 * width)
    in_valley = numbers.rows(valley - half, valley + half) / half
    at_peak = numbers.rows(centre + shift - width, centre + shift + width) / width
    if 6 * in_valley > at_peak:
        return None

    low, middle, high = numbers.quartiles(*usual)
    other_low, other_middle, other_high = numbers.quartiles(*other)
    spread = max(high - low, 0.02)
    misfit = abs(other_middle - middle - shift)
    leeway = 1.3 + 5 / math.sqrt(rows)
    is_alike = spread / leeway <= max(other_high - other_low, 0.02) <= spread * leeway
    return float(misfit) if is_alike and misfit <= 0.04 + spread * (0.15 + 2 / math.sqrt(rows)) else None


def find_other_units(spans: Sequence[Span]) -> list[OtherUnit]:
    """A cluster counts if a valley parts it from most numbers, and a factor between units lays it over them."""
    positive = [span for span in spans if span.low > 0]
    if len(positive) < 2 * FEWEST_SPANS or any(span.low < 0 for span in spans[1:]):
        return []
    numbers = _Logarithms(positive)
    low, high = numbers.densest_half()
    centre = (low + high) / 2
    width = max(high - low, 0.02)

    fits = []
    for factor in (*FACTORS, *(1 / factor for factor in FACTORS)):
        shift = math.log(factor)
        misfit = _misfit(numbers, centre, width, shift) if abs(shift) >= 2.2 * width else None
        if misfit is not None:
            fits.append((misfit + 0.03 * (max(factor, 1 / factor) == 1024), shift, factor))

    found: list[OtherUnit] = []
    for _, shift, factor in sorted(fits):
        reach = min(abs(shift) / 2, 5 * width)
        if not any(other.low < math.exp(centre + shift) < other.high for other in found):
            found.append(OtherUnit(math.exp(centre + shift - reach), math.exp(centre + shift + reach), factor))
    return found
