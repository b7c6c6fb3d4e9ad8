"""Rows from Trino as Arrow. Times travel as counts, since its client rounds nanoseconds and stops at the year 9999."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
from pyarrow import types as is_

from dq_ops.backends.arrow import leaves
from dq_ops.backends.trino import times
from dq_ops.backends.trino.cluster import Cluster
from dq_ops.backends.trino.columns import with_leaves
from dq_ops.backends.trino.errors import RefusedQueryError
from dq_ops.model.errors import DataError

CELLS_AT_ONCE = 200_000


def fetch(cluster: Cluster, values: Sequence[str], schema: pa.Schema, rest: str) -> pa.RecordBatchReader:
    """`rest` is the query from its FROM on. It starts when the first batch is read."""
    sent = [_as_sent(value, type) for value, type in zip(values, schema.types, strict=True)]

    def batches() -> Iterator[pa.RecordBatch]:
        rows = cluster.each_row(f"SELECT {', '.join(sent)} {rest}")
        try:
            while some := list(islice(rows, CELLS_AT_ONCE // len(sent) + 1)):
                columns = zip(zip(*some, strict=True), schema.types, strict=True)
                yield pa.record_batch([pa.array(cells, type) for cells, type in columns], schema=schema)
        except RefusedQueryError as error:
            raise DataError(f"Trino cannot give these rows: {error.reason}") from None

    return pa.RecordBatchReader.from_batches(schema, batches())


def _as_sent(value: str, type: pa.DataType) -> str:
    has_times = any(map(is_.is_temporal, leaves(type)))
    return with_leaves(value, type, _as_count) if has_times else value


def _as_count(value: str, type: pa.DataType) -> str:
    if is_.is_date(type):
        return times.days(value)
    if is_.is_time(type):
        return times.time_of_day(value)
    if is_.is_duration(type):
        return f"to_milliseconds({value}) * 1000"
    if not is_.is_timestamp(type):
        return value
    if type.unit == "us":
        return times.micros(times.in_utc(value, 6) if type.tz else value)
    return f"CAST({times.micros_with_nanos(times.in_utc(value, 9) if type.tz else value)} * 1000 AS BIGINT)"
