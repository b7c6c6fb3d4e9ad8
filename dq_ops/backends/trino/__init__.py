"""Trino: checks inside the cluster."""

from contextlib import AbstractContextManager

from dq_ops.backends import Backend, Engine, Login, ScratchSchema, Session, Source
from dq_ops.backends.session import needs_extra
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import SqlQuery, SqlTable, database_kind


class TrinoBackend(Backend):
    engine_name = "trino"

    def connect(self, login: Login) -> object | None:
        if login.kind != "trino":
            return None
        with needs_extra("trino"):
            from dq_ops.backends.trino.connection import from_login
        return from_login(login)

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if not isinstance(given, SqlTable | SqlQuery) or database_kind(given.connection) != "trino":
            return None
        with needs_extra("trino"):
            from dq_ops.backends.trino.opening import open_source
        source = open_source(given, session)
        if given is session.data and session.wants_rows:
            source.engine_name = None  # its rows are wanted elsewhere, and must be checked as they arrive there
        return source

    def engine(self, data: Source, session: Session) -> Engine | None:
        if data.engine_name != self.engine_name:
            return None
        from dq_ops.backends.trino.engine import TrinoEngine
        from dq_ops.backends.trino.source import TrinoSource

        assert isinstance(data, TrinoSource)
        return TrinoEngine(data)

    def scratch_schema(self, connection: object) -> AbstractContextManager[ScratchSchema] | None:
        if database_kind(connection) != "trino":
            return None
        with needs_extra("trino"):
            from dq_ops.backends.trino.scratch import scratch_schema
        return scratch_schema(connection)
