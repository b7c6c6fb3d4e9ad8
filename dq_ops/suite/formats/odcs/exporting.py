"""A suite as a contract: in the standard's words where they mean the same, and otherwise as entries of our engine."""

import io
import re
from datetime import timedelta
from typing import Any

from ruamel.yaml import YAML

from dq_ops.model.errors import SuiteError
from dq_ops.model.params import param_names
from dq_ops.model.values import as_duration
from dq_ops.rules.base import Rule
from dq_ops.rules.schema import Schema
from dq_ops.rules.values import ParsesAs
from dq_ops.suite.formats.drafts import as_name
from dq_ops.suite.formats.odcs.custom import OUR_ENGINE
from dq_ops.suite.formats.odcs.direct import UncheckedPromise
from dq_ops.suite.formats.odcs.properties import ASSUMED_TYPE
from dq_ops.suite.formats.odcs.quality import DIMENSIONS
from dq_ops.suite.formats.odcs.reading import ALLOW_EMPTY, KIND
from dq_ops.suite.formats.odcs.scope import Given
from dq_ops.suite.formats.odcs.words import IDENTIFIER, PROPERTY_WORDS, as_metric, is_json, type_of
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


def _is_column(name: str) -> bool:
    """Not a path or a wildcard."""
    return bool(name) and not re.search(r"[.*?\[]", name)


def _plain(value: Any) -> Any:
    """With lists for tuples, and with nothing shared, which YAML would write as an alias."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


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
            self.quality.append(_custom(keys if is_json(keys) else _as_text(keys)))

    def _in_their_words(self, rule: Rule) -> bool:
        """Whether it could be said, in which case it has been."""
        if not all(map(_is_column, rule.columns)):
            return False
        given = rule.model_dump(exclude_defaults=True, exclude={"columns"}, warnings=False)
        if any(param_names(rule)) or given.get("ref") == self.suite.name:  # that ref would become the table itself
            return False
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
        if rest or self.suite.allow_empty:  # an empty table is not fresh, where ours would be skipped
            return False
        value, unit = (minutes, "min") if minutes % 60 else (minutes // 60, "h")
        self.types.setdefault(column, "timestamp")
        self._property(column)
        element = f"{self.suite.name}.{column}"
        self.agreements.append({"property": "freshness", "value": value, "unit": unit, "element": element})
        return True

    def _as_metric(self, rule: Rule, given: Given, labels: Given) -> bool:
        entry = as_metric(rule, given) if is_json(given) else None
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
            self.types.setdefault(rule.columns[0], type_of(given["values"][0]) or "string")
        self._property(rule.columns[0]).setdefault("quality", []).append(labels | entry)
        return True


def _stated_types(suite: Suite) -> dict[str, str]:
    stated: dict[str, str] = {}
    for rule in suite.all_rules:
        if isinstance(rule, Schema):
            stated |= {name: types[0] for name, types in rule.types.items() if len(types) == 1}
    for rule in suite.all_rules:
        if isinstance(rule, ParsesAs):
            stated |= dict.fromkeys(rule.columns, rule.type)
    stated |= {name: declared.type for name, declared in suite.columns.items()}
    return {name: LOGICAL_TYPES[type] for name, type in stated.items() if type in LOGICAL_TYPES and _is_column(name)}


def _as_text(keys: Given) -> str:
    """For dates and long decimals, which other readers of YAML would change."""
    rules = keys.get("rules", [])
    return write({**keys, "rules": rules}, "", [None] * len(rules)).removesuffix("rules:\n")


def _implementation(rule: Rule) -> Any:
    if getattr(rule, "assertion", None):
        raise SuiteError("a rule with an `assertion` function cannot be written in a contract")
    given = rule.model_dump(exclude_defaults=True, warnings=False)
    return given if is_json(given) else _as_text({"rules": [given]})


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
