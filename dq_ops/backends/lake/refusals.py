"""What to tell a user whose values a table's columns cannot hold."""

from collections.abc import Iterator, Mapping

import pyarrow as pa

from dq_ops.backends.arrow import is_list, portable_type
from dq_ops.backends.fitting import matched
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

UNDER_COLUMNS = "under the suite's `columns`"


def unfit_columns(target: str, columns: Mapping[str, tuple[pa.DataType, pa.DataType]]) -> DataError:
    """`columns` has the type in the rows, and then the type in the table."""
    parts = [
        f"{name!r} is {wanted} there, which cannot hold this {given} unchanged; {_advice(given, wanted)}"
        for name, (given, wanted) in columns.items()
    ]
    return DataError(f"{target}: {'. '.join(parts)}")


def _advice(given_type: pa.DataType, wanted_type: pa.DataType) -> str:
    given = portable_type(given_type)
    wanted = portable_type(wanted_type)
    new_fields = list(_new_fields(given_type, wanted_type))
    if new_fields:
        return (
            f"add the field {show_all(new_fields)} to that column in the table, as with ALTER TABLE, "
            "since `new_columns` adds only whole columns"
        )
    if given.numeric and wanted.kind == "text" and wanted_type != pa.uuid():
        return f"declare it as text {UNDER_COLUMNS}"
    if given.kind == "text" and wanted.dated:
        return f"declare it as a {wanted.kind} {UNDER_COLUMNS}, with its `format` unless that is ISO 8601"
    if given.kind == "text" and wanted.kind == "boolean":
        return f"declare it as a boolean {UNDER_COLUMNS}, so that other text is set aside"
    if given.kind == "text" and wanted.numeric:
        declared = "an integer" if wanted.kind == "integer" else "a number"
        return (
            f"declare it as {declared} {UNDER_COLUMNS}, so that 007 is read as 7 and other text is set aside, "
            "or widen the table's column if a number has too many digits"
        )
    if given.numeric and wanted.numeric:
        return "round the values, add a rule that sets aside those that do not fit, or widen the table's column"
    if given.kind == "timestamp" and wanted.kind == "date":
        return (
            "make the table's column a timestamp, or take the time of day off the values; "
            "a date loads from its midnight in the suite's `timezone`"
        )
    if given.dated and wanted.dated:
        return "round it to microseconds, and see that the suite's `timezone` does not skip or repeat any of its times"
    return "convert the column to that type, or change its type in the table"


def _new_fields(given: pa.DataType, wanted: pa.DataType) -> Iterator[str]:
    """The paths of the struct fields that the table lacks."""
    if is_list(given) and is_list(wanted):
        yield from _new_fields(given.value_type, wanted.value_type)
    elif pa.types.is_struct(given) and pa.types.is_struct(wanted):
        for field, position in zip(given, matched(wanted.names, given.names), strict=True):
            if position is None:
                yield field.name
            else:
                yield from (f"{field.name}.{path}" for path in _new_fields(field.type, wanted[position].type))
