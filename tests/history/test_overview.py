"""The state of each dataset, and its page."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import duckdb
import pandas as pd
import pytest
from support import free_port
from support.browser import chromium

import dq_ops as dq
from dq_ops.history.rhythm import Load, Rhythm
from dq_ops.integration import Options, Origin
from dq_ops.integration.alerts import record_failure, unchecked
from dq_ops.integration.running import run

GOOD, BAD = pd.DataFrame({"x": ["ok"]}), pd.DataFrame({"x": ["CANARY"]})
RULE = {"rule": "in_set", "name": "known", "column": "x", "values": ["ok"], "group_by": "x"}
SUITE = {"name": "orders", "owner": "sales", "runbook": "https://wiki.example/orders", "rules": [RULE]}
WAIVER = {"rule": "known", "by": "ana", "reason": "a new code"}
HOUR = timedelta(hours=1)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def states(url, **how):
    return [(each.state, each.partition) for each in dq.History(url, **how).overview().datasets]


def fill(url, dataset, slots, data=GOOD):
    """A run for each partition, checked six hours after its time."""
    report, history = dq.check(data, SUITE), dq.History(url)
    for slot in slots:
        history.save(
            report.model_copy(update={"partition": slot.isoformat(), "checked_at": slot + 6 * HOUR}), dataset, {}
        )


def test_a_blocked_partition_shows_until_it_is_run_again(url):
    dq.check(BAD, SUITE, history=url, partition="2026-01-01")
    fill(url, "orders", pd.date_range("2026-01-02", periods=31, tz=UTC))
    (state,) = dq.History(url).overview(limit=2, now=at("2026-02-02")).datasets
    assert (state.state, state.partition, [point.status for point in state.runs]) == (
        "blocked",
        "2026-01-01",
        ["pass"] * 2,
    )
    assert (state.owner, state.problems[0].name) == ("sales", "known") and "CANARY" not in state.model_dump_json()
    dq.check(GOOD, SUITE, history=url, partition="2026-01-01")
    assert dq.History(url).overview(now=at("2026-02-02")).datasets[0].state == "passed"


def test_without_partitions_the_last_run_counts(url):
    found = []
    for data in (BAD, GOOD, BAD):
        dq.check(data, SUITE, history=url)
        found += [state for state, _ in states(url)]
    assert found == ["blocked", "passed", "blocked"]


@pytest.mark.parametrize("fault", ["data", "suite", "target", "report", "report_to", "alert_to", "keyword"])
def test_a_run_that_raises_has_failed_to_run(tmp_path, monkeypatch, fault):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "suite.yml").write_text(dq.Suite(**SUITE).to_yaml())
    for day in (1, 2):
        GOOD.to_csv(f"2026-01-0{day}.csv")
    usual = {"history": "h.db", "good_to": "good"}
    dq.publish("2026-01-01.csv", "suite.yml", partition="2026-01-01", **usual)

    if fault == "data":
        (tmp_path / "2026-01-02.csv").unlink()
    if fault == "suite":
        (tmp_path / "suite.yml").write_text("rules: [")
    faults = {
        "target": {"good_to": dq.SqlTable("t", f"postgresql://me:CANARY@127.0.0.1:{free_port()}/db")},
        "report": {"report_to": "file/report.json"},
        "report_to": {"report_to": "report.doc"},
        "alert_to": {"alert_to": "smtp://me:CANARY@127.0.0.1"},
        "keyword": {"mode": "merge"},
    }
    with pytest.raises(dq.DqError):
        dq.publish("2026-01-02.csv", "suite.yml", partition="2026-01-02", **usual | faults.get(fault, {}))
    (state,) = dq.History("h.db").overview().datasets
    assert (state.state, state.partition, state.owner) == ("failed", "2026-01-02", "sales")
    assert b"CANARY" not in (tmp_path / "h.db").read_bytes()


def test_a_delta_table_that_is_gone_keeps_its_place(tmp_path):
    table, history = f"delta:{tmp_path}/table", tmp_path / "h.db"
    dq.publish(GOOD, SUITE, good_to=table, partition="1")
    dq.check(table, SUITE, history=history, partition="1")
    (tmp_path / "table").rename(tmp_path / "gone")
    with pytest.raises(dq.DqError):
        dq.check(table, SUITE, history=history, partition="2")
    assert states(history) == [("failed", "2")]


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_table_whose_database_is_gone_keeps_its_place(tmp_path, kind):
    file, history = tmp_path / "shop.db", tmp_path / "h.db"
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[kind].connect(str(file))) as connection:
        connection.execute("CREATE TABLE orders AS SELECT 'ok' AS x")
    table = dq.SqlTable("orders", f"{kind}:///{file}")
    dq.check(table, SUITE, history=history, partition="1")
    file.unlink()
    with pytest.raises(dq.DqError):
        dq.check(table, SUITE, history=history, partition="2")
    assert states(history) == [("failed", "2")]


def test_a_step_that_fails_outside_the_run_is_filed_with_its_dataset(url):
    def fail(partition, run_id):
        report = unchecked(
            "no Connection", None, "suite.yml", Options(dataset="dag.gate", partition=partition, run_id=run_id)
        )
        record_failure(url, report, origin, pytest.fail)

    def check(data, partition, run_id):
        run("check", data, SUITE, {"history": url, "partition": partition, "run_id": run_id}, origin=origin)

    origin = Origin("dag", "gate")
    fail("1", "a")
    assert states(url) == [("failed", "1")]
    check(GOOD, "1", "a")
    assert states(url) == [("passed", "1")]
    fail("2", "b")
    (state,) = dq.History(url).overview().datasets
    assert (state.state, state.suite, state.owner, state.origin) == ("failed", "orders", "sales", origin)
    check(BAD, "2", "b")
    fail("2", "b")
    assert states(url) == [("blocked", "2")]


@pytest.mark.parametrize(("unwritten", "band"), [(False, (2, None)), (True, (1, None))])
def test_a_pass_that_was_never_written_leaves_the_baseline(tmp_path, unwritten, band):
    suite = [dq.Anomaly(name="rows", metric=dq.RowCount(), strategy={"type": "absolute_change", "max_decrease": 0})]

    def check(rows):
        keywords = {"history": tmp_path / "h.db", "partition": rows, "run_id": rows}
        return run("check", pd.concat([GOOD] * rows), suite, keywords, origin=origin).report

    origin = Origin("asset", "gate")
    check(1)
    check(2)
    failure = unchecked("the write failed", None, None, Options(partition="2", run_id="2"))
    record_failure(tmp_path / "h.db", failure, origin, pytest.fail, unwritten)
    assert check(3)["rows"].band == band


def test_each_pipeline_sees_only_its_own(url):
    waived = {"history": url, "partition": "2", "waivers": WAIVER | {"expires": "2100-01-01"}}
    run("check", BAD, SUITE, {"history": url, "partition": "1"}, origin=Origin("their's %s", "gate"))
    run("check", BAD, SUITE, waived, origin=Origin("their's %s", "gate"))
    dq.check(GOOD, SUITE, history=url, partition="3")
    last = run("check", GOOD, SUITE, {"history": url, "partition": "4"}, origin=Origin("ours", "gate")).report

    ours = dq.History(url, pipelines=["ours"])
    (state,) = ours.overview().datasets
    assert (state.state, [point.partition for point in state.runs], state.waivers) == ("passed", ["4"], [])
    assert [point.partition for point in ours.trends(last, ["not_empty"], 9)["not_empty"]] == ["3"]
    assert states(url, pipelines=["their's %s"]) == [("blocked", "1")]
    assert states(url, pipelines=[]) == []


def test_open_waivers(url):
    def listed(now):
        return [use.by for use in dq.History(url).overview(now=at(now)).datasets[0].waivers]

    for partition in "12":
        dq.check(BAD, SUITE, history=url, partition=partition, waivers=WAIVER | {"expires": "2100-01-01"})
    dq.check(BAD, SUITE, history=url, partition="3", waivers=WAIVER | {"by": "bo"})
    assert (listed("2099-12-31"), listed("2100-01-02")) == (["ana", "bo"], ["bo"])
    dq.check(GOOD, SUITE, history=url, partition="4")
    assert listed("2099-12-31") == ["ana"]


def next_weekday(slot):
    return slot + pd.offsets.BDay() + 6 * HOUR


OFFICE_HOURS = pd.date_range("2026-03-16", "2026-04-11", freq="h", tz="Europe/Berlin")  # the clocks change on 29 March
SCHEDULES = {
    "daily": (pd.date_range("2026-01-05", periods=40, tz=UTC), lambda slot: slot + 30 * HOUR),
    "weekdays": (pd.bdate_range("2026-01-05", periods=40, tz=UTC), lambda slot: slot + 6 * HOUR),
    "weekdays in Tokyo": (pd.bdate_range("2026-01-05", periods=40, tz="Asia/Tokyo"), lambda slot: slot + 6 * HOUR),
    "Friday's comes on Monday": (pd.bdate_range("2026-01-05", periods=40, tz=UTC), next_weekday),
    "the weekend's come on Monday": (pd.date_range("2026-01-05", periods=40, tz=UTC), next_weekday),
    "Sunday to Thursday": (
        pd.bdate_range("2026-01-04", periods=40, freq="C", weekmask="Sun Mon Tue Wed Thu", tz=UTC),
        lambda slot: slot + HOUR,
    ),
    "office hours": ([h for h in OFFICE_HOURS if h.weekday() < 5 and 9 <= h.hour < 18][16:], lambda slot: slot + HOUR),
    "weekly": (pd.date_range("2026-01-05", periods=12, freq="7D", tz=UTC), lambda slot: slot + HOUR),
    "monthly": (
        pd.date_range("2026-01-01", periods=14, freq="MS", tz=UTC),
        lambda slot: slot + pd.offsets.MonthBegin(),
    ),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_load_on_time_is_never_overdue_and_a_missing_one_soon_is(name):
    slots, arrival = SCHEDULES[name]
    loads = [Load(*(each.tz_convert(UTC).to_pydatetime() for each in (slot, arrival(slot)))) for slot in slots]
    most = {"office hours": 3, "weekly": 72, "monthly": 144}.get(name, 12) * HOUR
    for count in range(4, len(loads)):
        margin = Rhythm(loads[:count]).deadline() - loads[count].checked_at
        assert margin > timedelta(0), loads[count]
        is_end_of_day = name == "office hours" and slots[count].hour >= 16
        if loads[count - 1].slot - loads[0].slot > timedelta(days=8) and not is_end_of_day:
            assert margin <= most, loads[count]


def test_overdue_on_the_overview(tmp_path):
    def overdue(now):
        return [each.dataset for each in dq.History(url).overview(now=at(now)).datasets if each.state == "overdue"]

    url = tmp_path / "h.db"
    fill(url, "daily", pd.date_range("2026-01-05", "2026-01-16", tz=UTC))  # to a Friday
    fill(url, "weekdays", pd.bdate_range("2026-01-05", "2026-01-16", tz=UTC))
    fill(url, "hours", [h for h in pd.date_range("2026-01-09", "2026-01-17", freq="3h", tz=UTC) if h.weekday() < 5])
    fill(url, "new", pd.date_range("2026-01-05", periods=3, tz=UTC))
    fill(url, "tries", pd.date_range("2026-01-05 10:00:00.5", periods=9, freq="min", tz=UTC))
    assert overdue("2026-01-17 12:00") == []
    assert overdue("2026-01-19 05:00") == ["daily"]
    assert overdue("2026-01-19 19:00") == ["daily", "hours", "weekdays"]


def test_the_page_has_the_worst_first_and_can_be_searched(tmp_path):
    def search(words):
        browser.ask("document.querySelector('#search').select()")
        browser.call("Input.insertText", text=words)
        return [
            name for name in browser.each("section", "e.checkVisibility() && e.querySelector('h3').textContent") if name
        ]

    url = tmp_path / "h.db"
    fill(url, "late", pd.date_range("2026-01-05", periods=9, tz=UTC))
    dq.check(GOOD, SUITE | {"name": "a", "owner": "Ops", "runbook": "javascript:1"}, history=url)
    dq.check(BAD, SUITE | {"name": "b"}, history=url, waivers=WAIVER)
    dq.check(BAD, SUITE | {"name": "z"}, history=url)
    with pytest.raises(dq.DataNotFoundError):
        dq.check(tmp_path / "absent.csv", SUITE | {"name": "y"}, history=url)
    dq.History(url).overview().write(tmp_path / "overview.html")

    with chromium(tmp_path / "chromium") as browser:
        browser.open(tmp_path / "overview.html")
        assert browser.each("h1") == ["3 of 5 datasets need attention"]
        assert browser.each("h3") == ["blocked z", "failed to run y", "overdue orders", "warned b", "passed a"]
        assert browser.each(".waiver small") == ["By ana, with no end: a new code"]
        assert set(browser.each("a", "e.href")) == {"https://wiki.example/orders"}
        assert search("OPS passed") == ["passed a"]
        assert search("known sales") == ["blocked z", "warned b"]
        assert browser.each("#found") == ["2 of 5"] and browser.heard("Log.entryAdded") == []


def test_the_console_shows_no_partition_for_a_run_that_had_none(tmp_path):
    history = tmp_path / "history.db"
    report = dq.check(pd.DataFrame({"x": [1]}), [dq.NotNull(column="x")], history=history, dataset="plain")
    dq.check(pd.DataFrame({"x": [1]}), [dq.NotNull(column="x")], history=history, dataset="daily", partition="monday")
    shown = dq.History(history).overview().render("console")
    assert "monday" in shown
    assert report.partition not in shown
