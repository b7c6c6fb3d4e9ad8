"""The tests of dbt_expectations that judge a number about the table, or about each group."""

from dq_ops.suite.formats.bounds import admits, within
from dq_ops.suite.formats.dbt.arguments import Arguments, interval
from dq_ops.suite.formats.dbt.checks import (
    Bounds,
    Check,
    Limits,
    Rule,
    are_numbers,
    between,
    by,
    each_group,
    on,
    query,
)
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import column_sql, literal_sql

# Our metric rules, as SQL.
METRICS = {
    "mean": "avg({})",
    "median": "median({})",
    "min_value": "min({})",
    "max_value": "max({})",
    "sum": "sum({})",
    "stddev": "stddev({})",
    "distinct_count": "count(DISTINCT {})",
    "distinctness": "coalesce(count(DISTINCT {0}) / nullif(count({0}), 0), 1)",
}
# What the macros make of no values. For the other metrics it is NULL, which passes.
OF_NO_VALUES = {"row_count": 0, "distinct_count": 0, "distinctness": 1}


def consistent_casing(arguments: Arguments) -> Check:
    text = arguments.column().sql
    if arguments.flag("display_inconsistent_columns"):
        return query(
            f"SELECT lower({text}) AS value FROM data GROUP BY lower({text}) HAVING count(DISTINCT {text}) > 1"
        )
    return each_group([], f"count(DISTINCT {text}) <> count(DISTINCT lower({text})) OR count({text}) < count(*)")


def multicolumn_sum(arguments: Arguments) -> Check:
    total = " + ".join(f"sum({column.sql})" for column in arguments.columns("column_list"))
    wanted = arguments.bound("sum_total")
    if wanted is None or isinstance(arguments.get("sum_total"), str):
        wanted = f"sum({arguments.column('sum_total').sql})"
    return each_group(arguments.groups("group_by"), f"{total} <> {wanted}")


def _measured(arguments: Arguments, sql: str, rules: list[Rule], limits: Bounds) -> Check:
    groups = arguments.groups("group_by")
    failing = f"NOT ({within(sql, limits)})"
    if not rules or not are_numbers(limits):
        return each_group(groups, failing, fails_empty=True)
    [rule] = rules
    nothing = OF_NO_VALUES.get(rule["rule"])
    takes_nothing = nothing is None or admits(limits, nothing)
    is_count = nothing == 0  # it always has a value, unless there is no group
    skips = bool(groups) if is_count else takes_nothing
    rule = {**rule, **limits, "on_empty": "skip" if skips else None}
    return each_group(groups, failing, [rule], fails_empty=not takes_nothing and rule["rule"] != "row_count")


def metric(arguments: Arguments, kind: str, limits: Limits) -> Check:
    column = arguments.column()
    return _measured(arguments, METRICS[kind].format(column.sql), on(kind, column), limits(arguments))


def quantile(arguments: Arguments) -> Check:
    column = arguments.column()
    share = arguments.number("quantile")
    sql = f"quantile_cont({column.sql}, {share})"
    return _measured(arguments, sql, on("quantile", column, q=share), between(arguments))


def row_count(arguments: Arguments, limits: Limits) -> Check:
    return _measured(arguments, "count(*)", [{"rule": "row_count"}], limits(arguments))


def recent_data(arguments: Arguments) -> Check:
    """The macro compares with the time that clocks show in the project's zone."""
    column = arguments.column()
    zone = arguments.variable("dbt_date:time_zone", "UTC")
    now = "now()" if zone == "UTC" else f"timezone({literal_sql(zone)}, now())"
    judged = f"{column.sql} <= {now}"
    loose = arguments.loose_condition("row_condition")
    if loose:
        judged += f" AND {loose}"
    newest = f"max({column.sql}) FILTER (WHERE {judged})"
    limit = f"{now} - {interval(arguments.number('interval'), arguments.date_part())}"
    return each_group([], f"coalesce({newest} < {limit}, TRUE)", fails_empty=True)


def same_row_count(arguments: Arguments) -> Check:
    ref = arguments.ref("compare_model")
    ref_where = arguments.condition("compare_row_condition") or arguments.condition("row_condition")
    groups = arguments.groups("group_by")
    factor = arguments.number("factor", 1)
    if arguments.groups("compare_group_by") not in ([], groups):
        raise NotImportedError("it groups the two tables by different columns; write a `query` rule")
    if factor != 1 and not groups:
        theirs = f"SELECT count(*) FROM {column_sql(ref)}" + (f" WHERE {ref_where}" if ref_where else "")
        return each_group([], f"count(*) <> {factor} * ({theirs})", fails_empty=True)
    rule = {"rule": "reconcile", "ref": ref, "ref_where": ref_where, "metric": {"rule": "row_count"}}
    rules = by(groups, [{**rule, "as": "difference", "equals": 0}])
    if factor != 1 or not rules:
        raise NotImportedError("its groups have a `factor` or an expression; write a `query` rule")
    if groups:  # dbt's join pairs no missing group with another, so their rows are a difference
        rules += on("not_null", *groups)
    return Check(rules, most_failures=None if groups else 1)
