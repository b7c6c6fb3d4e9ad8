"""An upsert's keys and other unique values, in the table's own types."""

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import Array
from dq_ops.backends.source import positional
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all


def comparable(values: Array) -> Array:
    """As Arrow can group and join them."""
    if pa.types.is_floating(values.type):
        return pc.add(values, pa.scalar(0, values.type))  # turns -0.0 into 0.0
    return values.cast(values.type.storage_type) if values.type == pa.uuid() else values


def refuse_unsound_keys(target: str, keys: pa.Table) -> None:
    """The check has found them present and distinct as the data has them. `keys` has just the key's columns."""
    names = show_all(keys.column_names)
    if any(pa.types.is_nested(type) for type in keys.schema.types):
        raise DataError(f"{target}: an upsert's key cannot be a list, a struct or a map, as one of {names} is")
    if any(pc.any(column.is_null(nan_is_null=True)).as_py() for column in keys.columns):
        raise DataError(f"{target}: in the table's types, some rows have no value for the key {names}")
    columns = list(map(comparable, keys.columns))
    numbered = pa.table(columns, names=positional(len(columns)))
    distinct = numbered.group_by(numbered.column_names, use_threads=False).aggregate([])
    if len(distinct) < len(keys):
        raise DataError(
            f"{target}: in the table's types, some rows have the same key {names}; "
            "declare those types under the suite's `columns`, so that the check sets such rows aside"
        )


def refuse_merged_values(target: str, field: pa.Field, readings: pa.Table) -> None:
    """`readings` has each `text` and its `value`. Two spellings, such as 1.0 and 1.00, passed as unique."""
    present = readings.drop_null()
    if len(comparable(present["value"]).unique()) < len(present["text"].unique()):
        raise DataError(
            f"{target}: {field.name!r} is {field.type} there, in which unique values would become duplicates; "
            "declare its type under the suite's `columns`, so that the check sets such rows aside"
        )
