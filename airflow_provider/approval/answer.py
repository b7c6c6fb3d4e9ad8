"""What a person answered. Who and when are Airflow's own record, and never a field of the form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from dq_ops.integration import listed, printable

APPROVE, REJECT = "Approve", "Reject"
LONGEST_REASON = 1000

Approvers = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


def as_users(approvers: Approvers | None) -> list[dict[str, str]]:
    """As Airflow takes them. An empty list stands for anyone who may answer the DAG's forms."""
    if approvers is None:
        return []
    users = []
    for each in [approvers] if isinstance(approvers, Mapping) else listed(approvers):
        user = each if isinstance(each, Mapping) else {"id": each, "name": each}
        if not (user.get("id") and user.get("name")):
            raise ValueError('each of `approvers` is a user\'s id, or a mapping such as {"id": "7", "name": "ana"}')
        users.append({"id": str(user["id"]), "name": str(user["name"])})
    if not users:
        raise ValueError("`approvers` names nobody; leave it out to let anyone answer who may edit the DAG")
    return users


@dataclass(frozen=True)
class Answer:
    choice: list[str]
    by: str
    user_id: str
    at: datetime
    reason: str
    load_rows: bool
    new_level: bool

    @classmethod
    def read(cls, event: Mapping[str, Any]) -> Self | None:
        """None unless a logged-in user has answered. Airflow does not hold the fields to the form's schema."""
        user = event.get("responded_by_user")
        if not user:
            return None
        fields = event["params_input"] or {}
        reason = fields.get("reason")
        return cls(
            choice=list(event["chosen_options"]),
            by=user["name"],
            user_id=user["id"],
            at=event["responded_at"],
            reason=reason.strip()[:LONGEST_REASON] if isinstance(reason, str) else "",
            load_rows=fields.get("load_rows") is True,
            new_level=fields.get("new_level") is True,
        )

    def objection(self, approvers: Approvers | None) -> str | None:
        """Why this is no approval, if it is none."""
        if self.choice != [APPROVE]:
            return printable(f"Rejected by {self.by}: {self.reason or 'no reason was given'}")
        if not any(character.isalnum() for character in self.reason):
            return printable(f"Not approved, since {self.by} gave no reason. Clear the task to be asked again.")
        # Airflow goes by the list that the form first had, which the DAG may have changed since.
        allowed = [user["id"] for user in as_users(approvers)]
        if allowed and self.user_id not in allowed:
            return printable(f"Not approved, since {self.by} is not one of the gate's `approvers`.")
        return None
