"""Delta tables, as sources and as targets. They are checked in process."""

from dq_ops.backends import Backend, Load, Session, Source, Target
from dq_ops.backends.session import needs_extra
from dq_ops.model.settings import CsvOptions


class DeltaBackend(Backend):
    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        from dq_ops.backends.delta.location import locate

        location = locate(given)
        if location is None:
            return None
        with needs_extra("delta"):
            from dq_ops.backends.delta.source import DeltaSource
        return DeltaSource.open(given, location, session.scratch)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        from dq_ops.backends.delta.location import locate

        location = locate(given)
        if location is None:
            return None
        with needs_extra("delta"):
            from dq_ops.backends.delta.target import DeltaTarget
        return DeltaTarget.open(location, load, session.scratch)
