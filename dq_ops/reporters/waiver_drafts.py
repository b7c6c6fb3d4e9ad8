"""The waivers that a blocked run offers, each of just the failure that was seen."""

from datetime import timedelta
from typing import Any

from dq_ops.model.report import IN_PARTITION, ReportData, Result

WAIVER_LIFE = timedelta(days=2)


def waiver_drafts(report: ReportData) -> list[dict[str, Any]]:
    return [_draft(result, report) for result in report.results if _can_be_waived(result)]


def _can_be_waived(result: Result) -> bool:
    return result.blocks and result.status == "fail" and result.rule != IN_PARTITION


def _draft(result: Result, report: ReportData) -> dict[str, Any]:
    expires = report.checked_at + WAIVER_LIFE
    draft: dict[str, Any] = {
        "rule": result.name,
        "partition": report.partition,
        "up_to": result.value,
        "expires": expires.isoformat(timespec="seconds"),
    }
    if result.failed is not None:
        draft["up_to"] = result.failed
        draft["out_of"] = result.evaluated or None
    if result.rule == "bad_rate":
        draft["causes"] = {each.name: each.failed for each in report.results if each.leaves_bad_rows}
    draft["groups"] = result.failed_groups
    draft["empty_groups"] = result.empty_groups or None
    given = {key: value for key, value in draft.items() if value is not None}
    return given | {"reason": "", "by": ""}
