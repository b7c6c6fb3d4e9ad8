"""Rows on their way out of an engine, a batch at a time."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.sources.base import positional

BATCH = 250_000


def as_json(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def cast_exactly(values: Any, type: pa.DataType) -> Any:
    """The values in that type, or None if they do not come back from it as they were."""
    if values.type == type:
        return values
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    try:
        stored = values.cast(type)
        back = stored.cast(values.type)
    except pa.ArrowException:
        return None
    # NaN does not equal itself, but its text does.
    return stored if back.equals(values) or repr(back.to_pylist()) == repr(values.to_pylist()) else None


def _widely_read(type: pa.DataType) -> pa.DataType:
    """Spark reads neither nanoseconds nor half floats from Parquet, at any depth."""
    if pa.types.is_timestamp(type) and type.unit == "ns":
        return pa.timestamp("us", type.tz)
    if pa.types.is_float16(type):
        return pa.float32()
    if pa.types.is_dictionary(type) and _widely_read(type.value_type) != type.value_type:
        return _widely_read(type.value_type)
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_widely_read(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_widely_read(type.key_type), type.item_field.with_type(_widely_read(type.item_type)))
    if pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type):
        item = _widely_read(type.value_type)
        return type if item == type.value_type else pa.large_list(item)
    return type


def for_any_reader(table: pa.Table) -> pa.Table:
    """A column that really holds nanoseconds keeps them."""
    for position, field in enumerate(table.schema):
        stored = cast_exactly(table.column(position), _widely_read(field.type))
        if stored is not None and stored.type != field.type:
            table = table.set_column(position, field.with_type(stored.type), stored)
    return table


@contextmanager
def batches(rows: Any, scratch: Path) -> Iterator[pa.RecordBatchReader]:
    if isinstance(rows, pa.Table):
        yield for_any_reader(rows).to_reader(BATCH)
        return
    from dq_ops.executors.spark import spark_errors
    from dq_ops.executors.spark_loading import shares_our_disk
    from dq_ops.sources.spark import SparkSource

    with spark_errors():
        if not shares_our_disk(rows.sparkSession):
            yield SparkSource(rows).moved("the data for this target").to_reader(BATCH)
            return
        # Through files, so that the driver never holds all the rows.
        folder = scratch / uuid.uuid4().hex
        rows.toDF(*positional(len(rows.columns))).write.parquet(f"file:{folder}")
        schema = rows.limit(0).toArrow().schema
    parts = (pq.ParquetFile(path, coerce_int96_timestamp_unit="us") for path in sorted(folder.glob("part-*")))
    found = (batch.rename_columns(schema.names).cast(schema) for part in parts for batch in part.iter_batches(BATCH))
    yield pa.RecordBatchReader.from_batches(schema, found)
