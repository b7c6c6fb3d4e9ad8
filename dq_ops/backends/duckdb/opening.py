"""Opens a table or a query, in a DuckDB file or on a connection that is open already."""

from pathlib import Path

import duckdb

from dq_ops.backends import Session, Source
from dq_ops.backends.duckdb.catalog import find_table
from dq_ops.backends.duckdb.errors import reading
from dq_ops.backends.duckdb.file import DatabaseFile
from dq_ops.backends.duckdb.running import read_only, streamed
from dq_ops.backends.duckdb.source import StoredTable, Streamed
from dq_ops.backends.user_query import read_select
from dq_ops.model.errors import DataError
from dq_ops.model.sql_table import InDatabase, SqlQuery


def open_on_connection(given: InDatabase, connection: duckdb.DuckDBPyConnection, session: Session) -> Source:
    """It is read once, in that connection's transaction."""
    timeout = session.options.timeout
    with reading("the query" if isinstance(given, SqlQuery) else given.table):
        session.reads.enter_context(read_only(connection))
    if not isinstance(given, SqlQuery):
        return Streamed(connection, find_table(connection, given.table), timeout)
    select = read_select(given, "duckdb", session.options.params)

    def relation() -> duckdb.DuckDBPyRelation:
        with reading("the query"):
            return connection.sql(select.sql(lambda position: "?"), params=select.values or None)

    return streamed(connection, relation, timeout)


def open_in_file(given: InDatabase, path: Path, session: Session) -> Source:
    try:
        file = session.shared((DatabaseFile, path), lambda: DatabaseFile(path, session))
    except duckdb.ResourceInUseException:
        return open_on_connection(given, _joined(path, session), session)
    connection = session.enter_context(file.cursor())
    if isinstance(given, SqlQuery):
        return open_on_connection(given, connection, session)
    table = find_table(connection, given.table)
    if table.is_view:
        return Streamed(connection, table, session.options.timeout)
    return StoredTable(connection, table, file)


def _joined(path: Path, session: Session) -> duckdb.DuckDBPyConnection:
    """A second connection to a file that this process has open for writing."""
    try:
        return session.enter_context(duckdb.connect(path))
    except duckdb.Error:
        raise DataError(f"{path} is open on another connection of this process; give that, and not the URL") from None
