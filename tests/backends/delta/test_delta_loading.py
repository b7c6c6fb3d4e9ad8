"""Delta tables as targets, read back by deltalake itself."""

import uuid
from datetime import datetime, time
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, Field, Schema, write_deltalake
from support.lakes import ANY_ROWS, SUITE, Delta, rows
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

pytestmark = pytest.mark.usefixtures("in_tmp_path")
load = Delta().load
stored = Delta().stored


def test_a_rerun_replaces_its_own_partition_in_one_commit():
    report = dq.publish(rows(1, -2, 3), SUITE, "delta:lake", partition="a'b/c", run_id="run 1")
    (commit,) = DeltaTable("lake").history()
    assert {name: value for name, value in commit.items() if name.startswith("dq_ops.")} == {
        "dq_ops.run_id": "run 1",
        "dq_ops.suite": "orders",
        "dq_ops.suite_hash": report.suite_hash,
        "dq_ops.partition": "a'b/c",
    }
    assert DeltaTable("lake").metadata().partition_columns == ["dq_partition"]
    assert report.outputs == {"good": str(Path("lake").resolve()), "bad": str(Path("_dq_bad/lake").resolve())}
    assert pq.read_table("_dq_bad/lake")["x"].to_pylist() == [-2]

    assert load(rows(4), to="lake", partition="b") == (1, 0, 0)
    assert load(rows(5), to=DeltaTable("lake", version=0), partition="a'b/c") == (1, 0, 2)
    assert dq.publish(rows(-1), SUITE, "lake", partition="b").blocked
    assert (stored("dq_partition", "x"), DeltaTable("lake").version()) == ([("a'b/c", 5), ("b", 4)], 2)
    assert load(rows(), ANY_ROWS, partition="b") == (0, 0, 1)
    assert stored("x") == [5]


def test_a_blocked_run_creates_nothing():
    assert dq.publish(rows(-1), SUITE, "delta:lake", partition="a").blocked
    assert not list(Path().iterdir())


NOON = datetime(2026, 1, 5, 12, 0, 0, 1234)


def test_an_append_knows_its_retry_after_the_log_is_cleaned():
    own = rows(1, day="old")
    write_deltalake("lake", own, configuration={"delta.logRetentionDuration": "interval 0 seconds"})
    assert load(rows(2, 3, day="a"), mode="append", partition="a") == (2, 0, 0)
    assert load(rows(2, 3, day="a"), mode="append", partition="b") == (2, 0, 0)
    DeltaTable("lake").optimize.compact()
    DeltaTable("lake").create_checkpoint()
    DeltaTable("lake").cleanup_metadata()
    assert not Path("lake/_delta_log/00000000000000000001.json").exists()

    assert load(rows(2, 3, day="a").take([1, 0]), mode="append", partition="a") == (0, 0, 0)
    with pytest.raises(dq.DataError, match="with other rows"):
        load(rows(2, day="a"), mode="append", partition="a")
    assert (stored("x"), DeltaTable("lake").version()) == ([1, 2, 2, 3, 3], 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (rows(1, day="a", extra=1), "lacks 'extra', which these rows have.*new_columns=True"),
        (pa.table({"id": [1], "x": [2.5], "day": ["a"]}), "'x' is int32 there, which cannot hold this double"),
        (rows(2**40, day="a"), "'x' is int32 there"),
        (pa.table({"x": [1], "day": ["a"]}), "requires a value in 'id', which these rows lack"),
        (pa.table({"id": [None], "x": [1], "day": ["a"]}), "requires a value in 'id', which some good rows lack"),
        (rows(1, day=""), "would turn empty text into a missing value"),
    ],
)
def test_rows_that_do_not_fit_are_refused_before_anything_appears(data, message):
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("x", pa.int32()), ("day", pa.string())])
    DeltaTable.create("lake", schema, partition_by="day")
    with pytest.raises(dq.DataError, match=message):
        dq.publish(data, SUITE, "lake", "bad", partition="a", mode="append")
    assert (DeltaTable("lake").version(), Path("bad").exists()) == (0, False)


def test_the_types_of_a_new_table_hold_every_value():
    values = {
        "id": pa.array([2**64 - 1], pa.uint64()),
        "byte": pa.array([255], pa.uint8()),
        "at": pa.array([NOON], pa.timestamp("ns", "Europe/Berlin")),
        "wall": pa.array([NOON], pa.timestamp("ns")),
        "code": pa.array(["a"]).dictionary_encode(),
        "nothing": pa.nulls(1),
        "items": pa.array([[{"n": 65535}, None]], pa.large_list(pa.struct({"n": pa.uint16()}))),
        "tags": pa.array([[("k", 1.5)]], pa.map_(pa.string(), pa.float32())),
    }
    token = uuid.uuid4()
    data = pa.table({**values, "token": pa.array([token.bytes], pa.uuid())})
    for partition in "ab":
        load(data, ANY_ROWS, partition=partition)
    assert stored(*values, "token") == 2 * [(*(each[0].as_py() for each in values.values()), str(token))]

    with pytest.raises(dq.DataError, match="no type for 'x', which is time64"):
        load(pa.table({"x": [time(9)]}), ANY_ROWS, "delta:other", partition="a")
    with pytest.raises(dq.DataError, match=r"cannot hold this timestamp\[ns\]"):
        load(pa.table({"x": pa.array([1], pa.timestamp("ns"))}), ANY_ROWS, "delta:other", partition="a")
    assert not Path("other").exists()


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_constraints_and_generated_columns_hold_and_no_value_is_shown(mode):
    double = Field("double", "long", metadata={"delta.generationExpression": "x * 2"})
    DeltaTable.create("lake", Schema([Field("id", "long"), Field("x", "long"), Field("day", "string"), double]))
    DeltaTable("lake").alter.add_constraint({"small": "x < 100", "numbered": "id > 0"})
    how = {"mode": mode, "partition_column": "day"}
    load(rows(2, day="a"), partition="a", **how)
    if mode != "append":
        load(rows(3, day="a"), partition="a", **how)
    with pytest.raises(dq.DataError, match=r"break a constraint of the table \(the constraint 'small'\)") as refusal:
        load(rows(987654, day="b"), partition="b", **how)
    assert "987654" not in str(refusal.value)
    assert stored("x", "double") == [(2, 4) if mode == "append" else (3, 6)]


