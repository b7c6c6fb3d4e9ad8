"""DuckDB connections that download nothing and look at no Python variable."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import duckdb

from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.session import Session

quote = DuckDb().string
INLINER = "partial_aggregate_pushdown"  # above a join, it computes a shared value again for each use


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "disabled_optimizers": INLINER,
        "temp_directory": str(scratch / "spill"),
    }
    return configured(duckdb.connect(config=settings))


def connection_of(session: Session) -> duckdb.DuckDBPyConnection:
    """The one that a run's engine and its files share."""
    return session.shared(connection_of, lambda: session.enter_context(connect(session.scratch)))


def configured(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """With the settings that each cursor has for itself."""
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets the bar is off, and may not be set
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET TimeZone = 'UTC'; SET max_expression_depth = 10000")


def keep_join_sides(connection: duckdb.DuckDBPyConnection) -> None:
    """DuckDB takes a text file to be tiny, and would hold it all in memory to join it with a few keys."""
    connection.execute(f"SET disabled_optimizers = '{INLINER},build_side_probe_side'")


def path_list(paths: Iterable[Path]) -> str:
    """DuckDB reads every path as a glob, so that g[1].csv would be g1.csv."""
    return "[" + ", ".join(quote(re.sub(r"[\[*?]", r"[\g<0>]", str(path))) for path in paths) + "]"
