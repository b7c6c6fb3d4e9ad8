"""Polars frames, eager or lazy. They are checked in process."""

from typing import Any

from dq_ops.backends import Backend, Session, Source
from dq_ops.backends.backend import is_instance
from dq_ops.model.settings import CsvOptions


class PolarsBackend(Backend):
    def source(self, given: Any, session: Session, csv: CsvOptions) -> Source | None:
        if not any(is_instance(given, "polars", kind) for kind in ("DataFrame", "LazyFrame")):
            return None
        from dq_ops.backends.polars.source import open_frame

        return open_frame(given, session.hands_back_data)
