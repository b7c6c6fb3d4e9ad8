"""The expectations on each row that take more than a change of names."""

import math
import re
from itertools import combinations
from typing import Any

from dq_ops.model.params import Param
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.great_expectations.expectation import Expectation, column_exists
from dq_ops.suite.formats.great_expectations.values import (
    Rules,
    among_sql,
    is_missing,
    is_open,
    present_sql,
    value_sql,
)
from dq_ops.suite.formats.quoting import column_sql

# By `ignore_row_if`: whether a row is judged if any of its columns has a value, only if all have, or always.
JUDGED = {
    None: "any",
    "both_values_are_missing": "any",
    "all_values_are_missing": "any",
    "either_value_is_missing": "all",
    "any_value_is_missing": "all",
    "neither": "always",
    "never": "always",
}


def _of_values(given: Expectation, name: str, sql: str) -> Rules:
    return [{"rule": "expression", "name": f"{given.column}_{name}", "sql": sql, "where": present_sql([given.column])}]


def between(given: Expectation) -> Rules:
    given.flag("parse_strings_as_datetimes")  # text is read as whatever the bounds are
    bounds = given.bounds()
    if not bounds:
        return column_exists(given)
    if bounds.follow_the_clock:
        return _of_values(given, "in_range", bounds.sql(given.column_sql))
    return [{"rule": "in_range", "column": given.column, **bounds}]


def lengths_between(given: Expectation) -> Rules:
    bounds = given.bounds()
    if not bounds:
        return column_exists(given)
    if any(map(is_open, bounds.values())):
        return _of_values(given, "length", bounds.sql(f"length(CAST({given.column_sql} AS VARCHAR))"))
    rule: dict[str, Any] = {"rule": "length", "column": given.column}
    for key, bound in bounds.items():
        if key in ("min", "gt"):
            rule["min"] = max(0, math.ceil(bound) if key == "min" else math.floor(bound) + 1)
        else:
            rule["max"] = math.floor(bound) if key == "max" else math.ceil(bound) - 1
    return [rule]


def lengths_equal(given: Expectation) -> Rules:
    length = given.take("value")
    if isinstance(length, float) and length.is_integer():
        length = int(length)
    return [{"rule": "length", "column": given.column, "min": length, "max": length}]


def in_set(given: Expectation) -> Rules:
    values = given.members("value_set")
    if values is None:
        return column_exists(given)
    if isinstance(values, Param) or all(map(is_missing, values)):
        return _of_values(given, "in_set", among_sql(given.column_sql, values))
    return [{"rule": "in_set", "column": given.column, "values": values}]


def distinct_in_set(given: Expectation) -> Rules:
    if given.is_legacy and not given.members("value_set"):
        return column_exists(given)
    return in_set(given)


def not_in_set(given: Expectation) -> Rules:
    values = given.members("value_set")
    if isinstance(values, Param):
        return _of_values(given, "not_in_set", f"NOT {among_sql(given.column_sql, values)}")
    if values is None or all(map(is_missing, values)):
        return column_exists(given)
    return [{"rule": "not_in_set", "column": given.column, "values": values}]


def like_patterns(given: Expectation) -> dict[str, Any]:
    """Ours have a backslash for their escape."""
    if "like_pattern" in given.arguments:
        patterns = [given.typed("like_pattern", str)]
    else:
        patterns = given.typed("like_pattern_list", list[str])
    escape = given.typed("escape", str, "\\")
    if escape != "\\":
        escaped = re.compile(rf"{re.escape(escape)}(.)|\\", re.DOTALL)
        patterns = [escaped.sub(lambda found: "\\" + (found[1] or "\\"), pattern) for pattern in patterns]
    return {"pattern": patterns}


def z_scores(given: Expectation) -> Rules:
    column = given.column_sql
    score = f"({column} - avg({column})) / nullif(stddev({column}), 0)"
    threshold = value_sql(given.take("threshold"))
    if given.flag("double_sided", default=True):
        test = f"abs({score}) < {f'abs({threshold})' if threshold[0] in '-:' else threshold}"
    else:
        test = f"{score} < {threshold}"
    without_spread = "false" if given.is_legacy else "true"
    return _of_values(given, "z_score", f"coalesce({test}, {without_spread})")


