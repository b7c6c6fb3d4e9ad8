"""A suite as a contract: in the standard's words where they mean the same, and otherwise as entries of our engine."""

import io
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from ruamel.yaml import YAML

from dq_ops.model.errors import SuiteError
from dq_ops.model.values import as_duration, exact
from dq_ops.rules.base import Rule
from dq_ops.suite.formats.odcs import options, thresholds
from dq_ops.suite.formats.odcs.custom import OUR_ENGINE
from dq_ops.suite.formats.odcs.direct import UncheckedPromise
from dq_ops.suite.formats.odcs.properties import ASSUMED_TYPE
from dq_ops.suite.formats.odcs.quality import DIMENSIONS
from dq_ops.suite.formats.odcs.reading import ALLOW_EMPTY, KIND
from dq_ops.suite.formats.odcs.scope import Given, as_name
from dq_ops.suite.model import Suite, as_suite
from dq_ops.suite.writer import write

API_VERSION = "v3.2.0"
LABELS = ("name", "description", "severity", "dimension")
# Under any of these keys, a rule is no longer of every row and value as another tool sees them.
REINTERPRETING = ("where", "missing_values", "missing_pattern", "max_bad_rate")
LOGICAL_TYPES = {
    "text": "string", "integer": "integer", "number": "number", "float": "number", "decimal": "number",
    "boolean": "boolean", "date": "date", "timestamp": "timestamp", "array": "array", "struct": "object",
}  # fmt: skip
IDENTIFIER = r"[A-Za-z_][\w-]*"


def _is_column(name: str) -> bool:
    """Not a path or a wildcard."""
    return bool(name) and not re.search(r"[.*?\[]", name)


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(inner) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return isinstance(value, str | int | float | None)


