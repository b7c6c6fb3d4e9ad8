"""How a CSV file is split into rows and fields."""

import csv
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from dq_ops.backends.files.damage import LineError
from dq_ops.backends.files.header import HEAD_ROWS, Row, likely_header
from dq_ops.backends.files.limits import LONG_LINE, LONGEST_LINE
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.quoting import unescaped
from dq_ops.backends.files.text import BLOCK
from dq_ops.model.errors import DataError
from dq_ops.model.settings import DELIMITERS, CsvOptions

UNCLOSED = (
    "a quote is not closed, or text follows a closing quote; if quotes are only text here, set csv.quote: none, "
    "and if a backslash comes before those inside a field, set csv.escape"
)


class Fit(NamedTuple):
    """How well a delimiter suits a file. The greater is the better."""

    splits_header: bool
    share_alike: float
    """Of the rows, those with as many fields as the header."""
    width: int


def lines_of(file: File) -> Generator[str, None, None]:
    """Broken characters pass, so that each line can be encoded back to its bytes."""
    with file.local.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
        yield from iter(partial(text.readline, LONGEST_LINE + 1), "")


def _limited(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > LONGEST_LINE:
            raise LineError(number, LONG_LINE)
        yield line


@dataclass(frozen=True)
class CsvLayout:
    delimiter: str
    skipped: int
    quote: str
    """Empty if fields are never quoted."""
    escape: str
    """Empty if a quote inside a field is doubled."""
    spaced: bool = False
    """Whether a space follows each delimiter."""

    def rows(self, lines: Iterable[str], skipped: int = 0, strict: bool = True) -> Iterator[Row]:
        """By Python's reader, which takes no line before it needs it."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines = islice(_limited(lines), skipped, None)
        if self.escape:
            lines = unescaped(lines, self.delimiter, self.quote, self.escape)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape and not self.quote else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        line = skipped + 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = skipped + reader.line_num + 1
        except csv.Error:
            raise LineError(line, UNCLOSED) from None

    def head(self, lines: Iterable[str]) -> list[Row]:
        """The first rows that are not blank."""
        head: list[Row] = []
        size = 0
        for row in self.rows(lines, self.skipped, strict=False):
            if row.is_blank:
                continue
            head.append(row)
            size += len(self.delimiter.join(row.cells)) + 1
            if len(head) == HEAD_ROWS or (size > BLOCK and len(head) > 2):
                break
        return _without_last_delimiter(head)

    def fit(self, lines: Iterable[str], options: CsvOptions) -> Fit:
        try:
            head = self.head(lines)
        except LineError:  # under the wrong delimiter a quote may seem open
            head = []
        if all(len(row.cells) == 1 for row in head):
            return Fit(splits_header=False, share_alike=0, width=min(len(head), 1))
        widths = [len(row.cells) for row in head[likely_header(head, options) :]]
        width = widths[0]
        if width == 1:
            return Fit(splits_header=False, share_alike=0, width=width)
        return Fit(splits_header=True, share_alike=widths.count(width) / len(widths), width=width)


def _without_last_delimiter(head: list[Row]) -> list[Row]:
    """Some writers end the header with a delimiter, and no other row."""
    if len(head) < 2 or head[0].cells[-1].strip():
        return head
    names = head[0].cells[:-1]
    if not all(name.strip() for name in names) or any(len(row.cells) != len(names) for row in head[1:]):
        return head
    return [Row(head[0].line, names), *head[1:]]


def find_layout(file: File, lines: Callable[[], Iterator[str]], options: CsvOptions) -> CsvLayout:
    sep_line = re.fullmatch(r'"?sep=(.)"?\s*', next(lines(), ""))  # Excel's own convention
    skipped = options.skip_rows
    if skipped is None:
        skipped = 1 if sep_line else 0
    quote = "" if options.quote == "none" else options.quote or '"'
    escape = "" if options.escape in ("none", quote) else options.escape or ""
    split_by = partial(CsvLayout, skipped=skipped, quote=quote, escape=escape)
    if options.delimiter:
        return split_by(options.delimiter)
    if sep_line:
        return split_by(sep_line[1])
    candidates = [delimiter for delimiter in DELIMITERS.values() if delimiter not in (quote, escape)]
    fits = {delimiter: split_by(delimiter).fit(lines(), options) for delimiter in candidates}
    best, second, *_ = sorted(fits, key=lambda delimiter: fits[delimiter], reverse=True)
    if not fits[best].splits_header:  # one column
        if file.local.suffix == ".tsv":
            return split_by("\t")
        return split_by(";" if options.decimal == "," else ",")
    if fits[best] == fits[second]:
        raise DataError(f"{file.name}: both {best!r} and {second!r} could be the delimiter; set csv.delimiter")
    return split_by(best)
