"""Stored values: the way into a nested one, and the form in which expressions use each."""

import re

from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.sql.expr import Expr, null
from dq_ops.sql.names import find_name
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import NULL, TEXT, Kind, Type

STEP = re.compile(r"\[\*\]|\.")

READERS: dict[Kind, Op] = {
    "integer": "read_integer",
    "decimal": "read_decimal",
    "float": "read_float",
    "boolean": "read_boolean",
    "text": "read_text",
    "binary": "read_binary",
    "date": "read_date",
    "time": "read_time",
    "timestamp": "read_timestamp",
    "duration": "read_duration",
    "array": "read_array",
    "struct": "read_struct",
    "map": "read_map",
    "other": "read_other",
}


def readable(stored: Expr) -> Expr:
    """A stored value in the form that expressions use."""
    kind = "text" if stored.type == NULL else stored.type.kind
    return Expr(READERS[kind], TEXT if kind in ("text", "other") else stored.type, stored)


def possible_ends(path: str, start: int = 0) -> list[int]:
    """Where the path's first name may end, the longest first. A name may itself hold a dot."""
    steps = [step.start() for step in STEP.finditer(path, start)]
    return [len(path), *reversed(steps)]


def descend(value: Expr, path: list[str], rest: str) -> tuple[Expr, list[str]]:
    """The value at the rest of a path, such as `[*].price`, and the names on the way to it."""
    if not rest:
        return value, path
    type = value.type
    here = ".".join(path)
    if type == NULL:  # nothing was ever stored here, so nothing is known of its shape
        empty = Expr("element", NULL, null(Type("array", item=TEXT)))
        return (empty if "[*]" in rest else value), path
    if rest.startswith("[*]"):
        if type.item is None:
            raise RuleError(f"{here} is not an array, so [*] does not apply")
        array = value if type.kind == "array" else Expr("map_values", Type("array", item=type.item), value)
        return descend(Expr("element", type.item, array), path, rest[3:])
    ends = possible_ends(rest, start=1)
    if type.kind == "map" and type.item:
        key = rest[1 : ends[-1]]
        return descend(Expr("map_get", type.item, value, key), [*path, key], rest[ends[-1] :])
    names = [name for name, _ in type.fields]
    for end in ends:
        if (position := find_name(rest[1:end], names)) is not None:
            member = Expr("field", type.fields[position][1], value, detail=names[position])
            return descend(member, [*path, names[position]], rest[end:])
    hint = f"; write {here}[*]{rest}" if type.kind == "array" else did_you_mean(rest[1 : ends[-1]], names)
    raise RuleError(f"{here} has no field {rest[1 : ends[-1]]!r}{hint}")
