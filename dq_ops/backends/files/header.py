"""Which of the first rows of a CSV file or a sheet is the header. A wrong guess loses a row, so doubt is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import pairwise, zip_longest
from typing import NamedTuple

from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.limits import MOST_COLUMNS
from dq_ops.backends.files.listing import File
from dq_ops.model.settings import CsvOptions, TableSettings
from dq_ops.model.values import show_all
from dq_ops.sql.names import is_wildcard, matching

HEAD_ROWS = 200
LONGEST_TITLE = 20
BLANK = " \t\xa0\x1a\ufeff"
# What values look like and names do not. The first that matches is a cell's kind.
KINDS = {
    "date": r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ].*)?",
    "number": r"[+-]?\d[\d.,]*",
    "email": r"[^@\s]+@[^@\s]+\.\w+",
    "url": r"\w+://\S+",
    "uuid": r"(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})",
    "phone": r"[+(]?\d(?:[ ()-]{0,2}\d){8,}",
    "code": r"[A-Z]{1,4}-?\d{5,}\w*",
    "boolean": r"(?i:true|false)",
}
KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items()))
YEAR = r"(19|20)\d\d"
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "?", "\\n", "unknown"}
NO_HEADER = "set csv.header to the columns' names, or to true if it is the header, or csv.skip_rows if it is a title"


class Header(NamedTuple):
    line: int
    """0 if the file has none."""
    cells: list[str]
    is_stated: bool = False
    """Whether the suite says that these are the names."""
    stands_out: bool = False
    """Whether it has words where the rows below it have numbers, dates or the like."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len([cell for cell in self.cells if cell.strip(BLANK)])

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip(BLANK)


def folded(cells: Sequence[str]) -> list[str]:
    return [cell.strip(BLANK + '"').casefold() for cell in cells]


def kind_of(cell: str) -> str:
    found = KIND.fullmatch(cell.strip())
    return str(found.lastgroup) if found else "text"


def _is_empty(cell: str) -> bool:
    return cell.strip(BLANK).lower() in NO_VALUE


class _Column(NamedTuple):
    values: list[str]
    """Without repeats, and without what stands for no value."""
    kind: str
    """That of most of its values, or else text."""


def _columns(rows: Sequence[Row], width: int) -> list[_Column]:
    by_position = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
    by_position += [()] * (width - len(by_position))
    found = []
    for cells in by_position[:width]:
        counts = Counter(cells)
        values = [cell for cell in counts if not _is_empty(cell)]
        kinds: Counter[str] = Counter()
        for value in values:
            kinds[kind_of(value)] += counts[value]
        majority = (kind for kind, count in kinds.items() if 2 * count > kinds.total())
        found.append(_Column(values, next(majority, "text")))
    return found


def column_kinds(rows: Sequence[Row], width: int) -> list[str]:
    return [column.kind for column in _columns(rows, width)]


def _unlike(row: Row, below: Sequence[_Column]) -> int:
    """How many of its cells are unlike the numbers, dates or the like under them."""
    pairs = zip(row.cells, below, strict=True)
    return sum(not _is_empty(cell) and column.kind not in ("text", kind_of(cell)) for cell, column in pairs)


def _alike(row: Row, below: Sequence[_Column]) -> int:
    """How many are like them. Years are common as column names, so a year is like other years only."""
    count = 0
    for cell, column in zip(row.cells, below, strict=True):
        if _is_year(cell):
            count += column.kind == "number" and all(map(_is_year, column.values))
        else:
            count += column.kind == kind_of(cell) != "text"
    return count


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(YEAR, cell.strip()))


def _holds_values(row: Row) -> bool:
    return any(kind_of(cell) in ("number", "date") and not _is_year(cell) for cell in row.cells)


def _could_be_names(row: Row) -> bool:
    names = [name for name in folded(row.cells) if name]
    return len(set(names)) == len(names) and not _holds_values(row)


def _looks_like_data(row: Row, below: Sequence[_Column]) -> bool:
    unlike = _unlike(row, below)
    has_values = _holds_values(row) or any(kind_of(cell) in ("email", "uuid", "phone") for cell in row.cells)
    return (has_values and not unlike) or _alike(row, below) >= max(unlike, 1)


