"""The expectations on a whole column or table that take more than a change of names."""

import string
from typing import Any

from sqlglot import exp

from dq_ops.suite.formats.drafts import HAS_ROWS, NotImportedError
from dq_ops.suite.formats.great_expectations.expectation import Bounds, Expectation, column_exists
from dq_ops.suite.formats.great_expectations.values import Rules, among_sql, is_missing, value_sql
from dq_ops.suite.formats.sql import parsed, written

# Which of the sorted values is a quantile, from its position among them. pandas takes a half to the even side.
RANKS = {
    "nearest": "round({0}) - if({0} % 2 = 0.5, 1, 0)",
    "lower": "floor({0})",
    "higher": "ceil({0})",
}
RELATIVE_SLACK = 1e-4
ABSOLUTE_SLACK = 1e-8
BATCH = "the_batch_of_the_expectation"


def _aggregate(given: Expectation, name: str, sql: str, bounds: dict[str, Any]) -> dict[str, Any]:
    return {"rule": "aggregate", "name": f"{given.column}_{name}", "sql": sql, **bounds}


def _holds(given: Expectation, name: str, test: str) -> dict[str, Any]:
    return _aggregate(given, name, f"if({test}, 1, 0)", {"equals": 1})


def _has_values(given: Expectation) -> Rules:
    return [{"rule": "has_values", "column": given.column}, HAS_ROWS]


def statistic(rule: str, given: Expectation) -> Rules:
    """One that a column with no values does not have."""
    bounds = given.bounds().of_a_quotient()
    if not bounds and rule == "stddev":
        bounds = Bounds(min=0)
    if not bounds:
        return _has_values(given)
    return [{"rule": rule, "column": given.column, **bounds}, HAS_ROWS]


def extreme(function: str, given: Expectation) -> Rules:
    given.flag("parse_strings_as_datetimes")  # text is read as whatever the bounds are
    bounds = given.bounds()
    if not bounds:
        return _has_values(given)
    if bounds.follow_the_clock:
        return [_holds(given, function, bounds.sql(f"{function}({given.column_sql})")), HAS_ROWS]
    return [{"rule": f"{function}_value", "column": given.column, **bounds}, HAS_ROWS]


def _zero_for_nothing(given: Expectation, bounds: Bounds, rule: str | None, name: str, sql: str) -> Rules:
    """Theirs is 0 for a column with no values, where our rule would fail. `sql` gives that 0."""
    if not bounds:
        return column_exists(given)
    if rule and bounds.surely_refuse(0):
        return [{"rule": rule, "column": given.column, **bounds}, HAS_ROWS]
    return _with_rows(_aggregate(given, name, sql, bounds), bounds)


def _with_rows(rule: dict[str, Any], bounds: Bounds) -> Rules:
    return [rule] if bounds.surely_admit(0) else [rule, HAS_ROWS]


def total(given: Expectation) -> Rules:
    return _zero_for_nothing(given, given.bounds(), "sum", "sum", f"coalesce(sum({given.column_sql}), 0)")


def distinctness(given: Expectation) -> Rules:
    sql = f"count(DISTINCT {given.column_sql}) / greatest(count({given.column_sql}), 1)"
    return _zero_for_nothing(given, given.bounds().of_a_quotient(), "distinctness", "distinctness", sql)


def share_present(given: Expectation) -> Rules:
    sql = f"count({given.column_sql}) / greatest(count(*), 1)"
    return _zero_for_nothing(given, given.bounds(), None, "share_present", sql)


def _bounds_of_a_count(given: Expectation) -> Bounds:
    """Before 1.0, they were inclusive whatever the expectation said."""
    return given.bounds(may_be_strict=not given.is_legacy)


def distinct_count(given: Expectation) -> Rules:
    bounds = _bounds_of_a_count(given)
    if not bounds:
        return column_exists(given)
    return _with_rows({"rule": "distinct_count", "column": given.column, **bounds}, bounds)


def distinct_values(key: str, given: Expectation) -> Rules:
    values = given.typed("value_set", list[Any], None)
    if values is None or (not values and key == "contains"):
        return column_exists(given)
    if not values:
        return [{"rule": "is_null", "column": given.column}]
    if any(map(is_missing, values)):
        raise NotImportedError("its `value_set` holds a null, which is never among the distinct values; remove it")
    return [{"rule": "distinct_values", "column": given.column, key: values}, HAS_ROWS]


def most_common(given: Expectation) -> Rules:
    values = given.members("value_set") or []
    ties_are_fine = given.flag("ties_okay")
    if isinstance(values, list) and len(values) == 1 and not ties_are_fine:
        return [{"rule": "most_common", "column": given.column, "values": values}, HAS_ROWS]
    column = given.column_sql
    counts = f"SELECT {column} AS item, count(*) AS copies FROM data WHERE {column} IS NOT NULL GROUP BY {column}"
    commonest = "SELECT count(*) FROM counts WHERE copies = (SELECT max(copies) FROM counts)"
    wrong = f"count_if({among_sql('item', values)}) = 0"
    if not ties_are_fine:
        wrong += " OR count(*) > 1"
    sql = f"WITH counts AS ({counts}) {commonest} HAVING {wrong}"
    return [{"rule": "query", "name": f"{given.column}_most_common", "sql": sql}, HAS_ROWS]


