"""Avro, rewritten as Parquet with the types of its own schema."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.backends.files import parquet_reader
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.reader import Reader
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

BATCH = 20_000
TYPES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
}
LOGICAL_TYPES = {
    "date": pa.date32(),
    **dict.fromkeys(("time-millis", "time-micros"), pa.time64("us")),
    **dict.fromkeys(("timestamp-millis", "timestamp-micros"), pa.timestamp("us", "UTC")),
    **dict.fromkeys(("local-timestamp-millis", "local-timestamp-micros"), pa.timestamp("us")),
    "timestamp-nanos": pa.timestamp("ns", "UTC"),
    "local-timestamp-nanos": pa.timestamp("ns"),
}


def _type(schema: Any, named: dict[str, Any]) -> pa.DataType | None:
    """None for what Arrow has no one type for: a union of several, a record that holds itself, a UUID."""
    match schema:
        case str():
            return TYPES.get(schema, named.get(schema))
        case list():
            members = [_type(member, named) for member in schema if member != "null"]
            return members[0] if len(members) == 1 else None
        case {"logicalType": "decimal", "precision": digits}:
            found = pa.decimal128(digits, schema.get("scale", 0)) if digits <= 38 else None
        case {"logicalType": logical} if logical in (*LOGICAL_TYPES, "uuid"):
            found = LOGICAL_TYPES.get(logical)
        case {"type": "array", "items": items}:
            item = _type(items, named)
            found = item and pa.list_(item)
        case {"type": "map", "values": values}:
            item = _type(values, named)
            found = item and pa.map_(pa.string(), item)
        case {"type": "record", "fields": fields}:
            types = {field["name"]: _type(field["type"], named) for field in fields}
            found = pa.struct(types) if types and None not in types.values() else None
        case _:
            found = _type(schema["type"], named)
    named[schema.get("name")] = found
    return found


def _text(value: object) -> str | None:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def _rewrite(file: File, target: Path) -> list[str]:
    """Returns the fields that became text."""
    with file.local.open("rb") as content:
        records: Any = fastavro.reader(content)
        schema: Any = fastavro.parse_schema(records.writer_schema)
        named: dict[str, Any] = {}
        types = {field["name"]: _type(field["type"], named) for field in schema["fields"]}
        as_text = [name for name, type in types.items() if type is None]
        columns = pa.schema(types | dict.fromkeys(as_text, pa.string()))
        with pq.ParquetWriter(target, columns) as writer:
            while batch := list(islice(records, BATCH)):
                rows = [record | {name: _text(record[name]) for name in as_text} for record in batch]
                writer.write_table(pa.Table.from_pylist(rows, columns))
    return as_text


def as_parquet(file: File, scratch: Path) -> File:
    copy = file.copy_in(scratch)
    try:
        as_text = _rewrite(file, copy.local)
    except Exception:  # each codec raises errors of its own, and their texts may quote values
        raise DataError(f"{file.name} is not a whole Avro file of records, or its codec is not installed") from None
    return copy.with_notes(f"read as text: {show_all(as_text)}") if as_text else copy


def open_reader(files: Sequence[File], scratch: Path) -> Reader:
    return parquet_reader.open_reader([as_parquet(file, scratch) for file in files], scratch)
