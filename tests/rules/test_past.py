"""A rule that goes by the past never switches itself off in silence, and the past is what really happened."""

import json
import sqlite3
from pathlib import Path

import fsspec
import pytest
from support import ROOT, frame, query, write

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")

HALVING = {"type": "relative_change", "max_decrease": 0.5}
SUITE = {"name": "orders", "rules": [dq.Anomaly(name="rows", metric=dq.RowCount(), strategy=HALVING)]}


def status(name, rows, partition):
    return dq.check(write(name, "x\n" + "1\n" * rows), SUITE, history="h.db", partition=partition)["rows"].status


def entries():
    runs = dq.History("h.db").runs()
    return [(Path(run.dataset).name, run.partition, run.status) for run in runs.itertuples()]


@pytest.mark.parametrize(
    "rule",
    [dq.Anomaly(metric=dq.RowCount()), dq.Distribution(column="x", max=1), dq.ResemblesHistory()],
    ids=lambda rule: rule.kind(),
)
def test_a_blocking_rule_with_no_past_to_go_by_is_a_warning(rule):
    report = dq.check(frame(x=[1]), [rule, dq.NotNull(column="x")], history="h.db")
    assert (report.status, "too little past" in str(report)) == ("warn", True)
    assert dq.History("h.db").report("suite").status == "warn"

    only_warns = rule.model_copy(update={"severity": "warn"})
    assert dq.check(frame(x=[1]), [only_warns, dq.NotNull(column="x")], history="new.db").status == "pass"


@pytest.mark.parametrize(
    "pattern",
    [
        "batch_000{n}.csv",
        "run={n}/data.csv",
        "store_7/orders_2026010{n}_0000{n}.csv",
        "part-0b1e6f5{n}-aaaa-4bbb-8ccc-00000000000{n}.csv",
        "team-1/2026-01-0{n}/a.csv",
    ],
)
@pytest.mark.parametrize("partition", ["2026-01-0{n}", "{n}"])
@pytest.mark.slow
def test_numbered_files_share_a_history(pattern, partition):
    days = [(pattern.format(n=n), rows, partition.format(n=n)) for n, rows in enumerate([100, 100, 100, 3], 1)]
    assert [status(*day) for day in days] == ["skip", "pass", "pass", "fail"]
    assert dq.History("h.db").runs()["dataset"].nunique() == 1


def test_a_file_that_is_sent_again_under_the_next_number_is_judged_too():
    days = [("b1.csv", 100, "1"), ("b2.csv", 3, "2"), ("b3.csv", 4, "2"), ("b4.csv", 100, "2"), ("b5.csv", 3, "2")]
    assert [status(*day) for day in days] == ["skip", "fail", "fail", "pass", "fail"]
    assert entries() == [("b*.csv", "1", "warn"), ("b*.csv", "2", "pass"), ("b5.csv", "2", "fail")]


@pytest.mark.slow
def test_names_that_come_back_each_day_keep_histories_of_their_own():
    sizes = {"store_1.csv": 100, "store_2.csv": 10}
    for day, wanted in [("2026-01-01", "skip"), ("2026-01-02", "pass")]:
        assert [status(name, rows, day) for name, rows in sizes.items()] == [wanted] * 2
    assert [status("store_3.csv", 1, "2026-01-03"), status("store_1.csv", 10, "2026-01-03")] == ["skip", "fail"]


def test_a_name_that_comes_back_takes_its_entries_out_of_the_series():
    days = [("s1.csv", 10, "a"), ("s2.csv", 100, "b"), ("s1.csv", 10, "c"), ("s2.csv", 10, "d")]
    assert [status(*day) for day in days] == ["skip", "pass", "pass", "fail"]


