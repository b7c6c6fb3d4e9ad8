"""Rows from another engine, copied into a temporary table."""

import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import as_json, normalised, portable_type
from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.engine import stored_type
from dq_ops.backends.postgresql.selection import Selection
from dq_ops.model.errors import DataError
from dq_ops.sql.names import find_name
from dq_ops.sql.types import TEXT, Type

ESCAPED_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


class _UnfitError(Exception):
    """Says what a column holds that PostgreSQL cannot."""


def upload(
    database: Database, rows: pa.RecordBatchReader, destination: Sequence[TableColumn], any_value: bool
) -> Selection:
    """With `any_value`, a column that PostgreSQL cannot hold as it is becomes text. Otherwise it is refused."""
    return _Upload(database, database.temporary_name(), _codec(database), destination, any_value).send(rows)


class _Upload:
    def __init__(
        self, database: Database, table: str, codec: str, destination: Sequence[TableColumn], any_value: bool
    ) -> None:
        self.database = database
        self.table = table
        self.codec = codec
        self.destination = destination
        self.any_value = any_value
        self.types: list[str] = []

    def send(self, reader: pa.RecordBatchReader) -> Selection:
        self.types = [self._column_type(field) for field in reader.schema]
        columns = ", ".join(f"c{position} {type}" for position, type in enumerate(self.types))
        self.database.rows(f"CREATE TABLE {self.table} ({columns})")
        for batch in reader:
            cells = [self._cells(batch, position) for position in range(batch.num_columns)]
            with self.database.cursor() as cursor, cursor.copy(f"COPY {self.table} FROM STDIN".encode()) as copy:
                for row in zip(*cells, strict=True):
                    copy.write_row(row)
        return Selection(self.database, f"SELECT * FROM {self.table}", reader.schema.names)

    def _column_type(self, field: pa.Field) -> str:
        type = portable_type(field.type)
        if not type.nested:
            return _scalar_type(type)
        if type.kind != "array" or type.item is None or type.item.nested:
            return "JSONB"
        position = find_name(field.name, [column.name for column in self.destination])
        wanted = None if position is None else self.destination[position]
        if wanted and wanted.base in ("json", "jsonb") and not wanted.is_array:
            return "JSONB"
        if type.item == TEXT or (wanted and wanted.is_array):
            return f"{_scalar_type(type.item)}[]"
        return "JSONB"

    def _cells(self, batch: pa.RecordBatch, position: int) -> list[Any]:
        try:
            return self._exact_cells(batch.column(position), self.types[position])
        except _UnfitError as unfit:
            if not self.any_value:
                raise DataError(f"{batch.schema.names[position]} holds {unfit}, which PostgreSQL cannot hold") from None
        self.database.rows(f"ALTER TABLE {self.table} ALTER c{position} TYPE TEXT")
        self.types[position] = "TEXT"
        return [self._escaped(text) for text in _as_text(batch.column(position))]

    def _exact_cells(self, array: pa.Array, column_type: str) -> list[Any]:
        if column_type == "TEXT" and portable_type(array.type).kind not in ("text", "other", "null"):
            raise _UnfitError("values of two types")  # an earlier batch made the column text
        if column_type.endswith("[]"):
            self._exact_cells(array.flatten(), column_type.removesuffix("[]"))
            return _python_values(array)
        try:
            array = normalised(array)
        except pa.ArrowInvalid:
            raise _UnfitError("nanoseconds") from None
        if getattr(array.type, "unit", None) == "ns":
            raise _UnfitError("nanoseconds")
        cells = _python_values(array)
        if column_type == "JSONB":
            cells = [None if cell is None else _as_jsonb(cell) for cell in cells]
        if column_type in ("TEXT", "JSONB"):
            whole = "".join(cell for cell in cells if isinstance(cell, str))
            if self._escaped(whole) != whole:
                raise _UnfitError("a NUL character, or one that the database's encoding lacks")
        return cells

    def _escaped(self, text: str | None) -> str | None:
        if text is None:
            return None
        return text.replace("\0", r"\x00").encode(self.codec, "backslashreplace").decode(self.codec)


def _codec(database: Database) -> str:
    """Python's name for the database's encoding."""
    if database.encoding in ("UTF8", "SQL_ASCII"):
        return "utf-8"
    with database.setting("client_encoding", database.encoding):
        return database.connection.info.encoding


def _scalar_type(type: Type) -> str:
    return stored_type(Type(type.kind, zoned=type.zoned) if type.dated else type)


def _python_values(array: pa.Array) -> list[Any]:
    try:
        return list(array.to_pylist())
    except (OverflowError, ValueError):
        raise _UnfitError("a time that is out of range or too precise") from None


def _as_jsonb(cell: Any) -> str:
    def refuse(_: str) -> None:
        raise _UnfitError("NaN or infinity inside a nested value")

    text = as_json(cell)
    if ESCAPED_NUL.search(text):
        raise _UnfitError("a NUL character")
    if "NaN" in text or "Infinity" in text:
        json.loads(text, parse_constant=refuse)
    return text


def _as_text(array: pa.Array) -> list[str | None]:
    cells = array.cast(_with_times_as_text(array.type)).to_pylist()
    if pa.types.is_nested(array.type):
        return [None if cell is None else as_json(cell) for cell in cells]
    unit = f" {array.type.unit}" if pa.types.is_duration(array.type) else ""
    return [None if cell is None else f"{cell}{unit}" for cell in cells]


def _with_times_as_text(type: pa.DataType) -> pa.DataType:
    """Arrow can print the times that Python cannot hold."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_with_times_as_text(type.key_type), _with_times_as_text(type.item_type))
    if pa.types.is_dictionary(type):
        return _with_times_as_text(type.value_type)
    if pa.types.is_nested(type):
        return pa.large_list(_with_times_as_text(type.value_type))
    return pa.string() if pa.types.is_temporal(type) else type
