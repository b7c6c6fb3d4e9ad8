"""The types that the first load of a folder or a table is written in. Every later one must fit them."""

import pyarrow as pa

from dq_ops.backends.arrow import retyped
from dq_ops.backends.source import Source
from dq_ops.backends.target import ColumnHints
from dq_ops.sql.types import MOST_DIGITS

USUAL_SCALE = 18  # as Spark gives to Python's decimals
# Columns of the other declared types were converted before they came here.
DECLARED = {"text": pa.large_string(), "number": pa.float64()}


def first_schema(rows: Source, schema: pa.Schema, hints: ColumnHints) -> pa.Schema:
    fields = []
    for position, field in enumerate(schema):
        type = retyped(field.type, _typed)
        if field.name in hints.inferred:
            type = retyped(type, _roomy)
        declared = hints.declared_type(field.name)
        if declared in DECLARED and _is_untyped(rows, position, field.type):
            type = DECLARED[declared]
        fields.append(field.with_type(type))
    return pa.schema(fields)


def _is_untyped(rows: Source, position: int, type: pa.DataType) -> bool:
    """Whether the column is empty, and in a type that readers give to any empty column. That of pandas is float."""
    if type == pa.null():
        return True
    if type != pa.float64() or rows.pieces() is None:
        return False
    with rows.batches([position]) as reader:
        return all(batch.column(0).null_count == len(batch) for batch in reader)


def _typed(leaf: pa.DataType) -> pa.DataType:
    return pa.large_string() if leaf == pa.null() else leaf


def _roomy(leaf: pa.DataType) -> pa.DataType:
    """An inferred decimal has just the digits of one day's values."""
    if not pa.types.is_decimal128(leaf):
        return leaf
    whole_digits = leaf.precision - leaf.scale
    has_room = whole_digits < MOST_DIGITS - USUAL_SCALE
    scale = max(leaf.scale, USUAL_SCALE) if has_room else leaf.scale
    return pa.decimal128(MOST_DIGITS, scale)
