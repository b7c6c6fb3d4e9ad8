"""Frames and Arrow tables, and the engine in this process, which is DuckDB."""

import sys

import pyarrow as pa

from dq_ops.backends import Backend, Engine, Session, Source
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.model.settings import CsvOptions


class LocalBackend(Backend):
    engine_name = "pandas"
    checks_any_source = True

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if isinstance(given, pa.Table):
            return ArrowSource(given)
        if "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame):
            from dq_ops.backends.local.frames import FrameSource

            return FrameSource(given)
        return None

    def engine(self, data: Source, session: Session) -> Engine:
        from dq_ops.backends.local.connection import connection_of
        from dq_ops.backends.local.engine import LocalEngine

        return LocalEngine(connection_of(session))
