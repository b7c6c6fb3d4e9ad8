"""A user's SELECT as a source. It runs once, read-only, into a temporary table that the rules then read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import psycopg

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import query_errors
from dq_ops.backends.postgresql.source import TableSource
from dq_ops.backends.source import Source, positional
from dq_ops.backends.user_query import Select
from dq_ops.model.errors import DataError
from dq_ops.sql.bounds import Bounds

MAY_CREATE = """
SELECT has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off'
"""


def _escaped(sql: str) -> str:
    return sql.replace("%", "%%")


class QuerySource(TableSource):
    is_own_copy = True

    def __init__(self, database: Database, select: Select, names: Sequence[str]) -> None:
        self._select = select
        self._rows = f"({select.sql(lambda _: '%s', _escaped)}) AS s({', '.join(positional(len(names)))})"
        self._has_run = False

        table = _temporary_name(database)
        with database.creating(), _cursor(database) as cursor:  # with no data, the query is not run
            statement = f"CREATE TABLE {table.sql} AS SELECT * FROM {self._rows} WITH NO DATA"
            cursor.execute(statement.encode(), select.values, prepare=False)
        columns = catalog.columns_of(database, table.sql)
        super().__init__(database, table, [replace(each, name=name) for each, name in zip(columns, names, strict=True)])
        self.dataset = None

    @classmethod
    def of(cls, database: Database, select: Select, accept_row_security: Sequence[str]) -> Self | None:
        """None where no temporary table can be made, as on a standby."""
        with database.creating():
            if not database.value(MAY_CREATE):
                return None
        if accept_row_security:
            _refuse_hidden_rows(database, select, accept_row_security)
        with _read_only(database), _cursor(database) as cursor:
            statement = f"SELECT * FROM ({select.sql(lambda _: '%s', _escaped)}) AS s LIMIT 0"
            cursor.execute(statement.encode(), select.values, prepare=False)
            names = [column.name for column in cursor.description or ()]
        if not names:
            raise DataError("the query gives no columns")
        return cls(database, select, names)

    @property
    def sql(self) -> str:
        if not self._has_run:
            self._run()
            self._has_run = True
        return super().sql

    def _run(self) -> None:
        """Even a read-only transaction may fill a temporary table."""
        where = f" WHERE {_escaped(self.condition)}" if self.condition else ""
        statement = f"INSERT INTO {self.qualified} SELECT * FROM {self._rows}{where}"
        with _read_only(self.database), _cursor(self.database) as cursor:
            cursor.execute(statement.encode(), self._select.values, prepare=False)
        self.database.rows(f"ANALYZE {self.qualified}")

    def within(self, bounds: Bounds) -> Source:
        """The condition is applied as the query runs, so the server can take it down to the query's own tables."""
        condition = self._condition_for(bounds)
        if condition is None:
            return self
        narrowed = QuerySource(self.database, self._select, self.names)
        narrowed.engine_name = self.engine_name
        narrowed.condition = condition
        narrowed.skipped_rows = None
        return narrowed

    def skips_any(self) -> None:
        """To find out would be to run the query twice."""
        return

    def places(self) -> frozenset[str]:
        return frozenset()


def _temporary_name(database: Database) -> catalog.TableName:
    return catalog.TableName(*database.temporary_name().split("."))


@contextmanager
def _cursor(database: Database) -> Iterator["psycopg.Cursor[Any]"]:
    with database.cursor() as cursor, query_errors():
        yield cursor


@contextmanager
def _read_only(database: Database) -> Iterator[None]:
    """Also in a transaction that will publish. The end of the savepoint lifts it."""
    with database.savepoint():
        database.connection.execute(b"SET TRANSACTION READ ONLY", prepare=False)
        yield


def _refuse_hidden_rows(database: Database, select: Select, accept: Sequence[str]) -> None:
    """The catalogue says which tables a view reads. A view takes no params, so the driver quotes the values."""
    view = _temporary_name(database)
    with database.creating(), database.savepoint(), query_errors(), psycopg.ClientCursor(database.connection) as cursor:
        rows = select.sql(lambda _: "%s", _escaped)
        cursor.execute(f"CREATE VIEW {view.sql} AS SELECT 1 AS one FROM ({rows}) AS s".encode(), select.values)
    with _read_only(database):
        catalog.refuse_hidden_rows(database, view, accept)
    with database.creating():
        database.rows(f"DROP VIEW {view.sql}")
