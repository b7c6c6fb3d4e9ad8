"""The contract of a reader: the files of one format as columns, and as pieces of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

from dq_ops.backends.arrow import engine_type, portable_type
from dq_ops.backends.files.header import Header
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.listing import File
from dq_ops.backends.source import ParquetFiles
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import Type


class Run(NamedTuple):
    """Consecutive rows that came from one file."""

    file: File
    rows: int
    lines: Callable[[Numbers], Numbers] | None = None
    """From the numbers of some of these rows, in order, to the lines on which they start."""


class Decoded(NamedTuple):
    table: pa.Table
    runs: Sequence[Run]
    """In order. They give the number of rows, even when the table has no columns."""


class FilePiece(ABC):
    """A part of a file, or several small files. Pieces are read side by side, in threads, and may be read again."""

    @abstractmethod
    def read(self, columns: Sequence[int]) -> Decoded:
        """These distinct columns, in this order, though text may come as a dictionary. Damage raises a DataError."""


class Reader(ABC):
    """A subclass sets `schema` and `files`, and defines `pieces`."""

    schema: pa.Schema
    """As the columns are stored. Names may be repeated."""
    files: Sequence[File]
    """With their notes. Like `notes` and `hints`, those need be complete only once every piece has been read."""
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = MappingProxyType({})
    header: Header | None = None
    """Of the first file, in a format where the names are only a first row."""
    has_lines = False
    """Whether its runs have `lines`."""
    all_text = False
    omits_empty_columns = False
    parses_whole_rows = False
    can_skip_rows = False
    skipped_rows = 0
    decimal = "."
    thousands: str | None = None

    @abstractmethod
    def pieces(self) -> Iterator[FilePiece]:
        """All the rows, in order. Each call gives the same pieces."""

    def type_of(self, position: int) -> Type:
        return portable_type(engine_type(self.schema.field(position).type))

    def first_values(self, position: int) -> pa.ChunkedArray:
        """Some of a column's first values. A reader that has them at hand overrides this."""
        for piece in self.pieces():
            values = piece.read([position]).table.column(0)
            if len(values):
                return values
        return pa.chunked_array([], self.schema.field(position).type)

    def within(self, bounds: Bounds, whole_files: bool) -> "Reader":
        """A reader of every row that meets the bounds, and of as few others as is cheap."""
        return self

    def frozen(self) -> "Reader | None":
        """A reader of the same rows where nothing can change them, if that is cheaper than to keep them all."""
        return None

    def parquet_files(self) -> ParquetFiles | None:
        """Files that hold just its rows, if an engine may read those by itself."""
        return None
