"""A column's distribution in a few hundred numbers, for comparing with data that is gone."""

import hashlib
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from pydantic import Field

from dq_ops.model.errors import RuleError
from dq_ops.model.values import Strict
from dq_ops.rules.frequencies import Frequencies
from dq_ops.sql.aggregates import least, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.operators import cast, is_finite, ln
from dq_ops.sql.relations import grouped, window
from dq_ops.sql.types import DOUBLE

POINTS = 200
MOST_CATEGORIES = 200
FEW_VALUES = 20
SMALLEST_SHARE = 0.0001  # stands for a share of 0, whose logarithm is infinite
SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
OTHER = -1.0


class Snapshot(Strict):
    """Numbers are kept as quantiles, and other values as hashes. Of a sensitive column, neither can be read back."""

    format_version: Literal[1] = 1
    kind: Literal["numbers", "categories", "magnitudes", "buckets"]
    counts: tuple[tuple[float, float], ...] = Field(min_length=1)
    """Each point, and how many values are at it."""

    @classmethod
    def pooled(cls, snapshots: Sequence["Snapshot"]) -> "Snapshot":
        return cls(kind=snapshots[0].kind, counts=tuple(count for each in snapshots for count in each.counts))

    def _shares(self, edges: Sequence[float] | None) -> Counter[float]:
        size, shares = sum(count for _, count in self.counts), Counter[float]()
        for point, count in self.counts:
            shares[point if edges is None else bisect_right(edges, point)] += count / size  # type: ignore[assignment]
        return shares

    def _edges(self, bins: int) -> list[float] | None:
        """Where to cut numbers into equal shares, unless they are few."""
        points, shares = zip(*sorted(self._shares(None).items()), strict=True)
        if self.kind != "numbers" or len(points) <= FEW_VALUES:
            return None
        below = list(accumulate(shares, initial=0.0))
        return sorted({points[min(bisect_right(below, cut / bins - 1e-9), len(points) - 1)] for cut in range(1, bins)})

    def distance(self, reference: "Snapshot", method: str, bins: int) -> float:
        if method == "ks" and self.kind in ("categories", "buckets"):
            raise RuleError("ks needs numbers or times; use psi")
        edges = None if method == "ks" else reference._edges(bins)
        ours, theirs = self._shares(edges), reference._shares(edges)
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
    values = Frequencies(table, [Column(table, x.only(is_finite(x)))])
    count, point = values.count.only(values.present), values.columns[0].value
    below = window(Expr("float_sum", DOUBLE, cast(count, DOUBLE)), [], [(point, False)], SO_FAR) - count
    share = Expr("float_floor", DOUBLE, below * POINTS / values.of_group(values.values))
    # A value that is frequent, or one of few, keeps a point of its own.
    alone = (values.of_group(values.distinct) <= POINTS) | (count * POINTS >= values.of_group(values.values))
    points = grouped(values.rows, [share, point.only(alone)])
    lowest, size = points.output(least(point)), points.output(total_count(count))
    counts = tuple(sorted(table.facts.rows(points, size > 0, [lowest, size], 3 * POINTS)))
    return Snapshot(kind="magnitudes" if column.sensitive else "numbers", counts=counts) if counts else None, unreadable


def _categories(column: Column) -> Snapshot | None:
    table = column.table
    values = Frequencies(table, [Column(table, column.text)])
    (size,) = table.facts.totals(values.rows, values.values)
    # Values that are rare in one batch are seldom the same as those of the next, so they count as one.
    frequent = values.present & (values.count * MOST_CATEGORIES >= size) & ((values.count > 1) | (values.count >= size))
    counts = Counter[float]()
    for value, count in table.facts.rows(
        values.rows, frequent, [values.columns[0].value, values.count], MOST_CATEGORIES
    ):
        counts[int.from_bytes(hashlib.sha256(value.encode()).digest()[: 1 if column.sensitive else 4])] += count
    counts[OTHER] = size - counts.total()
    kind: Literal["buckets", "categories"] = "buckets" if column.sensitive else "categories"
    return Snapshot(kind=kind, counts=tuple(sorted((+counts).items()))) if size else None
