"""The store, on SQLite and on PostgreSQL."""

import json
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from support import ROOT, free_port
from support.histories import sql

import dq_ops as dq
from dq_ops.history import migrations

DATA = pd.DataFrame({"x": ["CANARY", None]})
CHANGE = dq.Anomaly(name="rows", metric=dq.RowCount(), strategy={"type": "absolute_change", "max_decrease": 0})
SUITE = {"name": "orders", "rules": [CHANGE, dq.IsNull(column="x", max_failed=5)]}

WRITERS = """
import os, signal, sys
import pandas as pd, sqlalchemy as sa, dq_ops as dq

url, count, fatal = sys.argv[1], int(sys.argv[2]), sys.argv[3]
report = dq.check(pd.DataFrame({"x": [1]}), [dq.NotNull(column="x")])

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith(fatal):
        os.kill(os.getpid(), signal.SIGKILL)

History = dq.History
for writer in range(count):
    if os.fork() == 0:
        for partition in (f"{writer}-a", "shared", f"{writer}-b"):
            History(url).save(report.model_copy(update={"partition": partition}), "d", {})
        os._exit(0)
print(sorted({os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(count)}))
"""


def writers(url, count, fatal="never"):
    done = subprocess.run([sys.executable, "-c", WRITERS, url, str(count), fatal], capture_output=True, text=True)
    return done.stdout.strip() + done.stderr


def test_a_rerun_replaces_its_entry_and_the_tables_are_plain(url):
    for partition, rows in [("2026-01-01", 2), ("2026-01-02", 1), ("2026-01-02", 2), ("2026-01-03", 1)]:
        last = dq.check(DATA[:rows], SUITE, history=url, partition=partition)

    joined = "SELECT partition, value, expected_low FROM dq_runs JOIN dq_results ON run = id WHERE name = 'rows'"
    assert sorted(sql(url, joined)) == [("2026-01-01", 2, None), ("2026-01-02", 2, 2), ("2026-01-03", 1, 2)]
    history = dq.History(url)
    assert history.runs("orders", limit=2)["blocked"].tolist() == [False, True]
    assert history.results(name="rows")["status"].tolist() == ["skip", "pass", "fail"]
    assert history.report("orders") == last.without_samples()
    assert "CANARY" not in f"{sql(url, 'SELECT * FROM dq_runs')} {history}"


def test_prune(url):
    report = dq.check(DATA, SUITE, history=url, partition="new")
    old = report.model_copy(update={"partition": "old", "checked_at": datetime.now(UTC) - timedelta(days=91)})
    (history := dq.History(url)).save(old, "orders", {})
    assert [history.prune("90d", suite="another"), history.prune("90d")] == [0, 1]
    assert (history.runs()["partition"].tolist(), sql(url, "SELECT count(*) FROM dq_results")) == (["new"], [(3,)])


@pytest.mark.slow
def test_16_writers_on_a_new_store_lose_nothing(url):
    assert writers(url, 16) == "[0]"
    assert (len(dq.History(url).runs()), len(dq.History(url).results())) == (33, 66)


@pytest.mark.slow
def test_a_kill_leaves_each_entry_whole(url):
    assert writers(url, 1, fatal="\nCREATE TABLE dq_results") == "[-9]"
    assert writers(url, 1) == "[0]"
    before = dq.History(url).results()
    assert writers(url, 2, fatal="DELETE FROM dq_memories") == "[-9]"
    pd.testing.assert_frame_equal(dq.History(url).results(), before)


def test_a_lookup_among_100000_runs_reads_only_a_few(tmp_path):
    def steps_with(count):
        path = tmp_path / f"{count}.db"
        dq.check(DATA, SUITE, history=path, partition="0")
        with sqlite3.connect(path) as database:
            database.executescript(f"""
                WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
                INSERT INTO dq_runs SELECT i, suite, dataset, i, printf('%02d%d', length(i), i), NULL,
                    checked_at, '', status, 0, 2, 0, iif(i = {count}, report, '') FROM n, dq_runs;
                INSERT INTO dq_memories SELECT id, key, value, 0 FROM dq_runs, dq_memories WHERE id > 1;
            """)
        steps, engine = [], sa.create_engine(f"sqlite:///{path}")
        sa.event.listen(engine, "connect", lambda driver, _: driver.set_progress_handler(lambda: steps.append(1), 10))
        assert "90 earlier runs" in dq.check(DATA, SUITE, history=engine, partition="999999").results[0].expected
        return len(steps)

    assert steps_with(100_000) < 1.1 * steps_with(2000)


@pytest.mark.parametrize(
    ("first", "second", "partitions"),
    [
        ("2026-01-01/a.csv", "2026-01-02/a.csv", ["1", "2"]),
        ("a_20260101.csv", "a_20260102.csv", [None, None]),
        ("year=2026/month=1/day=9/a.csv", "year=2026/month=1/day=10/a.csv", [None, None]),
        ("a_31-01-2026.csv", "a_01-02-2026.csv", [None, None]),
        ("batch-7.csv", "batch-8.csv", ["7", "8"]),
    ],
)
def test_each_days_file_continues_one_history(tmp_path, first, second, partitions):
    def check(name, partition):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x\n1\n")
        return dq.check(path, SUITE, history=tmp_path / "history.db", partition=partition)

    assert [check(*run)["rows"].status for run in zip((first, second), partitions, strict=True)] == ["skip", "pass"]
    other = check("another.csv", None)
    assert (other["rows"].status, "pass `dataset`" in other.notes[0]) == ("skip", True)


