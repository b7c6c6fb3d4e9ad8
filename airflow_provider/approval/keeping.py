"""An approval that has not led to a verdict yet. It outlives an outage and its retries, but not a clear."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from airflow.sdk import Context
from pydantic import TypeAdapter

from airflow_provider.approval.answer import Answer
from airflow_provider.approval.failure import Failure
from airflow_provider.signing import signature

KEY = "dq_approval"


@dataclass(frozen=True)
class Approval:
    answer: Answer
    failure: Failure
    seen: dict[str, list[str]]
    """Signatures of the rows and groups that failed."""
    now: datetime
    """Of the check that asked. By a later clock, stale data would always be worse than was approved."""

    def keep(self, context: Context) -> None:
        text = TypeAdapter(Approval).dump_json(self).decode()
        context["task_state_store"].set(KEY, {"approval": text, "signature": _signature(text, context)})

    @classmethod
    def kept(cls, context: Context) -> Self | None:
        stored: Any = context["task_state_store"].get(KEY)
        if not isinstance(stored, dict) or stored.get("signature") != _signature(stored.get("approval"), context):
            return None
        return TypeAdapter(cls).validate_json(stored["approval"])

    def forget(self, context: Context) -> None:
        context["task_state_store"].delete(KEY)


def _signature(text: object, context: Context) -> str:
    """Every clear raises `max_tries`, and so voids it."""
    ti = context["ti"]
    return signature(KEY, ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.max_tries, text)