def _plain(value: Any) -> Any:
    """With lists for tuples, and with nothing shared, which YAML would write as an alias."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def _type_of(value: Any) -> str:
    kinds = ((bool, "boolean"), (str, "string"), (datetime, "timestamp"), (date, "date"), (int | float, "number"))
    return next((name for kind, name in kinds if isinstance(value, kind)), "")


def _anchored(pattern: str) -> str:
    return f"^(?:{pattern})$"


def _custom(implementation: Any) -> Given:
    return {"type": "custom", "engine": OUR_ENGINE, "implementation": implementation}


class Export:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.properties: dict[str, Given] = {}
        self.quality: list[Given] = []
        self.agreements: list[Given] = []
        self.types = _stated_types(suite)

    def contract(self) -> Given:
        suite = self.suite
        keys = suite.model_dump(exclude_defaults=True, exclude={"rules"}, warnings=False)
        for name in self.types:
            self._property(name)
        for rule in suite.rules:
            if keys.keys() & set(REINTERPRETING) or not self._in_their_words(rule):
                self.quality.append(_custom(_implementation(rule)))
        self._carry(keys)
        for name, property in self.properties.items():
            type = self.types.get(name, "string")
            marker = {"property": ASSUMED_TYPE, "value": type}
            self.properties[name] = {"name": name, "logicalType": type, **property, "customProperties": [marker]}

        table = {
            "name": suite.name,
            "description": suite.description,
            "properties": list(self.properties.values()),
            "quality": self.quality,
            "customProperties": [{"property": ALLOW_EMPTY, "value": suite.allow_empty}],
        }
        contract = {
            "apiVersion": API_VERSION,
            "kind": KIND,
            "id": str(suite.metadata.get("contract", suite.name)),
            "name": suite.name,
            "version": str(suite.metadata.get("contract_version", "1.0.0")),
            "status": "active",
            "team": suite.owner and {"name": suite.owner},
            "schema": [{key: value for key, value in table.items() if value}],
            "slaProperties": self.agreements,
        }
        return {key: value for key, value in contract.items() if value}

    def _property(self, name: str) -> Given:
        return self.properties.setdefault(name, {})

    def _carry(self, keys: Given) -> None:
        """The suite's own keys."""
        for said in ("name", "description", "owner", "allow_empty"):
            keys.pop(said, None)
        for name in filter(_is_column, self.suite.sensitive):
            self._property(name)["classification"] = "confidential"
        if all(map(_is_column, self.suite.sensitive)):
            keys.pop("sensitive", None)
        if len(self.suite.key) == 1:
            property = self.properties.get(self.suite.key[0], {})
            if property.get("required") and property.get("unique"):
                property["primaryKey"] = True
                del keys["key"]
        if keys:
            self.quality.append(_custom(keys if _is_json(keys) else _as_text(keys)))

    def _in_their_words(self, rule: Rule) -> bool:
        """Whether it could be said, in which case it has been."""
        if not all(map(_is_column, rule.columns)):
            return False
        given = rule.model_dump(exclude_defaults=True, exclude={"columns"}, warnings=False)
        kind = given.pop("rule")
        labels = {key: given.pop(key) for key in LABELS if key in given}
        if not labels and len(rule.columns) == 1 and self._as_property(kind, rule.columns[0], given):
            return True
        return self._as_metric(rule, given, labels)

    def _as_property(self, kind: str, column: str, given: Given) -> bool:
        if kind == "freshness":
            return self._as_agreement(column, given)
        words = PROPERTY_WORDS[kind](given, self.types.get(column)) if kind in PROPERTY_WORDS else None
        if words is None:
            return False
        type, keys = words
        if type:
            self.types[column] = type
        property = self._property(column)
        for key, value in keys.items():
            if key == "logicalTypeOptions":
                property.setdefault(key, {}).update(value)
            elif key == "relationships":
                property.setdefault(key, []).extend(value)
            else:
                property[key] = value
        return True

    def _as_agreement(self, column: str, given: Given) -> bool:
        if given.keys() != {"max_age"} or not re.fullmatch(IDENTIFIER, self.suite.name) or re.search("[,/#]", column):
            return False
        minutes, rest = divmod(as_duration(given["max_age"]), timedelta(minutes=1))
        if rest:
            return False
        value, unit = (minutes, "min") if minutes % 60 else (minutes // 60, "h")
        self.types.setdefault(column, "timestamp")
        self._property(column)
        element = f"{self.suite.name}.{column}"
        self.agreements.append({"property": "freshness", "value": value, "unit": unit, "element": element})
        return True

    def _as_metric(self, rule: Rule, given: Given, labels: Given) -> bool:
        entry = _metric(rule, given) if _is_json(given) else None
        if entry is None or as_name(rule.name or "") != (rule.name or ""):
            return False
        if "severity" in labels:
            labels["severity"] = "warning"
        if "dimension" in labels:
            labels["dimension"] = next(theirs for theirs, ours in DIMENSIONS.items() if ours == rule.dimension)
        if not rule.columns:
            self.quality.append(labels | entry)
            return True
        if given.get("values"):
            self.types.setdefault(rule.columns[0], _type_of(given["values"][0]) or "string")
        self._property(rule.columns[0]).setdefault("quality", []).append(labels | entry)
        return True


def _stated_types(suite: Suite) -> dict[str, str]:
    stated: dict[str, str] = {}
    for rule in suite.all_rules:
        if rule.kind() == "schema":
            stated |= rule.types
    for rule in suite.all_rules:
        if rule.kind() == "parses_as":
            stated |= dict.fromkeys(rule.columns, rule.type)
    stated |= {name: declared.type for name, declared in suite.columns.items()}
    return {name: LOGICAL_TYPES[type] for name, type in stated.items() if type in LOGICAL_TYPES and _is_column(name)}


Words = tuple[str | None, Given] | None
"""The logical type that a property needs for these keys, and the keys."""


def _flag(key: str) -> Callable[[Given, str | None], Words]:
    return lambda given, type: None if given else (type, {key: True})


def _as_options(given: Given, names: dict[str, str]) -> Given:
    return {"logicalTypeOptions": {theirs: given[ours] for theirs, ours in names.items() if ours in given}}


def _range(given: Given, type: str | None) -> Words:
    if not given.keys() <= set(options.RANGE.values()):
        return None
    needed = {_type_of(bound) for bound in given.values()}
    if needed == {"number"} and type in (None, "number", "integer"):
        return type or "number", _as_options(given, options.RANGE)
    if needed <= {"date", "timestamp"} and type in (None, "date", "timestamp"):
        written = {key: bound.isoformat() for key, bound in given.items()}
        return type or max(needed), _as_options(written, options.RANGE)
    return None


def _length(given: Given, type: str | None) -> Words:
    if not given.keys() <= {"min", "max"} or not _is_json(given) or type not in (None, "string", "array"):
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
    if given.keys() != {"values"} or not _is_json(given):
        return None
    values = {repr(value): value for value in given["values"] if value is not None}
    types = {_type_of(value) for value in values.values()}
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


def _metric(rule: Rule, given: Given) -> Given | None:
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


def _as_text(keys: Given) -> str:
    """For dates and long decimals, which other readers of YAML would change."""
    rules = keys.get("rules", [])
    return write({**keys, "rules": rules}, "", [None] * len(rules)).removesuffix("rules:\n")


def _implementation(rule: Rule) -> Any:
    if getattr(rule, "assertion", None):
        raise SuiteError("a rule with an `assertion` function cannot be written in a contract")
    given = rule.model_dump(exclude_defaults=True, warnings=False)
    return given if _is_json(given) else _as_text({"rules": [given]})


def contract_of(given: Any) -> str:
    """The contract's YAML."""
    suite = as_suite(given)
    for rule in suite.rules:
        if isinstance(rule, UncheckedPromise):
            raise SuiteError(f"this is a contract already, and a part of it would be lost: {rule.why}")
    writer = YAML(typ="safe", pure=True)
    writer.version = (1, 1)  # so that NO and 010 get quotes, which most tools need
    writer.default_flow_style = False
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.width = 120
    writer.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    writer.dump(_plain(Export(suite).contract()), text)
    return text.getvalue().removeprefix("%YAML 1.1\n---\n")