def test_a_locked_store_raises_and_publishes_nothing(tmp_path):
    dq.check(DATA, SUITE, history=(path := tmp_path / "history.db"))
    with sqlite3.connect(path) as holder:
        holder.execute("BEGIN IMMEDIATE")
        with pytest.raises(dq.OutageError, match="locked"):
            dq.publish(DATA, SUITE, good_to=tmp_path / "good", history=f"sqlite:///{path}?timeout=0.1")
    assert not (tmp_path / "good").exists()


@pytest.mark.parametrize(
    "damage", ["DROP TABLE dq_memories", "UPDATE dq_memories SET value = '{'", "DELETE FROM dq_version"]
)
def test_a_damaged_store_raises(url, damage):
    dq.check(DATA, SUITE, history=url)
    sql(url, damage)
    with pytest.raises(dq.DataError, match="damaged"):
        dq.check(DATA, SUITE, history=url)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (ROOT / "README.md", dq.DataError, "is not a history"),
        (ROOT / "absent/history.db", dq.OutageError, "unable to open"),
        (f"postgresql://me:CANARY@127.0.0.1:{free_port()}/db", dq.OutageError, "refused"),
        ("host=127.0.0.1 password=CANARY", dq.DataError, "the history is a file"),
        ("postgresql:/me:CANARY@127.0.0.1/db", dq.DataError, "the history is a file"),
        ("mysql://me:CANARY@127.0.0.1/db", dq.DataError, "not in mysql"),
    ],
    ids=range(6),
)
def test_a_store_that_cannot_be_used_raises(given, error, message):
    with pytest.raises(error, match=message) as raised:
        dq.check(DATA, SUITE, history=given)
    assert "CANARY" not in str(raised.value)


def test_an_older_store_is_migrated_and_a_newer_one_refused(url, monkeypatch):
    dq.check(DATA, SUITE, history=url)
    with monkeypatch.context() as newer:
        newer.setitem(
            migrations.MIGRATIONS, 2, lambda connection: connection.exec_driver_sql("ALTER TABLE dq_runs ADD more text")
        )
        assert dq.check(DATA, SUITE, history=url)["rows"].status == "pass"
    assert sql(url, "SELECT count(*), count(more) FROM dq_runs") == [(2, 0)]
    with pytest.raises(dq.DataError, match="from a newer dq-ops"):
        dq.History(url).runs()


def test_a_store_of_version_1_opens_whole(tmp_path):
    with sqlite3.connect(path := tmp_path / "history.db") as database:
        database.executescript((ROOT / "tests/stored/history-1.sql").read_text())
    rules = [CHANGE, dq.Distribution(column="x", max=0)]
    report = dq.check(pd.DataFrame({"x": ["a", "a"]}), {"name": "orders", "rules": rules}, history=path, partition="2")
    assert [result.status for result in report.results] == ["pass"] * 3
    assert dq.History(path).report("orders", partition="1").row_count == 2


@pytest.mark.slow
def test_the_command(tmp_path):
    def run(*args):
        return subprocess.run(
            [Path(sys.executable).with_name("dq-ops"), "history", *args], capture_output=True, text=True
        )

    dq.check(DATA, SUITE, history=(path := tmp_path / "history.db"), partition="[red]")
    assert "[red]" in run(path).stdout
    assert [row["value"] for row in json.loads(run(path, "--rule", "rows", "--format", "json").stdout)] == [2]
    assert (run(tmp_path / "typo.db").returncode, (tmp_path / "typo.db").exists()) == (2, False)


@pytest.mark.parametrize("rerun", ["missing", "blocked", "undelivered"])
def test_a_rerun_that_is_not_accepted_leaves_the_baseline(url, tmp_path, rerun):
    change = {"type": "relative_change", "max_decrease": 0.25, "max_increase": 0.25}
    suite = [dq.Anomaly(name="rows", metric=dq.RowCount(), strategy=change)]

    def publish(day, rows, **options):
        path = tmp_path / f"2026-01-0{day}.csv"
        path.unlink(missing_ok=True)
        if rows:
            path.write_text("x\n" + "1\n" * rows)
        return dq.publish(path, suite, good_to=tmp_path / "out", history=url, partition=path.stem, **options)

    publish(1, 100)
    publish(2, 120)
    for _ in range(2):
        if rerun == "blocked":
            assert publish(2, 5).blocked
        else:
            with pytest.raises(dq.DqError):
                publish(2, 0 if rerun == "missing" else 80, report_to=tmp_path / "2026-01-01.csv/report.json")
    assert dq.History(url).runs()["blocked"].tolist() == [False, True]
    assert publish(3, 3)["rows"].band == (90, 150)

    publish(2, 80)
    assert publish(3, 3)["rows"].band == (60, 100)
