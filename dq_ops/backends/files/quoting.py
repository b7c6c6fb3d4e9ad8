"""Quotes in CSV that are not as the standard has them: escaped by a backslash, beside spaces, or only text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from dq_ops.backends.files.header import kind_of

STRAY = (
    "a quoted field holds lines that look like rows; set csv.quote: none if its quotes are only text, "
    "or csv.quote: '\"' if it is one field"
)


def unescaped(lines: Iterable[str], delimiter: str, quote: str, escape: str) -> Iterator[str]:
    r"""The lines as Python's reader needs them. It would drop every backslash, even those of C:\temp and \N."""
    if not quote:
        pair = re.compile(f"{re.escape(escape)}(.?)", re.DOTALL)
        special = (delimiter, escape, '"', "\r", "\n")
        for line in lines:
            yield pair.sub(lambda found: found[0] if found[1] in special else escape + found[0], line)
        return
    d, q, e = map(re.escape, (delimiter, quote, escape))
    quoted = rf"(?P<space> *){q}(?P<inside>(?:[^{q}{e}]|{e}.?|{q}{q})*+)(?P<end>{q}?)"
    field = re.compile(rf"(?:\A|(?<={d}))(?:{quoted}|(?P<bare>[^{d}\r\n]+))", re.DOTALL)
    escaped = re.compile(f"{e}([{q}{e}])")
    is_open = False

    def standard(found: re.Match[str]) -> str:
        nonlocal is_open
        if found["bare"] is None:
            is_open = not found["end"]
            inside = escaped.sub(lambda pair: pair[1].replace(quote, quote * 2), found["inside"])
            return found["space"] + quote + inside + found["end"]
        if escape + quote not in found["bare"]:
            return found["bare"]
        return quote + escaped.sub(r"\1", found["bare"]).replace(quote, quote * 2) + quote

    for line in lines:
        if not is_open and quote not in line:
            yield line
            continue
        reopened = quote if is_open else ""
        yield field.sub(standard, reopened + line).removeprefix(reopened)


def unpadded(line: str, delimiter: str, quote: str, is_open: bool) -> str:
    """Without a space before a quoted field, and spaces after one. `is_open` if the line starts inside quotes."""
    if f" {quote}" not in line and f"{quote} " not in line:
        return line
    d, q = map(re.escape, (delimiter, quote))
    opened = f"{q}(?:[^{q}]++|{q}{q})*+"
    field = rf"(?s)(?:\A|(?<={d}))(?: ?(?P<quoted>{opened}{q}) *(?![^{d}\r\n])|{opened}.*|[^{d}]+)"
    reopened = quote if is_open else ""
    return re.sub(field, lambda found: found["quoted"] or found[0], reopened + line).removeprefix(reopened)


class StrayQuotes:
    """An inch mark, some lines below a title that starts with a quote, makes one field of all the rows between."""

    def __init__(self, delimiter: str, spaced: bool, kinds: Callable[[], Sequence[str]]) -> None:
        self._delimiter = delimiter
        self._find_kinds = kinds
        # A comma before a space is prose, unless the whole file is written so.
        is_prose = delimiter in ",;" and not spaced
        self._boundary = re.compile(re.escape(delimiter) + ("(?! )" if is_prose else ""))

    @cached_property
    def _kinds(self) -> Sequence[str]:
        """Of the columns. Most files never need them."""
        return self._find_kinds()

    def hide_rows_in(self, cells: Sequence[str]) -> bool:
        """Whether most of the lines of one record would be rows of this table by themselves."""
        joined = "".join(cells)
        if "\n" not in joined and "\r" not in joined:
            return False
        spanning = [cell if re.search("[\r\n]", cell) else cell.replace(self._delimiter, " ") for cell in cells]
        lines = re.findall("[^\r\n]+", self._delimiter.join(spanning))
        rows = [row for row in map(self._boundary.split, lines) if len(row) == len(self._kinds)]
        if len(rows) < 2 or 2 * len(rows) <= len(lines):
            return False
        typed = [(position, kind) for position, kind in enumerate(self._kinds) if kind != "text"]
        if not typed:
            return len(self._kinds) > 1
        return any(2 * sum(kind_of(row[position]) == kind for row in rows) > len(rows) for position, kind in typed)
