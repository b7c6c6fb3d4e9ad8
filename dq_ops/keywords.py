"""Each verb's keywords, for editors and type checkers. `make generated` writes this from options.py."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict

from dq_ops.model.job import Job
from dq_ops.model.waiver import Waiver


class SuggestKeywords(TypedDict, total=False):
    params: Mapping[str, Any] | None
    """The value of each `:name` in SQL, and of each param in a bound."""
    now: date | str | None
    """The time that rules take as now; by default, the clock."""
    engine: str | int | None
    """`pandas` or `spark`; by default, the one that holds the data."""
    spark: Any
    """The Spark session; by default the active one, or else a new local one."""
    timeout: timedelta | str | float | None
    """The longest that a query in a database may take: a duration, or seconds."""
    max_fetched_rows: int | str | None
    """The most rows to fetch from a table in a database; by default 10,000,000."""


class FailingRowsKeywords(SuggestKeywords, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name, by that name."""


class ProfileKeywords(SuggestKeywords, total=False):
    dataset: str | None
    """The data's name in reports and lineage; by default its address, or else the suite's name."""
    report_to: Any
    """Where to save the report, in the format that the suffix names."""


class ScanKeywords(ProfileKeywords, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name, by that name."""


class MeasureKeywords(FailingRowsKeywords, total=False):
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing. It selects no rows."""
    dataset: str | None
    """The data's name in reports and lineage; by default its address, or else the suite's name."""
    states: Any
    """A folder or URL of earlier partitions' states, with which the whole table is judged."""


class StoreStateKeywords(MeasureKeywords, total=False):
    history: Any
    """Where runs are recorded: an SQLite file or a PostgreSQL URL."""


class ReplayKeywords(TypedDict, total=False):
    refs: Mapping[str, Any] | None
    """The other tables that rules name, by that name."""
    params: Mapping[str, Any] | None
    """The value of each `:name` in SQL, and of each param in a bound."""
    now: date | str | None
    """The time that rules take as now; by default, the clock."""
    timeout: timedelta | str | float | None
    """The longest that a query in a database may take: a duration, or seconds."""
    max_fetched_rows: int | str | None
    """The most rows to fetch from a table in a database; by default 10,000,000."""
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing. It selects no rows."""
    dataset: str | None
    """The data's name in reports and lineage; by default its address, or else the suite's name."""
    run_id: str | int | None
    """The run's id; by default a new UUID."""
    mode: str | None
    """How the good rows load: `replace` (the default), `append` or `upsert`."""
    partition_column: str | int | None
    """The column that equals the partition in every row."""
    new_columns: bool | None
    """Add columns that the target's table lacks."""
    report_to: Any
    """Where to save the report, in the format that the suffix names."""
    failing_to: Any
    """Where to list every failing row, as .xlsx, .csv or .parquet."""
    report_url: str | int | None
    """The saved report's web address, for alerts."""
    alert_to: Any
    """An SMTP or webhook URL to tell of a blocked run."""
    lineage: bool | Job | None
    """False to send no lineage, or the `Job` to report as."""


class SplitKeywords(ScanKeywords, total=False):
    partition: str | int | None
    """Labels the run, for the history, waivers and publishing. It selects no rows."""
    run_id: str | int | None
    """The run's id; by default a new UUID."""
    waivers: Sequence[Waiver | Mapping[str, Any]] | Waiver | Mapping[str, Any] | str | None
    """Failures that somebody has accepted."""
    history: Any
    """Where runs are recorded: an SQLite file or a PostgreSQL URL."""
    failing_to: Any
    """Where to list every failing row, as .xlsx, .csv or .parquet."""
    report_url: str | int | None
    """The saved report's web address, for alerts."""
    alert_to: Any
    """An SMTP or webhook URL to tell of a blocked run."""
    lineage: bool | Job | None
    """False to send no lineage, or the `Job` to report as."""


class CheckKeywords(SplitKeywords, total=False):
    states: Any
    """A folder or URL of earlier partitions' states, with which the whole table is judged."""


class PublishKeywords(SplitKeywords, total=False):
    mode: str | None
    """How the good rows load: `replace` (the default), `append` or `upsert`."""
    partition_column: str | int | None
    """The column that equals the partition in every row."""
    new_columns: bool | None
    """Add columns that the target's table lacks."""
