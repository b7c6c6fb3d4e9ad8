"""The failure that a person is asked to accept."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from airflow_provider.approval.answer import Answer

if TYPE_CHECKING:
    from airflow_provider.approval.seen import Seen
    from dq_ops import Report, Waiver

APPROVAL_LIFE = timedelta(days=2)
COUNT_FINDINGS = ("schema", "resembles_history")
"""The value of these rules says how many things are wrong, and only their message says which."""
FILLED_IN_LATER = ("reason", "by", "expires")


@dataclass(frozen=True)
class Failure:
    """Every field is plain JSON, so that Airflow can keep it with the form."""

    suite_hash: str
    limits: list[dict[str, Any]]
    """For each result that blocks, the keys of a waiver that covers it and nothing worse."""

    @classmethod
    def of(cls, report: "Report") -> Self | None:
        """None if no waiver could unblock the run, as when a rule could not run."""
        blocking = {result.name: result for result in report.results if result.blocks}
        drafts = report.waivers_to_complete()
        if {draft["rule"] for draft in drafts} != set(blocking):
            return None
        limits = []
        for draft in drafts:
            limit = {key: value for key, value in draft.items() if key not in FILLED_IN_LATER}
            result = blocking[draft["rule"]]
            if "up_to" not in limit or result.rule in COUNT_FINDINGS:
                limit["finding"] = result.message
            limits.append(limit)
        return cls(report.suite_hash, limits)

    def covers(self, other: "Failure") -> bool:
        """Whether the other is the same failure, a part of it, or the same with fewer failing rows."""
        if self.suite_hash != other.suite_hash:
            return False
        return all(any(_covers(ours, theirs) for ours in self.limits) for theirs in other.limits)

    def waivers(self, approval: Answer, seen: "Seen") -> list["Waiver"]:
        from airflow_provider.approval.seen import WaiverOfWhatWasSeen

        said = {
            "by": approval.by,
            "reason": approval.reason,
            "expires": approval.at.replace(microsecond=0) + APPROVAL_LIFE,
            "load_rows": approval.load_rows,
            "new_level": approval.new_level,
            "seen": seen,
        }
        return WaiverOfWhatWasSeen.listed([limit | said for limit in self.limits])


def _covers(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if "out_of" not in ours or "out_of" not in theirs:
        return ours == theirs
    is_same_but_for_rows = ours == theirs | {"up_to": ours["up_to"], "out_of": ours["out_of"]}
    is_no_larger_share = theirs["up_to"] * ours["out_of"] <= ours["up_to"] * theirs["out_of"]
    return bool(is_same_but_for_rows and theirs["up_to"] <= ours["up_to"] and is_no_larger_share)
