"""The keywords that mean the same on check, split, publish, the CLI and both integrations."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict

from dq_ops.model.job import Job
from dq_ops.model.waiver import Waiver


class Options(TypedDict, total=False):
    refs: Mapping[str, Any] | None
    now: datetime | str | None
    partition: str | None
    params: Mapping[str, Any] | None
    dataset: str | None
    run_id: str | None
    waivers: Sequence[Waiver | Mapping[str, Any]] | None
    report_to: Any
    history: Any
    """An SQLite file, a database URL, an SQLAlchemy engine or a dq.History."""
    states: Any
    """A folder or URL of partitions' states. With it, the data is one partition and the whole table is judged."""
    lineage: bool | Job
    """False if the caller reports lineage itself, or the job to report as."""
    engine: Literal["pandas", "spark", "postgresql"] | None
    """By default, the one that holds the data."""
    spark: Any
    """The session for `engine="spark"` on files; by default the active one, or a new local one."""
    timeout: timedelta | str | float | None
    """For each query in PostgreSQL: a duration, or seconds."""
