"""PostgreSQL: its tables as sources and targets, and checks inside the database."""

import re
from contextlib import AbstractContextManager

from dq_ops.backends import Backend, Engine, Load, Login, ScratchSchema, Session, Source, Target
from dq_ops.backends.session import needs_extra
from dq_ops.model.errors import SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import InDatabase, SqlTable, database_kind

URL = r"postgres(ql)?(\+\w+)?://"
# A stored connection's extras also hold an orchestrator's own settings, which libpq would refuse.
LIBPQ_OPTIONS = (
    "application_name",
    "channel_binding",
    "connect_timeout",
    "gss",
    "keepalives",
    "options",
    "require_auth",
    "ssl",
    "target_session_attrs",
)


class PostgreSqlBackend(Backend):
    engine_name = "postgresql"

    def locate(self, address: str) -> object | None:
        if not re.match(URL, address):
            return None
        url, _, table = address.rpartition("#")
        if not url or "@" in table:
            raise SuiteError("name a table in PostgreSQL as URL#TABLE, or the data's table with --table")
        return SqlTable(table, url)

    def connect(self, login: Login) -> object | None:
        """An object and not text, since it prints without its password."""
        if not re.fullmatch(URL, f"{login.kind}://"):
            return None
        import sqlalchemy

        options = {name: str(value) for name, value in login.extras.items() if name.startswith(LIBPQ_OPTIONS)}
        return sqlalchemy.URL.create(
            login.kind, login.user, login.password, login.host, login.port, login.database, options
        )

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if not isinstance(given, InDatabase) or database_kind(given.connection) != "postgresql":
            return None
        with needs_extra("postgres"):
            from dq_ops.backends.postgresql.source import TableSource
            from dq_ops.backends.postgresql.transactions import database_of, rows_stay_inside
        accepted = session.settings.accept_row_security
        table: TableSource | None
        if isinstance(given, SqlTable):
            table = TableSource.open(database_of(session, given.connection), given.table, accepted)
        else:
            from dq_ops.backends.postgresql.query import QuerySource
            from dq_ops.backends.user_query import read_select

            select = read_select(given, "postgresql", session.options.params)
            table = QuerySource.of(database_of(session, given.connection), select, accepted)
        if table is None:  # its result cannot be kept in the database, so it is left to the backend that fetches rows
            return None
        if given is session.data and session.wants_rows and not rows_stay_inside(session):
            table.engine_name = None  # its rows are wanted elsewhere, and must be checked as they arrive there
        return table

    def engine(self, data: Source, session: Session) -> Engine | None:
        if data.engine_name != self.engine_name:
            return None
        from dq_ops.backends.postgresql.engine import PostgreSqlEngine
        from dq_ops.backends.postgresql.source import TableSource

        assert isinstance(data, TableSource)
        return PostgreSqlEngine(data.database)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        if not isinstance(given, SqlTable) or database_kind(given.connection) != "postgresql":
            return None
        with needs_extra("postgres"):
            from dq_ops.backends.postgresql.target import TableTarget
        return TableTarget.open(given, load, session)

    def scratch_schema(self, connection: object) -> AbstractContextManager[ScratchSchema] | None:
        if database_kind(connection) != "postgresql":
            return None
        with needs_extra("postgres"):
            from dq_ops.backends.postgresql.scratch import scratch_schema
        return scratch_schema(connection)
