"""Waivers that an on-call engineer stores in an Airflow Variable."""

import json
from typing import TYPE_CHECKING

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
    """None if a rule could not run, since no waiver would then unblock the run."""
    if report.status != "fail" or could_not_run(report):
        return None
    drafts = json.dumps(report.waivers_to_complete())
    return (
        f"To accept this failure, fill in `reason` and `by`, set the Variable {variable}, and clear the task:\n{drafts}"
    )


def could_not_run(report: "Report") -> bool:
    return any(result.blocks and result.status == "error" for result in report.results)
