"""What one Parquet file holds. Every verb and engine takes its types and its values from here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dq_ops.backends.arrow import Array, leaf_arrays, leaves, retyped
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_pages import checksums_hold
from dq_ops.model.errors import DataError

BATCH = 128 * 1024
SPARK_VERSION = b"org.apache.spark.version"
OLD_CALENDAR = (b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96")
INTERVAL = np.dtype([("months", "<u4"), ("days", "<u4"), ("milliseconds", "<u4")])
# From these on, Spark's old calendar and its zones agree with everyone else's.
FIRST_SAFE_DAY = date(1582, 10, 15)
FIRST_SAFE_TIME = datetime(1900, 1, 1)


@dataclass(frozen=True, eq=False)
class ParquetFile:
    file: File
    schema: pa.Schema
    nanosecond_columns: set[str]
    """Those of INT96 timestamps that microseconds would round."""
    interval_columns: set[str]

    @classmethod
    def open(cls, file: File) -> Self:
        try:
            with _reader(file) as reader:
                metadata = reader.metadata
                stored = reader.schema_arrow
        except DataError:
            raise DataError(f"{file.name} is not a whole Parquet file") from None
        if not checksums_hold(file.local, metadata):
            raise DataError(f"{file.name} is damaged: a page does not match its checksum")
        marks = metadata.metadata or {}
        descriptions = map(metadata.schema.column, range(metadata.num_columns))
        finder = _TypeFinder(file, descriptions, is_from_spark=SPARK_VERSION in marks)
        schema = pa.schema([finder.corrected(field) for field in stored], stored.metadata)
        is_from_spark_2 = marks.get(SPARK_VERSION, b"").startswith(b"2.")
        if is_from_spark_2 or any(mark in marks for mark in OLD_CALENDAR):
            _refuse_early_dates(file, schema)
        return cls(file, schema, finder.nanosecond_columns, finder.interval_columns)

    def _decoded(self, stored: Array, field: pa.Field) -> Array:
        if field.name in self.interval_columns:
            return _intervals(stored, field.type)
        return stored if stored.type == field.type else stored.cast(field.type)

    def column(self, name: str) -> Iterator[Array]:
        """One column, a part at a time."""
        field = self.schema.field(self.schema.names.index(name))
        for part in _stored(self.file, name, "ns" if name in self.nanosecond_columns else "us"):
            yield self._decoded(part, field)

    def tables(self) -> Iterator[pa.Table]:
        """All the rows, a row group at a time."""
        with _reader(self.file) as reader, _reader(self.file, "ns") as in_nanoseconds:
            for group in range(reader.num_row_groups):
                columns = reader.read_row_group(group).columns
                for name in self.nanosecond_columns:
                    columns[self.schema.names.index(name)] = in_nanoseconds.read_row_group(group, [name])[name]
                table = pa.table(list(map(self._decoded, columns, self.schema)), schema=self.schema)
                for column in table.columns:
                    if any(leaf in (pa.string(), pa.large_string()) for leaf in leaves(column.type)):
                        column.validate(full=True)  # unlike DuckDB, Arrow takes any bytes for UTF-8
                yield table


class _TypeFinder:
    """Finds the types that Arrow leaves as bytes, or without their zone. It is given a file's fields in order."""

    def __init__(self, file: File, descriptions: Iterator[Any], is_from_spark: bool) -> None:
        self._file = file
        self._descriptions = descriptions
        """Parquet's own, one for each leaf."""
        self._is_from_spark = is_from_spark
        self.nanosecond_columns: set[str] = set()
        self.interval_columns: set[str] = set()

    def corrected(self, stored: pa.Field) -> pa.Field:
        return stored.with_type(retyped(stored.type, lambda leaf: self._leaf_type(stored, leaf)))

    def _leaf_type(self, stored: pa.Field, leaf: pa.DataType) -> pa.DataType:
        storage = getattr(leaf, "storage_type", leaf)  # an extension type may be stored as several leaves
        description, *_ = [next(self._descriptions) for _ in leaves(storage)]
        if description.physical_type == "INT96" and pa.types.is_timestamp(leaf):
            if self._is_from_spark or not _has_nanoseconds(self._file, stored.name):  # Spark has none to write
                return pa.timestamp("us", "UTC")
            self.nanosecond_columns.add(stored.name)
            return pa.timestamp("ns", "UTC")
        if description.converted_type == "ENUM":
            return pa.string()
        if description.converted_type == "INTERVAL" and leaf == stored.type:
            self.interval_columns.add(stored.name)
            has_months = any(_interval_parts(part)["months"].any() for part in _stored(self._file, stored.name))
            return pa.string() if has_months else pa.duration("ms")
        return leaf


@contextmanager
def _reader(file: File, int96_unit: str = "us") -> Iterator[pq.ParquetFile]:
    """Arrow's own unit for INT96 is the nanosecond, in which the year 9999 wraps round to 1816."""
    try:
        with pq.ParquetFile(
            file.local,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
            pre_buffer=False,
        ) as reader:
            yield reader
    except (pa.ArrowException, OSError):
        raise DataError(f"{file.name}: the file is damaged") from None


def _stored(file: File, name: str, int96_unit: str = "us") -> Iterator[pa.Array]:
    with _reader(file, int96_unit) as reader:
        for batch in reader.iter_batches(BATCH, columns=[name]):
            yield from map(batch.column, batch.schema.get_all_field_indices(name))


def _timestamps(file: File, name: str, int96_unit: str) -> Iterator[pa.Array]:
    for part in _stored(file, name, int96_unit):
        yield from (leaf for leaf in leaf_arrays(part) if pa.types.is_timestamp(leaf.type))


def _has_nanoseconds(file: File, name: str) -> bool:
    if not any((_ticks(part) % 1000).any() for part in _timestamps(file, name, "ns")):
        return False
    has_nanoseconds = False
    has_far_years = False
    for micros, nanos in zip(_timestamps(file, name, "us"), _timestamps(file, name, "ns"), strict=True):
        if micros.type != nanos.type:
            has_nanoseconds |= (_ticks(micros) * 1000 != _ticks(nanos)).any()  # both sides wrap alike
            has_far_years |= (_ticks(micros) != _ticks(nanos) // 1000).any()
    if has_nanoseconds and has_far_years:
        raise DataError(
            f"{file.name}: {name} has both nanoseconds and years outside 1677 to 2262, and no type holds "
            "both; to round it to microseconds, read it with Spark and pass the frame"
        )
    return bool(has_nanoseconds)


def _refuse_early_dates(file: File, schema: pa.Schema) -> None:
    for field in schema:
        if any(map(pa.types.is_temporal, leaves(field.type))):
            found = (leaf for part in _stored(file, field.name) for leaf in leaf_arrays(part))
            if any(map(_is_ancient, found)):
                raise DataError(
                    f"{file.name}: {field.name} has early dates in Spark's old calendar, which other "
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
