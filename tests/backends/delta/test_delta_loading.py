"""Delta tables as targets, read back by deltalake itself."""

import stat
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, Field, Schema, write_deltalake
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.backends import Load, registry
from dq_ops.backends.delta.commits import Commit
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.session import Session
from dq_ops.cli import app
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options

pytestmark = pytest.mark.usefixtures("in_tmp_path")
POSITIVE = {"rule": "in_range", "name": "positive", "column": "x", "min": 0}
SUITE = {"name": "orders", "key": ["id"], "max_bad_rate": 0.5, "rules": [POSITIVE]}
ANY_ROWS = {"key": ["id"], "allow_empty": True, "rules": [{"rule": "row_count", "min": 0}]}


def rows(*xs, first=1, **constants):
    columns = {"id": pa.array(range(first, first + len(xs)), pa.int64()), "x": pa.array(xs, pa.int64())}
    return pa.table(columns | {name: pa.repeat(value, len(xs)) for name, value in constants.items()})


def stored(*names, table="lake", **options):
    found = pa.table(DeltaTable(table, storage_options=options or None).scan()).to_pylist()
    picked = [tuple(row[name] for name in names) for row in found]
    return sorted((row[0] if len(names) == 1 else row for row in picked), key=repr)


def load(data, suite=SUITE, to="delta:lake", **options):
    written = dq.publish(data, suite, to, **options).written["good"]
    return written.added, written.updated, written.removed


def open_target(address, load):
    session = Session(None, TableSettings(), Options.parse({}, "check"))
    session.scratch = Path.cwd()
    return registry.open_target(address, session, load)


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


@pytest.mark.parametrize("is_partitioned", [True, False])
@pytest.mark.parametrize(
    ("label", "ours", "other"),
    [
        ("2026-01-05", date(2026, 1, 5), date(2026, 1, 6)),
        ("07", 7, -7),
        ("it's \\ 100%", "it's \\ 100%", "it's"),
        ("true", True, False),
        ("-1234567890123456.1", Decimal("-1234567890123456.10"), Decimal("-1234567890123456.11")),
        (NOON.isoformat(), NOON, NOON + timedelta(microseconds=1)),
        (f"{NOON + timedelta(hours=1)}", NOON.replace(tzinfo=UTC), NOON.replace(tzinfo=UTC, microsecond=1233)),
    ],
)
def test_a_users_own_table_is_replaced_by_its_partition_column(label, ours, other, is_partitioned):
    name = "The day.x"
    own = rows(1, 2, 3).append_column(name, pa.array([ours, other, None]))
    write_deltalake("lake", own, partition_by=name if is_partitioned else None)
    zone = "Europe/Berlin" if getattr(ours, "tzinfo", None) else "UTC"
    new = rows(8, 9).append_column(name, own[name].take([0, 0]))
    for removed in (1, 2):
        assert load(new, {**SUITE, "timezone": zone}, partition=label, partition_column=name) == (2, 0, removed)
        assert stored("x", name) == [(2, other), (3, None), (8, ours), (9, ours)]
    assert [field.name for field in DeltaTable("lake").schema().fields] == ["id", "x", name]


def test_a_table_that_cannot_tell_partitions_apart_needs_overwrite():
    write_deltalake("lake", rows(1, 2))
    with pytest.raises(dq.DataError, match=r"partition_column.*overwrite=True"):
        load(rows(3), partition="a")
    assert load(rows(3), overwrite=True) == (1, 0, 2)

    load(rows(1), to="delta:ours")
    with pytest.raises(dq.DataError, match="earlier load"):
        load(rows(2), to="ours")
    assert load(rows(2), to="ours", overwrite=True) == (1, 0, 1)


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


def test_a_replace_voids_the_receipts_of_its_partition():
    def join(data):
        target = open_target("lake", Load("a", False, False, mode="append", addition="fixed"))
        with target.staged(ArrowSource(data)):
            pass
        return target.written.added

    load(rows(1), partition="a")
    assert load(rows(1), partition="a", mode="append") == (0, 0, 0)
    with pytest.raises(dq.DataError, match="with other rows"):
        load(rows(1, 2), partition="a", mode="append")
    assert (join(rows(2)), join(rows(2, 3))) == (1, 0)
    assert load(rows(4), partition="a") == (1, 0, 2)
    assert join(rows(2)) == 1
    assert stored("dq_partition", "x") == [("a", 2), ("a", 4)]


