"""Runs a user's query or view: read-only, and within the run's `timeout`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import duckdb
import pyarrow as pa

from dq_ops.backends import Source
from dq_ops.backends.local.relations import open_relation
from dq_ops.backends.stream import StreamSource
from dq_ops.model.errors import OutageError

PAST_TIMEOUT = "a query in DuckDB ran past the timeout"


@contextmanager
def read_only(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """It joins a transaction that the connection has already."""
    if _is_in_transaction(connection):
        yield
        return
    connection.execute("BEGIN TRANSACTION READ ONLY")
    try:
        yield
    finally:
        with suppress(duckdb.Error):  # the connection is gone, and an earlier error says so
            connection.execute("ROLLBACK")


def _is_in_transaction(connection: duckdb.DuckDBPyConnection) -> bool:
    """To try a BEGIN would abort it."""
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second


def streamed(
    connection: duckdb.DuckDBPyConnection, relation: Callable[[], duckdb.DuckDBPyRelation], timeout: timedelta | None
) -> Source:
    if not timeout:
        return open_relation(relation(), is_handed_back=False)
    deadline = time.monotonic() + timeout.total_seconds()
    with _until(deadline, connection):
        reader = open_relation(relation(), is_handed_back=False).read()

    def batches() -> Iterator[pa.RecordBatch]:
        while True:
            with _until(deadline, connection):
                batch = next(reader, None)
            if batch is None:
                return
            yield batch

    return StreamSource(reader.schema, batches())


@contextmanager
def _until(deadline: float, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    left = deadline - time.monotonic()
    if left <= 0:
        raise OutageError(PAST_TIMEOUT)
    alarm = threading.Timer(left, connection.interrupt)
    alarm.start()
    try:
        yield
    except OutageError:
        if time.monotonic() < deadline:
            raise
        raise OutageError(PAST_TIMEOUT) from None
    finally:
        alarm.cancel()
