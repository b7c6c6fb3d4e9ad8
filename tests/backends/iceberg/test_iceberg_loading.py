"""What is particular to Iceberg targets, which are read back by pyiceberg itself."""

import os
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitStateUnknownException
from support.lakes import ANY_ROWS, SUITE, configure_catalog, open_target, rows
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.backends import Load
from dq_ops.backends.iceberg import writing
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.cli import app

LAKE = "iceberg:main.shop.lake"
NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)
APPEND = {"mode": "append", "partition": "a"}


def files():
    return set(Path("lake").rglob("*.parquet"))


def roll_back(lake, snapshot):
    lake.table().manage_snapshots().rollback_to_snapshot(snapshot.snapshot_id).commit()


def expire(lake):
    lake.table().maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(days=1)).commit()
    assert lake.commits() == 1


@pytest.mark.parametrize("format", ["1", "2"])
def test_a_load_is_one_snapshot_that_names_its_run(lake, format):
    lake.create(pa.concat_tables([rows(1, day="a"), rows(2, day="b")]), **{"format-version": format})
    lake.table().manage_snapshots().create_branch(
        lake.table().current_snapshot().snapshot_id, "main", min_snapshots_to_keep=9
    ).commit()
    before = lake.table()
    report = dq.publish(rows(3, -4, day="a"), SUITE, before, partition="a", partition_column="day", run_id="run 1")
    table = lake.table()
    _, snapshot = table.snapshots()
    assert table.metadata.metadata_log[-1].metadata_file == before.metadata_location
    assert {name: value for name, value in snapshot.summary.additional_properties.items() if "dq_ops." in name} == {
        "dq_ops.run_id": "run 1",
        "dq_ops.suite": "orders",
        "dq_ops.suite_hash": report.suite_hash,
        "dq_ops.partition": "a",
    }
    assert (snapshot.summary["total-records"], table.refs()["main"].min_snapshots_to_keep) == ("2", 9)
    assert report.written["good"].version == str(snapshot.snapshot_id)
    assert report.outputs == {"good": LAKE, "bad": str(Path("_dq_bad/lake").resolve())}
    assert (lake.stored("x"), pq.read_table("_dq_bad/lake")["x"].to_pylist()) == ([2, 3], [-4])

    assert dq.publish(rows(-1, day="a"), SUITE, LAKE, partition="a", partition_column="day").blocked
    assert lake.table().metadata_location == table.metadata_location


def test_a_table_is_created_only_with_its_rows_and_in_a_namespace_that_exists(lake):
    assert dq.publish(rows(-1), SUITE, LAKE, partition="a").blocked
    assert not lake.exists() and not Path("lake").exists()
    with pytest.raises(dq.DataError, match="namespace does not exist"):
        lake.load(rows(1), to="iceberg:main.other.lake", partition="a")

    with pytest.raises(KeyboardInterrupt), open_target(LAKE, Load("a", False, False)).staged(ArrowSource(rows(1))):
        assert files() and not lake.exists()
        raise KeyboardInterrupt
    assert not files()

    lake.load(rows(1, **{"the day": "a'b/c"}), partition="a'b/c", partition_column="the day")
    assert [(field.name, str(field.transform)) for field in lake.table().spec().fields] == [("the day", "identity")]
    assert (lake.stored("x", "the day"), lake.commits()) == ([(1, "a'b/c")], 1)
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        lake.load(lake.table(), partition="a", mode="append")


@pytest.mark.parametrize("is_compacted", [False, True])
def test_an_append_knows_its_retry_after_its_snapshot_has_expired(lake, is_compacted):
    lake.load(rows(1, 2), **APPEND)
    lake.append(rows(3))
    if is_compacted:
        lake.table().overwrite(lake.read())
    expire(lake)
    before = lake.table().metadata_location, files()
    assert lake.load(rows(1, 2).take([1, 0]), **APPEND) == (0, 0, 0)
    with pytest.raises(dq.DataError, match="with other rows"):
        lake.load(rows(1), **APPEND)
    assert (lake.table().metadata_location, files()) == before
    if is_compacted:
        lake.delete("x = 1")
        with pytest.raises(dq.DataError, match="1 of the 2 have since been changed or deleted"):
            lake.load(rows(1, 2), **APPEND)


