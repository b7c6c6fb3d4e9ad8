"""The list of datasets: what the gates' histories say, completed by what only Airflow knows."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

import dq_ops as dq
from airflow_provider.ui.histories import open_history, why_unreadable
from airflow_provider.ui.records import Gate, GateRecord, HistoryAddress, TaskKey
from airflow_provider.ui.rendering import SIGNATURE_ADVICE, render, task_address
from airflow_provider.ui.tables import latest_failures, latest_xcoms
from dq_ops.integration.pages import DatasetState, Overview, Point, variables

TASK_FAILED = "the task failed in Airflow; its log says why"
SET_HISTORY = (
    "Gates with no history show only their last run. To see earlier verdicts, open waivers and what is overdue, "
    "set their history or history_conn_id."
)


def datasets_page(dag_ids: Collection[str]) -> str:
    notices: list[str] = []
    records = _verified_records(dag_ids, notices)
    rows = _from_histories(records, notices)

    # A gate that no history speaks for is listed by its own summary.
    by_gate = _latest_of_each_gate(rows)
    listed = {(row.suite, row.dataset) for row in rows}
    for task, record in records.items():
        is_in_a_history = record.history is not None and (record.suite, record.dataset) in listed
        if task.gate not in by_gate and not is_in_a_history:
            by_gate[task.gate] = len(rows)
            rows.append(_from_summary(task, record))

    # A task that is killed, or whose template does not render, reaches neither.
    for task, ended_at in _unexplained_failures(dag_ids, records).items():
        if task.gate in by_gate:
            place = by_gate[task.gate]
            rows[place] = _with_failure(rows[place], task, ended_at)
        else:
            rows.append(_of_failure(task, ended_at))

    if any(record.history is None for record in records.values()):
        notices.append(SET_HISTORY)
    return render("airflow_datasets.html", **variables(Overview(datasets=rows)), notices=notices)


def _verified_records(dag_ids: Collection[str], notices: list[str]) -> dict[TaskKey, GateRecord]:
    records = {}
    doubtful = set()
    for task, xcom in latest_xcoms(dag_ids).items():
        record = GateRecord.opened(xcom, task)
        if record is None:
            doubtful.add(task.dag_id)
        else:
            records[task] = record
    if doubtful:
        names = ", ".join(sorted(doubtful))
        notices.append(f"Datasets of {names} may be missing, since a record cannot be verified. {SIGNATURE_ADVICE}")
    return records


def _from_histories(records: Mapping[TaskKey, GateRecord], notices: list[str]) -> list[DatasetState]:
    users: defaultdict[HistoryAddress, set[str]] = defaultdict(set)
    for task, record in records.items():
        if record.history is not None:
            users[record.history].add(task.dag_id)
    # A gate may give its reports another run id than Airflow's.
    run_ids = {(task.gate, record.run_id): task.run_id for task, record in records.items()}

    rows = {}
    for address, dag_ids in users.items():
        try:
            history = open_history(address, dag_ids)
            states = history.overview().datasets
        except Exception as error:  # a Connection or a driver may raise anything, and the rest is still worth showing
            notices.append(why_unreadable(address, error))
            continue
        for state in states:
            gate = _gate_of(state)
            if gate is not None and state.run_id is not None:
                dag_id, task_id, map_index = gate
                task = TaskKey(dag_id, run_ids.get((gate, state.run_id), state.run_id), task_id, map_index)
                state = state.model_copy(update={"links": _links(task)})
            rows[state.suite, state.dataset, gate] = state  # once, though two Connections lead to its history
    return list(rows.values())


def _gate_of(row: DatasetState) -> Gate | None:
    if row.origin is None:
        return None
    return row.origin.pipeline, row.origin.step, row.origin.map_index


def _latest_of_each_gate(rows: list[DatasetState]) -> dict[Gate | None, int]:
    """The place among `rows` of the dataset that each gate checked last."""
    oldest_first = sorted(range(len(rows)), key=lambda place: rows[place].checked_at)
    return {_gate_of(rows[place]): place for place in oldest_first}


def _unexplained_failures(dag_ids: Collection[str], records: Mapping[TaskKey, GateRecord]) -> dict[TaskKey, datetime]:
    """Those that are neither a block nor older than the gate's last report."""
    last_checks = {task.gate: record.checked_at for task, record in records.items()}
    failures = {}
    for task, ended_at in latest_failures(dag_ids, records).items():
        is_a_block = task in records and records[task].blocked
        is_past = task.gate in last_checks and last_checks[task.gate] > ended_at
        if not is_a_block and not is_past:
            failures[task] = ended_at
    return failures


def _links(task: TaskKey) -> dict[str, str]:
    index = f"[{task.map_index}]" if task.map_index >= 0 else ""
    return {f"{task.dag_id} / {task.task_id}{index}": task_address(task)}


def _from_summary(task: TaskKey, record: GateRecord) -> DatasetState:
    run = Point(partition=record.partition or task.run_id, status=record.status, value=record.row_count)
    return DatasetState(
        suite=record.suite,
        dataset=record.dataset,
        checked_at=record.checked_at,
        runs=[run],
        problems=record.problems,
        owner=record.owner,
        runbook=record.runbook,
        links=_links(task),
    )


def _of_failure(task: TaskKey, ended_at: datetime) -> DatasetState:
    """Named after its task, since the suite and the dataset may never have been known."""
    problem = dq.Result(name=task.task_id, rule="task", dimension="timeliness", status="error", message=TASK_FAILED)
    run = Point(partition=task.run_id, status="error", value=None)
    return DatasetState(
        suite=task.task_id, dataset=task.dag_id, checked_at=ended_at, runs=[run], problems=[problem], links=_links(task)
    )


def _with_failure(row: DatasetState, task: TaskKey, ended_at: datetime) -> DatasetState:
    if row.state in ("blocked", "failed"):  # it is at the top already, with a cause that says more
        return row
    failure = _of_failure(task, ended_at)
    changes = {"runs": [*row.runs, *failure.runs], "problems": failure.problems, "links": failure.links}
    return row.model_copy(update=changes)
