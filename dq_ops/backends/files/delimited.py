"""CSV and TSV. Every column is read as text, and strictly: DuckDB's sniffer would change values and drop rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from dq_ops.backends.files.csv_file import CsvFile, without_footer
from dq_ops.backends.files.damage import kind_of_damage
from dq_ops.backends.files.header import Header, folded
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import decimal_mark, has_marks, hints_for, marked_rows, sample_rows, shapes_of
from dq_ops.backends.files.read_plan import ReadPlan, SqlReader
from dq_ops.backends.files.reader import Reader
from dq_ops.backends.files.rows import EMPTY_ROWS, TOTALS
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


def read_text(
    files: Sequence[File],
    headers: Sequence[Header],
    delimiter: str = ",",
    quote_mark: str = '"',
    has_header: bool = True,
) -> ReadPlan:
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
    return ReadPlan(sql, names, files, values, all_text=True, header=headers[0])


def read(files: Sequence[File], options: CsvOptions, scratch: Path) -> ReadPlan:
    decoded = [as_utf8(file, options.encoding, scratch) for file in files]
    texts = [CsvFile.open(without_footer(file, options.skip_footer, scratch), options) for file in decoded]
    headers = [text.header for text in texts]
    first = texts[0]
    if all(text.layout == first.layout and text.is_plain() for text in texts):
        in_place = [text.file for text in texts]
        found = read_text(in_place, headers, first.layout.delimiter, first.layout.quote, not options.headerless)
    else:
        found = read_text([text.body().written(scratch) for text in texts], headers)

    def find_damage() -> None:
        for text in texts:
            for _ in text.body():  # it raises at the damage
                pass

    return replace(found, delimiter=first.layout.delimiter, find_damage=find_damage)


def _without_padding(plan: ReadPlan, connection: DuckDBPyConnection) -> ReadPlan:
    """Spreadsheets save columns that have neither a name nor a value."""
    columns = list(zip(plan.names, plan.values, strict=True))
    unnamed = [value for name, value in columns if not name.strip()]
    any_value = f"SELECT 1 FROM {plan.sql} WHERE coalesce({', '.join(unnamed)}) IS NOT NULL LIMIT 1"
    if len(unnamed) in (0, len(columns)) or connection.execute(any_value).fetchall():
        return plan
    names = [name for name, _ in columns if name.strip()]
    values = [value for name, value in columns if name.strip()]
    return replace(plan, names=names, values=values, notes=[f"empty columns with no name left out: {len(unnamed):,}"])


def with_notation(plan: ReadPlan, options: CsvOptions, connection: DuckDBPyConnection) -> ReadPlan:
    """The plan with its decimal mark, and with hints for the columns that may be misread."""
    plan = _without_padding(plan, connection)
    may_guess = bool(plan.delimiter) and options.decimal is None and options.thousands != ","
    semicolons = may_guess and plan.delimiter == ";"
    rows = f"SELECT {', '.join(plan.values)} FROM {plan.sql}"
    columns = shapes_of(connection.sql(f"{rows} LIMIT {sample_rows(len(plan.names))}").to_arrow_table())
    if semicolons and not has_marks(columns):  # a late 1.250 must not be read as 1.25 for want of looking
        late = shapes_of(marked_rows(connection.sql(rows).to_arrow_table()))
        columns = [first + more for first, more in zip(columns, late, strict=True)]
    decimal: str = options.decimal or "."
    if may_guess:
        decimal = decimal_mark(plan.files[0].name, columns, semicolons)
    noted = {note for file in plan.files for note in file.notes}
    doubts = sorted(noted & {EMPTY_ROWS, TOTALS})
    hints = {}
    for name, column in zip(plan.names, columns, strict=True):
        found = [*hints_for(column, decimal, options), *doubts]
        if found:
            hints[name] = "; ".join(found)
    notes = ["numbers are read with a decimal comma"] if decimal == "," else []
    return replace(plan, decimal=decimal, thousands=options.thousands, hints=hints, notes=[*plan.notes, *notes])


def open_reader(plan: ReadPlan, options: CsvOptions, connection: DuckDBPyConnection) -> Reader:
    try:
        return SqlReader(with_notation(plan, options, connection), connection)
    except duckdb.Error as error:
        plan.find_damage()
        raise DataError(f"{plan.files[0].name}: {kind_of_damage(error)}") from None
