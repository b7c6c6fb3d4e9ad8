"""Rows that can be read only once, such as the result of a query. The engine keeps them as it reads them."""

from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from dq_ops.backends.arrow import engine_type, portable_type
from dq_ops.backends.source import Source, first_text
from dq_ops.sql.types import TEXT, Type


class StreamSource(Source):
    def __init__(self, schema: pa.Schema, batches: Iterable[pa.RecordBatch], places: Iterable[str] = ()) -> None:
        self.names = schema.names
        self._schema = schema
        self._batches = iter(batches)
        self._places = frozenset(places)
        self._first: pa.RecordBatch | None = None

    def type_of(self, position: int) -> Type:
        return portable_type(engine_type(self._schema.types[position]))

    def read(self) -> pa.RecordBatchReader:
        self._first = next(self._batches, None)
        first = [] if self._first is None else [self._first]
        return pa.RecordBatchReader.from_batches(self._schema, chain(first, self._batches))

    def example(self, name: str) -> str:
        if self._first is None or name not in self.names or self.type_of(self.names.index(name)) != TEXT:
            return ""
        return first_text(self._first.column(self.names.index(name)))

    def places(self) -> frozenset[str]:
        return self._places
