"""The usual way to parse CSV records: by Arrow. It gives up on whatever is odd, and `csv_python` then says what."""

import codecs
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from dq_ops.backends.files.csv_file import Top
from dq_ops.backends.files.csv_records import Records
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.rows import NO_ROWS, blank_among, headers_among, suspects
from dq_ops.backends.source import positional

BLOCK = 2**19
"""Arrow parses so many bytes twice as fast as a whole piece. It refuses a line of over two blocks."""


class OddRecordsError(Exception):
    pass


class Parsed(NamedTuple):
    table: pa.Table
    """A row for each record, even for an empty line."""
    blank: Numbers
    is_empty: NDArray[np.bool_]
    """For each blank row, whether it is an empty line."""


def _table(records: Records, top: Top, columns: Sequence[int]) -> pa.Table:
    names = positional(top.width)
    wanted = [names[position] for position in columns]
    layout = top.layout
    parsing = csv.ParseOptions(delimiter=layout.delimiter, quote_char=layout.quote or False, ignore_empty_lines=False)
    converting = csv.ConvertOptions(
        check_utf8=False,
        column_types=dict.fromkeys(wanted, pa.string()),
        include_columns=wanted,
        null_values=[""],
        strings_can_be_null=True,
    )
    blocks = [(0, records.size)]
    block_size = BLOCK
    if records.may_span_lines:  # Arrow's own cuts would cost more, and lose the second half of a quoted CRLF
        blocks = records.blocks(2 * BLOCK)
        block_size = LONGEST_LINE + 2 * BLOCK
        parsing.newlines_in_values = True
        if max(end - start for start, end in blocks) > LONGEST_LINE:
            raise OddRecordsError
    reading = csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names)
    content = pa.py_buffer(records.data)
    tables = []
    for start, end in blocks:
        if records.data.startswith(codecs.BOM_UTF8, start):  # Arrow would drop it
            raise OddRecordsError
        try:
            tables.append(csv.read_csv(pa.BufferReader(content[start:end]), reading, parsing, converting))
        except pa.ArrowInvalid:
            raise OddRecordsError from None
    table = pa.concat_tables(tables)
    if layout.spaced:
        trimmed = [pc.ascii_ltrim(column, " ") for column in table.columns]
        return pa.table([pc.if_else(pc.equal(each, ""), None, each) for each in trimmed], wanted)
    return table


def _hide_rows(records: Records, top: Top) -> bool:
    if top.strays is None:
        return False
    for number in records.with_full_lines(top.layout.delimiter, top.width).tolist():
        record = records.data[records.bounds[number] : records.bounds[number + 1]]
        lines = map(bytes.decode, record.splitlines(keepends=True))
        if top.strays.hide_rows_in(next(top.layout.rows(lines)).cells):
            return True
    return False


def _blank_among(rows: Numbers, records: Records, top: Top, table: pa.Table, parsed: Sequence[int]) -> Numbers:
    """The other columns are parsed only if those at hand leave a row that may be blank, or the header again."""
    names = top.header.cells
    blank = blank_among(rows, table.columns)
    repeats = headers_among(rows if top.header.line else NO_ROWS, table.columns, [names[each] for each in parsed])
    others = sorted(set(range(top.width)) - set(parsed))
    if others and (len(blank) or len(repeats)):
        rest = _table(records, top, others).columns
        blank = blank_among(blank, rest)
        repeats = headers_among(repeats, rest, [names[each] for each in others])
    if len(repeats):
        raise OddRecordsError
    return blank


def parse(records: Records, top: Top, columns: Sequence[int]) -> Parsed:
    if not records.size:
        raise OddRecordsError
    parsed = list(dict.fromkeys([*columns, 0]))
    table = _table(records, top, parsed)
    if _hide_rows(records, top):
        raise OddRecordsError
    rows = suspects(table.column(parsed.index(0)), top.header)
    is_empty = np.zeros(len(rows), bool)
    if all(column.null_count for column in table.columns):
        is_empty = records.are_empty(rows)
    is_blank = is_empty.copy()
    is_blank[rows.searchsorted(_blank_among(rows[~is_empty], records, top, table, parsed))] = True
    return Parsed(table.select(range(len(columns))), rows[is_blank], is_empty[is_blank])
