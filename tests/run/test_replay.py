"""The way back from quarantine, on folders."""

import json
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

BAD = "_dq_bad/good"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def suite(lowest=0, *more, **keys):
    rules = [{"rule": "in_range", "name": "low", "column": "x", "min": lowest}, *more]
    return {"max_bad_rate": 1, "rules": rules, **keys}


def table(*xs, **more):
    return pa.table({"x": list(xs), **more})


def rows(folder, columns="x"):
    ending = "csv" if ".csv" in folder else "parquet"
    found = duckdb.sql(f"SELECT {columns} FROM '{folder.rstrip('/')}/*.{ending}' ORDER BY ALL").fetchall()
    return [row if len(row) > 1 else row[0] for row in found]


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def replay(rules, **more):
    return dq.replay(rules, **{"good_to": "good", "partition": "p"} | more)


@pytest.mark.parametrize("mode", ["replace", "append"])
@pytest.mark.parametrize(("good", "bad"), [("good", None), ("good.csv/", None), ("good", "bad.csv/")])
def test_rows_that_pass_now_join_their_partition_once(good, bad, mode):
    dq.publish(table(1, 2, -1, -2, -30), suite(), good, bad, partition="p", mode=mode)
    dq.publish(table(5, -3), suite(), good, bad, partition="other", mode=mode)
    other = {"rule": "not_in_set", "name": "not_two", "column": "x", "values": [-2]}
    reports = [replay(suite(-10, other), good_to=good, bad_from=bad, mode=mode) for _ in range(2)]

    assert rows(good) == [-1, 1, 2, 5]
    reasons = "dq_failed_rules" if ".csv" in (bad or good) else "array_to_string(dq_failed_rules, ',')"
    assert rows(bad or f"_dq_bad/{good}", f"x, {reasons}") == [(-30, "low"), (-3, "low"), (-2, "not_two")]
    assert [(each.written["good"].added, each.written["bad"].removed) for each in reports] == [(1, 1), (0, 0)]
    assert [(each.blocked, each.row_count, each.bad_row_count) for each in reports] == [(False, 3, 2), (False, 2, 2)]


def test_a_corrected_ref_lets_rows_go_and_an_absent_one_moves_nothing():
    known = suite(0, {"rule": "foreign_key", "column": "x", "ref": "known"})
    dq.publish(table(1, 2, -3), known, "good", partition="p", refs={"known": table(1)})
    before = Path(f"{BAD}/part-dq-p.parquet").read_bytes()
    report = replay(known)
    assert (report.status, report.outputs, Path(f"{BAD}/part-dq-p.parquet").read_bytes()) == ("error", {}, before)
    replay(known, refs={"known": table(1, 2, -3)})
    assert (rows("good"), rows(BAD)) == ([1, 2], [-3])


def test_rules_on_the_table_and_thresholds_neither_block_nor_pass_a_fragment():
    dq.publish(table(1, 2, 3, -1, -20), suite(), "good", partition="p")
    rules = [
        {"rule": "in_range", "column": "x", "min": -5, "max_failed": 10},
        {"rule": "row_count", "min": 5},
        {"rule": "mean", "column": "x", "min": 0},
        {"rule": "anomaly", "metric": {"rule": "row_count"}},
    ]
    report = replay({"max_bad_rate": 0, "rules": rules})
    assert (report.blocked, report["row_count"].status) == (False, "skip")
    assert (rows("good"), rows(BAD)) == ([-1, 1, 2, 3], [-20])
    with pytest.raises(dq.SuiteError, match="`history` works only with"):
        replay(suite(), history="history.db")


@pytest.mark.parametrize(
    "rule",
    [
        {"rule": "z_score", "column": "x", "max": 30},
        {"rule": "monotonic", "column": "x", "order_by": "x"},
        {"rule": "expression", "sql": "x <= avg(x) + 100"},
        {"rule": "in_range", "column": "x", "max": 100, "where": "x < avg(x)"},
        {"rule": "not_suspect", "column": "x"},
    ],
)
def test_a_rule_that_needs_the_whole_load_releases_nothing(rule):
    dq.publish(table(1, 2, -1), suite(), "good", partition="p")
    report = replay(suite(-10, rule | {"name": "across"}))
    assert (rows("good"), rows(BAD, "x, dq_failed_rules")) == ([1, 2], [(-1, ["across"])])
    assert "other rows of the load" in report.explain()
    replay(suite(-10, rule | {"severity": "warn"}))
    assert rows("good") == [-1, 1, 2]


def test_a_rule_of_ones_own_that_asks_for_totals_releases_nothing():
    from dq_ops.sql.aggregates import greatest

    class NearTheTop(dq.RowRule):
        def good(self, column):
            (top,) = column.table.totals(greatest(column.number))
            return column.number > top - 10

    dq.publish(table(100, 101, 1), {"max_bad_rate": 1, "rules": [NearTheTop(column="x")]}, "good", partition="p")
    replay([NearTheTop(column="x")])
    assert (rows("good"), rows(BAD)) == ([100, 101], [1])


