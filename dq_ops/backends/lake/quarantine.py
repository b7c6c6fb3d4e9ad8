"""Bad rows in a table whose columns keep their types, though rows are often bad for having another.

A column whose type differs from that of the table's `amount` is stored as `amount_2`. Each row says in `dq_columns`
which of the table's columns are its own, so that a partition is given back as it came.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import pyarrow as pa

from dq_ops.backends.arrow import as_json, cast_exactly, converted, engine_type, portable_type, retyped
from dq_ops.backends.engine import REASONS
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.lake.rows import Storable, stored_type
from dq_ops.backends.quarantine import not_a_quarantine
from dq_ops.backends.source import Source
from dq_ops.backends.target import PARTITION_COLUMN, ColumnHints, Load
from dq_ops.sql.types import Type

OWNER = "dq_owner"
COLUMNS = "dq_columns"
OURS = (PARTITION_COLUMN, OWNER, COLUMNS)
ROWS_IN_BATCH = 4096
"""Few, since each repeats the list of its columns."""


def refuse_other_table(target: str, schema: pa.Schema) -> None:
    if REASONS not in schema.names or PARTITION_COLUMN not in schema.names:
        raise not_a_quarantine(target)


@dataclass(frozen=True)
class _Column:
    name: str
    stored: pa.Field
    restored: pa.DataType | None
    """Its own type, if the table's format lacks that."""

    def described(self) -> str | list[str]:
        if self.restored is not None:
            return [self.name, self.stored.name, base64.b64encode(pa.schema({"": self.restored}).serialize()).decode()]
        return self.name if self.name == self.stored.name else [self.name, self.stored.name]

    def values(self, given: pa.Array) -> pa.Array:
        if portable_type(given.type).kind != "null" and _is_printed(given.type, self.stored.type):
            return pa.array([None if each is None else as_json(each) for each in given.to_pylist()], self.stored.type)
        values = converted(given, engine_type(given.type))
        return values if self.restored is None else values.cast(self.stored.type)


def _is_printed(given: pa.DataType, stored: pa.DataType) -> bool:
    """For what no cast can store, such as an interval or a struct with no fields."""
    is_uncastable = pa.types.is_nested(given) or pa.types.is_interval(given) or portable_type(given).kind == "other"
    return is_uncastable and portable_type(stored).kind == "text"


class _StoredRows(Source):
    def __init__(self, rows: Source, columns: Sequence[_Column], owner: str | None) -> None:
        self._rows = rows
        self._columns = columns
        self._ours = {OWNER: owner, COLUMNS: json.dumps([column.described() for column in columns])}
        fields = [*(column.stored for column in columns), *(pa.field(name, pa.string()) for name in self._ours)]
        self._schema = pa.schema(fields)
        self.names = self._schema.names

    def type_of(self, position: int) -> Type:
        return portable_type(self._schema.types[position])

    def read(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with self._rows.batches() as reader:
            for batch in reader:
                arrays = [column.values(given) for column, given in zip(self._columns, batch.columns, strict=True)]
                stored = list(map(converted, arrays, self._schema.types))
                whole = pa.record_batch(stored, names=self.names[: len(stored)])
                for start in range(0, len(whole), ROWS_IN_BATCH):
                    some = whole.slice(start, ROWS_IN_BATCH)
                    ours = [pa.repeat(pa.scalar(text, pa.string()), len(some)) for text in self._ours.values()]
                    yield pa.record_batch([*some.columns, *ours], schema=self._schema)


def as_stored(rows: Source, load: Load, table: pa.Schema | None, storable: Storable) -> tuple[Source, Load]:
    """The rows and the load to give to FittedRows. `table` is None for one that is yet to be created."""
    with rows.batches() as reader:
        given = reader.schema
    held = {field.name.casefold(): field for field in table or ()}
    taken = set(OURS)
    columns = []
    for position, field in enumerate(given):
        type, restored = _types(rows, position, field.type, storable)
        stored = _free_column(field.name or "column", type, held, taken)
        taken.add(stored.name.casefold())
        columns.append(_Column(field.name, stored, restored))
    owner = load.owner.stamp if load.owner else None
    return _StoredRows(rows, columns, owner), replace(load, new_columns=True, hints=ColumnHints())


def _types(
    rows: Source, position: int, given: pa.DataType, storable: Storable
) -> tuple[pa.DataType, pa.DataType | None]:
    """The type in which a column is stored, and its own if that must be restored."""
    own = retyped(engine_type(given), lambda leaf: pa.string() if pa.types.is_null(leaf) else leaf)
    direct = stored_type(own, storable)
    if direct is not None and not _loses_nanoseconds(rows, position, own):
        return direct, None
    spelt_out = stored_type(retyped(own, lambda leaf: _substitute(leaf, storable)), storable)
    return (pa.string(), None) if spelt_out is None else (spelt_out, own)


def _loses_nanoseconds(rows: Source, position: int, type: pa.DataType) -> bool:
    micros = retyped(type, lambda leaf: pa.timestamp("us", leaf.tz) if pa.types.is_timestamp(leaf) else leaf)
    if micros == type:
        return False
    with rows.batches([position]) as reader:
        return any(cast_exactly(batch.column(0), micros) is None for batch in reader)


def _substitute(leaf: pa.DataType, storable: Storable) -> pa.DataType:
    """A type from which a cast brings the values back."""
    if pa.types.is_timestamp(leaf) and leaf.unit == "ns":
        return pa.string()
    is_count = pa.types.is_time(leaf) or pa.types.is_duration(leaf)
    return pa.int64() if is_count and storable(leaf) is None else leaf


def _free_column(name: str, type: pa.DataType, held: dict[str, pa.Field], taken: set[str]) -> pa.Field:
    for number in count(1):
        candidate = name if number == 1 else f"{name}_{number}"
        there = held.get(candidate.casefold())
        if candidate.casefold() in taken:
            continue
        if there is None:
            return pa.field(candidate, type)
        if _plainly(there.type) == _plainly(type):
            return pa.field(there.name, type)
    raise AssertionError("the numbers have no end")


def _plainly(type: pa.DataType) -> pa.DataType | None:
    """Without the differences in layout that a format's library makes."""
    usual = {"text": pa.string(), "binary": pa.binary()}
    return stored_type(type, lambda leaf: usual.get(portable_type(leaf).kind, leaf))


def given_back(rows: pa.Table) -> Source | None:
    """A partition's rows in their own columns, from all the table's. None if there are none."""
    if not len(rows):
        return None
    lists = rows[COLUMNS].drop_null() if COLUMNS in rows.column_names else []
    described = json.loads(lists[0].as_py()) if len(lists) else [name for name in rows.column_names if name not in OURS]
    names = []
    columns = []
    for entry in described:
        name, stored, *restored = [entry, entry] if isinstance(entry, str) else entry
        if stored not in rows.column_names:  # somebody has dropped it
            continue
        values = rows[stored]
        if restored:
            values = values.cast(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(restored[0]))).types[0])
        names.append(name)
        columns.append(values)
    return ArrowSource(pa.table(columns, names=names))
