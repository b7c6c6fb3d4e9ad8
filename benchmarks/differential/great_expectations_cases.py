"""The tables and the expectations of great_expectations_check.py. Each expectation is run on each table."""

import random

TYPES = {"n": "float64", "m": "float64", "s": "object", "the day": "object", "j": "object", "t": "datetime64[ns]"}
PARAMS = {"low": 2, "letters": ["a", "ab", "b"]}
POOLS = {
    "n": [None, -1, 0, 1, 1, 2, 2, 2.5, 3, 40],
    "m": [None, 0, 1, 2, 3],
    "s": [None, "", "a", "a", "ab", "b", "x1", "é_", "it's", "5%"],
    "the day": [None, "2026-01-31", "2026-1-5", "2026-02-30", "31/01/2026", "09:30"],
    "j": [None, '{"a": 1}', '{"a": "x"}', "[]", "{"],
    "t": [None, "2020-01-01 00:00:00", "2020-06-01 12:00:00", "2200-01-01 00:00:00"],
}


def table(rows, **columns):
    return {name: columns.get(name, [pool[1]] * rows) for name, pool in POOLS.items()}


def tables():
    chance = random.Random(19)
    fixed = {
        "tidy": table(3, n=[1, 2, 3], m=[2, 1, 0], s=["a", "ab", "b"]),
        "alike": table(2, n=[2, 2], m=[2, 2], s=["a", "a"], **{"the day": ["09:30", None]}),
        "sixths": table(6, n=[1, 2, 3, 4, 5, 5], m=[1, 1, 1, 1, 1, None], s=["a"] * 4 + ["b"] * 2),
        "far": table(9, n=[1, 1, 1, 2, 2, 2, 1, 2, 90]),
        "one": table(1, n=[3], m=[1], s=["b"]),
        "missing": {name: [None, None] for name in POOLS},
        "empty": table(0),
    }
    for rows in (3, 4, 5, 7):
        fixed[f"random{rows}"] = {name: chance.choices(pool, k=rows) for name, pool in POOLS.items()}
    return fixed


def case(name, engine="pandas", only=None, **kwargs):
    """`only` is the one version that has it."""
    kind = name if name.startswith("unexpected") else f"expect_{name}"
    return {"type": kind, "kwargs": kwargs, "engine": engine, "only": only}


def on_values():
    for mostly in (1, 0.5, 5 / 6):
        yield case("column_values_to_not_be_null", column="m", mostly=mostly)
        yield case("column_values_to_be_null", column="m", mostly=mostly)
        yield case("column_values_to_be_unique", column="n", mostly=mostly)
        yield case("column_values_to_be_between", column="n", min_value=1, max_value=3, mostly=mostly)
        yield case("column_values_to_be_in_set", column="s", value_set=["a", "b", None], mostly=mostly)
    yield case("column_values_to_be_between", column="n", min_value=1, strict_min=True)
    yield case("column_values_to_be_between", column="n", max_value=3, strict_max=True)
    yield case("column_values_to_be_between", column="n", min_value={"$PARAMETER": "low"})
    yield case("column_values_to_be_between", column="t", max_value={"$PARAMETER": "now() - timedelta(days=1)"})
    yield case("column_values_to_be_between", column="t", max_value="2020-06-01")
    yield case("column_values_to_be_in_set", column="n", value_set=[1, 2, 3])
    yield case("column_values_to_be_in_set", column="s", value_set={"$PARAMETER": "letters"})
    yield case("column_values_to_be_in_set", column="s", value_set=[], only="0.18")
    yield case("column_values_to_not_be_in_set", column="s", value_set=["", "ab"])
    yield case("column_values_to_not_be_in_set", column="s", value_set={"$PARAMETER": "letters"})
    yield case("column_value_lengths_to_be_between", column="s", min_value=1, max_value=2)
    yield case("column_value_lengths_to_be_between", column="s", min_value=0, max_value=2, strict_max=True)
    yield case("column_value_lengths_to_be_between", column="s", min_value=0, strict_min=True)
    yield case("column_value_lengths_to_be_between", column="s", max_value={"$PARAMETER": "low"})
    yield case("column_value_lengths_to_equal", column="s", value=1)
    for regex in ("b", "^[ab]+$", "(?i)^A", r"\d|a"):
        yield case("column_values_to_match_regex", column="s", regex=regex)
        yield case("column_values_to_not_match_regex", column="s", regex=regex)
    for match_on in ("any", "all"):
        yield case("column_values_to_match_regex_list", column="s", regex_list=["a", "^.$"], match_on=match_on)
        likes = {"like_pattern_list": ["a%", "_"], "match_on": match_on}
        yield case("column_values_to_match_like_pattern_list", "sqlite", column="s", **likes)
    yield case("column_values_to_not_match_regex_list", column="s", regex_list=["x", "b$"])
    yield case("column_values_to_match_like_pattern", "sqlite", column="s", like_pattern="a%")
    yield case("column_values_to_not_match_like_pattern", "sqlite", column="s", like_pattern="%b")
    yield case("column_values_to_not_match_like_pattern", "sqlite", "1", column="s", like_pattern="_!%", escape="!")
    yield case("column_values_to_not_match_like_pattern_list", "sqlite", column="s", like_pattern_list=["%b", "x_"])
    for format in ("%Y-%m-%d", "%d/%m/%Y", "%H:%M"):
        yield case("column_values_to_match_strftime_format", column="the day", strftime_format=format)
    yield case("column_values_to_be_json_parseable", column="j")
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}}
    yield case("column_values_to_match_json_schema", column="j", json_schema=schema)
    for threshold, both in ((1, True), (1, False), (-2, True), (0.7, False)):
        yield case("column_value_z_scores_to_be_less_than", column="n", threshold=threshold, double_sided=both)
    for method, multiplier in (("iqr", 1.5), ("iqr", 0.5), ("std", 1), ("std", 2)):
        yield case("column_values_to_not_be_outliers", only="1", column="n", method=method, multiplier=multiplier)


