"""A history as users open it. It is apart from the other views, since SQLAlchemy is slow to import."""

from datetime import datetime

from dq_ops.history.entries import Entries
from dq_ops.reporters.views import Overview, Report


class History(Entries):
    """Earlier runs. `url` is an SQLite file, an SQLite or PostgreSQL URL, or an SQLAlchemy engine."""

    def report(
        self, suite: str, dataset: str | None = None, partition: str | None = None, checked_at: datetime | None = None
    ) -> Report | None:
        """The latest that fits."""
        found = super().report(suite, dataset, partition, checked_at)
        return None if found is None else Report.model_validate(dict(found))

    def overview(
        self, suite: str | None = None, dataset: str | None = None, limit: int = 30, now: datetime | None = None
    ) -> Overview:
        """Each suite on each dataset, with its last `limit` partitions. `write` saves it as a page."""
        return Overview(datasets=super().overview(suite, dataset, limit, now).datasets)
