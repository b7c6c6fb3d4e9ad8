"""The end of a run: its report goes to `report_to`, and if it is blocked, one alert to each of `alert_to`."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from dq_ops.engine.options import listed, saved_to
from dq_ops.model.errors import DqError, SuiteError
from dq_ops.model.report import Report, Result
from dq_ops.model.storage import without_secrets
from dq_ops.reporters.base import Reporter
from dq_ops.reporters.formats import format_of
from dq_ops.reporters.links import link_to

log = logging.getLogger(__name__)


def reason(error: BaseException) -> str:
    """The text of anybody else's error may hold a cell value or a password."""
    return str(error) if isinstance(error, DqError) else f"unexpected {type(error).__name__}"


def _name(given: Any) -> str | None:
    if isinstance(given, str | os.PathLike):
        return without_secrets(given)
    # Not getattr, with which a frame would give its column of that name.
    known = given if isinstance(given, Mapping) else getattr(given, "__dict__", {})
    return next((known[key] for key in ("name", "table") if isinstance(known.get(key), str)), None)


def unchecked(why: str, data: Any, suite: Any, options: Mapping[str, Any]) -> Report:
    """The report of a run that stopped before it had one. It is only ever sent as an alert."""
    clock, name = datetime.now(UTC), _name(suite) or "suite"
    return Report(
        suite=name,
        suite_hash="",
        dataset=_name(options.get("dataset")) or _name(data) or name,
        partition=None if options.get("partition") is None else str(options["partition"]),
        run_id=str(options.get("run_id") or uuid.uuid4()),
        engine="",
        checked_at=clock,
        now=clock,
        row_count=None,
        bad_row_count=None,
        results=[Result(name="gate", rule="gate", dimension="validity", status="error", message=why)],
    )


def recipients(alert_to: Any) -> list[Reporter]:
    """An address that cannot be right raises, so that it is not found out on the night of the first alert."""
    if not listed(alert_to):
        return []
    from dq_ops.reporters.alerts import as_reporter  # SMTP and TLS are slow to import

    return [as_reporter(each) for each in listed(alert_to)]


@contextmanager
def only_warning(warn: Callable[[str], Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(f"an alert was not sent: {reason(error)}")


def alert(reporters: list[Reporter], report: Report, link: str | None, warn: Callable[[str], Any] = log.error) -> None:
    """Never raises, and one reporter's outage does not stop the next."""
    for reporter in reporters:
        with only_warning(warn):
            reporter.send(report.without_cells().model_copy(update={"link": link}))


class Delivery:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        self.report: Report | None = None
        self.link: str | None = None

    def send(self, report: Report) -> Report:
        """Files come first, so that no link leads to one that is not there."""
        self.report, targets = report, self.options.get("report_to")
        for target in saved_to(targets):
            report.write(target, self.options.get("history"))
        self.link = link_to(targets, self.options.get("report_url"))
        for reporter in (target for target in listed(targets) if hasattr(target, "send")):
            reporter.send(report.model_copy(update={"link": self.link}))
        return report


@contextmanager
def delivering(data: Any, suite: Any, options: Mapping[str, Any]) -> Iterator[Delivery]:
    """However the run ends, each of `alert_to` hears of it at most once."""
    reporters, delivery = recipients(options.get("alert_to")), Delivery(options)
    try:
        for target in saved_to(options.get("report_to")):
            if callable(target):
                raise SuiteError("`report_to` takes a path, a URL or a dq.Reporter, and not a function")
            format_of(target)
        yield delivery
    except Exception as error:
        if reporters and (delivery.report is None or not delivery.report.blocked):
            after = "" if delivery.report is None else "the data passed, and any rows were published, but then: "
            delivery.report = unchecked(after + reason(error), data, suite, options)
        raise
    finally:
        if delivery.report is not None and delivery.report.blocked:
            alert(reporters, delivery.report, delivery.link)
