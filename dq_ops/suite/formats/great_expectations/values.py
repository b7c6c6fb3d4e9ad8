"""The values in an expectation, and how they and its columns are written in our SQL."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from dq_ops.model.params import Param
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import column_sql, literal_sql

PARAMETER = "$PARAMETER"
NOW = re.compile(r"now\(\)(?:([+-])timedelta\((weeks|days|hours|minutes|seconds)=(\d+)\))?")
DIGITS_OF_A_DOUBLE = 15

Rules = list[dict[str, Any]]


@dataclass(frozen=True)
class Now:
    """The time of the run, and an offset from it."""

    offset: timedelta


def resolved(value: Any, defaults: dict[str, Any]) -> Any:
    """A parameter as a Param or a Now. A value that is stored beside it goes into `defaults`."""
    if not isinstance(value, Mapping) or PARAMETER not in value:
        return value
    text = value[PARAMETER].strip()
    if re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        if f"{PARAMETER}.{text}" in value:
            defaults.setdefault(text, value[f"{PARAMETER}.{text}"])
        return Param(text)
    now = NOW.fullmatch(text.replace(" ", ""))
    if not now:
        raise NotImportedError(f"its parameter `{text}` is calculated; work it out before the run, and name a param")
    sign, unit, count = now.groups()
    return Now(timedelta(**{unit: int(sign + count)}) if unit else timedelta())


def is_open(value: Any) -> bool:
    """Whether only the run knows the value."""
    return isinstance(value, Param | Now)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def value_sql(value: Any) -> str:
    if isinstance(value, Param):
        return f":{value.name}"
    if isinstance(value, Now):
        seconds = int(value.offset.total_seconds())
        return f"now() {'-' if seconds < 0 else '+'} INTERVAL {abs(seconds)} SECOND" if seconds else "now()"
    return literal_sql(value)


def among_sql(subject: str, values: Iterable[Any] | Param) -> str:
    if isinstance(values, Param):
        return f"{subject} IN ({value_sql(values)})"
    members = [value_sql(value) for value in values if not is_missing(value)]
    return f"{subject} IN ({', '.join(members)})" if members else "false"


def present_sql(columns: Iterable[str], joined_by: str = "AND") -> str:
    return f" {joined_by} ".join(f"{column_sql(column)} IS NOT NULL" for column in columns)


def as_compared(bound: Any, towards: float) -> Any:
    """A bound on a quotient. They compare doubles, in which 5 / 6 equals 0.8333333333333334, and we compare exactly."""
    if not isinstance(bound, float) or float(f"{bound:.{DIGITS_OF_A_DOUBLE - 1}g}") == bound:
        return bound
    return math.nextafter(bound, towards)
