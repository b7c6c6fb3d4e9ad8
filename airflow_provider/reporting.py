"""What every gate does with its report: the log, XCom, asset events, the link and lineage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from airflow.sdk import Asset, BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider.links import ReportLink, browser_url
from airflow_provider.locations import LOCATION_FIELDS, for_templating
from dq_ops.model.errors import DataError, DataNotFoundError, SuiteError
from dq_ops.model.storage import without_secrets

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors.base import OperatorLineage

    from dq_ops.model.report import Report

SUMMARY = "dq_summary"
"""The key of the summary, in XCom and in an asset event's `extra`."""


@contextmanager
def no_vain_retries() -> Iterator[None]:
    """An outage, and data that is not there yet, raise as they are, so that Airflow tries again."""
    try:
        yield
    except DataNotFoundError:
        raise
    except (SuiteError, DataError) as error:
        raise AirflowFailException(str(error)) from None


class ReportingOperator(BaseOperator):
    template_fields: Sequence[str] = ("report_url",)
    operator_extra_links = (ReportLink(),)
    ui_color = "#d7ecd9"

    # Airflow reads these after `execute`, in the same process, even if that never ran.
    report_link = ""
    _report: "Report | None" = None

    def __init__(self, *, report_url: str | None = None, log_samples: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.report_url = report_url
        self.log_samples = log_samples

    def __setattr__(self, key: str, value: Any) -> None:
        # Here and not in __init__, since rendering may turn an XCom into a frame.
        super().__setattr__(key, for_templating(value) if key in LOCATION_FIELDS else value)

    def announce(self, report: "Report", context: Context, saved_at: object = None) -> dict[str, Any]:
        """Returns the summary. It is pushed here, since a task that raises has no return value."""
        self._report, summary = report, report.brief()
        self.report_link = (self.report_url or browser_url(saved_at)) if saved_at else ""
        self._log_report(report)
        if saved_at:
            self.log.info("The full report is at %s", without_secrets(saved_at))
        if self.do_xcom_push:
            context["ti"].xcom_push(SUMMARY, summary)
        for outlet in self.outlets:
            if isinstance(outlet, Asset):
                context["outlet_events"][outlet].extra[SUMMARY] = summary
        return summary

    def _log_report(self, report: "Report") -> None:
        for note in report.notes:
            self.log.warning("%s", note)
        for kind, target in report.outputs.items():
            self.log.info("The %s rows were written to %s", kind, target)
        (self.log.error if report.blocked else self.log.info)("%s", report.explain())
        for result in report.problems() if self.log_samples else ():
            for sample in result.samples:
                self.log.info("Sample of %s: %s", result.name, sample)

    def block(self, report: "Report") -> NoReturn:
        raise AirflowFailException(report.explain())

    def get_openlineage_facets_on_complete(self, task_instance: object) -> "OperatorLineage[Any, Any]":
        """Airflow's listener calls this after a failure too."""
        from airflow.providers.openlineage import conf
        from airflow.providers.openlineage.extractors.base import OperatorLineage

        from dq_ops.lineage.datasets import inputs, outputs

        if self._report is None:
            return OperatorLineage()
        namespace = conf.namespace()
        return OperatorLineage(inputs=[*inputs(self._report, namespace)], outputs=[*outputs(self._report, namespace)])
