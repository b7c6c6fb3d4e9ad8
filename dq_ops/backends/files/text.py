"""Text files as UTF-8."""

import codecs
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from dq_ops.backends.files.changes import unchanging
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


def as_one_value(data: bytes | memoryview, large_type: pa.DataType) -> pa.Array:
    """For Arrow's kernels, without a copy."""
    offsets = np.array([0, len(data)], np.int64)
    return pa.Array.from_buffers(large_type, 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def is_text(data: bytes | memoryview) -> bool:
    """Whether it is UTF-8. A zero byte is, but in a table it is what a broken transfer leaves."""
    content = np.frombuffer(data, np.int8)
    if content.min(initial=1) > 0:  # ASCII
        return True
    try:
        as_one_value(data, pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return bool(content.view(np.uint8).min())


def require_text(file: File, start: int = 0, end: int | None = None) -> None:
    """UTF-8, between two offsets."""
    with file.local.open("rb") as content:
        end = content.seek(0, os.SEEK_END) if end is None else end
        content.seek(start)
        while content.tell() < end and (block := content.read(min(BLOCK, end - content.tell()))):
            while len(block) < BLOCK + 4 and b"\x80" <= content.peek(1)[:1] < b"\xc0":  # the rest of a character
                block += content.read(1)
            if not is_text(block):
                raise undecodable(file)


def undecodable(file: File, encoding: str = "utf-8") -> DataError:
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


def encoding_of(file: File, stated: str | None) -> str:
    """An encoding is never guessed: short columns of names do not tell one code page from another."""
    start = first_bytes(file)
    return next((name for bom, name in BOMS.items() if start.startswith(bom)), stated or "utf-8")


def recoded(file: File, encoding: str, scratch: Path) -> File:
    """The file itself if it should be UTF-8, which is then still to be checked. Or else a copy in UTF-8."""
    if encoding == "utf-8":
        return file
    copy = file.copy_in(scratch, f"read as {encoding}")
    try:
        with (
            unchanging(file.local, file.name) as content,
            copy.local.open("w", encoding="utf-8", newline="") as target,
        ):
            for block in codecs.iterdecode(iter(partial(content.read, BLOCK), b""), encoding):
                if "\0" in block:
                    raise undecodable(file, encoding)
                target.write(block)
    except UnicodeError:
        raise undecodable(file, encoding) from None
    return copy
