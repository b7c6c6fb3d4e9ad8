"""What a gate leaves in XCom for the pages: a summary, and where the rest is.

Users can write XComs, and the API server opens the addresses in a record. So a record is signed, together with the
task instance that it belongs to, by the key that Airflow's workers and API server already share.
"""

import hmac
from collections import Counter
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ValidationError

from airflow_provider.signing import signature
from dq_ops import Report, Result, SuiteError

XCOM_KEY = "dq_record"

Gate = tuple[str, str, int]
"""A DAG, a task and a map index: what stays the same from run to run."""


class TaskKey(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    map_index: int

    @property
    def gate(self) -> Gate:
        return (self.dag_id, self.task_id, self.map_index)


class HistoryAddress(NamedTuple):
    """One of the two. The URL has no password."""

    conn_id: str | None = None
    url: str | None = None


class GateRecord(BaseModel):
    """It holds no cell values and no passwords, since all who may read XComs can read it."""

    try_number: int
    suite: str
    dataset: str
    partition: str | None
    run_id: str
    checked_at: datetime
    status: Literal["pass", "warn", "fail", "error"]
    verdict: str
    row_count: int | None
    marks: Counter[str]
    problems: list[Result]
    more_problems: int = 0
    owner: str | None = None
    runbook: str | None = None
    saved_at: str | None = None
    """The address of the report in JSON."""
    history: HistoryAddress | None = None
    lacks_history: bool = False
    """Whether the gate could have been given one. A replay, for example, takes none."""

    @property
    def blocked(self) -> bool:
        return self.status in ("fail", "error")

    def is_of(self, report: Report) -> bool:
        """A later run, perhaps of another DAG, may have put its own report in the same place."""
        return all(getattr(self, name) == getattr(report, name) for name in ("suite", "run_id", "checked_at"))

    def signed(self, task: TaskKey) -> dict[str, str]:
        """The record is text, since a database may reorder and reformat JSON."""
        text = self.model_dump_json(exclude_defaults=True)
        return {"record": text, "signature": signature(XCOM_KEY, *task, text)}

    @classmethod
    def opened(cls, xcom: Any, task: TaskKey) -> Self | None:
        """None unless a gate signed it for this task."""
        try:
            if hmac.compare_digest(xcom["signature"], signature(XCOM_KEY, *task, xcom["record"])):
                return cls.model_validate_json(xcom["record"])
        except (KeyError, TypeError, ValidationError, SuiteError):  # an XCom may be any JSON
            pass
        return None
