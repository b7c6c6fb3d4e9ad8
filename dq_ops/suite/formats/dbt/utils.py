"""The tests of dbt_utils."""

from decimal import Decimal

from sqlglot import exp

from dq_ops.suite.formats.dbt.arguments import DATE_PARTS, Arguments, Number, interval
from dq_ops.suite.formats.dbt.built_in import found_in_ref, is_among
from dq_ops.suite.formats.dbt.checks import (
    Check,
    Mapped,
    Rule,
    bounds,
    by,
    counted,
    each_duplicate,
    each_group,
    each_row,
    each_value,
    in_range,
    listing,
    names,
    on,
    query,
)
from dq_ops.suite.formats.dbt.fragments import Term, term, tree_of
from dq_ops.suite.formats.dbt.jinja import Template
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.sql import written

# For each of dbt's words: ours, and how a range's end stands to the next one's start.
GAPS = {"allowed": ("allowed", "<="), "not_allowed": ("forbidden", "="), "required": ("required", "<")}


def accepted_range(arguments: Arguments) -> Check:
    return in_range(arguments.column(), bounds(arguments, strict=not arguments.flag("inclusive", True)))


def at_least_one(arguments: Arguments) -> Check:
    column = arguments.column()
    groups = arguments.groups("group_by_columns")
    rules = on("distinct_count", column, min=1, on_empty="skip") if groups else on("has_values", column)
    return each_group(groups, f"count({column.sql}) = 0", rules, fails_empty=True)


def not_constant(arguments: Arguments) -> Check:
    column = arguments.column()
    rules = on("distinct_count", column, not_equals=1)
    return each_group(arguments.groups("group_by_columns"), f"count(DISTINCT {column.sql}) = 1", rules)


def not_empty_string(arguments: Arguments) -> Check:
    text = arguments.column().sql
    return each_row(f"trim({text}) <> ''" if arguments.flag("trim_whitespace", True) else f"{text} <> ''")


def not_accepted_values(arguments: Arguments) -> Check:
    column = arguments.column()
    values = arguments.members("values", "quote")
    return each_value(column, f"NOT {is_among(column, values)}", on("not_in_set", column, values=values))


def not_null_proportion(arguments: Arguments) -> Check:
    column = arguments.column()
    least = arguments.number("at_least")
    most = arguments.number("at_most", 1)
    rules = on("not_null", column, min_pass_rate=least)
    if most < 1:
        rules += on("is_null", column, min_pass_rate=1 - Decimal(str(most)))
    share = f"count({column.sql}) / nullif(count(*), 0)"
    return each_group(arguments.groups("group_by_columns"), f"{share} < {least} OR {share} > {most}", rules)


def expression_is_true(arguments: Arguments) -> Check:
    """On a column, the expression is only what follows the column's name."""
    given = arguments.required("expression")
    parts = given.parts if isinstance(given, Template) else (str(given),)
    column = arguments.get("column_name")
    if column is not None:
        parts = (f"{column} ", *parts)
    return each_row(written(tree_of(Template(parts), arguments.dialect)))


def unique_combination(arguments: Arguments) -> Check:
    """Rows whose key is wholly missing are duplicates too, and our `unique` passes over them."""
    key = arguments.columns("combination_of_columns", arguments.flag("quote_columns"))
    rules = on("unique", *key)
    if rules:
        keyless = " AND ".join(f"{column.sql} IS NULL" for column in key)
        rules.append({"rule": "row_count", "name": "rows_with_no_key", "where": keyless, "max": 1})
    return each_duplicate(key, None, rules)


def relationships_where(arguments: Arguments) -> Check:
    return found_in_ref(arguments, arguments.condition("to_condition"), arguments.loose_condition("from_condition"))


def recency(arguments: Arguments) -> Check:
    """Our `freshness` differs on dates, on times in the future and where there is no value."""
    newest = f"max({arguments.column('field').sql})"
    limit = f"now() - {interval(arguments.number('interval'), arguments.date_part())}"
    stale = f"{newest} < {limit}"
    if arguments.flag("ignore_time_component"):
        stale = f"CAST({newest} AS DATE) < CAST({limit} AS DATE)"
    return each_group(arguments.groups("group_by_columns"), stale)


def _only_columns(terms: list[Term]) -> list[str]:
    columns = names(*terms)
    if columns is None:
        raise NotImportedError("it compares tables by an expression, not by columns; write a `query` rule")
    return columns


def _row_counts(arguments: Arguments, **limits: Number) -> Rule:
    return {
        "rule": "reconcile",
        "ref": arguments.ref("compare_model"),
        "metric": {"rule": "row_count"},
        "as": "difference",
        "group_by": _only_columns(arguments.groups("group_by_columns")) or None,
        **limits,
    }


def equal_rowcount(arguments: Arguments) -> Check:
    """dbt counts a failure for each row of the difference."""
    rule = _row_counts(arguments, equals=0)
    if rule["group_by"]:
        return Check([rule])
    return Check([rule], lambda most: [_row_counts(arguments, min=-most, max=most)])


