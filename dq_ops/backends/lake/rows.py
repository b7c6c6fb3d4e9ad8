"""A load's rows in the columns and types of a table, with no value changed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import converted, engine_type, portable_type
from dq_ops.backends.first_schema import first_schema
from dq_ops.backends.fitting import matched, stored_as
from dq_ops.backends.lake.converting import convert
from dq_ops.backends.lake.keys import refuse_merged_values, refuse_unsound_keys
from dq_ops.backends.lake.partitions import Partition, partition_in, partition_value
from dq_ops.backends.lake.refusals import unfit_columns
from dq_ops.backends.source import Source
from dq_ops.backends.target import PARTITION_COLUMN, Load, refuse_going_by_label
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all
from dq_ops.sql.names import matching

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
        refuse_going_by_label(load)
        fields = [] if table is None else list(table)
        # Data that we published has our column. This load's own label takes its place, if the table has one.
        labels = [position for position, name in enumerate(names) if name.casefold() == PARTITION_COLUMN]
        positions = [None if at in labels else at for at in matched(names, [field.name for field in fields])]

        lacking = [field for field, position in zip(fields, positions, strict=True) if position is None]
        required = [field.name for field in lacking if not field.nullable and field.name != PARTITION_COLUMN]
        if required and load.mode != "upsert" and names:
            raise DataError(f"{target} requires a value in {show_all(required)}, which these rows lack")

        new = [position for position in range(len(names)) if position not in positions and position not in labels]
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
        readings: dict[int, list[pa.RecordBatch]] = {place: [] for place in self._unique_texts()}
        unfit: dict[str, tuple[pa.DataType, pa.DataType]] = {}
        with self.rows.batches() as reader:
            for batch in reader:
                if not len(batch):
                    continue
                columns = [self._column(batch, *each) for each in zip(self.schema, self.positions, strict=True)]
                for field, position, stored in zip(self.schema, self.positions, columns, strict=True):
                    if stored is None:
                        unfit[field.name] = (batch.column(position).type, field.type)
                if unfit:  # the rest is read only to name every such column
                    continue
                fitted = pa.RecordBatch.from_arrays(columns, schema=self.schema)
                if partition:
                    self._refuse_strays(fitted, partition)
                if self.load.key:
                    keys.append(fitted.select(self.key))
                for place, pairs in readings.items():
                    texts = converted(batch.column(self.positions[place]), pa.large_string())
                    pairs.append(pa.record_batch({"text": texts, "value": columns[place]}))
                yield fitted
        if unfit:
            raise unfit_columns(self.target, unfit)
        if keys:
            refuse_unsound_keys(self.target, pa.Table.from_batches(keys))
        for place, pairs in readings.items():
            if pairs:
                refuse_merged_values(self.target, self.schema.field(place), pa.Table.from_batches(pairs))

    def _unique_texts(self) -> Iterator[int]:
        """The columns of `schema` that passed a `unique` rule as text, and are stored as something else."""
        for place, (field, position) in enumerate(zip(self.schema, self.positions, strict=True)):
            if position is None or field.type in (pa.string(), pa.large_string()):
                continue
            is_unique = any(matching(pattern, [field.name]) for pattern in self.load.hints.unique)
            if is_unique and self.rows.type_of(position).kind == "text" and not portable_type(field.type).nested:
                yield place

    def _column(self, batch: pa.RecordBatch, field: pa.Field, position: int | None) -> pa.Array | None:
        """None if a value would change."""
        if field.name == PARTITION_COLUMN:
            return pa.repeat(partition_value(self.target, field, self.load), len(batch))
        values = pa.nulls(len(batch)) if position is None else batch.column(position)
        stored = stored_as(values, field, self.load.hints)
        if stored is None:
            stored = _by_way_of_engine_type(values, field, self.load)
        if stored is None:
            return None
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
    """For what no cast takes straight there, such as UUIDs to text, or text to numbers."""
    try:
        return stored_as(converted(values, engine_type(values.type)), field, load.hints, partial(convert, load))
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
