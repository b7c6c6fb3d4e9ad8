"""Waivers that an on-call engineer stores in an Airflow Variable."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import Variable

from dq_ops import SuiteError

if TYPE_CHECKING:
    from dq_ops import Report, Waiver


def stored_waivers(variable: str) -> list["Waiver"]:
    """A Variable outlives the run that it was set for, so each of its waivers must name a partition."""
    from dq_ops import Waiver

    try:
        waivers = Waiver.listed(Variable.get(variable, default=None) or ())
    except SuiteError as error:
        raise SuiteError(f"the Variable {variable}: {error}") from None
    if unbounded := [waiver.rule for waiver in waivers if waiver.partition is None]:
        raise SuiteError(f"the Variable {variable}: the waiver of {unbounded[0]} must name a `partition`")
    return waivers


def how_to_waive(report: "Report", variable: str) -> str | None:
    """The Variable's whole new value. None if no waiver would unblock the run, as when a rule could not run."""
    drafts = report.waivers_to_complete()
    if not drafts or could_not_run(report):
        return None
    value = json.dumps([*_still_in_force(variable), *drafts])
    return (
        f"To accept this failure, fill in `reason` and `by`, set the Variable {variable}, "
        f"and clear the task with those downstream:\n{value}"
    )


def _still_in_force(variable: str) -> list[dict[str, Any]]:
    """Setting a Variable replaces it, and other rules and partitions may depend on what it holds."""
    try:
        stored = stored_waivers(variable)
    except SuiteError:  # it was spoilt after the check had read it, and must be replaced anyway
        return []
    now = datetime.now(UTC)
    in_force = [waiver for waiver in stored if waiver.expires is None or waiver.expires > now]
    return [waiver.model_dump(mode="json", exclude_none=True) for waiver in in_force]


def could_not_run(report: "Report") -> bool:
    return any(result.blocks and result.status == "error" for result in report.results)
