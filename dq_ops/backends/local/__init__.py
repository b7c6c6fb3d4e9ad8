"""pandas frames, Arrow's objects, DuckDB's relations, and the engine in this process."""

from typing import Any

from dq_ops.backends import Backend, Engine, Session, Source
from dq_ops.backends.backend import is_instance
from dq_ops.model.settings import CsvOptions


class LocalBackend(Backend):
    engine_name = "pandas"
    checks_any_source = True
    is_default = True

    def source(self, given: Any, session: Session, csv: CsvOptions) -> Source | None:
        if is_instance(given, "pandas", "DataFrame"):
            from dq_ops.backends.local.frames import FrameSource

            return FrameSource(given)
        if is_instance(given, "duckdb", "DuckDBPyRelation"):
            from dq_ops.backends.local.relations import open_relation

            return open_relation(given, session.hands_back_data)
        if hasattr(type(given), "__arrow_c_stream__") or is_instance(given, "pyarrow.dataset", "Dataset"):
            from dq_ops.backends.local.arrow_objects import open_object

            return open_object(given, session.hands_back_data)
        return None

    def engine(self, data: Source, session: Session) -> Engine:
        from dq_ops.backends.local.connection import connection_of
        from dq_ops.backends.local.engine import LocalEngine

        return LocalEngine(lambda: connection_of(session), session.scratch)
