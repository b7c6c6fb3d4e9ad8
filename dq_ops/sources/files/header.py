"""Which of the first rows of a CSV file or a sheet is the header. A wrong guess loses a row, so doubt is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from dq_ops.model.settings import CsvOptions
from dq_ops.sources.files.limits import MOST_COLUMNS
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import damaged

HEAD_ROWS = 200
LONGEST_TITLE = 20
BLANK = " \t\xa0\x1a\ufeff"
KINDS = {"date": r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ].*)?", "number": r"[+-]?\d[\d.,]*"}


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip(BLANK)) for cell in self.cells)


def folded(cells: Sequence[str]) -> list[str]:
    return [cell.strip(BLANK + '"').casefold() for cell in cells]


def _kind(cell: str) -> str:
    return next((kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, cell.strip())), "text")


def _stands_out(row: Row, below: Sequence[Row]) -> bool:
    """Whether some cell is unlike the numbers or dates under it."""
    for position, cell in enumerate(row.cells):
        under = (each for other in below for each in other.cells[position : position + 1] if each.strip())
        kinds = Counter(map(_kind, under))
        if cell.strip() and 2 * kinds["text"] < kinds.total() and 2 * kinds[_kind(cell)] < kinds.total():
            return True
    return False


def _holds_values(row: Row) -> bool:
    """Years are common as column names."""
    return any(_kind(cell) != "text" and not re.fullmatch(r"(19|20)\d\d", cell.strip()) for cell in row.cells)


def _first_full(rows: Sequence[Row]) -> int:
    """The position of the first row that spans the table."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    most = max(row.filled for row in rows if len(row.cells) == width)
    for at, (row, below) in enumerate(pairwise([*rows[:LONGEST_TITLE], Row(0, [])])):
        ends_a_title = below.line > row.line + 1 and below.filled > row.filled and not _holds_values(below)
        if len(row.cells) == width and 2 * row.filled > most and not ends_a_title:
            return at
    return 0


def likely_header(rows: Sequence[Row], options: CsvOptions) -> int:
    """Its position among rows that are not blank: the first, unless those above it are clearly a title."""
    if options.skip_rows is not None or options.headerless or not (at := _first_full(rows)):
        return 0
    title, header, below = rows[:at], rows[at], rows[at + 1 :]
    set_apart = header.line > title[-1].line + 1 and all(_kind(row.cells[0]) != "number" for row in title)
    short = all(2 * row.filled <= header.filled for row in title)
    names = [name for name in folded(header.cells) if name]
    are_names = len(set(names)) == len(names) and not _holds_values(header)
    # Any one of these signs alone is also found in files that are merely damaged.
    return at if are_names and sum([set_apart, short, _stands_out(header, below)]) >= 2 else 0


def find_header(file: File, head: Sequence[Row], options: CsvOptions) -> Row:
    """For a file without a header, the given names on line 0."""
    rows = [row for row in head if row.filled]
    if isinstance(options.header, tuple):
        return Row(0, list(options.header))
    if not rows:
        raise damaged(file, (options.skip_rows or 0) + 1, "there is no header, and no row")
    header = rows[at := likely_header(rows, options)]
    if len(header.cells) > MOST_COLUMNS:
        raise damaged(file, header.line, f"there are over {MOST_COLUMNS:,} columns")
    if options.header is False:
        return Row(0, [f"column_{number}" for number in range(1, len(header.cells) + 1)])
    if options.header is None and _holds_values(header) and not _stands_out(header, rows[at + 1 :]):
        fix = "set csv.header to the columns' names, or to true if it is the header, or csv.skip_rows if it is a title"
        raise damaged(file, header.line, f"this looks like data and not like a header; {fix}")
    is_padded = header.cells[0].strip() and not header.cells[-1].strip()
    if options.skip_rows is None and is_padded and not at and _first_full(rows):
        raise damaged(file, header.line, "this may be a title; set csv.skip_rows to the lines above the header")
    return header
