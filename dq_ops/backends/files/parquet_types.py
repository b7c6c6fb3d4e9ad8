"""The types of a Parquet file's columns, where Arrow's own would change their values or their meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import Array, leaf_arrays, leaves, portable_type, retyped
from dq_ops.backends.files.parquet_bytes import StoredParquet
from dq_ops.model.errors import DataError
from dq_ops.sql.types import TEXT

SPARK_VERSION = b"org.apache.spark.version"
OLD_CALENDAR = (b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96")
TEXT_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
INTERVAL = np.dtype([("months", "<u4"), ("days", "<u4"), ("milliseconds", "<u4")])
# From these on, Spark's old calendar and its zones agree with everyone else's.
FIRST_SAFE_DAY = date(1582, 10, 15)
FIRST_SAFE_TIME = datetime(1900, 1, 1)


@dataclass(frozen=True)
class Column:
    field: pa.Field
    leaves: range
    """Parquet's own columns, which hold the ends of its lists, structs and maps."""
    int96_unit: str = "us"
    """Arrow's own is the nanosecond, in which the year 9999 wraps round to 1816."""
    is_interval: bool = False
    is_corrected: bool = False
    """Whether its type is another than Arrow gives it."""

    @cached_property
    def is_plain_text(self) -> bool:
        return self.field.type in (pa.string(), pa.large_string(), pa.string_view())

    @cached_property
    def must_be_validated(self) -> bool:
        """Arrow takes any bytes for UTF-8, and any number for a place in a dictionary."""
        return any(portable_type(leaf) == TEXT or pa.types.is_dictionary(leaf) for leaf in leaves(self.field.type))

    def decoded(self, stored: Array) -> Array:
        """Text that was read as a dictionary stays one."""
        if self.is_interval:
            return _intervals(stored, self.field.type)
        values = stored
        is_dictionary_of_text = self.is_plain_text and stored.type == TEXT_DICTIONARY
        if not is_dictionary_of_text and stored.type != self.field.type:
            values = stored.cast(self.field.type)
        if self.must_be_validated:
            values.validate(full=True)
        return values


@dataclass(frozen=True)
class Layout:
    schema: pa.Schema
    columns: Sequence[Column]
    depends_on_values: bool
    """If not, every file that is described alike has this layout."""

    @classmethod
    def of(cls, stored: StoredParquet) -> Self:
        finder = _TypeFinder(stored)
        schema = stored.arrow_schema()
        columns = [finder.column(field) for field in schema]
        corrected = pa.schema([column.field for column in columns], schema.metadata)
        return cls(corrected, columns, finder.has_read_values)


class _TypeFinder:
    """Finds the types that Arrow leaves as bytes, or without their zone. It is given a file's fields in order."""

    def __init__(self, stored: StoredParquet) -> None:
        self._stored = stored
        self._next_leaf = 0
        self.has_read_values = False

    def column(self, field: pa.Field) -> Column:
        column = Column(field, range(self._next_leaf, self._next_leaf + _leaf_count(field.type)))
        descriptions = [self._stored.metadata.schema.column(leaf) for leaf in column.leaves]
        if not pa.types.is_nested(field.type) and descriptions[0].converted_type == "INTERVAL":
            self._next_leaf += 1
            field = field.with_type(self._interval_type(column))
            return replace(column, field=field, is_interval=True, is_corrected=True)
        has_int96 = any(description.physical_type == "INT96" for description in descriptions)
        unit = self._int96_unit(column) if has_int96 else "us"
        type = retyped(field.type, lambda leaf: self._leaf_type(leaf, unit))
        is_corrected = has_int96 or type != field.type
        return replace(column, field=field.with_type(type), int96_unit=unit, is_corrected=is_corrected)

    def _interval_type(self, column: Column) -> pa.DataType:
        self.has_read_values = True
        has_months = any(_interval_parts(part)["months"].any() for part in self._stored.values(column.leaves))
        return pa.string() if has_months else pa.duration("ms")

    def _int96_unit(self, column: Column) -> str:
        if SPARK_VERSION in self._stored.marks:  # Spark has no nanoseconds to write
            return "us"
        self.has_read_values = True
        return "ns" if _has_nanoseconds(self._stored, column) else "us"

    def _leaf_type(self, leaf: pa.DataType, int96_unit: str) -> pa.DataType:
        description = self._stored.metadata.schema.column(self._next_leaf)
        self._next_leaf += _leaf_count(leaf)
        if description.physical_type == "INT96" and pa.types.is_timestamp(leaf):
            return pa.timestamp(int96_unit, "UTC")
        return pa.string() if description.converted_type == "ENUM" else leaf


