"""The slow path: the rows of a CSV file or a sheet, checked one by one and written again as plain CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from pathlib import Path

from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.header import BLANK, Header, Row, folded
from dq_ops.backends.files.listing import File
from dq_ops.backends.source import positional
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions

EMPTY_ROWS = "rows with no value count as rows; if they are only spacing, set csv.blank_rows: skip"
TOTALS = "the last row looks like totals, and counts as a row; csv.skip_footer or the suite's `where` can leave it out"
TOTALS_LABEL = "(?i:(?:grand )?totals?|sum|trailer):?"
LONGEST_FOOTER = 5


def _amount(cell: str) -> Decimal:
    number = cell.strip().replace(",", ".")
    return Decimal(number) if re.fullmatch(r"[+-]?\d+(\.\d+)?", number) else Decimal(0)


class Body:
    """The rows under a header."""

    def __init__(self, file: File, header: Header, rows: Iterable[Row], options: CsvOptions) -> None:
        self.file = file
        self.header = header
        self.rows = iter(rows)
        self.options = options
        self._totals: Row | None = None
        self.notes: set[str] = set()
        self.skipped = 0

    def __iter__(self) -> Iterator[list[str]]:
        width = len(self.header.cells)
        names = folded(self.header.cells)
        last: list[str] = []
        last_line = 0
        for line, cells in self.rows:
            if line == self.header.line:
                continue
            if line < self.header.line:
                self.notes.add(f"the header is on line {self.header.line}")
            elif not "".join(cells).strip(BLANK):
                yield from self._blank(cells)
            elif len(cells) != width:
                raise damaged(self.file, line, self._ragged(cells, is_first=not last))
            elif self.header.line and folded(cells[:1]) == names[:1] and folded(cells) == names:
                raise damaged(self.file, line, "the header is repeated; were two files joined?")
            else:
                last = cells
                last_line = line
                yield cells
        label = next((cell for cell in folded(last) if cell), "")
        if re.fullmatch(TOTALS_LABEL, label):
            self.notes.add(TOTALS)
            self._totals = Row(last_line, last)

    def _blank(self, cells: list[str]) -> Iterator[list[str]]:
        """A database writes a row of NULLs as bare delimiters, so only what cannot be such a row is spacing."""
        width = len(self.header.cells)
        wanted = self.options.blank_rows
        could_be_row = max(len(cells), 1) == width
        if wanted == "keep" or (could_be_row and wanted is None):
            if wanted is None:
                self.notes.add(EMPTY_ROWS)
            yield cells if len(cells) == width else [""] * width
        else:
            self.skipped += 1

    def _ragged(self, cells: list[str], is_first: bool) -> str:
        count = len(cells)
        problems = [f"this row has {count:,} field{'s' * (count > 1)} and the header has {len(self.header.cells):,}"]
        if is_first:
            problems.append("if the header or the delimiter is another, set csv.skip_rows or csv.delimiter")
        if self.options.escape is None and any(cell.endswith("\\") for cell in cells):
            problems.append("if a backslash escapes what follows it, set csv.escape")
        if self.options.quote is None and any('"' in cell or "\n" in cell or cell.startswith("'") for cell in cells):
            problems.append("if the file has other quotes, or none, set csv.quote")
        if self._is_near_the_end():
            problems.append("if it is a footer, set csv.skip_footer to the lines below the last row")
        return "; ".join(problems)

    def _is_near_the_end(self) -> bool:
        with suppress(DataError):
            return len(list(islice(self.rows, LONGEST_FOOTER))) < LONGEST_FOOTER
        return False

    def _refuse_totals(self, totals: Row, copy: File) -> None:
        """A label may be a value like any other, but not beside the sum of the rows above it."""
        sums = [Decimal(0)] * len(totals.cells)
        count = 0
        with copy.local.open(encoding="utf-8", newline="") as text:
            for cells in islice(csv.reader(text), 1, None):
                sums = [total + _amount(cell) for total, cell in zip(sums, cells, strict=True)]
                count += 1
        is_sum = any(total and total == 2 * _amount(cell) for total, cell in zip(sums, totals.cells, strict=True))
        if is_sum and count > 2:
            fix = "set csv.skip_footer to 1 to leave it out, or to 0 to count it as a row"
            raise damaged(self.file, totals.line, f"this row holds the totals of the others; {fix}")

    def written(self, scratch: Path) -> File:
        copy = self.file.copy_in(scratch)
        with copy.local.open("w", encoding="utf-8", newline="") as target:
            writer = csv.writer(target, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerow(positional(len(self.header.cells)))
            writer.writerows(self)
        if self._totals and self.options.skip_footer is None:
            self._refuse_totals(self._totals, copy)
        skipped = [f"blank rows left out: {self.skipped:,}"] if self.skipped else []
        return copy.with_notes(*sorted(self.notes), *skipped)
