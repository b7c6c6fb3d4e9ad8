"""The button on a task's page that opens its saved report."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from airflow.sdk import BaseOperator, BaseOperatorLink

from dq_ops.model.storage import without_secrets

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

CONSOLES = {
    "s3": "https://console.aws.amazon.com/s3/object/{bucket}?prefix={key}",
    "gs": "https://storage.cloud.google.com/{bucket}/{key}",
}


def browser_url(location: object) -> str:
    url = without_secrets(location)
    scheme, is_url, rest = url.partition("://")
    if not is_url:
        return Path(url).absolute().as_uri()
    bucket, _, key = rest.partition("/")
    return CONSOLES[scheme].format(bucket=bucket, key=quote(key)) if scheme in CONSOLES else url


class ReportLink(BaseOperatorLink):
    name = "Quality report"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        return getattr(operator, "report_link", "")
