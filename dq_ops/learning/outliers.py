"""Between which limits the numbers of a column belong together."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from dq_ops.learning.census import MOST
from dq_ops.learning.histograms import Span

FEW = 0.02
GAP, WIDE_GAP, HUGE_GAP = 4, 20, 100
"""How many times further from the median than all nearer values an outlier lies."""
ENOUGH_SPANS = 10


def fences(spans: Sequence[Span]) -> tuple[float, float]:
    """From the median outwards, the values that belong together end at the first wide gap.

    So a long tail is no outlier, while a third of a column in another unit is.
    """
    rows = sum(span.rows for span in spans)
    rows_so_far = accumulate(span.rows for span in spans)
    middle = next(span for span, so_far in zip(spans, rows_so_far, strict=True) if so_far >= rows / 2)
    centre = (middle.low + middle.high) / 2

    def distance(span: Span) -> float:
        return max(span.low - centre, centre - span.high)

    reach = 0.0
    kept = 0.0
    ends: set[float] = set()
    for span in sorted(spans, key=distance):
        if len(ends) < 4:  # a few distinct values say little about how far others may lie
            gap = HUGE_GAP
        elif kept >= (1 - FEW) * rows:
            gap = GAP
        else:
            gap = WIDE_GAP
        if kept >= MOST * rows and 0 < gap * (reach or abs(centre) * FEW) < distance(span):
            halfway = (reach + distance(span)) / 2
            return centre - halfway, centre + halfway
        reach = max(reach, span.high - centre, centre - span.low)
        kept += span.rows
        ends |= {span.low, span.high}
    return -math.inf, math.inf


def number_fences(spans: Sequence[Span]) -> tuple[float, float]:
    """Also against a number far too small, and against one such as -1 that stands for missing."""
    low, high = fences(spans)
    if len(spans) < ENOUGH_SPANS:
        return low, high

    beyond = [span for span in spans if span.low > high]
    is_mostly_zero = 2 * sum(span.rows for span in spans if span.low == 0) >= sum(span.rows for span in spans)
    if is_mostly_zero and len(beyond) >= max(ENOUGH_SPANS, MOST * len(spans)):
        _, high = fences(beyond)  # as with debts: the true amounts lie out there

    first, second = spans[:2]
    if first.low > 0:
        lowest_logarithm, _ = fences([Span(math.log(span.low), math.log(span.high), span.rows) for span in spans])
        low = max(low, math.exp(lowest_logarithm))
    is_code = first.low == first.high and re.fullmatch(r"-(1|9+)\.0+", f"{first.low:.3f}")
    if is_code and second.low >= 0:
        low = max(low, first.low / 2)
    return low, high