@pytest.mark.parametrize("afterwards", ["nothing", "a commit", "expiry"])
def test_a_rollback_takes_the_receipt_with_the_rows(lake, afterwards):
    lake.create(rows(1, first=9))
    first = lake.table().current_snapshot()
    lake.load(rows(2), **APPEND)
    roll_back(lake, first)
    if afterwards != "nothing":
        lake.append(rows())
    if afterwards == "expiry":
        expire(lake)
    assert [lake.load(rows(2), **APPEND) for _ in range(2)] == [(1, 0, 0), (0, 0, 0)]
    assert lake.stored("x") == [1, 2]


def test_the_manifests_of_a_new_table_are_merged(lake):
    lake.load(rows(1), partition="a")
    lake.table().transaction().set_properties({"commit.manifest.min-count-to-merge": "2"}).commit_transaction()
    lake.load(rows(2), partition="b")
    assert len(lake.table().inspect.manifests()) == 1
    assert (lake.load(rows(3), partition="a"), lake.stored("x")) == ((1, 0, 1), [2, 3])


def test_the_rollback_of_a_replace_brings_the_receipt_back(lake):
    lake.load(rows(1), **APPEND)
    appended = lake.table().current_snapshot()
    assert lake.load(rows(2), overwrite=True) == (1, 0, 1)
    assert lake.load(rows(3), **APPEND) == (1, 0, 0)
    roll_back(lake, appended)
    assert (lake.load(rows(1), **APPEND), lake.stored("x")) == ((0, 0, 0), [1])


def test_an_upsert_of_many_keys_rewrites_only_the_files_that_hold_some(lake):
    size = 100_000

    def some(start, step, **more):
        ids = pa.arange(start, start + step * size, step)
        return pa.table({"id": ids, "shop": ids.cast(pa.string())} | {n: pa.repeat(v, size) for n, v in more.items()})

    lake.create(some(-size, 1, x=0, note="far"))
    untouched = files()
    lake.append(some(0, 3, x=0, note="kept"))
    both = len(range(0, 2 * size, 6))
    assert lake.load(some(0, 2, x=1), {**SUITE, "key": ["shop", "id"]}, mode="upsert") == (size - both, both, 0)
    counts = lake.read().group_by(["x", "note"]).aggregate([([], "count_all")]).to_pylist()
    expected = {(0, "far", size), (0, "kept", size - both), (1, "kept", both), (1, None, size - both)}
    assert {tuple(row.values()) for row in counts} == expected
    assert untouched < {Path(os.path.relpath(task.file.file_path[7:])) for task in lake.table().scan().plan_files()}


def test_rows_go_to_the_hidden_partitions_of_the_table(lake, monkeypatch):
    monkeypatch.setattr(writing, "MOST_OPEN_FILES", 1)
    lake.create(rows(1, 2, at=NOON), ("at", "day"))
    lake.table().update_spec().add_field("id", "bucket[4]").commit()
    moved = pa.table({"id": [2, 3, 4], "at": [NOON + timedelta(days=1), NOON, None]})
    assert lake.load(moved, ANY_ROWS, mode="upsert") == (2, 1, 0)
    for where, found in {"at > '2026-01-06T00:00:00+00:00'": [2], "id = 1": [1], "at IS NULL": [None]}.items():
        assert lake.table().scan(where).to_arrow()["x"].to_pylist() == found
    assert lake.load(rows(9, at=NOON), partition=NOON.isoformat(), partition_column="at") == (1, 0, 2)
    assert lake.stored("id", "x") == [(1, 9), (2, 2), (4, None)]


def test_rows_that_the_table_cannot_take_are_refused_before_anything_appears(lake):
    schema = pa.schema([("id", pa.int64()), pa.field("x", pa.int64(), nullable=False), ("f", pa.float64())])
    lake.create(rows(1, f=1.0).cast(schema), partition_by="f")
    before = files()
    unfit = {
        "the rows with new keys lack": pa.table({"id": [1, 2], "f": [2.0, 2.0]}),
        "as for a NaN": rows(1, 2, f=float("nan")),
        "new_columns=True": rows(1, more=1),
    }
    for message, data in unfit.items():
        with pytest.raises(dq.DataError, match=message):
            dq.publish(data, ANY_ROWS, LAKE, "bad", mode="upsert")
    assert (lake.commits(), files(), Path("bad").exists()) == (1, before, False)
    assert lake.load(pa.table({"id": [1], "f": [2.0]}), ANY_ROWS, mode="upsert") == (0, 1, 0)


