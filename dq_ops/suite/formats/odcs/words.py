"""Our rules in the standard's words. Each function gives None where those would not mean the same."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from dq_ops.model.values import exact
from dq_ops.rules.base import Rule
from dq_ops.suite.formats.odcs import options, thresholds
from dq_ops.suite.formats.odcs.scope import Given

IDENTIFIER = r"[A-Za-z_][\w-]*"


def is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_json(inner) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_json, value))
    return isinstance(value, str | int | float | None)


def type_of(value: Any) -> str:
    kinds = ((bool, "boolean"), (str, "string"), (datetime, "timestamp"), (date, "date"), (int | float, "number"))
    return next((name for kind, name in kinds if isinstance(value, kind)), "")


def _anchored(pattern: str) -> str:
    return f"^(?:{pattern})$"


Words = tuple[str | None, Given] | None
"""The logical type that a property needs for these keys, and the keys."""


def _flag(key: str) -> Callable[[Given, str | None], Words]:
    return lambda given, type: None if given else (type, {key: True})


def _as_options(given: Given, names: dict[str, str]) -> Given:
    return {"logicalTypeOptions": {theirs: given[ours] for theirs, ours in names.items() if ours in given}}


def _range(given: Given, type: str | None) -> Words:
    if not given.keys() <= set(options.RANGE.values()):
        return None
    needed = {type_of(bound) for bound in given.values()}
    if needed == {"number"} and type in (None, "number", "integer"):
        return type or "number", _as_options(given, options.RANGE)
    if needed <= {"date", "timestamp"} and type in (None, "date", "timestamp"):
        written = {key: bound.isoformat() for key, bound in given.items()}
        return type or max(needed), _as_options(written, options.RANGE)
    return None


def _length(given: Given, type: str | None) -> Words:
    if not given.keys() <= {"min", "max"} or not is_json(given) or type not in (None, "string", "array"):
        return None
    if not all(isinstance(bound, int) for bound in given.values()):
        return None
    return type or "string", _as_options(given, options.ITEMS if type == "array" else options.LENGTH)


def _pattern_of(given: Given) -> str | None:
    """Flags such as (?i) are not in the standard's syntax."""
    [pattern, *others] = given["pattern"]
    if others or re.search(r"\(\?[^:]", pattern):
        return None
    return str(pattern) if given.get("partial") else _anchored(pattern)


def _matches(given: Given, type: str | None) -> Words:
    if not given.keys() <= {"pattern", "partial"} or type not in (None, "string") or not _pattern_of(given):
        return None
    return "string", {"logicalTypeOptions": {"pattern": _pattern_of(given)}}


def _in_set(given: Given, type: str | None) -> Words:
    if given.keys() != {"values"} or not is_json(given):
        return None
    values = {repr(value): value for value in given["values"] if value is not None}
    types = {type_of(value) for value in values.values()}
    if len(types) != 1 or "" in types or len(set(values.values())) != len(values):
        return None
    return type or types.pop(), {"enum": [{"value": value} for value in values.values()]}


def _foreign_key(given: Given, type: str | None) -> Words:
    if given.keys() != {"ref", "ref_columns"}:
        return None
    names = [given["ref"], *given["ref_columns"]]
    if not all(re.fullmatch(IDENTIFIER, name, re.ASCII) for name in names):
        return None
    return type, {"relationships": [{"to": ".".join(names)}]}


PROPERTY_WORDS: dict[str, Callable[[Given, str | None], Words]] = {
    "not_null": _flag("required"),
    "unique": _flag("unique"),
    "in_range": _range,
    "length": _length,
    "matches": _matches,
    "in_set": _in_set,
    "foreign_key": _foreign_key,
}


def _row_count(bounds: Given) -> Given | None:
    """The standard's schema takes one operator an entry."""
    if not all(isinstance(bound, int | float) for bound in bounds.values()):
        return None
    if bounds.keys() == {"min", "max"} and bounds["min"] < bounds["max"]:
        return {"metric": "rowCount", "mustBeBetween": [bounds["min"], bounds["max"]]}
    operators = {ours: theirs for theirs, ours in thresholds.BOUNDS.items()}
    if len(bounds) != 1 or not bounds.keys() <= operators.keys():
        return None
    [(key, bound)] = bounds.items()
    return {"metric": "rowCount", operators[key]: bound}


def as_metric(rule: Rule, given: Given) -> Given | None:
    kind = rule.kind()
    if kind == "row_count":
        return _row_count(given)
    if len(rule.columns) != 1:
        return None
    own = {key: value for key, value in given.items() if key != "max_failed"}
    limit = {"mustBeLessOrEqualTo": given["max_failed"]} if given.get("max_failed") else {"mustBe": 0}
    if kind == "unique" and not given:
        return {"metric": "duplicateValues", **limit}
    if kind == "not_null" and not own:
        return {"metric": "nullValues", **limit}
    if kind == "not_null" and given.keys() == {"min_pass_rate"}:
        percent = float((1 - exact(given["min_pass_rate"])) * 100)
        return {"metric": "nullValues", "mustBeLessOrEqualTo": percent, "unit": "percent"}
    if kind == "not_null" and own.keys() == {"missing_values"}:
        return {"metric": "missingValues", "arguments": {"missingValues": [None, *own["missing_values"]]}, **limit}
    if kind == "in_set" and own.keys() == {"values"}:
        return {"metric": "invalidValues", "arguments": {"validValues": own["values"]}, **limit}
    if kind == "matches" and own.keys() <= {"pattern", "partial"} and _pattern_of(own):
        return {"metric": "invalidValues", "arguments": {"pattern": _pattern_of(own)}, **limit}
    return None
