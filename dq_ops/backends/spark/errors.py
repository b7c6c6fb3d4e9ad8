"""Spark's errors as ours. Their texts may quote a cell, so only their kind is kept."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.logger import PySparkLogger

from dq_ops.model.errors import OutageError, RuleError

# SQLSTATE classes: not supported, cardinality, data exception, syntax or analysis, too complex.
REFUSALS = ("0A", "21", "22", "42", "54")


@contextmanager
def _unlogged() -> Iterator[None]:
    """PySpark logs the cell that a query failed on, whatever the session's log level."""
    thread = threading.get_ident()
    logger = PySparkLogger.getLogger("SQLQueryContextLogger")

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_anothers)
    try:
        yield
    finally:
        logger.removeFilter(is_anothers)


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
