"""Quality entries for a named engine."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dq_ops.rules.base import rule_class
from dq_ops.suite import yaml
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.files import from_nodes
from dq_ops.suite.formats.odcs.contract import Part
from dq_ops.suite.formats.odcs.engines import great_expectations_rules, soda_rules
from dq_ops.suite.formats.odcs.scope import Given, Scope
from dq_ops.suite.model import as_suite

OUR_ENGINE = "dq-ops"


def _implementation(entry: Part, is_ours: bool) -> Any:
    """Text is read as its engine reads YAML."""
    given = entry.valid("implementation", "DataQuality")
    if not isinstance(given, str):
        return given
    document = yaml.Document("its `implementation`")
    try:
        root = YAML(typ="safe", pure=True).compose(given)
    except YAMLError:
        raise NotImportedError("its `implementation` is not YAML") from None
    if root is None:
        raise NotImportedError("its `implementation` is empty")
    if not is_ours:
        return from_nodes(root, entry.file.path, document.name).data
    document.refuse_excess(root)
    return document.build(root)


def _adopt(scope: Scope, keys: Mapping[str, Any]) -> None:
    if "extends" in keys:
        raise NotImportedError("a contract extends nothing; write a suite that extends the contract")
    as_suite({**keys, "rules": [{"rule": "row_count", "min": 0}]})  # so that a bad key is left out, and not the table
    for key, value in keys.items():
        if key == "sensitive":
            for column in [value] if isinstance(value, str) else value:
                scope.mask(column)
        elif key in ("columns", "metadata", "params"):
            scope.keys[key] = scope.keys.get(key, {}) | value
        else:
            scope.keys[key] = value


def _our_rules(scope: Scope, given: Any, column: str | None) -> list[Given]:
    """One rule, or any keys of a suite."""
    if not isinstance(given, Mapping) or not given:
        raise NotImportedError("its `implementation` must be a rule, as in {rule: not_null, column: id}")
    if "rule" not in given:
        _adopt(scope, {key: value for key, value in given.items() if key != "rules"})
        return [dict(rule) for rule in given.get("rules", [])]
    if column and rule_class(given["rule"]).column_range[0] and not given.keys() & {"column", "columns", "for_each"}:
        return [{**given, "column": column}]
    return [dict(given)]


ENGINES: dict[str, Callable[[Scope, Any, str | None], list[Given]]] = {
    "dqops": _our_rules,
    "soda": soda_rules,
    "sodacl": soda_rules,
    "greatexpectations": great_expectations_rules,
}


def custom_rules(scope: Scope, entry: Part, column: str | None) -> list[Given]:
    engine = str(entry.get("engine"))
    rules_of = ENGINES.get(re.sub("[^a-z]", "", engine.lower()))
    if rules_of is None:
        raise NotImportedError(f"it is for the engine {engine!r}; write it as `sql`, or for the engine {OUR_ENGINE}")
    return rules_of(scope, _implementation(entry, rules_of is _our_rules), column)
