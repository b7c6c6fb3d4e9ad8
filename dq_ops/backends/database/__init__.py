"""Any other database: its rows are fetched, and checked in this process."""

from contextlib import AbstractContextManager

from dq_ops.backends import Backend, Load, ScratchSchema, Session, Source, Target
from dq_ops.backends.database.drivers import is_database_url, is_known_database
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import SqlQuery, SqlTable, database_kind


class DatabaseBackend(Backend):
    is_default = True

    def locate(self, address: str) -> object | None:
        if not is_database_url(address):
            return None
        url, _, table = address.rpartition("#")
        if not url or not table or "@" in table:
            raise SuiteError("name a table in a database as URL#TABLE, or the data with --table or --query")
        return SqlTable(table, url)

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if isinstance(given, str) and is_known_database(given):
            raise DataError("that is a database's URL and not a path; give a dq.SqlTable(name, url) or a dq.SqlQuery")
        if not isinstance(given, SqlTable | SqlQuery):
            return None
        from dq_ops.backends.database.source import TableSource

        return TableSource.open(given, session)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        if not isinstance(given, SqlTable):
            return None
        kind = database_kind(given.connection) or "that database"
        raise SuiteError(f"a table in {kind} cannot be a target; publish to files, Delta, Iceberg or PostgreSQL")

    def scratch_schema(self, connection: object) -> AbstractContextManager[ScratchSchema] | None:
        if isinstance(connection, str) and not is_database_url(connection):
            return None
        from dq_ops.backends.database.scratch import scratch_schema

        return scratch_schema(connection)
