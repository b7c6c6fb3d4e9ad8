"""One alert for a gate that has ended blocked, however many tries and pokes that took. These are task callbacks."""

import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from airflow.sdk.exceptions import AirflowFailException, AirflowSensorTimeout

from airflow_provider.connections import alert_reporter
from airflow_provider.run import default_partition, origin_of
from dq_ops.integration import Options, listed

if TYPE_CHECKING:
    from dq_ops import Report


def tell_verdict(context: Any) -> None:
    """A pass may be a recovery. A branch succeeds on blocked data, and a sensor with `soft_fail` is skipped."""
    gate = context["task"]
    if gate.outcome is not None and not gate.has_alerted:
        _send(context, gate.outcome, gate.report_link or context["ti"].log_url)


def alert_of_waiting(context: Any, form_url: str) -> bool:
    gate = context["task"]
    link = gate.report_link or context["ti"].log_url
    return _send(context, gate.outcome, link, next_step=f"The gate waits for approval: {form_url}")


def tell_failure(context: Any) -> None:
    """Of a gate that failed with no verdict, or after a pass, the history is told too."""
    from dq_ops.integration.alerts import record_failure, unchecked

    ti, gate = context["ti"], context["task"]
    if gate.outcome is not None and gate.outcome.blocked:
        tell_verdict(context)
        return
    partition = str(gate.partition or default_partition(context))
    dataset = getattr(gate, "dataset", None) or f"{ti.dag_id}.{ti.task_id}"
    run = Options(dataset=dataset, run_id=getattr(gate, "run_id", None) or ti.run_id, partition=partition)
    report = unchecked(_why(context.get("exception")), None, _suite(context), run)
    record_failure(_history(context), report, origin_of(context), gate.log.error)
    _send(context, report, ti.log_url)


def _why(error: object) -> str:
    """Only a gate's own words are repeated: a user's function may raise the same kind of error, with a cell in it."""
    from dq_ops.integration.alerts import reason

    if not isinstance(error, BaseException):
        return "the task was stopped"
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_ours = bool(modules) and modules[-1].startswith(("airflow_provider.", "dq_ops."))
    return str(error) if is_ours and isinstance(error, AirflowFailException | AirflowSensorTimeout) else reason(error)


def _suite(context: Any) -> Any:
    """Loaded if it can be, for its name, its owner and its runbook."""
    gate = context["task"]
    try:
        return gate.load_suite(context)
    except Exception:  # it may be why the gate failed
        return getattr(gate, "suite", None)


def _history(context: Any) -> Any:
    from dq_ops.integration.alerts import only_warning

    gate = context["task"]
    with only_warning(gate.log.error, "the history cannot be reached"):
        return gate.history_in_use(context)
    return None


def _routes(alert_conn_id: Any) -> list[tuple[str | None, str]]:
    """Each Connection, with the owner whose failures it hears of, or None if it hears of all."""
    routes: list[tuple[str | None, str]] = []
    for each in [alert_conn_id] if isinstance(alert_conn_id, Mapping) else listed(alert_conn_id):
        if isinstance(each, Mapping):
            routes += [(owner, conn_id) for owner, conn_ids in each.items() for conn_id in listed(conn_ids)]
        else:
            routes.append((None, each))
    return routes


def _reporters(gate: Any) -> list[Any]:
    from dq_ops.integration.alerts import only_warning, recipients

    reporters = []
    with only_warning(gate.log.error, "`alert_to` can get no alert"):
        reporters += recipients(gate.alert_to)
    for owner, conn_id in _routes(gate.alert_conn_id):
        with only_warning(gate.log.error, f"the Connection {conn_id} can get no alert"):
            reporter = alert_reporter(conn_id, gate.alert_emails)
            reporters += recipients(reporter if owner is None else {owner: reporter})
    return reporters


def _send(context: Any, report: "Report", link: str, next_step: str | None = None) -> bool:
    """Says whether all were told."""
    from dq_ops.integration.alerts import alert

    gate = context["task"]
    reporters = _reporters(gate)  # on good days too, so that the log tells of a wrong Connection before it is needed
    if not reporters:
        return False
    history = _history(context)
    return alert(
        reporters, report, link, gate.log.error, history=history, origin=origin_of(context), next_step=next_step
    )