@pytest.mark.parametrize(
    "rule", [{"rule": "compare", "column": "x", "op": "<", "other": "y"}, {"rule": "expression", "sql": "x < y"}]
)
def test_unreadable_numbers_do_not_pass_as_text_for_being_alone(rule):
    rules = {"max_bad_rate": 1, "rules": [rule]}
    dq.publish(table("1", "2", "a", y=["5", "6", "b"]), rules, "good", partition="p")
    assert "declare its columns" in replay(rules).explain()
    assert (rows("good"), rows(BAD)) == (["1", "2"], ["a"])


def test_a_duplicate_goes_only_if_it_is_alone_and_the_target_lacks_its_key():
    rules = suite(0, {"rule": "unique", "column": "id"}, columns={"id": {"type": "integer"}})
    Path("in.csv").write_text("x,id\n1,7\n2,8\n3,08\n4,9\n5,9\n-6,10\n")
    dq.publish("in.csv", rules, "good", "bad.csv/", partition="p")
    edit("bad.csv/part-dq-p.csv", '"3","08","unique_id"\n', "")
    edit("bad.csv/part-dq-p.csv", '"-6","10"', '"6","007"')
    report = replay(rules, bad_from="bad.csv/")
    assert (rows("good", "id"), rows("bad.csv/")) == ([7, 8], [4, 5, 6])
    assert "1 row must stay, since the target already has a row with this key" in report.explain()


def test_a_dependency_is_held_against_the_target():
    rules = [{"rule": "functional_dependency", "columns": ["id"], "determines": ["land"]}]
    data = table(1, 2, -1, -2, id=[1, 2, 1, 2], land=["a", "b", "a", "c"])
    dq.publish(data, suite(), "good", partition="p")
    replay(rules)
    assert (rows("good"), rows(BAD)) == ([-1, 1, 2], [-2])


@pytest.mark.parametrize("bad", ["bad", "bad.csv/"])
@pytest.mark.parametrize("good", ["good", None])
def test_the_rows_of_a_blocked_run_stay(good, bad):
    dq.publish(table(1), suite(), "good", partition="p")
    assert dq.publish(table(1, -1), suite() | {"max_bad_rate": 0}, good, bad, partition="p").blocked
    report = replay(suite(-10), bad_from=bad)
    assert (report.blocked, rows("good"), rows(bad)) == (True, [1], [-1])
    dq.publish(table(1, -1), suite(), "good", bad, partition="p")
    replay(suite(-10), bad_from=bad)
    assert rows("good") == [-1, 1]


def test_the_rows_of_another_target_stay():
    dq.publish(table(1, -1), suite(), "theirs", "bad", partition="p")
    with pytest.raises(dq.DataError, match="another `good_to`"):
        replay(suite(-10), bad_from="bad")
    with pytest.raises(dq.SuiteError, match="`good_to` and `bad_from` must differ"):
        replay(suite(-10), good_to="bad", bad_from="bad")


@pytest.mark.parametrize("bad", [None, "bad.csv/"])
def test_a_decimal_comma_is_read_as_it_was(bad):
    number = {"x": {"type": "number"}}
    Path("in.csv").write_text("x;y\n1,5;a\n2,25;b\n3,75;c\n-1,250;d\n-1.250;e\n")
    dq.publish("in.csv", suite(columns=number), "good", bad, partition="p")
    replay(suite(-10, columns=number), bad_from=bad)
    assert rows("good", "x, y") == [(-1.25, "d"), (1.5, "a"), (2.25, "b"), (3.75, "c")]


def test_a_csv_quarantine_of_typed_rows_is_saved_by_a_spreadsheet():
    data = table(1, -2, -3, day=[date(2026, 1, 5)] * 3, tags=[["a"], ["b"], None], note=["", "", None])
    dq.publish(data, suite(), "good", "bad.csv", partition="p")
    saved = '\ufeffx;day;tags;note;dq_failed_rules\r\n2;2026-01-06;"[""b""]";"";low\r\n;;;;\r\n3;soon;;;low\r\n'
    Path("bad.csv").write_text(saved)
    replay(suite(), bad_from="bad.csv")
    assert rows("good", "*") == [(1, date(2026, 1, 5), ["a"], ""), (2, date(2026, 1, 6), ["b"], "")]
    assert pd.read_csv("bad.csv")[["day", "dq_failed_rules"]].to_numpy().tolist() == [["soon", "dq_unfit_for_target"]]


def test_a_csv_quarantine_that_cannot_be_read_shows_no_value():
    dq.publish(table(1, -2), suite(), "good", "bad.csv/", partition="p")
    Path("bad.csv/part-dq-p.csv").write_text("x,dq_failed_rules\nCANARY,1,2\n")
    with pytest.raises(dq.DataError, match="save it as CSV in UTF-8") as raised:
        replay(suite(), bad_from="bad.csv/")
    assert "CANARY" not in str(raised.value)


