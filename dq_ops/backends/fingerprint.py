"""A digest of some rows that does not depend on their order. Targets store it, so it must never change."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import as_json, converted, engine_type, in_one_array, portable_type

BYTES = pa.large_binary()
MODULUS = 2**128


def _exact(value: Any) -> Any:
    """A nested value, with its keys in order."""
    if isinstance(value, dict):
        return sorted((key, _exact(item)) for key, item in value.items() if item is not None)
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    return value


def _as_bytes(stored: pa.Array) -> pa.Array:
    """Alike for all the types that may hold a value. A zone's rules and a locale play no part."""
    values = converted(stored, engine_type(stored.type))
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    type = portable_type(values.type)
    if type.nested or type.kind == "other" or pa.types.is_interval(values.type):
        values = pa.array([None if each is None else as_json(_exact(each)) for each in values.to_pylist()], pa.string())
    elif type.kind in ("timestamp", "duration", "time"):
        values = values.cast(pa.int64())
    elif type.kind == "date":
        values = values.cast(pa.date32()).cast(pa.int32())
    if type.kind != "binary":
        values = values.cast(pa.large_string())
    return values.cast(BYTES)


def _rows_as_bytes(columns: Sequence[pa.Array]) -> pa.Array:
    """Each value follows its length, so that no two rows give the same bytes."""
    parts = []
    for values in map(_as_bytes, columns):
        parts += [pc.binary_length(values).cast(pa.large_string()).cast(BYTES), values]
    return pc.binary_join_element_wise(*parts, pa.scalar(b",", BYTES), null_handling="replace")


def row_digests(columns: Sequence[pa.Array]) -> list[bytes]:
    encoded = _rows_as_bytes(list(map(in_one_array, columns)))
    return [hashlib.blake2s(row, digest_size=16).digest() for row in encoded.to_pylist()]


def fingerprint_of(rows: pa.RecordBatchReader) -> str:
    names = [name.casefold() for name in rows.schema.names]
    order = sorted(range(len(names)), key=names.__getitem__)
    total = 0
    count = 0
    for batch in rows:
        digests = b"".join(row_digests([batch.column(position) for position in order]))
        quarters = np.frombuffer(digests, "<u4").reshape(-1, 4).sum(axis=0, dtype=np.uint64)
        total += sum(int(quarter) << 32 * place for place, quarter in enumerate(quarters))
        count += len(batch)
    if not count:
        return "no rows"
    return hashlib.sha256(f"{sorted(names)} {count} {total % MODULUS}".encode()).hexdigest()[:32]
