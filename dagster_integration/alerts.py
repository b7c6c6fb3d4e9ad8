"""One alert for a gate that has ended blocked, however often its step and its run are retried."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dagster as dg

from dq_ops import Report, Suite
from dq_ops.integration import Options, link_to, listed
from dq_ops.integration import alerts as delivery

ALERTED_TAG, RETRY_TAG = "dq_ops/alerted", "dagster/retry_number"


class Alerts:
    def __init__(self, step: dg.OpExecutionContext, asset: dg.AssetKey, suite: Suite, alert_to: Any) -> None:
        self.step, self.asset, self.suite = step, asset, suite
        given = [(to.get_value() or "") if isinstance(to, dg.EnvVar) else to for to in listed(alert_to)]
        self.reporters = delivery.recipients(given)

    def judged(self, report: Report, options: Mapping[str, Any]) -> None:
        if report.blocked:
            link = link_to(options.get("report_to"), options.get("report_url"))
            self._send(report, link if delivery.was_delivered(report) else None)

    @contextmanager
    def if_stopped(self, options: Mapping[str, Any]) -> Iterator[None]:
        """An error is told only when the step has no retry left."""
        try:
            yield
        except Exception as error:
            is_final = isinstance(error, dg.Failure) and not error.allow_retries
            policy = self.step.get_step_execution_context().op_retry_policy
            if is_final or policy is None or self.step.retry_number >= policy.max_retries:
                partition = None if options.get("partition") is None else str(options["partition"])
                run = Options(dataset=self.asset.to_user_string(), run_id=self.step.run.run_id, partition=partition)
                why = str(error) if is_final else delivery.reason(error)
                self._send(delivery.unchecked(why, None, self.suite, run), None)
            raise

    def _send(self, report: Report, link: str | None) -> None:
        """Dagster's automatic retries of a whole run share their first run's tag; a re-execution by hand is news."""
        if not self.reporters:
            return
        run, instance, warn = self.step.run, self.step.instance, self.step.log.error
        first, tag = run.root_run_id or run.run_id, f"{ALERTED_TAG}.{self.step.op_handle}"
        with delivery.only_warning(warn):
            if RETRY_TAG in run.tags and tag in (instance.get_run_by_id(first) or run).tags:
                return
            delivery.alert(self.reporters, report, link, warn)
            instance.add_run_tags(first, {tag: "true"})
