"""Great Expectations' suites. benchmarks/differential holds every mapping to the real tool's verdict."""

import copy
import json
import random

import pyarrow as pa
import pytest

import dq_ops as dq

TABLE = pa.table(
    {
        "n": [1, 2, 2, 4, None],
        "m": [1, 1, None, 3, None],
        "s": ["a", "ab", "b", "it's", None],
        "order": [1.5, 2.5, 3.5, 4.5, 5.5],
        "the day": ["2020-01-01"] * 5,
    }
)
PAIR = {"column_A": "n", "column_B": "m"}
BOTH = {"column_list": ["n", "m"]}


def entry(name, **kwargs):
    return {"type": name if name.startswith("unexpected") else f"expect_{name}", "kwargs": kwargs}


def quantile(share, low, high):
    ranges = {"quantiles": [share], "value_ranges": [[low, high]]}
    return entry("column_quantile_values_to_be_between", column="order", quantile_ranges=ranges)


def query(sql):
    return entry("unexpected_rows_expectation", unexpected_rows_query=sql)


@pytest.fixture
def imported(tmp_path):
    def read(*entries, dialect=None, **keys):
        path = tmp_path / "orders.json"
        path.write_text(json.dumps({"name": "orders", "expectations": entries, **keys}))
        return dq.import_suites(path, dialect=dialect)

    return read


def statuses(imported, entries, table, **keys):
    """Of each expectation, in one run."""
    rules = []
    for position, each in enumerate(entries):
        suites, left_out = imported(each, **keys)
        assert left_out == []
        own = enumerate(suites["orders"].rules)
        rules += [rule.model_copy(update={"name": f"{position}_{number}"}) for number, rule in own]
    results = dq.check(table, dq.Suite(rules=rules, allow_empty=True), refs={"other": TABLE}).results
    assert [result.message for result in results if result.status == "error"] == []
    return [[result for result in results if result.name.startswith(f"{at}_")] for at in range(len(entries))]


# The expectation, and whether it passes TABLE and an empty table.
VERDICTS = [
    (entry("column_values_to_not_be_null", column="n", mostly=0.8), True, True),
    (entry("column_values_to_be_unique", column="n", mostly=0.6), False, True),
    (entry("column_values_to_be_between", column="n", min_value=1, strict_min=True), False, True),
    (entry("column_values_to_be_between", column="the day", max_value={"$PARAMETER": "now()"}), True, True),
    (entry("column_values_to_be_in_set", column="s", value_set=[]), False, True),
    (entry("column_values_to_be_in_set", column="s", value_set=None), True, True),
    (entry("column_value_lengths_to_be_between", column="s", max_value=4, strict_max=True), False, True),
    (entry("column_values_to_match_regex", column="s", regex="[bt]|^a"), True, True),
    (entry("column_values_to_not_match_like_pattern", column="s", like_pattern="a!_", escape="!"), True, True),
    (entry("column_value_z_scores_to_be_less_than", column="order", threshold=1, double_sided=True), False, True),
    (entry("column_values_to_not_be_outliers", column="order"), True, True),
    (entry("column_pair_values_a_to_be_greater_than_b", **PAIR, or_equal=True), False, True),
    (entry("column_pair_values_to_be_equal", **PAIR, ignore_row_if="either_value_is_missing", mostly=0.3), True, True),
    (entry("column_pair_values_to_be_in_set", **PAIR, value_pairs_set=[[1, 1], [2, 1], [4, 3]]), False, True),
    (entry("column_pair_values_to_be_in_set", **PAIR, value_pairs_set=[[1, 1], [2, None]], mostly=0.5), True, True),
    (entry("compound_columns_to_be_unique", **BOTH, ignore_row_if="never"), True, True),
    (entry("multicolumn_sum_to_equal", **BOTH, sum_total=2, mostly=0.3), False, True),
    (entry("select_column_values_to_be_unique_within_record", **BOTH, mostly=0.75), True, True),
    (entry("multicolumn_values_to_be_equal", **BOTH, ignore_row_if="never", mostly=0.4), True, True),
    (entry("column_mean_to_be_between", column="m", min_value=5 / 3, max_value=5 / 3), True, False),
    (entry("column_sum_to_be_between", column="n", min_value=0, max_value=8), False, True),
    (entry("column_max_to_be_between", column="n", max_value=4), True, False),
    (entry("column_unique_value_count_to_be_between", column="n", min_value=3), True, False),
    (entry("column_proportion_of_unique_values_to_be_between", column="m", max_value=2 / 3), True, True),
    (entry("column_most_common_value_to_be_in_set", column="s", value_set=["a", "b"]), False, False),
    (entry("column_most_common_value_to_be_in_set", column="s", value_set=["a"], ties_okay=True), True, False),
    (entry("column_distinct_values_to_equal_set", column="n", value_set=[1, 2, 4]), True, False),
    (quantile(0.3, 2.5, 2.5), True, False),  # linearly it is 2.7
    (quantile(0.625, 4, None), False, False),  # halfway between two values, so the one of even rank
    (entry("table_row_count_to_equal_other_table", other_table_name="other"), True, False),
    (entry("table_columns_to_match_set", column_set=["n"], exact_match=False), True, True),
    (entry("table_columns_to_match_set", column_set=["n"]), False, False),
    (entry("column_values_to_be_in_type_list", column="order", type_list=["LongType", "NUMERIC(9, 2)"]), False, False),
    (entry("column_values_to_be_in_type_list", column="order", type_list=["Int64Dtype", "DOUBLE"]), True, True),
    (entry("column_values_to_be_of_type", column="s", type_="StringType"), True, True),
    (query("SELECT * FROM {batch} WHERE {batch}.n > (SELECT max(m) FROM shop.other)"), False, True),
    (query("WITH counted AS (SELECT count(*) AS c FROM {batch}) SELECT * FROM counted WHERE c = 0"), True, False),
]


