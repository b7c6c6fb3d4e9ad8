"""Bounds that each run supplies."""

import json
from datetime import timedelta

import jsonschema
import pandas as pd
import pytest

import dq_ops as dq
from dq_ops.suite.json_schema import suite_schema

NOW = "2026-03-10T12:00:00Z"
DATA = pd.DataFrame(
    {
        "n": [1, 2, 3, 40],
        "code": ["a", "bb", "ccc", "dddd"],
        "at": pd.to_datetime(["2026-03-01 00:00", "2026-03-05 00:00", "2026-03-08 00:00", "2026-03-09 12:00"]),
        "took": pd.to_timedelta(["1h", "2h", "3h", "30h"]),
    }
)
P = {"param": "p"}
# A rule, a value with which it just passes, and one with which it just fails.
BOUNDS = [
    ({"rule": "row_count", "min": P}, 4, 5),
    ({"rule": "row_count", "equals": P}, 4, 3),
    ({"rule": "mean", "column": "n", "lt": P}, 11.6, 11.5),
    ({"rule": "max_value", "column": "at", "min": P}, "2026-03-09", "2026-03-10"),
    ({"rule": "in_range", "column": "n", "min": 0, "max": P}, 40, 39),
    ({"rule": "in_range", "column": "took", "max": P}, "30h", "1d"),
    ({"rule": "in_range", "column": "n", "max": 3, "min_pass_rate": P}, 0.75, 0.76),
    ({"rule": "in_range", "column": "n", "max": 3, "max_failed": P}, 1, 0),
    ({"rule": "length", "column": "code", "max": P}, 4, 3),
    ({"rule": "z_score", "column": "n", "max": P}, 1.5, 1.4),
    ({"rule": "freshness", "column": "at", "max_age": P}, "24h", "23h"),
    ({"rule": "time_window", "column": "at", "start": P, "end": "0d"}, "-10d", "-9d"),
    ({"rule": "query", "sql": "SELECT n FROM data WHERE n > 2", "max_failed": P}, 2, 1),
    ({"rule": "equals_ref", "ref": "r", "match_on": "code", "column": "n", "tolerance": P}, 2, 1),
    ({"rule": "latency", "ref": "r", "column": "at", "max_lag": P}, "1h", "59m"),
]
REFS = {"r": DATA.assign(n=DATA.n + 2, at=DATA["at"] + timedelta(hours=1))}


def first(rule, **params):
    return dq.check(DATA, [rule], params=params, now=NOW, refs=REFS).results[0]


@pytest.mark.parametrize(("rule", "passing", "failing"), BOUNDS)
def test_a_param_acts_as_the_value_written_in_its_place(rule, passing, failing):
    for value, status in ((passing, "pass"), (failing, "fail")):
        written = {key: value if given == P else given for key, given in rule.items()}
        result = first(rule, p=str(value))
        assert result.status == status
        assert result == first(written)
    missing = first(rule)
    assert (missing.status, missing.blocks) == ("error", True)
    assert "the param 'p' has no value" in missing.message
    assert ":p" in missing.expected


def test_suites_with_params_can_be_written_out_and_suit_the_json_schema(tmp_path):
    rules = [{**rule, "name": f"rule_{number}"} for number, (rule, _, _) in enumerate(BOUNDS)]
    given = {"name": "s", "params": {"other": [1, 2], "ds": "x"}, "max_bad_rate": P, "rules": rules}
    validator = jsonschema.Draft202012Validator(suite_schema())
    validator.validate(given | {"extends": ["base.yml"]})
    assert not validator.is_valid({"rules": [{"rule": "row_count", "min": {"parm": "p"}}]})
    suite = dq.as_suite(given)
    (tmp_path / "s.yml").write_text(suite.to_yaml())
    assert dq.Suite.from_yaml(tmp_path / "s.yml") == suite


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "has no value"),
        ("", "`max` is '', from the param 'p': '' is not a number"),
        ("None", "is not a number"),
        ("{{ ds }}", "is not a number"),
        (True, "is not a number"),
        (float("nan"), "is not a number"),
        ("99999999999999w", "is not a number"),
        ([5], "must be a single value"),
        ({"param": "q"}, "must be a single value"),
        ("-1", "`max` is -1, from the param 'p': no value can be >= 0 and <= -1"),
        ("2026-01-01", "the bounds must all be numbers"),
    ],
)
def test_a_param_that_does_not_fit_blocks_and_lets_no_row_load(value, message):
    rules = [dq.InRange(column="n", min=0, max=dq.Param("p")), dq.NotNull(column="n")]
    with pytest.raises(dq.BlockedError) as blocked:
        dq.split(DATA, rules, params={"p": value})
    assert [result.status for result in blocked.value.report.results[:2]] == ["error", "pass"]
    assert message in blocked.value.report.results[0].message


