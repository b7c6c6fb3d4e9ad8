"""Which of a run's tables share a transaction."""

from typing import Any

from dq_ops.backends.postgresql.connection import Database
from dq_ops.backends.session import Session
from dq_ops.model.sql_table import SqlTable


def rows_stay_inside(session: Session) -> bool:
    """Whether the data and every target are tables on one connection, so that one transaction checks and publishes."""
    data = session.data
    if not isinstance(data, SqlTable) or not session.targets or session.hands_back_rows:
        return False
    return all(isinstance(target, SqlTable) and target.connection == data.connection for target in session.targets)


def database_of(session: Session, connection: Any) -> Database:
    """Tables that name the same connection share its transaction."""
    opened: list[tuple[Any, Database]] = session.shared(database_of, list)
    for known, database in opened:
        if known == connection:
            return database
    writable = rows_stay_inside(session)
    database = Database(connection, session if writable else session.reads, session.options.timeout, writable)
    opened.append((connection, database))
    return database
