"""Rows as Parquet and as CSV, with no value changed."""

import csv
import io
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from dq_ops.backends.arrow import as_json, portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.files.fitting import arranged, conformed, positions_in
from dq_ops.backends.target import Load

OWNER = b"dq_ops.partition"
STAMP = b"dq_ops.quarantine"
PANDAS = b"pandas"
LARGEST_DICTIONARY = 2**17  # in bytes; to fill a larger one with values that never repeat takes a quarter of the time


def parquet_schema(file: IO[bytes]) -> pa.Schema | None:
    try:
        return pq.ParquetFile(file, coerce_int96_timestamp_unit="us").schema_arrow
    except pa.ArrowException:
        return None


def csv_header(file: IO[bytes]) -> list[str]:
    return next(csv.reader(io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")), [])


def write_parquet(target: str, rows: pa.RecordBatchReader, path: Path, load: Load, wanted: pa.Schema | None) -> None:
    """`wanted` is the schema that the file must have, if it is to be read beside other files."""
    if wanted is None:
        # A column with no values has no type, and a file that says so cannot be read beside the next one.
        fields = [field.with_type(pa.large_string()) if field.type == pa.null() else field for field in rows.schema]
    else:
        fields = [field.with_nullable(True) for field in wanted]
    schema = pa.schema(fields)
    positions = positions_in(target, rows.schema.names, schema.names, load.hints)
    metadata = {**_notes_to_keep(rows.schema, schema), OWNER: load.label.encode()}
    if load.owner:
        metadata[STAMP] = load.owner.stamp.encode()
    schema = schema.with_metadata(metadata)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, dictionary_pagesize_limit=LARGEST_DICTIONARY) as writer,
    ):
        for batch in rows:
            writer.write_batch(conformed(target, arranged(batch, positions, schema.names), schema, load.hints))


def _notes_to_keep(given: pa.Schema, written: pa.Schema) -> dict[bytes, bytes]:
    """Those of pandas, while they are true. Others, such as Spark's, describe the file that the rows came from."""
    types = {field.name: portable_type(field.type) for field in written}
    if any(field.type != pa.null() and types.get(field.name) != portable_type(field.type) for field in given):
        return {}
    return {key: value for key, value in (given.metadata or {}).items() if key == PANDAS}


def write_csv(target: str, rows: pa.RecordBatchReader, path: Path, load: Load, others: list[str] | None) -> None:
    """`others` is the header that the file must have. A quarantine has its binary values in hex."""
    names = rows.schema.names if others is None else others
    positions = positions_in(target, rows.schema.names, names, load.hints)

    def shaped(batch: pa.RecordBatch) -> pa.RecordBatch:
        return _as_text(arranged(batch, positions, names), any_bytes=load.is_quarantine)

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