def on_several():
    for mostly in (1, 0.6):
        for ignored in ("both_values_are_missing", "either_value_is_missing", "neither"):
            pair = {"column_A": "n", "column_B": "m", "ignore_row_if": ignored, "mostly": mostly}
            yield case("column_pair_values_to_be_equal", **pair)
            yield case("column_pair_values_a_to_be_greater_than_b", **pair)
            yield case("column_pair_values_a_to_be_greater_than_b", **pair, or_equal=True)
            pairs = [[n, m] for n in range(6) for m in range(3)]
            yield case("column_pair_values_to_be_in_set", **pair, value_pairs_set=pairs)
            yield case("column_pair_values_to_be_in_set", **pair, value_pairs_set=[*pairs, [5, None], [None, None]])
        for ignored in ("all_values_are_missing", "any_value_is_missing", "never"):
            several = {"column_list": ["n", "m"], "ignore_row_if": ignored, "mostly": mostly}
            yield case("multicolumn_sum_to_equal", **several, sum_total=3)
            yield case("multicolumn_values_to_be_equal", only="1", **several)
            yield case("select_column_values_to_be_unique_within_record", **several)
            if mostly == 1 or ignored != "never":
                yield case("compound_columns_to_be_unique", **several)


def on_metrics():
    limits = [
        {"min_value": 1, "max_value": 2},
        {"min_value": 0, "max_value": 6, "strict_max": True},
        {"min_value": 1, "strict_min": True},
        {"max_value": 1},
    ]
    for metric in ("min", "max", "mean", "median", "stdev", "sum", "unique_value_count"):
        for bounds in [*limits, {}]:
            yield case(f"column_{metric}_to_be_between", column="n", **bounds)
    yield case("column_mean_to_be_between", column="n", min_value=20 / 6, max_value=20 / 6)
    yield case("column_mean_to_be_between", column="n", min_value={"$PARAMETER": "low"})
    yield case("column_max_to_be_between", column="t", max_value="2020-06-01 12:00:00")
    yield case("column_max_to_be_between", column="t", min_value={"$PARAMETER": "now()"})
    for bounds in (
        {"min_value": 5 / 6, "max_value": 5 / 6},
        {"max_value": 0.5},
        {"min_value": 0.5, "strict_min": True},
    ):
        yield case("column_proportion_of_unique_values_to_be_between", column="n", **bounds)
        yield case("column_proportion_of_non_null_values_to_be_between", only="1", column="m", **bounds)
    for values in (["a"], ["a", "b"], ["a", "ab", "b"]):
        for relation in ("be_in", "contain", "equal"):
            yield case(f"column_distinct_values_to_{relation}_set", column="s", value_set=values)
        for ties in (True, False):
            yield case("column_most_common_value_to_be_in_set", column="s", value_set=values, ties_okay=ties)
    for method in (False, "linear", "lower", "higher"):
        for shares, ranges in (([0.25], [[1.00005, 1.5]]), ([0.5, 1], [[3, None], [None, 5]]), ([0.75], [[None, 2.5]])):
            given = {"quantile_ranges": {"quantiles": shares, "value_ranges": ranges}, "allow_relative_error": method}
            yield case("column_quantile_values_to_be_between", column="n", **given)
    for threshold in (0.01, 0.5):
        partition = {"values": ["a", "b"], "weights": [0.7, 0.3]}
        yield case("column_kl_divergence_to_be_less_than", column="s", partition_object=partition, threshold=threshold)


