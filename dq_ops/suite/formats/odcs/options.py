"""What stands under `logicalTypeOptions`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dq_ops.model.values import as_number
from dq_ops.suite.formats.drafts import NotImportedError, as_name
from dq_ops.suite.formats.odcs.contract import Part, column_in
from dq_ops.suite.formats.odcs.scope import Given, in_sql

OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# Any other format of a string, such as `password`, only describes it.
STRING_FORMATS = {
    "email": r"[^@\s]+@[^@\s]+",
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:\S*",
    "hostname": r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?(?:\.[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?)*\.?",
    "ipv4": rf"{OCTET}(?:\.{OCTET}){{3}}",
    "ipv6": rf"(?:[0-9a-fA-F]{{0,4}}:){{2,8}}(?:[0-9a-fA-F]{{0,4}}|{OCTET}(?:\.{OCTET}){{3}})",
}
RANGE = {"minimum": "min", "maximum": "max", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
LENGTH = {"minLength": "min", "maxLength": "max"}
ITEMS = {"minItems": "min", "maxItems": "max"}


@dataclass(frozen=True)
class Column:
    part: Part
    path: str

    @property
    def options(self) -> Mapping[str, Any]:
        return {key: value for key, value in self.part.child("logicalTypeOptions").given.items() if value is not None}

    def renamed(self, keys: Mapping[str, str]) -> Given:
        return {ours: self.options[theirs] for theirs, ours in keys.items() if theirs in self.options}


def present_in(holder: str, column: str) -> Given:
    """A field is required only of the objects that are there."""
    return {"rule": "not_null", "column": column, "where": f"{in_sql(holder)} IS NOT NULL"}


def _range(column: Column) -> list[Given]:
    bounds = column.renamed(RANGE)
    rules = []
    for inclusive, exclusive in (("min", "gt"), ("max", "lt")):
        if bounds.get(exclusive) is False:  # in version 3.0 it is a flag on the other
            del bounds[exclusive]
        elif bounds.get(exclusive) is True:
            if inclusive not in bounds:
                raise NotImportedError("an exclusive bound that is `true` needs `minimum` or `maximum` beside it")
            bounds[exclusive] = bounds.pop(inclusive)
        elif inclusive in bounds and exclusive in bounds:
            rules.append({exclusive: bounds.pop(exclusive)})
    return [{"rule": "in_range", "column": column.path, **each} for each in [bounds, *rules] if each]


def _length(keys: Mapping[str, str]) -> Callable[[Column], list[Given]]:
    return lambda column: [{"rule": "length", "column": column.path, **column.renamed(keys)}]


def _pattern(column: Column) -> list[Given]:
    return [{"rule": "matches", "column": column.path, "pattern": column.options["pattern"], "partial": True}]


def _format(column: Column) -> list[Given]:
    format = str(column.options["format"]).lower()
    name = as_name(f"{format} {column.path}")
    if format in STRING_FORMATS:
        return [{"rule": "matches", "column": column.path, "pattern": STRING_FORMATS[format], "name": name}]
    width = re.fullmatch(r"([iu])(8|16|32|64|128)", format)
    if width is None:
        return []
    count = 2 ** int(width[2])
    lowest = 0 if width[1] == "u" else -count // 2
    return [{"rule": "in_range", "column": column.path, "min": lowest, "max": lowest + count - 1, "name": name}]


def _multiple(column: Column) -> list[Given]:
    step = as_number(column.options["multipleOf"])
    if step <= 0:
        raise NotImportedError("`multipleOf` is above 0")
    value = in_sql(column.path)
    if step == int(step):
        sql = f"{value} % {int(step)} = 0"
    else:  # the double 0.3 is no exact multiple of 0.1, so the last digits are forgiven
        times = f"{value} / {step}"
        sql = f"abs({times} - round({times})) <= abs({times}) * 1e-15"
    return [{"rule": "expression", "sql": sql, "name": as_name(f"multiple {column.path}")}]


def _required_fields(column: Column) -> list[Given]:
    names = column.options["required"]
    if not isinstance(names, list):
        raise NotImportedError("here `required` lists an object's fields; `required: true` goes beside `logicalType`")
    return [present_in(column.path, f"{column.path}.{column_in(column.part, [name])}") for name in names]


def _dimensions(column: Column) -> list[Given]:
    if column.options.get("elementType") == "binary":
        raise NotImportedError("the bits of a binary vector cannot be counted")
    size = column.options["dimensions"]
    return [{"rule": "length", "column": column.path, "min": size, "max": size}]


def _no_rule(key: str) -> Callable[[Column], list[Given]]:
    def refuse(column: Column) -> list[Given]:
        if column.options[key] is False or (key, column.options[key]) == ("minProperties", 0):
            return []
        raise NotImportedError(f"no rule checks `{key}`")

    return refuse


@dataclass(frozen=True)
class Option:
    """Keys that make one check."""

    keys: tuple[str, ...]
    rules: Callable[[Column], list[Given]]
    ours: str = ""
    note: str = ""


OPTIONS = [
    Option(tuple(RANGE), _range, "in_range"),
    Option(tuple(LENGTH), _length(LENGTH), "length"),
    Option(tuple(ITEMS), _length(ITEMS), "length"),
    Option(("pattern",), _pattern, "matches", "With `partial`, so it is anchored only by its own `^` and `$`."),
    Option(("format",), _format, "matches, in_range", f"For {', '.join(STRING_FORMATS)}, and widths such as `i32`."),
    Option(("multipleOf",), _multiple, "expression"),
    Option(("required",), _required_fields, "not_null", "Where the object is there."),
    Option(("dimensions",), _dimensions, "length"),
    *(Option((key,), _no_rule(key)) for key in ("uniqueItems", "minProperties", "maxProperties", "normalized")),
]
