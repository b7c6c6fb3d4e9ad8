"""A database of which we know only what its SQLAlchemy dialect says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import pyarrow as pa
import sqlalchemy
from sqlalchemy import types as sql_types
from sqlalchemy.exc import SQLAlchemyError

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, decimal_type
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.relation import Column, Relation, typed
from dq_ops.backends.table_names import name_parts

# Standard SQL, and then as much of it as Oracle takes.
READ_ONLY = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", "SET TRANSACTION READ ONLY")
NOT_DECIMALS = "NaN, infinity, or decimals that the driver gives as floats"
HAVE_NO_READ_ONLY = ("bigquery", "mssql", "awsathena", "databricks")


class AlchemyDatabase(Database):
    connection: sqlalchemy.Connection

    def __init__(self, connection: sqlalchemy.Connection, kind: str, timeout: timedelta | None) -> None:
        super().__init__(connection, kind, timeout)
        preparer = connection.dialect.identifier_preparer
        self.quotes = (preparer.initial_quote, preparer.final_quote)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.connection.in_transaction():  # the caller's, whose rows we must see
            yield
            return
        try:
            self._begin_read_only()
            yield
        finally:
            if not self.is_interrupted:
                with suppress(SQLAlchemyError):
                    self.connection.rollback()

    def _begin_read_only(self) -> None:
        if self.kind in HAVE_NO_READ_ONLY:
            return
        for statement in READ_ONLY:
            with self.errors():
                try:
                    self.connection.exec_driver_sql(statement)
                    return
                except SQLAlchemyError:
                    self.connection.rollback()

    @property
    def paramstyle(self) -> str:
        return self.connection.dialect.paramstyle

    def _is_autocommit(self) -> bool:
        return getattr(self.connection.connection.dbapi_connection, "autocommit", False) is True

    def leave_autocommit(self) -> None:
        """Of a connection that we took from an engine, whose pool sets it back."""
        if self._is_autocommit():
            with suppress(SQLAlchemyError, NotImplementedError):
                self.connection.execution_options(isolation_level=self.connection.default_isolation_level)

    def execute(self, sql: str, values: Sequence[Any]) -> Any:
        # A server's cursor lives only in a transaction.
        options = {"stream_results": not self._is_autocommit(), "no_parameters": not values}
        return self.connection.exec_driver_sql(sql, tuple(values) or None, options)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self.result(sql, values) as result:
            return list(result)

    def described(self, cursor: Any) -> list[Column]:
        return [Column(field[0]) for field in cursor.cursor.description]

    def table(self, name: str) -> Relation:
        """As everywhere in SQLAlchemy, a name in lower case stands for the database's own case."""
        parts = [sqlalchemy.quoted_name(part, f'"{part}"' in name or None) for part in name_parts(name, most=3)]
        preparer = self.connection.dialect.identifier_preparer
        sql = ".".join(part if preparer.quote(part) == part else self.quoted(part) for part in parts)
        listed = self.columns_of(sql)
        declared = self._declared_types(parts)
        columns = [self._column(each.name, declared.get(each.name)) for each in listed]
        return Relation(sql, columns, dataset=self._dataset(parts))

    def _declared_types(self, parts: Sequence[str]) -> dict[str, Any]:
        *above, table = parts
        schema = above[0] if len(above) == 1 else ".".join(above) or None
        dialect = self.connection.dialect
        with self.errors():
            try:
                found = sqlalchemy.inspect(self.connection).get_columns(table, schema)
            except (sqlalchemy.exc.NoSuchTableError, NotImplementedError):  # such as a synonym: its values will tell
                return {}
        stored_name: Any = dialect.denormalize_name if dialect.requires_name_normalize else str
        return {str(stored_name(column["name"])): column["type"] for column in found}

    def _dataset(self, parts: Sequence[str]) -> str:
        url = self.connection.engine.url
        schema = [self.connection.dialect.default_schema_name] if len(parts) == 1 else []
        database = [url.database] if len(parts) < 3 else []
        port = f":{url.port}" if url.port else ""
        return f"{self.kind}://{url.host or 'localhost'}{port}/{'.'.join(filter(None, [*database, *schema, *parts]))}"

    def _column(self, name: str, declared: Any) -> Column:
        match declared:
            case sql_types.Boolean():
                return typed(name, pa.bool_())
            case sql_types.Float():
                return typed(name, pa.float64(), is_loose=True)
            case sql_types.Numeric() if declared.precision and declared.scale is not None and declared.scale >= 0:
                return typed(name, decimal_type(declared.precision, declared.scale), misfit=NOT_DECIMALS)
            case sql_types.Numeric():
                return Column(name, is_exact=True, misfit=NOT_DECIMALS)
            case sql_types.Integer():
                widest = pa.decimal128(38, 0)
                return Column(name, [pa.int64(), widest], known_type=widest, is_comparable=True)
            case sql_types.DateTime() if declared.timezone or self._is_instant(declared):
                return typed(name, INSTANT, misfit="times whose zone the driver drops")
            case sql_types.DateTime():
                return typed(name, WALL_CLOCK, is_loose=True)
            case sql_types.Date():
                return typed(name, pa.date32())
            case sql_types.Enum() | sql_types.CLOB():  # to compare either with text can be an error
                return typed(name, pa.string(), is_comparable=False)
            case sql_types.Text():
                return typed(name, pa.string(), is_comparable=self.kind not in ("mssql", "oracle"))
            case sql_types.String():
                return typed(name, pa.string())
        return Column(name)

    def _is_instant(self, declared: Any) -> bool:
        name = type(declared).__name__
        return name == "DATETIMEOFFSET" or (name == "TIMESTAMP" and self.kind == "bigquery")
