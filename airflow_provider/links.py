"""The button on a task's page that opens its saved report."""

from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow.sdk import BaseOperator, BaseOperatorLink

from dq_ops.model.storage import without_secrets

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

WEB_ADDRESSES = {
    "http": "http://{host}/{key}",
    "https": "https://{host}/{key}",
    "s3": "https://console.aws.amazon.com/s3/object/{host}?prefix={key}",
    "gs": "https://storage.cloud.google.com/{host}/{key}",
}


def browser_url(location: object) -> str:
    """Empty if there is none: Airflow shows only web links, so a worker's own disk cannot have one."""
    scheme, _, rest = without_secrets(location).partition("://")
    host, _, key = rest.partition("/")
    return WEB_ADDRESSES.get(scheme, "").format(host=host, key=key if scheme.startswith("http") else quote(key))


class ReportLink(BaseOperatorLink):
    name = "Quality report"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        return getattr(operator, "report_link", "")
