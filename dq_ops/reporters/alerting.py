"""Telling people of a failure once, and of the recovery."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dq_ops.model.errors import DqError
from dq_ops.model.origin import Origin
from dq_ops.model.past import is_clock_reading
from dq_ops.model.report import Result
from dq_ops.reporters.base import Reporter
from dq_ops.reporters.routing import Recipient, failures_for, reporters_of
from dq_ops.reporters.views import Report

if TYPE_CHECKING:
    from dq_ops.history.alert_log import AlertLog

log = logging.getLogger(__name__)
Warn = Callable[[str], Any]
NO_MEMORY = "the history cannot keep track of alerts, so one may be repeated"


def reason(error: BaseException) -> str:
    """The text of anybody else's error may hold a cell value or a password."""
    return str(error) if isinstance(error, DqError) else f"unexpected {type(error).__name__}"


@contextmanager
def only_warning(warn: Warn, what: str = "an alert was not sent") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(f"{what}: {reason(error)}")


@dataclass(frozen=True)
class Gate:
    """What a history remembers alerts under: a suite on a dataset, or an orchestrator's step."""

    history: Any
    names: tuple[str | int, ...]
    is_partitioned: bool

    def partition_of(self, report: Report) -> str:
        """Runs without a partition share the empty one."""
        if not self.is_partitioned or report.partition is None or is_clock_reading(report.partition):
            return ""
        return report.partition

    def alert_log(self, report: Report) -> "AlertLog":
        from dq_ops.history.alert_log import AlertLog  # SQLAlchemy is slow to import
        from dq_ops.history.entries import Entries

        return AlertLog(Entries(self.history).store, json.dumps(self.names), self.partition_of(report))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _finding(result: Result) -> list[object]:
    groups = sorted(repr(each.group) for each in result.groups)
    if result.rule == "freshness" and result.status == "fail":  # the same data is older at each look
        return [result.name, result.failed_groups, groups]
    return [result.name, result.status, result.message, result.failed, result.evaluated, groups]


def failure_digest(report: Report) -> str:
    """The same for the same failure. It may be shown, since no cell value goes into it."""
    shown = report.without_cells()
    blocking = [result for result in shown.results if result.blocks]
    return _digest([_finding(result) for result in [*blocking, *shown.causes()]])


def _failure(failures: Sequence[Result], report: Report, gate: Gate | None) -> str:
    """The same for the same failure."""
    if not failures:
        return ""
    # Without a partition, nothing else tells tomorrow's load from a retry of today's.
    day = report.checked_at.date().isoformat() if gate and not gate.partition_of(report) else None
    return _digest(report.dataset, day, [_finding(result) for result in failures])


def _keys(reporters: Sequence[Reporter]) -> list[str]:
    """One for each, which is the same in every run."""
    addresses = [reporter.address() for reporter in reporters]
    return [_digest(address, addresses[:n].count(address)) for n, address in enumerate(addresses)]


def _with_first(failures: Sequence[Result], report: Report) -> Report:
    """A long alert is cut short, and must keep what its reader owns."""
    own = {result.name for result in failures}
    return report.model_copy(update={"results": sorted(report.results, key=lambda result: result.name not in own)})


def send_alerts(given: Sequence[Recipient], report: Report, gate: Gate | None, warn: Warn = log.error) -> bool:
    """Says whether all who must hear of it now have. Only what was delivered is remembered.

    It never raises, and one reporter's outage does not stop the next.
    """
    reporters = reporters_of(given)
    if not reporters:
        return True
    shown = report.without_cells()
    memory = None
    told = {}
    with only_warning(warn, NO_MEMORY):
        if gate is not None:
            opened = gate.alert_log(report)
            told = opened.told()
            memory = opened

    untold = 0
    for reporter, key in zip(reporters, _keys(reporters), strict=True):
        failures = failures_for(reporter, report, given) if report.blocked else []
        failure = _failure(failures, report, gate)
        is_recovery = key in told and not report.blocked
        if told.get(key, "") == failure and not is_recovery:
            continue
        untold += 1
        with only_warning(warn):
            if is_recovery:
                reporter.recovered(shown)
            elif failures:
                reporter.send(_with_first(failures, shown))
            untold -= 1
            with only_warning(warn, NO_MEMORY):
                if memory is not None and is_recovery:
                    memory.forget(key)
                elif memory is not None:  # also when theirs is mended and another's still blocks
                    memory.note(key, failure)
    return untold == 0


def alert(
    given: Sequence[Recipient],
    report: Report,
    link: str | None,
    warn: Warn = log.error,
    history: Any = None,
    origin: Origin | None = None,
    next_step: str | None = None,
) -> bool:
    """For the outcome of an orchestrator's step, whether or not it is blocked. Says whether all were told."""
    gate = None
    if history is not None and origin is not None:
        gate = Gate(history, (origin.pipeline, origin.step, origin.map_index), origin.is_partitioned)
    shown = report.model_copy(update={"link": link, "next_step": next_step})
    return send_alerts(given, shown, gate, warn)
