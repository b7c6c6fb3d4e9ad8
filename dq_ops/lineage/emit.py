"""Reports a check, if lineage is configured, without ever holding up or changing its verdict."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dq_ops.model.job import Job
from dq_ops.model.report import ReportData

PATIENCE = 5.0  # seconds
log = logging.getLogger(__name__)


def is_configured() -> bool:
    """With no configuration the client would print the events, and importing it takes a while."""
    prefixes = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
    files = map(os.path.expanduser, ("openlineage.yml", "~/.openlineage/openlineage.yml"))
    in_environment = any(os.environ.get(name) for name in os.environ if name.startswith(prefixes))
    return in_environment or any(map(os.path.isfile, files))


@contextmanager
def _only_warning() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its text may hold the URL's credentials
        log.warning("lineage was not sent: %s", type(error).__name__)


def emit(report: ReportData, job: bool | Job) -> None:
    """Never raises, and never waits long."""
    with _only_warning():
        if job is False or not is_configured():
            return
        if not isinstance(job, Job):
            job = Job(f"dq-ops.{report.suite}")
        # Importing and building come before the clock starts, so that a busy machine loses no events.
        from dq_ops.lineage.client import THREAD, send
        from dq_ops.lineage.events import events

        arguments = (events(report, job), PATIENCE)
        sender = threading.Thread(target=_only_warning()(send), args=arguments, name=THREAD, daemon=True)
        sender.start()
        sender.join(PATIENCE)
        if sender.is_alive():
            log.warning("lineage was not sent within %g seconds", PATIENCE)
