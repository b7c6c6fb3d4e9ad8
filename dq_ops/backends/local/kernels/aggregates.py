"""Aggregates in two steps: a part for each batch, and then one value from all the parts."""

import math
from collections.abc import Callable, Sequence
from decimal import Context, Decimal
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import NoKernelError, arrow_type, ends_of, largest_size, to_numpy
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.backends.local.kernels.logic import both, is_true
from dq_ops.backends.local.kernels.vector import ALWAYS, NEVER, Vector
from dq_ops.sql.expr import Expr
from dq_ops.sql.primitives import Op

EXACTLY = Context(prec=100)
LARGEST_SUMMED = 1e150  # so that no sum, and no sum of squares, overflows


class Aggregator(NamedTuple):
    part: Callable[[pa.Array], Any]
    """Of at least one value, none of which is NULL."""
    whole: Callable[[Sequence[Any]], Any]
    """Of at least one part."""
    of_nothing: Any = None


def _exact_sum(values: pa.Array) -> Decimal:
    """Arrow's sum wraps round in silence."""
    most = int(largest_size(values) + 1) * len(values)
    if pa.types.is_integer(values.type) and most >= 2**63:
        values = values.cast(pa.decimal128(38, 0))
    if pa.types.is_decimal(values.type) and most >= 10 ** (37 - values.type.scale):
        raise NoKernelError
    return Decimal(pc.sum(values).as_py())


def _sum_of_exact(parts: Sequence[Decimal]) -> Decimal | int:
    total = reduce(EXACTLY.add, parts)
    return int(total) if total == total.to_integral_value() else total


def _doubles(values: pa.Array) -> tuple[Any, float]:
    """In NumPy, and the size of the largest."""
    numbers = to_numpy(values)
    largest = max(float(numbers.max()), -float(numbers.min()))
    if values.type != pa.float64() or not largest < LARGEST_SUMMED:
        raise NoKernelError
    return numbers, largest


def _float_sum(values: pa.Array) -> tuple[float, float]:
    """Each number is cut in two. The upper halves add up exactly, and the lower are too small for errors to show."""
    numbers, largest = _doubles(values)
    _, exponent = math.frexp(largest * len(numbers))
    shift = math.ldexp(1, exponent + 1)
    halves = numbers + shift
    halves -= shift
    upper = float(halves.sum())
    np.subtract(numbers, halves, out=halves)
    return upper, float(halves.sum())


def _sum_of_floats(parts: Sequence[tuple[float, float]]) -> float:
    return math.fsum(half for part in parts for half in part)


class Spread(NamedTuple):
    rows: int
    first: float
    mean: float
    """Less `first`, so that it keeps its digits where the numbers are large and close together."""
    squares: float
    """The sum of the squared distances from the mean."""


def _spread(values: pa.Array) -> Spread:
    numbers, _ = _doubles(values)
    distances = numbers - numbers[0]
    mean = float(distances.mean())
    distances -= mean
    distances *= distances
    return Spread(len(numbers), float(numbers[0]), mean, float(distances.sum()))


def _variance(fewer: int, parts: Sequence[Spread]) -> float | None:
    rows = sum(part.rows for part in parts)
    if rows <= fewer:
        return None
    means = [part.first - parts[0].first + part.mean for part in parts]
    mean = math.fsum(part.rows * each for part, each in zip(parts, means, strict=True)) / rows
    squares = (part.squares + part.rows * (each - mean) ** 2 for part, each in zip(parts, means, strict=True))
    return math.fsum(squares) / (rows - fewer)


LEAST = Aggregator(lambda values: ends_of(values)[0], min)
GREATEST = Aggregator(lambda values: ends_of(values)[1], max)
AGGREGATORS: dict[Op, Aggregator] = {
    "min": LEAST,
    "all": LEAST,
    "max": GREATEST,
    "any": GREATEST,
    "exact_sum": Aggregator(_exact_sum, _sum_of_exact),
    "sum_counts": Aggregator(_exact_sum, _sum_of_exact, of_nothing=0),
    "float_sum": Aggregator(_float_sum, _sum_of_floats),
    "var_samp": Aggregator(_spread, partial(_variance, 1)),
    "var_pop": Aggregator(_spread, partial(_variance, 0)),
}
COUNTS: tuple[Op, ...] = ("count_rows", "count_if")


def has_parts(aggregate: Expr) -> bool:
    return aggregate.op in COUNTS or aggregate.op in AGGREGATORS


def counted(batch: Batch, count: Expr) -> Vector:
    """Whether each row adds to a count."""
    return is_true(batch.value(count.args[0])) if count.op == "count_if" else ALWAYS


def part_of(batch: Batch, aggregate: Expr, selected: Vector) -> Any:
    """None if the batch adds nothing."""
    if selected is NEVER:
        return None
    if aggregate.op in COUNTS:
        return both(selected, counted(batch, aggregate)).true_count(batch.size)
    vector = batch.value(aggregate.args[0])
    if vector.is_null:
        return None
    values = vector.rows(batch.size)
    if selected is not ALWAYS:
        values = values.filter(selected.rows(batch.size))
    if values.null_count:
        values = values.drop_null()
    return AGGREGATORS[aggregate.op].part(values) if len(values) else None


def whole_of(aggregate: Expr, parts: Sequence[Any]) -> Vector:
    """As a constant."""
    if aggregate.op in COUNTS:
        value = sum(parts)
    else:
        aggregator = AGGREGATORS[aggregate.op]
        value = aggregator.whole(parts) if parts else aggregator.of_nothing
    constant = Vector.constant(value, arrow_type(aggregate.type))
    return Vector.of(constant.values) if aggregate.type.kind == "boolean" else constant
