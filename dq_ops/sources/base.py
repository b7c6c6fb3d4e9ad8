"""What every source of rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType

import pyarrow as pa

from dq_ops.model.errors import DataError
from dq_ops.model.settings import TableSettings
from dq_ops.sql.types import Type

MOST_MOVED = 1_000_000
FIRST_ROWS = 100


class Source(ABC):
    names: Sequence[str]
    dataset: str | None = None
    """Its path or URL, without credentials."""
    places: frozenset[str] = frozenset()
    """Where its rows are stored, in one spelling, so that no target is put over them."""
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = MappingProxyType({})
    """By column: why its text may be unreadable, and the suite key that settles it. No hint holds a cell value."""
    header_in_doubt = False
    """Whether the names may be the cells of a first row, which no report may list."""
    all_text = False
    decimal = "."
    thousands: str | None = None

    @abstractmethod
    def type_of(self, position: int) -> Type: ...

    @abstractmethod
    def to_arrow(self, limit: int | None = None) -> pa.Table:
        """The rows, or at least the first `limit` of them."""

    def example(self, name: str) -> str:
        """One of a text column's first values, if that is cheap to get. It serves only to guess with."""
        return ""

    def confirm_header(self, suite: TableSettings) -> None:
        """Hold a header that was only assumed against the columns that the suite names."""
        return

    def type_names(self) -> dict[str, str]:
        return {name: self.type_of(position).kind for position, name in enumerate(self.names)}

    def moved(self, name: str) -> pa.Table:
        """All the rows, for an engine other than the one that holds them."""
        if len(table := self.to_arrow(MOST_MOVED + 1)) > MOST_MOVED:
            raise DataError(f"{name} is on another engine and has over {MOST_MOVED:,} rows; load it beside the data")
        return table

    def read_like(self, other: "Source") -> None:
        """Take over the name of the source that these rows came from, and its way of writing values."""
        self.dataset, self.notes, self.hints = other.dataset, other.notes, other.hints
        self.places = other.places
        self.header_in_doubt = other.header_in_doubt
        self.all_text, self.decimal, self.thousands = other.all_text, other.decimal, other.thousands


def first_text(column: pa.Array | pa.ChunkedArray) -> str:
    return next((value for value in column[:FIRST_ROWS].to_pylist() if isinstance(value, str)), "")


def positional(count: int) -> list[str]:
    """Engines see columns by position, since they disagree on case, quoting and repeated names."""
    return [f"c{position}" for position in range(count)]