def on_tables():
    yield case("table_row_count_to_be_between", min_value=1, max_value=3)
    yield case("table_row_count_to_be_between", max_value=3, strict_max=True)
    yield case("table_row_count_to_equal", value=3)
    yield case("table_row_count_to_equal_other_table", "sqlite", other_table_name="other")
    for query in (
        "SELECT * FROM {batch} WHERE n > 2",
        "SELECT s FROM {batch} GROUP BY s HAVING count(*) > 1",
        "SELECT * FROM (SELECT count(*) AS c FROM {batch}) AS counted WHERE c < 2",
        "SELECT * FROM {batch} WHERE CAST(n AS INTEGER) / 2 > (SELECT min(n) FROM main.other)",
    ):
        yield case("unexpected_rows_expectation", "sqlite", "1", unexpected_rows_query=query)
    names = list(POOLS)
    yield case("table_column_count_to_be_between", max_value=6, strict_max=True, only="0.18")
    for count in (5, 6):
        yield case("table_column_count_to_equal", value=count)
        yield case("table_column_count_to_be_between", min_value=1, max_value=count)
    for column in ("the day", "absent"):
        yield case("column_to_exist", column=column)
    for columns in (names, names[::-1], names[1:], [*names, "absent"]):
        yield case("table_columns_to_match_ordered_list", column_list=columns)
        yield case("table_columns_to_match_set", column_set=columns)
        yield case("table_columns_to_match_set", column_set=columns, exact_match=False)
    for column in ("n", "t"):
        for name in ("float64", "int64", "datetime64", "bool"):
            yield case("column_values_to_be_of_type", column=column, type_=name)
            yield case("column_type_to_be", only="1", column=column, type_=name)
        for names in (["int", "FLOAT", "float64", "DoubleType"], ["INTEGER", "int64", "LongType", "DECIMAL"]):
            yield case("column_values_to_be_in_type_list", column=column, type_list=names)
    for name in ("str", "object"):
        yield case("column_values_to_be_of_type", column="s", type_=name)
    for name in ("REAL", "TEXT"):
        yield case("column_values_to_be_of_type", "sqlite", column="n", type_=name)


def with_conditions():
    """A row count shows whether the condition selects as many rows as theirs."""
    conditions = [
        {"row_condition": text, "condition_parser": "pandas"}
        for text in (
            "n != 1",
            "n > 1 & m < 2 | s == 'a'",
            "~(n >= 2) and not s in ['b', \"it's\"]",
            "`the day`.notnull() & 1 <= n < 3",
            "n != m",
            "s.isna() | s.isin(['a', '&'])",
            "s not in ('a', 'b')",
            "n + m * 2 > 3 or n.between(-1, 0)",
        )
    ]
    own = ['col("n")>1', 'col("s") == "a"', 'col("m").notNull()', 'col("n") != 1']
    conditions += [{"row_condition": text, "condition_parser": "great_expectations", "only": "1"} for text in own]
    for text in own:
        parser = "great_expectations__experimental__"
        conditions.append({"row_condition": text, "condition_parser": parser, "only": "0.18", "engine": "sqlite"})
    n, m = {"name": "n"}, {"name": "m"}
    absent = {"type": "nullity", "column": m, "is_null": True}
    others = {"type": "comparison", "column": n, "operator": "NOT_IN", "parameter": [1, 2]}
    unlike = {"type": "column_comparison", "column": n, "operator": "!=", "other_column": m}
    either = {"type": "or", "conditions": [absent, {"type": "and", "conditions": [others, unlike]}]}
    conditions += [{"row_condition": each, "only": "1"} for each in (absent, others, unlike, either)]
    for condition in conditions:
        for most in (0, 2):
            yield case("table_row_count_to_be_between", max_value=most, **condition)
        yield case("column_values_to_not_be_null", column="s", mostly=0.7, **condition)
    over_one = {"row_condition": "n > 1", "condition_parser": "pandas"}
    yield case("column_values_to_be_unique", column="s", **over_one)
    yield case("column_mean_to_be_between", column="m", min_value=1, **over_one)
    yield case("column_sum_to_be_between", column="m", max_value=3, **over_one)
    yield case("column_most_common_value_to_be_in_set", column="s", value_set=["a", "b"], **over_one)
    yield case("column_pair_values_to_be_equal", column_A="n", column_B="m", **over_one)
    yield case("column_value_z_scores_to_be_less_than", column="n", threshold=1, double_sided=True, **over_one)


def cases(version):
    every = [*on_values(), *on_several(), *on_metrics(), *on_tables(), *with_conditions()]
    return [each | {"id": str(number)} for number, each in enumerate(every) if each["only"] in (None, version)]
