"""Which of a run's tables share a transaction."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.session import Session
from dq_ops.model.sql_table import InDatabase, SqlTable

PATIENCE = "10s"  # for a lock that this same run may hold
# For each run, the target that has staged its rows and not yet committed them: its connection and transaction.
_staging: WeakKeyDictionary[Session, tuple[Any, Database]] = WeakKeyDictionary()


def rows_stay_inside(session: Session) -> bool:
    """Whether the data and every target are on one connection, so that one transaction checks and publishes."""
    data = session.data
    if not isinstance(data, InDatabase) or not session.targets or session.hands_back_rows:
        return False
    return all(isinstance(target, SqlTable) and target.connection == data.connection for target in session.targets)


def database_of(session: Session, connection: Any) -> Database:
    """Tables that name the same connection share its transaction."""
    opened: list[tuple[Any, Database]] = session.shared(database_of, list)
    for known, database in opened:
        if known == connection:
            return database
    writable = rows_stay_inside(session)
    cleanup = session if writable else session.reads
    database = Database.open(connection, cleanup, session.options.timeout, writable)
    opened.append((connection, database))
    return database


@contextmanager
def target_transaction(session: Session, connection: Any, writable: bool) -> Iterator[Database]:
    """Targets on one connection share a transaction, so they commit together and cannot wait for each other."""
    if rows_stay_inside(session):
        yield database_of(session, connection)
        return
    staged_on, other = _staging.get(session, (None, None))
    if other and staged_on == connection:
        yield other
        return
    with ExitStack() as stack:
        database = Database.open(connection, stack, session.options.timeout, writable)
        if other and catalog.identities(database) & catalog.identities(other):
            database.set("lock_timeout", PATIENCE)  # the server cannot see that the holder is waiting for us
        if writable and not other:
            _staging[session] = (connection, database)
            stack.callback(_staging.pop, session)
        yield database
