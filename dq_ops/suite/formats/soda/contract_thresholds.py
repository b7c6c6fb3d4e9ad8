"""The `threshold` of a check in a Soda 4 contract."""

from collections.abc import Mapping
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.soda.thresholds import OPPOSITES, Levels, Threshold
from dq_ops.suite.formats.soda.variables import Variables

ENDS = {"greater_than": "gt", "greater_than_or_equal": "min", "less_than": "lt", "less_than_or_equal": "max"}
COMPARISONS = {"must_be": "equals", "must_not_be": "not_equals"} | {f"must_be_{end}": key for end, key in ENDS.items()}
RANGES = ("must_be_between", "must_be_not_between")
KEYS = (*COMPARISONS, *RANGES, "level", "additional", "metric", "unit")
SEVERITIES = {"fail": "error", "warn": "warn"}


def levels_of(given: Mapping[str, Any], default: Threshold | None, variables: Variables) -> Levels:
    levels = {_severity(given, variables): _threshold(given, default, variables)}
    if "additional" in given:
        severity = _severity(given["additional"], variables)
        if severity in levels:
            raise NotImportedError("its `additional` threshold has the same `level`")
        levels[severity] = _threshold(given["additional"], None, variables)
    return levels


def _severity(given: Mapping[str, Any], variables: Variables) -> str:
    level = str(variables.filled(given.get("level") or "fail")).lower()
    if level not in SEVERITIES:
        raise NotImportedError("its `level` is neither `fail` nor `warn`")
    return SEVERITIES[level]


def _threshold(given: Mapping[str, Any], default: Threshold | None, variables: Variables) -> Threshold:
    for key in given:
        if key not in KEYS:
            raise NotImportedError(f"a threshold has no key `{key}`{did_you_mean(str(key), KEYS)}")
    keys = [key for key in (*COMPARISONS, *RANGES) if given.get(key) is not None]
    if not keys and default:
        return default
    if len(keys) != 1:
        raise NotImportedError("its threshold needs just one comparison, such as `must_be_between`")
    [key] = keys
    if key in COMPARISONS:
        return Threshold({COMPARISONS[key]: variables.bound(given[key])})
    limits = {ENDS[end]: variables.bound(bound) for end, bound in given[key].items() if end in ENDS}
    if len(given[key]) != 2 or not (limits.keys() & {"gt", "min"} and limits.keys() & {"lt", "max"}):
        raise NotImportedError(f"its `{key}` needs one `greater_than` and one `less_than`, with or without `_or_equal`")
    if key == "must_be_between":
        return Threshold(limits)
    # Here the two ends say what passes: below the one, or above the other.
    return Threshold({OPPOSITES[end]: bound for end, bound in limits.items()}, outside=True)
