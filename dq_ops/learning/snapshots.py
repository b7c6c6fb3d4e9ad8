"""A column's distribution in a few hundred numbers, for comparing with data that is gone."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Literal

from pydantic import Field

from dq_ops.learning.stacking import substring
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

    @property
    def _size(self) -> float:
        return sum(count for _, count in self.counts)

    def _shares(self, bin_of: Callable[[float], float] = float) -> defaultdict[float, float]:
        size = self._size
        shares: defaultdict[float, float] = defaultdict(float)
        for point, count in self.counts:
            shares[bin_of(point)] += count / size
        return shares

    def _binning(self, bins: int) -> Callable[[float], float]:
        """The bins that this reference sets, for both sides."""
        shares = self._shares()
        if self.kind in UNORDERED:
            one_row = 1 / self._size

            def bin_of(point: float) -> float:
                share = shares.get(point, 0)
                if share >= FREQUENT:
                    return point
                if share > 1.5 * one_row:
                    return -2 - point % bins  # rare values share bins
                return NEW  # those seen once stand for the values that will be new next time

            return bin_of
        points = sorted(shares)
        if self.kind != "numbers" or len(points) <= FEW_VALUES:
            return float
        below = list(accumulate((shares[point] for point in points), initial=0.0))
        cuts = (min(bisect_right(below, cut / bins - 1e-9), len(points) - 1) for cut in range(1, bins))
        return partial(bisect_right, [points[cut] for cut in cuts])

    def distance(self, reference: "Snapshot", method: str, bins: int) -> float:
        if method == "ks" and self.kind in UNORDERED:
            raise RuleError("ks needs numbers or times; use psi")
        bin_of = float if method == "ks" else reference._binning(bins)
        ours = self._shares(bin_of)
        theirs = reference._shares(bin_of)
        pairs = [(ours[point], theirs[point]) for point in sorted(ours.keys() | theirs.keys())]
        if method == "ks":
            return max(map(abs, accumulate(our - their for our, their in pairs)))
        size = self._size
        return math.fsum(_term(method, our, their or SMALLEST_SHARE, size) for our, their in pairs)


def _term(method: str, ours: float, theirs: float, size: float) -> float:
    """What one bin adds to the distance, from the two shares in it."""
    if method == "chi_square":
        return size * (ours - theirs) ** 2 / theirs
    floored = ours or SMALLEST_SHARE
    weight = floored - theirs if method == "psi" else ours
    return weight * math.log(floored / theirs)


def take(column: Column) -> tuple[Snapshot | None, int]:
    """The snapshot, if there are values, and how many values could not be read."""
    table = column.table
    type = column.ordered.type
    if not (type.numeric or type.dated):
        return _of_categories(column), 0
    number = column.real if type.numeric else Expr("cast", DOUBLE, column.instant)
    (unreadable,) = table.guess({table.count(~column.missing & ~is_finite(number).is_true()): 0})
    return _of_numbers(column, number), unreadable


def _of_numbers(column: Column, number: Expr) -> Snapshot | None:
    table = column.table
    if column.sensitive:  # only the power of two is kept
        power = Expr("float_floor", DOUBLE, ln(abs(number)) / math.log(2) + 1e-9) + 1100
        number = case((number > 0, power), (number < 0, -power), (number.eq(0), 0))
    values = ValueCounts(table, [Column(table, number.only(is_finite(number)))])
    count = values.count.only(values.present)
    point = values.columns[0].value
    rows = values.of_group(values.values)
    below = window(Expr("float_sum", DOUBLE, cast(count, DOUBLE)), [], [(point, False)], SO_FAR) - count
    quantile = Expr("float_floor", DOUBLE, below * POINTS / rows)
    # A value that is frequent, or one of few, keeps a point of its own.
    is_alone = (values.of_group(values.distinct) <= POINTS) | (count * POINTS >= rows)
    points = grouped(values.rows, [quantile, point.only(is_alone)])
    size = points.output(total_count(count))
    found = table.facts.rows(points, size > 0, [points.output(least(point)), size], 3 * POINTS)
    if not found:
        return None
    counts = sorted((float(f"{lowest:.7g}"), times) for lowest, times in found)  # too few digits for a card's number
    return Snapshot(kind="magnitudes" if column.sensitive else "numbers", counts=tuple(counts))


def _of_categories(column: Column) -> Snapshot | None:
    table = column.table
    digits = 2 if column.sensitive else 3
    buckets = ValueCounts(table, [Column(table, substring(Expr("md5", TEXT, column.text), 1, digits))])
    found = table.facts.rows(buckets.rows, buckets.present, [buckets.columns[0].value, buckets.count], 16**digits)
    if not found:
        return None
    counts = sorted((int(bucket, 16), count) for bucket, count in found)
    return Snapshot(kind="buckets" if column.sensitive else "categories", counts=tuple(counts))
