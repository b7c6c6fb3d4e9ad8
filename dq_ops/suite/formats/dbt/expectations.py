"""What each test of dbt_expectations becomes."""

from collections.abc import Callable
from functools import partial

from dq_ops.suite.formats.dbt import on_metrics, on_patterns, on_rows, table_shape
from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.built_in import not_null
from dq_ops.suite.formats.dbt.checks import (
    Check,
    Limits,
    Mapped,
    between,
    value_as,
)


def _rows(ours: str, build: Callable[[Arguments], Check], note: str = "") -> Mapped:
    return Mapped(ours, build, note, condition="row_condition")


def _metric(kind: str, limits: Limits = between) -> Mapped:
    return _rows(kind, partial(on_metrics.metric, kind=kind, limits=limits))


NULLS = "With `not_null`, as a missing value fails."
ANYWHERE = "The pattern is found anywhere in the value."
ANY = "Under `match_on: any`, the default, only a value that fits every pattern fails."
DBT_EXPECTATIONS = {
    "expect_column_values_to_be_null": _rows("is_null", on_rows.is_null),
    "expect_column_values_to_not_be_null": _rows("not_null", not_null),
    "expect_column_values_to_be_unique": _rows("unique", on_rows.unique),
    "expect_column_values_to_be_between": _rows(
        "in_range", on_rows.values_between, "A bound that is SQL makes an `expression`."
    ),
    "expect_column_values_to_be_in_set": _rows("in_set", on_rows.in_set, NULLS),
    "expect_column_values_to_not_be_in_set": _rows("not_in_set", on_rows.not_in_set),
    "expect_column_values_to_be_increasing": _rows("query", partial(on_rows.ordered, direction="increasing")),
    "expect_column_values_to_be_decreasing": _rows("query", partial(on_rows.ordered, direction="decreasing")),
    "expect_column_values_to_have_consistent_casing": Mapped("query", on_metrics.consistent_casing),
    "expect_column_value_lengths_to_be_between": _rows("length", partial(on_rows.lengths, limits=between)),
    "expect_column_value_lengths_to_equal": _rows("length", partial(on_rows.lengths, limits=value_as("equals"))),
    "expect_column_values_to_match_regex": _rows("matches", partial(on_patterns.matches, key="regex"), ANYWHERE),
    "expect_column_values_to_match_regex_list": _rows(
        "matches", partial(on_patterns.matches, key="regex_list"), ANYWHERE
    ),
    "expect_column_values_to_not_match_regex": _rows("not_matches", partial(on_patterns.not_matches, key="regex")),
    "expect_column_values_to_not_match_regex_list": _rows(
        "not_matches", partial(on_patterns.not_matches, key="regex_list"), ANY
    ),
    "expect_column_values_to_match_like_pattern": _rows(
        "like", partial(on_patterns.like, key="like_pattern", kind="like")
    ),
    "expect_column_values_to_match_like_pattern_list": _rows(
        "like", partial(on_patterns.like, key="like_pattern_list", kind="like")
    ),
    "expect_column_values_to_not_match_like_pattern": _rows(
        "not_like", partial(on_patterns.like, key="like_pattern", kind="not_like")
    ),
    "expect_column_values_to_not_match_like_pattern_list": _rows(
        "not_like", partial(on_patterns.like, key="like_pattern_list", kind="not_like"), ANY
    ),
    "expect_column_distinct_values_to_be_in_set": _rows("in_set", partial(on_rows.in_set, distinct=True), NULLS),
    "expect_column_distinct_values_to_contain_set": _rows(
        "distinct_values", partial(on_rows.distinct_values, key="contains")
    ),
    "expect_column_distinct_values_to_equal_set": _rows(
        "distinct_values", partial(on_rows.distinct_values, key="exactly"), NULLS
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
    "expect_column_quantile_values_to_be_between": _rows("quantile", on_metrics.quantile),
    "expect_column_pair_values_A_to_be_greater_than_B": _rows("compare", on_rows.greater),
    "expect_column_pair_values_to_be_equal": _rows("compare", partial(on_rows.pair, operator="=")),
    "expect_compound_columns_to_be_unique": _rows("unique", on_rows.compound_unique),
    "expect_multicolumn_sum_to_equal": _rows("query", on_metrics.multicolumn_sum),
    "expect_row_values_to_have_recent_data": _rows(
        "query", on_metrics.recent_data, "Only from the project's folder, which has `dbt_date:time_zone`."
    ),
    "expect_table_row_count_to_be_between": _rows("row_count", partial(on_metrics.row_count, limits=between)),
    "expect_table_row_count_to_equal": _rows("row_count", partial(on_metrics.row_count, limits=value_as("equals"))),
    "expect_table_row_count_to_equal_other_table": _rows("reconcile", on_metrics.same_row_count),
    "expect_table_row_count_to_equal_other_table_times_factor": _rows("query", on_metrics.same_row_count),
    **table_shape.TABLE_SHAPE,
}