def test_rows_outside_where_or_the_partition_stay():
    dq.publish(table(1, -1, -2, -3, day=["p", "p", "q", "p"]), suite(), "good", partition="p", partition_column="day")
    replay(suite(-10, where="x <> -3", unselected="keep"))
    assert rows("good") == [-1, 1]
    assert rows(BAD, "x, dq_failed_rules") == [(-3, ["dq_outside_where"]), (-2, ["rows_in_partition"])]


def test_rows_that_the_target_refuses_stay_as_they_were():
    dq.publish(table(1, -1), suite(), "good", partition="p")
    path = f"{BAD}/part-dq-p.parquet"
    pq.write_table(pq.read_table(path).append_column("comment", pa.array(["fine"])), path)
    with pytest.raises(dq.DataError, match="these rows add 'comment'"):
        replay(suite(-10))
    assert (rows("good"), rows(BAD, "x, dq_failed_rules")) == ([1], [(-1, ["low"])])


def test_a_rerun_of_the_load_does_not_double_replayed_rows():
    for mode, expected in [("replace", [1]), ("append", [-1, 1])]:
        dq.publish(table(1, -1), suite(), mode, partition="p", mode=mode)
        replay(suite(-10), good_to=mode)
        dq.publish(table(1, -1), suite(), mode, partition="p", mode=mode)
        assert rows(mode) == expected
        replay(suite(-10), good_to=mode)
        assert rows(mode) == [-1, 1]


def test_equal_rows_that_are_corrected_on_different_days_both_move():
    dq.publish(table(1, -1, -2), suite(), "good.csv/", partition="p")
    for wrong in ("-1", "-2"):
        edit("_dq_bad/good.csv/part-dq-p.csv", wrong, "5")
        replay(suite(), good_to="good.csv/")
    assert rows("good.csv/") == [1, 5, 5]


@pytest.mark.parametrize("good", ["folder", "text.csv/"])
def test_a_quarantine_of_the_first_release(good):
    shutil.copytree(Path(__file__).parents[1] / "stored/published-1", "lake")
    before = rows(f"lake/{good}")
    replay(suite(-10), good_to=f"lake/{good}", partition="2026-01-05")
    assert (rows(f"lake/{good}"), rows(f"lake/_dq_bad/{good}")) == ([-3, *before], [])


def test_a_partition_with_no_bad_rows():
    report = replay(suite())
    assert (report.status, report.written["good"].added, list(Path().iterdir())) == ("pass", 0, [])


def test_the_command_and_what_it_reports(monkeypatch):
    dq.publish(table(1, -1, -20), suite(), "good", partition="p")
    Path("suite.yml").write_text(json.dumps(suite(-10)))
    monkeypatch.setenv("OPENLINEAGE__TRANSPORT", '{"type": "file", "log_file_path": "events", "append": true}')
    command = "replay --suite suite.yml --good-to good --partition p --report-to report.json"
    done = CliRunner().invoke(app, command.split())
    assert (done.exit_code, rows("good")) == (0, [-1, 1])
    assert json.loads(Path("report.json").read_text())["written"]["good"]["added"] == 1
    event = json.loads(Path("events").read_text().splitlines()[-1])
    assert [each["name"] for each in event["inputs"]] == [str(Path(BAD).resolve())]
    assert str(Path("good").resolve()) in [each["name"] for each in event["outputs"]]


@pytest.mark.parametrize("bad", [None, "bad"])
def test_only_the_suite_of_the_load_may_drop_a_rule(bad):
    dq.publish(table(1, -1), suite(name="orders"), "good", bad, partition="p")
    with pytest.raises(dq.SuiteError, match="no blocking rule on rows"):
        replay([dq.RowCount(min=1), dq.NotNull(column="x", severity="warn")], bad_from=bad)
    for _ in range(2):
        report = replay({"name": "volume", "rules": [dq.NotNull(column="x")]}, bad_from=bad)
        assert (rows("good"), "in the suite 'orders'" in report.explain()) == ([1], True)
    replay({"name": "orders", "rules": [dq.NotNull(column="x")]}, bad_from=bad)
    assert rows("good") == [-1, 1]


def test_a_replay_that_finds_nothing_says_where_rows_are():
    for partition, x in [("p", -1), ("q", -2)]:
        dq.publish(table(1, x), suite(), "good", "bad", partition=partition)
    with pytest.raises(dq.DataNotFoundError, match="no quarantine at"):
        replay(suite(-10), bad_from="misspelt")
    assert "give that as `bad_from`" in replay(suite(-10)).notes[0]
    replay(suite(-10), bad_from="bad")
    again = replay(suite(-10), bad_from="bad")
    assert (again.status, again.notes[0].partition("; ")[2]) == ("pass", "it has rows of 'q'")


def test_the_rows_that_still_fail_are_listed():
    dq.publish(table(1, -1, -20), suite(), "good", partition="p")
    replay(suite(-10), failing_to="failing.csv")
    assert pd.read_csv("failing.csv")["x"].tolist() == [-20]
    replay(suite(-10), partition="other", failing_to="failing.csv")
    assert "-20" not in Path("failing.csv").read_text()
