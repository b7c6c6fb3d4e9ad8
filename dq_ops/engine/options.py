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
    """A path or a URL, whose suffix gives the format; a dq.Reporter; or a list of these."""
    report_url: str | None
    """The web address at which a browser finds the saved report, for alerts."""
    alert_to: Any
    """Who is told of a blocked run: an SMTP or webhook URL, a dq.Reporter, or a list of these."""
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


def listed(given: Any) -> list[Any]:
    return [each for each in (given if isinstance(given, list | tuple) else [given]) if each is not None]


def saved_to(report_to: Any) -> list[Any]:
    """The paths and URLs in a `report_to`, without its reporters."""
    return [target for target in listed(report_to or None) if not hasattr(target, "send")]