def fewer_rows_than(arguments: Arguments) -> Check:
    return Check([_row_counts(arguments, lt=0)])


def equality(arguments: Arguments) -> Check:
    columns = _only_columns(arguments.groups("compare_columns")) or None
    return Check([{"rule": "equals_ref", "ref": arguments.ref("compare_model"), "columns": columns, "distinct": True}])


def cardinality_equality(arguments: Arguments) -> Check:
    ours, theirs = _only_columns([arguments.column(), arguments.column("field")])
    return Check([{"rule": "equals_ref", "ref": arguments.ref("to"), "column": ours, "ref_columns": [theirs]}])


def window(groups: list[Term], order: str) -> str:
    partition = f"PARTITION BY {listing(groups)} " if groups else ""
    return f"OVER ({partition}ORDER BY {order})"


def sequential_values(arguments: Arguments) -> Check:
    column = arguments.column()
    groups = arguments.groups("group_by_columns")
    count = arguments.number("interval", 1)
    step = str(count)
    rules = on("sequential", column, step=count)
    if arguments.get("datepart"):
        part = arguments.date_part()
        step = interval(count, part)
        rules = on("sequential", column, step=f"{count * DATE_PARTS[part]}s") if part in DATE_PARTS else []
    if rules and not groups:  # our `max_failed` is for each group, and dbt's threshold for all together
        return counted(rules[0])
    previous = f"lag({column.sql}) {window(groups, column.sql)}"
    return query(f"SELECT {column.sql} FROM data QUALIFY {column.sql} <> {previous} + {step}", by(groups, rules))


def _partition(arguments: Arguments) -> list[Term]:
    """It is SQL, so commas may part several columns."""
    given = arguments.get("partition_by")
    if not given:
        return []
    tree = tree_of(f"({given})", arguments.dialect)
    parts = tree.expressions if isinstance(tree, exp.Tuple) else [tree.unnest()]
    return [term(written(part), None) for part in parts]


def mutually_exclusive_ranges(arguments: Arguments) -> Check:
    lower = arguments.column("lower_bound_column")
    upper = arguments.column("upper_bound_column")
    groups = _partition(arguments)
    gaps, before_next = GAPS[arguments.choice("gaps", list(GAPS))]
    before_end = "<=" if arguments.flag("zero_length_range_allowed") else "<"
    rules = []
    if names(lower, upper, *groups):
        rules += by(groups, [{"rule": "no_overlap", "lower": lower.column, "upper": upper.column, "gaps": gaps}])
        rules += on("not_null", lower, upper)
        if before_end == "<":
            rules += on("compare", lower, op="<", other=upper.column)
    order = window(groups, listing([lower, upper]))
    # dbt excuses the range that comes first in the reverse order. With missing bounds, that need not be the last.
    is_last = f"row_number() {window(groups, f'{lower.sql} DESC, {upper.sql} DESC')} = 1"
    has_length = f"coalesce({lower.sql} {before_end} {upper.sql}, FALSE)"
    has_room = f"coalesce({upper.sql} {before_next} lead({lower.sql}) {order}, {is_last})"
    return query(f"SELECT * FROM data QUALIFY NOT ({has_length} AND {has_room})", rules)


VALUES = "A threshold counts values, so it makes a `query`."
STRICTER = "An empty table, or a group that one side lacks, counts as 0 rows, where dbt compares nothing."
DBT_UTILS = {
    "accepted_range": Mapped("in_range", accepted_range, "A bound that is SQL makes an `expression`."),
    "at_least_one": Mapped("has_values", at_least_one, "With `row_count`, as an empty table fails."),
    "cardinality_equality": Mapped("equals_ref", cardinality_equality),
    "equal_rowcount": Mapped("reconcile", equal_rowcount, STRICTER, counts="diff_count"),
    "equality": Mapped("equals_ref", equality, "Not with `precision` or `exclude_columns`.", counts="which_diff"),
    "expression_is_true": Mapped("expression", expression_is_true, "NULL passes.", condition="condition"),
    "fewer_rows_than": Mapped("reconcile", fewer_rows_than, STRICTER, counts="row_count_delta"),
    "mutually_exclusive_ranges": Mapped("no_overlap", mutually_exclusive_ranges, "With `not_null` and `compare`."),
    "not_accepted_values": Mapped("not_in_set", not_accepted_values, VALUES),
    "not_constant": Mapped("distinct_count", not_constant, "A column with no values passes."),
    "not_empty_string": Mapped("expression", not_empty_string),
    "not_null_proportion": Mapped("not_null", not_null_proportion, "With `min_pass_rate`."),
    "recency": Mapped("query", recency, "A date is its midnight, and a column with no values passes."),
    "relationships_where": Mapped("foreign_key", relationships_where, condition="from_condition"),
    "sequential_values": Mapped("sequential", sequential_values, "Months and years make a `query`."),
    "unique_combination_of_columns": Mapped("unique", unique_combination, "With a `row_count` of rows with no key."),
}
