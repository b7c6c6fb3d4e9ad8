"""Great Expectations' suites, in the JSON of 0.18 and of 1.x."""

import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any

from dq_ops.model.params import Param
from dq_ops.suite.formats.drafts import HAS_ROWS, Drafts, NotImportedError, without_nones
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.format import Equivalent, Format
from dq_ops.suite.formats.great_expectations.conditions import row_condition
from dq_ops.suite.formats.great_expectations.expectation import Expectation
from dq_ops.suite.formats.great_expectations.mappings import MAPPINGS, NEVER, ON_ROWS
from dq_ops.suite.formats.great_expectations.values import Now, Rules, as_compared, resolved
from dq_ops.suite.model import as_suite

SEVERITIES = {"critical": "error", "warning": "warn", "info": "warn"}
ENTRY_KEYS = {
    "type", "expectation_type", "kwargs", "severity", "description", "comment", "_comment", "expectation_context",
    "ge_cloud_id", "id", "meta", "notes", "rendered_content", "success_on_last_run",
}  # fmt: skip
OF_ALL_ROWS = ("schema", "column_count")


class GreatExpectations(Format):
    tool = "Great Expectations"

    def recognises(self, file: ForeignFile) -> bool:
        """A checkpoint names a suite and a validation result repeats one, but neither has `expectations`."""
        data = file.data
        if not isinstance(data, dict) or "expectations" not in data:
            return False
        meta = data.get("meta")
        if "expectation_suite_name" in data or (isinstance(meta, dict) and "great_expectations_version" in meta):
            return True
        entries = data["expectations"]
        return isinstance(entries, list) and any("expect" in str(_type_of(entry)) for entry in entries)

    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        taken: set[str] = set()
        for file in files:
            table = _table_name(file, taken)
            taken.add(table)
            with drafts.guarding(table, file.place()):
                _read_suite(file, table, drafts)

    def equivalents(self) -> list[Equivalent]:
        mapped = [Equivalent(f"`{name}`", mapping.ours, mapping.note) for name, mapping in MAPPINGS.items()]
        never = [Equivalent(f"`{name}`", "Left out", f"{why[0].upper()}{why[1:]}.") for name, why in NEVER.items()]
        return mapped + never


def _type_of(entry: Any) -> Any:
    return entry.get("type", entry.get("expectation_type")) if isinstance(entry, dict) else None


def _table_name(file: ForeignFile, taken: set[str]) -> str:
    """A suite names no table, so two suites of one name stay apart."""
    name = file.data.get("name") or file.data.get("expectation_suite_name")
    if not isinstance(name, str) or not name.strip():
        name = PurePosixPath(file.name).stem
    return file.name if name in taken else name


def _read_suite(file: ForeignFile, table: str, drafts: Drafts) -> None:
    entries = file.data["expectations"]
    if not isinstance(entries, list):
        raise NotImportedError("`expectations` is not a list")
    stored = file.data.get("suite_parameters") or file.data.get("evaluation_parameters") or {}
    for position, entry in enumerate(entries):
        with drafts.check(table, file.place("expectations", position)) as rules:
            defaults: dict[str, Any] = {}
            try:
                rules += _rules(entry, drafts.dialect, stored, defaults)
            except NotImportedError as error:
                raise NotImportedError(f"{_type_of(entry) or 'an expectation'}: {error}") from None
            if defaults:
                known = drafts.of(table).keys.get("params", {})
                drafts.of(table).keys["params"] = _with_defaults(known, defaults, rules)


def _with_defaults(known: dict[str, Any], defaults: dict[str, Any], rules: list[Mapping[str, Any]]) -> dict[str, Any]:
    """A default that does not fit costs this check, and not the whole suite."""
    for name, value in defaults.items():
        if known.get(name, value) != value:
            raise NotImportedError(f"the parameter `{name}` has another value elsewhere in the suite; rename one")
    for rule in rules:
        as_suite({"params": known | defaults, "rules": [without_nones(rule)]})
    return known | defaults


def _rules(entry: Any, dialect: str | None, stored: Mapping[str, Any], defaults: dict[str, Any]) -> Rules:
    """The values that the suite holds for this expectation's parameters go into `defaults`."""
    kind = _type_of(entry)
    if not isinstance(kind, str):
        raise NotImportedError("it has no `type`")
    if kind in NEVER:
        raise NotImportedError(NEVER[kind])
    if kind not in MAPPINGS:
        near = get_close_matches(kind, MAPPINGS, n=1, cutoff=0.96)  # all their names are much alike
        hint = f"did you mean {near[0]}?" if near else "write it as an `expression` or a rule of your own"
        raise NotImportedError(f"it is not a core expectation; {hint}")
    for key in entry.keys() - ENTRY_KEYS:
        if entry[key] is not None:
            raise NotImportedError(f"`{key}` is not known outside `kwargs`")

    arguments = {key: resolved(value, defaults) for key, value in entry["kwargs"].items()}
    for value in arguments.values():
        if isinstance(value, Param) and value.name in stored:
            defaults.setdefault(value.name, stored[value.name])
    given = Expectation(arguments, is_legacy="expectation_type" in entry, dialect=dialect)
    if kind in ON_ROWS:
        given.mostly = _mostly(given)
    condition = row_condition(given)
    severity = _severity(entry.get("severity") or given.fixed("severity", "critical"))
    description = entry.get("description") or arguments.get("description")
    rules = MAPPINGS[kind].build(given)
    given.refuse_the_rest()
    return [_completed(rule, given.mostly, condition, description) | {"severity": severity} for rule in rules]


def _mostly(given: Expectation) -> Any:
    mostly = given.take("mostly", 1)
    return None if mostly == 1 else as_compared(mostly, -math.inf)


def _severity(given: str) -> str:
    if given.lower() not in SEVERITIES:
        raise NotImportedError(f"its `severity` is none of {', '.join(SEVERITIES)}")
    return SEVERITIES[given.lower()]


def _completed(rule: dict[str, Any], mostly: Any, condition: str | None, description: Any) -> dict[str, Any]:
    """With what any expectation may have."""
    if rule is HAS_ROWS:
        return rule
    if any(isinstance(value, Now) for value in rule.values()):
        raise NotImportedError("`now()` comes over only as a bound of values, or of their min or max")
    rule = dict(rule)
    if description and isinstance(description, str):
        rule["description"] = description
    if rule["rule"] in OF_ALL_ROWS:
        return rule
    rule["min_pass_rate"] = mostly
    if condition and rule.get("where"):
        rule["where"] = f"({condition}) AND ({rule['where']})"
    elif condition:
        rule["where"] = condition
    return rule