def test_a_receipt_whose_rows_are_gone_is_not_believed():
    how = {"mode": "append", "partition_column": "day"}
    for day in "ab":
        load(rows(1, day=day), partition=day, **how)
    DeltaTable("lake").delete("day = 'a'")
    with pytest.raises(dq.DataError, match="deleted or moved"):
        load(rows(1, day="a"), partition="a", **how)
    DeltaTable("lake").delete()
    assert [load(rows(2, day="a"), partition="a", **how) for _ in range(2)] == [(1, 0, 0), (0, 0, 0)]


def test_an_upsert_keeps_the_columns_that_the_rows_lack():
    odd = 'a "b`.c'
    write_deltalake("lake", rows(1, 2, note="kept", **{odd: 0}))
    new = pa.table({"ID": [2, 3, 4, 4], "x": [20.0, 30.0, 1.0, 2.0], odd: [1] * 4})
    assert load(new, mode="upsert", partition="a") == (1, 1, 0)
    assert stored("id", "x", "note", odd) == [(1, 1, "kept", 0), (2, 20, "kept", 1), (3, 30, None, 1)]
    assert load(rows(5, more="new"), mode="upsert", partition="b", new_columns=True) == (0, 1, 0)
    assert stored("x", "note", "more") == [(20, "kept", None), (30, None, None), (5, "kept", "new")]
    assert DeltaTable("lake").version() == 2


