"""For a caller that sends the alert itself, once its retries are over."""

from dq_ops.reporters.delivery import alert, only_warning, reason, recipients, unchecked, was_delivered

__all__ = ["alert", "only_warning", "reason", "recipients", "unchecked", "was_delivered"]
