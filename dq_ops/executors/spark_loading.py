"""Files, frames and tables on their way into Spark. Files go through our own readers, so that counts agree."""

import re
import uuid
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from dq_ops.model.errors import RuleError
from dq_ops.sources.arrow import normalised
from dq_ops.sources.base import Source, positional
from dq_ops.sources.files import parquet
from dq_ops.sources.files.source import FileSource
from dq_ops.sources.spark import SparkSource
from dq_ops.sql.types import NULL, Type


def shares_our_disk(session: SparkSession) -> bool:
    return "connect" not in type(session).__module__ and str(session.sparkContext.master).startswith("local")


class Loaded(SparkSource):
    def __init__(self, name: str, original: Source, session: SparkSession, scratch: Path) -> None:
        self.original = original
        self.refused: dict[int, str] = {}
        """Why Spark does not have a column's values. Only the rules that read it suffer."""
        super().__init__(self._load(name, session, scratch))
        self.read_like(original)

    def _load(self, name: str, session: SparkSession, scratch: Path) -> DataFrame:
        original, local = self.original, shares_our_disk(session)
        if local and isinstance(original, FileSource) and _is_plain_parquet(original):
            paths = (re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", file.local.resolve().as_posix()) for file in original.files)
            return session.read.parquet(*(f"file:{path}" for path in paths))
        table = original.to_arrow() if local else original.moved(name)
        if not table.column_names:
            return session.range(len(table)).select()
        table = pa.table(
            list(map(self._convert, range(table.num_columns), table.columns)), positional(table.num_columns)
        )
        if not local:
            schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
            return session.createDataFrame(table, schema).toDF(*original.names)
        pq.write_table(table, path := scratch / f"{uuid.uuid4().hex}.parquet", row_group_size=250_000)
        return session.read.parquet(f"file:{path}").toDF(*original.names)

    def _convert(self, position: int, column: pa.ChunkedArray) -> pa.Array:
        try:
            return (plain := normalised(column)).cast(_spark_type(plain.type))
        except pa.ArrowException:
            self.refused[position] = f"Spark cannot hold {self.original.names[position]} ({column.type}) unchanged"
            return pa.nulls(len(column), pa.string())

    def type_of(self, position: int) -> Type:
        if position in self.refused:
            raise RuleError(self.refused[position])
        return _with_nulls(super().type_of(position), self.original.type_of(position))

    def type_names(self) -> dict[str, str]:
        return self.original.type_names()


def _with_nulls(held: Type, original: Type) -> Type:
    """Spark holds what never had a value as text, but a path into it must still find nothing instead of failing."""
    if original == NULL or held.kind != original.kind:
        return NULL if original == NULL else held
    inner = dict(original.fields)
    fields = tuple((name, _with_nulls(type, inner.get(name, type))) for name, type in held.fields)
    return replace(held, item=held.item and _with_nulls(held.item, original.item or held.item), fields=fields)


def _spark_type(type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type):
        return _spark_type(type.value_type)
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_spark_type(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(type.key_type, _spark_type(type.item_type))
    if pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type):
        return pa.list_(_spark_type(type.value_type))
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz)
    if pa.types.is_unsigned_integer(type):
        return pa.decimal128(20, 0) if type == pa.uint64() else pa.int64()
    return pa.string() if pa.types.is_null(type) or pa.types.is_time(type) or type == pa.large_string() else type


def _is_plain_parquet(source: FileSource) -> bool:
    """Whether Spark's own reader sees what ours does."""
    if source.format != "parquet" or source.partition_keys or any(f.local.name[0] in "._" for f in source.files):
        return False
    first, *others = (parquet.schema(file) for file in source.files)
    held = all(type == pa.large_string() or _spark_type(type) == type for type in first.types)
    exotic = any(isinstance(type, pa.BaseExtensionType) or type == pa.float16() for type in first.types)
    distinct = len({name.lower() for name in first.names}) == len(first.names)
    return held and distinct and not exotic and all(other == first for other in others)
