"""Calls a user's function on one batch of rows.

Spark's executors get this module by value and need not have dq_ops, so it imports nothing of ours.
"""

import os
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

GOOD = "+"
BAD = "-"
"""Any other verdict is the message of an error. It is not raised, since an engine would log it and try again."""


class FunctionError(Exception):
    """Its message holds no cell value."""


def verdicts(
    function: Callable[..., Any], types: Sequence[pa.DataType], wanted: pa.Array, columns: Sequence[pa.Array]
) -> pa.Array:
    """One for each row, and NULL where it is not wanted. The columns are in the form that expressions use."""
    unjudged = pa.nulls(len(wanted), pa.string())
    if not wanted.true_count:
        return unjudged
    try:
        arguments = [_as_promised(column.filter(wanted), type) for column, type in zip(columns, types, strict=True)]
        found = pc.if_else(_judged(function, arguments).fill_null(False), GOOD, BAD)
    except FunctionError as error:
        found = pa.repeat(str(error), wanted.true_count)
    return pc.replace_with_mask(unjudged, wanted, found)


def _as_promised(values: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        if pa.types.is_date(type):
            values = values.cast(pa.int32())
        if pa.types.is_decimal(type):  # with room for any of them, since a narrower type would overflow unnoticed
            values = values.cast(pa.decimal256(76, type.scale))
        return values.cast(type)
    except pa.ArrowException:
        raise FunctionError(f"a value does not fit {type}; declare the column as a number or as text") from None


def _judged(function: Callable[..., Any], arguments: Sequence[pa.Array]) -> pa.Array:
    if len(arguments) > 1:
        return _called(function, arguments)
    encoded = arguments[0].dictionary_encode()  # Python is slow, so it sees each value once
    return _called(function, [encoded.dictionary]).take(encoded.indices)


def _called(function: Callable[..., Any], arguments: Sequence[pa.Array]) -> pa.Array:
    try:
        result = function(*arguments)
    except FunctionError:
        raise
    except (Exception, SystemExit) as error:
        if os.environ.get("DQ_OPS_DEBUG"):
            traceback.print_exception(error)
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise FunctionError(f"{type(error).__name__} at {Path(place.filename).name}, line {place.lineno}") from None
    booleans = _booleans(result)
    if len(booleans) != len(arguments[0]):
        raise FunctionError(f"the function must give one boolean for each value, and gave {len(booleans):,} in all")
    return booleans


def _booleans(result: Any) -> pa.Array:
    refusal = f"the function must give an array or a list of booleans, unlike this {type(result).__name__}"
    if isinstance(result, dict | set | frozenset):  # which have no order to go by
        raise FunctionError(refusal)
    try:
        values = result if isinstance(result, pa.Array | pa.ChunkedArray) else pa.array(result)
    except (Exception, SystemExit):  # a generator runs the user's code only now
        raise FunctionError(refusal) from None
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if values.type not in (pa.bool_(), pa.null()):
        outer_type = str(values.type).partition("<")[0]  # the names of fields may be values
        raise FunctionError(f"{refusal} of {outer_type}")
    return values.cast(pa.bool_())
