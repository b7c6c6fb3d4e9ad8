"""DuckDB relations. One is run once, on its own connection, and its rows are checked on ours."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from dq_ops.backends.in_memory import HeldFrame, Pick
from dq_ops.backends.local.connection import is_outage
from dq_ops.backends.source import BATCH, Source
from dq_ops.backends.stream import StreamSource
from dq_ops.backends.table_names import identifier
from dq_ops.model.errors import DataError, OutageError

# Arrow has no type that holds these unchanged.
READ_AS_TEXT = r"\b(UHUGEINT|BIGNUM|TIME WITH TIME ZONE|BIT)\b"
# Once rows have begun to arrive, Arrow raises an OSError with DuckDB's text, whose first words give the kind.
KIND_IN_TEXT = r"([A-Za-z ]+) Error:"
OUTAGE_KINDS = ("IO", "HTTP", "Out of Memory", "INTERRUPT", "FATAL")


def _select(relation: duckdb.DuckDBPyRelation, casts: Mapping[int, str]) -> duckdb.DuckDBPyRelation:
    """By position, since names may repeat."""
    values = []
    for position, name in enumerate(relation.columns):
        value = f"CAST(#{position + 1} AS {casts[position]})" if position in casts else f"#{position + 1}"
        values.append(f"{value} AS {identifier(name)}")
    return relation.project(", ".join(values))


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # its text may quote a cell
        raise _failure(error) from None


def _failure(error: Exception) -> DataError | OutageError:
    found = re.match(KIND_IN_TEXT, str(error)) if isinstance(error, OSError) else None
    kind = found[1] if found else type(error).__name__
    failure = OutageError if is_outage(error) or kind in OUTAGE_KINDS else DataError
    return failure(f"the DuckDB relation failed: {kind}")


def _batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    with _running():
        yield from reader


def readable(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """In types that Arrow holds unchanged."""
    types = dict(enumerate(map(str, relation.types)))
    as_text = {position: re.sub(READ_AS_TEXT, "VARCHAR", type) for position, type in types.items()}
    casts = {position: type for position, type in as_text.items() if type != types[position]}
    return _select(relation, casts) if casts else relation


def open_relation(relation: duckdb.DuckDBPyRelation, is_handed_back: bool) -> Source:
    with _running():
        if is_handed_back:
            types = dict(enumerate(map(str, relation.types)))
            return RelationSource(readable(relation).to_arrow_table(), types)
        reader = readable(relation).to_arrow_reader(BATCH)
    return StreamSource(reader.schema, _batches(reader))


class RelationSource(HeldFrame):
    def __init__(self, table: pa.Table, types: Mapping[int, str]) -> None:
        super().__init__(table)
        self.types = types
        """DuckDB's own for each column."""

    def picked_frame(self, pick: Pick) -> duckdb.DuckDBPyRelation:
        """It is on DuckDB's default connection."""
        table = self.picked(pick)
        own_types = {self.names[position]: type for position, type in self.types.items() if position not in pick.typed}
        casts = {position: own_types[name] for position, name in enumerate(table.column_names) if name in own_types}
        return _select(duckdb.from_arrow(table), casts)

    def as_checked(self) -> duckdb.DuckDBPyRelation:
        return _select(duckdb.from_arrow(self.table), self.types)
