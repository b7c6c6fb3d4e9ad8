"""The tab on a task instance: its report from the best source that still has it."""

from collections.abc import Collection

import dq_ops as dq
from airflow_provider.locations import as_path
from airflow_provider.ui.histories import open_history, why_unreadable
from airflow_provider.ui.records import GateRecord, TaskKey
from airflow_provider.ui.rendering import SIGNATURE_ADVICE, message_page, render, task_address
from airflow_provider.ui.tables import GATE_OPERATORS, TaskStatus, xcom_of
from dq_ops.integration.alerts import reason
from dq_ops.integration.pages import variables

SET_REPORT_TO = (
    "To see failing rows and where they gather, add a .json address to the task's report_to, "
    "in a place that the API server can read."
)
SET_HISTORY = "To see trends, set the task's history or history_conn_id."
REPLACED = (
    "Another run has replaced the saved report, so its failing rows are gone. "
    "To keep each run's, put {{ run_id }} in the task's report_to, and {{ ti.map_index }} if it is mapped."
)
NEEDS_RIGHT_TO_EDIT = "Failing rows, segments and groups are shown only to those who may edit this DAG."


def task_page(task: TaskKey, status: TaskStatus, readable_dags: Collection[str], with_cells: bool) -> str:
    xcom = xcom_of(task)
    if xcom is None:
        return message_page(*_why_no_record(status))
    record = GateRecord.opened(xcom, task)
    if record is None:
        return message_page("This run's record cannot be verified", SIGNATURE_ADVICE)
    notices: list[str] = []
    around = {"task": task, "status": status, "record": record, "notices": notices, "task_address": task_address}

    report = _saved_report(record, notices)
    if report is not None and not with_cells:
        report = report.without_cells()
    if record.problems and not with_cells:
        notices.append(NEEDS_RIGHT_TO_EDIT)

    shown = None
    if record.lacks_history:
        notices.append(SET_HISTORY)
    if record.history is not None:
        try:
            history = open_history(record.history, readable_dags)
            if report is None:
                report = _stored_report(record, history, with_cells)
            if report is not None:
                shown = variables(report, history)
        except Exception as error:  # a Connection or a driver may raise anything, and the rest is still worth showing
            notices.append(why_unreadable(record.history, error))

    if report is None:
        return render("airflow_summary.html", **around)
    return render("airflow_report.html", **(shown or variables(report)), **around)


def _saved_report(record: GateRecord, notices: list[str]) -> dq.Report | None:
    if record.saved_at is None:
        notices.append(SET_REPORT_TO)
        return None
    try:
        report = dq.Report.read(as_path(record.saved_at))
    except Exception as error:
        notices.append(
            f"The API server could not read the saved report: {reason(error)}. "
            "Set report_to to a place that it shares with the workers, such as a bucket."
        )
        return None
    if not record.is_of(report):
        notices.append(REPLACED)
        return None
    return report


def _stored_report(record: GateRecord, history: dq.History, with_cells: bool) -> dq.Report | None:
    """The history's copy has no samples, but it has the labels of groups."""
    report = history.report(record.suite, partition=record.partition, checked_at=record.checked_at)
    if report is None or not record.is_of(report):
        return None
    return report if with_cells else report.without_cells()


def _why_no_record(status: TaskStatus) -> tuple[str, str]:
    if status.operator not in GATE_OPERATORS:
        return "No report", "This task has checked no data. Open this tab on a gate, such as a DataQualityOperator."
    if status.state in ("failed", "up_for_retry"):
        return "Failed to run", f"Try {status.try_number} ended with no report. The Logs tab says why."
    if status.state == "upstream_failed":
        return "Failed to run", "The gate never started, since a task before it failed."
    if status.state in ("success", "skipped", "removed"):
        return "No report", "This run of the gate recorded none. If it did check data, its log has the verdict."
    return "No report yet", "The gate has not finished a check in this run."
