"""Upserts and replays between the kinds of target and quarantine. Each is read back by its own library."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from pyiceberg.catalog import load_catalog

import dq_ops as dq
from dq_ops.run.quarantine import Quarantine, Rewrite

pytestmark = pytest.mark.usefixtures("in_tmp_path")

TABLE = pytest.mark.postgresql
PAIRS = [
    pytest.param("table", "table", marks=TABLE),
    pytest.param("table", "csv", marks=TABLE),
    ("delta", "delta"),
    ("delta", "folder"),
    ("iceberg", "iceberg"),
]


class KilledError(BaseException):
    pass


@dataclass
class Place:
    kind: str
    target: object

    def in_the_lake(self):
        if self.kind == "delta":
            return DeltaTable(self.target.removeprefix("delta:")).to_pyarrow_table()
        return load_catalog("loop").load_table(self.target.removeprefix("iceberg:loop.")).scan().to_arrow()

    def rows(self):
        if self.kind == "table":
            with psycopg.connect(self.target.connection) as connection:
                found = connection.execute(f"SELECT id, x FROM {self.target.table}").fetchall()
        elif self.kind in ("delta", "iceberg"):
            table = self.in_the_lake().to_pylist()
            found = [(row["id"] or row.get("id_2"), row["x"] or row.get("x_2")) for row in table]
        else:
            files = Path(self.target).glob("part-*")
            found = [row for file in files for row in duckdb.sql(f"SELECT id, x FROM '{file}'").fetchall()]
        return sorted((int(key or 0), int(x)) for key, x in found)


@pytest.fixture
def place(request, tmp_path, monkeypatch):
    def new(kind):
        name = f"t{uuid.uuid4().hex}"
        if kind == "table":
            return Place(kind, dq.SqlTable(name, request.getfixturevalue("postgres")))
        if kind == "iceberg":
            settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}/warehouse"}
            monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG.config", {"catalog": {"loop": settings}})
            load_catalog("loop").create_namespace_if_not_exists("shop")
            return Place(kind, f"iceberg:loop.shop.{name}")
        return Place(kind, {"delta": f"delta:{name}", "folder": name, "csv": f"{name}.csv/"}[kind])

    return new


def suite(lowest=0, *more, **keys):
    rules = [{"rule": "in_range", "column": "x", "min": lowest}, *more]
    columns = {"id": {"type": "integer"}, "x": {"type": "integer"}}
    return {"key": ["id"], "columns": columns, "max_bad_rate": 1, "rules": rules, **keys}


def feed(*lines):
    Path("feed.csv").write_text("\n".join(["id,x", *lines, ""]))
    return "feed.csv"


@dataclass
class Loop:
    good: Place
    bad: Place

    def load(self, partition, data, rules=None, mode="upsert"):
        return dq.publish(data, rules or suite(), self.good.target, self.bad.target, partition=partition, mode=mode)

    def replay(self, partition, rules, mode="upsert"):
        return dq.replay(rules, good_to=self.good.target, bad_from=self.bad.target, partition=partition, mode=mode)

    def state(self):
        return self.good.rows(), self.bad.rows()


@pytest.fixture
def loop(place):
    return Loop(place("delta"), place("folder"))


@pytest.mark.parametrize(("good", "bad"), PAIRS)
def test_an_upsert_takes_out_its_keys_and_no_other_row(good, bad, place):
    loop = Loop(place(good), place(bad))
    for _ in range(2):
        loop.load("mon", feed("1,1", "007,-7", "8,-8", "9,-9", "10,-10", ",5", ",5"))
        assert loop.state() == ([(1, 1)], [(0, 5), (0, 5), (7, -7), (8, -8), (9, -9), (10, -10)])

    report = loop.load("tue", pa.table({"id": [7, 8], "x": [7, -80]}))
    assert loop.state() == ([(1, 1), (7, 7)], [(0, 5), (0, 5), (8, -80), (9, -9), (10, -10)])
    assert (report.written["bad"].added, report.written["bad"].removed) == (1, 2)

    for _ in range(2):
        loop.load("mon", pa.table({"id": [9, 11, None], "x": [9, -11, 6]}))
        assert loop.bad.rows() == [(0, 5), (0, 5), (0, 6), (8, -80), (10, -10), (11, -11)]

    report = loop.replay("mon", suite(-10))
    assert loop.state() == ([(1, 1), (7, 7), (9, 9), (10, -10)], [(0, 5), (0, 5), (0, 6), (8, -80), (11, -11)])
    assert (report.blocked, report.written["good"].added) == (False, 1)


@pytest.mark.parametrize(("good", "bad"), [*PAIRS, pytest.param("folder", "table", marks=TABLE), ("csv", "delta")])
def test_a_replay_that_is_stopped_at_each_commit_is_finished_by_the_next(good, bad, place, monkeypatch):
    loop = Loop(place(good), place(bad))
    data = feed("1,1", "2,-1", "3,-2", "4,-3", "5,-40")
    loop.load("p", data, mode="append")
    commit = Rewrite.commit

    def stop(*_):
        raise KilledError

    for lowest, step, stand_in in [
        (-1, (Rewrite, "commit"), lambda it: stop(commit(it))),
        (-2, (Quarantine, "remove"), stop),
    ]:
        with monkeypatch.context() as patch, pytest.raises(KilledError):
            patch.setattr(*step, stand_in)
            loop.replay("p", suite(lowest, dq.Unique(column="id")), "append")
        assert {key for rows in loop.state() for key, _ in rows} == {1, 2, 3, 4, 5}
    loop.replay("p", suite(-3, dq.Unique(column="id")), "append")
    finished = ([(1, 1), (2, -1), (3, -2), (4, -3)], [(5, -40)])
    assert loop.state() == finished
    loop.load("p", data, mode="append")
    assert loop.state() == finished


@TABLE
@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_rows_that_are_updated_in_the_table_beside_the_target(mode, place):
    good = place("table")
    bad = Place("table", dq.SqlTable(f"{good.target.table}_dq_bad", good.target.connection))
    dq.publish(feed("1,1", "2,-2", "3,-3"), suite(), good.target, partition="p", mode=mode)
    with psycopg.connect(good.target.connection, autocommit=True) as connection:
        connection.execute(f"UPDATE {bad.target.table} SET x = '2' WHERE id = '2'")
        dq.replay(
            suite(0, dq.Unique(column="x")),
            good_to=dq.SqlTable(good.target.table, connection),
            partition="p",
            mode=mode,
        )
    assert (good.rows(), bad.rows()) == ([(1, 1), (2, 2)], [(3, -3)])


@TABLE
def test_an_append_into_an_emptied_table_loses_no_replayed_row(place):
    loop = Loop(place("table"), place("folder"))
    loop.load("p", feed("1,1", "2,-2"), mode="append")
    loop.replay("p", suite(-10), "append")
    with psycopg.connect(loop.good.target.connection) as connection:
        connection.execute(f"DELETE FROM {loop.good.target.table}")
    loop.load("p", "feed.csv", mode="append")
    assert loop.state() == ([(1, 1)], [(2, -2)])


@TABLE
def test_a_table_gives_back_nested_values_and_serves_as_a_ref(place):
    loop = Loop(place("delta"), place("table"))
    loop.load("p", pa.table({"id": [1, 2, 3], "x": [1, -2, -3], "tags": [[1], [2, 3], None]}))
    known = place("table").target
    dq.publish(pa.table({"id": [2]}), [dq.NotNull(column="id")], known)
    rules = suite(-10, dq.ForeignKey(column="id", ref="known"))
    where = {"good_to": loop.good.target, "bad_from": loop.bad.target, "partition": "p"}
    dq.replay(rules, mode="upsert", refs={"known": known}, **where)
    assert (sorted(loop.good.in_the_lake()["tags"].to_pylist()), loop.bad.rows()) == ([[1], [2, 3]], [(3, -3)])


def test_rows_with_another_decimal_mark_are_not_misread(loop):
    rules = {"columns": {"x": {"type": "number"}}}
    Path("comma.csv").write_text("id;x\n1;1,5\n2;-2,0\n3;3,5\n")
    loop.load("p", "comma.csv", suite(**rules))
    loop.load("p", feed("4,4.5", "5,-1.250"), suite(**rules))
    assert "another decimal mark" in loop.replay("p", suite(-10_000, **rules)).explain()
    assert sorted(loop.good.in_the_lake()["x"].to_pylist()) == [-2, 1.5, 3.5, 4.5]


def test_a_blocked_upsert_takes_nothing_out_and_its_rows_are_not_replayed(loop):
    loop.load("p", feed("1,-1", "2,-2", "9,9"))
    for _ in range(2):
        assert loop.load("p", feed("1,1", "2,-3", "3,-3", ",0"), suite(max_bad_rate=0)).blocked
        assert loop.state() == ([(9, 9)], [(0, 0), (1, -1), (2, -3), (2, -2), (3, -3)])
    loop.load("p", feed("4,4"))
    assert "a run that was blocked" in loop.replay("p", suite(-10)).explain()
    assert loop.state() == ([(1, -1), (2, -2), (4, 4), (9, 9)], [(0, 0), (2, -3), (3, -3)])


def test_a_row_that_a_stopped_upsert_left_does_not_overwrite_the_newer(loop, monkeypatch):
    loop.load("mon", feed("1,-1", "2,2"))

    def stop(*_):
        raise KilledError

    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(Quarantine, "remove", stop)
        loop.load("tue", feed("1,1"))
    assert "run that upsert again" in loop.replay("mon", suite(-10)).explain()
    assert loop.state() == ([(1, 1), (2, 2)], [(1, -1)])
    loop.load("tue", feed("1,1"))
    assert loop.bad.rows() == []


def test_an_upsert_leaves_other_owners_and_partitions_that_lose_nothing_alone(loop):
    dq.publish(feed("1,-1"), suite(), "theirs", loop.bad.target, partition="theirs")
    loop.load("mon", feed("2,-2", "3,3"))
    files = {file: file.stat().st_ino for file in Path(loop.bad.target).iterdir()}
    loop.load("tue", feed("1,1"))
    assert {file: file.stat().st_ino for file in files} == files


def test_a_replayed_upsert_needs_its_mode_and_keeps_other_columns_unique(loop):
    loop.load("mon", feed("1,-5", "2,-6"), suite(-10))
    loop.load("tue", feed("1,-5", "3,-6"))
    with pytest.raises(dq.SuiteError, match="mode='upsert'"):
        loop.replay("tue", suite(-10), "replace")
    loop.replay("tue", suite(-10, dq.Unique(column="x")))
    assert loop.state() == ([(1, -5), (2, -6)], [(3, -6)])


def test_of_two_versions_whose_order_is_unknown_neither_is_upserted(loop):
    loop.load("mon", feed("1,-1", "2,-2", "3,3"), mode="append")
    loop.load("tue", feed("01,-5", "4,4"), mode="append")
    assert "another partition of the quarantine" in loop.replay("mon", suite(-10)).explain()
    assert loop.state() == ([(2, -2), (3, 3), (4, 4)], [(1, -5), (1, -1)])


def test_a_row_that_came_without_a_column_does_not_empty_it(loop):
    loop.load("p", pa.table({"id": [1, 2], "x": [1, -2], "note": ["a", "b"]}))
    loop.load("p", pa.table({"id": [1], "x": [-1]}))
    assert "fewer columns" in loop.replay("p", suite(-10)).explain()
    notes = loop.good.in_the_lake()["note"]
    assert (sorted(notes.to_pylist()), loop.bad.rows()) == (["a", "b"], [(1, -1)])


UPPER = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"


def typed_table(place, type):
    good = place("table").target
    with psycopg.connect(good.connection) as connection:
        connection.execute(f"CREATE TABLE {good.table} (id {type}, x int)")
    return good


def xs(table):
    with psycopg.connect(table.connection) as connection:
        return [x for (x,) in connection.execute(f"SELECT x FROM {table.table} ORDER BY x")]


def quoted(*pairs):
    return feed(*('"{}",{}'.format(key.replace('"', '""'), x) for key, x in pairs))


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_table_object_is_read_as_the_load_finds_it(kind, place):
    good = place(kind)
    dq.publish(feed("1,1", "2,-2"), suite(), good.target, partition="a", mode="append")
    if kind == "delta":
        stale = DeltaTable(good.target.removeprefix("delta:"))
    else:
        stale = load_catalog("loop").load_table(good.target.removeprefix("iceberg:loop."))
    dq.publish(feed("2,2"), suite(), good.target, partition="b", mode="append")
    report = dq.replay(suite(-10, dq.Unique(column="id")), good_to=stale, partition="a")
    assert (good.rows(), report.bad_row_count) == ([(1, 1), (2, 2)], 1)


@TABLE
@pytest.mark.parametrize(
    ("type", "key", "other"),
    [("uuid", UPPER, UPPER.replace("A", "B")), ("real", "0.1", "0.2"), ("jsonb", '{"b":1,"a":2}', '{"a":3}')],
)
def test_unique_goes_by_the_type_in_the_target(type, key, other, place):
    good = typed_table(place, type)
    dq.publish(quoted((key, -1), (other, -2)), suite(columns={}), good, partition="a", mode="append")
    dq.publish(quoted((key, 1)), suite(columns={}), good, partition="b", mode="append")
    dq.replay(suite(-10, dq.Unique(column="id"), columns={}), good_to=good, partition="a")
    assert xs(good) == [-2, 1]


@TABLE
@pytest.mark.parametrize(
    ("type", "first", "second", "left"),
    [
        ("uuid", UPPER, UPPER.lower(), 0),
        ("numeric", "7.0", "7", 0),
        ("boolean", "y", "true", 0),
        ("date", "2026-1-5", "2026-01-05", 0),
        ("timestamptz", "2026-01-05T10:00:00Z", "2026-01-05 11:00:00+01:00", 0),
        ("jsonb", '{"b":1,"a":2}', '{"a": 2, "b": 1}', 1),
    ],
)
def test_an_upsert_knows_its_key_in_another_spelling(type, first, second, left, place):
    good = typed_table(place, f"{type} PRIMARY KEY")
    dq.publish(quoted((first, -1)), suite(columns={}), good, partition="mon", mode="upsert")
    dq.publish(quoted((second, 1)), suite(columns={}), good, partition="tue", mode="upsert")
    report = dq.replay(suite(-10, columns={}), good_to=good, partition="mon", mode="upsert")
    assert (xs(good), report.bad_row_count) == ([1], left)


@pytest.mark.parametrize(("name", "left"), [("prices", 0), ("names", 1)])
def test_only_the_same_feed_supersedes_a_row_with_fewer_columns(name, left, loop):
    loop.load("mon", pa.table({"id": [1, 2], "x": [-1, 2], "note": ["old", "b"]}), suite(name="prices"))
    notes = {"name": name, "key": ["id"], "rules": [dq.NotNull(column="note")]}
    loop.load("tue", pa.table({"id": [1], "note": ["new"]}), notes)
    report = loop.replay("mon", suite(-10, name="prices"))
    assert (sorted(loop.good.in_the_lake()["note"].to_pylist()), report.bad_row_count) == (["b", "new"], left)


def test_a_row_is_replayed_after_another_feed_has_set_other_columns(loop):
    loop.load("start", pa.table({"id": [1], "x": [1], "note": ["old"]}))
    loop.load("prices", pa.table({"id": [1], "x": [-1]}))
    loop.load("names", pa.table({"id": [1], "note": ["new"]}), {"key": ["id"], "rules": [dq.NotNull(column="note")]})
    loop.replay("prices", suite(-10))
    assert loop.good.in_the_lake().to_pylist() == [{"id": 1, "x": -1, "note": "new"}]


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [("2026-01-01", "2026-01-02", ([(1, -2)], [])), ("batch-9", "batch-10", ([(1, 1)], [(1, -2)]))],
)
def test_a_rerun_leaves_the_row_of_a_later_partition(first, second, state, loop):
    for partition, line in [(first, "1,1"), (second, "1,-2"), (first, "1,1")]:
        loop.load(partition, feed(line))
    loop.replay(second, suite(-10))
    assert loop.state() == state


@pytest.mark.parametrize("good", ["delta", pytest.param("table", marks=TABLE)])
@pytest.mark.parametrize(("first", "second"), [("named", None), (None, "named")])
def test_a_replay_does_not_undo_an_upsert_with_the_other_quarantine(good, first, second, place):
    good = place(good)
    dq.publish(feed("1,-1", "2,-2", "3,3"), suite(), good.target, first, partition="mon", mode="upsert")
    dq.publish(feed("1,1"), suite(), good.target, second, partition="tue", mode="upsert")
    dq.replay(suite(-10), good_to=good.target, bad_from=first, partition="mon", mode="upsert")
    assert good.rows() == [(1, 1), (2, -2), (3, 3)]


@pytest.mark.parametrize(("good", "bad"), [("folder", "csv"), *PAIRS[:1], ("delta", "delta")])
def test_a_blocked_rerun_keeps_the_bad_rows_of_the_run_that_passed(good, bad, place):
    loop = Loop(place(good), place(bad))
    loop.load("p", feed("1,1", "2,-2", "3,-30"), mode="replace")
    for key in (7, 8):
        assert loop.load("p", feed(f"{key},-1"), suite(max_bad_rate=0), "replace").blocked
        assert loop.state() == ([(1, 1)], [(2, -2), (3, -30), (key, -1)])
    loop.replay("p", suite(-10), "replace")
    assert loop.state() == ([(1, 1), (2, -2)], [(3, -30), (8, -1)])
    loop.load("p", feed("4,4", "5,-5"), mode="replace")
    assert loop.state() == ([(4, 4)], [(5, -5)])


@pytest.mark.parametrize(
    ("kind", "column"), [("folder", None), ("csv", None), ("delta", "day"), pytest.param("table", None, marks=TABLE)]
)
def test_a_snapshot_is_unique_within_its_partition(kind, column, place):
    good = place(kind)
    for day, x in [("2026-01-01", [1, 2, 3]), ("2026-01-02", [1, -2, -3])]:
        data = pa.table({"id": [1, 2, 1], "x": x, "day": [day] * 3})
        dq.publish(data, suite(), good.target, partition=day, partition_column=column)
    dq.replay(suite(-10, dq.Unique(column="id")), good_to=good.target, partition="2026-01-02")
    assert good.rows() == [(1, 1), (1, 1), (1, 3), (2, -2), (2, 2)]
