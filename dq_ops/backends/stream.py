"""Rows that can be read only once, such as the result of a query. The engine keeps them as it reads them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Self

import pyarrow as pa

from dq_ops.backends.arrow import engine_type, normalised, portable_type
from dq_ops.backends.source import Source, first_text
from dq_ops.sql.types import TEXT, Type


class Unfetched(Source):
    """Rows that are dear to get, so that the engine in this process asks for only the columns that the run names."""

    @abstractmethod
    def fetch_wanted(self) -> Source: ...


class PartlyFetched(Source):
    """It has every column's name, but only some columns' values."""

    @abstractmethod
    def has_values_of(self, position: int) -> bool: ...


class StreamSource(Source):
    def __init__(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch], places: Iterable[str] = ()) -> None:
        self.names = schema.names
        self._schema = schema
        self._batches = iter(batches)
        self._places = frozenset(places)
        self._in_microseconds: set[int] = set()
        """The columns whose type has nanoseconds, though no value has. A frame's are read alike."""
        self._first: pa.RecordBatch | None = None

    @classmethod
    def of(cls, source: Source) -> Self:
        """Its rows in the types that they arrive in, which a database's own may differ from."""
        reader = source.read()
        stream = cls(reader.schema, reader)
        stream.read_like(source)
        return stream

    def type_of(self, position: int) -> Type:
        type = portable_type(engine_type(self._schema.types[position]))
        return replace(type, scale=0) if position in self._in_microseconds else type

    def read(self) -> pa.RecordBatchReader:
        self._first = next(self._batches, None)
        first = [] if self._first is None else [self._first]
        return pa.RecordBatchReader.from_batches(self._schema, self._noting_units(chain(first, self._batches)))

    def _noting_units(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        types = self._schema.types
        whole = {n for n, type in enumerate(types) if pa.types.is_timestamp(type) and type.unit == "ns"}
        for batch in batches:
            whole = {position for position in whole if normalised(batch.column(position)).type.unit == "us"}
            yield batch
        self._in_microseconds = whole

    def example(self, name: str) -> str:
        if self._first is None or name not in self.names or self.type_of(self.names.index(name)) != TEXT:
            return ""
        return first_text(self._first.column(self.names.index(name)))

    def places(self) -> frozenset[str]:
        return self._places
