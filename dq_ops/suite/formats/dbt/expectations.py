"""The tests of dbt_expectations that judge rows and groups."""

import re
from collections.abc import Callable
from functools import partial

from dq_ops.suite.formats.bounds import admits, within
from dq_ops.suite.formats.dbt import table_shape
from dq_ops.suite.formats.dbt.arguments import Arguments, interval
from dq_ops.suite.formats.dbt.built_in import is_among, not_null
from dq_ops.suite.formats.dbt.checks import (
    Bounds,
    Check,
    Mapped,
    Rule,
    are_numbers,
    bounds,
    by,
    each_duplicate,
    each_group,
    each_row,
    each_value,
    in_range,
    on,
    query,
)
from dq_ops.suite.formats.dbt.fragments import Term, operand, text_literal
from dq_ops.suite.formats.dbt.utils import window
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
# Elsewhere a backslash in text is only a backslash, so `is_raw` changes nothing.
HAS_RAW_TEXT = ("snowflake", "bigquery")
SPARK = ("spark", "databricks")
WHOLE_VALUE = re.compile(r"\^[^|]*\$")
Limits = Callable[[Arguments], Bounds]


def between(arguments: Arguments) -> Bounds:
    return bounds(arguments, arguments.flag("strictly"))


def value_as(key: str) -> Limits:
    def limits(arguments: Arguments) -> Bounds:
        arguments.ignore("quote_values")  # where a macro takes it, it never uses it
        return {key: arguments.number("value")}

    return limits


def is_null(arguments: Arguments) -> Check:
    column = arguments.column()
    return each_row(f"{column.sql} IS NULL", on("is_null", column))


def values_between(arguments: Arguments) -> Check:
    return in_range(arguments.column(), between(arguments))


def in_set(arguments: Arguments, distinct: bool = False) -> Check:
    column = arguments.column()
    values = arguments.members("value_set", "quote_values")
    condition = f"{column.sql} IS NOT NULL AND {is_among(column, values)}"
    rules = on("in_set", column, values=values) + on("not_null", column)
    return each_value(column, condition, rules) if distinct else each_row(condition, rules)


def not_in_set(arguments: Arguments) -> Check:
    column = arguments.column()
    values = arguments.members("value_set", "quote_values")
    check = each_row(f"NOT {is_among(column, values)}", on("not_in_set", column, values=values))
    if len(set(values)) < len(values):  # the macro joins, so it counts a row for each time that its value is listed
        listed = " UNION ALL ".join(f"SELECT {literal_sql(value)} AS member" for value in values)
        found = f"SELECT {column.sql} AS found FROM data"
        return query(f"SELECT found FROM ({found}) ours JOIN ({listed}) listed ON found = member", check.rules)
    return check


def distinct_values(arguments: Arguments, key: str) -> Check:
    column = arguments.column()
    rules = on("distinct_values", column, **{key: arguments.members("value_set", "quote_values")})
    if not rules:
        raise NotImportedError("its `column_name` is an expression; write a `query` rule")
    if key == "exactly":
        rules += on("not_null", column)
    return Check(rules, needs_rows=True)


def lengths(arguments: Arguments, limits: Limits) -> Check:
    column = arguments.column()
    given = limits(arguments)
    rules = []
    if all(isinstance(bound, int) for bound in given.values()) and not given.keys() & {"gt", "lt"}:
        exactly = given.get("equals")
        rules = on("length", column, min=given.get("min", exactly), max=given.get("max", exactly))
    return each_row(within(f"length({column.sql})", given), rules)


def _patterns(arguments: Arguments, key: str) -> tuple[list[str], str]:
    """The patterns as written, and whether the test wants `any` or `all` of them to hold."""
    if not key.endswith("_list"):
        return [str(arguments.required(key))], "all"
    return [str(pattern) for pattern in arguments.listed(key)], arguments.choice("match_on", ["any", "all"])


def _regexes(arguments: Arguments, patterns: list[str]) -> list[str]:
    dialect = arguments.dialect
    is_raw = arguments.flag("is_raw")
    flags = arguments.get("flags", "")
    if flags not in ("", "c", "i") or (flags and dialect in SPARK):
        raise NotImportedError(f"the flags {flags!r} do not come over; write a `matches` rule")
    if dialect is None and not is_raw and any("\\\\" in pattern for pattern in patterns):
        raise NotImportedError("warehouses differ on a doubled backslash in a pattern; give its dialect")
    if not (is_raw and dialect in HAS_RAW_TEXT):
        patterns = [text_literal(pattern, dialect) for pattern in patterns]
    return [f"(?i){pattern}" if flags == "i" else pattern for pattern in patterns]


def _fitting(
    column: Term, kind: str, test: str, patterns: list[str], require: str, **keys: object
) -> tuple[str, list[Rule]]:
    """The condition and the rule. Our negative rules forbid every pattern, which is `all`."""
    condition = (" AND " if require == "all" else " OR ").join(
        test.format(column.sql, literal_sql(p)) for p in patterns
    )
    if len(patterns) == 1:
        return condition, on(kind, column, pattern=patterns[0], **keys)
    if not kind.startswith("not_"):
        return condition, on(kind, column, pattern=patterns, require=require, **keys)
    return condition, on(kind, column, pattern=patterns) if require == "all" else []


