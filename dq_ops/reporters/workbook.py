"""The failing rows as an Excel workbook. Every cell is text, so none is a formula, and none loses a digit or a zero."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from dq_ops.backends.engine import REASONS
from dq_ops.model.errors import DataError
from dq_ops.storage.scratch import scratch_folder

TITLE = "Failing rows"
MOST_ROWS = 2**20 - 1
"""In a sheet, below its header."""
MOST_COLUMNS = 2**14
LONGEST_CELL = 2**15 - 1
"""In UTF-16's units, of which an emoji has two."""
ROWS_MEASURED = 100
WIDEST = 50
STYLES: dict[str, dict[str, object]] = {
    "plain": {},
    "header": {"bold": True, "bottom": 1},
    "error": {"bg_color": "#FFC7CE", "font_color": "#9C0006"},
    "warn": {"bg_color": "#FFEB9C", "font_color": "#7F6000"},
}

Row = Sequence[Any]


def _text(cell: str | list[str] | None) -> str:
    """A value that is too long for Excel ends by saying so."""
    text = ", ".join(cell) if isinstance(cell, list) else cell or ""
    if 2 * len(text) <= LONGEST_CELL:
        return text
    units = text.encode("utf-16-le")
    if len(units) <= 2 * LONGEST_CELL:
        return text
    ending = f"… [cut short to fit Excel; it has {len(text):,} characters]"
    return units[: 2 * (LONGEST_CELL - len(ending))].decode("utf-16-le", errors="ignore") + ending


class _Sheets:
    def __init__(
        self, book: Any, names: Sequence[str], blamed: Mapping[str, Sequence[int]], warnings: Collection[str]
    ) -> None:
        self._book = book
        self._names = names
        self._reasons_at = names.index(REASONS)
        self._blamed = blamed
        self._warnings = warnings
        # With the format of text, a cell stays text when someone edits it.
        self._formats = {name: book.add_format({"num_format": "@", **style}) for name, style in STYLES.items()}

    def _styles(self, reasons: Iterable[str]) -> dict[int, str]:
        """Of a row's failing cells."""
        styles: dict[int, str] = {}
        for rule in reasons:
            for column in self._blamed.get(rule, ()):
                if rule in self._warnings:
                    styles.setdefault(column, "warn")
                else:
                    styles[column] = "error"
        return styles

    def _write(self, sheet: Any, number: int, row: Row, styles: Mapping[int, str]) -> None:
        for column, cell in enumerate(row):
            cell_format = self._formats[styles.get(column, "plain")]
            if cell:
                sheet.write_string(number, column, _text(cell), cell_format)
            elif column in styles:
                sheet.write_blank(number, column, None, cell_format)

    def add(self, title: str, first_rows: Sequence[Row], other_rows: Iterable[Row]) -> None:
        """The first rows set the columns' widths."""
        sheet = self._book.add_worksheet(title)
        for column, cells in enumerate(zip(self._names, *first_rows, strict=True)):
            longest = max(len(_text(cell)) for cell in cells)
            sheet.set_column(column, column, min(longest + 4, WIDEST), self._formats["plain"])
        sheet.freeze_panes(1, 0)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._write(sheet, 0, self._names, dict.fromkeys(range(len(self._names)), "header"))
        number = 0
        for number, row in enumerate(chain(first_rows, other_rows), 1):
            self._write(sheet, number, row, self._styles(row[self._reasons_at]))
        sheet.autofilter(0, 0, number, len(self._names) - 1)


def write_workbook(
    path: Path,
    names: Sequence[str],
    rows: Iterable[Row],
    blamed: Mapping[str, Sequence[int]],
    warnings: Collection[str],
) -> None:
    """Rows that a sheet has no room for go on in the next."""
    if len(names) > MOST_COLUMNS:
        raise DataError(f"a sheet holds {MOST_COLUMNS:,} columns, and the data has more; give `failing_to` a .csv")
    rows = iter(rows)
    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        with Workbook(str(path), options) as book:
            sheets = _Sheets(book, names, blamed, warnings)
            for number in count(1):
                own_rows = islice(rows, MOST_ROWS)
                first_rows = list(islice(own_rows, ROWS_MEASURED))
                if number > 1 and not first_rows:
                    break
                sheets.add(TITLE if number == 1 else f"{TITLE} {number}", first_rows, own_rows)
