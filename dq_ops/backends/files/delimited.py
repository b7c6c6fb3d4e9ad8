"""CSV and TSV. Every column is read as text, and strictly: DuckDB's sniffer would change values and drop rows."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from duckdb import DuckDBPyConnection

from dq_ops.backends.files.dialect import CsvFile, without_footer
from dq_ops.backends.files.header import folded
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import decimal_mark, has_marks, hints_for, marked_shapes, shapes_of
from dq_ops.backends.files.rows import EMPTY_ROWS, TOTALS
from dq_ops.backends.files.scan import Header, Scan
from dq_ops.backends.files.text import as_utf8
from dq_ops.backends.local.connection import path_list, quote
from dq_ops.backends.source import positional
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions


def _same_headers(files: Sequence[File], headers: Sequence[Header]) -> None:
    """The message gives positions and no names, since a first row that differs may well be data."""
    first = folded(headers[0].cells)
    for file, header in zip(files, headers, strict=True):
        names = folded(header.cells)
        if names == first:
            continue
        problem = f"{file.name} and {files[0].name} disagree on columns"
        if sorted(names) == sorted(first):
            raise DataError(f"{problem}: their order")
        position = next(number for number, (one, other) in enumerate(zip_longest(names, first), 1) if one != other)
        raise DataError(
            f"{problem}: they have {len(names):,} and {len(first):,}, and the first to differ is number {position:,}; "
            "if the files have no header, set csv.header to the columns' names"
        )


def text_scan(
    files: Sequence[File],
    headers: Sequence[Header],
    delimiter: str = ",",
    quote_mark: str = '"',
    has_header: bool = True,
) -> Scan:
    _same_headers(files, headers)
    names = headers[0].cells
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in positional(len(names)))
    # DuckDB overlooks surplus fields that equal nullstr, which would hide a row that a stray comma has shifted.
    sql = (
        f"read_csv({path_list(file.local for file in files)}, auto_detect = false, strict_mode = true, "
        f"hive_partitioning = false, compression = 'none', comment = '', "
        f"quote = {quote(quote_mark)}, escape = {quote(quote_mark)}, "
        f"nullstr = chr(10), allow_quoted_nulls = false, max_line_size = {LONGEST_LINE}, "
        f"delim = {quote(delimiter)}, header = {has_header}, columns = {{{columns}}})"
    )
    values = [f"nullif({name}, '')" for name in positional(len(names))]
    return Scan(sql, names, files, values, all_text=True, header=headers[0])


def scan(files: Sequence[File], options: CsvOptions, scratch: Path) -> Scan:
    decoded = [as_utf8(file, options.encoding, scratch) for file in files]
    texts = [CsvFile(without_footer(file, options.skip_footer, scratch), options) for file in decoded]
    headers, first = [text.header for text in texts], texts[0]
    if all(text.dialect == first.dialect and text.is_plain() for text in texts):
        in_place = [text.file for text in texts]
        found = text_scan(in_place, headers, first.dialect.delimiter, first.dialect.quote, not options.headerless)
    else:
        found = text_scan([text.body().written(scratch) for text in texts], headers)
    return replace(
        found,
        delimiter=first.dialect.delimiter,
        find_damage=lambda: [deque(text.body(), maxlen=0) for text in texts],
    )


def _without_padding(scan: Scan, connection: DuckDBPyConnection) -> Scan:
    """Spreadsheets save columns that have neither a name nor a value."""
    columns = list(zip(scan.names, scan.values, strict=True))
    unnamed = [value for name, value in columns if not name.strip()]
    any_value = f"SELECT 1 FROM {scan.sql} WHERE coalesce({', '.join(unnamed)}) IS NOT NULL LIMIT 1"
    if len(unnamed) in (0, len(columns)) or connection.execute(any_value).fetchall():
        return scan
    names, values = zip(*(column for column in columns if column[0].strip()), strict=True)
    return replace(scan, names=names, values=values, notes=[f"empty columns with no name left out: {len(unnamed):,}"])


def with_notation(scan: Scan, options: CsvOptions, connection: DuckDBPyConnection) -> Scan:
    """The scan with its decimal mark, and with hints for the columns that may be misread."""
    scan = _without_padding(scan, connection)
    is_open = bool(scan.delimiter) and options.decimal is None and options.thousands != ","
    semicolons = is_open and scan.delimiter == ";"
    columns = shapes_of(connection, scan.sql, scan.values)
    if semicolons and not has_marks(columns):  # a late 1.250 must not be read as 1.25 for want of looking
        late = marked_shapes(connection, scan.sql, scan.values)
        columns = [first + more for first, more in zip(columns, late, strict=True)]
    decimal = decimal_mark(scan.files[0].name, columns, semicolons) if is_open else options.decimal or "."
    noted = {note for file in scan.files for note in file.notes}
    hints = {}
    for name, column in zip(scan.names, columns, strict=True):
        doubts = noted & {EMPTY_ROWS, TOTALS}
        if found := [*hints_for(column, decimal, options), *sorted(doubts)]:
            hints[name] = "; ".join(found)
    notes = ["numbers are read with a decimal comma"] if decimal == "," else []
    return replace(scan, decimal=decimal, hints=hints, notes=[*scan.notes, *notes])
