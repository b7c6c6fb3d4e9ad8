"""A source that DuckDB reads by itself, as it goes."""

from abc import abstractmethod

from dq_ops.backends.source import Source
from dq_ops.model.errors import DataError


class ScannedSource(Source):
    sql: str
    """A subquery whose columns are c0, c1 and so on."""
    knows_its_size: bool

    @abstractmethod
    def named_in(self, error: Exception) -> str | None:
        """The part of it that an error of DuckDB's is about, if any."""

    @abstractmethod
    def damage(self, error: Exception) -> DataError | None:
        """What to raise in place of that error, if the source's content caused it."""
