"""One version of a Parquet file's bytes, as Arrow decodes them."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.backends.files.changes import changed, stamp_of
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_pages import checksums_hold, may_have_checksums, span_of
from dq_ops.model.errors import DataError

BATCH = 2**15
BUFFER = 2**16
"""For a row group that is read in parts. Without one, Arrow loads each of its columns whole."""
TAIL = 8
"""The footer's length, and PAR1."""
USUAL_FOOTER = 2**16
SLACK = 100
"""Early parquet-mr left a page's header out of a chunk's size, so Arrow reads this much more."""


@dataclass(frozen=True, eq=False)
class StoredParquet:
    file: File
    metadata: pq.FileMetaData
    stamp: tuple[int, ...] | None
    """It moves when the file is written to or replaced. Nobody else writes to a mirror, which has none."""

    @classmethod
    def open(cls, file: File) -> Self:
        if file.mirror:
            file.mirror.fetch([range(file.mirror.size - USUAL_FOOTER, file.mirror.size)])
            file.mirror.fetch([_footer_span(file.local)])
        stamp = None if file.mirror else stamp_of(file.local.stat())
        with pa.OSFile(str(file.local)) as content:
            reader = pq.ParquetReader()
            try:
                reader.open(content, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError):
                raise DataError(f"{file.name} is not a whole Parquet file") from None
            stored = cls(file, reader.metadata, stamp)
            if not file.mirror:
                stored._verify_checksums(content)
        return stored

    @property
    def marks(self) -> Mapping[bytes, bytes]:
        """What its writer noted in the footer."""
        return self.metadata.metadata or {}

    def is_described_like(self, other: "StoredParquet") -> bool:
        return bool(self.metadata.schema.equals(other.metadata.schema)) and self.marks == other.marks

    def arrow_schema(self) -> pa.Schema:
        with closing(OpenParquet(self)) as opened, opened.reading():
            return opened.reader("us").schema_arrow

    def fetch(self, groups: Iterable[int], leaves: Sequence[int]) -> None:
        """Before these are read from a file that may be remote."""
        if self.file.mirror:
            spans = [span_of(group.column(leaf)) for group in map(self.metadata.row_group, groups) for leaf in leaves]
            self.file.mirror.fetch(range(span.start, span.stop + SLACK) for span in spans)

    def values(self, leaves: range, int96_unit: str = "us") -> Iterator[pa.Array]:
        """One column, a part at a time."""
        groups = range(self.metadata.num_row_groups)
        self.fetch(groups, leaves)
        with closing(OpenParquet(self, buffer=BUFFER)) as opened, opened.reading():
            for group in groups:
                yield from opened.batches(group, leaves, int96_unit, BATCH)

    def whole(self) -> Self:
        """With every byte on this machine."""
        mirror = self.file.mirror
        if mirror:
            mirror.fetch([range(mirror.size)])
            with pa.OSFile(str(self.file.local)) as content:
                self._verify_checksums(content)
        return self

    def frozen(self, scratch: Path) -> Self:
        if self.file.local.is_relative_to(scratch):
            return self.whole()
        copy = self.file.copy_in(scratch)
        try:
            shutil.copyfile(self.file.local, copy.local)
        finally:
            self.require_unchanged()
        return replace(self, file=copy, stamp=None)

    def require_unchanged(self) -> None:
        if self.stamp is None:
            return
        try:
            status = self.file.local.stat()
        except FileNotFoundError:
            raise changed(self.file.name) from None
        if stamp_of(status) != self.stamp:
            raise changed(self.file.name) from None

    def _verify_checksums(self, content: pa.NativeFile) -> None:
        if may_have_checksums(content, self.metadata) and not checksums_hold(self.file.local, self.metadata):
            self.require_unchanged()
            raise DataError(f"{self.file.name} is damaged: a page does not match its checksum")


class OpenParquet:
    """Values are decoded in the calling thread, and only within `reading`."""

    def __init__(self, stored: StoredParquet, dictionaries: Sequence[int] = (), buffer: int = 0) -> None:
        self._stored = stored
        self._dictionaries = dictionaries
        """The leaves to give as dictionaries."""
        self._buffer = buffer
        self._readers: dict[str, pq.ParquetReader] = {}
        try:
            self._content = pa.OSFile(str(stored.file.local))
        except FileNotFoundError:
            raise changed(stored.file.name) from None

    def close(self) -> None:
        self._content.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A file that changed may look damaged, or worse, whole."""
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            self._stored.require_unchanged()
            problem = "a page does not match its checksum" if "checksum" in str(error) else "the file is damaged"
            raise DataError(f"{self._stored.file.name}: {problem}") from None
        self._stored.require_unchanged()

    def reader(self, int96_unit: str) -> pq.ParquetReader:
        """Unlike ParquetFile, it takes columns by number, and so tells apart those of one name."""
        if int96_unit not in self._readers:
            reader = pq.ParquetReader()
            reader.open(
                self._content,
                metadata=self._stored.metadata,
                read_dictionary=self._dictionaries,
                buffer_size=self._buffer,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
            )
            self._readers[int96_unit] = reader
        return self._readers[int96_unit]

    def batches(self, group: int, leaves: range, int96_unit: str, rows: int) -> Iterator[pa.Array]:
        for batch in self.reader(int96_unit).iter_batches(rows, [group], list(leaves), use_threads=False):
            yield batch.column(0)


def _footer_span(path: Path) -> range:
    with path.open("rb") as content:
        end = content.seek(-TAIL, os.SEEK_END)
        length = int.from_bytes(content.read(4), "little")
        is_parquet = content.read() == b"PAR1"
    return range(end - length, end) if is_parquet else range(0)
