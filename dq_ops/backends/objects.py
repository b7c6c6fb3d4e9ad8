"""Python objects as an Arrow array. Values that share no type become text, which rules read value by value."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

MOST_FIELDS = 1000
KINDS: list[tuple[Any, str]] = [
    (str, "text"),
    (bool | np.bool_, "boolean"),
    (timedelta | np.timedelta64, "duration"),
    (int | np.integer, "integer"),
    (float | np.floating, "float"),
    (Decimal, "decimal"),
    (datetime | np.datetime64, "timestamp"),
    (date, "date"),
    (time, "time"),
    (bytes | bytearray | memoryview, "binary"),
    (Mapping, "mapping"),
    (list | tuple | set | frozenset | np.ndarray, "list"),
]


def _boxed(values: Any) -> Any:
    return values if isinstance(values, np.ndarray) else np.fromiter(values, dtype=object, count=len(values))


def _kind_of(cls: type) -> str:
    return next((kind for base, kind in KINDS if issubclass(cls, base)), "other")


def from_objects(given: Any) -> pa.Array:
    values = _boxed(given)
    missing = pd.isna(values)
    present = values[~missing]
    kinds = {_kind_of(cls) for cls in set(map(type, present))}
    if not kinds:
        return pa.nulls(len(values))
    if kinds == {"text"}:
        return pa.array(values, pa.large_string(), mask=missing)
    array = None
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = _typed(present, kinds)
    if array is None:
        array = pa.array(map(_text, present), pa.large_string())
    if not missing.any():
        return array
    positions = np.cumsum(~missing) - 1  # among the values that are present
    return array.take(pa.array(positions, mask=missing))


def _typed(values: Any, kinds: set[str]) -> pa.Array | None:
    if kinds == {"integer"} and all(-(2**63) <= int(value) < 2**63 for value in (min(values), max(values))):
        return pa.array(values, pa.int64())
    if kinds <= {"integer", "decimal"}:
        return pa.array([value if isinstance(value, Decimal) else Decimal(int(value)) for value in values])
    if kinds <= {"integer", "float"}:
        exact = all(isinstance(value, float | np.floating) or abs(value) <= 2**53 for value in values)
        if not exact:
            return None
        return pa.array([float(str(value)) if isinstance(value, np.float32) else float(value) for value in values])
    if "timestamp" in kinds and kinds <= {"timestamp", "date"}:
        moments = [pd.Timestamp(value) for value in values]
        zoned = {moment.tzinfo is not None for moment in moments}
        if len(zoned) > 1:
            return None
        unit = "ns" if any(moment.nanosecond for moment in moments) else "us"
        return pa.array(moments, pa.timestamp(unit, "UTC" if zoned.pop() else None))
    if kinds == {"mapping"}:
        return _from_mappings(values)
    if kinds == {"list"}:
        items = list(chain.from_iterable(values))
        if items and all(isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) for item in items):
            return _as_map([dict(pairs) for pairs in values])  # how Arrow hands a map to pandas
        return pa.ListArray.from_arrays(_offsets(values), from_objects(items))
    if kinds == {"duration"}:
        return pa.array(pd.to_timedelta(values))
    if kinds == {"time"} and any(value.tzinfo for value in values):
        return None
    return pa.array(list(values)) if len(kinds) == 1 and kinds != {"other"} else None


def _offsets(collections: Sequence[Any]) -> pa.Array:
    return pa.array(accumulate(map(len, collections), initial=0), pa.int32())


def _from_mappings(mappings: Sequence[Mapping[Any, Any]]) -> pa.Array:
    keys = list(dict.fromkeys(chain.from_iterable(mappings)))
    # Engines' structs cannot tell `a` from `A`, and keys that are data belong in a map.
    if not 0 < len(keys) <= MOST_FIELDS or len({str(key).lower() for key in keys} - {""}) < len(keys):
        return _as_map(mappings)
    fields = [from_objects([mapping.get(key) for mapping in mappings]) for key in keys]
    return pa.StructArray.from_arrays(fields, list(map(str, keys)))


def _as_map(mappings: Sequence[Mapping[Any, Any]]) -> pa.Array:
    keys = pa.array([str(key) for mapping in mappings for key in mapping], pa.string())
    items = from_objects([item for mapping in mappings for item in mapping.values()])
    return pa.MapArray.from_arrays(_offsets(mappings), keys, items)


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping | list | tuple):
        return json.dumps(value, default=_text, ensure_ascii=False, skipkeys=True)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
