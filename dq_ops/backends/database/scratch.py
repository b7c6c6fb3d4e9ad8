"""Stores the conformance cases in MySQL, MariaDB or SQLite."""

import math
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from decimal import Decimal
from itertools import count
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.database.connecting import connect
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.relation import VALUE
from dq_ops.backends.database.sqlite import Sqlite
from dq_ops.backends.scratch_schema import CannotStoreError, ScratchSchema, scratch_name
from dq_ops.model.errors import DataError
from dq_ops.model.sql_table import SqlTable, database_kind

MYSQL_TYPES = {
    "integer": "BIGINT", "float": "DOUBLE", "float32": "FLOAT", "decimal": "DECIMAL({0.digits}, {0.scale})",
    "boolean": "BOOLEAN", "text": "LONGTEXT", "null": "LONGTEXT", "binary": "LONGBLOB", "date": "DATE",
    "time": "TIME(6)", "timestamp": "DATETIME(6)", "instant": "TIMESTAMP(6) NULL",
}  # fmt: skip
SQLITE_TYPES = {
    "integer": "INTEGER", "float": "REAL", "boolean": "BOOLEAN", "text": "TEXT", "null": "TEXT", "binary": "BLOB",
    "date": "DATE", "time": "TIME", "timestamp": "TIMESTAMP", "instant": "TIMESTAMPTZ",
}  # fmt: skip
ROWS_AT_ONCE = 100


class _Scratch(ScratchSchema):
    def __init__(self, database: Database, schema: str, types: Mapping[str, str], connection: object) -> None:
        self._database = database
        self._schema = schema
        self._types = types
        self._connection = connection
        self._numbers = count()

    def load(self, table: pa.Table) -> SqlTable:
        name = f"{self._schema}.t{next(self._numbers)}"
        database = self._database
        columns = [f"{database.quoted(field.name)} {self._type_name(field.type)}" for field in table.schema]
        rows = list(zip(*(map(self._stored, column.to_pylist()) for column in table.columns), strict=True))
        row = f"({', '.join([VALUE] * len(columns))})"
        try:
            database.rows(f"CREATE TABLE {name} ({', '.join(columns)})")
        except DataError:
            raise CannotStoreError(f"{database.kind} does not allow these names of columns") from None
        try:
            for start in range(0, len(rows), ROWS_AT_ONCE):
                some = rows[start : start + ROWS_AT_ONCE]
                values = [value for each in some for value in each]
                database.rows(f"INSERT INTO {name} VALUES {', '.join([row] * len(some))}", values)
        except DataError:
            raise CannotStoreError(f"a value is out of the range of its type in {database.kind}") from None
        database.connection.commit()
        return SqlTable(name, self._connection)

    def _type_name(self, stored: pa.DataType) -> str:
        type = portable_type(stored)
        kind: str = type.kind
        if type.zoned:
            kind = "instant"
        elif stored == pa.float32():
            kind = "float32"
        if kind not in self._types or (type.kind == "timestamp" and type.scale):
            raise CannotStoreError(f"{self._database.kind} has no type for {stored}")
        return self._types[kind].format(type)

    def _stored(self, value: Any) -> Any:
        if isinstance(value, float | Decimal) and math.isnan(value):
            raise CannotStoreError(f"{self._database.kind} has no NaN")
        if isinstance(value, float) and math.isinf(value) and self._database.kind != "sqlite":
            raise CannotStoreError(f"{self._database.kind} has no infinity")
        return self._database.as_param(value)


@contextmanager
def _in_mysql(given: object) -> Iterator[ScratchSchema]:
    schema = scratch_name()
    with ExitStack() as cleanup:
        database = connect(given, cleanup, None)
        database.rows("SET SESSION time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'")
        database.rows(f"CREATE DATABASE {schema} CHARACTER SET utf8mb4")
        cleanup.callback(database.rows, f"DROP DATABASE {schema}")
        yield _Scratch(database, schema, MYSQL_TYPES, given)


@contextmanager
def _in_sqlite() -> Iterator[ScratchSchema]:
    """SQLite's schemas are files, so the cases go into one of their own, and the user's is not touched."""
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/cases.db")) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield _Scratch(Sqlite(connection, "sqlite", None), "main", SQLITE_TYPES, f"sqlite:///{folder}/cases.db")


def scratch_schema(given: object) -> AbstractContextManager[ScratchSchema]:
    kind = database_kind(given)
    if kind == "sqlite":
        return _in_sqlite()
    if kind in ("mysql", "mariadb"):
        return _in_mysql(given)
    raise DataError(f"the cases cannot be stored in {kind}: its tables can be checked, but no backend creates them")