def test_every_value_is_kept_in_a_new_table_and_through_a_rewrite(lake):
    values = {
        "id": pa.array([2**64 - 1, 0], pa.uint64()),
        "byte": pa.array([255, None], pa.uint8()),
        "at": pa.array([NOON, None], pa.timestamp("ns", "Europe/Berlin")),
        "time": pa.array([time(9), None], pa.time32("s")),
        "price": pa.array([Decimal("1.50"), None]),
        "nothing": pa.nulls(2),
        "items": pa.array([[{"a b": 65535}, None], None], pa.large_list(pa.struct({"a b": pa.uint16()}))),
        "tags": pa.array([[("k", {"n": 1.5})], None], pa.map_(pa.string(), pa.struct({"n": pa.float32()}))),
    }
    data = pa.table(values)
    lake.load(data, ANY_ROWS, mode="upsert")
    assert lake.load(data[:1], ANY_ROWS, mode="upsert") == (0, 1, 0)
    assert lake.read().to_pylist()[0] == data.to_pylist()[0]
    # pyiceberg reads a missing list of structs as an empty one.
    (task,) = lake.table().scan().plan_files()
    assert pq.read_table(task.file.file_path[7:]).to_pylist() == data.to_pylist()


@pytest.mark.parametrize("has_landed", [True, False])
def test_a_commit_whose_answer_is_lost(lake, monkeypatch, has_landed):
    lake.create(rows(1))
    commit = SqlCatalog.commit_table
    late = []

    def unanswered(*args):
        monkeypatch.setattr(SqlCatalog, "commit_table", commit)
        if has_landed:
            commit(*args)
        late.append(args)
        raise CommitStateUnknownException("CANARY")

    monkeypatch.setattr(SqlCatalog, "commit_table", unanswered)
    if has_landed:
        assert lake.load(rows(2), **APPEND) == (1, 0, 0)
    else:
        with pytest.raises(dq.OutageError, match=r"failed: CommitStateUnknownException$"):
            lake.load(rows(2), **APPEND)
        commit(*late[0])
    assert (lake.load(rows(2), **APPEND), lake.stored("x")) == ((0, 0, 0), [1, 2])


def test_a_load_follows_commits_to_other_branches_and_to_the_schema(lake):
    lake.create(rows(1))
    lake.just_before_the_commit(lambda: lake.table().append(rows(7), branch="audit"))
    lake.load(rows(2), **APPEND)
    lake.just_before_the_commit(lambda: lake.table().update_schema().union_by_name(rows(theirs="").schema).commit())
    lake.load(rows(3, ours="new"), mode="append", partition="b", new_columns=True)
    assert lake.stored("x", "theirs", "ours") == [(1, None, None), (2, None, None), (3, None, "new")]


def test_the_command_line(lake):
    Path("orders.csv").write_text("id,x\n1,5\n2,6\n")
    Path("suite.yml").write_text("key: [id]\ncolumns: {id: {type: integer}}\nrules: [{rule: not_null, column: x}]")
    for arguments in (["orders.csv", "--good-to", LAKE, "--mode", "upsert"], [LAKE]):
        result = CliRunner().invoke(app, ["check", *arguments, "--suite", "suite.yml"])
        assert result.exit_code == 0, result.output
    assert lake.stored("id", "x") == [(1, "5"), (2, "6")]


@pytest.mark.s3
def test_on_s3_with_only_the_catalogs_credentials(lake, bucket, s3_server, monkeypatch):
    store = fsspec.filesystem("s3")
    own = {"s3__endpoint": s3_server, "s3__region": "us-east-1"}
    configure_catalog(monkeypatch, "main", **own, s3__access_key_id="own", s3__secret_access_key="own")
    lake.catalog.update_namespace_properties("shop", updates={"location": f"{bucket}/shop"})
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")  # a closed port

    lake.load(rows(1, -2, note=b""), partition="a")
    lake.load(rows(3, first=3, note=os.urandom(2**21)), partition="b")  # large enough to be fetched in parts
    assert lake.load(rows(4, first=3), partition="b", mode="upsert") == (0, 1, 0)
    assert [(x, len(note)) for x, note in lake.stored("x", "note")] == [(1, 0), (4, 2**21)]
    assert dq.check(LAKE, [{"rule": "sum", "column": "x", "min": 0}]).results[0].value == 5
    assert pq.read_table(f"{bucket[5:]}/shop/_dq_bad/lake", filesystem=store)["x"].to_pylist() == [-2]
