"""The tests of dbt_expectations that judge values, pairs of columns and keys."""

from dq_ops.suite.formats.bounds import within
from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.built_in import is_among
from dq_ops.suite.formats.dbt.checks import (
    Check,
    Limits,
    Rule,
    between,
    each_duplicate,
    each_row,
    each_value,
    in_range,
    on,
    query,
)
from dq_ops.suite.formats.dbt.fragments import Term, operand
from dq_ops.suite.formats.dbt.utils import window
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import literal_sql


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


def pair(arguments: Arguments, operator: str) -> Check:
    first = arguments.column("column_A")
    second = arguments.column("column_B")
    # A word such as current_date is no column.
    condition = f"{operand(arguments.tree('column_A'))} {operator} {operand(arguments.tree('column_B'))}"
    are_columns = condition == f"{first.sql} {operator} {second.sql}" and second.column
    return each_row(condition, on("compare", first, op=operator, other=second.column) if are_columns else [])


def greater(arguments: Arguments) -> Check:
    return pair(arguments, ">=" if arguments.flag("or_equal") else ">")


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
