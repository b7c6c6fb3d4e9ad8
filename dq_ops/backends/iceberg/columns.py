"""A table's schema in Arrow's types, and its columns in a file, which knows them by their ids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.name_mapping import MappedField

from dq_ops.backends.arrow import is_list
from dq_ops.backends.lake import types
from dq_ops.backends.lake.columns import FIELD_ID, Columns, positions_by_id
from dq_ops.model.errors import DataError

USUAL = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}


def storable(leaf: pa.DataType) -> pa.DataType | None:
    if pa.types.is_time(leaf):
        return pa.time64("us")
    stored = types.storable(leaf)
    return pa.int32() if stored in (pa.int8(), pa.int16()) else stored


def as_arrow(schema: Schema) -> pa.Schema:
    """With the ids, and in the types that Parquet is read in, so that no column needs a cast."""
    return pa.schema(map(_usual, schema_to_pyarrow(schema)))


def _usual(field: pa.Field) -> pa.Field:
    type = field.type
    if pa.types.is_struct(type):
        return field.with_type(pa.struct(map(_usual, type)))
    if pa.types.is_map(type):
        return field.with_type(pa.map_(_usual(type.key_field), _usual(type.item_field)))
    if is_list(type):
        return field.with_type(pa.list_(_usual(type.value_field)))
    return field.with_type(USUAL.get(type, type))


def id_of(field: pa.Field) -> int:
    return int(field.metadata[FIELD_ID])


class ColumnsById(Columns):
    def __init__(self, table: str, metadata: TableMetadata) -> None:
        self.table = table
        self._schema = metadata.schema()
        self._names = dict(_mapped_names(metadata.name_mapping() or ()))

    def positions(self, wanted: Sequence[pa.Field], stored: Sequence[pa.Field]) -> list[int | None]:
        by_id = positions_by_id(stored)
        if by_id:
            return [by_id.get(field.metadata[FIELD_ID]) for field in wanted]
        # The file was written by something else, and then added to the table.
        if not self._names:
            raise DataError(f"{self.table} has a file with no column ids, and no name mapping to read it by")
        by_name = {field.name: position for position, field in enumerate(stored)}
        aliases = [self._names.get(id_of(field), ()) for field in wanted]
        return [next((by_name[name] for name in names if name in by_name), None) for names in aliases]

    def default(self, field: pa.Field) -> pa.Scalar:
        value = self.initial_default(field)
        return pa.scalar(None) if value is None else pa.scalar(value, field.type)

    def initial_default(self, field: pa.Field) -> Any:
        return self._schema.find_field(id_of(field)).initial_default


def _mapped_names(fields: Iterable[MappedField]) -> Iterator[tuple[int | None, list[str]]]:
    for field in fields:
        yield field.field_id, field.names
        yield from _mapped_names(field.fields)