def not_outliers(given: Expectation) -> Rules:
    column = given.column_sql
    multiplier = value_sql(given.take("multiplier", 1.5))
    method = given.fixed("method", "iqr")
    if method == "iqr":
        low = f"quantile_cont({column}, 0.25)"
        high = f"quantile_cont({column}, 0.75)"
        reach = f"{multiplier} * ({high} - {low})"
        return _of_values(given, "not_outlier", f"{column} BETWEEN {low} - {reach} AND {high} + {reach}")
    if method == "std":
        near = f"abs({column} - avg({column})) < {multiplier} * stddev({column})"
        return _of_values(given, "not_outlier", f"{column} = avg({column}) OR coalesce({near}, true)")
    raise NotImportedError(f"its `method` {method!r} is not known")


def _judged(given: Expectation) -> str:
    ignored = given.typed("ignore_row_if", str, None)
    if ignored not in JUDGED:
        raise NotImportedError(f"its `ignore_row_if` {ignored!r} is not known")
    return JUDGED[ignored]


def _of_several(given: Expectation, name: str, sql: str) -> Rules:
    """The SQL must be false, and not NULL, for a row that a missing value makes bad."""
    where = {"any": present_sql(given.columns, "OR"), "all": present_sql(given.columns), "always": None}
    return [
        {"rule": "expression", "name": "_".join([*given.columns, name]), "sql": sql, "where": where[_judged(given)]}
    ]


def _compared(given: Expectation, operator: str, name: str) -> Rules:
    left, right = given.columns
    if _judged(given) == "all":
        return [{"rule": "compare", "column": left, "op": operator, "other": right}]
    return _of_several(given, name, f"coalesce({column_sql(left)} {operator} {column_sql(right)}, false)")


def pair_equal(given: Expectation) -> Rules:
    return _compared(given, "=", "equal")


def pair_greater(given: Expectation) -> Rules:
    return _compared(given, ">=" if given.flag("or_equal") else ">", "in_order")


def pair_in_set(given: Expectation) -> Rules:
    pairs = given.typed("value_pairs_set", list[tuple[Any, Any]])
    rule = {"rule": "in_set", "columns": given.columns, "values": pairs}
    judged = _judged(given)
    if judged == "all":
        return [rule]
    if given.mostly is None and not any(is_missing(value) for pair in pairs for value in pair):
        where = present_sql(given.columns, "OR") if judged == "any" else None
        return [rule, {"rule": "not_null", "columns": given.columns, "where": where}]
    options = [" AND ".join(map(_equals, given.columns, pair)) for pair in pairs]
    return _of_several(given, "in_set", f"coalesce({' OR '.join(options) or 'false'}, false)")


def _equals(column: str, value: Any) -> str:
    return f"{column_sql(column)} IS NULL" if is_missing(value) else f"{column_sql(column)} = {value_sql(value)}"


def compound_unique(given: Expectation) -> Rules:
    rule = {"rule": "unique", "columns": given.columns}
    judged = _judged(given)
    if judged == "any":
        return [rule]
    if judged == "all":
        return [rule | {"where": present_sql(given.columns)}]
    if given.mostly is not None:
        raise NotImportedError("`unique` cannot count a wholly missing key towards `mostly`; change `ignore_row_if`")
    no_key = f"NOT ({present_sql(given.columns, 'OR')})"
    return [rule, {"rule": "row_count", "name": "_".join([*given.columns, "missing_once"]), "where": no_key, "max": 1}]


def row_sum(given: Expectation) -> Rules:
    terms = " + ".join(map(column_sql, given.columns))
    return _of_several(given, "sum", f"coalesce({terms} = {value_sql(given.take('sum_total'))}, false)")


def all_differ(given: Expectation) -> Rules:
    pairs = combinations(map(column_sql, given.columns), 2)
    return _of_several(given, "differ", " AND ".join(f"({left} IS DISTINCT FROM {right})" for left, right in pairs))


def all_equal(given: Expectation) -> Rules:
    first, *others = map(column_sql, given.columns)
    return _of_several(given, "equal", " AND ".join(f"({first} IS NOT DISTINCT FROM {other})" for other in others))