@pytest.mark.parametrize(("table", "at"), [(TABLE, 1), (TABLE.slice(0, 0), 2)], ids=["rows", "empty"])
def test_the_verdicts(imported, table, at):
    found = statuses(imported, [case[0] for case in VERDICTS], table)
    passed = [all(result.status != "fail" for result in results) for results in found]
    assert [case[0] for case, ours in zip(VERDICTS, passed, strict=True) if case[at] != ours] == []


def comparison(operator, value):
    return {"type": "comparison", "column": {"name": "n"}, "operator": operator, "parameter": value}


CONDITIONS = [
    ("pandas", "n != 2", 3),
    ("pandas", "~(n > 1) & `the day`.notna()", 2),
    ("pandas", "n == 1 | n == 2 & s == 'b'", 2),
    ("pandas", 's in ["it\'s", "&"] or order > 5', 2),
    ("pandas", "s.str.startswith('a') and s.str.len() > 1", 1),
    ("spark", "n != 2", 2),
    ("spark", 's = "a" OR `order` > 5', 2),
    ("great_expectations", 'col("n") >= 2', 3),
    ("great_expectations", 'col("the day") == date("2020-01-01")', 5),
    ("great_expectations__experimental__", 'col("m").notNull()', 3),
    (None, comparison("NOT_IN", [1, 2]), 2),
    (None, {"type": "or", "conditions": [comparison("==", 1), comparison(">", 2)]}, 2),
    (None, {"type": "column_comparison", "column": {"name": "n"}, "operator": "!=", "other_column": {"name": "m"}}, 2),
    (None, {"type": "pass_through", "pass_through_filter": "m.isnull()"}, 2),
]


def test_a_row_condition_selects_the_rows_that_theirs_does(imported):
    entries = [
        entry("table_row_count_to_be_between", row_condition=condition, condition_parser=parser)
        for parser, condition, _ in CONDITIONS
    ]
    assert [result.value for [result] in statuses(imported, entries, TABLE)] == [rows for *_, rows in CONDITIONS]


def test_in_a_database_a_missing_value_is_not_unequal(imported):
    counting = entry("table_row_count_to_be_between", row_condition=comparison("!=", 2))
    [[result]] = statuses(imported, [counting], TABLE, dialect="postgres")
    assert result.value == 2


def test_severity_and_description_come_over(imported):
    mean = entry("column_mean_to_be_between", column="n", min_value=9)
    suite = imported(mean | {"severity": "warning", "description": "Orders are large."}).suites["orders"]
    assert suite.rules[0].description == "Orders are large."
    assert dq.check(TABLE, suite).status == dq.check(TABLE.slice(0, 0), suite).status == "warn"


