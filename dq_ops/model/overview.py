"""What the history shows to people."""

from datetime import datetime

from dq_ops.model.report import Record, Result


class Point(Record):
    """One number in one run."""

    partition: str
    status: str
    value: float | None
    low: float | None = None
    high: float | None = None


class DatasetState(Record):
    suite: str
    dataset: str
    checked_at: datetime
    runs: list[Point]
    """The verdicts and row counts of the latest partitions, the oldest first."""
    problems: list[Result]
    """Those of the last one."""


class OverviewData(Record):
    datasets: list[DatasetState]
    """Those that are blocked come first."""