def test_an_upsert_creates_its_table_and_finds_keys_finer_than_the_statistics():
    first = pa.table({"id": [NOON], "x": [1]})
    assert load(first, mode="upsert") == (1, 0, 0)
    assert load(first, mode="upsert") == (0, 1, 0)
    assert [field.name for field in DeltaTable("lake").schema().fields] == ["id", "x"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (rows(1, day="a", extra=1), "lacks 'extra', which these rows have.*new_columns=True"),
        (pa.table({"id": [1], "x": [2.5], "day": ["a"]}), "'x' is int32 there, which cannot hold this double"),
        (rows(2**40, day="a"), "'x' is int32 there"),
        (pa.table({"x": [1], "day": ["a"]}), "requires a value in 'id', which these rows lack"),
        (pa.table({"id": [None], "x": [1], "day": ["a"]}), "requires a value in 'id', which some good rows lack"),
        (rows(1, day=""), "would turn empty text into a missing value"),
        (rows(1, dq_partition="a"), "marks our loads"),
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
    DeltaTable("lake").alter.add_constraint({"small": "x < 100"})
    how = {"mode": mode, "partition_column": "day"}
    load(rows(2, day="a"), partition="a", **how)
    if mode != "append":
        load(rows(3, day="a"), partition="a", **how)
    with pytest.raises(dq.DataError, match="break a constraint") as refusal:
        load(rows(987654, day="b"), partition="b", **how)
    assert "987654" not in str(refusal.value)
    assert stored("x", "double") == [(2, 4) if mode == "append" else (3, 6)]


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


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_a_replay_moves_corrected_rows_from_one_table_to_the_other(mode):
    load(rows(1, -2, 3, -4), bad_to="delta:bad", partition="a", mode=mode)
    DeltaTable("bad").update({"x": "2"}, predicate="x = -2")
    for _ in range(2):
        dq.replay(SUITE, good_to="lake", bad_from="bad", partition="a", mode="upsert" if mode == "upsert" else None)
        assert (stored("x"), stored("x", table="bad")) == ([1, 2, 3], [-4])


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


def test_the_quarantine_beside_a_table_is_as_private_as_the_table():
    write_deltalake("lake", rows(1))
    Path("lake").chmod(0o700)
    load(rows(1, -1), mode="append", partition="a")
    assert stat.S_IMODE(Path("_dq_bad/lake").stat().st_mode) == 0o700


def test_a_table_as_the_quarantine_takes_any_columns_and_gives_them_back():
    odd = {"x": ["oops"], "ID": [1.5], "t": [time(9)], "ns": pa.array([1], pa.timestamp("ns", "UTC")), "dq_owner": [1]}
    given = {"a": rows(-1), "b": pa.table(odd)}
    for partition, data in given.items():
        dq.publish(data, SUITE, "delta:lake", "delta:bad", partition=partition)
    assert stored("dq_partition", "x", "x_2", table="bad") == [("a", -1, None), ("b", None, "oops")]

    for partition, data in given.items():
        target = open_target("bad", Load(partition, False, True))
        assert (target.partitions(), target.partition_owner().suite) == (["a", "b"], "orders")
        assert target.partition_rows().to_arrow() == data.append_column("dq_failed_rules", [[["positive"]]])

    with pytest.raises(dq.DataError, match="another `good_to`"):
        dq.publish(rows(1), SUITE, "delta:other", "bad", partition="a")
    dq.publish(rows(1), SUITE, "delta:lake", "bad", partition="a")
    assert stored("dq_partition", table="bad") == ["b"]
    with pytest.raises(dq.DataError, match="not a quarantine"):
        dq.publish(rows(1), SUITE, "elsewhere", "lake", partition="a", overwrite=True)


@pytest.fixture
def just_before_the_commit(monkeypatch):
    """Another writer gets in once ours has planned its commit."""

    def arrange(method, rival):
        original = getattr(Commit, method)

        def late(*args):
            monkeypatch.setattr(Commit, method, original)
            rival()
            return original(*args)

        monkeypatch.setattr(Commit, method, late)

    return arrange


def test_a_replace_never_removes_what_another_writer_has_just_added(just_before_the_commit):
    write_deltalake("lake", pa.concat_tables([rows(1, day="a"), rows(2, day="b")]))
    how = {"partition_column": "day"}
    just_before_the_commit("replace", lambda: load(rows(3, day="b"), partition="b", **how))
    assert load(rows(4, day="a"), partition="a", **how) == (1, 0, 1)

    just_before_the_commit("replace", lambda: write_deltalake("lake", rows(5, day="a"), mode="append"))
    with pytest.raises(dq.OutageError, match="another writer changed this partition"):
        load(rows(6, day="a"), partition="a", **how)
    assert stored("x") == [3, 4, 5]


@pytest.mark.parametrize("method", ["create", "append"])
def test_two_tries_of_one_append_add_it_once(just_before_the_commit, method):
    if method == "append":
        write_deltalake("lake", rows())
    just_before_the_commit(method, lambda: load(rows(1), mode="append", partition="a"))
    assert load(rows(1), mode="append", partition="a") == (0, 0, 0)
    assert stored("x") == [1]


def test_two_upserts_of_one_new_key_add_it_once(just_before_the_commit):
    write_deltalake("lake", rows())
    just_before_the_commit("upsert", lambda: load(rows(1, 2, more=1), mode="upsert", new_columns=True))
    assert load(rows(3), mode="upsert") == (0, 1, 0)
    assert stored("id", "x", "more") == [(1, 3, 1), (2, 2, 1)]


def test_the_command_line():
    Path("orders.csv").write_text("id,x\n1,5\n2,6\n")
    Path("suite.yml").write_text("key: [id]\ncolumns: {id: {type: integer}}\nrules: [{rule: not_null, column: x}]")
    for arguments in (["orders.csv", "--good-to", "delta:lake", "--mode", "upsert"], ["delta:lake"], ["lake"]):
        result = CliRunner().invoke(app, ["check", *arguments, "--suite", "suite.yml"])
        assert result.exit_code == 0, result.output
    assert stored("id", "x") == [(1, "5"), (2, "6")]


@pytest.mark.s3
def test_on_s3(bucket, s3_server, monkeypatch, just_before_the_commit):
    url = f"{bucket}/my lake"
    just_before_the_commit("create", lambda: load(rows(1, -2), to=f"delta:{url}", partition="a b"))
    load(rows(3), to=f"delta:{url}", partition="b")
    just_before_the_commit("replace", lambda: load(rows(4), to=url, mode="append", partition="c"))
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
