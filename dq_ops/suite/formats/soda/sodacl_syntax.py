"""The small language of SodaCL's lines: names, thresholds and durations."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.soda.thresholds import Levels, Threshold
from dq_ops.suite.formats.soda.variables import Bound

QUOTED = r'"[^"]*"|`[^`]*`|\[[^\]]*\]'
NAME = rf"(?:{QUOTED}|\$\{{[^}}]*\}}|[^\s,()\[\]\"`])+?"
VALUE = r"\$\{[^}]*\}|[-+]?[\w.]+"
COMPARISON = re.compile(rf"(<=|>=|!=|<>|<|>|=)\s*({VALUE})\s*%?")
BETWEEN = re.compile(rf"(not\s+)?between\s*([(\[]?)\s*({VALUE})\s*%?\s+and\s+({VALUE})\s*%?\s*([)\]]?)")
KEYS = {">=": "min", ">": "gt", "<=": "max", "<": "lt", "=": "equals", "!=": "not_equals", "<>": "not_equals"}
SEVERITIES = {"fail": "error", "warn": "warn"}
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def unquoted(name: str) -> str:
    return re.sub(QUOTED, lambda found: found[0][1:-1], name.strip())


def names_in(text: str | None) -> list[str]:
    """Those of a list with commas."""
    return [unquoted(name) for name in re.findall(rf"(?:{QUOTED}|[^,])+", text or "")]


def seconds_of(duration: str) -> int:
    if not re.fullmatch(r"([0-9]+[dhms])+", duration):
        raise NotImportedError(f"`{duration}` is not a duration such as 1d6h")
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"([0-9]+)([dhms])", duration))


def threshold_of(text: str, bound: Callable[[str], Bound]) -> Threshold:
    if found := COMPARISON.fullmatch(text.strip()):
        return Threshold({KEYS[found[1]]: bound(found[2])})
    if found := BETWEEN.fullmatch(text.strip()):
        negation, opening, low, high, closing = found.groups()
        limits = {"gt" if opening == "(" else "min": bound(low), "lt" if closing == ")" else "max": bound(high)}
        return Threshold(limits, outside=bool(negation))
    raise NotImportedError(f"`{text.strip()}` is not a threshold of SodaCL")


def levels_of(inline: str, keys: Mapping[str, Any], bound: Callable[[str], Bound]) -> Levels:
    """The threshold in a check's line says when it passes. Those under `fail` and `warn` say when it does not."""
    if inline.strip():
        return {"error": threshold_of(inline, bound)}
    levels = {}
    for key, severity in SEVERITIES.items():
        if keys.get(key) is None:
            continue
        if not isinstance(keys[key], str) or not keys[key].startswith("when "):
            raise NotImportedError(f"its `{key}` is not a threshold such as `when > 0`")
        levels[severity] = threshold_of(keys[key].removeprefix("when "), bound).negated()
    return levels
