"""Text files as UTF-8, which is all that DuckDB reads."""

import codecs
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import charset_normalizer

from dq_ops.model.errors import DataError
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import damaged

BLOCK = 2**18
# Offered more than these, the library often takes a few Western accents for Baltic, Japanese or Urdu.
ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251"]
GUESSED = "the encoding was guessed; if letters look wrong, set csv.encoding"


def _blocks(file: File) -> Iterator[bytes]:
    with file.local.open("rb") as content:
        yield from iter(partial(content.read, BLOCK), b"")


def _is_utf8(file: File) -> bool:
    """UTF-8 with a broken character is damage: read as anything else, all its other letters would change."""
    decoder, has_letters = codecs.getincrementaldecoder("utf-8")(), False
    try:
        for block in _blocks(file):
            if b"\0" in block:
                return False
            has_letters |= not decoder.decode(block).isascii()
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        if has_letters or not error.object[: error.start].isascii():
            raise _undecodable(file, "utf-8") from None
        return False
    return True


def _undecodable(file: File, encoding: str) -> DataError:
    line, problem = 1, f"this is not {encoding} text"
    with suppress(UnicodeError), file.local.open(encoding=encoding, errors="replace") as text:
        for block in iter(partial(text.read, BLOCK), ""):
            bad = re.search("[\0\ufffd]", block)
            line += block.count("\n", 0, bad.start() if bad else None)
            if bad:
                problem = "this holds a zero byte" if bad[0] == "\0" else problem
                break
    return damaged(file, line, f"{problem}; the file is damaged, or else set csv.encoding")


def as_utf8(file: File, encoding: str | None, scratch: Path) -> File:
    if encoding in (None, "utf-8") and _is_utf8(file):
        return file
    notes = []
    if encoding is None:
        if (match := charset_normalizer.from_path(file.local, cp_isolation=ENCODINGS).best()) is None:
            raise _undecodable(file, "utf-8")
        encoding = match.encoding
        notes = [] if match.bom else [GUESSED]
    copy = file.copy_in(scratch, f"read as {codecs.lookup(encoding).name}", *notes)
    try:
        with (
            file.local.open(encoding=encoding, newline="") as text,
            copy.local.open("w", -1, "utf-8", newline="") as to,
        ):
            shutil.copyfileobj(text, to)
    except UnicodeError:
        raise _undecodable(file, encoding) from None
    if not _is_utf8(copy):  # zero bytes, as a broken transfer leaves
        raise _undecodable(file, encoding)
    return copy
