"""Spark frames, classic or Connect."""

import uuid
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import types as spark

from dq_ops.backends.source import BATCH, Source, positional
from dq_ops.backends.spark.dialect import SparkPlainSql
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.sessions import shares_our_disk
from dq_ops.model.errors import DataError
from dq_ops.sql import types
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import Type
from dq_ops.storage.places import place_of

SIMPLE = {
    **dict.fromkeys(("byte", "short", "integer", "long"), types.INTEGER),
    **dict.fromkeys(("string", "char", "varchar"), types.TEXT),
    "float": types.FLOAT32,
    "double": types.DOUBLE,
    "boolean": types.BOOLEAN,
    "binary": Type("binary"),
    "date": types.DATE,
    "time": types.TIME,
    "timestamp": types.INSTANT,
    "timestamp_ntz": types.WALL_CLOCK,
    "daytimeinterval": types.DURATION,
    "void": types.NULL,
}


def portable_type(type: Any) -> Type:
    if isinstance(type, spark.DecimalType):
        return Type("decimal", type.precision, type.scale)
    if isinstance(type, spark.StructType):
        return Type("struct", fields=tuple((field.name, portable_type(field.dataType)) for field in type.fields))
    if isinstance(type, spark.ArrayType):
        return Type("array", item=portable_type(type.elementType))
    if isinstance(type, spark.MapType):
        return Type("map", item=portable_type(type.valueType))
    return SIMPLE.get(type.typeName(), Type("other"))


class SparkSource(Source):
    engine_name = "spark"
    can_skip_rows = True
    _left_out: DataFrame | None = None

    def __init__(self, frame: DataFrame, scratch: Path) -> None:
        if frame.isStreaming:
            raise DataError("a stream has no end to check; gate each batch with dq.foreach_batch")
        self.frame = frame
        self._fields = frame.schema.fields
        self._scratch = scratch
        self.names = [field.name for field in self._fields]

    def type_of(self, position: int) -> Type:
        return portable_type(self._fields[position].dataType)

    def within(self, bounds: Bounds) -> Source:
        """Spark takes a plain filter down to its partitions, files and row groups."""
        columns = positional(len(self.names))
        # Spark takes a TIME literal only if a setting allows it.
        comparable = {at: name for at, name in enumerate(columns) if self.type_of(at) != types.TIME}
        condition = SparkPlainSql(comparable).condition(bounds)
        if condition is None:
            return self
        with spark_errors():
            rows = self.frame.toDF(*columns)
            narrowed = SparkSource(rows.where(condition).toDF(*self.names), self._scratch)
            narrowed._left_out = rows.where(f"NOT coalesce({condition}, FALSE)")
        narrowed.read_like(self)
        narrowed.skipped_rows = None
        return narrowed

    def skips_any(self) -> bool:
        with spark_errors():
            return self._left_out is not None and not self._left_out.isEmpty()

    def places(self) -> frozenset[str]:
        with spark_errors():
            return frozenset(place_of(unquote(file)) for file in self.frame.inputFiles())

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return (self.frame if limit is None else self.frame.limit(limit)).toArrow()

    def read(self) -> pa.RecordBatchReader:
        """Through files where that can be, so that the driver never holds all the rows."""
        with spark_errors():
            if not shares_our_disk(self.frame.sparkSession):
                return self.moved("the data for this target").to_reader(BATCH)
            folder = self._scratch / uuid.uuid4().hex
            self.frame.toDF(*positional(len(self.names))).write.parquet(f"file:{folder}")
            schema = self.frame.limit(0).toArrow().schema
        parts = (pq.ParquetFile(path, coerce_int96_timestamp_unit="us") for path in sorted(folder.glob("part-*")))
        batches = (batch for part in parts for batch in part.iter_batches(BATCH))
        named = (batch.rename_columns(schema.names).cast(schema) for batch in batches)
        return pa.RecordBatchReader.from_batches(schema, named)