def quantiles(given: Expectation) -> Rules:
    ranges = given.fixed("quantile_ranges")
    method = given.fixed("allow_relative_error", None)
    if not isinstance(method, str):  # the error that a database or Spark may make
        method = "nearest"
    if method != "linear" and method not in RANKS:
        raise NotImportedError(f"quantiles by {method!r} have no equivalent; write `quantile` rules, which are linear")
    rules = []
    for share, (low, high) in zip(ranges["quantiles"], ranges["value_ranges"], strict=True):
        if low is not None or high is not None:
            rules.append(_quantile(given, method, share, low, high))
    return [*rules, HAS_ROWS] if rules else _has_values(given)


def _quantile(given: Expectation, method: str, share: float, low: Any, high: Any) -> dict[str, Any]:
    if not 0 <= share <= 1:
        raise NotImportedError("a quantile lies between 0 and 1")
    limits = [f"{word} {bound}" for word, bound in (("at least", low), ("at most", high)) if bound is not None]
    description = f"The {share} quantile ({method}) is {' and '.join(limits)}, to within 0.01%."
    low = _widened(low, -1)
    high = _widened(high, 1)
    if method == "linear" or share in (0, 1):
        rule = {"rule": "quantile", "column": given.column, "q": share, "min": low, "max": high}
        return rule | {"description": description}
    # The value of a rank is within the bounds if few enough values lie below them, and enough not above.
    column = given.column_sql
    rank = RANKS[method].format(f"((count({column}) - 1) * CAST({value_sql(share)} AS DOUBLE))")
    below = "0" if low is None else f"count_if({column} < {value_sql(low)})"
    not_above = f"count({column})" if high is None else f"count_if({column} <= {value_sql(high)})"
    rule = _holds(given, f"quantile_{share * 100:g}", f"{rank} BETWEEN {below} AND {not_above} - 1")
    return rule | {"description": description}


def _widened(bound: Any, sign: int) -> Any:
    """They pass a quantile that is close to a bound."""
    if not isinstance(bound, int | float):
        return bound
    slack = abs(bound) * RELATIVE_SLACK + ABSOLUTE_SLACK
    return float(f"{bound + sign * slack:.12g}")


def kl_divergence(given: Expectation) -> Rules:
    partition = given.fixed("partition_object", None)
    threshold = given.take("threshold", None)
    given.flag("bucketize_data")
    if threshold is None:
        return column_exists(given)
    if partition is None or "values" not in partition:
        raise NotImportedError("only a partition of `values` comes over; use `distribution` with a ref or a snapshot")
    weights = dict(zip(partition["values"], partition["weights"], strict=True))
    weights = {value: weight for value, weight in weights.items() if weight > 0}
    column = given.column_sql
    terms = []
    for value, weight in weights.items():
        share = f"count_if({column} = {value_sql(value)}) / count({column})"
        terms.append(f"coalesce({share} * ln(nullif({share}, 0) / {value_sql(weight / sum(weights.values()))}), 0)")
    # Any other value makes the divergence infinite.
    known = {"rule": "in_set", "column": given.column, "values": list(weights)}
    return [known, _aggregate(given, "kl_divergence", " + ".join(terms), {"max": threshold}), *_has_values(given)]


def count_between(rule: str, given: Expectation) -> Rules:
    return [{"rule": rule, **(_bounds_of_a_count(given) or {"min": 0})}]


def same_row_count(given: Expectation) -> Rules:
    ref = given.typed("other_table_name", str)
    return [{"rule": "reconcile", "ref": ref, "metric": {"rule": "row_count"}, "as": "difference", "equals": 0}]


def unexpected_rows(given: Expectation) -> Rules:
    text = ""
    for literal, placeholder, _, _ in string.Formatter().parse(given.typed("unexpected_rows_query", str)):
        if placeholder not in (None, "batch"):
            raise NotImportedError(f"its query has {{{placeholder}}}, and only {{batch}} is known")
        text += literal + (BATCH if placeholder else "")
    query = parsed(text, given.dialect)
    _name_the_tables(query)
    rule = {"rule": "query", "sql": written(query), "on_empty": "run"}
    if BATCH in rule["sql"]:
        raise NotImportedError("its query has {batch} where no table can be")
    return [rule]


def _name_the_tables(query: exp.Expr) -> None:
    """The batch is `data`, and each other table is a ref of its last name."""
    if any(cte.alias.lower() == "data" for cte in query.find_all(exp.CTE)):
        raise NotImportedError("its query uses the name `data`, which is the batch's here; rename that")
    owners = {"data": ""}
    for table in query.find_all(exp.Table):
        if owners.setdefault(table.name.lower(), f"{table.catalog}.{table.db}") != f"{table.catalog}.{table.db}":
            raise NotImportedError(f"its query would have two tables named `{table.name}`; write a `query` rule")
        table.set("catalog", None)
        table.set("db", None)
    for name in query.find_all(exp.Identifier):
        if name.name == BATCH:
            name.set("this", "data")
