"""An approval that has not led to a verdict yet. It outlives an outage and its retries, but not a clear."""

import hmac
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from airflow.sdk import Context, conf
from pydantic import TypeAdapter

from airflow_provider.approval.answer import Answer
from airflow_provider.approval.failure import Failure

KEY = "dq_approval"


@dataclass(frozen=True)
class Approval:
    answer: Answer
    failure: Failure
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
    """Users can edit a task's state, and must not approve in another's name. Every clear raises `max_tries`."""
    ti = context["ti"]
    message = json.dumps([KEY, ti.dag_id, ti.run_id, ti.task_id, ti.map_index, ti.max_tries, text])
    secret = conf.get_mandatory_value("api", "secret_key")
    return hmac.new(secret.encode(), message.encode(), "sha256").hexdigest()
