"""A source that is read whole by reading its pieces, side by side."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import converted
from dq_ops.backends.source import Piece, Source
from dq_ops.backends.threads import in_order


def some_of(schema: pa.Schema, columns: Sequence[int]) -> pa.Schema:
    return pa.schema([schema.field(column) for column in columns], schema.metadata)


class PiecedSource(Source):
    schema: pa.Schema
    """As stored."""

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...

    def schema_of(self, columns: Sequence[int]) -> pa.Schema:
        return some_of(self.schema, columns)

    def read(self) -> pa.RecordBatchReader:
        return self.batches()

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        if where is not None:
            return super().batches(columns, where)
        positions = range(len(self.schema)) if columns is None else columns
        schema = self.schema_of(positions)

        def read(piece: Piece) -> pa.Table:
            table = piece.read(positions)
            return pa.table(list(map(converted, table.columns, schema.types)), schema=schema) if positions else table

        def each_batch() -> Iterator[pa.RecordBatch]:
            for table in in_order(read, self.pieces()):
                yield from (batch for batch in table.to_batches() if len(batch))

        return pa.RecordBatchReader.from_batches(schema, each_batch())
