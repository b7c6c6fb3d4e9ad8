"""An entry under `quality`."""

from collections.abc import Callable
from dataclasses import dataclass

from dq_ops.suite.formats.drafts import HAS_ROWS, NotImportedError, as_name
from dq_ops.suite.formats.odcs import standard, thresholds
from dq_ops.suite.formats.odcs.contract import Part
from dq_ops.suite.formats.odcs.custom import custom_rules
from dq_ops.suite.formats.odcs.library import library_rules
from dq_ops.suite.formats.odcs.queries import sql_rules
from dq_ops.suite.formats.odcs.scope import Given, Prose, Scope

# The standard leaves the words free. Any other blocks.
WARNINGS = ("warning", "warn", "info", "low", "minor", "trivial")
DIMENSIONS = {
    "accuracy": "accuracy",
    "completeness": "completeness",
    "conformity": "validity",
    "consistency": "consistency",
    "coverage": "completeness",
    "timeliness": "timeliness",
    "uniqueness": "uniqueness",
}


@dataclass(frozen=True)
class Kind:
    rules: Callable[[Scope, Part, str | None], list[Given]]
    keys: tuple[str, ...]
    """Those that say what is checked."""


KINDS = {
    "library": Kind(library_rules, ("metric", "rule", "arguments", "validValues", *thresholds.KEYS)),
    "sql": Kind(sql_rules, ("query", *thresholds.KEYS)),
    "custom": Kind(custom_rules, ("engine", "implementation")),
}
CHECKING_KEYS = {key for kind in KINDS.values() for key in kind.keys}


def _kind_of(entry: Part) -> Kind | None:
    """None for a promise in words."""
    if not entry.given:
        raise NotImportedError("the standard expects keys and values here")
    for key in entry.given:
        if key not in CHECKING_KEYS:
            standard.refuse_unknown(key, standard.keys_of("DataQuality"))

    checking = [key for key in entry.given if key in CHECKING_KEYS]
    name = entry.valid("type", "DataQuality") or ("library" if checking else "text")
    kind = KINDS.get(name)
    for key in checking:
        if kind is None or key not in kind.keys:
            raise NotImportedError(f"`{key}` does not go with `type: {name}`")
    return kind


def _labelled(rule: Given, entry: Part, warns: bool) -> Given:
    severity = {"severity": "warn"} if warns else {}
    if rule == HAS_ROWS:
        return rule | severity
    labels = {
        "description": str(entry.get("description") or "").strip() or None,
        "dimension": DIMENSIONS.get(str(entry.get("dimension"))),
    }
    name = as_name(entry.get("id") or entry.name)
    return labels | severity | rule | ({"name": name} if name else {})


def read_quality(scope: Scope, entry: Part, column: str | None) -> None:
    warns = str(entry.get("severity")).strip().lower() in WARNINGS
    with scope.only_warning(warns), scope.guarding(entry.place()):
        kind = _kind_of(entry)
        if kind is None:
            why = "it is in words, which cannot be checked"
            scope.drafts.left_out.append(Prose(entry.place(), why, scope.suite_name))
            return
        rules = kind.rules(scope, entry, column)
        if rules:  # an entry of ours may hold only keys of the suite
            with scope.check(entry.place()) as given:
                given.extend(_labelled(rule, entry, warns) for rule in rules)
