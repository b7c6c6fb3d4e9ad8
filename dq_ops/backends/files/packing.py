"""Gzip, bzip2, xz and zip. They are unpacked to the scratch folder, with their checksums and a limit on size."""

import bz2
import gzip
import lzma
import math
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from isal import igzip, igzip_lib

from dq_ops.backends.files.changes import unchanging
from dq_ops.backends.files.limits import FREELY_UNPACKED, MOST_EXPANSION
from dq_ops.backends.files.listing import File, left_out_note
from dq_ops.backends.files.table_formats import refuse_log_among
from dq_ops.backends.files.walking import is_marker
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError
from dq_ops.storage.places import is_hidden

Codec = Callable[[BinaryIO], Iterator[bytes]]
ZIP = b"PK\x03\x04"
BLOCK = 2**20
UNPACKED_AT_ONCE = 2**23
"""More than the rows that show a CSV file's layout."""
# Where a workbook keeps its sheets is up to its writer, but it has one of these.
WORKBOOK_PARTS = {"_rels/.rels", "xl/workbook.xml", "xl/workbook.bin", "meta-inf/manifest.xml"}
DAMAGE: tuple[Any, ...] = (
    EOFError,
    zlib.error,
    igzip_lib.IsalError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    lzma.LZMAError,
)


def first_bytes(file: File) -> bytes:
    with file.local.open("rb", buffering=0) as content:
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
    except DAMAGE:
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
    with igzip.open(raw) as packed:  # type: ignore[no-untyped-call]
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


CODECS: dict[re.Pattern[bytes], Codec] = {
    re.compile(rb"\x1f\x8b"): _gzip_blocks,
    re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"): partial(_stream_blocks, bz2.BZ2Decompressor),
    re.compile(rb"\xfd7zXZ\x00"): partial(_stream_blocks, lzma.LZMADecompressor),
}


class Unpacking:
    """A copy that grows as far as it is asked to, so that its first rows can be parsed while the rest is unpacked."""

    def __init__(self, file: File, codec: Codec, scratch: Path) -> None:
        inner_name = re.sub(r"(?<=.)\.(gz|gzip|bz2|xz)$", "", file.local.name.lower())
        self.copy = replace(file, local=Path(inner_name)).copy_in(scratch)
        self.size = 0
        self.is_done = False
        self._sizes = _written(file, codec, self.copy.local)
        self._failure: Exception | None = None
        self._lock = Lock()

    def reach(self, size: float) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                while self.size < size and not self.is_done:
                    self.size = next(self._sizes)
            except StopIteration:
                self.is_done = True
            except Exception as error:  # or else the part that was unpacked would next pass for the whole
                self._failure = error
                raise

    def finish(self) -> File:
        self.reach(math.inf)
        return self.copy


def _written(file: File, codec: Codec, path: Path) -> Iterator[int]:
    """How much of the copy there is, after each block."""
    with _whole(file), unchanging(file.local, file.name) as raw, path.open("wb") as target:
        for block in codec(raw):
            target.write(block)
            target.flush()
            _refuse_bomb(file, raw.tell(), target.tell())
            yield target.tell()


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
            inner = replace(inner, label=f"{file.label}/{member.filename}")
            copy = inner.copy_in(scratch, "unpacked from a zip", *notes)
            with archive.open(member) as packed, copy.local.open("wb") as target:
                shutil.copyfileobj(packed, target)
            copies.append(copy)
    if not copies:
        raise DataError(f"{file.name} holds no data file")
    return copies


def _codec_of(start: bytes) -> Codec | None:
    return next((codec for signature, codec in CODECS.items() if signature.match(start)), None)


def _unpacked(file: File, scratch: Path) -> list[File]:
    start = first_bytes(file)
    codec = _codec_of(start)
    if codec:
        return [Unpacking(file, codec, scratch).finish()]
    return _unzip(file, scratch) if start.startswith(ZIP) else [file]


def unpacked(files: Sequence[File], scratch: Path) -> tuple[list[File], Unpacking | None]:
    """Several packed files are unpacked side by side. A single one may come with its unpacking unfinished."""
    codec = _codec_of(first_bytes(files[0]))
    if codec and len(files) == 1:
        unpacking = Unpacking(files[0], codec, scratch)
        unpacking.reach(UNPACKED_AT_ONCE)
        return [unpacking.copy], None if unpacking.is_done else unpacking
    unpack = partial(_unpacked, scratch=scratch)
    found = in_order(unpack, files) if codec else map(unpack, files)
    return list(chain.from_iterable(found)), None
