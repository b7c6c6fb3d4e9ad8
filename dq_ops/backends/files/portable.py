"""Rows in types that other readers of Parquet know."""

import pyarrow as pa

from dq_ops.backends.arrow import cast_exactly, retyped
from dq_ops.backends.source import Source


def _widely_read(leaf: pa.DataType) -> pa.DataType:
    """Spark reads neither nanoseconds nor half floats."""
    if pa.types.is_timestamp(leaf) and leaf.unit == "ns":
        return pa.timestamp("us", leaf.tz)
    if pa.types.is_dictionary(leaf) and _widely_read(leaf.value_type) != leaf.value_type:
        return _widely_read(leaf.value_type)
    return pa.float32() if pa.types.is_float16(leaf) else leaf


def _fits(rows: Source, position: int, type: pa.DataType) -> bool:
    with rows.batches([position]) as reader:
        return all(cast_exactly(batch.column(0), type) is not None for batch in reader)


def for_any_reader(rows: Source) -> pa.RecordBatchReader:
    """A column that really holds nanoseconds keeps them. Only rows that were divided in this process ever have any."""
    reader = rows.batches()
    if rows.pieces() is None:
        return reader
    schema = reader.schema
    for position, field in enumerate(reader.schema):
        type = retyped(field.type, _widely_read)
        if type != field.type and _fits(rows, position, type):
            schema = schema.set(position, field.with_type(type))
    if schema == reader.schema:
        return reader
    batches = (pa.record_batch(list(map(cast_exactly, batch.columns, schema.types)), schema=schema) for batch in reader)
    return pa.RecordBatchReader.from_batches(schema, batches)
