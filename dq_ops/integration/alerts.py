"""For a caller that sends the alert itself, once its retries are over."""

from dq_ops.reporters.alerting import alert, failure_digest, only_warning, reason
from dq_ops.reporters.delivery import unchecked, was_delivered
from dq_ops.reporters.routing import recipients
from dq_ops.run.recorder import record_failure

__all__ = [
    "alert",
    "failure_digest",
    "only_warning",
    "reason",
    "recipients",
    "record_failure",
    "unchecked",
    "was_delivered",
]
