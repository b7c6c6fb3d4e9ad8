"""Which format to use, for a report, a profile, a scan or an overview. Each is imported only when it is wanted."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from dq_ops.model.errors import SuiteError, did_you_mean
from dq_ops.model.report import ReportData
from dq_ops.progress import in_notebook
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import open_store, put_whole, refuse_unknown_prefix, storage_errors

SUFFIXES = {
    "json": "json",
    "html": "html",
    "htm": "html",
    "md": "markdown",
    "xml": "junit",
    "csv": "csv",
    "jsonl": "log",
}
PAGES = ("html", "notebook", "zeppelin")
EXPORTS = ("markdown", "junit", "csv", "log")


def format_of(url: object) -> str:
    """JSON if there is no suffix. A name that ends in a run's id or a time has none, whatever dots it holds."""
    name = without_secrets(url)
    if name.endswith("/"):
        raise SuiteError(f"{name} is a folder; name a file in it, such as report.html")
    found = re.search(r"\.([a-z]{2,8})$", name, re.IGNORECASE)
    suffix = found[1].lower() if found else "json"
    if suffix not in SUFFIXES:
        raise SuiteError(f"{name}: a report cannot be saved as .{suffix}; use one of .{', .'.join(SUFFIXES)}")
    return SUFFIXES[suffix]


def render(shown: Any, format: str, history: Any = None) -> str:
    known = ("json", "console", *PAGES, *(EXPORTS if isinstance(shown, ReportData) else ()))
    if format not in known:
        hint = did_you_mean(format, known) or f"; it has {', '.join(known)}"
        raise SuiteError(f"the {type(shown).__name__.lower()} has no format {format!r}{hint}")
    if format == "json":
        return str(shown.model_dump_json(indent=2))
    if format == "console":
        from dq_ops.reporters.console import as_text

        return as_text(shown)
    if format in EXPORTS:
        from dq_ops.reporters import exports

        return str(getattr(exports, format)(shown))
    from dq_ops.reporters.pages import page

    html = page(shown, history, whole=format == "html")
    # Zeppelin takes a line that starts with % for a new kind of output, so there is only one line.
    return "%html " + html.replace("\n", " ") if format == "zeppelin" else html


def write(shown: object, url: object, history: Any, storage_options: Mapping[str, Any]) -> None:
    refuse_unknown_prefix(url)
    text = render(shown, format_of(url), history)
    with storage_errors(url):
        put_whole(*open_store(url, storage_options), text)


def show(shown: object, format: str | None, history: Any) -> None:
    if format is None and in_notebook():
        sys.modules["IPython.display"].display_html(render(shown, "notebook", history), raw=True)
    elif format in (None, "console"):
        from dq_ops.reporters.console import print_view

        print_view(shown)
    else:
        import typer

        text = render(shown, format, history).removesuffix("\n")
        typer.echo(text.encode() if hasattr(sys.stdout, "buffer") and format != "zeppelin" else text)
