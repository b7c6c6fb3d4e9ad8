"""Parquet files as pieces: runs of small row groups, and slices of large ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock

import pyarrow as pa

from dq_ops.backends.arrow import converted
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.backends.files.parquet_slices import SlicedGroup
from dq_ops.backends.files.parquet_statistics import extent_of
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.parquet_types import TEXT_DICTIONARY
from dq_ops.backends.files.reader import Decoded, FilePiece, Reader, Run
from dq_ops.backends.source import ParquetFiles, positional
from dq_ops.model.values import show_all
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.extents import Extent, may_meet

USUAL_ROWS = 2**17
USUAL_BYTES = 32 * 2**20
"""With every column. A row group of up to twice the usual rows and bytes is not sliced."""
MOST_GROUPS = 128  # in a piece, so that a folder of small files is shared among the threads
FEW_ROWS = 4096  # in a file, so that opening it costs more than decoding it


class ParquetReader(Reader):
    can_skip_rows = True

    def __init__(
        self, table: ParquetTable, scratch: Path, groups: Mapping[ParquetFile, Sequence[int]] | None = None
    ) -> None:
        """`groups` has the files that are read, each with the row groups that are. By default that is all."""
        self._table = table
        self._groups = {part: _every_group(part) for part in table.parts} if groups is None else groups
        self._scratch = scratch
        self.files = [part.file for part in table.parts]
        self.schema = table.schema
        row_count = sum(part.stored.metadata.num_rows for part in table.parts)
        self.parses_whole_rows = row_count < FEW_ROWS * len(table.parts)
        if table.widened:
            widened = show_all(sorted(table.widened))
            self.notes = [f"the files disagree on the type of {widened}, so the widest is used"]

    def pieces(self) -> Iterator[FilePiece]:
        return iter(self._pieces)

    @cached_property
    def _pieces(self) -> list[FilePiece]:
        return list(_divided(self._table, self._groups))

    def within(self, bounds: Bounds, whole_files: bool) -> Reader:
        kept = {}
        skipped_rows = self.skipped_rows
        for part, groups in self._groups.items():
            needed = [group for group in groups if may_meet(bounds, partial(self._extent, part, group))]
            if needed:
                kept[part] = groups if whole_files else needed
            skipped = set(groups).difference(kept.get(part, ()))
            skipped_rows += sum(part.stored.metadata.row_group(group).num_rows for group in skipped)
        reader = ParquetReader(self._table, self._scratch, kept)
        reader.skipped_rows = skipped_rows
        return reader

    def _extent(self, part: ParquetFile, group: int, position: int) -> Extent:
        if position >= len(self.schema):  # a folder's key
            return Extent()
        own = self._table.position_in(part, position)
        if not self._table.is_uniform and part.schema.field(own).type != self.schema.field(position).type:
            return Extent()
        return extent_of(part, group, own)

    def frozen(self) -> Reader:
        copies = {}
        for part, groups in self._groups.items():
            copies[replace(part, stored=part.stored.frozen(self._scratch))] = groups
        return ParquetReader(replace(self._table, parts=list(copies)), self._scratch, copies)

    def parquet_files(self) -> ParquetFiles | None:
        parts = list(self._groups)
        if not parts or any(len(self._groups[part]) < len(_every_group(part)) for part in parts):
            return None
        if not self._table.is_uniform or any(column.is_interval for part in parts for column in part.layout.columns):
            return None
        return ParquetFiles([part.stored.whole().file.local for part in parts], self.schema)


def open_reader(files: Sequence[File], scratch: Path) -> Reader:
    return ParquetReader(ParquetTable.open(files), scratch)


def _every_group(part: ParquetFile) -> range:
    return range(part.stored.metadata.num_row_groups)


def _divided(table: ParquetTable, groups: Mapping[ParquetFile, Sequence[int]]) -> Iterator[FilePiece]:
    open_groups = _OpenGroups()
    run = _Groups(table)
    for part, numbers in groups.items():
        for group in numbers:
            rows = part.stored.metadata.row_group(group).num_rows
            if not rows:
                continue
            size = part.decoded_size(group)
            is_large = rows > 2 * USUAL_ROWS or size > 2 * USUAL_BYTES
            if run.rows and (is_large or not run.has_room_for(rows, size)):
                yield run
                run = _Groups(table)
            if not is_large:
                run.add(part, group, rows, size)
                continue
            slice_rows = min(USUAL_ROWS, USUAL_BYTES * rows // max(size, 1) + 1)
            for number, start in enumerate(range(0, rows, slice_rows)):
                held = Run(part.file, min(slice_rows, rows - start))
                yield _Slice(table, open_groups, _LargeGroup(part, group, slice_rows), number, held)
    if run.rows:
        yield run


class _Groups(FilePiece):
    """Whole row groups, of one file or of several."""

    def __init__(self, table: ParquetTable) -> None:
        self._table = table
        self._groups: dict[ParquetFile, list[int]] = {}
        self._runs: list[Run] = []
        self._size = 0
        self.rows = 0

    def has_room_for(self, rows: int, size: int) -> bool:
        is_small = self.rows + rows <= 1.5 * USUAL_ROWS and self._size + size <= USUAL_BYTES
        return is_small and len(self._runs) < MOST_GROUPS

    def add(self, part: ParquetFile, group: int, rows: int, size: int) -> None:
        self._groups.setdefault(part, []).append(group)
        self._runs.append(Run(part.file, rows))
        self._size += size
        self.rows += rows

    def read(self, columns: Sequence[int]) -> Decoded:
        if not columns:
            return Decoded(pa.table({}), self._runs)
        table = self._table
        dictionaries = [position for position in columns if self._is_dictionary(position)]
        by_file = []
        for part, groups in self._groups.items():
            positions = [table.position_in(part, position) for position in columns]
            found = part.read(groups, positions, [table.position_in(part, position) for position in dictionaries])
            by_file.append(_in_common_types(table, part, columns, found))
        joined = pa.concat_tables(by_file)
        # With one dictionary for the piece, a rule runs once for each distinct value.
        values = [each.combine_chunks() if _has_many_dictionaries(each) else each for each in joined.columns]
        return Decoded(pa.table(values, joined.column_names), self._runs)

    def _is_dictionary(self, position: int) -> bool:
        """The first row group speaks for all. Where it is wrong, reading is only slower."""
        table = self._table
        if not table.is_uniform and not self._has_common_type(position):
            return False
        first, groups = next(iter(self._groups.items()))
        own = table.position_in(first, position)
        return first.layout.columns[own].is_plain_text and first.has_dictionary(groups[0], own)

    def _has_common_type(self, position: int) -> bool:
        common = self._table.schema.field(position)
        return all(part.schema.field(common.name).type == common.type for part in self._groups)


@dataclass(frozen=True)
class _LargeGroup:
    part: ParquetFile
    number: int
    slice_rows: int


@dataclass
class _OpenGroups:
    """The large row groups that were read last. Each holds a descriptor, and a page of each column."""

    groups: dict[_LargeGroup, SlicedGroup] = field(default_factory=dict)
    lock: Lock = field(default_factory=Lock)

    def get(self, group: _LargeGroup) -> SlicedGroup:
        with self.lock:
            found = self.groups.pop(group, None) or SlicedGroup(group.part, group.number, group.slice_rows)
            self.groups[group] = found
            if len(self.groups) > pa.cpu_count() // 2 + 1:
                del self.groups[next(iter(self.groups))]
            return found


@dataclass(frozen=True)
class _Slice(FilePiece):
    table: ParquetTable
    open_groups: _OpenGroups
    group: _LargeGroup
    number: int
    run: Run

    def read(self, columns: Sequence[int]) -> Decoded:
        if not columns:
            return Decoded(pa.table({}), [self.run])
        positions = [self.table.position_in(self.group.part, position) for position in columns]
        found = self.open_groups.get(self.group).read(self.number, positions)
        rows = pa.Table.from_arrays(found, positional(len(found)))
        return Decoded(_in_common_types(self.table, self.group.part, columns, rows), [self.run])


def _in_common_types(table: ParquetTable, part: ParquetFile, columns: Sequence[int], rows: pa.Table) -> pa.Table:
    if table.is_uniform:
        return rows
    found = rows.columns
    for place, common in enumerate(map(table.schema.field, columns)):
        if part.schema.field(common.name).type != common.type:
            found[place] = converted(found[place], common.type)
    return pa.Table.from_arrays(found, positional(len(found)))


def _has_many_dictionaries(values: pa.ChunkedArray) -> bool:
    return bool(values.num_chunks > 1 and values.type == TEXT_DICTIONARY)
