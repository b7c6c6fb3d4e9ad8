"""One alert for each part that has ended blocked, however often its step and its run are retried."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import dagster as dg

from dagster_integration.gate import GateFailure, for_run
from dagster_integration.parts import Part
from dq_ops import Report
from dq_ops.integration import Options
from dq_ops.integration import alerts as delivery

ALERTED_TAG, RETRY_TAG = "dq_ops/alerted", "dagster/retry_number"


class Alerts:
    def __init__(self, step: dg.OpExecutionContext) -> None:
        self.step = step
        self._first_run = step.run.root_run_id or step.run.run_id

    def recipients(self, part: Part) -> Sequence[Any]:
        return delivery.recipients(_resolved(for_run(part.gate.alert_to, part.context)))

    def judged(self, part: Part) -> None:
        """A pass is told only to those who heard of its failure."""
        self._send(part, part.report, part.link)

    @contextmanager
    def if_stopped(self, part: Part) -> Iterator[None]:
        """An error is told only when the step has no retry left."""
        try:
            yield
        except Exception as error:
            policy = self.step.get_step_execution_context().op_retry_policy
            if _is_final(error) or policy is None or self.step.retry_number >= policy.max_retries:
                self._send(part, _unchecked(part, part.options, why_stopped(error)), None)
            raise

    @cached_property
    def _earlier_tags(self) -> Mapping[str, str]:
        """Dagster's automatic retries of a whole run share their first run's tags; a re-execution by hand is news."""
        if RETRY_TAG not in self.step.run.tags:
            return {}
        first = self.step.instance.get_run_by_id(self._first_run) or self.step.run
        return first.tags

    def _tag(self, part: Part, report: Report) -> str:
        """It stands for this failure of this part, since a retry may fail in another way or on another day."""
        failure = f"{part.name} {delivery.failure_digest(report)}"
        return f"{ALERTED_TAG}.{self.step.op_handle}.{hashlib.sha256(failure.encode()).hexdigest()[:12]}"

    def _send(self, part: Part, report: Report, link: str | None) -> None:
        warn = self.step.log.error
        with delivery.only_warning(warn):
            reporters = self.recipients(part)
            if not reporters:
                return
            tag = self._tag(part, report)
            if report.blocked and tag in self._earlier_tags:
                return
            history = part.options.get("history")
            all_are_told = delivery.alert(reporters, report, link, warn, history=history, origin=part.origin)
            if report.blocked and all_are_told:
                self.step.instance.add_run_tags(self._first_run, {tag: "true"})


def record_stopped(parts: Sequence[Part], why: str) -> None:
    """Their step has failed, and not by a verdict of their own."""
    for part in parts:
        options = part.history_options()
        report = _unchecked(part, options, why)
        delivery.record_failure(options["history"], report, part.origin, part.context.log.error, unwritten=True)


def _resolved(given: Any) -> Any:
    if isinstance(given, dg.EnvVar):
        return given.get_value() or ""
    if isinstance(given, list | tuple):
        return [_resolved(each) for each in given]
    if isinstance(given, Mapping):
        return {owner: _resolved(each) for owner, each in given.items()}
    return given


def _is_final(error: BaseException | None) -> bool:
    return isinstance(error, dg.Failure) and not error.allow_retries


def why_stopped(error: BaseException | None) -> str:
    """Only our own errors are known to hold no cell value."""
    if error is None:
        return "the step failed"
    return str(error) if isinstance(error, GateFailure) else delivery.reason(error)


def _unchecked(part: Part, options: Mapping[str, Any], why: str) -> Report:
    partition = options.get("partition")
    run = Options(
        dataset=options.get("dataset") or part.key.to_user_string(),
        run_id=options.get("run_id") or part.context.run.run_id,
        partition=None if partition is None else str(partition),
    )
    return delivery.unchecked(why, None, part.gate.suite, run)
