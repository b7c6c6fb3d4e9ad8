"""A column's distribution in a few hundred numbers, for comparing with data that is gone."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Literal

from pydantic import Field

from dq_ops.learning.value_counts import ValueCounts
from dq_ops.model.errors import RuleError
from dq_ops.model.values import Strict
from dq_ops.sql.aggregates import least, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.operators import cast, is_finite, ln
from dq_ops.sql.relations import grouped, window
from dq_ops.sql.types import DOUBLE, TEXT

POINTS = 200
FREQUENT = 0.005
UNORDERED = ("categories", "buckets")
FEW_VALUES = 20
SMALLEST_SHARE = 0.0001  # stands for a share of 0, whose logarithm is infinite
SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
NEW = -1.0


class Snapshot(Strict):
    """Numbers are kept as quantiles, and other values as hashes. Of a sensitive column, neither can be read back."""

    format_version: Literal[1] = 1
    kind: Literal["numbers", "categories", "magnitudes", "buckets"]
    counts: tuple[tuple[float, float], ...] = Field(min_length=1)
    """Each point, and how many values are at it."""

    @classmethod
    def pooled(cls, snapshots: Sequence["Snapshot"]) -> "Snapshot":
        return cls(kind=snapshots[0].kind, counts=tuple(count for each in snapshots for count in each.counts))

    def _shares(self, bin_of: Callable[[float], float] = float) -> defaultdict[float, float]:
        size, shares = sum(count for _, count in self.counts), defaultdict[float, float](float)
        for point, count in self.counts:
            shares[bin_of(point)] += count / size
        return shares

    def _binning(self, bins: int) -> Callable[[float], float]:
        """The bins that this reference sets, for both sides."""
        shares, one_row = self._shares(), 1 / sum(count for _, count in self.counts)
        if self.kind in UNORDERED:
            # Rare values share bins. Those seen once stand for the values that will be new next time.
            rare = {point: -2 - point % bins if share > 1.5 * one_row else NEW for point, share in shares.items()}
            return lambda point: point if shares.get(point, 0) >= FREQUENT else rare.get(point, NEW)
        if self.kind != "numbers" or len(points := sorted(shares)) <= FEW_VALUES:
            return float
        below = list(accumulate((shares[point] for point in points), initial=0.0))
        cuts = (min(bisect_right(below, cut / bins - 1e-9), len(points) - 1) for cut in range(1, bins))
        return partial(bisect_right, [points[cut] for cut in cuts])

    def distance(self, reference: "Snapshot", method: str, bins: int) -> float:
        if method == "ks" and self.kind in UNORDERED:
            raise RuleError("ks needs numbers or times; use psi")
        bin_of = float if method == "ks" else reference._binning(bins)
        ours, theirs = self._shares(bin_of), reference._shares(bin_of)
        pairs = [(ours[point], theirs[point]) for point in sorted(ours.keys() | theirs.keys())]
        if method == "ks":
            return max(map(abs, accumulate(p - q for p, q in pairs)))
        size, floored = (
            sum(count for _, count in self.counts),
            ((p, p or SMALLEST_SHARE, q or SMALLEST_SHARE) for p, q in pairs),
        )
        return math.fsum(
            {
                "psi": (some - q) * math.log(some / q),
                "kl": p * math.log(some / q),
                "chi_square": size * (p - q) ** 2 / q,
            }[method]
            for p, some, q in floored
        )


def take(column: Column) -> tuple[Snapshot | None, int]:
    """The snapshot, if there are values, and how many values could not be read."""
    table, ordered = column.table, column.ordered
    if not (ordered.type.numeric or ordered.type.dated):
        return _categories(column), 0
    x = column.real if ordered.type.numeric else Expr("cast", DOUBLE, column.instant)
    (unreadable,) = table.guess({table.count(~column.missing & ~is_finite(x).is_true()): 0})
    if column.sensitive:  # only the power of two is kept
        power = Expr("float_floor", DOUBLE, ln(abs(x)) / math.log(2) + 1e-9) + 1100
        x = case((x > 0, power), (x < 0, -power), (x.eq(0), 0))
    values = ValueCounts(table, [Column(table, x.only(is_finite(x)))])
    count, point = values.count.only(values.present), values.columns[0].value
    below = window(Expr("float_sum", DOUBLE, cast(count, DOUBLE)), [], [(point, False)], SO_FAR) - count
    share = Expr("float_floor", DOUBLE, below * POINTS / values.of_group(values.values))
    # A value that is frequent, or one of few, keeps a point of its own.
    alone = (values.of_group(values.distinct) <= POINTS) | (count * POINTS >= values.of_group(values.values))
    points = grouped(values.rows, [share, point.only(alone)])
    lowest, size = points.output(least(point)), points.output(total_count(count))
    found = table.facts.rows(points, size > 0, [lowest, size], 3 * POINTS)
    counts = tuple(sorted((float(f"{x:.7g}"), n) for x, n in found))  # too few digits to hold a card's number
    return Snapshot(kind="magnitudes" if column.sensitive else "numbers", counts=counts) if counts else None, unreadable


def _categories(column: Column) -> Snapshot | None:
    table, digits = column.table, 2 if column.sensitive else 3
    buckets = ValueCounts(table, [Column(table, Expr("substring", TEXT, Expr("md5", TEXT, column.text), 1, digits))])
    found = table.facts.rows(buckets.rows, buckets.present, [buckets.columns[0].value, buckets.count], 16**digits)
    counts = tuple(sorted((int(bucket, 16), count) for bucket, count in found))
    return Snapshot(kind="buckets" if column.sensitive else "categories", counts=counts) if counts else None
