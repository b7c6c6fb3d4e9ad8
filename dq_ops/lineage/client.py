"""Sends events through openlineage-python, as its usual configuration says."""

import logging
from collections.abc import Iterable

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import RunEvent

from dq_ops.storage.secrets import without_secrets

THREAD = "dq-ops-lineage"
LOGGERS = ("openlineage.client", "httpx")


def _hide_credentials(record: logging.LogRecord) -> bool:
    """The client logs its URL, password and all, and so do the errors that it quotes."""
    message = record.getMessage()
    safe = without_secrets(message)
    if record.threadName == THREAD or safe != message:  # some transports send from threads of their own
        record.msg, record.args, record.exc_info = safe, None, None
    return True


def send(events: Iterable[RunEvent], patience: float) -> None:
    # A logger's filter does not reach its children, so each needs its own.
    for name in [name for name in list(logging.root.manager.loggerDict) if name.startswith(LOGGERS)]:
        logging.getLogger(name).addFilter(_hide_credentials)
    client = OpenLineageClient()
    # A configuration that names no transport falls back to the console, which nobody asked for.
    if client.transport.kind != "console" or (client.config.transport or {}).get("type"):
        for event in events:
            client.emit(event)
    client.close(patience)
