"""A held table as DuckDB sees it: only the columns that a query names, and beside them the values that were kept."""

import re
from collections.abc import Generator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from dq_ops.backends.arrow import converted, without_dictionaries
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.local.held import HeldTable, PieceBatch
from dq_ops.backends.local.kernels.arrays import arrow_type
from dq_ops.backends.source import Source
from dq_ops.backends.stream import PartlyFetched
from dq_ops.model.errors import RuleError
from dq_ops.sql.expr import Expr
from dq_ops.sql.relations import POSITION


def _is_readable(source: Source, position: int) -> bool:
    """A query may name the column of another table, or hold such a name as text."""
    if isinstance(source, ArrowSource):
        return position in source.loaded
    if isinstance(source, PartlyFetched) and not source.has_values_of(position):
        return False
    try:
        return position < len(source.names) and bool(source.type_of(position))
    except RuleError:
        return False


class View:
    """DuckDB starts a stream for each time that the query reads the table."""

    def __init__(self, table: HeldTable, sql: str, given: Mapping[str, Expr]) -> None:
        self._table = table
        named = set(re.findall(rf"\b(?:c\d+|given\d+|{POSITION})\b", sql))
        positions = sorted({int(name[1:]) for name in named if name.startswith("c")})
        self._columns = [position for position in positions if _is_readable(table.source, position)]
        self._given = {name: expr for name, expr in given.items() if name in named}
        self._is_numbered = POSITION in named
        self._streams: list[Generator[pa.RecordBatch, None, None]] = []
        self.error: BaseException | None = None
        """What a stream raised. DuckDB passes on only its text."""

    def open(self) -> object:
        """What to register."""
        table = self._table
        table.settle(self._columns)
        self._starts = table.starts()
        self._schema = pa.schema(self._types())
        if table.is_in_memory or len(self._starts) < 2:
            return pa.Table.from_batches(self._batches(), self._schema)
        return self

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    def _types(self) -> dict[str, pa.DataType]:
        source = self._table.source
        types = {}
        for position in self._columns:
            if isinstance(source, ArrowSource):
                types[f"c{position}"] = without_dictionaries(source.column(position).type)
            else:
                stored = self._table.schema.types[position]
                types[f"c{position}"] = without_dictionaries(self._table.engine_type(position, stored))
        types |= {name: arrow_type(expr.type) for name, expr in self._given.items()}
        if self._is_numbered:
            types[POSITION] = pa.int64()
        return types or {"nothing": pa.null()}

    def _batch(self, batch: PieceBatch) -> pa.RecordBatch:
        columns = [batch.column(position) for position in self._columns]
        columns += [batch.value(expr).rows(batch.size) for expr in self._given.values()]
        if self._is_numbered:
            columns.append(pa.array(self._starts[batch.piece] + np.arange(batch.size)))
        typed = map(converted, columns or [pa.nulls(batch.size)], self._schema.types)
        return pa.record_batch(list(typed), schema=self._schema)

    def _batches(self) -> Generator[pa.RecordBatch, None, None]:
        try:
            yield from self._table.sweep(self._batch, self._columns)
        except (GeneratorExit, pa.ArrowException):
            raise
        except BaseException as error:  # also Ctrl-C, and an orchestrator's timeout
            self.error = error
            raise

    def __arrow_c_schema__(self) -> Any:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        self._streams.append(self._batches())
        return pa.RecordBatchReader.from_batches(self._schema, self._streams[-1]).__arrow_c_stream__()
