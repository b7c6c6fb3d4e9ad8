"""Rows of a CSV file or a sheet that may be no data: blank ones, the header again, and totals."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dq_ops.backends.files.header import BLANK, Header, folded
from dq_ops.backends.files.lines import Numbers
from dq_ops.model.settings import CsvOptions

EMPTY_ROWS = "rows with no value count as rows; if they are only spacing, set csv.blank_rows: skip"
TOTALS = "the last row looks like totals, and counts as a row; csv.skip_footer or the suite's `where` can leave it out"
TOTALS_LABEL = "(?i:(?:grand )?totals?|sum|trailer):?"
HOLDS_TOTALS = (
    "this row holds the totals of the others; set csv.skip_footer to 1 to leave it out, or to 0 to count it as a row"
)
REPEATED_HEADER = "the header is repeated; were two files joined?"
NO_ROWS: Numbers = np.empty(0, np.intp)


@dataclass
class Findings:
    """What was met among some rows."""

    empty_lines: int = 0
    """Those that were left out."""
    blank_rows: int = 0
    """Others that were left out."""
    has_empty_rows: bool = False
    """Whether rows with no value were kept, though the suite does not say to."""
    has_totals: bool = False

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.empty_lines + other.empty_lines,
            self.blank_rows + other.blank_rows,
            self.has_empty_rows or other.has_empty_rows,
            self.has_totals or other.has_totals,
        )

    def notes(self, header_line: int | None) -> list[str]:
        """`header_line` is given if the header was found below other rows."""
        notes = []
        if self.has_empty_rows:
            notes.append(EMPTY_ROWS)
        if header_line:
            notes.append(f"the header is on line {header_line}")
        if self.has_totals:
            notes.append(TOTALS)
        if self.empty_lines or self.blank_rows:
            notes.append(f"blank rows left out: {self.empty_lines + self.blank_rows:,}")
        return notes


def ragged(count: int, width: int, is_first: bool) -> str:
    problem = f"this row has {count:,} field{'s' * (count > 1)} and the header has {width:,}"
    if is_first:
        return f"{problem}; if the header or the delimiter is another, set csv.skip_rows or csv.delimiter"
    return problem


def sift(
    blank: Numbers, is_empty: NDArray[np.bool_], is_full: NDArray[np.bool_], width: int, options: CsvOptions
) -> tuple[Numbers, Findings]:
    """Which blank rows to leave out, given which are empty lines and which have all their fields.

    A database writes a row of NULLs as bare delimiters, so only what cannot be such a row is spacing.
    """
    if options.blank_rows:
        is_kept = np.full(len(blank), options.blank_rows == "keep")
    else:
        is_kept = is_full | (is_empty & (width == 1))
    findings = Findings(
        empty_lines=int(np.count_nonzero(~is_kept & is_empty)),
        blank_rows=int(np.count_nonzero(~is_kept & ~is_empty)),
        has_empty_rows=bool(is_kept.any()) and not options.blank_rows,
    )
    return blank[~is_kept], findings


def without(table: pa.Table, rows: Numbers) -> pa.Table:
    if not len(rows):
        return table
    first_kept = len(table) - len(rows)
    if rows[0] == first_kept:  # they are all at the end
        return table.slice(0, first_kept)
    is_kept = np.ones(len(table), bool)
    is_kept[rows] = False
    return table.filter(is_kept)


def among_all(rows: Numbers, left_out: Numbers) -> Numbers:
    """The numbers that these rows had before others were left out."""
    kept_above = left_out - np.arange(len(left_out))
    return rows + kept_above.searchsorted(rows, side="right")


def suspects(first_column: pa.ChunkedArray, header: Header) -> Numbers:
    """The rows that may be blank or the header again, by the first byte of their first cell."""
    name = folded(header.cells[:1])[0]
    starts = f'{BLANK}"{name[:1]}{name[:1].upper()}{header.cells[0].strip(BLANK)[:1]}'
    is_suspect = np.zeros(256, bool)
    is_suspect[[start.encode()[0] for start in starts]] = True
    found = [np.empty(0, bool)]
    for cells in first_column.chunks:
        offsets = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
        is_empty = offsets[1:] == offsets[:-1]
        if is_empty.all():
            found.append(is_empty)
        else:
            first_bytes = np.frombuffer(cells.buffers()[2], np.uint8).take(offsets[:-1], mode="clip")
            found.append(is_empty | is_suspect.take(first_bytes))
    return np.flatnonzero(np.concatenate(found))


def _where(rows: Numbers, column: pa.ChunkedArray, test: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> Numbers:
    if not len(rows):
        return rows
    return rows.compress(np.asarray(test(column.take(rows).fill_null(""))))


def blank_among(rows: Numbers, columns: Iterable[pa.ChunkedArray]) -> Numbers:
    for column in columns:
        rows = _where(rows, column, lambda cells: pc.equal(pc.utf8_trim(cells, BLANK), ""))
    return rows


def empty_among(rows: Numbers, columns: Iterable[pa.ChunkedArray]) -> Numbers:
    for column in columns:
        rows = _where(rows, column, lambda cells: pc.equal(cells, ""))
    return rows


def headers_among(rows: Numbers, columns: Iterable[pa.ChunkedArray], names: Iterable[str]) -> Numbers:
    """Those whose cells are these names, in any case."""

    def plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.utf8_lower(pc.utf8_trim(cells, BLANK + '"'))

    for column, name in zip(columns, names, strict=True):
        if len(rows):
            spellings = plain(pa.array([name, name.casefold()]))
            rows = _where(rows, column, lambda cells: pc.is_in(plain(cells), spellings))  # noqa: B023
    return rows


def last_filled(table: pa.Table) -> int | None:
    """The number of the last row that is not blank."""
    for end in range(len(table), 0, -1000):
        rows = np.arange(max(end - 1000, 0), end)
        filled = np.setdiff1d(rows, blank_among(rows, table.columns))
        if len(filled):
            return int(filled[-1])
    return None


def cells_of(table: pa.Table, row: int) -> list[str]:
    return [column[row].as_py() or "" for column in table.columns]


def has_totals_label(cells: Sequence[str]) -> bool:
    label = next((cell for cell in folded(cells) if cell), "")
    return bool(re.fullmatch(TOTALS_LABEL, label))


def _amount(cell: str | None) -> Decimal:
    number = (cell or "").strip().replace(",", ".")
    return Decimal(number) if re.fullmatch(r"[+-]?\d+(\.\d+)?", number) else Decimal(0)


def holds_sums(cells: Sequence[str], tables: Callable[[Sequence[int]], Iterable[pa.Table]]) -> bool:
    """A label may be a value like any other, but not beside the sum of the rows above it.

    `tables` gives some columns of all the rows, this one among them.
    """
    amounts = {position: _amount(cell) for position, cell in enumerate(cells) if _amount(cell)}
    if not amounts:
        return False
    sums = dict.fromkeys(amounts, Decimal(0))
    count = 0
    for table in tables(list(amounts)):
        count += len(table)
        for position, column in zip(amounts, table.columns, strict=True):
            values, times = column.value_counts().flatten()
            pairs = zip(values.to_pylist(), times.to_pylist(), strict=True)
            sums[position] += sum(_amount(value) * each for value, each in pairs)
    return count > 2 and any(sums[position] == 2 * amount for position, amount in amounts.items())
