"""The gates. Importing this module loads no engine: that waits until a task runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import Context
from airflow.sdk.bases.branch import BranchMixIn
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider.approval.waiting import AskingOperator
from airflow_provider.keywords import CHECKING, PUBLISHING, REPLAYING, taking, templated
from airflow_provider.locations import DatabaseQuery, DatabaseTable, PostgresTable, as_path
from airflow_provider.reporting import ReportingOperator
from airflow_provider.run import origin_of
from airflow_provider.running import SuiteOperator
from dq_ops import DataNotFoundError
from dq_ops.integration import without_secrets, without_useless_retries

if TYPE_CHECKING:
    from dq_ops import Report

__all__ = [
    "DataQualityBranchOperator",
    "DataQualityOperator",
    "DataQualityReplayOperator",
    "DataQualityReportOperator",
    "DatabaseQuery",
    "DatabaseTable",
    "PostgresTable",
]


class DataQualityOperator(AskingOperator):
    """Checks data against a suite, publishes it if there is a target, and fails without a retry if it is blocked."""

    run_keywords: ClassVar = CHECKING | PUBLISHING
    template_fields: Sequence[str] = (*AskingOperator.template_fields, *templated(PUBLISHING))

    @taking(PUBLISHING)
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def judge(self, context: Context) -> Any:
        from dq_ops.integration.running import run, verb_for

        with without_useless_retries(AirflowFailException):
            suite = self.load_suite(context)
            keywords = self.with_approval(self.keywords(context), suite)
            data = self.load_data(context)
            report = run(verb_for(keywords), data, suite, keywords, origin=origin_of(context)).report
        self.announce(report, context, saved_at=keywords["report_to"])
        self.ask_if_wanted(report, keywords, context)
        return self.conclude(report, data, context)

    def conclude(self, report: "Report", data: Any, context: Context) -> Any:
        if report.blocked:
            self.block(report)
        return report.brief()


class DataQualityBranchOperator(DataQualityOperator, BranchMixIn):
    """Follows one of two branches by the verdict. It fails only if the data could not be checked.

    Args:
        if_passed: The tasks or task groups, directly downstream, to run if the data may load.
        if_blocked: Those to run if it is blocked.
    """

    inherits_from_skipmixin = True

    def __init__(self, *, if_passed: str | Sequence[str], if_blocked: str | Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.if_passed = [if_passed] if isinstance(if_passed, str) else list(if_passed)
        self.if_blocked = [if_blocked] if isinstance(if_blocked, str) else list(if_blocked)

    def execute(self, context: Context) -> Any:
        if context["ti"].map_index not in (None, -1):
            raise AirflowFailException(
                "a branch cannot be mapped, nor stand in a mapped task group, since Airflow would then skip nothing "
                "and blocked data would load; map a DataQualityOperator, which fails on blocked data"
            )
        if self.outlets:
            raise AirflowFailException("a branch succeeds on blocked data too: put `outlets` on the task that loads")
        passed, blocked = self._first_tasks(self.if_passed), self._first_tasks(self.if_blocked)
        if strays := sorted((passed | blocked) - self.downstream_task_ids):
            raise AirflowFailException(f"{strays[0]} is not directly downstream of {self.task_id}")
        after_blocked = blocked.union(*(self.dag.get_task(first).get_flat_relative_ids() for first in blocked))
        if both := sorted(passed & after_blocked):
            raise AirflowFailException(f"{both[0]} would run on blocked data too, since `if_blocked` leads to it")
        return super().execute(context)

    def _first_tasks(self, branch: list[str]) -> set[str]:
        """A task group stands for its roots."""
        groups = self.dag.task_group_dict
        roots = {task.task_id for name in branch if name in groups for task in groups[name].roots}
        return roots | {name for name in branch if name not in groups}

    def conclude(self, report: "Report", data: Any, context: Context) -> Any:
        if report.status == "error":
            self.block(report)
        return self.do_branch(context, self.if_blocked if report.blocked else self.if_passed)

    def refuse(self, report: "Report", why: str, context: Context) -> Any:
        self.log.error("%s", why)
        return self.do_branch(context, self.if_blocked)


class DataQualityReplayOperator(SuiteOperator):
    """Checks a partition's quarantined rows again, and moves those that now pass to `good_to`.

    Args:
        suite: As for `DataQualityOperator`.
        conn_id: The Connection for each URL that names none.
    """

    run_keywords: ClassVar = REPLAYING
    template_fields: Sequence[str] = (*SuiteOperator.template_fields, *templated(REPLAYING))

    @taking(REPLAYING)
    def __init__(self, *, suite: Any, conn_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(suite=suite, conn_id=conn_id, **kwargs)

    def execute(self, context: Context) -> dict[str, Any]:
        from dq_ops.integration.running import replay

        with without_useless_retries(AirflowFailException):
            suite, keywords = self.load_suite(context), self.keywords(context)
            report = replay(suite, keywords)
        summary = self.announce(report, context, saved_at=keywords["report_to"])
        if report.blocked:
            self.block(report)
        return summary


class DataQualityReportOperator(ReportingOperator):
    """Gates on the report that a job wrote elsewhere. It fails if that is blocked, missing or from another run.

    Args:
        report: The path or URL of the report's JSON.
        conn_id: The Connection of its storage.
        run_id: The `run_id` with which the job must have checked; by default this DAG run's.
        partition: If it is given, the report's partition must be the same.
    """

    template_fields: Sequence[str] = ("report", "conn_id", "run_id", "partition", *ReportingOperator.template_fields)

    def __init__(
        self,
        *,
        report: Any,
        conn_id: str | None = None,
        run_id: str | None = None,
        partition: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.report = report
        self.conn_id = conn_id
        self.run_id = run_id
        self.partition = partition

    def execute(self, context: Context) -> dict[str, Any]:
        with without_useless_retries(AirflowFailException):
            report = self._read()
        expected = {"run_id": self.run_id or context["run_id"], "partition": self.partition}
        for key, ours in expected.items():
            if ours is not None and (theirs := getattr(report, key)) != str(ours):
                raise self._refusal(f"is from another run: its {key} is {theirs!r}, not {ours!r}")
        summary = self.announce(report, context, saved_at=as_path(self.report, self.conn_id))
        if report.blocked:
            self.block(report)
        return summary

    def _read(self) -> "Report":
        from dq_ops import Report

        try:
            return Report.read(as_path(self.report, self.conn_id))
        except DataNotFoundError:
            raise self._refusal("is missing, so nothing shows that the data was checked") from None

    def _refusal(self, reason: str) -> AirflowFailException:
        return AirflowFailException(f"BLOCKED: the report {without_secrets(self.report)} {reason}")
