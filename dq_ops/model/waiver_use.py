"""A line of the record of waivers: who let which failure pass, why and when."""

from datetime import datetime

from dq_ops.model.report import Record, ReportData
from dq_ops.model.text import printable


class WaiverUse(Record):
    """It holds no cell values."""

    used_at: datetime
    suite: str
    dataset: str
    partition: str
    run_id: str
    rule: str
    """The name of the result."""
    by: str
    reason: str
    failure: str
    """What the rule found."""
    expected: str
    evaluated: int | None
    failed: int | None
    up_to: str | None
    expires: datetime | None
    new_level: bool
    load_rows: bool
    blocked: bool
    """Whether another rule blocked the run all the same."""
    pipeline: str | None
    """The Airflow DAG or the Dagster asset."""


def _storable(text: str) -> str:
    """PostgreSQL refuses a NUL in text."""
    return text.replace("\0", printable("\0"))


def waivers_used(report: ReportData, dataset: str, pipeline: str | None = None) -> list[WaiverUse]:
    uses = []
    for result in report.results:
        waiver = result.waived
        if waiver is None:
            continue
        use = WaiverUse(
            used_at=report.checked_at,
            suite=report.suite,
            dataset=dataset,
            partition=str(report.partition),
            run_id=report.run_id,
            rule=result.name,
            by=_storable(waiver.by),
            reason=_storable(waiver.reason),
            failure=_storable(result.message),
            expected=_storable(result.expected),
            evaluated=result.evaluated,
            failed=result.failed,
            up_to=None if waiver.up_to is None else str(waiver.up_to),
            expires=waiver.expires,
            new_level=waiver.new_level,
            load_rows=waiver.load_rows,
            blocked=report.blocked,
            pipeline=pipeline,
        )
        uses.append(use)
    return uses
