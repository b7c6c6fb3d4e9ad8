"""Values in the type of a target's column, with none changed."""

from collections.abc import Callable, Sequence
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import cast_exactly, converted, is_list, portable_type
from dq_ops.backends.target import ColumnHints

Convert = Callable[[pa.Array, pa.DataType], pa.Array | None]
"""A target's own way into a type that is not nested, where no cast leads there. None if a value would change."""
ANY_INTEGER = pa.decimal128(20, 0)


def matched(ours: Sequence[str], theirs: Sequence[str]) -> list[int | None]:
    """For each of theirs, where ours has that name, or else one that differs only in case. Repeats go in order."""
    free = dict(enumerate(ours))
    positions: list[int | None] = [None] * len(theirs)
    for spelt in (str, str.casefold):
        waiting: dict[str, list[int]] = {}
        for position, name in free.items():
            waiting.setdefault(spelt(name), []).append(position)
        for place, name in enumerate(theirs):
            if positions[place] is None and waiting.get(spelt(name)):
                position = waiting[spelt(name)].pop(0)
                positions[place] = position
                del free[position]
    return positions


def stored_as(values: pa.Array, field: pa.Field, hints: ColumnHints, convert: Convert | None = None) -> pa.Array | None:
    """None if a value would change."""
    stored = _fitted(values, field.type, convert)
    if stored is None and hints.declared_type(field.name) == "text":
        return _printed(values, field.type)
    return stored


def _printed(values: pa.Array, type: pa.DataType) -> pa.Array | None:
    """Codes that a reader took for numbers, since on this day they were all digits."""
    if portable_type(values.type).numeric and portable_type(type).kind == "text":
        return cast_exactly(values, type)
    return None


def _fitted(values: pa.Array, type: pa.DataType, convert: Convert | None) -> pa.Array | None:
    """None if a value would change."""
    if values.type == type:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), type)
    if pa.types.is_struct(values.type) and pa.types.is_struct(type):
        return _fitted_struct(values, type, convert)
    if _is_plain_list(values.type) and _is_plain_list(type):
        return _fitted_list(values, type, convert)
    stored = _cast(values, type)
    if stored is None and convert is not None:
        return convert(values, type)
    return stored


def _cast(values: pa.Array, type: pa.DataType) -> pa.Array | None:
    if portable_type(values.type).kind == "integer" and pa.types.is_decimal(type):
        # Arrow wants room for the largest integer of the type, whatever the values are.
        return cast_exactly(converted(values, ANY_INTEGER), type)
    if pa.types.is_floating(values.type) and pa.types.is_decimal(type):
        return _as_decimal(values, type)
    if type == pa.uuid() and portable_type(values.type).kind == "text":
        return _as_uuids(values)
    return cast_exactly(values, type) if _are_alike(values.type, type) else None


def _as_uuids(texts: pa.Array) -> pa.Array | None:
    """A cast would take the letters for their bytes."""
    try:
        return pa.array([None if text is None else UUID(text).bytes for text in texts.to_pylist()], pa.uuid())
    except ValueError:
        return None


def _as_decimal(floats: pa.Array, type: pa.DataType) -> pa.Array | None:
    """By way of text, since a direct cast would fill a wide decimal with binary error: 0.100000000000000006."""
    try:
        stored = floats.cast(pa.string()).cast(type)
        stored.validate(full=True)
        back = stored.cast(pa.string()).cast(floats.type)
    except pa.ArrowException:
        return None
    return stored if back.equals(floats) else None  # Arrow lets a large exponent overflow


def _is_plain_list(type: pa.DataType) -> bool:
    return is_list(type) and not pa.types.is_map(type)


def _fitted_struct(values: pa.StructArray, type: pa.StructType, convert: Convert | None) -> pa.Array | None:
    ours = values.flatten()
    positions = matched(values.type.names, type.names)
    unmatched = [child for position, child in enumerate(ours) if position not in positions]
    if any(child.null_count < len(child) for child in unmatched):
        return None
    children = []
    for position, field in zip(positions, type, strict=True):
        child = _fitted(pa.nulls(len(values)) if position is None else ours[position], field.type, convert)
        if child is None:
            return None
        children.append(child)
    return pa.StructArray.from_arrays(children, fields=list(type), mask=values.is_null())


def _fitted_list(values: pa.Array, type: pa.DataType, convert: Convert | None) -> pa.Array | None:
    items = _fitted(values.flatten(), type.value_type, convert)
    if items is None:
        return None
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    offsets = np.concatenate([[0], lengths.cumsum(dtype=np.int64)])
    lists = pa.LargeListArray.from_arrays(offsets, items, mask=values.is_null())
    try:
        return lists.cast(type)
    except pa.ArrowException:  # the target's lists have a fixed size
        return None


def _are_alike(ours: pa.DataType, theirs: pa.DataType) -> bool:
    """Whether a cast would only store the same kind of value in another way. It never parses or prints one."""
    if pa.types.is_null(ours) or ours == theirs:
        return True
    first = portable_type(ours)
    second = portable_type(theirs)
    if first.numeric and second.numeric:
        return True
    if (first.kind, first.zoned) != (second.kind, second.zoned):
        return False
    if first.kind == "struct":
        return ours.names == theirs.names and all(_are_alike(a.type, b.type) for a, b in zip(ours, theirs, strict=True))
    if first.kind == "map":
        return _are_alike(ours.key_type, theirs.key_type) and _are_alike(ours.item_type, theirs.item_type)
    return first.kind != "array" or _are_alike(ours.value_type, theirs.value_type)
