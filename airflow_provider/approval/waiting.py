"""A gate that can wait for a person: when it asks, and what it makes of the answer."""

from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import Context
from airflow.sdk.exceptions import TaskAwaitingInput

from airflow_provider.alerts import alert_of_waiting
from airflow_provider.approval.answer import Answer, Approvers, as_users
from airflow_provider.approval.failure import Failure
from airflow_provider.approval.form import open_form, page_of_task
from airflow_provider.approval.keeping import Approval
from airflow_provider.checking import CheckingOperator
from dq_ops.integration import printable

if TYPE_CHECKING:
    from dq_ops import Report, Suite


class AskingOperator(CheckingOperator):
    """A subclass's `judge` takes its keywords through `with_approval`, and calls `ask_if_wanted` on its report.

    Args:
        on_blocked: `"fail"`, or `"ask"` to wait for a person's approval.
        approvers: Who may answer: users' ids, or mappings such as `{"id": "7", "name": "ana"}`. The id is the user
            name with the simple auth manager, and a number with FAB. By default, anyone whom Airflow lets answer.
        approval_timeout: How long to wait for the answer, or `None` to wait without end.
    """

    _approval: Approval | None = None

    def __init__(
        self,
        *,
        on_blocked: Literal["fail", "ask"] = "fail",
        approvers: Approvers | None = None,
        approval_timeout: timedelta | None = timedelta(days=1),
        **kwargs: Any,
    ) -> None:
        if on_blocked not in ("fail", "ask"):
            raise ValueError(f'`on_blocked` is "fail" or "ask", not {on_blocked!r}')
        is_duration = isinstance(approval_timeout, timedelta) and approval_timeout > timedelta()
        if approval_timeout is not None and not is_duration:
            raise ValueError("`approval_timeout` is a positive timedelta, or None to wait without end")
        as_users(approvers)  # to refuse a wrong one now
        super().__init__(**kwargs)
        self.on_blocked = on_blocked
        self.approvers = approvers
        self.approval_timeout = approval_timeout

    def judge(self, context: Context) -> Any:
        """Checks the data, and gives the task's result."""
        raise NotImplementedError

    def refuse(self, report: "Report", why: str, context: Context) -> Any:
        """Ends a task whose failure nobody approved."""
        self.block(report, why)

    def execute(self, context: Context) -> Any:
        if self.on_blocked == "ask" and context["ti"].try_number > 1:
            self._approval = Approval.kept(context)
        return self.judge(context)

    def ask_if_wanted(self, report: "Report", keywords: dict[str, Any], context: Context) -> None:
        """Ends this process's part of the task, unless there is nothing to ask."""
        from airflow_provider.approval.seen import seen_in
        from dq_ops.integration.running import verb_for

        if self._approval is not None:
            self._approval.forget(context)
            if report.blocked:
                self.log.error("This is not the failure that was approved, so the approval does not cover it.")
            return
        if self.on_blocked != "ask" or not report.blocked:
            return
        failure = Failure.of(report)
        if failure is None:
            self.log.error("Nobody is asked, since no waiver can cover this failure.")
            return

        publishes = verb_for(keywords) == "publish"
        shown = open_form(report, failure, context, self.approvers, publishes, keywords["history"] is not None)
        if not shown.covers(failure):
            self.log.error(
                "Nobody is asked: Airflow would show the form of an earlier try, which does not cover this failure."
            )
            return
        address = page_of_task(context, "required_actions")
        self.log.info("Waiting for approval at %s", address)
        has_alerted = alert_of_waiting(context, address)
        kept = {
            "failure": asdict(shown),
            "seen": seen_in(report),
            "report": report.without_cells().model_dump_json(),
            "link": self.report_link,
            "has_alerted": has_alerted,
        }
        raise TaskAwaitingInput(method_name="hear_answer", kwargs=kept, timeout=self.approval_timeout)

    def hear_answer(
        self,
        context: Context,
        event: dict[str, Any],
        failure: dict[str, Any],
        seen: dict[str, list[str]],
        report: str,
        link: str | None,
        has_alerted: bool,
    ) -> Any:
        from dq_ops import Report

        blocked = Report.model_validate_json(report)
        answer = Answer.read(event)
        objection = answer and answer.objection(self.approvers)
        if answer is None or objection:
            # The data is not read again: it stays blocked even if it has been mended since.
            self.outcome = blocked
            self.report_link = link
            self.has_alerted = has_alerted
            return self.refuse(blocked, objection or "Nobody approved in time.", context)

        self._approval = Approval(answer, Failure(**failure), seen, blocked.now)
        self._approval.keep(context)
        return self.judge(context)

    def with_approval(self, keywords: dict[str, Any], suite: "Suite") -> dict[str, Any]:
        if self._approval is None:
            return keywords
        answer, failure = self._approval.answer, self._approval.failure
        if suite.hash != failure.suite_hash:
            self.log.warning("The suite has changed since the gate asked, so the approval waives nothing.")
            return keywords
        self.log.info("%s", printable(f"Approved by {answer.by}: {answer.reason}"))
        approved = failure.waivers(answer, self._approval.seen)
        return keywords | {"waivers": [*keywords["waivers"], *approved], "now": self._approval.now}
