"""Bounds under our rules' keys, such as `min` and `lt`: as a test of a number, and as SQL."""

from collections.abc import Mapping
from typing import Any

from dq_ops.rules.bounds import OPERATORS
from dq_ops.sql.operators import COMPARISONS


def admits(bounds: Mapping[str, Any], value: object) -> bool:
    return all(COMPARISONS[OPERATORS[key]](value, bound) for key, bound in bounds.items())


def within(sql: str, bounds: Mapping[str, object]) -> str:
    """Each bound is a number, or SQL."""
    return " AND ".join(f"{sql} {OPERATORS[key]} {bound}" for key, bound in bounds.items())
