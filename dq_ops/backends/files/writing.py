"""Rows as Parquet and as CSV, with no value changed."""

import csv
import io
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from dq_ops.backends.arrow import as_json, cast_exactly, portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.target import Load, another_schema, refuse_other_columns

OWNER = b"dq_ops.partition"
STAMP = b"dq_ops.quarantine"
PANDAS = b"pandas"


def parquet_schema(file: IO[bytes]) -> pa.Schema | None:
    try:
        return pq.ParquetFile(file, coerce_int96_timestamp_unit="us").schema_arrow
    except pa.ArrowException:
        return None


def csv_header(file: IO[bytes]) -> list[str]:
    return next(csv.reader(io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")), [])


def _are_alike(ours: pa.DataType, theirs: pa.DataType) -> bool:
    """Whether a cast would only store the same kind of value in another way. It never parses or prints one."""
    if pa.types.is_null(ours) or ours == theirs:
        return True
    first = portable_type(ours)
    second = portable_type(theirs)
    if first.numeric and second.numeric:
        return True
    if (first.kind, first.zoned) != (second.kind, second.zoned):
        return False
    if first.kind == "struct":
        return ours.names == theirs.names and all(_are_alike(a.type, b.type) for a, b in zip(ours, theirs, strict=True))
    if first.kind == "map":
        return _are_alike(ours.key_type, theirs.key_type) and _are_alike(ours.item_type, theirs.item_type)
    return first.kind != "array" or _are_alike(ours.value_type, theirs.value_type)


def _conformed(target: str, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """In the types of the folder's other files, as when pandas has made floats of integers for want of a value."""
    if batch.schema.names != schema.names:
        batch = batch.select(schema.names)
    columns = []
    for column, field in zip(batch.columns, schema, strict=True):
        if column.null_count == len(column):
            column = pa.nulls(len(column), field.type)
        stored = cast_exactly(column, field.type) if _are_alike(column.type, field.type) else None
        if stored is None:
            raise another_schema(target, f"{field.name!r} is {field.type} there, which cannot hold this {column.type}")
        columns.append(stored)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def write_parquet(target: str, rows: pa.RecordBatchReader, path: Path, load: Load, others: pa.Schema | None) -> None:
    """`others` is the schema that the file must have, if it is to be read beside other files."""
    # Other writers' notes, such as Spark's, would describe the columns of the file that the rows came from.
    metadata = {key: value for key, value in (rows.schema.metadata or {}).items() if key == PANDAS}
    if others is None:
        # A column with no values has no type, and a file that says so cannot be read beside the next one.
        fields = [field.with_type(pa.large_string()) if field.type == pa.null() else field for field in rows.schema]
    else:
        refuse_other_columns(target, rows.schema.names, others.names)
        fields = [field.with_nullable(True) for field in others]
    if load.owner:
        metadata[STAMP] = load.owner.stamp.encode()
    schema = pa.schema(fields, {**metadata, OWNER: load.label})
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        for batch in rows:
            writer.write_batch(_conformed(target, batch, schema))


def write_csv(target: str, rows: pa.RecordBatchReader, path: Path, others: list[str] | None, any_bytes: bool) -> None:
    """`others` is the header that the file must have. With `any_bytes`, binary values are written in hex."""
    names = rows.schema.names
    if others is not None:
        refuse_other_columns(target, names, others)

    def shaped(batch: pa.RecordBatch) -> pa.RecordBatch:
        return _as_text(batch if others in (None, names) else batch.select(others), any_bytes)

    empty = shaped(pa.RecordBatch.from_pylist([], rows.schema))
    with path.open("wb") as file, pyarrow.csv.CSVWriter(file, empty.schema) as writer:
        for batch in rows:
            writer.write_batch(shaped(batch))


def _text_of(value: Any, name: str) -> str:
    if name == REASONS:
        return ",".join(value)
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return as_json(value) if isinstance(value, list | dict) else str(value)


def _as_text(batch: pa.RecordBatch, any_bytes: bool) -> pa.RecordBatch:
    """What Arrow's writer would refuse, or write as a bare count."""
    unfit = {"array", "struct", "map", "duration", "other"}
    if any_bytes:
        unfit.add("binary")
    for position, field in enumerate(batch.schema):
        if portable_type(field.type).kind in unfit:
            values = batch.column(position).to_pylist()
            texts = [None if value is None else _text_of(value, field.name) for value in values]
            batch = batch.set_column(position, field.name, pa.array(texts, pa.string()))
    if batch.num_columns == 1:  # a missing value would be an empty line, which most readers pass over
        texts = batch.column(0).cast(pa.string())
        batch = batch.set_column(0, batch.schema.names[0], texts.fill_null(""))
    return batch
