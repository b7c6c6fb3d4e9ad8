"""A test's config: which rows it sees, and how many failures warn or block."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.checks import Check, Rule
from dq_ops.suite.formats.drafts import NotImportedError

KEYS = ("severity", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc")
# Older projects write any of these beside a test's arguments. They change no verdict.
HARMLESS_KEYS = ("tags", "meta", "store_failures", "store_failures_as", "database", "schema", "alias")
THRESHOLD = re.compile(r"(!=|<>|>=|>)\s*(\d+)")


def verdict_keys(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: config[key] for key in KEYS if config.get(key) is not None}


def _most_allowed(config: Arguments, key: str) -> int:
    found = THRESHOLD.fullmatch(str(config.get(key, "!= 0")).strip())
    match found and (found[1], int(found[2])):
        case "!=" | "<>", 0:
            return 0
        case ">", int(count):
            return count
        case ">=", int(count) if count > 0:
            return count - 1
    raise NotImportedError(f"`{key}` is not of the form != 0, > 10 or >= 10; write a `query` rule")


def _levels(config: Arguments, warnings_block: bool) -> dict[str, int]:
    """For each severity of ours, how many failures it allows. dbt warns of what does not block."""
    severity = str(config.get("severity", "error")).lower()
    if severity not in ("error", "warn"):
        raise NotImportedError("`severity` must be error or warn")
    levels = {"warn": _most_allowed(config, "warn_if")}
    if severity == "error":
        levels = {"error": _most_allowed(config, "error_if"), **levels}
    if warnings_block or levels.get("error") == min(levels.values()):
        return {"error": min(levels.values())}
    return levels


def graded(check: Check, config: Arguments, own_count: str | None, warnings_block: bool) -> Iterator[Rule]:
    """The check's rules at each severity. `own_count` marks a `fail_calc` that the macro sets for itself."""
    fail_calc = "".join(str(config.get("fail_calc", "count(*)")).lower().split())
    if fail_calc != "count(*)" and not (own_count and own_count in fail_calc):
        raise NotImportedError("it has a `fail_calc`; write an `aggregate` or a `query` rule")
    caps = [check.most_failures, None if config.get("limit") is None else config.number("limit")]
    levels = _levels(config, warnings_block)
    reachable = {level: most for level, most in levels.items() if all(cap is None or most < cap for cap in caps)}
    if not reachable:
        raise NotImportedError("it can never count enough failures to reach its `error_if` or `warn_if`")
    for severity, most in reachable.items():
        if not most:
            rules = check.rules
        elif check.allowing:
            rules = check.allowing(most)
        else:
            raise NotImportedError("our rule does not count its failures as dbt does; drop `error_if` and `warn_if`")
        yield from ({**rule, "severity": severity} for rule in rules)
