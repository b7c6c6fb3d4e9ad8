"""What the pages read from Airflow's own database."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from airflow.models.taskinstance import TaskInstance
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy.orm import aliased

from airflow_provider.ui.records import XCOM_KEY, TaskKey

GATE_OPERATORS = (
    "DataQualityBranchOperator",
    "DataQualityOperator",
    "DataQualityReplayOperator",
    "DataQualityReportOperator",
    "DataQualitySensor",
    "_DataQualityDecoratedOperator",
)
FAILED = ("failed", "upstream_failed")
"""A gate behind a failed extract never starts, and nothing is loaded then either."""
GATE_COLUMNS = ("dag_id", "task_id", "map_index")


class TaskStatus(NamedTuple):
    state: str | None
    try_number: int
    operator: str | None


def status_of(task: TaskKey) -> TaskStatus | None:
    query = sa.select(TaskInstance.state, TaskInstance.try_number, TaskInstance.operator).filter_by(**task._asdict())
    with create_session(scoped=False) as session:
        row = session.execute(query).first()
    return None if row is None else TaskStatus(*row)


def xcom_of(task: TaskKey) -> Any:
    """The bare column, since an XCom backend would open whatever address a user had written there."""
    query = sa.select(XComModel.value).filter_by(key=XCOM_KEY, **task._asdict())
    with create_session(scoped=False) as session:
        return session.scalar(query)


def latest_xcoms(dag_ids: Collection[str]) -> dict[TaskKey, Any]:
    """One for each gate of these DAGs."""
    gate = [getattr(XComModel, name) for name in GATE_COLUMNS]
    is_record = XComModel.key == XCOM_KEY
    times = sa.select(*gate, sa.func.max(XComModel.timestamp).label("timestamp"))
    latest = times.where(is_record, XComModel.dag_id.in_(dag_ids)).group_by(*gate).subquery()
    is_latest = sa.and_(*(getattr(XComModel, column.name) == column for column in latest.c))
    key = [getattr(XComModel, name) for name in TaskKey._fields]
    with create_session(scoped=False) as session:
        rows = session.execute(sa.select(XComModel.value, *key).join(latest, is_latest).where(is_record)).all()
    return {TaskKey(*fields): value for value, *fields in rows}


def latest_failures(dag_ids: Collection[str], recorded: Collection[TaskKey]) -> dict[TaskKey, datetime]:
    """The gates whose last run failed, and when. A gate of a user's own class is known by having `recorded`."""
    later = aliased(TaskInstance)
    has_run_since = sa.exists().where(
        later.dag_id == TaskInstance.dag_id,
        later.task_id == TaskInstance.task_id,
        # A mapped task that failed before it was expanded has no index.
        (later.map_index == TaskInstance.map_index) | (TaskInstance.map_index == -1),
        later.end_date > TaskInstance.end_date,
        later.state.in_(["success", *FAILED]),
    )
    known = {(task.dag_id, task.task_id) for task in recorded}
    may_be_gate = TaskInstance.operator.in_(GATE_OPERATORS) | TaskInstance.task_id.in_({name for _, name in known})
    key = [getattr(TaskInstance, name) for name in TaskKey._fields]
    query = sa.select(TaskInstance.operator, TaskInstance.end_date, *key).where(
        TaskInstance.state.in_(FAILED),
        TaskInstance.end_date.is_not(None),
        TaskInstance.dag_id.in_(dag_ids),
        may_be_gate,
        ~has_run_since,
    )
    with create_session(scoped=False) as session:
        rows = session.execute(query).all()
    failures = {}
    for operator, ended_at, *fields in rows:
        task = TaskKey(*fields)
        if operator in GATE_OPERATORS or (task.dag_id, task.task_id) in known:
            failures[task] = ended_at
    return failures
