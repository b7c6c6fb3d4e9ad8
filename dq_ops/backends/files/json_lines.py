"""JSON and JSON Lines. Types come from every record, and text is never taken for a date or a number.

Python learns the shape of a few records, and Arrow parses all that fit it. A block that does not fit is divided until
its odd records are few enough for Python, which widens the shape.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dq_ops.backends.files.damage import require_same_columns
from dq_ops.backends.files.json_arrow import ArrowParser
from dq_ops.backends.files.json_blocks import Block, Objects, RecordLines, blocks_of
from dq_ops.backends.files.json_records import columns_of, records_of, shape_of
from dq_ops.backends.files.json_shapes import Kind, Shape, casts_to, unusable
from dq_ops.backends.files.limits import MOST_COLUMNS, TOO_DEEP
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import date_hints, sample_rows
from dq_ops.backends.files.parsed import ParsedReader, ParsedRows
from dq_ops.backends.files.reader import Reader, Run
from dq_ops.backends.files.text import encoding_of, is_text, recoded, undecodable
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.values import show_all

FEW_BYTES = 20_000
MOST_AHEAD = 8 * 2**20
EXACT_NUMBERS = "fields with a number that a double would round are read as text"


class JsonReader(ParsedReader):
    has_lines = True
    omits_empty_columns = True

    @cached_property
    def hints(self) -> dict[str, str]:  # type: ignore[override]
        texts = [position for position, type in enumerate(self.schema.types) if type == pa.string()]
        missing = sample_rows(len(self.schema))
        first_rows = []
        for piece in self.pieces():
            if texts and missing > 0:
                first_rows.append(piece.read(texts).table[:missing])
                missing -= len(first_rows[-1])
        return date_hints(pa.concat_tables(first_rows)) if first_rows else {}


def open_reader(files: Sequence[File], options: CsvOptions, scratch: Path) -> Reader:
    files = [recoded(file, encoding_of(file, options.encoding), scratch) for file in files]
    reading = _Reading(files, Shape(), scratch)
    reading.run()
    while reading.is_outdated:
        reading = _Reading(files, reading.shape, scratch)
        reading.run()
    if reading.count and not reading.shape.fields:
        raise DataError(f"{files[0].name}: its records have no fields")
    reader = JsonReader(files, reading.shape.schema, reading.rows)
    reader.notes = _notes(reading)
    return reader


class _Part(NamedTuple):
    rows: int
    table: pa.Table
    shape: Shape
    """It covers the table."""
    block: Block


@dataclass
class _Task:
    """The parsing of one block."""

    number: int
    """Of its file."""
    block: Block | DataError
    parser: ArrowParser
    keys: set[str] | None
    """Those that its file is known to have, where that matters."""

    def start(self) -> tuple["_Task", Iterator[_Part]]:
        """In a thread. Sparse records take far more room as columns, so the rest of those waits until it is wanted."""
        block = self.block
        if isinstance(block, DataError):
            raise block
        is_cut = isinstance(block, Objects) and block.is_cut
        if not is_cut and not is_text(block.text):
            raise undecodable(block.file)
        parts = self._parse(block)
        ready = []
        size = 0
        for part in parts:
            ready.append(part)
            size += part.table.get_total_buffer_size()
            if size > MOST_AHEAD:
                break
        return self, chain(ready, parts)

    def _parse(self, block: Block) -> Iterator[_Part]:
        table = self.parser.parse(block)
        if table is not None:
            if self.keys is not None:
                self.keys.update(_new_keys(block, table, self.keys))
            yield _Part(len(table), table, self.parser.shape, block)
            return
        smaller = block.parts() if len(block.text) > FEW_BYTES else [block]
        if len(smaller) == 1:
            yield self._learn(block)
            return
        for part in smaller:
            yield from self._parse(part)

    def _learn(self, block: Block) -> _Part:
        records = records_of(block)
        try:
            found = shape_of(records)
        except RecursionError:
            raise DataError(f"{block.file.name}: {TOO_DEEP}") from None
        if self.keys is not None:
            self.keys.update(found.fields)
        self.parser = _widened(self.parser, found, block.file)
        shape = self.parser.shape
        return _Part(len(records), pa.table(columns_of(records, shape), schema=shape.schema), shape, block)


def _widened(parser: ArrowParser, found: Shape, file: File) -> ArrowParser:
    shape = parser.shape.joined(found)
    if shape is parser.shape:
        return parser
    if Kind.TOO_MANY_KEYS in shape.kinds:
        raise DataError(f"{file.name} has over {MOST_COLUMNS:,} columns")
    odd = unusable(shape.fields)
    if odd:
        raise DataError(f"{file.name} has keys that are empty or differ only in letter case: {show_all(odd)}")
    return ArrowParser(shape)


def _new_keys(block: Block, table: pa.Table, known: set[str]) -> list[str]:
    """Arrow does not tell a null from a field that is absent."""
    new = [name for name in table.column_names if name not in known]
    empty = {name for name in new if table[name].null_count == len(table)}
    if empty and b"null" in block.text:
        empty = {name for name in empty if not _has_null(block.text, name)}
    return [name for name in new if name not in empty]


def _has_null(text: bytes, key: str) -> bool:
    spellings = {json.dumps(key), json.dumps(key, ensure_ascii=False)}
    return any(re.search(re.escape(spelling.encode()) + rb"\s*:\s*null", text) for spelling in spellings)


class _Reading:
    """One pass over the files, from what is known of their shape."""

    def __init__(self, files: Sequence[File], shape: Shape, scratch: Path) -> None:
        self.files = files
        self._lines = [RecordLines(file) for file in files]
        self._parser = ArrowParser(shape)
        self.rows = ParsedRows(scratch)
        self.count = 0
        self.keys: dict[int, set[str]] = {}
        """By the number of each file that has records, if there are several files."""
        self.is_outdated = False
        """Whether a field became text after some of its values had been parsed as something else."""

    @property
    def shape(self) -> Shape:
        return self._parser.shape

    def run(self) -> None:
        for task, parts in in_order(_Task.start, self._tasks()):
            for part in parts:
                self._add(task.number, part)
                if part.rows and task.keys is not None:
                    self.keys[task.number] = task.keys

    def _add(self, number: int, part: _Part) -> None:
        file = self.files[number]
        before = self.shape
        self._parser = _widened(self._parser, part.shape, file)
        self._compare(before.schema)
        self._compare(part.table.schema)
        self.count += part.rows
        if not self.is_outdated:
            lines = partial(self._lines[number].in_block, part.block.offset, len(part.block.text))
            self.rows.add(Run(file, part.rows, lines), part.table)

    def _tasks(self) -> Iterator[_Task]:
        for number, file in enumerate(self.files):
            keys: set[str] | None = set() if len(self.files) > 1 else None
            for block in blocks_of(file):
                yield _Task(number, block, self._parser, keys)

    def _compare(self, earlier: pa.Schema) -> None:
        if not self.is_outdated and earlier != self.shape.schema:
            fields = self.shape.fields
            self.is_outdated = not all(casts_to(each.type, fields[each.name].type) for each in earlier)


def _notes(reading: _Reading) -> list[str]:
    fields = reading.shape.fields
    notes = []
    if any(Kind.LONG_FRACTION in leaf.kinds for _, leaf in reading.shape.leaves):
        notes.append(EXACT_NUMBERS)
    absent = _absent_keys(reading.files, reading.keys)
    if absent:
        notes.append(f"absent from some files, and so missing there: {show_all(absent)}")
    lists = [name for name, inner in fields.items() if pa.types.is_list(inner.type)]
    if reading.count == 1 and lists:
        notes.append(f"the file is one object, and so one row; rules reach into its lists as {lists[0]}[*].field")
    as_text = [name for name, inner in fields.items() if inner.type == pa.string() and inner.kinds != Kind.STRING]
    if as_text:
        notes.append(f"read as text, since no one type holds their values: {show_all(as_text)}")
    return notes


def _absent_keys(files: Sequence[File], keys: dict[int, set[str]]) -> list[str]:
    """Writers leave out fields that are null, so a file may lack some. One that also has others is another table."""
    if not keys:
        return []
    widest = max(keys, key=lambda number: len(keys[number]))
    for number in keys:
        if not keys[number] <= keys[widest]:
            require_same_columns([files[widest], files[number]], [list(keys[widest]), list(keys[number])])
    return sorted(keys[widest] - set.intersection(*keys.values()))