def test_parameters_become_params_with_the_suites_values_as_defaults(imported):
    suites, left_out = imported(
        entry("column_values_to_be_between", column="n", max_value={"$PARAMETER": "most"}),
        entry("column_values_to_be_in_set", column="m", value_set={"$PARAMETER": "kinds", "$PARAMETER.kinds": [1, 3]}),
        entry("table_row_count_to_equal", value={"$PARAMETER": "misfit"}),
        suite_parameters={"most": 4, "misfit": "many"},
    )
    assert [each.where.rpartition(" ")[2] for each in left_out] == ["expectations[2]"]
    assert dq.check(TABLE, suites["orders"]).status == "pass"
    report = dq.check(TABLE, suites["orders"], params={"most": 3, "kinds": [1]})
    assert [result.failed for result in report.results if result.status == "fail"] == [1, 1]


def selecting(condition, parser="pandas"):
    return entry("column_values_to_be_null", column="n", row_condition=condition, condition_parser=parser)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (entry("column_values_to_be_increasing", column="n"), "`monotonic` with `order_by`"),
        (entry("column_values_to_be_uniqe", column="n"), "expect_column_values_to_be_unique"),
        (entry("column_values_to_be_unique", column="n", mostley=0.5), "`mostley` has no equivalent"),
        (entry("column_values_to_be_unique", column="n") | {"row_condition": "n > 1"}, "outside `kwargs`"),
        (entry("column_values_to_be_unique"), "no `column`"),
        (entry("column_values_to_match_regex", column="s", regex="a(?=b)"), "lookahead"),
        (entry("column_values_to_be_of_type", column="s", type_="GEOGRAPHY"), "'GEOGRAPHY'"),
        (entry("column_to_exist", column="n", column_index=0), "position"),
        (entry("column_to_exist", column="paid?"), "wildcard"),
        (entry("table_row_count_to_equal", value={"$PARAMETER": "rows * 2"}), "is calculated"),
        (selecting("__import__('os').getcwd()"), "no equivalent"),
        (selecting("n > @limit"), "not in pandas' syntax"),
        (selecting('col("n") > 1 & col("m") > 1', "great_expectations"), "not one test"),
        (query("SELECT * FROM {batch} JOIN shop.data USING (n)"), "two tables"),
    ],
)
def test_what_cannot_come_over_is_listed_and_the_rest_comes(imported, given, why):
    suites, [left_out] = imported(entry("column_to_exist", column="m"), given)
    assert left_out.where.endswith("orders.json, at expectations[1]")
    assert why in left_out.why
    assert len(suites["orders"].rules) == 1
    assert "# Left out: " in suites["orders"].to_yaml()


def test_of_a_project_only_the_suites_are_read(tmp_path):
    old = {"expectation_type": "expect_column_values_to_not_be_null", "kwargs": {"column": "n"}, "meta": {}}
    files = {
        "expectations/old.json": {"expectation_suite_name": "orders", "expectations": [old]},
        "expectations/shop/new.json": {"name": "orders", "expectations": [entry("column_to_exist", column="m")]},
        "checkpoints/nightly.json": {"name": "nightly", "expectation_suite_name": "orders", "validations": []},
        "validations/run.json": {"results": [{"expectation_config": old}], "meta": {"great_expectations_version": "1"}},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    suites, left_out = dq.import_suites(tmp_path)
    kinds = {name: [rule.kind() for rule in suite.rules] for name, suite in suites.items()}
    assert kinds == {"orders": ["not_null"], "expectations/shop/new.json": ["schema"]}
    assert left_out == []


def test_a_mangled_expectation_is_listed_with_its_place_or_gives_a_suite_that_loads(imported, tmp_path):
    chance = random.Random(19)
    junk = [None, True, -1, 1e999, float("nan"), 10**30, "", "{", "a'\0", [], [[]], [None], {}, {"$PARAMETER": "p"}]
    junk += [{"$PARAMETER": "now()"}, {"$PARAMETER": 1}]
    sound = [case[0] for case in VERDICTS] + [selecting(condition, parser) for parser, condition, _ in CONDITIONS]
    entries = [copy.deepcopy(each) for each in sound * 10]
    for mangled in entries:
        holder, key = mangled, chance.choice(["type", "severity", *["kwargs"] * 8])
        while isinstance(holder.get(key) if holder is mangled else holder[key], dict | list) and chance.random() < 0.9:
            if not holder[key]:
                break
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice(junk)

    result = imported(*entries, *junk)

    assert result.checks == len(entries) + len(junk)
    assert all("orders.json, at expectations[" in each.where for each in result.left_out)
    (tmp_path / "saved.yml").write_text(result.suites["orders"].to_yaml(), encoding="utf-8")
    assert len(dq.Suite.from_yaml(tmp_path / "saved.yml").rules) == len(result.suites["orders"].rules)
