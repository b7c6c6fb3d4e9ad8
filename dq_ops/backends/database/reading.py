"""A run's transaction on one connection. It ends with the last fetch, so that no lock is held while rules run."""

from contextlib import ExitStack
from typing import Any, Self

from dq_ops.backends.database.connecting import connect
from dq_ops.backends.database.database import Database
from dq_ops.backends.session import Session
from dq_ops.model.sql_table import InDatabase


class Reading:
    def __init__(self, session: Session, connection: Any) -> None:
        self._session = session
        self._connection = connection
        self._cleanup = session.reads.enter_context(ExitStack())
        self._database: Database | None = None
        tables = [session.data, *session.options.refs.values()]
        self._unfetched = sum(isinstance(each, InDatabase) and each.connection == connection for each in tables)

    @classmethod
    def of(cls, session: Session, connection: Any) -> Self:
        """Tables that name the same connection share one."""
        begun: list[Self] = session.shared(__name__, list)
        for reading in begun:
            if reading._connection == connection:
                return reading
        begun.append(cls(session, connection))
        return begun[-1]

    @property
    def database(self) -> Database:
        if self._database is None:
            database = connect(self._connection, self._cleanup, self._session.options.timeout)
            self._cleanup.enter_context(database.transaction())
            self._database = database
        return self._database

    def table_is_fetched(self) -> None:
        self._unfetched -= 1
        if self._unfetched <= 0:
            self._database = None
            self._cleanup.close()
