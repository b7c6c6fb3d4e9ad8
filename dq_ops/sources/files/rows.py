"""The slow path: the rows of a CSV file or a sheet, checked one by one and written again as plain CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from dq_ops.model.settings import CsvOptions
from dq_ops.sources.base import positional
from dq_ops.sources.files.header import BLANK, Row, folded
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import damaged

EMPTY_ROWS = "rows with no value count as rows; if they are only spacing, set csv.blank_rows: skip"
TOTALS = "the last row looks like totals, and counts as a row; the suite's `where` can leave it out"
TOTALS_LABEL = "(?i:(?:grand )?totals?|sum):?"


class Body:
    """The rows under a header."""

    def __init__(self, file: File, header: Row, rows: Iterable[Row], options: CsvOptions) -> None:
        self.file, self.header, self.rows, self.options = file, header, rows, options
        self.notes: set[str] = set()
        self.skipped = 0

    def __iter__(self) -> Iterator[list[str]]:
        width, names = len(self.header.cells), folded(self.header.cells)
        last: list[str] = []
        for line, cells in self.rows:
            if line <= self.header.line:
                self.notes |= {f"the header is on line {self.header.line}"} if line < self.header.line else set()
            elif not "".join(cells).strip(BLANK):
                yield from self._blank(cells)
            elif len(cells) != width:
                raise damaged(self.file, line, self._ragged(len(cells), is_first=not last))
            elif self.header.line and folded(cells[:1]) == names[:1] and folded(cells) == names:
                raise damaged(self.file, line, "the header is repeated; were two files joined?")
            else:
                yield (last := cells)
        if re.fullmatch(TOTALS_LABEL, next(filter(None, folded(last)), "")):
            self.notes.add(TOTALS)

    def _blank(self, cells: list[str]) -> Iterator[list[str]]:
        """A database writes a row of NULLs as bare delimiters, so only what cannot be such a row is spacing."""
        width, wanted = len(self.header.cells), self.options.blank_rows
        could_be_row = max(len(cells), 1) == width
        if wanted == "keep" or (could_be_row and wanted is None):
            self.notes |= set() if wanted else {EMPTY_ROWS}
            yield cells if len(cells) == width else [""] * width
        else:
            self.skipped += 1

    def _ragged(self, count: int, is_first: bool) -> str:
        problem = f"this row has {count:,} field{'s' * (count > 1)} and the header has {len(self.header.cells):,}"
        if is_first:
            return f"{problem}; if the header or the delimiter is another, set csv.skip_rows or csv.delimiter"
        return problem

    def written(self, scratch: Path) -> File:
        copy = self.file.copy_in(scratch)
        with copy.local.open("w", encoding="utf-8", newline="") as target:
            writer = csv.writer(target, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerow(positional(len(self.header.cells)))
            writer.writerows(self)
        skipped = [f"blank rows left out: {self.skipped:,}"] if self.skipped else []
        return replace(copy, notes=(*copy.notes, *sorted(self.notes), *skipped))
