"""A load's rows in the columns and types of a table, with no value changed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import converted, engine_type
from dq_ops.backends.first_schema import first_schema
from dq_ops.backends.fitting import matched, stored_as
from dq_ops.backends.lake.keys import refuse_unsound_keys
from dq_ops.backends.lake.partitions import Partition, partition_in, partition_value
from dq_ops.backends.source import Source
from dq_ops.backends.target import PARTITION_COLUMN, Load
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

Storable = Callable[[pa.DataType], pa.DataType | None]
"""A format's type for a leaf that is no list, struct, map or dictionary. None if it has none."""


@dataclass(frozen=True)
class FittedRows:
    target: str
    rows: Source
    load: Load
    schema: pa.Schema
    """Of `batches`: the table's columns, and then the new ones. An upsert leaves out those that the rows lack."""
    new_fields: Sequence[pa.Field]
    """The columns that the table must gain, which are all of them if it is yet to be created."""
    positions: Sequence[int | None]
    """For each column of `schema`, where the rows have it."""

    @classmethod
    def of(cls, target: str, rows: Source, load: Load, table: pa.Schema | None, storable: Storable) -> Self:
        """`table` is None for one that is yet to be created. What can be refused without the values is refused here."""
        names = list(rows.names)
        _refuse_names(target, names)
        fields = [] if table is None else list(table)
        positions = matched(names, [field.name for field in fields])

        lacking = [field for field, position in zip(fields, positions, strict=True) if position is None]
        required = [field.name for field in lacking if not field.nullable and field.name != PARTITION_COLUMN]
        if required and load.mode != "upsert" and names:
            raise DataError(f"{target} requires a value in {show_all(required)}, which these rows lack")

        new = [position for position in range(len(names)) if position not in positions]
        if new and table is not None and not load.new_columns:
            instead = [field.name for field in lacking if field.name != PARTITION_COLUMN]
            hint = f" (and has {show_all(instead)}, which they lack)" if instead else ""
            raise DataError(
                f"{target} lacks {show_all([names[position] for position in new])}, which these rows have{hint}; "
                "drop or rename what differs, or pass new_columns=True (--new-columns) to add to the table"
            )
        new_fields = _new_fields(target, rows, load, new, storable)
        positions += new
        if table is None and load.mode == "replace" and load.partition_column is None:
            new_fields.append(pa.field(PARTITION_COLUMN, pa.string()))
            positions.append(None)

        columns = list(zip([*fields, *new_fields], positions, strict=True))
        if load.mode == "upsert":
            columns = [(field, at) for field, at in columns if at is not None or field.name == PARTITION_COLUMN]
        schema = pa.schema([field for field, _ in columns])
        return cls(target, rows, load, schema, new_fields, [position for _, position in columns])

    @property
    def key(self) -> list[str]:
        """Of an upsert, as the table names its columns."""
        return [self.schema.names[place] for place in matched(self.schema.names, self.load.key) if place is not None]

    def batches(self) -> Iterator[pa.RecordBatch]:
        """A DataError says what does not fit, and for keys it comes after the last batch. So read to the end first."""
        partition = None
        if self.load.partition_column and self.rows.names:
            partition = partition_in(self.target, self.schema, self.load)
        keys = []
        with self.rows.batches() as reader:
            for batch in reader:
                if not len(batch):
                    continue
                columns = [self._column(batch, *each) for each in zip(self.schema, self.positions, strict=True)]
                fitted = pa.RecordBatch.from_arrays(columns, schema=self.schema)
                if partition:
                    self._refuse_strays(fitted, partition)
                if self.load.key:
                    keys.append(fitted.select(self.key))
                yield fitted
        if keys:
            refuse_unsound_keys(self.target, pa.Table.from_batches(keys))

    def _column(self, batch: pa.RecordBatch, field: pa.Field, position: int | None) -> pa.Array:
        if field.name == PARTITION_COLUMN:
            return pa.repeat(partition_value(self.target, field, self.load), len(batch))
        values = pa.nulls(len(batch)) if position is None else batch.column(position)
        stored = stored_as(values, field, self.load.hints)
        if stored is None:
            stored = _by_way_of_engine_type(values, field, self.load)
        if stored is None:
            raise DataError(
                f"{self.target}: {field.name!r} is {field.type} there, which cannot hold this {values.type} unchanged; "
                "convert the column, or declare its type under the suite's `columns`"
            )
        if _lacks_required(stored, field):
            raise DataError(
                f"{self.target} requires a value in {field.name!r}, which some good rows lack; "
                "add a not_null rule, so that they are set aside"
            )
        return stored

    def _refuse_strays(self, batch: pa.RecordBatch, partition: Partition) -> None:
        if pc.equal(batch.column(partition.column), partition.value).true_count < len(batch):
            raise DataError(
                f"{self.target}: in the table's type, {partition.column!r} is not the partition in every good row"
            )


def _by_way_of_engine_type(values: pa.Array, field: pa.Field, load: Load) -> pa.Array | None:
    """For what no cast takes straight there, such as UUIDs to text."""
    try:
        return stored_as(converted(values, engine_type(values.type)), field, load.hints)
    except pa.ArrowException:
        return None


def _lacks_required(values: pa.Array, field: pa.Field) -> bool:
    if values.null_count and not field.nullable:
        return True
    if not pa.types.is_nested(field.type):
        return False
    present = values.drop_null()
    if pa.types.is_struct(field.type):
        return any(map(_lacks_required, present.flatten(), field.type))
    if pa.types.is_map(field.type):
        present = present.cast(pa.list_(field.type.field(0)))
    return _lacks_required(present.flatten(), field.type.field(0))


def _refuse_names(target: str, names: Sequence[str]) -> None:
    if PARTITION_COLUMN in map(str.casefold, names):
        raise DataError(f"the data has a column named {PARTITION_COLUMN}, which marks our loads; rename or drop it")
    if "" in names:
        raise DataError(f"{target} cannot have a column with no name; name it or drop it")
    counts = Counter(map(str.casefold, names))
    repeated = [name for name in names if counts[name.casefold()] > 1]
    if repeated:
        raise DataError(f"{target} cannot tell the columns {show_all(repeated)} apart; rename all but one")


def _new_fields(target: str, rows: Source, load: Load, positions: Sequence[int], storable: Storable) -> list[pa.Field]:
    if not positions:
        return []
    with rows.batches() as reader:
        given = first_schema(rows, reader.schema, load.hints)
    fields = []
    for field in map(given.field, positions):
        type = stored_type(field.type, storable)
        if type is None:
            raise DataError(f"{target} has no type for {field.name!r}, which is {field.type}; convert or drop it")
        fields.append(pa.field(field.name, type))
    return fields


def stored_type(type: pa.DataType, storable: Storable) -> pa.DataType | None:
    """The type of a new column for such values, in which everything is optional."""
    type = engine_type(type)
    if pa.types.is_dictionary(type):
        return stored_type(type.value_type, storable)
    if not pa.types.is_nested(type):
        return storable(type)
    holder = type.field(0).type if pa.types.is_map(type) else type  # a map holds a struct of its key and its value
    inner = map(holder.field, range(holder.num_fields))
    types = [stored_type(field.type, storable) for field in inner]
    if not types or pa.types.is_union(type) or any(each is None for each in types):
        return None
    if pa.types.is_struct(type):
        return pa.struct(list(zip(type.names, types, strict=True)))
    return pa.map_(*types) if pa.types.is_map(type) else pa.list_(types[0])
