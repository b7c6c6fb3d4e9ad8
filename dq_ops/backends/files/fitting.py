"""A partition's rows in the columns and types of its folder, with no value changed."""

from collections.abc import Sequence

import pyarrow as pa

from dq_ops.backends.fitting import matched, stored_as
from dq_ops.backends.target import ColumnHints, another_schema, refuse_other_columns
from dq_ops.model.errors import DataError


def positions_in(target: str, ours: Sequence[str], theirs: Sequence[str], hints: ColumnHints) -> list[int | None]:
    """For each of the folder's columns, where these rows have it."""
    positions = matched(ours, theirs)
    adds_columns = len(set(positions) - {None}) < len(ours)
    lacks_columns = None in positions and not hints.omits_empty_columns
    if adds_columns or lacks_columns:
        refuse_other_columns(target, list(ours), list(theirs))
    return positions


def arranged(batch: pa.RecordBatch, positions: Sequence[int | None], names: Sequence[str]) -> pa.RecordBatch:
    columns = [pa.nulls(len(batch)) if position is None else batch.column(position) for position in positions]
    return pa.RecordBatch.from_arrays(columns, names=list(names))


def conformed(target: str, batch: pa.RecordBatch, schema: pa.Schema, hints: ColumnHints) -> pa.RecordBatch:
    """The batch has the schema's columns, in its order."""
    columns = []
    for column, field in zip(batch.columns, schema, strict=True):
        stored = stored_as(column, field, hints)
        if stored is None:
            raise _unfit(target, field, column.type)
        columns.append(stored)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _unfit(target: str, field: pa.Field, ours: pa.DataType) -> DataError:
    return another_schema(
        target,
        f"{field.name!r} is {field.type} there, which cannot hold this {ours}",
        "convert the column to that type, or publish to a new folder, where the first partition sets the types; "
        "if a column may be empty in that one, declare its type under the suite's `columns`",
    )
