"""The button on a task's page that opens its saved report."""

from typing import TYPE_CHECKING

from airflow.sdk import BaseOperator, BaseOperatorLink

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey


class ReportLink(BaseOperatorLink):
    name = "Quality report"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        """Airflow shows only web links, so a report on a worker's own disk has none."""
        from dq_ops.integration import is_on_the_web

        link = getattr(operator, "report_link", None)
        return str(link) if is_on_the_web(link) else ""