def test_an_upsert_names_the_required_column_that_its_new_rows_lack():
    DeltaTable.create("lake", rows().schema.append(pa.field("owner", pa.string(), nullable=False)))
    with pytest.raises(dq.DataError, match="NOT NULL on 'owner'"):
        load(rows(1), mode="upsert")


def test_an_upsert_to_a_new_path_says_how_to_create_a_table():
    with pytest.raises(dq.SuiteError, match="write delta: before the path"):
        load(rows(1), to="lake", mode="upsert")


def test_an_append_that_was_undone_by_a_restore_loads_again():
    write_deltalake("lake", rows(9, first=9))
    load(rows(1, 2), mode="append", partition="a")
    DeltaTable("lake").restore(0)
    assert [load(rows(1, 2), mode="append", partition="a") for _ in range(2)] == [(2, 0, 0), (0, 0, 0)]
    assert stored("x") == [1, 2, 9]


def test_tables_that_cannot_be_loaded_say_why():
    write_deltalake("lake", rows(1), configuration={"delta.appendOnly": "true"})
    with pytest.raises(dq.DataError, match="append-only"):
        load(rows(1), mode="upsert")
    protocol = '{"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["identityColumns"]}}'
    Path("lake/_delta_log/00000000000000000001.json").write_text(protocol)
    with pytest.raises(dq.DataError, match=r"(?i)uses identityColumns"):
        load(rows(1), mode="append", partition="a")

    for mapping, message in {"name": "has column mapping", "none": "no timestamps without a zone"}.items():
        write_deltalake(mapping, rows(1), configuration={"delta.columnMapping.mode": mapping})
        with pytest.raises(dq.DataError, match=message):
            load(rows(1, seen=NOON), to=mapping, mode="upsert", new_columns=True)
        assert load(rows(2, 3), to=mapping, mode="upsert") == (1, 1, 0)
        assert stored("x", table=mapping) == [2, 3]


def test_a_table_is_not_created_among_other_files():
    dq.publish(rows(1), SUITE, "plain", partition="a")
    with pytest.raises(dq.DataError, match="holds files, and is no Delta table"):
        load(rows(1), to="delta:plain", partition="b")
    load(rows(1), partition="a")
    with pytest.raises(dq.DataError, match="lake is a Delta table"):
        load(rows(1), to="delta:lake/inner", partition="a")
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        load("lake", to="delta:./lake/", partition="a")


def test_a_folder_with_an_odd_name():
    name = "o d%#?é.csv"
    load(rows(1, -1), to=f"delta:{name}", partition="a")
    assert sorted(path.name for path in Path().iterdir()) == ["_dq_bad", name]
    assert dq.check(f"delta:{name}", SUITE).row_count == 1
    with pytest.raises(dq.DataError, match="a folder with %41 in its path"):
        load(rows(1), to="delta:a%41", partition="a")


def test_the_command_line():
    Path("orders.csv").write_text("id,x\n1,5\n2,6\n")
    Path("suite.yml").write_text("key: [id]\ncolumns: {id: {type: integer}}\nrules: [{rule: not_null, column: x}]")
    for arguments in (["orders.csv", "--good-to", "delta:lake", "--mode", "upsert"], ["delta:lake"], ["lake"]):
        result = CliRunner().invoke(app, ["check", *arguments, "--suite", "suite.yml"])
        assert result.exit_code == 0, result.output
    assert stored("id", "x") == [(1, "5"), (2, "6")]


@pytest.mark.s3
def test_on_s3(bucket, s3_server, monkeypatch):
    just_before_the_commit = Delta(monkeypatch).just_before_the_commit
    url = f"{bucket}/my lake"
    just_before_the_commit(lambda: load(rows(1, -2), to=f"delta:{url}", partition="a b"))
    load(rows(3), to=f"delta:{url}", partition="b")
    just_before_the_commit(lambda: load(rows(4), to=url, mode="append", partition="c"))
    assert load(rows(5, -6), to=url, partition="a b") == (1, 0, 1)
    options = {"aws_endpoint_url": s3_server, "aws_allow_http": "true"}
    assert stored("x", table=url, **options) == [3, 4, 5]
    assert pq.read_table(f"{bucket[5:]}/_dq_bad/my lake", filesystem=fsspec.filesystem("s3"))["x"].to_pylist() == [-6]
    assert dq.check(url, {**SUITE, "where": "dq_partition = 'a b'"}).row_count == 1

    # The table's own credentials serve for the rows and the quarantine too. The environment's lead nowhere.
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    table = DeltaTable(url, storage_options={**options, "aws_access_key_id": "own", "aws_secret_access_key": "own"})
    assert dq.check(table, SUITE).row_count == 3
    assert load(rows(7, -8), to=table, partition="b") == (1, 0, 1)
