"""The list of datasets: what the gates' histories say, completed by what only Airflow knows."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

import dq_ops as dq
from airflow_provider.ui.histories import open_history, why_unreadable
from airflow_provider.ui.records import Gate, GateRecord, HistoryAddress, TaskKey
from airflow_provider.ui.rendering import SIGNATURE_ADVICE, render, task_address
from airflow_provider.ui.tables import latest_failures, latest_xcoms
from dq_ops.integration import Origin
from dq_ops.integration.pages import DatasetState, Overview, Point, variables

TASK_FAILED = "the task, or one before it, failed in Airflow; its log says why"
SET_HISTORY = (
    "Gates with no history show only their last run. To see earlier verdicts, open waivers and what is overdue, "
    "set their history or history_conn_id."
)


def datasets_page(dag_ids: Collection[str]) -> str:
    notices: list[str] = []
    records = _verified_records(dag_ids, notices)
    rows = _recorded_rows(records, notices)

    # A task that is killed, never starts, or whose template does not render, reaches neither.
    by_gate = _latest_of_each_gate(rows)
    for task, ended_at in _unexplained_failures(dag_ids, records).items():
        if task.gate in by_gate:
            place = by_gate[task.gate]
            rows[place] = _with_failure(rows[place], task, ended_at)
        else:
            rows.append(_of_failure(task, ended_at))

    if any(record.lacks_history for record in records.values()):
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


def _recorded_rows(records: Mapping[TaskKey, GateRecord], notices: list[str]) -> list[DatasetState]:
    by_history: defaultdict[HistoryAddress | None, dict[TaskKey, GateRecord]] = defaultdict(dict)
    for task, record in records.items():
        by_history[record.history][task] = record

    rows = []
    for address, its_records in by_history.items():
        states = [] if address is None else _from_history(address, its_records, notices)
        gates = set(map(_gate_of, states))
        datasets = {(state.suite, state.dataset) for state in states}
        rows += states
        for task, record in its_records.items():
            if task.gate not in gates and (record.suite, record.dataset) not in datasets:
                rows.append(_from_summary(task, record))

    # A dataset is found twice if the gates of one DAG reach the same history by two addresses.
    distinct = {(row.suite, row.dataset, row.checked_at, *row.links): row for row in rows}
    return list(distinct.values())


def _from_history(
    address: HistoryAddress, records: Mapping[TaskKey, GateRecord], notices: list[str]
) -> list[DatasetState]:
    try:
        states = open_history(address, {task.dag_id for task in records}).overview().datasets
    except Exception as error:  # a Connection or a driver may raise anything, and the rest is still worth showing
        notices.append(why_unreadable(address, error))
        return []
    # A gate may give its reports another run id than Airflow's.
    run_ids = {(task.gate, record.run_id): task.run_id for task, record in records.items()}
    rows = []
    for state in states:
        links = {}
        gate = _gate_of(state)
        if gate is not None and state.run_id is not None:
            dag_id, task_id, map_index = gate
            run_id = run_ids.get((gate, state.run_id), state.run_id)
            links = _links(TaskKey(dag_id, run_id, task_id, map_index))
        rows.append(state.model_copy(update={"links": links}))
    return rows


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
        origin=Origin(*task.gate),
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
