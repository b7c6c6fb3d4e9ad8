"""Typed values as text and back, for a quarantine that cannot keep their types."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import Array, as_json, cast_exactly, converted, portable_type

NO_PLAIN_TEXT = frozenset({"array", "struct", "map", "duration", "other", "binary"})
"""The kinds that Arrow would refuse to print, or print as a bare count."""
UNREADABLE = (pa.ArrowException, ValueError, TypeError, OverflowError)


def is_text(values: Array) -> bool:
    return portable_type(values.type).kind == "text"


def _text_of(value: Any) -> str:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return as_json(value) if isinstance(value, list | dict) else str(value)


def printed(values: Array) -> Array:
    """Nested values are JSON, and bytes are in hex."""
    if portable_type(values.type).kind not in NO_PLAIN_TEXT:
        return converted(values, pa.string())
    return pa.array([None if value is None else _text_of(value) for value in values.to_pylist()], pa.string())


def _each(read: Callable[[str], Any], texts: Array, type: pa.DataType) -> Array:
    return pa.array([None if text is None else read(text) for text in texts.to_pylist()], type)


def _bytes_of(text: str) -> bytes:
    if not text.startswith("\\x"):
        raise ValueError("not in hex")
    return bytes.fromhex(text[2:])


def _read(texts: Array, type: pa.DataType) -> Array:
    portable = portable_type(type)
    if portable.nested:
        return _each(json.loads, texts, type)
    if portable.kind == "binary":
        return _each(_bytes_of, texts, type)
    if portable.kind == "integer":  # pandas saves 7 as 7.0 beside a missing value
        texts = pc.replace_substring_regex(texts, r"\.0+$", "")
    return texts.cast(type)


def parsed(texts: Array, type: pa.DataType) -> Array:
    """What `printed` was given. A text that is not of the type gives NULL."""
    texts = converted(texts, pa.string())
    try:
        return _read(texts, type)
    except UNREADABLE:
        distinct = pc.unique(texts)
    values = []
    for position in range(len(distinct)):
        try:
            values.append(_read(distinct.slice(position, 1), type))
        except UNREADABLE:
            values.append(pa.nulls(1, type))
    return pa.chunked_array(values, type).take(pc.index_in(texts, distinct))


def in_one_type(first: Array, second: Array) -> tuple[Array, Array]:
    """With no value changed: in the type of either, or else as text."""
    if second.null_count == len(second):
        return first, pa.nulls(len(second), first.type)
    if first.null_count == len(first):
        return pa.nulls(len(first), second.type), second
    ours = portable_type(first.type)
    theirs = portable_type(second.type)
    if (ours.numeric and theirs.numeric) or (ours.kind, ours.zoned) == (theirs.kind, theirs.zoned):
        stored = cast_exactly(second, first.type)
        if stored is not None:
            return first, stored
        stored = cast_exactly(first, second.type)
        if stored is not None:
            return stored, second
    return printed(first), printed(second)
