"""Connections to PostgreSQL, and our transaction on one.

Nothing outlasts the transaction, not even a prepared statement, since a pooler hands the session to someone else.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, cast

import psycopg
import sqlalchemy
from psycopg.rows import tuple_row

from dq_ops.backends.postgresql.errors import database_errors
from dq_ops.model.errors import DataError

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


class Database:
    """One connection, and one transaction on it: our own, or a savepoint in the caller's."""

    def __init__(self, given: Any, cleanup: ExitStack, timeout: timedelta | None, writable: bool) -> None:
        self.writable = writable
        self.on_commit: list[str] = []
        with database_errors():
            self.connection = _connect(given, cleanup)
        info = self.connection.info
        host = "localhost" if info.host.startswith("/") else info.host
        self.address = f"postgres://{host}:{info.port}/{info.dbname}"
        self.encoding = info.parameter_status("server_encoding") or "UTF8"
        self.owns_transaction = info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        self._settings_before: dict[str, str] = {}
        cleanup.enter_context(self._transaction())
        settings = dict(SETTINGS)
        if not writable:
            settings["transaction_read_only"] = "on"
        if timeout:
            settings["statement_timeout"] = str(max(timeout // timedelta(milliseconds=1), 1))
        self._change(settings)
        self.one_snapshot = self.value("SHOW transaction_isolation") in ("repeatable read", "serializable")

    def _change(self, settings: dict[str, str]) -> list[str]:
        """Gives the values that they had."""
        with database_errors(), psycopg.Cursor(self.connection, row_factory=tuple_row) as cursor:
            cursor.execute(CHANGE_SETTINGS, [list(settings), list(settings.values())], prepare=False)
            earlier = [value.decode() for value, _ in cursor]
        self._settings_before = dict(zip(settings, earlier, strict=True)) | self._settings_before
        return earlier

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

    def rows(self, sql: str, params: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        with self.cursor() as cursor:
            cursor.execute(sql.encode(), params, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, params: Sequence[Any] | None = None) -> Any:
        return self.rows(sql, params)[0][0]

    def temporary_name(self) -> str:
        """For a table that lasts no longer than our part of the transaction."""
        table = f"pg_temp.dq_{uuid.uuid4().hex}"
        self.on_commit.append(f"DROP TABLE IF EXISTS {table}")
        return table


def _connect(given: Any, cleanup: ExitStack) -> "psycopg.Connection[Any]":
    if isinstance(given, psycopg.Connection):
        return given
    if isinstance(given, str | sqlalchemy.URL):
        given = _engine(given)
    if not isinstance(given, sqlalchemy.Engine | sqlalchemy.Connection):
        _refuse_untested(type(given).__module__.partition(".")[0])
    _refuse_untested(given.dialect.name)
    if given.dialect.driver != "psycopg":
        raise DataError(f"the driver {given.dialect.driver} is not supported; use postgresql+psycopg://")
    connection = cleanup.enter_context(given.connect()) if isinstance(given, sqlalchemy.Engine) else given
    driver: Any = connection.connection.driver_connection
    if connection is given and connection.in_transaction() and not driver.autocommit:
        driver.execute("SELECT 1", prepare=False)  # SQLAlchemy's BEGIN is sent with the first statement
    return cast(psycopg.Connection[Any], driver)


def _engine(given: str | sqlalchemy.URL) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(given)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise DataError("that is not a database URL; write postgresql://user:password@host:5432/database") from None
    if "@" in (url.host or "") or "@" in (url.database or ""):
        raise DataError("the URL's password has a special character; write @ as %40 and / as %2F")
    _refuse_untested(url.get_backend_name())
    url = url.set(drivername="postgresql+psycopg")
    url = url.update_query_dict({"connect_timeout": "15", **url.query, "client_encoding": "utf8"})
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args={"prepare_threshold": None})


def _refuse_untested(database: str) -> None:
    if database not in ("postgresql", "postgres"):
        raise DataError(f"{database} is not supported: dq-ops has been tested only with PostgreSQL, through psycopg 3")
