"""However its dates are written, a history goes on into the new year."""

import sqlite3
from datetime import UTC, date, datetime, timedelta

import pytest
from support import frame, write

import dq_ops as dq
from dq_ops.model.past import can_be_ordered, time_of

pytestmark = pytest.mark.usefixtures("in_tmp_path")

HALVING = {"type": "relative_change", "max_decrease": 0.5}
SUITE = {"name": "orders", "rules": [dq.Anomaly(name="rows", metric=dq.RowCount(), strategy=HALVING)]}
DAYS = [date(2025, 12, 29) + timedelta(n) for n in range(4)]
ISO = "%Y-%m-%d"


def check(name, rows, partition, **options):
    return dq.check(write(name, "x\n" + "1\n" * rows), SUITE, history="h.db", partition=partition, **options)


@pytest.mark.parametrize(
    ("path", "partition"),
    [
        ("%Y/%B/o_%Y-%m-%d.csv", ISO),
        ("o_%d%b%Y.csv", ISO),
        ("%Y/o_%Y-%m-%d.csv", ISO),
        ("%A/orders%b-%d-%y.csv", ISO),
        ("%Y/%B/batch_%j.csv", ISO),
        ("o_%d%b%Y_%j.csv", ISO),
        ("%Y/W%U/o.csv", ISO),
        ("o.csv", "%d.%m.%Y"),
        ("o_%d%b%Y.csv", "%d%b%Y"),
    ],
)
def test_a_cut_file_on_new_years_day_is_blocked(path, partition):
    for day, rows in zip(DAYS, [100, 100, 100, 3], strict=True):
        report = check(day.strftime(path), rows, day.strftime(partition))
    assert (report.blocked, "going by 3 earlier runs" in report["rows"].expected) == (True, True)
    assert dq.History("h.db").runs()["dataset"].nunique() == 1
    assert len(dq.History("h.db").trends(report, ["rows"], 10)["rows"]) == 3


def test_names_that_are_loaded_side_by_side_stay_apart():
    for day, wanted in [("2026-01-01", "skip"), ("2026-01-02", "pass")]:
        statuses = [check(name, rows, day)["rows"].status for name, rows in [("jan/o.csv", 100), ("april/o.csv", 5)]]
        assert statuses == [wanted] * 2


def test_the_first_numbered_file_of_a_month_follows_the_only_one_of_the_last():
    days = [("Dec2025/b_364.csv", 100, "1"), ("Jan2026/b_365.csv", 3, "2"), ("Jan2026/b_366.csv", 3, "3")]
    assert [check(*day)["rows"].status for day in days] == ["skip", "fail", "fail"]


def test_a_dataset_that_was_named_is_kept():
    check("o.csv", 100, "1", dataset="jan")
    assert check("o.csv", 3, "2", dataset="april")["rows"].status == "skip"


def test_partitions_that_were_stored_in_the_order_of_their_text_are_reordered():
    check("o.csv", 100, "31.12.2025")
    with sqlite3.connect("h.db") as database:
        database.execute("UPDATE dq_runs SET sort_key = '0231.0212.042025', partition_at = NULL")
    assert check("o.csv", 100, "30.12.2025")["rows"].status == "skip"
    assert dq.History("h.db").runs()["partition"].tolist() == ["30.12.2025", "31.12.2025"]


@pytest.mark.parametrize("text", ["1.2.2026", "01FEB2026", "Sun, February 1st 2026", "2026-Feb-01|eu", "Feb-2026"])
def test_a_date_with_one_reading_is_a_time(text):
    assert time_of(text) == datetime(2026, 2, 1, tzinfo=UTC)


def test_which_partitions_can_be_ordered():
    refused = ["01/02/2026", "12-31-2025", "12.31.2025", "31.12.25", "1/2/26", "31122025", "12/2025", "Q4-2025"]
    refused += ["Dec31", "31Dec25", "Monday", "December", "run_31.12.2025", "31/12/2025|eu", "31.12.2025 06:00"]
    taken = ["7", "b10", "1.2.3", "2025/12/31", "2025.12.31.06", "2025-W52", "2025-Q4", "market_1", "1767225600"]
    taken += ["manual__2026-01-05T10:11:12+00:00", "0b1e6f51-dec1-4feb-8ccc-000000000001", "2026-01-05|mar"]
    assert [text for text in refused + taken if can_be_ordered(text)] == taken


def test_only_a_rule_that_goes_by_the_past_refuses_a_partition():
    with pytest.raises(dq.DataError, match="year first"):
        check("o.csv", 1, "01/02/2026")
    assert dq.check(frame(x=[1]), [dq.NotNull(column="x")], history="h.db", partition="01/02/2026").status == "pass"
