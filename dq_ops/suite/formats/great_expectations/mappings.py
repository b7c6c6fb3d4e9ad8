"""What each expectation becomes. Where their engines disagree with each other, the verdict is that on pandas."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dq_ops.suite.formats.great_expectations import on_columns, on_metrics, on_rows
from dq_ops.suite.formats.great_expectations.expectation import Expectation
from dq_ops.suite.formats.great_expectations.values import Rules


@dataclass(frozen=True)
class Plain:
    """A rule that differs only in its names."""

    rule: str
    renamed: dict[str, str] = field(default_factory=dict)
    """Our key by theirs."""
    fixed: dict[str, Any] = field(default_factory=dict)
    worked_out: Callable[[Expectation], dict[str, Any]] | None = None

    def __call__(self, given: Expectation) -> Rules:
        rule = {"rule": self.rule, **self.fixed}
        if self.rule not in ("row_count", "column_count"):
            rule["column"] = given.column
        for theirs, ours in self.renamed.items():
            rule[ours] = given.take(theirs, None)
        if self.worked_out:
            rule |= self.worked_out(given)
        return [rule]


@dataclass(frozen=True)
class Mapped:
    ours: str
    """As the docs say it."""
    build: Callable[[Expectation], Rules]
    note: str = ""


PATTERNS = r"`\d`, `\w` and `\s` are ASCII. A lookahead, a lookbehind or `\b` is left out."
ONE_MISSING = "A row with one side missing fails, unless `ignore_row_if` passes over it."
TYPES = "Types are compared by family, so `int32` and `int64` are alike. `object` is text."
NOTHING_IS_ZERO = "It is 0 for a column with no values, which takes `aggregate` if 0 may pass."
PARTIAL = {"partial": True}

# These take `mostly`.
ON_ROWS = {
    "expect_column_values_to_not_be_null": Mapped("`not_null`", Plain("not_null"), "NaN is missing on every engine."),
    "expect_column_values_to_be_null": Mapped("`is_null`", Plain("is_null")),
    "expect_column_values_to_be_unique": Mapped("`unique`", Plain("unique")),
    "expect_column_values_to_be_between": Mapped(
        "`in_range`", on_rows.between, "Bounds are numbers or ISO 8601 times."
    ),
    "expect_column_values_to_be_in_set": Mapped("`in_set`", on_rows.in_set),
    "expect_column_values_to_not_be_in_set": Mapped("`not_in_set`", on_rows.not_in_set),
    "expect_column_value_lengths_to_be_between": Mapped("`length`", on_rows.lengths_between),
    "expect_column_value_lengths_to_equal": Mapped("`length`", on_rows.lengths_equal),
    "expect_column_values_to_match_regex": Mapped(
        "`matches` with `partial`", Plain("matches", {"regex": "pattern"}, PARTIAL), PATTERNS
    ),
    "expect_column_values_to_match_regex_list": Mapped(
        "`matches` with `partial`, `require`",
        Plain("matches", {"regex_list": "pattern", "match_on": "require"}, PARTIAL),
    ),
    "expect_column_values_to_not_match_regex": Mapped("`not_matches`", Plain("not_matches", {"regex": "pattern"})),
    "expect_column_values_to_not_match_regex_list": Mapped(
        "`not_matches`", Plain("not_matches", {"regex_list": "pattern"})
    ),
    "expect_column_values_to_match_like_pattern": Mapped(
        "`like`", Plain("like", worked_out=on_rows.like_patterns), "Case counts, whatever the database."
    ),
    "expect_column_values_to_match_like_pattern_list": Mapped(
        "`like` with `require`", Plain("like", {"match_on": "require"}, worked_out=on_rows.like_patterns)
    ),
    "expect_column_values_to_not_match_like_pattern": Mapped(
        "`not_like`", Plain("not_like", worked_out=on_rows.like_patterns)
    ),
    "expect_column_values_to_not_match_like_pattern_list": Mapped(
        "`not_like`", Plain("not_like", worked_out=on_rows.like_patterns)
    ),
    "expect_column_values_to_match_strftime_format": Mapped(
        "`parses_as` with `format`", Plain("parses_as", {"strftime_format": "format"}, {"type": "timestamp"})
    ),
    "expect_column_values_to_be_json_parseable": Mapped(
        "`parses_as` with `type`", Plain("parses_as", fixed={"type": "json"}), "`NaN` and `Infinity` are not JSON."
    ),
    "expect_column_values_to_match_json_schema": Mapped(
        "`json_schema`", Plain("json_schema", {"json_schema": "schema"}), "A keyword that the rule lacks is left out."
    ),
    "expect_column_value_z_scores_to_be_less_than": Mapped("`expression`", on_rows.z_scores),
    "expect_column_values_to_not_be_outliers": Mapped("`expression`", on_rows.not_outliers),
    "expect_column_pair_values_to_be_equal": Mapped("`compare`, or `expression`", on_rows.pair_equal, ONE_MISSING),
    "expect_column_pair_values_a_to_be_greater_than_b": Mapped(
        "`compare`, or `expression`", on_rows.pair_greater, ONE_MISSING
    ),
    "expect_column_pair_values_to_be_in_set": Mapped("`in_set`, or `expression`", on_rows.pair_in_set, ONE_MISSING),
    "expect_compound_columns_to_be_unique": Mapped("`unique`", on_rows.compound_unique),
    "expect_multicolumn_sum_to_equal": Mapped("`expression`", on_rows.row_sum, "A missing term fails the row."),
    "expect_multicolumn_values_to_be_equal": Mapped("`expression`", on_rows.all_equal, "Missing equals missing."),
    "expect_select_column_values_to_be_unique_within_record": Mapped(
        "`expression`", on_rows.all_differ, "Missing equals missing."
    ),
}

ON_THE_WHOLE = {
    "expect_column_distinct_values_to_be_in_set": Mapped("`in_set`", on_rows.distinct_in_set),
    "expect_column_distinct_values_to_contain_set": Mapped(
        "`distinct_values` with `contains`", partial(on_metrics.distinct_values, "contains")
    ),
    "expect_column_distinct_values_to_equal_set": Mapped(
        "`distinct_values` with `exactly`", partial(on_metrics.distinct_values, "exactly")
    ),
    "expect_column_most_common_value_to_be_in_set": Mapped(
        "`most_common`, or `query`", on_metrics.most_common, "A tie fails, unless `ties_okay` is set."
    ),
    "expect_column_unique_value_count_to_be_between": Mapped("`distinct_count`", on_metrics.distinct_count),
    "expect_column_proportion_of_unique_values_to_be_between": Mapped(
        "`distinctness`, or `aggregate`", on_metrics.distinctness, NOTHING_IS_ZERO
    ),
    "expect_column_proportion_of_non_null_values_to_be_between": Mapped("`aggregate`", on_metrics.share_present),
    "expect_column_min_to_be_between": Mapped("`min_value`", partial(on_metrics.extreme, "min")),
    "expect_column_max_to_be_between": Mapped("`max_value`", partial(on_metrics.extreme, "max")),
    "expect_column_mean_to_be_between": Mapped("`mean`", partial(on_metrics.statistic, "mean")),
    "expect_column_median_to_be_between": Mapped("`median`", partial(on_metrics.statistic, "median")),
    "expect_column_stdev_to_be_between": Mapped("`stddev`", partial(on_metrics.statistic, "stddev")),
    "expect_column_sum_to_be_between": Mapped("`sum`, or `aggregate`", on_metrics.total, NOTHING_IS_ZERO),
    "expect_column_quantile_values_to_be_between": Mapped(
        "`aggregate`, or `quantile`",
        on_metrics.quantiles,
        "Their quantile is the nearest value, and that of `quantile` may lie between two.",
    ),
    "expect_column_kl_divergence_to_be_less_than": Mapped(
        "`aggregate`", on_metrics.kl_divergence, "A partition of bins, or one with a holdout, is left out."
    ),
    "expect_table_row_count_to_be_between": Mapped("`row_count`", partial(on_metrics.count_between, "row_count")),
    "expect_table_row_count_to_equal": Mapped("`row_count`", Plain("row_count", {"value": "equals"})),
    "expect_table_row_count_to_equal_other_table": Mapped(
        "`reconcile`", on_metrics.same_row_count, "The other table is a ref of the same name."
    ),
    "unexpected_rows_expectation": Mapped(
        "`query`",
        on_metrics.unexpected_rows,
        "`{batch}` is `data`, and other tables are refs.",
    ),
    "expect_table_column_count_to_be_between": Mapped(
        "`column_count`", partial(on_metrics.count_between, "column_count")
    ),
    "expect_table_column_count_to_equal": Mapped("`column_count`", Plain("column_count", {"value": "equals"})),
    "expect_column_to_exist": Mapped("`schema` with `required`", on_columns.exists, "`column_index` is left out."),
    "expect_table_columns_to_match_set": Mapped("`schema` with `required`, `exact`", on_columns.column_set),
    "expect_table_columns_to_match_ordered_list": Mapped(
        "`schema` with `required`, `exact`, `ordered`", on_columns.ordered_list
    ),
    "expect_column_values_to_be_of_type": Mapped("`schema` with `types`", on_columns.of_type, TYPES),
    "expect_column_values_to_be_in_type_list": Mapped("`schema` with `types`", on_columns.of_type),
    "expect_column_type_to_be": Mapped("`schema` with `types`", on_columns.of_type),
}

MAPPINGS = ON_ROWS | ON_THE_WHOLE

NO_ORDER = "rows have no order of their own here; write `monotonic` with `order_by`"
NEVER = {
    "expect_column_values_to_be_increasing": NO_ORDER,
    "expect_column_values_to_be_decreasing": NO_ORDER,
    "expect_column_values_to_be_dateutil_parseable": "formats are never guessed here; write `parses_as` with `format`",
    "expect_query_results_to_match_comparison": "it reads another data source; write `equals_ref`, with that as a ref",
}
