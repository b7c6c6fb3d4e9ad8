"""What every gate does with its report: the log, XCom, asset events, the link and lineage."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import Asset, BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider.alerts import tell_failure, tell_verdict
from airflow_provider.links import ReportLink
from airflow_provider.locations import LOCATION_FIELDS, for_templating
from dq_ops.integration import printable, without_secrets

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors.base import OperatorLineage

    from dq_ops import Report

SUMMARY = "dq_summary"
"""The key of the summary, in XCom and in an asset event's `extra`."""


class ReportingOperator(BaseOperator):
    """Tells of a report: in the log, in XCom and to whoever is to be alerted.

    Args:
        report_url: The web address at which a browser finds the saved report.
        log_samples: Also log samples of the failing rows, which are cell values.
        alert_to: SMTP or webhook URLs, or reporters, to tell when the gate ends blocked.
        alert_conn_id: The same as SMTP, Slack webhook or HTTP Connections: one, a list, or a mapping by owner.
        alert_emails: Who gets the mail of an SMTP Connection.
    """

    template_fields: Sequence[str] = ("report_url",)
    operator_extra_links = (ReportLink(),)
    ui_color = "#d7ecd9"

    # Airflow reads these after `execute`, in the same process, even if that never ran.
    report_link: str | None = None
    outcome: "Report | None" = None
    has_alerted = False

    def __init__(
        self,
        *,
        report_url: str | None = None,
        log_samples: bool = False,
        alert_to: Any = None,
        alert_conn_id: str | Sequence[Any] | Mapping[str, Any] | None = None,
        alert_emails: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        if alert_emails and not alert_conn_id:
            raise ValueError("`alert_emails` needs an SMTP Connection in `alert_conn_id`")
        super().__init__(**kwargs)
        self.report_url = report_url
        self.log_samples = log_samples
        self.alert_to = alert_to  # not templated, since the UI would show its secret
        self.alert_conn_id = alert_conn_id
        self.alert_emails = alert_emails
        if alert_to or alert_conn_id:
            self.tell_of_the_end()

    def tell_of_the_end(self) -> None:
        """Airflow calls one of these when the task has ended, and none for a poke or a try that will be repeated."""
        if tell_failure not in self.on_failure_callback:
            self.on_failure_callback = [*self.on_failure_callback, tell_failure]
            self.on_skipped_callback = [*self.on_skipped_callback, tell_verdict]
            self.on_success_callback = [*self.on_success_callback, tell_verdict]

    def history_in_use(self, context: Context) -> Any:
        return None

    def __setattr__(self, key: str, value: Any) -> None:
        # Here and not in __init__, since rendering may turn an XCom into a frame.
        if key == "report_to" and isinstance(value, list | tuple):
            value = [for_templating(target) for target in value]
        super().__setattr__(key, for_templating(value) if key in LOCATION_FIELDS else value)

    def announce(self, report: "Report", context: Context, saved_at: object = None) -> dict[str, Any]:
        """Returns the summary. It is pushed here, since a task that raises has no return value."""
        from airflow_provider.ui.recording import record_for_pages
        from dq_ops.integration import link_to, saved_to
        from dq_ops.integration.alerts import was_delivered

        self.outcome, summary, places = report, report.brief(), saved_to(saved_at if was_delivered(report) else None)
        self.report_link = link_to(places, self.report_url) if places else None
        self._log_report(report)
        for place in places:
            self.log.info("The full report is at %s", without_secrets(place))
        if self.do_xcom_push:
            context["ti"].xcom_push(SUMMARY, summary)
        for outlet in self.outlets:
            if isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra[SUMMARY] = summary
        history, history_conn_id = getattr(self, "history", None), getattr(self, "history_conn_id", None)
        record_for_pages(report, context, saved_at=places, history=history, history_conn_id=history_conn_id)
        return summary

    def _log_report(self, report: "Report") -> None:
        for note in report.notes:
            self.log.warning("%s", printable(note))
        (self.log.error if report.blocked else self.log.info)("%s", report.explain())
        for result in report.reasons() if self.log_samples else ():
            for sample in result.samples:
                self.log.info("Sample of %s: %s", result.name, sample)

    def block(self, report: "Report", why: str | None = None) -> NoReturn:
        raise AirflowFailException(f"{why}\n{report.explain()}" if why else report.explain())

    def get_openlineage_facets_on_complete(self, task_instance: object) -> "OperatorLineage[Any, Any]":
        """Airflow's listener calls this after a failure too."""
        from airflow.providers.openlineage import conf
        from airflow.providers.openlineage.extractors.base import OperatorLineage

        from dq_ops.integration.lineage import inputs, outputs

        if self.outcome is None:
            return OperatorLineage()
        namespace = conf.namespace()
        return OperatorLineage(inputs=[*inputs(self.outcome, namespace)], outputs=[*outputs(self.outcome, namespace)])
