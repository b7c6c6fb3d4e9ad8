"""Sends a report through openlineage-python, as its usual configuration says."""

import logging
import os
import threading
from pathlib import Path

from dq_ops.model.job import Job
from dq_ops.model.report import Report

PATIENCE = 5.0  # seconds
log = logging.getLogger(__name__)


def is_configured() -> bool:
    """With no configuration the client would print the events, and importing it takes a while."""
    prefixes = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
    files = (Path("openlineage.yml"), Path("~/.openlineage/openlineage.yml").expanduser())
    return any(name.startswith(prefixes) and os.environ[name] for name in os.environ) or any(map(os.path.isfile, files))


def emit(report: Report, job: Job) -> None:
    """Never raises, and never waits long: an outage of lineage changes no verdict."""
    if not is_configured():
        return

    def try_to_send() -> None:
        try:
            from dq_ops.lineage.events import send

            send(report, job, PATIENCE)
        except Exception as error:  # its text may hold the URL's credentials
            log.warning("lineage was not sent: %s", type(error).__name__)

    sender = threading.Thread(target=try_to_send, name="dq-ops-lineage", daemon=True)
    sender.start()
    sender.join(PATIENCE)
    if sender.is_alive():
        log.warning("lineage was not sent within %g seconds", PATIENCE)
