"""Transactions on a store."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError
from sqlalchemy.dialects import postgresql, sqlite

from dq_ops.history import migrations
from dq_ops.model.errors import DataError, DataNotFoundError, OutageError
from dq_ops.model.report import ReportData
from dq_ops.storage.secrets import without_secrets

PATIENCE = 30  # seconds, for a lock
USAGE = "the history is a file, sqlite:///file or postgresql://user:password@host/database"
KNOWN_CAUSES = "locked|LockNotAvailable|refused|authentication failed|unable to open|readonly|is full|does not exist"
DAMAGE = "not a database|malformed|no such (table|column)|Undefined(Table|Column)|NoResultFound|MultipleResultsFound"


def _engine(given: Any) -> sa.Engine:
    if isinstance(given, sa.Engine):
        return given
    if isinstance(given, str) and "://" not in given and re.search(r"^$|^\w\w+:|@|\bpassword=|^\w+=\S* ", given):
        raise DataError(USAGE)  # a mistyped URL, which must become neither a file's name nor a message
    try:
        is_path = isinstance(given, os.PathLike) or (isinstance(given, str) and "://" not in given)
        url = sa.URL.create("sqlite", database=os.fspath(given)) if is_path else sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        raise DataError(USAGE) from None
    if "@" in (url.host or ""):
        raise DataError("the password in the history's URL has a special character; write @ as %40")
    if url.get_backend_name() in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
        waiting = "connect_timeout"
        options = {"client_encoding": "utf8"}  # or an SQL_ASCII database would answer in bytes
    elif url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        waiting = "timeout"
        options = {}
    else:
        raise DataError(f"a history is kept in an SQLite file or in PostgreSQL, not in {url.get_backend_name()}")
    url = url.update_query_dict({waiting: str(PATIENCE), **url.query})
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)
    except ModuleNotFoundError:
        raise DataError("a history in PostgreSQL needs dq-ops's `postgres` extra") from None


@contextmanager
def _nothing_prepared(connection: sa.Connection) -> Iterator[None]:
    """Behind a pooler, psycopg's prepared statements would outlive us and clash with the next client's."""
    if connection.dialect.driver != "psycopg":
        yield
        return
    driver: Any = connection.connection.driver_connection
    threshold = driver.prepare_threshold
    driver.prepare_threshold = None
    try:
        yield
    finally:
        driver.prepare_threshold = threshold


class Store:
    def __init__(self, given: Any) -> None:
        self.engine = _engine(given)
        self.name = without_secrets(self.engine.url.render_as_string())
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.version: int | None = None
        """Known once the store has been opened."""

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection, _nothing_prepared(connection), connection.begin():
                if not self.is_sqlite:
                    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{PATIENCE}s'")
                elif write:  # a reader that turns writer would fail at once instead of waiting its turn
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except sa.exc.SQLAlchemyError as raised:  # its text has the statement's values
            error = getattr(raised, "orig", raised)
            kind = type(error).__name__
            if re.search(DAMAGE, f"{kind} {error}"):
                raise DataError(f"the history at {self.name} is damaged, or is not a history") from None
            if kind == "InsufficientPrivilege":
                raise DataError(f"the role lacks a privilege on the history at {self.name}") from None
            cause = re.search(KNOWN_CAUSES, f"{kind} {error}")
            raise OutageError(f"the history at {self.name} failed: {cause[0] if cause else kind}") from None

    def insert(self, table: sa.Table) -> Any:
        """One that can say what to do on a conflict."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def damaged(self) -> DataError:
        return DataError(f"the history at {self.name} is damaged")

    def opened(self, report: str) -> ReportData:
        try:
            return ReportData.model_validate_json(report)
        except ValidationError:
            raise self.damaged() from None

    def prepare(self, create: bool) -> None:
        """Only a writer migrates, so a reader needs no right to write, and shuts out no older writer."""
        if self.version == migrations.latest():
            return
        file = Path((self.engine.url.database or "").removeprefix("file:"))  # as in file:history.db?mode=ro&uri=true
        if self.is_sqlite and not (create or file.exists()):
            raise DataNotFoundError(f"there is no history at {self.name}")
        with self._transaction(write=False) as connection:
            self.version = migrations.stored_version(connection)
        if self.version == migrations.latest() or (self.version is not None and not create):
            return
        with self._transaction(write=True) as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('dq_version'))")
            migrations.migrate(connection)
        self.version = migrations.latest()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sa.Connection]:
        self.prepare(create=write)
        with self._transaction(write) as connection:
            yield connection
