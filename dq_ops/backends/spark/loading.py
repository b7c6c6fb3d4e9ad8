"""Files, frames and tables on their way into Spark. Files go through our own readers, so that counts agree."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from dq_ops.backends.arrow import converted, is_list, leaves, normalised
from dq_ops.backends.source import Origins, ParquetFiles, Source, positional
from dq_ops.backends.spark.sessions import glob_escaped, shares_our_disk
from dq_ops.backends.spark.source import SparkSource
from dq_ops.model.errors import RuleError
from dq_ops.sql.relations import POSITION
from dq_ops.sql.types import NULL, Type

READ_ALIKE = (pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.large_string(), pa.binary(), pa.date32())


class LoadedSource(SparkSource):
    """Another source's rows, in Spark."""

    def __init__(self, frame: DataFrame, scratch: Path, original: Source, refused: dict[int, str]) -> None:
        """The frame may have one column more than the original, with each row's position."""
        width = len(original.names)
        super().__init__(frame.select(frame.columns[:width]).toDF(*original.names), scratch)
        self.read_like(original)
        self.numbered: DataFrame | None = None
        """With its columns named by position, and the positions of its rows."""
        if len(frame.columns) > width:
            self.numbered = frame
            self.file_count = original.file_count
            self.has_lines = original.has_lines
        self.original = original
        self.refused = refused
        """Why Spark does not have a column's values. Only the rules that read it suffer."""

    def type_of(self, position: int) -> Type:
        if position in self.refused:
            raise RuleError(self.refused[position])
        return _with_nulls(super().type_of(position), self.original.type_of(position))

    def type_names(self) -> dict[str, str]:
        return self.original.type_names()

    def origins(self, positions: NDArray[np.intp]) -> Origins:
        return self.original.origins(positions)


def load(
    name: str, original: Source, session: SparkSession, scratch: Path, needs_origins: bool = False
) -> LoadedSource:
    """Files that Spark reads in place have origins only if those are needed, since that takes work for each row."""
    is_local = shares_our_disk(session)
    files = original.parquet_files() if is_local else None
    if files:
        schema = _schema_in_place(files)
        if schema:
            paths = [glob_escaped(path.resolve().as_posix()) for path in files.paths]
            frame = _read(session, schema, *paths).toDF(*positional(len(schema)))
            if needs_origins and original.file_count:
                frame = frame.withColumn(POSITION, _position_among(files.paths))
            return LoadedSource(frame, scratch, original, refused={})

    table = original.to_arrow() if is_local else original.moved(name)
    if not table.column_names:
        return LoadedSource(session.range(len(table)).select(), scratch, original, refused={})
    table, refused = _in_spark_types(table, original.names)
    if original.file_count:
        table = table.append_column(POSITION, pa.array(np.arange(len(table))))
    if is_local:
        path = scratch / f"{uuid.uuid4().hex}.parquet"
        pq.write_table(table, path, row_group_size=250_000)
        frame = _read(session, table.schema, str(path))
    else:
        frame = session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))
    return LoadedSource(frame, scratch, original, refused)


def _position_among(paths: Sequence[Path]) -> Column:
    """That of each row, from the file that Spark says it read it in. Spark spells a path as a URL."""
    pairs = []
    start = 0
    for path in paths:
        pairs += [functions.lit(path.resolve().as_posix()), functions.lit(start).cast("long")]
        start += pq.read_metadata(path).num_rows
    path_read = functions.expr("url_decode(replace(regexp_replace(_metadata.file_path, '^file:/+', '/'), '+', '%2B'))")
    return functions.create_map(*pairs)[path_read] + functions.col("_metadata.row_index")


def _in_spark_types(table: pa.Table, names: Sequence[str]) -> tuple[pa.Table, dict[int, str]]:
    """The table with columns named by position, and the reason for each column that was left empty."""
    columns = []
    refused = {}
    for position, column in enumerate(table.columns):
        try:
            plain = normalised(column)
            columns.append(converted(plain, _spark_type(plain.type)))
        except pa.ArrowException:
            refused[position] = f"Spark cannot hold {names[position]} ({column.type}) unchanged"
            columns.append(pa.nulls(len(column), pa.string()))
    return pa.table(columns, positional(len(columns))), refused


def _read(session: SparkSession, schema: pa.Schema, *paths: str) -> DataFrame:
    """With our types, and not those that the session's settings or the file's writer would choose."""
    types = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    return session.read.schema(types).parquet(*(f"file:{path}" for path in paths))


def _with_nulls(held: Type, original: Type) -> Type:
    """Spark holds what never had a value as text, but a path into it must still find nothing instead of failing."""
    if original == NULL:
        return NULL
    if held.kind != original.kind:
        return held
    inner = dict(original.fields)
    fields = tuple((name, _with_nulls(type, inner.get(name, type))) for name, type in held.fields)
    item = held.item
    if item and original.item:
        item = _with_nulls(item, original.item)
    return replace(held, item=item, fields=fields)


def _spark_type(type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type):
        return _spark_type(type.value_type)
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_spark_type(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_spark_type(type.key_type), _spark_type(type.item_type))
    if is_list(type):
        return pa.list_(_spark_type(type.value_type))
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz)
    if pa.types.is_unsigned_integer(type):
        return pa.decimal128(20, 0) if type == pa.uint64() else pa.int64()
    if pa.types.is_null(type) or pa.types.is_time(type) or type in (pa.large_string(), pa.string_view()):
        return pa.string()
    if pa.types.is_fixed_size_binary(type) or type in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    return pa.date32() if pa.types.is_date(type) else type


def _is_read_alike(leaf: pa.DataType) -> bool:
    if pa.types.is_timestamp(leaf):
        return bool(leaf.unit == "us")
    return leaf in READ_ALIKE or pa.types.is_signed_integer(leaf) or pa.types.is_decimal128(leaf)


def _schema_in_place(files: ParquetFiles) -> pa.Schema | None:
    """The files' schema, if Spark's own reader sees in them what ours does."""
    if any(path.name[0] in "._" or ":" in path.name for path in files.paths):
        return None
    if len({name.lower() for name in files.schema.names}) < len(files.schema):
        return None
    if not all(_is_read_alike(leaf) for type in files.schema.types for leaf in leaves(type)):
        return None
    return pa.schema({field.name: _spark_type(field.type) for field in files.schema})
