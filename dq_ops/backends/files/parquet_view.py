"""How DuckDB gets the same values from Parquet files as Arrow does."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.backends.arrow import Array, converted, engine_type, leaves, portable_type, retyped, unreadable
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.read_plan import ReadPlan
from dq_ops.backends.local.connection import path_list
from dq_ops.backends.source import positional
from dq_ops.model.errors import RuleError
from dq_ops.model.values import show_all
from dq_ops.sql.types import Type


class ParquetView:
    """DuckDB reads the files in place, until a rule needs a column that it would decode in a way of its own.

    From then on it reads copies that hold the table's values in types on which all readers agree.
    """

    def __init__(self, table: ParquetTable, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.table = table
        self._connection = connection
        self._scratch = scratch
        self._types = [engine_type(type) for type in table.schema.types]
        self._name = f"parquet_{uuid4().hex}"
        self._misread: set[int] = set()
        self._refused: set[int] = set()

    @classmethod
    def open(cls, table: ParquetTable, connection: duckdb.DuckDBPyConnection, scratch: Path) -> Self:
        view = cls(table, connection, scratch)
        try:
            view._read_in_place()
        except duckdb.Error:
            view._read_copies()
        return view

    def plan(self) -> ReadPlan:
        table = self.table
        notes = []
        if table.widened:
            notes.append(f"the files disagree on the type of {show_all(sorted(table.widened))}, so the widest is used")
        return ReadPlan(self._name, table.schema.names, table.files, positional(len(table.schema)), notes=notes)

    def type_of(self, position: int) -> Type:
        """Every query asks for the type of each column that it reads."""
        if position in self._misread:
            self._read_copies()
        if position in self._refused:
            raise RuleError(unreadable(self.table.schema.names[position]))
        return portable_type(self._types[position])

    def _define(self, paths: Sequence[Path], values: Sequence[str], by_name: bool) -> None:
        selected = ", ".join(f"{value} AS c{position}" for position, value in enumerate(values))
        query = f"SELECT {selected}, file_index FROM {_read_parquet(paths, by_name)}"
        self._connection.execute(f"CREATE OR REPLACE TEMP VIEW {self._name} AS {query}")

    def _read_in_place(self) -> None:
        table = self.table
        paths = [file.local for file in table.files]
        by_name = not table.is_uniform  # or else later files are cast to the first one's types
        names = {name.lower() for name in table.schema.names}
        found = self._connection.sql(f"FROM {_read_parquet(paths, by_name)} LIMIT 0").to_arrow_table().schema.types
        if "file_index" in names or len(found) != len(self._types) or (by_name and len(names) < len(found)):
            self._read_copies()
            return
        values = []
        for position, (wanted, read) in enumerate(zip(self._types, found, strict=True)):
            value = f"#{position + 1}"
            if self._is_misread(position, read):
                self._misread.add(position)
            elif pa.types.is_nested(wanted) and portable_type(wanted) != portable_type(read):
                # To DuckDB, INT96 has no zone. That shows only where a whole value is written as JSON.
                zoned = self._connection.from_arrow(pa.schema({"value": wanted}).empty_table()).types[0]
                value = f"CAST({value} AS {zoned})"
            values.append(value)
        self._define(paths, values, by_name)

    def _is_misread(self, position: int, read: pa.DataType) -> bool:
        table = self.table
        field = table.schema.field(position)
        if any(field.name in part.nanosecond_columns for part in table.parts):
            return True
        if field.name in table.widened and field.type not in (pa.int64(), pa.float64()):
            return True
        if pa.time64("ns") in leaves(field.type):
            return True
        if pa.types.is_nested(field.type) and pa.json_() in leaves(field.type):
            return True
        return portable_type(retyped(read, _zoneless)) != portable_type(retyped(self._types[position], _zoneless))

    def _read_copies(self) -> None:
        schema = pa.schema(zip(positional(len(self._types)), self._types, strict=True))
        paths = [self._scratch / f"{uuid4().hex}.parquet" for _ in self.table.parts]
        for part, path in zip(self.table.parts, paths, strict=True):
            with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
                for table in self.table.tables(part):
                    columns = list(map(self._for_engine, range(len(schema)), table.columns))
                    writer.write_table(pa.table(columns, schema=schema), row_group_size=128 * 1024)
        self._define(paths, [self._from_copy(position) for position in range(len(schema))], by_name=False)
        self._misread.clear()

    def _for_engine(self, position: int, column: Array) -> Array:
        with suppress(pa.ArrowException):
            return converted(column, self._types[position])
        self._refused.add(position)
        return pa.nulls(len(column), self._types[position])

    def _from_copy(self, position: int) -> str:
        return _with_durations(f"c{position}", self._types[position])


def _with_durations(value: str, type: pa.DataType) -> str:
    """Parquet has no durations, so a copy holds their microseconds."""
    if not any(map(pa.types.is_duration, leaves(type))):
        return value
    if pa.types.is_duration(type):
        return f"to_microseconds({value})"
    if pa.types.is_struct(type):
        fields = []
        for position, field in enumerate(type, 1):
            name = field.name.replace('"', '""')
            fields.append(f'"{name}" := {_with_durations(f"struct_extract_at({value}, {position})", field.type)}')
        return f"CASE WHEN {value} IS NOT NULL THEN struct_pack({', '.join(fields)}) END"
    if pa.types.is_map(type):
        keys = _with_durations(f"map_keys({value})", pa.list_(type.key_type))
        return f"map({keys}, {_with_durations(f'map_values({value})', pa.list_(type.item_type))})"
    return f"list_transform({value}, lambda item: {_with_durations('item', type.value_type)})"


def _zoneless(leaf: pa.DataType) -> pa.DataType:
    return pa.timestamp(leaf.unit) if pa.types.is_timestamp(leaf) else leaf


def _read_parquet(paths: Sequence[Path], by_name: bool) -> str:
    """Statistics hide NaN unless DuckDB is told."""
    options = f"hive_partitioning = false, can_have_nan = true, union_by_name = {by_name}"
    return f"read_parquet({path_list(paths)}, {options})"
