"""How many numbers lie in each range: equal ranges to draw, and fine ones on a logarithmic scale to learn from."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dq_ops.learning.memo import learn_together
from dq_ops.model.profile import Bin
from dq_ops.model.values import plain
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.expr import Expr, case, lit
from dq_ops.sql.operators import cast, floor_to
from dq_ops.sql.relations import filtered, grouped
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, Type, decode

BINS = 20
FEWEST_TO_TRIM = 10
FINE = 2**22
"""The engine rounds a place to one part in so many, and no place is larger."""
STEPS = 32  # to a power of two
WIDEST = 64  # powers of two, either way
ZERO_PLACE = 2 * STEPS * WIDEST + 2
LARGEST = 1e150
"""The engine can draw no larger number, nor a range narrower than its inverse, without a risk of overflow."""


@dataclass(frozen=True)
class Histogram:
    """Equal ranges over some numbers. Times are as in expressions: days for a date, microseconds for the rest."""

    low: float
    high: float
    whole: bool
    """Whole numbers get whole ranges, or some bins would span more of them than others."""
    type: Type

    @property
    def _has_whole_ranges(self) -> bool:
        return self.whole and (self.type.numeric or self.type.kind == "date") and self.high - self.low < 2**53

    @cached_property
    def width(self) -> float:
        if self._has_whole_ranges:
            return math.ceil((self.high - self.low + 1) / BINS)
        return self.high / BINS - self.low / BINS

    @cached_property
    def edges(self) -> list[float]:
        if self._has_whole_ranges:
            count = int((self.high - self.low) // self.width) + 1
            return [self.low + step * self.width for step in range(count + 1)]
        if self.width < 1 / LARGEST:
            return [self.low, self.high]
        # Rounded, so that 0.3 is an edge and not 0.30000000000000004, which would put it in the bin below.
        digits = 9 - math.floor(math.log10(self.width))
        inner = [round(self.low * (1 - step / BINS) + self.high * (step / BINS), digits) for step in range(1, BINS)]
        return sorted([self.low, *inner, self.high])

    def place(self, number: Expr) -> Expr:
        """In the engine, how many bins the number is from the lowest edge. NULL if it lies outside them."""
        width = max(self.width, 1 / LARGEST)
        offset = Expr("-", DOUBLE, number, _double(self.low))
        offset = Expr("greatest", DOUBLE, offset, _double(width * 1e-12))  # PostgreSQL refuses an underflow
        return _scaled(offset, 1 / width).only((number >= self.low) & (number <= self.high))

    def bins(self, counts: Iterable[int]) -> list[Bin]:
        edges = [shown_number(edge, self.type) for edge in self.edges]
        return [
            Bin(low=low, high=high, count=count) for (low, high), count in zip(pairwise(edges), counts, strict=True)
        ]


def shown_number(number: float, type: Type) -> Any:
    """A number, or the time that it stands for."""
    return plain(float(number) if type.numeric else decode(int(number), type))


def _fences(ordered: NDArray[Any]) -> tuple[float, float]:
    """A number is far out if it is further from the middle 98% than those are from end to end."""
    if len(ordered) < FEWEST_TO_TRIM:
        return -math.inf, math.inf
    trimmed = math.ceil(len(ordered) / 100)
    low = float(ordered[trimmed])
    high = float(ordered[-1 - trimmed])
    if low == high:
        return -math.inf, math.inf
    return low - (high - low), high + (high - low)


def bins_of_sample(numbers: NDArray[Any], whole: bool, type: Type, scale: float) -> list[Bin]:
    """Each number stands for `scale` rows. Those far out get a bin at either end, lest the rest share one or two."""
    ordered = np.sort(numbers)
    lowest, highest = _fences(ordered)
    usual = ordered[(ordered >= lowest) & (ordered <= highest)]
    histogram = Histogram(float(usual[0]), float(usual[-1]), whole, type)
    counts, _ = np.histogram(usual, histogram.edges)

    def outlying(far: NDArray[Any]) -> list[Bin]:
        if not len(far):
            return []
        low = shown_number(far[0], type)
        high = shown_number(far[-1], type)
        return [Bin(low=low, high=high, count=round(len(far) * scale), outlying=True)]

    bins = histogram.bins(round(count * scale) for count in counts)
    return [*outlying(ordered[ordered < lowest]), *bins, *outlying(ordered[ordered > highest])]


def count_in_engine(table: Table, numbers: Sequence[tuple[Expr, Histogram]]) -> list[list[Bin]]:
    """The bins of each of these doubles, in one pass."""
    if not numbers:
        return []
    places = [histogram.place(number) for number, histogram in numbers]
    found = []
    for (_, histogram), spans in zip(numbers, _count_places(table, places), strict=True):
        counts = [0] * (len(histogram.edges) - 1)
        for span in spans:
            counts[min(int(span.low), len(counts) - 1)] += int(span.rows)  # the last bin includes its upper edge
        found.append(histogram.bins(counts))
    return found


class Span(NamedTuple):
    """Neighbouring values: the least, the greatest, and how many rows have one of them."""

    low: float
    high: float
    rows: float


def spans_of(table: Table, number: Expr, others: Callable[[], Iterable[Expr]] = tuple) -> list[Span]:
    """Spans about 2% wide, in order. Each knows its own extremes, so a gap between two is seen as it is.

    The `others` are counted in the same pass.
    """
    return learn_together(table, _count_spans, number, others)


def _count_spans(table: Table, numbers: Sequence[Expr]) -> list[list[Span]]:
    found = _count_places(table, [_logarithmic_place(number.shared()) for number in numbers])
    return [[Span(_number_at(low), _number_at(high), rows) for low, high, rows in spans] for spans in found]


def _logarithmic_place(number: Expr) -> Expr:
    size = Expr("least", DOUBLE, abs(number), _double(2.0**WIDEST))
    size = Expr("greatest", DOUBLE, size, _double(2.0**-WIDEST))
    logarithm = Expr("ln", DOUBLE, size)
    # The sign is a factor, so that the logarithm is written once: on a wide table, the size of the SQL is the cost.
    sign = case((number > 0, _double(1)), (number < 0, _double(-1)), (number.eq(0), _double(0))).shared()
    steps = Expr("*", DOUBLE, _scaled(logarithm, STEPS / math.log(2)), sign)
    return Expr("+", DOUBLE, steps, _scaled(sign, ZERO_PLACE // 2, ZERO_PLACE))


def _number_at(place: float) -> float:
    if place == ZERO_PLACE:
        return 0
    steps = abs(place - ZERO_PLACE) - ZERO_PLACE // 2
    return math.copysign(2 ** (steps / STEPS), place - ZERO_PLACE)


def _count_places(table: Table, places: Sequence[Expr]) -> list[list[Span]]:
    """For each of these doubles from 0 to FINE, its values from each whole number to the next, in order."""
    # One integer holds which of them it is, and its place.
    codes = []
    for number, place in enumerate(places):
        fine = cast(Expr("float_floor", DOUBLE, _scaled(place, FINE, 0.5).shared()), INTEGER)
        codes.append(Expr("+", INTEGER, fine, number * FINE**2))
    code = Expr("element", INTEGER, Expr("array", Type("array", item=INTEGER), *codes))
    spans = grouped(filtered(table.selected_rows, code.is_present()), [floor_to(code, FINE)])
    count = spans.output(count_if())
    wanted = [spans.output(least(code)), spans.output(greatest(code)), count]
    found: list[list[Span]] = [[] for _ in places]
    for first, last, rows in sorted(table.facts.rows(spans, count > 0, wanted, len(places) * FINE, count)):
        found[first // FINE**2].append(Span(first % FINE**2 / FINE, last % FINE**2 / FINE, rows))
    return found


def _double(number: float) -> Expr:
    return cast(lit(number), DOUBLE)


def _scaled(number: Expr, factor: float, plus: float = 0) -> Expr:
    """For a double that stays finite. The usual guards against NaN would work it out twice at each step."""
    product = Expr("*", DOUBLE, number, _double(factor))
    return Expr("+", DOUBLE, product, _double(plus)) if plus else product
