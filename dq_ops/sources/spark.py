"""Spark frames, classic or Connect."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as spark

from dq_ops.model.errors import DataError
from dq_ops.sources.base import Source
from dq_ops.sql import types
from dq_ops.sql.types import Type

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
    def __init__(self, frame: DataFrame) -> None:
        if frame.isStreaming:
            raise DataError("a stream has no end to check; gate each batch with dq.foreach_batch")
        self.frame, self._fields = frame, frame.schema.fields
        self.names = [field.name for field in self._fields]

    def type_of(self, position: int) -> Type:
        return portable_type(self._fields[position].dataType)

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return (self.frame if limit is None else self.frame.limit(limit)).toArrow()
