"""The checksums of Parquet's pages.

DuckDB verifies none, and Arrow only those of the pages that it decodes, which takes longer than most checks.
"""

import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow.parquet as pq

# A page's header is a struct in Thrift's compact protocol. These are its kinds of field, and two of its field ids.
STOP = 0
BOOLEANS = (1, 2)
INTEGERS = (4, 5, 6)
BINARY = 8
STRUCT = 12

STORED_SIZE = 3
CHECKSUM = 4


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


def _integers(content: BinaryIO) -> dict[int, int]:
    """Reads one struct, and gives its integer fields by id."""
    found = {}
    field = 0
    while (byte := _byte(content)) != STOP:
        step, kind = divmod(byte, 16)
        field = field + step if step else _integer(content)
        if kind in INTEGERS:
            found[field] = _integer(content)
        elif kind == BINARY:
            content.seek(_varint(content), 1)
        elif kind == STRUCT:
            _integers(content)
        elif kind not in BOOLEANS:
            raise ValueError("this is no page header")
    return found


def _pages(content: BinaryIO, metadata: pq.FileMetaData) -> Iterator[tuple[int | None, int]]:
    """The checksum and the size of each page, with the file at its first byte."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if not group.num_rows:
            continue
        for chunk in map(group.column, range(group.num_columns)):
            position = min(offset for offset in (chunk.dictionary_page_offset, chunk.data_page_offset) if offset)
            end = position + chunk.total_compressed_size
            while position < end:
                content.seek(position)
                header = _integers(content)
                size = header.get(STORED_SIZE, -1)
                if size < 0:
                    raise ValueError("a page has no size")
                position = content.tell() + size
                yield header.get(CHECKSUM), size


def checksums_hold(path: Path, metadata: pq.FileMetaData) -> bool:
    with path.open("rb") as content:
        try:
            # A writer gives checksums to all of its data pages or to none. The first page may be a dictionary.
            if all(checksum is None for checksum, _ in islice(_pages(content, metadata), 2)):
                return True
            return all(
                checksum is None or zlib.crc32(content.read(size)) == checksum % 2**32
                for checksum, size in _pages(content, metadata)
            )
        except (ValueError, RecursionError):
            return False