def test_the_numbered_files_of_the_first_release_are_carried_over():
    with sqlite3.connect("h.db") as database:
        database.executescript((ROOT / "tests/stored/history-1-numbered.sql").read_text())
    fsspec.filesystem("memory").pipe("/in/batch_0004.csv", b"x\n1\n")
    report = dq.check("memory://in/batch_0004.csv", SUITE, history="h.db", partition="2026-01-04")
    assert (report.blocked, "going by 3 earlier runs" in report["rows"].expected) == (True, True)
    assert len(dq.History("h.db").trends(report, ["rows"], 10)["rows"]) == 3


def test_the_snapshots_of_the_first_release_still_fit_their_data():
    snapshots = json.loads((ROOT / "tests/stored/snapshots-1.json").read_text())
    rules = [dq.Distribution(column=name, snapshot=snapshot, max=0) for name, snapshot in snapshots.items()]
    assert dq.check(frame(n=[1, 2, 2, 3], s=list("aabc")), rules).status == "pass"
    assert [result.status for result in dq.check(frame(n=[3], s=["c"]), rules).results[:2]] == ["fail", "fail"]


@pytest.mark.parametrize("fault", [{"good_to": "file/out"}, {"report_to": "file/report.json"}])
def test_a_run_that_failed_late_is_no_pass_and_no_baseline(fault):
    def publish(rows, day, **options):
        return dq.publish(frame(x=range(rows)), SUITE, **{"good_to": "out", **options}, history="h.db", partition=day)

    publish(100, "2026-01-01")
    Path("file").touch()
    with pytest.raises(dq.DqError):
        publish(55, "2026-01-02", **fault)
    assert dq.History("h.db").report("orders").status == "error"
    assert publish(30, "2026-01-03").blocked


@pytest.mark.parametrize("body", [None, 'x\n"1\n'])
def test_a_file_that_cannot_be_read_is_an_error_in_its_series(body):
    status("2026-01-01.csv", 5, "2026-01-01")
    with pytest.raises(dq.DataError):
        dq.check(
            write("2026-01-02.csv", body) if body else "2026-01-02.csv", SUITE, history="h.db", partition="2026-01-02"
        )
    assert entries() == [("*.csv", "2026-01-01", "warn"), ("*.csv", "2026-01-02", "error")]
    assert "2026-01-02.csv" in dq.History("h.db").overview().datasets[0].problems[0].message


def test_a_table_that_is_gone_is_an_error_in_its_series(postgres):
    query(postgres, "CREATE TABLE soon_gone AS SELECT 1 AS x")
    dq.check(dq.SqlTable("soon_gone", postgres), SUITE, history="h.db", partition="1")
    query(postgres, "DROP TABLE soon_gone")
    with pytest.raises(dq.DataNotFoundError):
        dq.check(dq.SqlTable("soon_gone", postgres), SUITE, history="h.db", partition="2")
    assert entries() == [("postgres.public.soon_gone", "1", "warn"), ("postgres.public.soon_gone", "2", "error")]


def test_a_tables_first_state_is_a_warning():
    statuses = [dq.check(frame(x=[n]), [dq.Unique(column="x")], states="st", partition=str(n)).status for n in (1, 2)]
    assert statuses == ["warn", "pass"]


@pytest.mark.parametrize("partition", ["a", "b"])
@pytest.mark.parametrize(("name", "dataset"), [("refunds", None), ("orders", "refunds")])
def test_states_belong_to_one_table(name, dataset, partition):
    rules = [dq.Sum(column="x", min=100)]
    dq.check(frame(x=[500]), {"name": "orders", "rules": rules}, states="st", partition="a", dataset="orders")
    with pytest.raises(dq.DataError, match="holds the states of the dataset 'orders'"):
        dq.check(frame(x=[100]), {"name": name, "rules": rules}, states="st", partition=partition, dataset=dataset)


def test_a_dataset_that_names_its_partition_is_one_table():
    for day in ("2026-01-01", "2026-01-02"):
        report = dq.check(frame(x=[1]), [dq.RowCount(min=1)], states="st", partition=day, dataset=f"s3://lake/o/{day}")
    assert report.row_count == 2
