"""Waiting for data that is both there and good."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseSensorOperator, Context, PokeReturnValue, conf
from airflow.sdk.exceptions import AirflowFailException, AirflowSensorTimeout

from airflow_provider.arrival import Arrival
from airflow_provider.checking import CheckingOperator
from airflow_provider.locations import as_text, is_path
from airflow_provider.run import origin_of
from airflow_provider.waivers import could_not_run
from dq_ops import DataChangedError, DataNotFoundError, SuiteError
from dq_ops.integration import without_useless_retries

if TYPE_CHECKING:
    from dq_ops import Suite

LAST_SEEN = "dq_last_seen"


class DataQualitySensor(CheckingOperator, BaseSensorOperator):
    """Waits while the data is absent, changing, unmarked or failing a rule. A rule that cannot run fails it at once.

    Args:
        marker: A file that must be there first: a name in the data's folder, such as `_SUCCESS`, or a path or URL.
        stable_for: How long the files must stay unchanged, as a duration or in seconds. `data` must be a path.
        deferrable: Wait in the triggerer, which must see the same storage. By default, as Airflow is configured.
    """

    template_fields: Sequence[str] = (*CheckingOperator.template_fields, "marker", "stable_for")

    _obstacle: str | None = "no look at the data succeeded"
    _deadline: float | None = None

    def __init__(
        self,
        *,
        marker: Any = None,
        stable_for: timedelta | str | float = 0,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.marker = marker
        self.stable_for = stable_for
        self.deferrable = deferrable

    def execute(self, context: Context) -> Any:
        self._deadline = self._deadline or time.time() + self.timeout
        try:
            return super().execute(context)
        except AirflowSensorTimeout:
            raise AirflowSensorTimeout(f"Gave up after {self.timeout:g} seconds: {self._obstacle}") from None

    def resume(self, context: Context, event: dict[str, Any]) -> Any:
        self._deadline = event["deadline"]
        self._remember(Arrival(**event["arrival"]), context)
        return self.execute(context)

    def poke(self, context: Context) -> PokeReturnValue:
        self.outcome = None
        with without_useless_retries(AirflowFailException):
            suite, arrival = self.load_suite(context), self._arrival(context)
            self._obstacle = arrival.obstacle() or self._check(suite, arrival, context)
        if self.outcome is not None and not self._obstacle:
            return PokeReturnValue(True, self.outcome.brief())
        self._remember(arrival, context)
        self.log.info("Waiting: %s", str(self._obstacle).partition("\n")[0])
        if self.deferrable:
            self._defer(arrival)
        return PokeReturnValue(False)

    def _check(self, suite: "Suite", arrival: Arrival, context: Context) -> str | None:
        """What is still wrong, if anything."""
        from dq_ops.integration.running import run

        try:
            keywords = self.keywords(context)
            data = self.load_data(context)
            report = run("check", data, suite, keywords, watching=arrival.watching, origin=origin_of(context)).report
        except (DataNotFoundError, DataChangedError) as error:
            return str(error)
        self.announce(report, context, saved_at=keywords["report_to"])
        if could_not_run(report):
            self.block(report)
        return report.explain() if report.blocked else None

    def _arrival(self, context: Context) -> Arrival:
        from dq_ops.integration.files import is_lake_table

        data = self.locate(self.data, context) if is_path(self.data) else None
        path = None if data is None or is_lake_table(data) else as_text(data)
        marker = as_text(self.locate(self.marker, context)) if is_path(self.marker) else None
        seen: Any = context["task_state_store"].get(LAST_SEEN, {})
        return Arrival(path, marker, _seconds(self.stable_for), **seen)

    def _remember(self, arrival: Arrival, context: Context) -> None:
        context["task_state_store"].set(LAST_SEEN, {"fingerprint": arrival.fingerprint, "since": arrival.since})

    def _defer(self, arrival: Arrival) -> None:
        from airflow_provider.triggers import ArrivalTrigger

        if self._deadline is None or time.time() >= self._deadline:
            raise AirflowSensorTimeout
        self.defer(trigger=ArrivalTrigger(asdict(arrival), self.poke_interval, self._deadline), method_name="resume")


def _seconds(given: timedelta | str | float) -> float:
    from dq_ops.integration.running import as_duration

    try:
        return given if isinstance(given, int | float) else as_duration(given).total_seconds()
    except ValueError as error:
        raise SuiteError(f"`stable_for`: {error}") from None
