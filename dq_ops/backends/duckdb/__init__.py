"""DuckDB's database files, checked where they lie, and tables on a DuckDB connection that is open already."""

from contextlib import AbstractContextManager

from dq_ops.backends import Backend, Engine, Login, ScratchSchema, Session, Source
from dq_ops.backends.backend import is_instance
from dq_ops.backends.duckdb.address import SCHEME, path_of
from dq_ops.model.errors import SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import InDatabase, SqlTable


class DuckDbBackend(Backend):
    engine_name = "duckdb"

    def locate(self, address: str) -> object | None:
        if not address.startswith(SCHEME):
            return None
        url, _, table = address.rpartition("#")
        if not url:
            raise SuiteError("name a table in DuckDB as duckdb:///FILE#TABLE, or the data's table with --table")
        return SqlTable(table, url)

    def connect(self, login: Login) -> object | None:
        """The file is the login's host, as it is in Airflow's connections to SQLite."""
        if login.kind != self.engine_name:
            return None
        return f"{SCHEME}/{login.host or login.database or ''}"

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if not isinstance(given, InDatabase):
            return None
        is_open = is_instance(given.connection, "duckdb", "DuckDBPyConnection")
        path = None if is_open else path_of(given.connection)
        if not is_open and path is None:
            return None
        from dq_ops.backends.duckdb.opening import open_in_file, open_on_connection

        source = open_in_file(given, path, session) if path else open_on_connection(given, given.connection, session)
        if given is session.data:  # a ref may be read by any engine
            source.engine_name = self.engine_name
        return source

    def engine(self, data: Source, session: Session) -> Engine | None:
        if data.engine_name != self.engine_name:
            return None
        from dq_ops.backends.duckdb.engine import DuckDbEngine
        from dq_ops.backends.local.connection import connection_of

        return DuckDbEngine(lambda: connection_of(session), session.scratch)

    def scratch_schema(self, connection: object) -> AbstractContextManager[ScratchSchema] | None:
        path = path_of(connection)
        if path is None:
            return None
        from dq_ops.backends.duckdb.scratch import scratch_schema

        return scratch_schema(path)
