"""One alert for a gate that has ended blocked, however many tries and pokes that took. These are task callbacks."""

import traceback
from typing import Any

from airflow.sdk.exceptions import AirflowFailException, AirflowSensorTimeout

from airflow_provider.connections import alert_reporter
from airflow_provider.run import default_partition
from dq_ops.integration import Options


def alert_if_blocked(context: Any) -> None:
    """A branch succeeds on blocked data, and a sensor with `soft_fail` is skipped."""
    gate = context["task"]
    reporters = _reporters(gate)  # on good days too, so that the log tells of a wrong Connection before it is needed
    if gate.outcome is not None and gate.outcome.blocked:
        _send(gate, reporters, gate.outcome, gate.report_link or context["ti"].log_url)


def alert_of_failure(context: Any) -> None:
    from dq_ops.integration.alerts import unchecked

    ti, gate = context["ti"], context["task"]
    if gate.outcome is not None and gate.outcome.blocked:
        alert_if_blocked(context)
        return
    partition = str(gate.partition or default_partition(context))
    run = Options(dataset=f"{ti.dag_id}.{ti.task_id}", run_id=ti.run_id, partition=partition)
    report = unchecked(_why(context.get("exception")), None, getattr(gate, "suite", None), run)
    _send(gate, _reporters(gate), report, ti.log_url)


def _why(error: object) -> str:
    """Only a gate's own words are repeated: a user's function may raise the same kind of error, with a cell in it."""
    from dq_ops.integration.alerts import reason

    if not isinstance(error, BaseException):
        return "the task was stopped"
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_ours = bool(modules) and modules[-1].startswith(("airflow_provider.", "dq_ops."))
    return str(error) if is_ours and isinstance(error, AirflowFailException | AirflowSensorTimeout) else reason(error)


def _reporters(gate: Any) -> list[Any]:
    from dq_ops.integration import listed
    from dq_ops.integration.alerts import only_warning, recipients

    reporters = []
    with only_warning(gate.log.error, "`alert_to` can get no alert"):
        reporters += recipients(gate.alert_to)
    for conn_id in listed(gate.alert_conn_id):
        with only_warning(gate.log.error, f"the Connection {conn_id} can get no alert"):
            reporters.append(alert_reporter(conn_id, gate.alert_emails))
    return reporters


def _send(gate: Any, reporters: list[Any], report: Any, link: str) -> None:
    from dq_ops.integration.alerts import alert

    alert(reporters, report, link, gate.log.error)
