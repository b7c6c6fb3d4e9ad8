"""Gzip, bzip2, xz and zip. They are unpacked here because DuckDB checks no checksum and sets no limit."""

import bz2
import gzip
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dq_ops.backends.files.limits import FREELY_UNPACKED, MOST_EXPANSION
from dq_ops.backends.files.listing import File, left_out_note
from dq_ops.backends.files.table_formats import refuse_log_among
from dq_ops.backends.files.walking import is_marker
from dq_ops.model.errors import DataError
from dq_ops.storage.places import is_hidden

ZIP = b"PK\x03\x04"
BLOCK = 2**20
# Where a workbook keeps its sheets is up to its writer, but it has one of these.
WORKBOOK_PARTS = {"_rels/.rels", "xl/workbook.xml", "xl/workbook.bin", "meta-inf/manifest.xml"}


def first_bytes(file: File) -> bytes:
    with file.local.open("rb") as content:
        return content.read(10)


def _refuse_bomb(file: File, size: int, unpacked_size: int) -> None:
    if unpacked_size > max(FREELY_UNPACKED, MOST_EXPANSION * size):
        raise DataError(
            f"{file.name} unpacks to over {FREELY_UNPACKED >> 20} MB and over {MOST_EXPANSION} times its size; "
            "if that is right, unpack it first"
        )


@contextmanager
def _whole(file: File) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, lzma.LZMAError):
        raise DataError(f"{file.name} is cut or damaged, so it cannot be unpacked") from None
    except OSError as error:
        if error.errno is not None:  # the disk's, and not bzip2's
            raise
        raise DataError(f"{file.name} is cut or damaged, so it cannot be unpacked") from None
    except RuntimeError:
        raise DataError(f"{file.name} needs a password, or is packed by a method that cannot be read") from None


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    with _whole(file), zipfile.ZipFile(file.local) as archive:
        declared = sum(member.file_size for member in archive.infolist())  # no member is read past its size
        _refuse_bomb(file, file.local.stat().st_size, declared)
        yield archive


def _gzip_blocks(raw: BinaryIO) -> Iterator[bytes]:
    with gzip.open(raw) as packed:
        yield from iter(partial(packed.read, BLOCK), b"")


def _stream_blocks(start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor], raw: BinaryIO) -> Iterator[bytes]:
    """Parallel packers write many streams, and Python's own files end in silence at one that is damaged."""
    pending = raw.read(BLOCK)
    while pending:
        stream = start()
        while not stream.eof:
            if stream.needs_input and not pending:
                pending = raw.read(BLOCK)
                if not pending:
                    raise EOFError
            yield stream.decompress(pending, BLOCK)
            pending = b""
        pending = (stream.unused_data + raw.read(4)).lstrip(b"\0") or raw.read(BLOCK).lstrip(b"\0")


CODECS: dict[bytes, Callable[[BinaryIO], Iterator[bytes]]] = {
    rb"\x1f\x8b": _gzip_blocks,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": partial(_stream_blocks, bz2.BZ2Decompressor),
    rb"\xfd7zXZ\x00": partial(_stream_blocks, lzma.LZMADecompressor),
}


def _decompressed(file: File, blocks: Callable[[BinaryIO], Iterator[bytes]], scratch: Path) -> File:
    inner_name = re.sub(r"(?<=.)\.(gz|gzip|bz2|xz)$", "", file.local.name.lower())
    copy = replace(file, local=Path(inner_name)).copy_in(scratch)
    with _whole(file), file.local.open("rb") as raw, copy.local.open("wb") as target:
        for block in blocks(raw):
            target.write(block)
            _refuse_bomb(file, raw.tell(), target.tell())
    return copy


def _unzip(file: File, scratch: Path) -> list[File]:
    """A zip is a folder, unless it is a workbook."""
    with open_zip(file) as archive:
        if any(name.lower().replace("\\", "/") in WORKBOOK_PARTS for name in archive.namelist()):
            return [file]
        refuse_log_among(archive.namelist(), file.name)
        members = [member for member in archive.infolist() if not member.is_dir()]
        hidden = [member for member in members if is_hidden(member.filename)]
        notes = left_out_note([each.filename for each in hidden if each.file_size and not is_marker(each.filename)])
        copies = []
        for member in members:
            if is_hidden(member.filename):
                continue
            inner = replace(file, name=f"{file.name}/{member.filename}", local=Path(member.filename))
            copy = inner.copy_in(scratch, "unpacked from a zip", *notes)
            with archive.open(member) as packed, copy.local.open("wb") as target:
                shutil.copyfileobj(packed, target)
            copies.append(copy)
    if not copies:
        raise DataError(f"{file.name} holds no data file")
    return copies


def unpacked(file: File, scratch: Path) -> list[File]:
    start = first_bytes(file)
    for signature, blocks in CODECS.items():
        if re.match(signature, start):
            return [_decompressed(file, blocks, scratch)]
    return _unzip(file, scratch) if start.startswith(ZIP) else [file]