def test_the_run_replaces_the_suites_defaults_in_bounds_and_in_sql():
    suite = {
        "params": {"least": 3, "top": 3},
        "where": "n <= :top",
        "rules": [{"rule": "row_count", "min": {"param": "least"}}],
    }
    by_default = dq.check(DATA, suite)
    assert (by_default.status, by_default.row_count, by_default.results[0].expected) == ("pass", 3, ">= 3")
    replaced = dq.check(DATA, suite, params={"top": "2", "least": None})
    assert (replaced.blocked, replaced.row_count) == (True, 2)
    assert replaced.suite_hash == by_default.suite_hash == dq.as_suite(suite).hash
    unlike = dq.check(DATA, suite, params={"leastest": 9, "unrelated": 1})
    assert unlike.notes == ["the suite has no param 'leastest', so its defaults were used; did you mean 'least'?"]


@pytest.mark.parametrize("slip", ["laest", "LEAST", "leas", "leastt"])
def test_a_misspelt_param_does_not_leave_the_default_to_pass_the_run(slip):
    suite = {"params": {"least": 1}, "rules": [{"rule": "row_count", "min": {"param": "least"}}]}
    for verb in (dq.check, dq.split, dq.failing_rows):
        with pytest.raises(dq.SuiteError, match=f"no param '{slip}'; did you mean 'least'"):
            verb(DATA, suite, params={slip: 9})
    assert dq.check(DATA, suite, params={slip: 9, "least": 1}).status == "pass"


def test_max_bad_rate_takes_a_param():
    suite = {"max_bad_rate": P, "rules": [{"rule": "in_range", "column": "n", "max": 3}]}
    found = [dq.check(DATA, suite, params={"p": value})["bad_rate"] for value in ("0.25", "0.2", "25", None)]
    assert [result.status for result in found] == ["pass", "fail", "error", "error"]
    assert found[0].expected == "at most 25% bad rows"


def test_a_default_that_does_not_fit_is_found_when_the_suite_loads(tmp_path):
    path = tmp_path / "s.yml"
    path.write_text("params: {p: many}\nrules:\n  - {rule: row_count, min: {param: p}}\n")
    with pytest.raises(dq.SuiteError, match="line 3: with the suite's own `params`, `min` is 'many'"):
        dq.Suite.from_yaml(path)


def test_a_waiver_goes_by_the_bound_of_the_run():
    rules = [dq.RowCount(min=dq.Param("p"))]
    waiver = {"rule": "row_count", "by": "ana", "reason": "holiday", "up_to": 3}
    assert not dq.check(DATA, rules, params={"p": 9}, waivers=[waiver]).blocked
    assert dq.check(DATA[:2], rules, params={"p": 9}, waivers=[waiver]).blocked


def test_a_history_goes_on_when_a_param_changes(tmp_path):
    rule = {"rule": "anomaly", "metric": {"rule": "in_range", "column": "n", "max": P}, "min_history": 3}
    statuses = [
        dq.check(DATA, [rule], params={"p": 100 + day}, history=tmp_path / "h.db", partition=f"2026-03-0{day}")
        .results[0]
        .status
        for day in range(1, 6)
    ]
    assert statuses == ["skip", "skip", "skip", "pass", "pass"]


def test_stored_states_serve_any_threshold_but_only_the_bound_that_they_counted(tmp_path):
    rules = [dq.RowCount(min=dq.Param("rows")), dq.InRange(column="n", max=dq.Param("top"))]
    dq.store_state(DATA, rules, states=tmp_path, partition="a", params={"rows": 1, "top": 40})
    same = dq.check(DATA[:3], rules, states=tmp_path, partition="b", params={"rows": 7, "top": 40})
    assert [result.status for result in same.results[:2]] == ["pass", "pass"]
    lower = dq.check(DATA[:3], rules, states=tmp_path, partition="b", params={"rows": 7, "top": 3})
    assert lower["in_range_n"].blocks


def test_a_scan_and_a_measure_take_params():
    rule = {"rule": "in_range", "name": "small", "column": "n", "max": P}
    scan = dq.scan(DATA, suite={"params": {"p": 3}, "rules": [rule]})
    assert "<= 3" in json.dumps(scan.model_dump(mode="json"))
    assert dq.measure(DATA, {"rule": "max_value", "column": "n", "min": P}, params={"p": 1}) == {"max_value_n": 40}
