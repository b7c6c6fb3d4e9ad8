"""Where a person finds a saved report."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dq_ops.options import saved_to
from dq_ops.storage.secrets import CREDENTIALS, without_secrets

WEB_ADDRESSES = {
    "http": "http://{host}/{key}",
    "https": "https://{host}/{key}",
    "s3": "https://console.aws.amazon.com/s3/object/{host}?prefix={key}",
    "gs": "https://storage.cloud.google.com/{host}/{key}",
}


def is_on_the_web(link: str | None) -> bool:
    return bool(link and link.startswith(("http://", "https://")))


def link_to(report_to: Any, report_url: str | None = None) -> str | None:
    """A web address if there is one, and otherwise the place itself. Of several formats, it is to the page."""
    if report_url:
        return re.sub(CREDENTIALS, "", report_url)
    if not (places := [without_secrets(target) for target in saved_to(report_to)]):
        return None
    place = next((each for each in places if each.lower().endswith((".html", ".htm"))), places[0])
    scheme, is_url, rest = place.partition("://")
    if scheme not in WEB_ADDRESSES:
        return place if is_url else str(Path(place).expanduser().absolute())
    host, _, key = rest.partition("/")
    return WEB_ADDRESSES[scheme].format(host=host, key=key if scheme.startswith("http") else quote(key))
