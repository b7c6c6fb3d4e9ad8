# Each case runs on every table of dbt.py. Under `tests`, a case is a test as a model declares it.
tests:
  - not_null: {column_name: N}
  - not_null: {column_name: '"Odd Name"'}
  - not_null: {column_name: "coalesce(n, parent)"}
  - not_null: {column_name: n, config: {where: "grp = 'a' or id > 4"}}
  - not_null: {column_name: n, severity: warn}
  - not_null: {column_name: n, config: {error_if: ">2", warn_if: ">=1"}}
  - not_null: {column_name: n, config: {error_if: ">= 3", limit: 2}}
  - not_null: {column_name: n, config: {severity: WARN, warn_if: ">2", error_if: ">100"}}
  - {test_name: unique, column_name: id}
  - unique: {column_name: "grp || '-' || id"}
  - unique: {column_name: n, config: {error_if: ">1"}}
  - unique: {column_name: n, config: {where: "id > 2", error_if: ">1", warn_if: ">1"}}
  - accepted_values: {column_name: grp, arguments: {values: [a, b]}}
  - accepted_values: {column_name: grp, values: [a], config: {error_if: ">1"}}
  - accepted_values: {column_name: id, values: [1, 2, 3, 4, 5, 6]}
  - accepted_values: {column_name: x, values: [0.5, 1, 1.5, 2, 2.5, 3], quote: false}
  - accepted_values: {column_name: flag, values: [true]}
  - accepted_values: {column_name: s, values: [ab1, ab2, ab3, ab4, ab5, ab6, "it''s", null]}
  - accepted_values: {column_name: upper(grp), values: ["'A'", "'B'"], quote: false}
  - relationships: {column_name: parent, to: ref('other'), field: id}
  - relationships: {column_name: parent, to: "source('raw', 'other')", field: id, config: {error_if: ">1"}}
  - relationships: {column_name: parent + 0, to: ref('other'), field: abs(id)}

  - dbt_utils.accepted_range: {column_name: n, min_value: 10, max_value: 60}
  - dbt_utils.accepted_range: {column_name: n, min_value: "0", inclusive: false}
  - dbt_utils.accepted_range: {column_name: lo, max_value: hi, config: {error_if: ">1"}}
  - dbt_utils.accepted_range: {column_name: d, min_value: "'2020-01-01'", max_value: current_date}
  - dbt_utils.accepted_range: {column_name: n, max_value: "{{ 60 }}"}
  - dbt_utils.at_least_one: {column_name: n}
  - dbt_utils.at_least_one: {column_name: n, config: {where: "id > 5"}}
  - dbt_utils.at_least_one: {column_name: n, group_by_columns: [grp]}
  - dbt_utils.cardinality_equality: {column_name: grp, to: ref('other'), field: grp}
  - dbt_utils.equal_rowcount: {compare_model: ref('other')}
  - dbt_utils.equal_rowcount: {compare_model: ref('other'), config: {error_if: ">1"}}
  - dbt_utils.equal_rowcount: {compare_model: ref('other'), group_by_columns: [grp]}
  - dbt_utils.fewer_rows_than: {compare_model: ref('other')}
  - dbt_utils.equality: {compare_model: ref('other')}
  - dbt_utils.equality: {compare_model: ref('other'), compare_columns: [grp, flag]}
  - dbt_utils.expression_is_true: {expression: lo < hi}
  - dbt_utils.expression_is_true: {column_name: n, expression: ">= 10", config: {error_if: ">1"}}
  - dbt_utils.expression_is_true: {expression: "case when grp = 'a' then n > 0 end"}
  - dbt_utils.expression_is_true: {expression: "100 / nullif(n, 0) > 0 and s is not null"}
  - dbt_utils.expression_is_true: {expression: "n <= (select max(n) from {{ ref('other') }})"}
  - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: lo, upper_bound_column: hi}
  - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: lo, upper_bound_column: hi, gaps: not_allowed, zero_length_range_allowed: true}
  - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: lo, upper_bound_column: hi, gaps: required, partition_by: grp}
  - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: lo, upper_bound_column: "coalesce(hi, 99)", partition_by: "grp, flag"}
  - dbt_utils.mutually_exclusive_ranges: {lower_bound_column: lo, upper_bound_column: hi, config: {error_if: ">2"}}
  - dbt_utils.not_accepted_values: {column_name: grp, values: [c, A]}
  - dbt_utils.not_accepted_values: {column_name: n, values: [0, -5], quote: false, config: {error_if: ">1"}}
  - dbt_utils.not_constant: {column_name: n}
  - dbt_utils.not_constant: {column_name: n, group_by_columns: [grp]}
  - dbt_utils.not_empty_string: {column_name: s}
  - dbt_utils.not_empty_string: {column_name: s, trim_whitespace: false}
  - dbt_utils.not_null_proportion: {column_name: n, at_least: 0.75}
  - dbt_utils.not_null_proportion: {column_name: n, at_least: 0.1, at_most: 0.75}
  - dbt_utils.not_null_proportion: {column_name: n, at_least: 0.9, group_by_columns: [grp], config: {error_if: ">1"}}
  - dbt_utils.recency: {field: ts, datepart: hour, interval: 12}
  - dbt_utils.recency: {field: d, datepart: day, interval: 1}
  - dbt_utils.recency: {field: ts, datepart: month, interval: 1, ignore_time_component: true, group_by_columns: [grp]}
  - dbt_utils.relationships_where: {column_name: parent, to: ref('other'), field: id, from_condition: "grp = 'a'", to_condition: id < 6}
  - dbt_utils.relationships_where: {column_name: n / 10, to: ref('other'), field: id, from_condition: "id = 1 or id = 2"}
  - dbt_utils.sequential_values: {column_name: id}
  - dbt_utils.sequential_values: {column_name: n, interval: 20, group_by_columns: [grp], config: {error_if: ">1"}}
  - dbt_utils.sequential_values: {column_name: id, config: {error_if: ">2"}}
  - dbt_utils.sequential_values: {column_name: d, datepart: day}
  - dbt_utils.sequential_values: {column_name: d, datepart: month}
  - dbt_utils.unique_combination_of_columns: {combination_of_columns: [grp, n]}
  - dbt_utils.unique_combination_of_columns: {combination_of_columns: [grp, Odd Name], quote_columns: true, config: {error_if: ">1"}}

  - dbt_expectations.expect_column_values_to_be_null: {column_name: n, row_condition: id > 5}
  - dbt_expectations.expect_column_values_to_not_be_null: {column_name: n, row_condition: id > 1, config: {where: "grp = 'a' or grp = 'b'"}}
  - dbt_expectations.expect_column_values_to_be_unique: {column_name: n}
  - dbt_expectations.expect_column_values_to_be_unique: {column_name: n, row_condition: "grp = 'a' or id = 1"}
  - dbt_expectations.expect_column_values_to_be_unique: {column_name: n, row_condition: "id = 1 or grp = 'a'"}
  - dbt_expectations.expect_column_values_to_be_between: {column_name: x, min_value: 0.5, max_value: 3}
  - dbt_expectations.expect_column_values_to_be_between: {column_name: x, min_value: 0.5, strictly: true}
  - dbt_expectations.expect_column_values_to_be_in_set: {column_name: grp, value_set: [a, b]}
  - dbt_expectations.expect_column_values_to_be_in_set: {column_name: id, value_set: [1, 2, 3, 4, 5], quote_values: false, config: {error_if: ">1"}}
  - dbt_expectations.expect_column_values_to_not_be_in_set: {column_name: grp, value_set: [c]}
  - dbt_expectations.expect_column_values_to_not_be_in_set: {column_name: grp, value_set: [c, c], config: {error_if: ">2"}}
  - dbt_expectations.expect_column_values_to_be_increasing: {column_name: n}
  - dbt_expectations.expect_column_values_to_be_increasing: {column_name: n, sort_column: place, strictly: false}
  - dbt_expectations.expect_column_values_to_be_increasing: {column_name: n, sort_column: place, step: 20, group_by: [grp]}
  - dbt_expectations.expect_column_values_to_be_decreasing: {column_name: n, sort_column: place}
  - dbt_expectations.expect_column_values_to_have_consistent_casing: {column_name: grp}
  - dbt_expectations.expect_column_values_to_have_consistent_casing: {column_name: grp, display_inconsistent_columns: true}
  - dbt_expectations.expect_column_value_lengths_to_be_between: {column_name: s, min_value: 1, max_value: 3}
  - dbt_expectations.expect_column_value_lengths_to_be_between: {column_name: s, min_value: 2, strictly: true}
  - dbt_expectations.expect_column_value_lengths_to_equal: {column_name: s, value: 3}
  - dbt_expectations.expect_column_values_to_match_regex: {column_name: s, regex: 'b\d'}
  - dbt_expectations.expect_column_values_to_match_regex: {column_name: s, regex: "^AB.$", flags: i, is_raw: true}
  - dbt_expectations.expect_column_values_to_match_regex_list: {column_name: s, regex_list: ["[1-3]", "[4-6]"]}
  - dbt_expectations.expect_column_values_to_match_regex_list: {column_name: s, regex_list: [a, '\d$'], match_on: all}
  - dbt_expectations.expect_column_values_to_not_match_regex: {column_name: s, regex: '\s'}
  - dbt_expectations.expect_column_values_to_not_match_regex_list: {column_name: s, regex_list: [b, X]}
  - dbt_expectations.expect_column_values_to_not_match_regex_list: {column_name: s, regex_list: [X, "''"], match_on: all}
  - dbt_expectations.expect_column_values_to_match_like_pattern: {column_name: s, like_pattern: ab_}
  - dbt_expectations.expect_column_values_to_match_like_pattern_list: {column_name: s, like_pattern_list: [a%, " %"]}
  - dbt_expectations.expect_column_values_to_not_match_like_pattern: {column_name: s, like_pattern: X%}
  - dbt_expectations.expect_column_values_to_not_match_like_pattern_list: {column_name: s, like_pattern_list: [X%, "%b%"]}
  - dbt_expectations.expect_column_values_to_not_match_like_pattern_list: {column_name: s, like_pattern_list: [X%, " %"], match_on: all}
  - dbt_expectations.expect_column_distinct_values_to_be_in_set: {column_name: grp, value_set: [a, b], config: {error_if: ">1"}}
  - dbt_expectations.expect_column_distinct_values_to_contain_set: {column_name: grp, value_set: [a, b]}
  - dbt_expectations.expect_column_distinct_values_to_equal_set: {column_name: grp, value_set: [a, b]}
  - dbt_expectations.expect_column_distinct_count_to_equal: {column_name: grp, value: 2}
  - dbt_expectations.expect_column_distinct_count_to_be_greater_than: {column_name: n, value: 2, group_by: [grp]}
  - dbt_expectations.expect_column_distinct_count_to_be_less_than: {column_name: grp, value: 3}
  - dbt_expectations.expect_column_unique_value_count_to_be_between: {column_name: n, min_value: 2, max_value: 6, row_condition: id > 1}
  - dbt_expectations.expect_column_proportion_of_unique_values_to_be_between: {column_name: n, min_value: 0.9}
  - dbt_expectations.expect_column_proportion_of_unique_values_to_be_between: {column_name: grp, max_value: 0.5}
  - dbt_expectations.expect_column_proportion_of_unique_values_to_be_between: {column_name: n, max_value: 0.9, group_by: [grp]}
  - dbt_expectations.expect_column_mean_to_be_between: {column_name: n, min_value: 35, max_value: 35}
  - dbt_expectations.expect_column_mean_to_be_between: {column_name: n, min_value: 20, group_by: [grp], config: {error_if: ">1"}}
  - dbt_expectations.expect_column_median_to_be_between: {column_name: n, min_value: 30, max_value: 40, strictly: true}
  - dbt_expectations.expect_column_min_to_be_between: {column_name: n, min_value: 10, group_by: [grp]}
  - dbt_expectations.expect_column_max_to_be_between: {column_name: x, max_value: 3}
  - dbt_expectations.expect_column_max_to_be_between: {column_name: d, min_value: "'2020-01-01'"}
  - dbt_expectations.expect_column_sum_to_be_between: {column_name: n, min_value: 200, row_condition: id < 7}
  - dbt_expectations.expect_column_stdev_to_be_between: {column_name: n, min_value: 18, max_value: 19}
  - dbt_expectations.expect_column_quantile_values_to_be_between: {column_name: n, quantile: 0.9, min_value: 54, max_value: 56}
  - dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B: {column_A: hi, column_B: lo}
  - dbt_expectations.expect_column_pair_values_A_to_be_greater_than_B: {column_A: current_date, column_B: d, or_equal: true}
  - dbt_expectations.expect_column_pair_values_to_be_equal: {column_A: id, column_B: parent}
  - dbt_expectations.expect_compound_columns_to_be_unique: {column_list: [grp, n]}
  - dbt_expectations.expect_compound_columns_to_be_unique: {column_list: [grp, n], ignore_row_if: any_value_is_missing}
  - dbt_expectations.expect_compound_columns_to_be_unique: {column_list: [grp, n], ignore_row_if: any_value_is_missing, row_condition: id < 5 or id > 7}
  - dbt_expectations.expect_multicolumn_sum_to_equal: {column_list: [id, n], sum_total: 231}
  - dbt_expectations.expect_multicolumn_sum_to_equal: {column_list: [id], sum_total: parent, group_by: [grp]}
  - dbt_expectations.expect_row_values_to_have_recent_data: {column_name: ts, datepart: day, interval: 1}
  - dbt_expectations.expect_row_values_to_have_recent_data: {column_name: ts, datepart: hour, interval: 3}
  - dbt_expectations.expect_row_values_to_have_recent_data: {column_name: ts, datepart: day, interval: 1, row_condition: id < 7 or id = 7}
  - dbt_expectations.expect_table_row_count_to_be_between: {min_value: 1, max_value: 6}
  - dbt_expectations.expect_table_row_count_to_equal: {value: 3, group_by: [grp]}
  - dbt_expectations.expect_table_row_count_to_equal_other_table: {compare_model: ref('other'), row_condition: id > 1}
  - dbt_expectations.expect_table_row_count_to_equal_other_table: {compare_model: ref('other'), group_by: [grp]}
  - dbt_expectations.expect_table_row_count_to_equal_other_table_times_factor: {compare_model: ref('other'), factor: 2, compare_row_condition: id > 3}
  - dbt_expectations.expect_column_to_exist: {column_name: EXTRA}
  - dbt_expectations.expect_column_values_to_be_of_type: {column_name: place, column_type: bigint}
  - dbt_expectations.expect_column_values_to_be_of_type: {column_name: extra, column_type: bigint}
  - dbt_expectations.expect_column_values_to_be_in_type_list: {column_name: place, column_type_list: [integer, bigint]}
  - dbt_expectations.expect_table_columns_to_contain_set: {column_list: [id, extra]}
  - dbt_expectations.expect_table_columns_to_not_contain_set: {column_list: [extra, secret]}
  - dbt_expectations.expect_table_columns_to_match_set: {column_list: [place, id, grp, n, x, s, flag, ts, d, lo, hi, parent, odd name]}
  - dbt_expectations.expect_table_columns_to_match_ordered_list: {column_list: [id, grp, n, x, s, flag, ts, d, lo, hi, parent, odd name, place]}
  - dbt_expectations.expect_table_column_count_to_be_between: {min_value: 1, max_value: 13}
  - dbt_expectations.expect_table_column_count_to_be_between: {min_value: 14, max_value: 0}
  - dbt_expectations.expect_table_column_count_to_equal: {value: 13}

# TABLE stands for the name of the model.
singular:
  - select * from {{ ref('TABLE') }} where n < 0
  - "{{ config(severity='warn') }} select count(*) from {{ ref('TABLE') }} having count(*) < 2"
  - >
    {{ config(error_if='>1') }}
    with data as (select * from {{ ref('TABLE') }}), other as (select * from {{ source('raw', 'other') }})
    select other.id from other left join data on data.id = other.id where data.id is null

# The constraints of a model with an enforced contract, whose columns are id, grp, n and place.
constraints:
  contract: []
  not_null: [{type: not_null, column: n}]
  unique: [{type: unique, columns: [grp, n]}]
  primary_key: [{type: primary_key, columns: [grp, id]}]
  check: [{type: check, expression: n > 0}]
  foreign_key: [{type: foreign_key, columns: [id], to: "source('raw', 'keys')", to_columns: [id]}]

freshness:
  - {warn_after: {count: 2, period: hour}, error_after: {count: 1, period: day}}
  - {error_after: {count: 7, period: day}, filter: "grp = 'a'"}
