"""The report, waivers, and metrics with no verdict."""

import pickle
from datetime import UTC, datetime

import pandas as pd
import pytest
from support import ROOT

import dq_ops as dq

DATA = pd.DataFrame({"a": [1, None, 3, 4], "b": ["CANARY", "y", "y", None]})
SUITE = {
    "name": "orders",
    "metadata": {"owner": "sales", "status": "raw"},
    "rules": [
        {"rule": "not_null", "for_each": ["a", "b"]},
        {"rule": "in_set", "column": "b", "values": ["y"], "severity": "warn"},
        {"rule": "mean", "column": "a", "max": 3},
    ],
}


@pytest.fixture(scope="module")
def report():
    return dq.check(DATA, SUITE, partition="2026-01-01", run_id="r1")


def test_only_the_report_itself_holds_cell_values(report):
    with pytest.raises(dq.BlockedError) as raised:
        report.raise_if_blocked()
    assert "not_null_a: 1 of 4 rows failed (pass rate 75%); expected a value" in str(raised.value)
    assert "CANARY" in report.to_json()
    shown = [raised.value, repr(raised.value), report, repr(report), repr(report.results), report.brief()]
    assert "CANARY" not in " ".join(map(str, [*shown, report.to_pandas().to_csv(), report.without_samples().to_json()]))
    assert pickle.loads(pickle.dumps(raised.value)).report == report


def test_a_report_cannot_be_mistaken_for_a_pass(report):
    with pytest.raises(TypeError, match=r"report\.blocked"):
        bool(report)


def test_the_flat_table_and_its_summaries(report):
    table = report.to_pandas()
    assert table[["name", "status", "owner", "metadata_status"]].values.tolist()[1] == [
        "not_null_b",
        "fail",
        "sales",
        "raw",
    ]
    by_dimension = report.summary().set_index("dimension")
    assert by_dimension.loc["completeness", ["rules", "evaluated", "failed", "pass_rate"]].tolist() == [3, 8, 2, 0.75]
    assert report.summary(by="column").set_index("column").loc["b", "pass_rate"] == 5 / 7


def test_a_saved_report_reads_back(report, tmp_path):
    report.write(path := tmp_path / "new/report.json")
    assert dq.Report.read(path) == report
    path.write_text(report.to_json()[:-20])
    with pytest.raises(dq.DataError, match="not a report"):
        dq.Report.read(path)


def test_a_report_of_format_1_opens_whole():
    path = ROOT / "tests/stored/report-1.json"
    assert dq.Report.read(path).to_json() == path.read_text()


@pytest.mark.parametrize(
    ("change", "blocked"),
    [
        ({}, False),
        ({"rule": "not_null_a"}, True),
        ({"partition": "2026-01-02"}, True),
        ({"expires": datetime(2020, 1, 1, tzinfo=UTC)}, True),
    ],
)
def test_a_waiver_holds_for_its_rule_partition_and_time(change, blocked):
    suite = [dq.NotNull(name="filled", for_each=["a", "b"])]
    waiver = dq.Waiver(**{"rule": "filled", "partition": "2026-01-01", "reason": "known", "by": "on-call"} | change)
    report = dq.check(DATA, suite, partition="2026-01-01", now="2019-01-01", waivers=[waiver])
    assert (report.blocked, report.results[0].status, report.bad_row_count) == (blocked, "fail", 2)
    assert report.status == ("fail" if blocked else "warn")


def test_a_rule_that_could_not_run_is_not_waived():
    waiver = dq.Waiver(rule="not_null_typo", reason="known", by="on-call")
    assert dq.check(DATA, [dq.NotNull(column="typo")], waivers=[waiver]).blocked


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="did you mean 'refs'"):
        dq.check(DATA, SUITE, ref={})


def test_measure(engine):
    data = engine.load({"x": ["1", "2", "2", "10", "NA"]})
    metrics = [
        {"rule": "quantile", "column": "x", "q": [0.25, 0.5]},
        {"rule": "histogram", "column": "x", "limit": 1},
        dq.Histogram(name="ranges", column="x", bins=3),
        dq.MaxValue(column="x"),
        dq.Mean(name="of_nothing", column="x", where="x > 99"),
    ]
    assert dq.measure(data, metrics, {"missing_values": ["NA"]}) == {
        "quantile_x_p25": 1.75,
        "quantile_x_p50": 2,
        "histogram_x": {"2": 2},
        "ranges": {(1, 4): 3, (4, 7): 0, (7, 10): 1},
        "max_value_x": 10,
        "of_nothing": None,
    }
    with pytest.raises(dq.RuleError, match="mean_x: 1 of its values are unreadable"):
        dq.measure(data, dq.Mean(column="x"))


@pytest.mark.parametrize("name", ["pandas", "file", "spark"])
def test_flatten(name, engines):
    parents = [{"age": 40, "children": [{"age": 7}, {"age": 9}]}, {"age": 30, "children": []}]
    flat = dq.flatten(engines(name).load({"parent": parents}), ["parent.age", "parent.children[*].age"])
    assert list(flat.columns) == ["parent.age", "parent.children[*].age"]
    assert sorted(map(tuple, flat.collect() if name == "spark" else flat.values)) == [(40, 7), (40, 9)]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:p@ss/w@host:5432/db", "postgresql://host:5432/db"),
        ("https://host:8080/a@b.csv?token=secret", "https://host:8080/a@b.csv"),
        ("s3://conn@bucket/part-?.csv", "s3://bucket/part-?.csv"),
        ("abfss://box@account.dfs.core.windows.net/a", "abfss://box@account.dfs.core.windows.net/a"),
    ],
)
def test_a_dataset_is_named_without_its_secrets(url, shown):
    assert dq.check(DATA, SUITE, dataset=url).dataset == shown


def test_a_query_counts_in_no_pass_rate():
    report = dq.check(DATA, [dq.Query(sql="SELECT * FROM data", dimension="completeness"), dq.NotNull(column="a")])
    assert report.summary()[["rules_failed", "pass_rate"]].values.tolist() == [[2, 0.75]]


@pytest.mark.parametrize(
    ("data", "target"), [("in/a.json", "in/../in/a.json"), ("in", "in/a.json"), ("in/*", "./in/a.json")]
)
def test_a_report_never_replaces_the_data(tmp_path, monkeypatch, data, target):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (file := tmp_path / "in/a.json").write_text('{"x": 1}')
    with pytest.raises(dq.SuiteError, match="would overwrite the data"):
        dq.check(data, [dq.NotNull(column="x")], report_to=target)
    assert file.read_text() == '{"x": 1}'
