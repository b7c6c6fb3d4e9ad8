"""An .xlsx file before Calamine sees it: vetted, and cut into workbooks that can be read side by side."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.files.limits import MOST_CELLS
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import open_zip
from dq_ops.backends.files.text import as_one_value
from dq_ops.model.errors import DataError

FILLED_CELL = rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>'
FORMULA = rb'<(?:\w+:)?c r="(\w+)"(?![^<>]*t="str")[^<>]*><(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>)'
UNCALCULATED = FORMULA + rb"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>"
# XlsxWriter saves 0 for every formula, and asks Excel to work them out when it opens the file.
PLACEHOLDER = FORMULA + rb"<v>0</v>"
RECALCULATE = b'fullCalcOnLoad="1"'
# Looser forms of those, for a search that is many times faster.
FORMULA_END = r"(?:[/:]f>|[<:]f\b[^<>]*/>)"
NO_RESULT = FORMULA_END + r"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v><|</)"
ZERO_RESULT = FORMULA_END + "<v>0<"
# A sheet spans few enough cells if it has none beyond one of these corners: AS1099999, RZ99999 and FZZ9999.
BEYOND_A_CORNER = (
    r'c r="(?:A[T-Z]|[B-Z][A-Z]|[A-Z]{3}|[A-Z]+(?:1[1-9]|[2-9]\d|\d{3})\d{5})',
    r'c r="(?:[S-Z][A-Z]|[A-Z]{3}|[A-Z]+\d{6})',
    r'c r="(?:[G-Z][A-Z]{2}|[A-Z]+\d{5})',
)

PORTION = 2**22
ROWS_START = b"<sheetData>"
ANY_ROWS_START = r"<(?:\w+:)?sheetData\b"
ROW_START = b'<row r="'
SHEET_END = b"</sheetData></worksheet>"
EMPTY_SHEET = b"<worksheet>" + ROWS_START + SHEET_END


def too_many_cells(file: File) -> DataError:
    return DataError(f"{file.name} has a sheet that spans over {MOST_CELLS:,} cells; save it as CSV")


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def _holds(xml: bytes, pattern: str) -> bool:
    return bool(pc.match_substring_regex(as_one_value(xml, pa.large_binary()), pattern)[0].as_py())


def _span(xml: bytes) -> int:
    letters = set()
    rows = 0
    for cell in re.finditer(FILLED_CELL, xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    return rows * max(map(_column_number, letters), default=0)


def _vet(file: File, xml: bytes, is_stale: bool) -> None:
    """Calamine sets memory aside for the whole span of a sheet, and reads a formula with no result as empty."""
    doubtful_formula = f"{NO_RESULT}|{ZERO_RESULT}" if is_stale else NO_RESULT
    if any(not _holds(xml, f"{beyond}|{doubtful_formula}") for beyond in BEYOND_A_CORNER):
        return
    if _span(xml) > MOST_CELLS:
        raise too_many_cells(file)
    formula = re.search(UNCALCULATED, xml)
    if is_stale and not formula:
        formula = re.search(PLACEHOLDER, xml)
    if formula:
        place = f"{file.name}, cell {formula[1].decode()}"
        raise DataError(f"{place}: the formula has no saved result; open the workbook and save it again")


@dataclass(frozen=True)
class Portion:
    """A workbook that holds some of a file's rows, each in its own sheet and on its own line."""

    file: File
    parts: Mapping[str, bytes]
    unvetted: list[str]
    is_stale: bool

    @contextmanager
    def saved(self, scratch: Path) -> Iterator[Path]:
        """Calamine opens a file of a known suffix several times faster than bytes of an unknown format."""
        for name in self.unvetted:
            _vet(self.file, self.parts[name], self.is_stale)
        is_xlsx = any(name.lower().endswith("workbook.xml") for name in self.parts)
        path = self.file.copy_in(scratch).local.with_suffix(".xlsx" if is_xlsx else "")
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in self.parts.items():
                archive.writestr(name, part)
        yield path
        path.unlink()


def _in_sheets(part: IO[bytes], size: int) -> Iterator[bytes]:
    """Cut between rows that state their numbers. Any other XML stays whole."""
    pending = part.read(size)
    top, rows_start, _ = pending.partition(ROWS_START)
    while rows_start and (more := part.read(size)):
        cut = pending.rfind(ROW_START, len(top))
        has_comments = b"!" in pending and b"<!" in pending  # in which anything may stand
        if cut < 0 or has_comments:
            pending += more
            break
        yield b"".join([memoryview(pending)[:cut], SHEET_END])
        pending = b"".join([top, rows_start, memoryview(pending)[cut:], more])
    yield pending + part.read()


def portion_size(shared: Mapping[str, bytes]) -> int:
    """Each portion's reader parses the shared strings again."""
    return max(PORTION, 2 * sum(map(len, shared.values())))


def portions(file: File, whole: bool = False) -> Iterator[Portion]:
    """The first has all the sheets but the largest, and the top of that. The others have the rest of it."""
    with open_zip(file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        largest = max(members, key=lambda member: member.file_size * member.filename.lower().endswith(".xml"))
        parts = {member.filename: archive.read(member) for member in members if member is not largest}
        unvetted = [member.filename for member in members if member.filename.lower().endswith(".xml")]
        is_stale = any(RECALCULATE in archive.read(name) for name in unvetted if "workbook" in name.lower())
        shared = {name: EMPTY_SHEET if _holds(part, ANY_ROWS_START) else part for name, part in parts.items()}
        size = largest.file_size if whole else portion_size(shared)
        with archive.open(largest) as part:
            for sheet in _in_sheets(part, size):
                yield Portion(file, {**parts, largest.filename: sheet}, unvetted, is_stale)
                parts = shared
                unvetted = [largest.filename]
