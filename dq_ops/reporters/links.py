"""Where a person finds a saved report."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from dq_ops.options import saved_to
from dq_ops.storage.secrets import CREDENTIALS, without_secrets
from dq_ops.storage.stores import open_store

WEB_ADDRESSES = {
    "http": "http://{host}/{key}",
    "https": "https://{host}/{key}",
    "s3": "https://console.aws.amazon.com/s3/object/{host}?prefix={key}",
    "gs": "https://storage.cloud.google.com/{host}/{key}",
}


def is_on_the_web(link: str | None) -> bool:
    return bool(link and link.startswith(("http://", "https://")))


def _is_at_amazon(target: Any) -> bool:
    """A report was just saved there, so the store has a client, which knows the endpoint however that was set."""
    with suppress(Exception):
        store, _ = open_store(target)
        return bool(re.search(r"\.amazonaws\.com$", urlsplit(store.s3.meta.endpoint_url).hostname or ""))
    return False


def link_to(report_to: Any, report_url: str | None = None) -> str | None:
    """A web address if there is one, and otherwise the place itself. Of several formats, it is to the page."""
    if report_url:
        return re.sub(CREDENTIALS, "", report_url)
    targets = saved_to(report_to)
    if not targets:
        return None
    pages = [each for each in targets if without_secrets(each).lower().endswith((".html", ".htm"))]
    target = (pages or targets)[0]
    place = without_secrets(target)
    scheme, is_url, rest = place.partition("://")
    if not is_url:
        return str(Path(place).expanduser().absolute())
    if scheme not in WEB_ADDRESSES or (scheme == "s3" and not _is_at_amazon(target)):
        return place
    host, _, key = rest.partition("/")
    return WEB_ADDRESSES[scheme].format(host=host, key=key if scheme.startswith("http") else quote(key))
