"""The end of a run: its report goes to `report_to`, and its verdict to those in `alert_to` who must hear of it."""

import logging
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from dq_ops.model.errors import DataChangedError, SuiteError
from dq_ops.model.report import Result
from dq_ops.model.text import printable
from dq_ops.options import Options, saved_to
from dq_ops.reporters.alerting import Gate, reason, send_alerts
from dq_ops.reporters.base import Reporter
from dq_ops.reporters.formats import format_of
from dq_ops.reporters.links import link_to
from dq_ops.reporters.routing import recipients
from dq_ops.reporters.views import Report
from dq_ops.storage.places import is_part_of
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import refuse_unknown_prefix
from dq_ops.suite.model import Suite

log = logging.getLogger(__name__)
UNDELIVERED = "the report did not reach one of `report_to`"


def _name(given: Any) -> str | None:
    if isinstance(given, str | os.PathLike):
        return without_secrets(given)
    # Not getattr, with which a frame would give its column of that name.
    known = given if isinstance(given, Mapping) else getattr(given, "__dict__", {})
    return next((known[key] for key in ("name", "table") if isinstance(known.get(key), str)), None)


def unchecked(why: str, data: Any, suite: Any, options: Options) -> Report:
    """The report of a run that stopped before it had one."""
    clock, name = datetime.now(UTC), _name(suite) or "suite"
    report = Report(
        suite=name,
        suite_hash="",
        dataset=options.dataset or _name(data) or name,
        partition=options.partition,
        run_id=options.run_id or str(uuid.uuid4()),
        engine="",
        checked_at=clock,
        now=clock,
        row_count=None,
        bad_row_count=None,
        results=[Result(name="gate", rule="gate", dimension="validity", status="error", message=why)],
    )
    return report.owned_by(suite.owner, suite.runbook) if isinstance(suite, Suite) else report


def _refuse_unless_usable(target: Any) -> None:
    if isinstance(target, Reporter):
        return
    if callable(target) or hasattr(target, "send"):
        raise SuiteError("`report_to` takes a path, a URL or an instance of dq.Reporter, and not a function or a class")
    if re.match(r"smtps?://|https?://[^?]*/[^./?]*(\?|$)", str(target)):  # any later error would repeat its secret
        raise SuiteError("`report_to` takes a file's URL, with its suffix; a webhook or SMTP URL belongs in `alert_to`")
    refuse_unknown_prefix(target)
    format_of(target)


def files_only(options: Options) -> list[Any]:
    """The `report_to` of a profile or a scan. A wrong one is refused before the long work."""
    for target in options.report_to:
        if isinstance(target, Reporter):
            raise SuiteError("a reporter takes only the report of a check; give `report_to` a path or a URL")
        _refuse_unless_usable(target)
    return options.report_to


class Delivery:
    def __init__(self, options: Options, suite: Any) -> None:
        self.options, self.targets = options, options.report_to
        self.suite = suite
        """As it was given, until the run has loaded it."""
        self.report: Report | None = None
        self.link: str | None = None

    def _try_each(self, report: Report, files: list[Any]) -> list[Exception]:
        """Files come first, so that no link leads to one that is not there."""
        saved, errors = [], []
        for target in files:
            try:
                report.write(target, self.options.history)
                saved.append(target)
            except Exception as error:
                errors.append(error)
        all_failed = bool(saved_to(self.targets)) and not saved
        self.link = None if all_failed else link_to(saved, self.options.report_url)
        for reporter in (target for target in self.targets if isinstance(target, Reporter)):
            try:
                reporter.send(report.model_copy(update={"link": self.link}))
            except Exception as error:
                errors.append(error)
        return errors

    def send(self, report: Report) -> Report:
        """A target's error is raised once the others have the report, but never in place of a blocked verdict."""
        errors = self._try_each(report, saved_to(self.targets))
        self.report = report
        if errors and not report.blocked:
            raise errors[0]
        return _noting(report, errors)

    def stopped(self, report: Report, in_use: list[Any]) -> None:
        """Replaces an earlier run's pass in the files, but no data; nor may a retry find this report as its data."""
        files = [file for file in saved_to(self.targets) if not any(is_part_of(file, each) for each in in_use)]
        self.options = replace(self.options, history=None)  # it may be what failed
        self.report = _noting(report, self._try_each(report, files))
        self.link = None  # the alert says all that the report does


def _noting(report: Report, errors: list[Exception]) -> Report:
    notes = [f"{UNDELIVERED}: {reason(error)}" for error in errors]
    for note in notes:
        log.error("%s", printable(note))
    return report.noting(notes)


def was_delivered(report: Report) -> bool:
    """If not, a link might lead to an earlier run's report."""
    return not any(note.startswith(UNDELIVERED) for note in report.notes)


@contextmanager
def delivering(
    data: Any, suite: Any, options: Options, gate: Callable[[], Gate | None] = lambda: None
) -> Iterator[Delivery]:
    """However the run ends, `report_to` gets a report, and each of `alert_to` hears of it at most once.

    `gate` says, once the run is over, what a history remembers its alerts under.
    """
    reporters, delivery = recipients(options.alert_to), Delivery(options, suite)
    try:
        for target in delivery.targets:
            _refuse_unless_usable(target)
    except SuiteError as error:
        send_alerts(reporters, unchecked(reason(error), data, suite, options), gate())
        raise
    try:
        yield delivery
    except DataChangedError:
        raise
    except Exception as error:
        if delivery.report is None:
            in_use = [data, suite, options.history, *options.refs.values(), options.good_to, options.bad_to]
            in_use.append(options.bad_from)
            delivery.stopped(unchecked(reason(error), data, delivery.suite, options), in_use)
        elif not delivery.report.blocked:
            why = f"the data passed, and any rows were published, but then: {reason(error)}"
            delivery.report = unchecked(why, data, delivery.suite, options)
        raise
    finally:
        if delivery.report is not None and reporters:
            send_alerts(reporters, delivery.report.model_copy(update={"link": delivery.link}), gate())
