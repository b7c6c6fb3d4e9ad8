"""An array, a struct or a map as JSON text. Trino's own cast cannot sort a struct's fields, or write every type."""

import json

from dq_ops.backends.table_names import identifier
from dq_ops.backends.trino import times
from dq_ops.backends.trino.spelling import array, float_digits, once, string, without_exponent
from dq_ops.sql.types import Type

# An escaped backslash, or the two escapes in which Trino writes a character such as an emoji.
ESCAPES = r"'(\\\\)|(\\uD[89AB]..\\uD[C-F]..)'"


def to_json(value: str, type: Type, sort_fields: bool, depth: int = 0) -> str:
    item = f"item{depth}"

    def inner(value: str, type: Type) -> str:
        return f"COALESCE({to_json(value, type, sort_fields, depth + 1)}, 'null')"

    if type.kind == "struct":
        fields = sorted(type.fields, key=lambda field: field[0]) if sort_fields else type.fields
        members = []
        for name, member in fields:
            key = string(json.dumps(name, ensure_ascii=False) + ":")
            members.append(f"{key} || {inner(f'({value}).{identifier(name)}', member)}")
        return f"IF({value} IS NOT NULL, {_joined('{', array(members), '}')})"
    if type.item is None:
        return _scalar(value, type)
    if type.kind == "array":
        return _joined("[", f"transform({value}, {item} -> {inner(item, type.item)})", "]")
    entries = f"array_sort(map_entries(transform_values({value}, (key, {item}) -> {inner(item, type.item)})))"
    entry = f"{_quoted('CAST(entry[1] AS VARCHAR)')} || ':' || entry[2]"
    return _joined("{", f"transform({entries}, entry -> {entry})", "}")


def _joined(opening: str, items: str, closing: str) -> str:
    return f"('{opening}' || array_join({items}, ',') || '{closing}')"


def _quoted(text: str) -> str:
    unescaped = """COALESCE(found[1], json_extract_scalar('"' || found[2] || '"', '$'))"""
    return f"regexp_replace(json_format(CAST({text} AS JSON)), {ESCAPES}, found -> {unescaped})"


def _clock(value: str) -> str:
    """Of a value that has a fraction: without its trailing zeros."""
    return f"rtrim(rtrim(CAST({value} AS VARCHAR), '0'), '.')"


def _scalar(value: str, type: Type) -> str:
    match type.kind:
        case "integer" | "decimal" | "boolean":
            return f"CAST({value} AS VARCHAR)"
        case "float":
            plain = f"regexp_replace({without_exponent('{0}')}, '[.]$', '.0')"
            scientific = f"replace(replace({float_digits('{0}')}, '.0E', 'E'), 'E', 'e')"
            return once(f"IF(abs({{0}}) >= 1e-5 AND abs({{0}}) < 1e16, {plain}, {scientific})", value)
        case "timestamp" if type.zoned:
            return _quoted(f"{_clock(times.in_utc(value, 9))} || '+00'")
        case "timestamp":
            return _quoted(_clock(f"CAST({value} AS TIMESTAMP(9))"))
        case "time":
            return _quoted(_clock(f"CAST({value} AS TIME(6))"))
        case "binary":
            return _quoted(f"to_hex({value})")
    return _quoted(f"CAST({value} AS VARCHAR)")
