"""Text files as UTF-8, which is all that DuckDB reads."""

import codecs
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import first_bytes
from dq_ops.model.errors import DataError

BLOCK = 2**18
# UTF-32's start with UTF-16's, so they come first.
BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def _blocks(file: File) -> Iterator[bytes]:
    with file.local.open("rb") as content:
        yield from iter(partial(content.read, BLOCK), b"")


def _is_utf8(file: File) -> bool:
    """A zero byte is valid UTF-8, but in a table it is what a broken transfer leaves."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for block in _blocks(file):
            if "\0" in decoder.decode(block):
                return False
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _undecodable(file: File, encoding: str) -> DataError:
    line = 1
    problem = f"this is not {encoding} text"
    with suppress(UnicodeError), file.local.open(encoding=encoding, errors="replace") as text:
        for block in iter(partial(text.read, BLOCK), ""):
            bad = re.search("[\0\ufffd]", block)
            line += block.count("\n", 0, bad.start() if bad else None)
            if bad:
                if bad[0] == "\0":
                    problem = "this holds a zero byte"
                break
    fix = "the file is damaged, or else set csv.encoding (Excel on Western Windows saves cp1252)"
    return damaged(file, line, f"{problem}; {fix}")


def as_utf8(file: File, stated: str | None, scratch: Path) -> File:
    """An encoding is never guessed: short columns of names do not tell one code page from another."""
    start = first_bytes(file)
    encoding = next((name for bom, name in BOMS.items() if start.startswith(bom)), stated or "utf-8")
    if encoding == "utf-8":
        if not _is_utf8(file):
            raise _undecodable(file, encoding)
        return file
    copy = file.copy_in(scratch, f"read as {encoding}")
    try:
        with (
            file.local.open(encoding=encoding, newline="") as text,
            copy.local.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(text, target)
    except UnicodeError:
        raise _undecodable(file, encoding) from None
    if not _is_utf8(copy):
        raise _undecodable(file, encoding)
    return copy
