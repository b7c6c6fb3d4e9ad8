"""The types that Delta and Iceberg both have."""

import pyarrow as pa

from dq_ops.backends.arrow import portable_type

WIDER = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20, 0)}
BY_KIND = {"text": pa.string(), "binary": pa.binary(), "date": pa.date32()}


def storable(leaf: pa.DataType) -> pa.DataType | None:
    """There are no unsigned numbers, durations or nanoseconds."""
    type = portable_type(leaf)
    if type.kind == "timestamp":
        return pa.timestamp("us", "UTC" if type.zoned else None)
    if type.numeric or type.kind == "boolean":
        return WIDER.get(leaf, leaf)
    return BY_KIND.get(type.kind)
