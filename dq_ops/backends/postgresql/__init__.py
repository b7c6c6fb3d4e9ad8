"""PostgreSQL: its tables as sources and targets, and checks inside the database."""

import re

from dq_ops.backends import Backend, Engine, Load, Login, Session, Source, Target
from dq_ops.backends.session import needs_extra
from dq_ops.model.errors import SuiteError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import SqlTable, database_kind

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
        if not isinstance(given, SqlTable) or database_kind(given.connection) != "postgresql":
            return None
        with needs_extra("postgres"):
            from dq_ops.backends.postgresql.source import TableSource
            from dq_ops.backends.postgresql.transactions import database_of, rows_stay_inside
        database = database_of(session, given.connection)
        table = TableSource.open(database, given.table, session.settings.accept_row_security)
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
