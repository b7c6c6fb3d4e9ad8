"""Iceberg tables, as sources and as targets. They are checked in process."""

from dq_ops.backends import Backend, Load, Session, Source, Target
from dq_ops.backends.backend import is_instance
from dq_ops.backends.session import needs_extra
from dq_ops.model.settings import CsvOptions
from dq_ops.storage.places import ICEBERG_PREFIX


def _is_table(given: object) -> bool:
    if isinstance(given, str):
        return given.startswith(ICEBERG_PREFIX)
    return is_instance(given, "pyiceberg.table", "Table")


class IcebergBackend(Backend):
    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if not _is_table(given):
            return None
        with needs_extra("iceberg"):
            from dq_ops.backends.iceberg.source import IcebergSource
        return IcebergSource.open(given, session)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        if not _is_table(given):
            return None
        with needs_extra("iceberg"):
            from dq_ops.backends.iceberg.target import IcebergTarget
        return IcebergTarget.open(given, session, load)