def _rival(rows: Sequence[Row], at: int) -> Row | None:
    """A later row that could as well be the header: the last one of words alone, above columns of values."""
    width = len(rows[at].cells)
    first_values = next((n for n in range(at + 1, len(rows[:LONGEST_TITLE])) if _holds_values(rows[n])), 0)
    if first_values <= at + 1:
        return None
    rival = rows[first_values - 1]
    below = rows[first_values:]
    if len(rival.cells) != width or rival.filled < rows[at].filled or not _could_be_names(rival):
        return None
    if folded(rival.cells) == folded(rows[at].cells):
        return None
    # One word among numbers, right under a header on the first line, is only a bad value.
    is_set_apart = at > 0 or rival.line > rows[at].line + 1
    words_needed = 1 if is_set_apart else 2
    return rival if _unlike(rival, _columns(below, width)) >= words_needed else None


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
    if options.skip_rows is not None or options.headerless:
        return 0
    at = _first_full(rows)
    if at == 0:
        return 0
    title = rows[:at]
    header = rows[at]
    below = rows[at + 1 :]
    set_apart = header.line > title[-1].line + 1 and all(kind_of(row.cells[0]) != "number" for row in title)
    short = all(2 * row.filled <= header.filled for row in title)
    # Any one of these signs alone is also found in files that are merely damaged.
    signs = set_apart + short
    if signs == 1:
        signs += _unlike(header, _columns(below, len(header.cells))) > 0
    return at if _could_be_names(header) and signs >= 2 else 0


def find_header(file: File, head: Sequence[Row], options: CsvOptions) -> Header:
    rows = [row for row in head if not row.is_blank]
    if isinstance(options.header, tuple):
        return Header(0, list(options.header), is_stated=True)
    if not rows:
        raise damaged(file, (options.skip_rows or 0) + 1, "there is no header, and no row")
    at = likely_header(rows, options)
    header = rows[at]
    if len(header.cells) > MOST_COLUMNS:
        raise damaged(file, header.line, f"there are over {MOST_COLUMNS:,} columns")
    if options.header is False:
        return Header(0, [f"column_{number}" for number in range(1, len(header.cells) + 1)], is_stated=True)
    below = _columns(rows[at + 1 :], len(header.cells))
    if options.header is None and _looks_like_data(header, below):
        raise damaged(file, header.line, f"this looks like data and not like a header; {NO_HEADER}")
    if options.skip_rows is None:
        fix = "set csv.skip_rows to the lines above the header"
        is_padded = header.cells[0].strip() and not header.cells[-1].strip()
        if is_padded and not at and _first_full(rows):
            raise damaged(file, header.line, f"this may be a title; {fix}")
        rival = _rival(rows, at) if at or options.header is None else None
        if rival:
            raise damaged(file, header.line, f"either this or line {rival.line} could be the header; {fix}")
    return Header(header.line, header.cells, is_stated=bool(options.header), stands_out=_unlike(header, below) > 0)


def _is_among(name: str, cells: Sequence[str]) -> bool:
    root = re.split(r"[.\[]", name)[0]
    is_misspelt = get_close_matches(name.casefold(), folded(cells), cutoff=0.8)
    return bool(matching(name, cells) or matching(root, cells) or is_misspelt)


def is_confirmed(file: File, header: Header, suite: TableSettings, partition_keys: Sequence[str]) -> bool:
    """Whether its cells are known to be names. In a file of words alone, only the suite can tell."""
    if header.is_stated:
        return True
    named = [name for name in suite.named_columns() if not matching(name, partition_keys)]
    if any(_is_among(name, header.cells) for name in named) or suite.words_in_sql() & set(folded(header.cells)):
        return True
    wanted = [name for name in named if not is_wildcard(name)]
    if not wanted:
        return header.stands_out
    if set(suite.sensitive) & set(wanted) or not header.stands_out:
        problem = f"this has none of the suite's columns ({show_all(sorted(wanted), 3)}), so it may be data"
        raise damaged(file, header.line, f"{problem}; {NO_HEADER}")
    return False
