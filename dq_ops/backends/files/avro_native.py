"""Avro's blocks through pyruhvro, which decodes them straight to Arrow.

It is given only the plain types that are stored the same way as the file's. Their meaning is put back here.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial, reduce
from io import BytesIO
from itertools import count
from typing import Any, NamedTuple

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyruhvro

from dq_ops.backends.files.avro_types import LOGICAL_TYPES

# By Avro's type and logical type: what the library reads, and the casts from that.
PLAIN: dict[tuple[str, str | None], tuple[str, list[pa.DataType]]] = {
    ("null", None): ("null", []),
    ("boolean", None): ("boolean", []),
    ("int", None): ("long", [pa.int32()]),  # the library would cut an int that is too large
    ("long", None): ("long", []),
    ("float", None): ("float", []),
    ("double", None): ("double", []),
    ("string", None): ("string", []),
    ("bytes", None): ("string", [pa.binary()]),
    ("int", "date"): ("long", [pa.int32(), pa.date32()]),
    ("int", "time-millis"): ("long", [pa.int32(), pa.time32("ms"), pa.time64("us")]),
    ("long", "time-micros"): ("long", [pa.time64("us")]),
    ("long", "timestamp-millis"): ("long", [pa.timestamp("ms", "UTC"), pa.timestamp("us", "UTC")]),
    ("long", "timestamp-micros"): ("long", [pa.timestamp("us", "UTC")]),
    ("long", "timestamp-nanos"): ("long", [pa.timestamp("ns", "UTC")]),
    ("long", "local-timestamp-millis"): ("long", [pa.timestamp("ms"), pa.timestamp("us")]),
    ("long", "local-timestamp-micros"): ("long", [pa.timestamp("us")]),
    ("long", "local-timestamp-nanos"): ("long", [pa.timestamp("ns")]),
}
USUAL_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
DECIMAL_BYTES = 16
MOST_BYTES = 2**30
END = 0x5EA1ED0B10C
"""Put after each block's records. If it is read back, they took up just their block."""


class UnsupportedError(Exception):
    """The library cannot give this schema's values exactly."""


class Plan(NamedTuple):
    stored: Any
    """A schema for the library."""
    finish: Callable[[pa.Array], pa.Array]


class NativeDecoder:
    def __init__(self, schema: Any, columns: pa.Schema) -> None:
        self._columns = columns
        self._plan = _Planner().plan(schema, is_row=True)
        # A block is stored just as an array of its records is, but for the array's end.
        records = {"name": "records", "type": {"type": "array", "items": self._plan.stored}}
        fields = [records, {"name": "end", "type": "long"}]
        self._schema = json.dumps({"type": "record", "name": "block", "fields": fields})
        self._end = _long(0) + _long(END)

    def decode(self, blocks: Sequence[tuple[int, bytes]]) -> pa.Table | None:
        """From the number of records and the bytes of each block. None if they are damaged or odd."""
        if sum(len(content) for _, content in blocks) > MOST_BYTES:
            return None
        arrays = [b"".join([_long(rows), content, self._end]) for rows, content in blocks]
        try:
            records, ends = pyruhvro.deserialize_array(arrays, self._schema).columns
            if pc.list_value_length(records).to_pylist() != [rows for rows, _ in blocks]:
                return None
            if set(ends.to_pylist()) != {END}:
                return None
            columns = self._plan.finish(records.values).flatten()
            table = pa.table(columns, schema=self._columns)
            table.validate(full=True)  # the library takes any bytes for UTF-8
        except (ValueError, pa.ArrowException):
            return None
        return table


