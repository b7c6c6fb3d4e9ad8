"""DuckDB connections that download nothing and look at no Python variable."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dq_ops.backends.session import Session
from dq_ops.model.errors import OutageError, RuleError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

INLINER = "partial_aggregate_pushdown"  # above a join, it computes a shared value again for each use


def connect(scratch: Path | None) -> "DuckDBPyConnection":
    """Without a scratch folder, it never spills."""
    import duckdb  # most checks need no SQL

    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "disabled_optimizers": INLINER,
        "temp_directory": str(scratch / "spill") if scratch else "",
    }
    connection = duckdb.connect(config=settings)
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets the bar is off, and may not be set
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET TimeZone = 'UTC'; SET max_expression_depth = 10000")


def connection_of(session: Session) -> "DuckDBPyConnection":
    """The one that a run's engine and its files share."""
    return session.shared(connection_of, lambda: session.enter_context(connect(session.scratch)))


def is_outage(error: Exception) -> bool:
    import duckdb

    outages = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)
    return isinstance(error, outages)


@contextmanager
def errors_as_ours(causes: Callable[[], Iterable[BaseException | None]]) -> Iterator[None]:
    """DuckDB's messages may quote a cell, so only their kind is passed on, unless our own code raised the cause."""
    import duckdb

    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if cause := next(filter(None, causes()), None):
            raise cause from None
        kind = type(error).__name__.removesuffix("Exception")
        if is_outage(error):
            raise OutageError(f"DuckDB failed: {kind}") from None
        raise RuleError(f"the engine refused it: {kind}") from None
    if cause := next(filter(None, causes()), None):  # in a stream of which it needed no more
        raise cause


def keep_join_sides(connection: "DuckDBPyConnection") -> None:
    """DuckDB takes a stream to be tiny, and would hold it all in memory to join it with a few keys."""
    connection.execute(f"SET disabled_optimizers = '{INLINER},build_side_probe_side'")
