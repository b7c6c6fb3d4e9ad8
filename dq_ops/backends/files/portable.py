"""Rows in types that other readers of Parquet know."""

import pyarrow as pa

from dq_ops.backends.arrow import cast_exactly, retyped
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.source import BATCH, Source


def _widely_read(leaf: pa.DataType) -> pa.DataType:
    """Spark reads neither nanoseconds nor half floats."""
    if pa.types.is_timestamp(leaf) and leaf.unit == "ns":
        return pa.timestamp("us", leaf.tz)
    if pa.types.is_dictionary(leaf) and _widely_read(leaf.value_type) != leaf.value_type:
        return _widely_read(leaf.value_type)
    return pa.float32() if pa.types.is_float16(leaf) else leaf


def for_any_reader(rows: Source) -> pa.RecordBatchReader:
    """A column that really holds nanoseconds keeps them. Only rows that are in memory ever have any."""
    if not isinstance(rows, ArrowSource):
        return rows.batches()
    table = rows.to_arrow()
    for position, field in enumerate(table.schema):
        stored = cast_exactly(table.column(position), retyped(field.type, _widely_read))
        if stored is not None and stored.type != field.type:
            table = table.set_column(position, field.with_type(stored.type), stored)
    return table.to_reader(BATCH)
