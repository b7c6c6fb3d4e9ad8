"""Each verb's keywords, for editors and type checkers. `make generated` writes this from options.py."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict

from dq_ops.model.job import Job
from dq_ops.model.waiver import Waiver


class SuggestKeywords(TypedDict, total=False):
    params: Mapping[str, Any] | None
    """The value of each :name in SQL, and of each param in a bound."""
    now: date | str | None
    """In place of the clock."""
    engine: str | int | None
    """pandas or spark; by default, the one that holds the data."""
    spark: Any
    """The session for the engine spark."""
    timeout: timedelta | str | float | None
    """For each query in a database."""
    max_fetched_rows: int | str | None
    """The most rows to fetch from a table in a database; by default 10,000,000."""


class FailingRowsKeywords(SuggestKeywords, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name."""


class ProfileKeywords(SuggestKeywords, total=False):
    dataset: str | None
    """The data's name in reports and in lineage."""
    report_to: Any
    """Save the report, in the format of the suffix."""


class ScanKeywords(ProfileKeywords, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name."""


class MeasureKeywords(FailingRowsKeywords, total=False):
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing."""
    dataset: str | None
    """The data's name in reports and in lineage."""
    states: Any
    """Judge the whole table, from these stored states."""


class StoreStateKeywords(MeasureKeywords, total=False):
    history: Any
    """An SQLite file or a PostgreSQL URL."""


class ReplayKeywords(TypedDict, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name."""
    params: Mapping[str, Any] | None
    """The value of each :name in SQL, and of each param in a bound."""
    now: date | str | None
    """In place of the clock."""
    timeout: timedelta | str | float | None
    """For each query in a database."""
    max_fetched_rows: int | str | None
    """The most rows to fetch from a table in a database; by default 10,000,000."""
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing."""
    dataset: str | None
    """The data's name in reports and in lineage."""
    run_id: str | int | None
    """By default a new UUID."""
    mode: str | None
    """How the good rows load: replace, append or upsert."""
    partition_column: str | int | None
    """The column that holds each row's partition."""
    new_columns: bool | None
    """Add columns that the target's table lacks."""
    report_to: Any
    """Save the report, in the format of the suffix."""
    failing_to: Any
    """List every failing row, as .xlsx, .csv or .parquet."""
    report_url: str | int | None
    """The saved report's web address, for alerts."""
    alert_to: Any
    """An SMTP or webhook URL to tell of a blocked run."""
    lineage: bool | Job | None
    """False to send none, or the job to report as."""


class SplitKeywords(ScanKeywords, total=False):
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing."""
    run_id: str | int | None
    """By default a new UUID."""
    waivers: Sequence[Waiver | Mapping[str, Any]] | Waiver | Mapping[str, Any] | str | None
    """Failures that somebody has accepted."""
    history: Any
    """An SQLite file or a PostgreSQL URL."""
    failing_to: Any
    """List every failing row, as .xlsx, .csv or .parquet."""
    report_url: str | int | None
    """The saved report's web address, for alerts."""
    alert_to: Any
    """An SMTP or webhook URL to tell of a blocked run."""
    lineage: bool | Job | None
    """False to send none, or the job to report as."""


class CheckKeywords(SplitKeywords, total=False):
    states: Any
    """Judge the whole table, from these stored states."""


class PublishKeywords(SplitKeywords, total=False):
    mode: str | None
    """How the good rows load: replace, append or upsert."""
    partition_column: str | int | None
    """The column that holds each row's partition."""
    new_columns: bool | None
    """Add columns that the target's table lacks."""
