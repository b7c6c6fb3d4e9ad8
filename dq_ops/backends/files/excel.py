"""Excel workbooks. A sheet is read as the CSV that holds its stored values, whatever their display format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from dq_ops.backends.files.delimited import read_text
from dq_ops.backends.files.header import HEAD_ROWS, Row, find_header
from dq_ops.backends.files.limits import MOST_CELLS
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import ZIP, first_bytes, open_zip
from dq_ops.backends.files.read_plan import ReadPlan
from dq_ops.backends.files.rows import Body
from dq_ops.model.errors import DataError, did_you_mean
from dq_ops.model.settings import CsvOptions
from dq_ops.model.values import show_all

FILLED_CELL = rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>'
FORMULA = rb'<(?:\w+:)?c r="(\w+)"(?![^<>]*t="str")[^<>]*><(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)'
UNCALCULATED = FORMULA + rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>"
# XlsxWriter saves 0 for every formula, and asks Excel to work them out when it opens the file.
PLACEHOLDER = FORMULA + rb"<v>0</v>"
RECALCULATE = b'fullCalcOnLoad="1"'
DIGITS = 15


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def _vet(file: File) -> None:
    """Calamine sets memory aside for the whole span of a sheet, and reads a formula with no result as empty."""
    with open_zip(file) as archive:
        parts = [name for name in archive.namelist() if name.lower().endswith(".xml")]
        is_stale = any(RECALCULATE in archive.read(name) for name in parts if "workbook" in name.lower())
        for xml in map(archive.read, parts):
            letters = set()
            rows = 0
            for cell in re.finditer(FILLED_CELL, xml):
                letters.add(cell[1])
                rows = max(rows, int(cell[2]))
            columns = max(map(_column_number, letters), default=0)
            if rows * columns > MOST_CELLS:
                raise DataError(f"{file.name} has a sheet that spans over {MOST_CELLS:,} cells; save it as CSV")
            formula = re.search(UNCALCULATED, xml)
            if is_stale and not formula:
                formula = re.search(PLACEHOLDER, xml)
            if formula:
                place = f"{file.name}, cell {formula[1].decode()}"
                raise DataError(f"{place}: the formula has no saved result; open the workbook and save it again")


def _sheet(file: File, workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is not None:
        named = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        if not named:
            hint = did_you_mean(wanted, names) or f"; it has {show_all(names)}"
            raise DataError(f"{file.name} has no sheet {wanted!r}{hint}")
        return load(named[0])
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    widths = {name: load(name).width for name in visible}
    # Beside a table, a sheet of one column is a cover or a read-me.
    filled = [name for name in visible if widths[name] > 1] or [name for name in visible if widths[name]]
    if len(filled) != 1:
        problem = f"has several sheets ({show_all(filled)})" if filled else "has no visible sheet with data"
        raise DataError(f"{file.name} {problem}; set csv.sheet")
    return load(filled[0])


def _number(cell: float) -> str:
    """With the digits that Excel shows, and compares by. A whole number keeps all of its own, as it may be an id."""
    if not cell.is_integer():
        cell = float(f"{cell:.{DIGITS}g}")
    return str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else repr(cell)


def _text(cell: object, decimal: str) -> str:
    match cell:
        case bool():
            return str(cell).lower()
        case float():
            return _number(cell).replace(".", decimal)
        case date() | time():
            return cell.isoformat()
        case CellError():  # #DIV/0! is a bad value, and not a missing one
            return cell.value
    return str(cell)


def _cells(sheet: CalamineSheet) -> Iterable[Sequence[object]]:
    return sheet.iter_rows(preserve_errors=True)


def _rows(sheet: CalamineSheet, options: CsvOptions) -> Iterator[Row]:
    end = None
    if options.skip_footer:
        lines = enumerate(_cells(sheet), 1)
        last_filled = max((line for line, values in lines if any(str(value).strip() for value in values)), default=0)
        end = max(last_filled - options.skip_footer, 0)
    for line, values in islice(enumerate(_cells(sheet), 1), options.skip_rows, end):
        texts = [_text(value, options.decimal or ".") for value in values]
        yield Row(line, texts if any(texts) else [])


def _body(file: File, options: CsvOptions) -> Body:
    if first_bytes(file).startswith(ZIP):
        _vet(file)
    try:
        with file.local.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            sheet = _sheet(file, workbook, options.sheet)
            others = [name for name in workbook.sheet_names if name != sheet.name and options.sheet is None]
    except CalamineError:
        raise DataError(f"{file.name} is not a whole Excel workbook, or it needs a password") from None
    unread = f", and not {show_all(others)}; csv.sheet chooses another" if others else ""
    file = file.with_notes(f"read from the sheet {sheet.name!r}{unread}")
    if options.skip_footer:
        file = file.with_notes(f"lines left out at the end: {options.skip_footer:,}")
    head = list(islice((row for row in _rows(sheet, options) if row.filled), HEAD_ROWS))
    return Body(file, find_header(file, head, options), _rows(sheet, options), options)


def read(files: Sequence[File], options: CsvOptions, scratch: Path) -> ReadPlan:
    copies = []
    headers = []
    for file in files:  # one workbook in memory at a time
        body = _body(file, options)
        copies.append(body.written(scratch))
        headers.append(body.header)
    return read_text(copies, headers)