class _Planner:
    def __init__(self) -> None:
        self._named: dict[str, Any] = {}
        """The types whose definition is complete. So a record that holds itself is not found."""
        self._numbers = count()

    def plan(self, schema: Any, is_column: bool = False, is_row: bool = False) -> Plan:
        match schema:
            case str() if schema in self._named:
                return self.plan(self._named[schema])
            case str():
                return _plain(schema, None)
            case ["null", other]:
                inner = self.plan(other, is_column)
                return Plan(["null", inner.stored], inner.finish)
            case [other, "null"]:
                inner = self.plan(other, is_column)
                return Plan([inner.stored, "null"], inner.finish)
            case {"type": "bytes", "logicalType": "decimal", "precision": digits} if digits <= 38:
                return Plan("string", partial(_decimals, pa.decimal128(digits, schema.get("scale", 0))))
            case {"type": "string", "logicalType": "uuid"} if is_column:
                return Plan("string", _uuids)
            case {"type": "enum", "name": name, "symbols": symbols}:
                self._named[name] = schema
                return Plan("long", pa.array(symbols, pa.string()).take)
            case {"type": "array", "items": items}:
                inner = self.plan(items)
                return Plan({"type": "array", "items": inner.stored}, partial(_lists, inner))
            case {"type": "map", "values": values}:
                inner = self.plan(values)
                return Plan({"type": "map", "values": inner.stored}, partial(_maps, inner))
            case {"type": "record", "name": name, "fields": [_, *_] as fields}:
                plans = {field["name"]: self.plan(field["type"], is_column=is_row) for field in fields}
                self._named[name] = schema
                stored = [{"name": f"f{number}", "type": each.stored} for number, each in enumerate(plans.values())]
                record = {"type": "record", "name": f"r{next(self._numbers)}", "fields": stored}
                return Plan(record, partial(_structs, plans))
            case {"type": str() as name}:
                return _plain(name, schema.get("logicalType"))
        raise UnsupportedError


def _plain(name: str, logical: str | None) -> Plan:
    """As Avro asks, a logical type that is not known is passed over."""
    if logical not in (*LOGICAL_TYPES, "decimal", "uuid"):
        logical = None
    if (name, logical) not in PLAIN:
        raise UnsupportedError
    stored, types = PLAIN[name, logical]
    return Plan(stored, lambda values: reduce(pa.Array.cast, types, values))


def _long(number: int) -> bytes:
    encoded = BytesIO()
    fastavro.schemaless_writer(encoded, "long", number)
    return encoded.getvalue()


def _uuids(values: pa.Array) -> pa.Array:
    if pc.match_substring_regex(values.cast(pa.binary()), USUAL_UUID).false_count:
        raise ValueError("a UUID is spelt in an unusual way")
    return values


def _decimals(type: pa.DataType, values: pa.Array) -> pa.Array:
    """Avro has the most significant byte first, and no more bytes than the number needs."""
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int32)[values.offset : values.offset + len(values) + 1]
    content = np.append(np.frombuffer(data or b"", np.uint8), np.uint8(0))
    sizes = np.diff(bounds)
    longest = sizes.max(initial=0)
    if longest > DECIMAL_BYTES:
        raise ValueError("a decimal is too long")
    is_negative = (sizes > 0) & (content[bounds[:-1]] >= 0x80)
    sign = np.where(is_negative, np.uint8(0xFF), np.uint8(0))
    digits = np.repeat(sign, DECIMAL_BYTES).reshape(-1, DECIMAL_BYTES)
    for place in range(longest):
        digits[:, place] = np.where(place < sizes, content.take(bounds[1:] - 1 - place, mode="clip"), sign)
    return pa.Array.from_buffers(type, len(values), [values.is_valid().buffers()[1], pa.py_buffer(digits)])


def _lists(item: Plan, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(values.offsets, item.finish(values.values), mask=values.is_null())


def _maps(item: Plan, values: pa.Array) -> pa.Array:
    return pa.MapArray.from_arrays(values.offsets, values.keys, item.finish(values.items), mask=values.is_null())


def _structs(fields: dict[str, Plan], values: pa.Array) -> pa.Array:
    columns = [plan.finish(column) for plan, column in zip(fields.values(), values.flatten(), strict=True)]
    return pa.StructArray.from_arrays(columns, list(fields), mask=values.is_null())
