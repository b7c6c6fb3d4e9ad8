"""Whether a frame fits the schema of a target unchanged."""

from typing import Any

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import NumericType, StructType

from dq_ops.backends.source import Source
from dq_ops.backends.spark.source import SparkSource
from dq_ops.backends.target import PARTITION_COLUMN
from dq_ops.model.errors import DataError


def frame_for_target(rows: Source) -> DataFrame:
    assert isinstance(rows, SparkSource)  # these targets are offered only on this engine
    if PARTITION_COLUMN in rows.names:
        raise DataError(f"the data has a column {PARTITION_COLUMN}, which this target needs for itself; drop it")
    return rows.frame


def column_named(name: str) -> Any:
    return functions.col(quoted(name))


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def unfit_columns(rows: DataFrame, schema: StructType) -> list[str]:
    """Those with a value that does not come back from the schema's type as it was. Only numbers are ever cast."""
    unfit = []
    for field in rows.schema:
        wanted = schema[field.name].dataType
        value = column_named(field.name)
        if wanted.simpleString() == field.dataType.simpleString():
            continue
        is_changed = value.isNotNull()
        if isinstance(wanted, NumericType) and isinstance(field.dataType, NumericType):
            is_changed = ~value.try_cast(wanted).try_cast(field.dataType).eqNullSafe(value)
        if not rows.where(is_changed).isEmpty():
            unfit.append(f"{field.name!r} is {wanted.simpleString()} there and {field.dataType.simpleString()} here")
    return unfit


def conformed(rows: DataFrame, schema: StructType) -> DataFrame:
    return rows.select(*(column_named(field.name).cast(field.dataType).alias(field.name) for field in schema))
