"""Our transaction on a connection to PostgreSQL.

Nothing outlasts the transaction, not even a prepared statement, since a pooler hands the session to someone else.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, Self

import psycopg
from psycopg.rows import tuple_row

from dq_ops.backends.postgresql.connection import connect
from dq_ops.backends.postgresql.errors import database_errors

Params = Sequence[Any] | Mapping[str, Any] | None

SETTINGS = {
    "client_encoding": "UTF8",
    "jit": "off",
    "row_security": "off",  # a query raises if a policy applies to it
    # A value has one text, which reads back unchanged.
    "extra_float_digits": "1",
    "array_nulls": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "bytea_output": "hex",
}
# As bytes, since the session may have no encoding yet.
CHANGE_SETTINGS = """
SELECT convert_to(current_setting(name), 'UTF8'), set_config(name, value, true) IS NULL
FROM unnest(CAST(%s AS TEXT[]), CAST(%s AS TEXT[])) AS wanted(name, value)
"""
# The end of a savepoint is the only way back from read-only.
START_READING = b"SAVEPOINT dq_reading; SET TRANSACTION READ ONLY"
STOP_READING = b"RELEASE dq_reading"


class Database:
    """One connection, and one transaction on it: our own, or a savepoint in the caller's."""

    def __init__(self, connection: "psycopg.Connection[Any]", writable: bool) -> None:
        self.connection = connection
        self.writable = writable
        self.on_commit: list[str] = []
        info = connection.info
        host = "localhost" if info.host.startswith("/") else info.host
        self.address = f"postgres://{host}:{info.port}/{info.dbname}"
        self.encoding = info.parameter_status("server_encoding") or "UTF8"
        self.owns_transaction = info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        self._settings_before: dict[str, str] = {}
        self.one_snapshot = False

    @classmethod
    def open(cls, given: Any, cleanup: ExitStack, timeout: timedelta | None, writable: bool) -> Self:
        """Connect and begin. The transaction ends with `cleanup`."""
        with database_errors():
            connection = connect(given, cleanup)
        database = cls(connection, writable)
        cleanup.enter_context(database._transaction())
        settings = dict(SETTINGS)
        if timeout:
            settings["statement_timeout"] = str(max(timeout // timedelta(milliseconds=1), 1))
        database._change(settings)
        if not writable:
            database._send(START_READING)
        database.one_snapshot = database.value("SHOW transaction_isolation") in ("repeatable read", "serializable")
        return database

    def _change(self, settings: dict[str, str]) -> list[str]:
        """Gives the values that they had."""
        with database_errors(), psycopg.Cursor(self.connection, row_factory=tuple_row) as cursor:
            cursor.execute(CHANGE_SETTINGS, [list(settings), list(settings.values())], prepare=False)
            earlier = [value.decode() for value, _ in cursor]
        self._settings_before = dict(zip(settings, earlier, strict=True)) | self._settings_before
        return earlier

    def _send(self, statements: bytes) -> None:
        """In no savepoint of its own."""
        with database_errors():
            self.connection.execute(statements, prepare=False)

    @contextmanager
    def creating(self) -> Iterator[None]:
        """Lets a check make an empty temporary table, which goes when the check rolls back. Not within a savepoint."""
        if self.writable:
            yield
            return
        self._send(STOP_READING)
        try:
            yield
        finally:
            self._send(START_READING)

    def set(self, name: str, value: str) -> None:
        """Change a setting for our part of the transaction."""
        self._change({name: value})

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        (earlier,) = self._change({name: value})
        try:
            yield
        finally:
            self.set(name, earlier)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """It leaves the caller's settings as they were: a check by rolling back, and a write by setting them again."""
        with self.savepoint(undone=not self.writable):
            if self.owns_transaction:  # a writer must see what an earlier one has just committed
                level = b"READ COMMITTED" if self.writable else b"REPEATABLE READ"
                self.connection.execute(b"SET TRANSACTION ISOLATION LEVEL " + level, prepare=False)
            yield
            for statement in self.on_commit:
                self.rows(statement)
            if self.writable and not self.owns_transaction:
                self._change(self._settings_before)

    @contextmanager
    def savepoint(self, undone: bool = False) -> Iterator[None]:
        with database_errors(), self.connection.transaction(force_rollback=undone):
            yield

    @contextmanager
    def cursor(self) -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        """In a savepoint, so that a query that fails aborts nothing else."""
        with self.savepoint(), psycopg.Cursor(self.connection, row_factory=tuple_row) as cursor:
            yield cursor

    def rows(self, sql: str, params: Params = None) -> list[tuple[Any, ...]]:
        with self.cursor() as cursor:
            cursor.execute(sql.encode(), params, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, params: Params = None) -> Any:
        return self.rows(sql, params)[0][0]

    def exists(self, query: str) -> bool:
        return bool(self.value(f"SELECT EXISTS ({query})"))

    def count_changed(self, statement: str) -> int:
        """Run an INSERT, an UPDATE or a DELETE."""
        with self.cursor() as cursor:
            return cursor.execute(statement.encode(), prepare=False).rowcount

    def wait_for_turn(self, name: str) -> None:
        """Until our transaction ends, other runs that ask for this name wait."""
        self.rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])

    def temporary_name(self) -> str:
        """For a table that lasts no longer than our part of the transaction."""
        table = f"pg_temp.dq_{uuid.uuid4().hex}"
        if self.writable:  # otherwise all is rolled back
            self.on_commit.append(f"DROP TABLE IF EXISTS {table}")
        return table
