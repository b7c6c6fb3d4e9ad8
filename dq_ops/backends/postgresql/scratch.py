"""A schema for the conformance cases."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import pyarrow as pa

from dq_ops.backends.postgresql.catalog import LONGEST_NAME
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.scratch_schema import CannotStoreError, ScratchSchema, scratch_name
from dq_ops.backends.table_names import identifier
from dq_ops.model.sql_table import SqlTable

TYPES = {
    pa.int8(): "SMALLINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float32(): "REAL",
    pa.float64(): "DOUBLE PRECISION",
    pa.string(): "TEXT",
    pa.large_string(): "TEXT",
    pa.null(): "TEXT",
    pa.binary(): "BYTEA",
    pa.bool_(): "BOOLEAN",
    pa.date32(): "DATE",
    pa.time64("us"): "TIME",
    pa.duration("us"): "INTERVAL",
}


@contextmanager
def scratch_schema(connection: Any) -> Iterator[ScratchSchema]:
    name = scratch_name()
    with _transaction(connection) as database:
        database.rows(f"CREATE SCHEMA {name}")
    try:
        yield PostgreSqlScratch(connection, name)
    finally:
        with _transaction(connection) as database:
            database.rows(f"DROP SCHEMA {name} CASCADE")


@contextmanager
def _transaction(connection: Any) -> Iterator[Database]:
    with ExitStack() as cleanup:
        yield Database.open(connection, cleanup, None, writable=True)


class PostgreSqlScratch(ScratchSchema):
    def __init__(self, connection: Any, name: str) -> None:
        self._connection = connection
        self._name = name
        self._numbers = count()

    def load(self, table: pa.Table) -> SqlTable:
        _require_storable_names(table.column_names)
        columns = ", ".join(f"{identifier(field.name)} {_column_type(field.type)}" for field in table.schema)
        try:
            cells = [column.to_pylist() for column in table.columns]
        except (OverflowError, ValueError):
            raise CannotStoreError("its driver cannot send a year before 1 or after 9999") from None
        if any(_has_nul(column) for column in cells):
            raise CannotStoreError("PostgreSQL text cannot hold the character U+0000")

        name = f"{self._name}.t{next(self._numbers)}"
        with _transaction(self._connection) as database:
            database.rows(f"CREATE TABLE {name} ({columns})")
            with database.cursor() as cursor, cursor.copy(f"COPY {name} FROM STDIN".encode()) as copy:
                for row in zip(*cells, strict=True):
                    copy.write_row(row)
        return SqlTable(name, self._connection)


def _require_storable_names(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise CannotStoreError("PostgreSQL cannot hold two columns of one name")
    if not all(0 < len(name.encode()) <= LONGEST_NAME and "\0" not in name for name in names):
        raise CannotStoreError(f"a name in PostgreSQL has 1 to {LONGEST_NAME} bytes, and no U+0000")


def _column_type(type: pa.DataType) -> str:
    if type in TYPES:
        return TYPES[type]
    if pa.types.is_decimal(type):
        return f"NUMERIC({type.precision}, {type.scale})"
    if type == pa.uint64():
        return "NUMERIC(20, 0)"
    if pa.types.is_timestamp(type) and type.unit != "ns":
        return "TIMESTAMPTZ" if type.tz else "TIMESTAMP"
    if pa.types.is_list(type) and not pa.types.is_nested(type.value_type):
        return f"{_column_type(type.value_type)}[]"
    raise CannotStoreError(f"PostgreSQL has no type for {type}")


def _has_nul(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_nul, value))
    return isinstance(value, str) and "\0" in value
