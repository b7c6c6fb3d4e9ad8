"""Spark's errors as ours. Their texts may quote a cell, so only their kind is kept."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pyspark.logger import PySparkLogger

from dq_ops.model.errors import OutageError, RuleError

# SQLSTATE classes: not supported, cardinality, data exception, syntax or analysis, too complex.
REFUSALS = ("0A", "21", "22", "42", "54")
_querying = ContextVar("querying", default=False)


def _is_anothers(record: logging.LogRecord) -> bool:
    return not _querying.get()


@contextmanager
def _unlogged() -> Iterator[None]:
    """PySpark logs the cell that a query failed on, whatever the session's log level."""
    # The one filter stays, since removing a filter can make another thread pass over its own.
    PySparkLogger.getLogger("SQLQueryContextLogger").addFilter(_is_anothers)
    token = _querying.set(True)
    try:
        yield
    finally:
        _querying.reset(token)


@contextmanager
def spark_errors() -> Iterator[None]:
    try:
        with _unlogged():
            yield
    except Exception as error:  # py4j and gRPC raise classes of their own
        if not type(error).__module__.startswith(("pyspark", "py4j", "grpc")):
            raise
        found = re.search(r"\[([A-Z_.]{4,})\].*?SQLSTATE: (\w{5})", str(error), re.DOTALL)
        kind = found[1] if found else type(error).__name__
        state = found[2] if found else ""
        if state.startswith(REFUSALS) and not kind.startswith(("PATH_", "FAILED_READ")):
            raise RuleError(f"the engine refused it: {kind}") from None
        raise OutageError(f"Spark failed: {kind}; its own log has the details") from None
