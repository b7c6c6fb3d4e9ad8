"""Avro's types as Arrow's."""

from typing import Any

import pyarrow as pa

TYPES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
}
LOGICAL_TYPES = {
    "date": pa.date32(),
    **dict.fromkeys(("time-millis", "time-micros"), pa.time64("us")),
    **dict.fromkeys(("timestamp-millis", "timestamp-micros"), pa.timestamp("us", "UTC")),
    **dict.fromkeys(("local-timestamp-millis", "local-timestamp-micros"), pa.timestamp("us")),
    "timestamp-nanos": pa.timestamp("ns", "UTC"),
    "local-timestamp-nanos": pa.timestamp("ns"),
}


def type_of(schema: Any, named: dict[str, Any]) -> pa.DataType | None:
    """None for what Arrow has no one type for: a union of several, a record that holds itself, a UUID."""
    match schema:
        case str():
            return TYPES.get(schema, named.get(schema))
        case list():
            members = [type_of(member, named) for member in schema if member != "null"]
            return members[0] if len(members) == 1 else None
        case {"logicalType": "decimal", "precision": digits}:
            found = pa.decimal128(digits, schema.get("scale", 0)) if digits <= 38 else None
        case {"logicalType": logical} if logical in (*LOGICAL_TYPES, "uuid"):
            found = LOGICAL_TYPES.get(logical)
        case {"type": "array", "items": items}:
            item = type_of(items, named)
            found = item and pa.list_(item)
        case {"type": "map", "values": values}:
            item = type_of(values, named)
            found = item and pa.map_(pa.string(), item)
        case {"type": "record", "fields": fields}:
            types = {field["name"]: type_of(field["type"], named) for field in fields}
            found = pa.struct(types) if types and None not in types.values() else None
        case _:
            found = type_of(schema["type"], named)
    named[schema.get("name")] = found
    return found