def _misses_empty_text(arguments: Arguments, patterns: list[str]) -> bool:
    """On Spark the macros measure the first match, so a match of no characters is none."""
    if arguments.dialect not in SPARK:
        return False
    try:
        fitting = [pattern for pattern in patterns if re.search(pattern, "")]
    except re.error:  # our rule refuses it too, and says why
        return False
    for pattern in fitting:
        if not WHOLE_VALUE.fullmatch(pattern):
            raise NotImportedError("on Spark, a match of no characters counts as none; write a `matches` rule")
    return bool(fitting)


def matches(arguments: Arguments, key: str) -> Check:
    column = arguments.column()
    patterns, require = _patterns(arguments, key)
    patterns = _regexes(arguments, patterns)
    condition, rules = _fitting(column, "matches", "regexp_matches({}, {})", patterns, require, partial=True)
    if arguments.dialect == "postgres":  # there the macro takes a missing value for one that does not match
        return each_row(f"{column.sql} IS NOT NULL AND ({condition})", rules + on("not_null", column))
    if _misses_empty_text(arguments, patterns):
        return each_row(f"{column.sql} <> '' AND ({condition})")
    return each_row(condition, rules)


def not_matches(arguments: Arguments, key: str) -> Check:
    column = arguments.column()
    patterns, require = _patterns(arguments, key)
    patterns = _regexes(arguments, patterns)
    condition, rules = _fitting(column, "not_matches", "NOT regexp_matches({}, {})", patterns, require)
    if _misses_empty_text(arguments, patterns):
        return each_row(f"{column.sql} = '' OR ({condition})")
    return each_row(condition, rules)


def like(arguments: Arguments, key: str, kind: str) -> Check:
    patterns, require = _patterns(arguments, key)
    if any("\\" in pattern for pattern in patterns):
        raise NotImportedError(f"warehouses differ on a backslash in LIKE; write a `{kind}` rule")
    patterns = [text_literal(pattern, arguments.dialect) for pattern in patterns]
    test = "{} LIKE {}" if kind == "like" else "{} NOT LIKE {}"
    return each_row(*_fitting(arguments.column(), kind, test, patterns, require))


def consistent_casing(arguments: Arguments) -> Check:
    text = arguments.column().sql
    if arguments.flag("display_inconsistent_columns"):
        return query(
            f"SELECT lower({text}) AS value FROM data GROUP BY lower({text}) HAVING count(DISTINCT {text}) > 1"
        )
    return each_group([], f"count(DISTINCT {text}) <> count(DISTINCT lower({text})) OR count({text}) < count(*)")


def ordered(arguments: Arguments, direction: str) -> Check:
    """dbt compares nothing across a missing value, where our `monotonic` compares the values around it."""
    column = arguments.column()
    order = arguments.column("sort_column") if arguments.get("sort_column") else column
    groups = arguments.groups("group_by")
    strict = arguments.flag("strictly", True)
    previous = f"lag({column.sql}) {window(groups, order.sql)}"
    low, high = (previous, column.sql) if direction == "increasing" else (column.sql, previous)
    failing = f"{low} >= {high}" if strict else f"{low} > {high}"
    if arguments.get("step"):
        failing += f" OR {high} - {low} <> {arguments.number('step')}"
    return query(f"SELECT {column.sql} FROM data QUALIFY {failing}")


def _pair(arguments: Arguments, operator: str) -> Check:
    first = arguments.column("column_A")
    second = arguments.column("column_B")
    # A word such as current_date is no column.
    condition = f"{operand(arguments.tree('column_A'))} {operator} {operand(arguments.tree('column_B'))}"
    are_columns = condition == f"{first.sql} {operator} {second.sql}" and second.column
    return each_row(condition, on("compare", first, op=operator, other=second.column) if are_columns else [])


def greater(arguments: Arguments) -> Check:
    return _pair(arguments, ">=" if arguments.flag("or_equal") else ">")


def _unique_key(arguments: Arguments, key: list[Term], judged: str, rules: list[Rule]) -> Check:
    loose = arguments.loose_condition("row_condition")
    if loose:
        return each_duplicate(key, f"{loose} AND ({judged})", [])
    return each_duplicate(key, judged, rules)


def unique(arguments: Arguments) -> Check:
    column = arguments.column()
    return _unique_key(arguments, [column], f"{column.sql} IS NOT NULL", on("unique", column))


def compound_unique(arguments: Arguments) -> Check:
    key = arguments.columns("column_list", arguments.flag("quote_columns"))
    present = [f"{column.sql} IS NOT NULL" for column in key]
    if arguments.choice("ignore_row_if", ["all_values_are_missing", "any_value_is_missing"]).startswith("all"):
        return _unique_key(arguments, key, " OR ".join(present), on("unique", *key))
    whole = " AND ".join(present)
    return _unique_key(arguments, key, whole, on("unique", *key, where=whole))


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


