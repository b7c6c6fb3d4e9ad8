"""What the headers of Parquet's pages say, and Arrow does not tell.

Arrow verifies the checksums only of the pages that it decodes, but damage in any column must block.
"""

import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

# A page's header is a struct in Thrift's compact protocol. These are its kinds of field, and some of its field ids.
STOP = 0
BOOLEANS = (1, 2)
INTEGERS = (4, 5, 6)
BINARY = 8
STRUCT = 12

PAGE_TYPE = 1
FULL_SIZE = 2
STORED_SIZE = 3
CHECKSUM = 4
DICTIONARY = 7
ENTRIES = 1

DATA_PAGES = (0, 3)
LEADING_BYTES = 32
"""Enough for a header's fields up to its checksum."""


def _byte(content: BinaryIO) -> int:
    found = content.read(1)
    if not found:
        raise ValueError("the file ends inside a page")
    return found[0]


def _varint(content: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = _byte(content)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("a number has no end")


def _integer(content: BinaryIO) -> int:
    zigzag = _varint(content)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _struct(content: BinaryIO, last_field: int | None = None) -> dict[int, Any]:
    """Reads one struct, or just its first fields, and gives its integers and structs by id."""
    found: dict[int, Any] = {}
    field = 0
    while (byte := _byte(content)) != STOP:
        step, kind = divmod(byte, 16)
        field = field + step if step else _integer(content)
        if last_field and field > last_field:
            break
        if kind in INTEGERS:
            found[field] = _integer(content)
        elif kind == BINARY:
            content.seek(_varint(content), 1)
        elif kind == STRUCT:
            found[field] = _struct(content)
        elif kind not in BOOLEANS:
            raise ValueError("this is no page header")
    return found


def span_of(chunk: pq.ColumnChunkMetaData) -> range:
    """Where a column's pages in one row group lie in the file."""
    offsets = [offset for offset in (chunk.dictionary_page_offset, chunk.data_page_offset) if offset]
    start = min(offsets, default=0)
    return range(start, start + chunk.total_compressed_size)


def _pages(content: BinaryIO, metadata: pq.FileMetaData) -> Iterator[tuple[int | None, int]]:
    """The checksum and the size of each page, with the file at its first byte."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if not group.num_rows:
            continue
        for chunk in map(group.column, range(group.num_columns)):
            span = span_of(chunk)
            position = span.start
            while position < span.stop:
                content.seek(position)
                header = _struct(content)
                size = header.get(STORED_SIZE, -1)
                if size < 0:
                    raise ValueError("a page has no size")
                position = content.tell() + size
                yield header.get(CHECKSUM), size


def may_have_checksums(content: pa.NativeFile, metadata: pq.FileMetaData) -> bool:
    """A writer gives them to all of its data pages or to none."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if group.num_rows and group.num_columns:
            try:
                start = content.read_at(LEADING_BYTES, group.column(0).data_page_offset)
                header = _struct(BytesIO(start), last_field=CHECKSUM)
            except (ValueError, OSError):
                return True
            return CHECKSUM in header or header.get(PAGE_TYPE) not in DATA_PAGES
    return False


def checksums_hold(path: Path, metadata: pq.FileMetaData) -> bool:
    with path.open("rb") as content:
        try:
            return all(
                checksum is None or zlib.crc32(content.read(size)) == checksum % 2**32
                for checksum, size in _pages(content, metadata)
            )
        except (ValueError, TypeError, RecursionError):
            return False


def entry_size(content: BinaryIO, chunk: pq.ColumnChunkMetaData) -> int:
    """The mean size of a value in the chunk's dictionary, or 0 if it has none."""
    try:
        content.seek(span_of(chunk).start)
        header = _struct(content)
        return max(int(header[FULL_SIZE] // header[DICTIONARY][ENTRIES]), 0)
    except (ValueError, TypeError, LookupError, ZeroDivisionError, RecursionError):  # damage is the decoder's to report
        return 0
