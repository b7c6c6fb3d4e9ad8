"""How each aggregate is taken apart for a partition, and put together for the table."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import datasketches
import numpy as np

from dq_ops.backends.local.engine import LocalEngine
from dq_ops.incremental.names import spelled
from dq_ops.model.errors import RuleError
from dq_ops.sql.aggregates import count_if, statistic, total_count
from dq_ops.sql.expr import Expr, all_of
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import DOUBLE, INTEGER, Type

BINARY = Type("binary")
EXTREMES: tuple[Op, ...] = ("min", "max", "all", "any")
KLL_SIZE = 800  # a quantile is within 0.35% of its rank
HLL_BITS = 14  # a distinct count has a standard error of 0.8%
CHUNK = 1_000_000


def cannot_merge(reason: str) -> RuleError:
    return RuleError(f"it cannot be merged across partitions, since {reason}")


def merged(aggregate: Expr, stored: Callable[[Expr], Expr]) -> Expr:
    """The aggregate over the rows of all states. `stored` gives the column that holds a partition's aggregate."""
    op, args = aggregate.op, aggregate.args
    if op in ("count_rows", "count_if", "sum_counts"):
        return total_count(stored(aggregate))
    if op in (*EXTREMES, "float_sum"):
        column = stored(aggregate)
        return Expr(op, column.type, column)
    if op == "exact_sum":  # Spark gives NULL for a sum that overflows, and that is not a sum of nothing
        column, count = stored(aggregate), stored(count_if(args[0].is_present()))
        return Expr(op, column.type, column).only(count_if((count > 0) & column.is_null()).eq(0))
    if op in ("var_samp", "var_pop", "corr"):
        values = [value.only(all_of(other.is_present() for other in args if other is not value)) for value in args]
        moments = [count_if(values[0].is_present())]
        moments += [part for x in values for part in (Expr("float_sum", DOUBLE, x), statistic("var_pop", x))]
        if op == "corr":
            moments.append(statistic("corr", *values))
        return _in_python(op, DOUBLE, Expr("array", Type("array", item=DOUBLE), *map(stored, moments)))
    if op == "approx_quantile":
        return _in_python(op, DOUBLE, stored(Expr("kll", BINARY, args[0])), args[1])
    if op == "approx_distinct":
        return _in_python(op, INTEGER, stored(Expr("hll", BINARY, args[0])))
    raise cannot_merge("an exact quantile needs every value; set `approx`" if op == "quantile" else f"it uses {op}")


def _in_python(op: Op, type: Type, column: Expr, *settings: Expr) -> Expr:
    return Expr("sql", type, column, *settings, detail=f"merge_{op}(list({{0}}){', {1}' * len(settings)})")


def _kll(counts: Iterable[tuple[float, int]]) -> bytes:
    sketch = datasketches.kll_doubles_sketch(KLL_SIZE)
    for value, count in counts:
        if count == 1:
            sketch.update(value)
        else:
            for done in range(0, count, CHUNK):
                sketch.update(np.full(min(count - done, CHUNK), value, dtype=float))
    return bytes(sketch.serialize())


def _hll(counts: Iterable[tuple[Any, int]]) -> bytes:
    sketch = datasketches.hll_sketch(HLL_BITS)
    for value, _ in counts:
        sketch.update(spelled(value))
    return bytes(sketch.serialize_compact())


SKETCHES: dict[Op, Callable[[Iterable[tuple[Any, int]]], bytes]] = {"kll": _kll, "hll": _hll}


def _quantile(sketches: Sequence[bytes | None] | None, q: float) -> float | None:
    whole = datasketches.kll_doubles_sketch(KLL_SIZE)
    for sketch in filter(None, sketches or ()):
        whole.merge(datasketches.kll_doubles_sketch.deserialize(sketch))
    if whole.is_empty():
        return None
    if q == 0:
        return float(whole.get_min_value())
    if q == 1:
        return float(whole.get_max_value())
    return float(whole.get_quantile(q, inclusive=True))


def _distinct(sketches: Sequence[bytes | None] | None) -> int:
    whole = datasketches.hll_union(HLL_BITS)
    for sketch in filter(None, sketches or ()):
        whole.update(datasketches.hll_sketch.deserialize(sketch))
    return round(float(whole.get_estimate()))


Moments = Sequence[Sequence[Any]] | None
"""For each partition: its count, then the sum and the variance of each variable, then their correlation."""


def _comoment(moments: Moments, x: int, y: int) -> Fraction | None:
    """The sum of products of deviations, within partitions and between them. Fractions keep it from cancelling."""
    rows = [row for row in moments or () if row[0]]
    if not rows or not all(value is not None and math.isfinite(value) for row in rows for value in row[:5]):
        return None
    n, sum_x, sum_y = (sum(Fraction(row[place]) for row in rows) for place in (0, x, y))
    between = sum(Fraction(row[x]) * Fraction(row[y]) / Fraction(row[0]) for row in rows) - sum_x * sum_y / n
    covariances = (row[x + 1] if x == y else (row[5] or 0) * math.sqrt(row[2]) * math.sqrt(row[4]) for row in rows)
    return Fraction(between + sum(Fraction(row[0]) * Fraction(c) for row, c in zip(rows, covariances, strict=True)))


def _variance(moments: Moments, lost: int) -> float | None:
    spread, count = _comoment(moments, 1, 1), sum(int(row[0] or 0) for row in moments or ())
    return None if spread is None or count <= lost else float(spread / (count - lost))


def _correlation(moments: Moments) -> float | None:
    xy, xx, yy = _comoment(moments, 1, 3), _comoment(moments, 1, 1), _comoment(moments, 3, 3)
    if xy is None or not xx or not yy:
        return None
    return math.sqrt(min(float(xy * xy / (xx * yy)), 1.0)) * (1 if xy >= 0 else -1)


def define_functions(engine: LocalEngine) -> None:
    functions: dict[Op, tuple[Callable[..., Any], list[str], str]] = {
        "var_samp": (lambda moments: _variance(moments, 1), ["DOUBLE[][]"], "DOUBLE"),
        "var_pop": (lambda moments: _variance(moments, 0), ["DOUBLE[][]"], "DOUBLE"),
        "corr": (_correlation, ["DOUBLE[][]"], "DOUBLE"),
        "approx_quantile": (_quantile, ["BLOB[]", "DOUBLE"], "DOUBLE"),
        "approx_distinct": (_distinct, ["BLOB[]"], "BIGINT"),
    }
    for op, (function, takes, gives) in functions.items():
        engine.define(f"merge_{op}", function, takes, gives)