def _rows(ours: str, build: Callable[[Arguments], Check], note: str = "") -> Mapped:
    return Mapped(ours, build, note, condition="row_condition")


def _metric(kind: str, limits: Limits = between) -> Mapped:
    return _rows(kind, partial(metric, kind=kind, limits=limits))


NULLS = "With `not_null`, as a missing value fails."
ANYWHERE = "The pattern is found anywhere in the value."
ANY = "Under `match_on: any`, the default, only a value that fits every pattern fails."
DBT_EXPECTATIONS = {
    "expect_column_values_to_be_null": _rows("is_null", is_null),
    "expect_column_values_to_not_be_null": _rows("not_null", not_null),
    "expect_column_values_to_be_unique": _rows("unique", unique),
    "expect_column_values_to_be_between": _rows(
        "in_range", values_between, "A bound that is SQL makes an `expression`."
    ),
    "expect_column_values_to_be_in_set": _rows("in_set", in_set, NULLS),
    "expect_column_values_to_not_be_in_set": _rows("not_in_set", not_in_set),
    "expect_column_values_to_be_increasing": _rows("query", partial(ordered, direction="increasing")),
    "expect_column_values_to_be_decreasing": _rows("query", partial(ordered, direction="decreasing")),
    "expect_column_values_to_have_consistent_casing": Mapped("query", consistent_casing),
    "expect_column_value_lengths_to_be_between": _rows("length", partial(lengths, limits=between)),
    "expect_column_value_lengths_to_equal": _rows("length", partial(lengths, limits=value_as("equals"))),
    "expect_column_values_to_match_regex": _rows("matches", partial(matches, key="regex"), ANYWHERE),
    "expect_column_values_to_match_regex_list": _rows("matches", partial(matches, key="regex_list"), ANYWHERE),
    "expect_column_values_to_not_match_regex": _rows("not_matches", partial(not_matches, key="regex")),
    "expect_column_values_to_not_match_regex_list": _rows("not_matches", partial(not_matches, key="regex_list"), ANY),
    "expect_column_values_to_match_like_pattern": _rows("like", partial(like, key="like_pattern", kind="like")),
    "expect_column_values_to_match_like_pattern_list": _rows(
        "like", partial(like, key="like_pattern_list", kind="like")
    ),
    "expect_column_values_to_not_match_like_pattern": _rows(
        "not_like", partial(like, key="like_pattern", kind="not_like")
    ),
    "expect_column_values_to_not_match_like_pattern_list": _rows(
        "not_like", partial(like, key="like_pattern_list", kind="not_like"), ANY
    ),
    "expect_column_distinct_values_to_be_in_set": _rows("in_set", partial(in_set, distinct=True), NULLS),
    "expect_column_distinct_values_to_contain_set": _rows("distinct_values", partial(distinct_values, key="contains")),
    "expect_column_distinct_values_to_equal_set": _rows(
        "distinct_values", partial(distinct_values, key="exactly"), NULLS
    ),
    "expect_column_distinct_count_to_equal": _metric("distinct_count", value_as("equals")),
    "expect_column_distinct_count_to_be_greater_than": _metric("distinct_count", value_as("gt")),
    "expect_column_distinct_count_to_be_less_than": _metric("distinct_count", value_as("lt")),
    "expect_column_unique_value_count_to_be_between": _metric("distinct_count"),
    "expect_column_proportion_of_unique_values_to_be_between": _metric("distinctness"),
    "expect_column_mean_to_be_between": _metric("mean"),
    "expect_column_median_to_be_between": _metric("median"),
    "expect_column_min_to_be_between": _metric("min_value"),
    "expect_column_max_to_be_between": _metric("max_value"),
    "expect_column_sum_to_be_between": _metric("sum"),
    "expect_column_stdev_to_be_between": _metric("stddev"),
    "expect_column_quantile_values_to_be_between": _rows("quantile", quantile),
    "expect_column_pair_values_A_to_be_greater_than_B": _rows("compare", greater),
    "expect_column_pair_values_to_be_equal": _rows("compare", partial(_pair, operator="=")),
    "expect_compound_columns_to_be_unique": _rows("unique", compound_unique),
    "expect_multicolumn_sum_to_equal": _rows("query", multicolumn_sum),
    "expect_row_values_to_have_recent_data": _rows(
        "query", recent_data, "Only from the project's folder, which has `dbt_date:time_zone`."
    ),
    "expect_table_row_count_to_be_between": _rows("row_count", partial(row_count, limits=between)),
    "expect_table_row_count_to_equal": _rows("row_count", partial(row_count, limits=value_as("equals"))),
    "expect_table_row_count_to_equal_other_table": _rows("reconcile", same_row_count),
    "expect_table_row_count_to_equal_other_table_times_factor": _rows("query", same_row_count),
    **table_shape.TABLE_SHAPE,
}
