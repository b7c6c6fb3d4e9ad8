"""A database file, attached read-only to a DuckDB of our own. No other process can write to it meanwhile."""

from pathlib import Path

import duckdb

from dq_ops.backends import Session
from dq_ops.backends.local.connection import connect
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.table_names import identifier
from dq_ops.model.errors import DataError, DataNotFoundError, OutageError

ATTACHED = "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"


class DatabaseFile:
    def __init__(self, path: Path, session: Session) -> None:
        if not path.is_file():
            raise DataNotFoundError(f"{path}: no such DuckDB file")
        self.path = path
        self._connection = session.enter_context(connect(session.scratch))
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'")
        try:  # under its own name, by which its views may know it
            self._connection.execute(f"ATTACH {DuckDb().string(str(path))} (READ_ONLY, TYPE duckdb)")
        except (duckdb.IOException, duckdb.SerializationException, duckdb.BinderException) as error:
            raise unopened(path, error) from None
        [(self.catalog,)] = self._connection.execute(ATTACHED).fetchall()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection for one reading, which others may run beside. It is closed with the file, if not before."""
        return self._connection.cursor().execute(f"USE {identifier(self.catalog)}")


def unopened(path: Path, error: duckdb.Error) -> DataError | OutageError:
    if "lock" in str(error).replace(str(path), ""):
        return OutageError(f"{path} is open for writing in another process, and DuckDB lets nobody read it meanwhile")
    return DataError(f"{path} cannot be opened as a DuckDB database: {error}")