def _leaf_count(type: pa.DataType) -> int:
    """An extension type may be stored as several leaves."""
    return sum(_leaf_count(leaf.storage_type) if isinstance(leaf, pa.BaseExtensionType) else 1 for leaf in leaves(type))


def _timestamps(stored: StoredParquet, column: Column, int96_unit: str) -> Iterator[pa.Array]:
    for part in stored.values(column.leaves, int96_unit):
        yield from (leaf for leaf in leaf_arrays(part) if pa.types.is_timestamp(leaf.type))


def _has_nanoseconds(stored: StoredParquet, column: Column) -> bool:
    if not any((_ticks(part) % 1000).any() for part in _timestamps(stored, column, "ns")):
        return False
    has_nanoseconds = False
    has_far_years = False
    for micros, nanos in zip(_timestamps(stored, column, "us"), _timestamps(stored, column, "ns"), strict=True):
        if micros.type != nanos.type:
            has_nanoseconds |= (_ticks(micros) * 1000 != _ticks(nanos)).any()  # both sides wrap alike
            has_far_years |= (_ticks(micros) != _ticks(nanos) // 1000).any()
    if has_nanoseconds and has_far_years:
        raise DataError(
            f"{stored.file.name}: {column.field.name} has both nanoseconds and years outside 1677 to 2262, "
            "and no type holds both; to round it to microseconds, read it with Spark and pass the frame"
        )
    return bool(has_nanoseconds)


def refuse_early_dates(stored: StoredParquet, layout: Layout) -> None:
    marks = stored.marks
    is_from_spark_2 = marks.get(SPARK_VERSION, b"").startswith(b"2.")
    if not is_from_spark_2 and not any(mark in marks for mark in OLD_CALENDAR):
        return
    for column in layout.columns:
        if any(map(pa.types.is_temporal, leaves(column.field.type))):
            found = (leaf for part in stored.values(column.leaves) for leaf in leaf_arrays(part))
            if any(map(_is_ancient, found)):
                raise DataError(
                    f"{stored.file.name}: {column.field.name} has early dates in Spark's old calendar, which other "
                    "readers shift by days; read it with Spark and pass the frame"
                )


def _ticks(timestamps: pa.Array) -> Any:
    return timestamps.drop_null().cast(pa.int64()).to_numpy()


def _is_ancient(values: pa.Array) -> bool:
    if pa.types.is_date(values.type):
        return bool(pc.any(pc.less(values, FIRST_SAFE_DAY)).as_py())
    if pa.types.is_timestamp(values.type):
        return bool(pc.any(pc.less(values, pa.scalar(FIRST_SAFE_TIME, values.type))).as_py())
    return False


def _interval_parts(stored: Array) -> Any:
    return np.frombuffer(b"".join(stored.fill_null(bytes(INTERVAL.itemsize)).to_pylist()), INTERVAL)


def _intervals(stored: Array, type: pa.DataType) -> pa.Array:
    """A month has no one length, so a column that has months is ISO 8601 text."""
    parts = _interval_parts(stored)
    missing = np.asarray(stored.is_null())
    if type == pa.string():
        texts = [f"P{months}M{days}DT{milliseconds / 1000:.3f}S" for months, days, milliseconds in parts.tolist()]
        return pa.array(texts, type, mask=missing)
    return pa.array(parts["days"].astype(np.int64) * 86_400_000 + parts["milliseconds"], type, mask=missing)
