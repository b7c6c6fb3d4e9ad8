"""A Polars frame as a source. Only the columns that rules read are converted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa

from dq_ops.backends.arrow import Array, portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.in_memory import HeldFrame, Pick
from dq_ops.backends.objects import from_objects
from dq_ops.backends.source import BATCH, Source
from dq_ops.backends.stream import StreamSource
from dq_ops.model.errors import DataError, DataNotFoundError, OutageError
from dq_ops.sql.types import MOST_DIGITS

WIDE_INTEGERS = (pl.Int128, pl.UInt128)


@contextmanager
def _collecting() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DataNotFoundError("a file that the LazyFrame reads is not there") from None
    except OSError as error:
        raise OutageError(f"the LazyFrame cannot be collected: {type(error).__name__}") from None
    except pl.exceptions.PolarsError as error:  # its text may quote a cell
        raise DataError(f"the LazyFrame cannot be collected: {type(error).__name__}") from None


def _batches(plan: pl.LazyFrame) -> Iterator[pa.RecordBatch]:
    with _collecting():
        for frame in plan.collect_batches(chunk_size=BATCH):
            yield from PolarsSource(frame, is_lazy=False).to_arrow().to_batches()


def open_frame(given: pl.DataFrame | pl.LazyFrame, is_handed_back: bool) -> Source:
    """A plan is run once, and whole: a second run need not give the same rows, nor the same order."""
    if isinstance(given, pl.DataFrame):
        return PolarsSource(given, is_lazy=False)
    with _collecting():
        schema = given.collect_schema()
        if is_handed_back or any(map(_is_typed_by_its_values, schema.dtypes())):
            return PolarsSource(given.collect(), is_lazy=True)
    return StreamSource(PolarsSource(schema.to_frame(), is_lazy=False).to_arrow().schema, _batches(given))


class PolarsSource(HeldFrame):
    def __init__(self, frame: pl.DataFrame, is_lazy: bool) -> None:
        self.frame = frame
        self.is_lazy = is_lazy
        self.names = frame.columns
        self.row_count = frame.height
        self.loaded = {}

    def convert(self, position: int) -> Array:
        return _to_arrow(self.frame.to_series(position))

    def for_engine(self, position: int) -> Array:
        """Text stays as Polars holds it. The engine converts it a piece at a time, side by side."""
        values = self.frame.to_series(position)
        if values.dtype in (pl.String, pl.Float64, pl.Int64, pl.Int32, pl.Date, pl.Datetime):
            chunks = [chunk.to_arrow(compat_level=pl.CompatLevel.newest()) for chunk in values.get_chunks()]
            return pa.chunked_array(chunks)
        return self.convert(position)

    def type_names(self) -> dict[str, str]:
        empty = self.frame.clear()
        columns = (self.loaded.get(n, _to_arrow(empty.to_series(n))) for n in range(len(self.names)))
        return {name: portable_type(column.type).kind for name, column in zip(self.names, columns, strict=True)}

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return pa.table([self.convert(position) for position in range(len(self.names))], names=self.names)

    def picked_frame(self, pick: Pick) -> pl.DataFrame | pl.LazyFrame:
        rows = self.frame.filter(pl.Series(pick.rows))
        rows = rows.with_columns(pl.Series(self.names[position], values) for position, values in pick.typed.items())
        if pick.reasons is not None:
            rows = rows.drop(REASONS, strict=False).with_columns(pl.Series(REASONS, pick.reasons))
        return rows.lazy() if self.is_lazy else rows

    def as_checked(self) -> pl.LazyFrame | None:
        return self.frame.lazy() if self.is_lazy else None


def _with_wide_integers_as(dtype: Any, other: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _with_wide_integers_as(field.dtype, other) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_with_wide_integers_as(dtype.inner, other))
    if isinstance(dtype, pl.Array):
        return pl.Array(_with_wide_integers_as(dtype.inner, other), dtype.size)
    return other if dtype in WIDE_INTEGERS else dtype


def _is_typed_by_its_values(dtype: Any) -> bool:
    return bool(dtype == pl.Object or _with_wide_integers_as(dtype, pl.String) != dtype)


def _to_arrow(values: pl.Series) -> Array:
    """Arrow would give an object's address, and has no integer of 128 bits. Text holds those that no decimal does."""
    if values.dtype == pl.Object:
        return from_objects(values.to_list())
    try:
        values = values.cast(_with_wide_integers_as(values.dtype, pl.Decimal(MOST_DIGITS, 0)))
    except (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError):
        values = values.cast(_with_wide_integers_as(values.dtype, pl.String))
    return values.to_arrow(compat_level=pl.CompatLevel.oldest())
