"""Gzip and zip. They are unpacked here because DuckDB checks no checksum and sets no limit."""

import gzip
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dq_ops.model.errors import DataError
from dq_ops.sources.files.limits import FREELY_UNPACKED, MOST_EXPANSION
from dq_ops.sources.files.listing import File, is_hidden

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
WORKBOOK = "xl/workbook.xml"


def first_bytes(file: File) -> bytes:
    with file.local.open("rb") as content:
        return content.read(8)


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
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise DataError(f"{file.name} is cut or damaged, so it cannot be unpacked") from None
    except RuntimeError:
        raise DataError(f"{file.name} needs a password, or is packed by a method that cannot be read") from None


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    with _whole(file), zipfile.ZipFile(file.local) as archive:
        declared = sum(member.file_size for member in archive.infolist())  # no member is read past its size
        _refuse_bomb(file, file.local.stat().st_size, declared)
        yield archive


def _gunzip(file: File, scratch: Path) -> File:
    copy = replace(file, local=Path(file.local.name.lower().removesuffix(".gz"))).copy_in(scratch)
    with _whole(file), file.local.open("rb") as raw, gzip.open(raw) as packed, copy.local.open("wb") as target:
        while block := packed.read(2**20):
            target.write(block)
            _refuse_bomb(file, raw.tell(), target.tell())
    return copy


def _unzip(file: File, scratch: Path) -> list[File]:
    """A zip is a folder, unless it is a workbook."""
    with open_zip(file) as archive:
        if WORKBOOK in archive.namelist():
            return [file]
        copies = []
        for member in archive.infolist():
            if not member.is_dir() and not is_hidden(member.filename):
                inner = replace(file, name=f"{file.name}/{member.filename}", local=Path(member.filename))
                copies.append(inner.copy_in(scratch, "unpacked from a zip"))
                with archive.open(member) as packed, copies[-1].local.open("wb") as target:
                    shutil.copyfileobj(packed, target)
    if not copies:
        raise DataError(f"{file.name} holds no data file")
    return copies


def unpacked(file: File, scratch: Path) -> list[File]:
    start = first_bytes(file)
    if start.startswith(GZIP):
        return [_gunzip(file, scratch)]
    return _unzip(file, scratch) if start.startswith(ZIP) else [file]
