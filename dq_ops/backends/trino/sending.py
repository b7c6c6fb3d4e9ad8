"""A small Arrow table as a query. It travels as one JSON text, since Trino plans a long VALUES slowly."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyarrow import types as is_

from dq_ops.backends.arrow import Array, is_list, retyped
from dq_ops.backends.trino.columns import type_name, with_leaves
from dq_ops.backends.trino.errors import TOO_FINE
from dq_ops.backends.trino.spelling import string


def as_query(columns: Sequence[Array], labels: Sequence[str], row_count: int) -> str:
    """It raises UnknownTypeError for a type that Trino lacks."""
    names = [type_name(column.type) for column in columns]
    # The first field gives a row to a table that has no column.
    fields = [pa.field("row", pa.string())]
    cells = [[""] * row_count]
    values = []
    for number, (column, name, label) in enumerate(zip(columns, names, labels, strict=True)):
        text = column.cast(retyped(column.type, _text_type))
        fields.append(pa.field(f"f{number}", retyped(column.type, lambda _: pa.string())))
        cells.append([_plain(cell, text.type) for cell in text.to_pylist()])
        values.append(f"CAST({with_leaves(f'f{number}', column.type, _from_text)} AS {name}) AS {label}")
    rows = string(json.dumps(list(zip(*cells, strict=True)), ensure_ascii=False, separators=(",", ":")))
    sent = f"CAST(json_parse({rows}) AS {type_name(pa.list_(pa.struct(fields)))})"
    aliases = ", ".join(f'"{field.name}"' for field in fields)
    return f"SELECT {', '.join(values) or '1 AS v'} FROM UNNEST({sent}) AS sent({aliases})"


def _is_bytes(type: pa.DataType) -> bool:
    return type_name(type) == "varbinary"


def _text_type(leaf: pa.DataType) -> pa.DataType:
    return leaf if _is_bytes(leaf) else pa.large_string()


def _plain(cell: Any, type: pa.DataType) -> Any:
    """As JSON that Trino casts to that type. It matches a struct's fields by position."""
    if cell is None:
        return None
    if is_.is_struct(type):
        return [_plain(cell[field.name], field.type) for field in type]
    if is_.is_map(type):
        return {_plain(key, type.key_type): _plain(item, type.item_type) for key, item in cell}
    if is_list(type):
        return [_plain(item, type.value_type) for item in cell]
    return cell.hex() if isinstance(cell, bytes) else cell


def _from_text(text: str, type: pa.DataType) -> str:
    if _is_bytes(type):
        return f"from_hex({text})"
    if is_.is_duration(type):
        micros = f"CAST({text} AS BIGINT)"
        return f"IF({micros} % 1000 <> 0, fail('{TOO_FINE}'), INTERVAL '0.001' SECOND * ({micros} / 1000))"
    if is_.is_floating(type):
        text = f"replace(replace({text}, 'nan', 'NaN'), 'inf', 'Infinity')"
    if is_.is_timestamp(type) and type.tz:
        text = f"replace({text}, 'Z', ' UTC')"
    return f"CAST({text} AS {type_name(type)})"
