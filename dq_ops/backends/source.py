"""The contract of a source: a table's name, its columns and its rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dq_ops.model.errors import DataError
from dq_ops.model.settings import TableSettings
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import Type

BATCH = 250_000
MOST_MOVED = 1_000_000
FIRST_ROWS = 100


@dataclass(frozen=True)
class ParquetFiles:
    """On this machine, all with one schema."""

    paths: Sequence[Path]
    schema: pa.Schema


@dataclass(frozen=True)
class Origins:
    """Where some rows came from."""

    files: pa.Array
    """Each one's path below the folder that was given, or else its name."""
    lines: pa.Array
    """The line on which each row starts, from 1. It is NULL in a format that has no lines."""


class Piece(ABC):
    """Consecutive rows of a source, at best some 100,000 of them. Pieces are read side by side, in threads."""

    @abstractmethod
    def read(self, columns: Sequence[int]) -> pa.Table:
        """These columns as they are stored, though text may come as a dictionary. It may be called again.

        With no columns, the table still has the number of rows. Damage raises a DataError.
        """


class Source(ABC):
    """A subclass sets `names`, and defines `type_of` and `read`."""

    names: Sequence[str]
    dataset: str | None = None
    """Its address, without credentials."""
    version: str | None = None
    """Of a table that has versions: the one that is read."""

    engine_name: str | None = None
    """The engine that holds its rows. With none, it is checked in process."""
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = MappingProxyType({})
    """By column: why its text may be unreadable, and the suite key that settles it. No hint holds a cell value."""
    header_in_doubt = False
    """Whether the names may be the cells of a first row, which no report may list."""
    all_text = False
    """Whether its columns have no types of their own, as in CSV."""
    omits_empty_columns = False
    """Whether a column that has no value is absent, as in JSON."""
    parses_whole_rows = False
    """Whether one column costs about as much to read as all do, so that what is read had better be kept."""

    can_skip_rows = False
    """Whether it defines `within`."""
    skipped_rows: int | None = 0
    """Of a source that `within` gave: how many rows it leaves out. None if that is not known exactly."""

    file_count = 0
    """How many files its rows came from, if it defines `origins`."""
    has_lines = False
    """Whether those files have lines."""

    decimal = "."
    thousands: str | None = None

    @abstractmethod
    def type_of(self, position: int) -> Type: ...

    @abstractmethod
    def read(self) -> pa.RecordBatchReader:
        """Every row, with every column."""

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        """Some columns of the rows that meet a filter. A source that can skip the rest unread overrides this."""
        rows = self.read()
        if columns is None and where is None:
            return rows
        positions = range(len(rows.schema)) if columns is None else columns
        kept = (batch if where is None else batch.filter(where) for batch in rows)
        schema = pa.schema([rows.schema.field(position) for position in positions])
        return pa.RecordBatchReader.from_batches(schema, (batch.select(positions) for batch in kept))

    def pieces(self) -> Iterator[Piece] | None:
        """The rows in order, if parts of them can be read alone. Otherwise `read` is called once, and its rows kept."""
        return None

    def within(self, bounds: Bounds) -> "Source":
        """The same table and version, with every row that meets the bounds, and as few others as is cheap."""
        return self

    def skips_any(self) -> bool | None:
        """Of a source that `within` gave, with no `skipped_rows`: whether it leaves a row out. None if not known."""
        return None

    def frozen(self) -> "Source | None":
        """The same rows where nothing can change them, if that is cheaper than to keep them all as they are read."""
        return None

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        """The rows, or at least the first `limit` of them."""
        rows = self.batches()
        found = []
        count = 0
        for batch in rows:
            found.append(batch)
            count += len(batch)
            if limit is not None and count >= limit:
                break
        return pa.Table.from_batches(found, rows.schema)

    def moved(self, name: str) -> pa.Table:
        """All the rows, for an engine other than the one that holds them."""
        table = self.to_arrow(MOST_MOVED + 1)
        if len(table) > MOST_MOVED:
            raise DataError(f"{name} is on another engine and has over {MOST_MOVED:,} rows; load it beside the data")
        return table

    def fingerprint(self) -> str:
        """The same for the same rows, in any order of rows and columns. An append stores it, to know its retry."""
        from dq_ops.backends.fingerprint import fingerprint_of

        with self.batches() as reader:
            return fingerprint_of(reader)

    def places(self) -> frozenset[str]:
        """Where its rows are stored, in one spelling, so that no target is put over them."""
        return frozenset()

    def origins(self, positions: NDArray[np.intp]) -> Origins:
        """Of the rows at these positions, from 0. It is asked only about rows that fail, and may read them again."""
        raise NotImplementedError

    def parquet_files(self) -> ParquetFiles | None:
        """Files that hold just its rows, if an engine may read those by itself."""
        return None

    def as_checked(self) -> object | None:
        """What to pass on in place of a lazy object, which would be worked out again, or a stream, which is spent."""
        return None

    def example(self, name: str) -> str:
        """One of a text column's first values, if that is cheap to get. It serves only to guess with."""
        return ""

    def confirm_header(self, suite: TableSettings) -> None:
        """Hold a header that was only assumed against the columns that the suite names."""
        return

    def type_names(self) -> dict[str, str]:
        return {name: self.type_of(position).kind for position, name in enumerate(self.names)}

    def inferred_columns(self) -> frozenset[str]:
        """Those whose Arrow type is worked out from their values, and so may be another in the next load."""
        return frozenset()

    def read_like(self, other: "Source") -> None:
        """Take over the name of the source that these rows came from, and its way of writing values."""
        self.dataset = other.dataset
        self.notes = other.notes
        self.hints = other.hints
        self.version = other.version
        self.header_in_doubt = other.header_in_doubt
        self.omits_empty_columns = other.omits_empty_columns
        self.all_text = other.all_text
        self.decimal = other.decimal
        self.thousands = other.thousands


def first_text(column: pa.Array | pa.ChunkedArray) -> str:
    return next((value for value in column[:FIRST_ROWS].to_pylist() if isinstance(value, str)), "")


def positional(count: int) -> list[str]:
    """Engines see columns by position, since they disagree on case, quoting and repeated names."""
    return [f"c{position}" for position in range(count)]
