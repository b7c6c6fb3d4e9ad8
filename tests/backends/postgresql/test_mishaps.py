"""Kills and races lose and double nothing, in any mode."""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Barrier

import psycopg
import pyarrow as pa
import pytest
from support.scratch_database import BUDGET, emptied_database

import dq_ops as dq
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.old_rows import OldRows

KILLS = int(os.environ.get("DQ_TEST_KILLS", "3"))
SUITE = BUDGET | {"key": ["id"]}
MODES = ["replace", "append", "upsert"]


@pytest.fixture
def db(postgres):
    return emptied_database(postgres)


def publish(db, mode, rows, day="p", table="t"):
    data = rows
    if isinstance(rows, list):
        data = pa.Table.from_pylist([{"id": id, "v": v, "day": day} for id, v in rows])
    column = "day" if mode == "replace" else None
    return dq.publish(data, SUITE, db.table(table), partition=day, mode=mode, partition_column=column)


def stored(db, table="t"):
    return db(f"SELECT id, v FROM {table} ORDER BY id, v")


def after_each_step(monkeypatch, action):
    """A step is a statement, or a whole transaction up to its commit."""
    savepoint = Database.savepoint

    @contextmanager
    def counted(self, undone=False):
        with savepoint(self, undone):
            yield
            action()

    monkeypatch.setattr(Database, "savepoint", counted)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_a_killed_load_leaves_the_old_rows_or_the_new(db, mode, monkeypatch):
    rows = [(1, 10), (2, 20), (3, -30)]
    old = [(0, 0), (1, 1)]
    new = [(0, 0), (1, 1), (1, 10), (2, 20)] if mode == "append" else [(0, 0), (1, 10), (2, 20)]
    db(f"CREATE TABLE s AS SELECT *, 'p' AS day FROM (VALUES {str(rows)[1:-1]}) v(id, v)")
    sources = [rows, db.table("s")]

    def start_again():
        db("DROP TABLE IF EXISTS t, t_dq_bad, dq_loads; CREATE TABLE t(id int, v int, day text)")
        db("INSERT INTO t VALUES (0, 0, 'o'), (1, 1, 'p')")

    def count_steps(data):
        start_again()
        steps = count()
        with monkeypatch.context() as patch:
            after_each_step(patch, lambda: next(steps))
            publish(db, mode, data)
        return next(steps)

    def die_at(step, data):
        steps = count()
        after_each_step(monkeypatch, lambda: next(steps) == step and os.kill(os.getpid(), signal.SIGKILL))
        publish(db, mode, data)
        os.kill(os.getpid(), signal.SIGKILL)

    totals = [count_steps(data) for data in sources]
    chance = random.Random(mode)
    for kill in range(KILLS):
        data, total = sources[kill % 2], totals[kill % 2]
        start_again()
        step = round(chance.triangular(0, total, total))  # the writes come last
        child = multiprocessing.get_context("fork").Process(target=die_at, args=(step, data))
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert stored(db) == old or (stored(db), stored(db, "t_dq_bad")) == (new, [(3, -30)])
        publish(db, mode, data)
        assert (stored(db), stored(db, "t_dq_bad")) == (new, [(3, -30)])


def race(*runs):
    start = Barrier(len(runs))

    def started(run):
        start.wait()
        try:
            return run()
        except dq.OutageError as error:  # a replace whose partition the other run has changed
            assert "another writer changed this partition" in str(error)
            return run()

    with ThreadPoolExecutor(len(runs)) as pool:
        return [report.written["good"].added for report in pool.map(started, runs)]


@pytest.mark.parametrize("mode", MODES)
def test_racing_writers_lose_and_double_nothing(db, mode):
    rows = [(1, 1), (2, 2)]
    # These two also race to create the table, and with the third to create dq_loads.
    added = race(*[lambda: publish(db, mode, rows)] * 2, lambda: publish(db, mode, rows, table="u"))
    assert sorted(added) == ([2, 2, 2] if mode == "replace" else [0, 2, 2])
    race(lambda: publish(db, mode, [(3, 3)], "q"), lambda: publish(db, mode, [(4, 4)], "r"))
    assert (stored(db), stored(db, "u")) == ([*rows, (3, 3), (4, 4)], rows)


OWN_TABLES = {
    "table": "CREATE TABLE t(id int, v int, day text); GRANT ALL ON t TO gate",
    "partitioned": """
        CREATE TABLE t(id int, v int, day text) PARTITION BY LIST (day); CREATE TABLE rest PARTITION OF t DEFAULT;
        GRANT ALL ON t TO gate
    """,
    "view": """
        CREATE TABLE under(id int, v int, day text); CREATE VIEW t AS SELECT *, random() AS luck FROM under;
        GRANT ALL ON t TO gate
    """,
    "few rights": "CREATE TABLE t(id int, v int, day text); GRANT INSERT, DELETE, SELECT (v, day) ON t TO gate",
}


@pytest.mark.parametrize("is_uploaded", [True, False])
@pytest.mark.parametrize("kind", OWN_TABLES)
def test_a_replace_never_removes_what_another_writer_committed_during_the_check(db, kind, is_uploaded):
    db(f"{OWN_TABLES[kind]}; CREATE TABLE s AS SELECT 1 AS id, 1 AS v, 'p' AS day; GRANT SELECT ON s TO gate")
    data = pa.table({"id": [1], "v": [1], "day": ["p"]}) if is_uploaded else db.table("s", "gate")

    def replace_during(statement):
        meanwhile = dq.Mean(column="v", assertion=lambda _: db(statement) or True)
        dq.publish(data, [meanwhile], db.table("t", "gate"), partition="p", partition_column="day")

    for statement in ("INSERT INTO t VALUES (9, 7, 'p')", "UPDATE t SET v = 8"):
        with pytest.raises(dq.OutageError, match="another writer changed this partition"):
            replace_during(statement)
    assert stored(db) == [(9, 8)]
    replace_during("INSERT INTO t VALUES (5, 5, 'q')")
    assert stored(db) == [(1, 1), (5, 5)]


def test_a_replace_spares_a_row_that_comes_just_before_its_delete(db, monkeypatch):
    publish(db, "replace", [(1, 1)])
    delete = OldRows.of_deleted
    monkeypatch.setattr(OldRows, "of_deleted", lambda *args: db("INSERT INTO t VALUES (9, 9, 'p')") or delete(*args))
    with pytest.raises(dq.OutageError, match="another writer changed this partition"):
        publish(db, "replace", [(2, 2)])
    assert stored(db) == [(1, 1), (9, 9)]


@pytest.mark.parametrize("index", ["", "PRIMARY KEY"])
def test_an_upsert_waits_for_another_program_and_sees_its_rows(db, index):
    db(f"CREATE TABLE t(id int {index}, v int, day text); INSERT INTO t VALUES (1, 0)")
    with ThreadPoolExecutor(1) as pool, psycopg.connect(db.url) as other:
        other.execute("DELETE FROM t; INSERT INTO t VALUES (2, 0), (3, 0)")
        upsert = pool.submit(publish, db, "upsert", [(1, 1), (2, 2)])
        while not upsert.done() and not db("SELECT 1 FROM pg_locks WHERE NOT granted"):
            time.sleep(0.01)
    written = upsert.result().written["good"]
    assert (written.added, written.updated, stored(db)) == (1, 1, [(1, 1), (2, 2), (3, 0)])
