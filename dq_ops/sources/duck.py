"""DuckDB connections that download nothing and look at no Python variable."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import duckdb

from dq_ops.sql.dialects.duckdb import DuckDb

quote = DuckDb().string


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        # The first inlines shared values above a join. The second, misled by a CSV file's unknown size, would hold
        # the whole file in memory to join it with a few keys.
        "disabled_optimizers": "partial_aggregate_pushdown,build_side_probe_side",
        "temp_directory": str(scratch / "spill"),
    }
    return configured(duckdb.connect(config=settings))


def configured(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """With the settings that each cursor has for itself."""
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets the bar is off, and may not be set
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET TimeZone = 'UTC'; SET max_expression_depth = 10000")


def path_list(paths: Iterable[Path]) -> str:
    """DuckDB reads every path as a glob, so that g[1].csv would be g1.csv."""
    return "[" + ", ".join(quote(re.sub(r"[\[*?]", r"[\g<0>]", str(path))) for path in paths) + "]"
