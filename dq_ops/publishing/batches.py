"""Rows on their way out of an engine, a batch at a time."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.sources.base import positional

BATCH = 250_000


def as_json(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


@contextmanager
def batches(rows: Any, scratch: Path) -> Iterator[pa.RecordBatchReader]:
    if isinstance(rows, pa.Table):
        # A column with no values has no type, and a file that says so cannot be read beside the others.
        fields = [field.with_type(pa.large_string()) if field.type == pa.null() else field for field in rows.schema]
        yield rows.cast(pa.schema(fields, rows.schema.metadata)).to_reader(BATCH)
        return
    from dq_ops.executors.spark import spark_errors
    from dq_ops.executors.spark_loading import shares_our_disk
    from dq_ops.sources.spark import SparkSource

    with spark_errors():
        if not shares_our_disk(rows.sparkSession):
            yield SparkSource(rows).moved("the data for this target").to_reader(BATCH)
            return
        # Through files, so that the driver never holds all the rows.
        folder = scratch / uuid.uuid4().hex
        rows.toDF(*positional(len(rows.columns))).write.parquet(f"file:{folder}")
        schema = rows.limit(0).toArrow().schema
    parts = (pq.ParquetFile(path, coerce_int96_timestamp_unit="us") for path in sorted(folder.glob("part-*")))
    found = (batch.rename_columns(schema.names).cast(schema) for part in parts for batch in part.iter_batches(BATCH))
    yield pa.RecordBatchReader.from_batches(schema, found)
