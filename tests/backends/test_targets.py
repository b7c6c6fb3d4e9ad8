"""A target takes only checked rows, unchanged, and loses nothing else."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import asyncssh
import duckdb
import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from support import ROOT, frame, write

import dq_ops as dq
from dq_ops.backends import Load
from dq_ops.backends.files.target import FileTarget
from dq_ops.backends.in_memory import ArrowSource

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SUITE = {"max_bad_rate": 0.5, "rules": [{"rule": "in_range", "name": "positive", "column": "x", "min": 0}]}


def values(url):
    store, path = fsspec.url_to_fs(str(url), skip_instance_cache=True)
    files = [file for file in store.find(path) if file.rpartition("/")[2][0] not in "._"]
    read = pd.read_csv if ".csv" in path else pd.read_parquet
    return sorted(x for file in files for x in read(store.open(file))["x"])


def mode(path):
    return Path(path).stat().st_mode & 0o777


@pytest.fixture(scope="module")
def sftp_server():
    class AnyPassword(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return True

    async def listen():
        key = asyncssh.generate_private_key("ssh-ed25519")
        return await asyncssh.create_server(AnyPassword, "127.0.0.1", 0, server_host_keys=[key], sftp_factory=True)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    yield f"sftp://me:CANARY@127.0.0.1:{server.get_port()}"
    loop.call_soon_threadsafe(server.close)


@pytest.fixture(params=["local", "s3", "sftp"])
def root(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    return f"{request.getfixturevalue('sftp_server')}{tmp_path}" if request.param == "sftp" else str(tmp_path)


@pytest.mark.parametrize("name", ["out", "out.csv/"])
def test_a_second_load_with_no_partition_does_not_delete_the_first(root, name):
    dq.publish(frame(x=[1]), SUITE, f"{root}/{name}")
    with pytest.raises(dq.DataError, match=r"holds an earlier load.*`partition`.*overwrite=True"):
        dq.publish(frame(x=[2]), SUITE, f"{root}/{name}")
    assert values(f"{root}/{name}") == [1]

    dq.publish(frame(x=[3]), SUITE, f"{root}/{name}", partition="tuesday")
    dq.publish(frame(x=[4]), SUITE, f"{root}/{name}", overwrite=True)
    assert values(f"{root}/{name}") == [3, 4]


def test_a_second_load_with_no_partition_does_not_delete_the_firsts_quarantine():
    dq.publish(frame(x=[1, -1]), SUITE, "monday.parquet", "rejects")
    with pytest.raises(dq.DataError, match="rejects holds an earlier load"):
        dq.publish(frame(x=[2, -2]), SUITE, "tuesday.parquet", "rejects")
    assert (values("rejects"), Path("tuesday.parquet").exists()) == ([-1], False)


@pytest.mark.parametrize("partition", ["", " "])
def test_an_empty_partition_is_refused(partition):
    with pytest.raises(dq.SuiteError, match="`partition` is empty"):
        dq.publish(frame(x=[1]), SUITE, "out", partition=partition)


@pytest.mark.parametrize("target", [object(), ["out"], "", 5])
def test_what_is_no_address_is_not_taken_for_a_folders_name(target):
    with pytest.raises(dq.SuiteError, match="give a path"):
        dq.publish(frame(x=[1]), SUITE, target, partition="p")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("target", ["lake/day=1", "lake/one.parquet"])
def test_plain_files_are_not_put_into_a_delta_table(target):
    write_deltalake("lake", pa.table({"x": [1]}))
    with pytest.raises(dq.DataError, match="Delta"):
        dq.publish(frame(x=[2]), SUITE, target, partition="p")
    assert DeltaTable("lake").to_pandas(engine="datafusion")["x"].tolist() == [1]


@pytest.mark.parametrize(
    ("data", "good", "bad"),
    [
        ("in/a.csv", "lake", "lake/rejects"),
        ("in/a.csv", "lake/orders", "lake"),
        ("in/a.csv", "lake", "./x/../lake/"),
        ("in/a.csv", "lake", "link_to_lake"),
        ("in/a.csv", "lake", "file://{here}/lake/bad.csv"),
        ("in/a.csv", "in/a.csv", None),
        ("in/a.csv", "in", None),
        ("in", "in/clean", None),
        ("in/*.csv", "in/clean.csv/", None),
        ("in/**/*.csv", "in/deep/er/clean.csv", None),
        ("link_to_a.csv", "lake", "in/a.csv"),
        ("links", "in/a.csv", None),
    ],
)
def test_targets_that_overlap_each_other_or_the_data_are_refused(data, good, bad, tmp_path):
    write("in/a.csv", "x\n1\n-1\n")
    Path("links").mkdir()
    for link, to in {"link_to_lake": "lake", "link_to_a.csv": "in/a.csv", "links/a.csv": "in/a.csv"}.items():
        Path(link).symlink_to(tmp_path / to)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(dq.SuiteError, match=r"must differ|where the data is read from"):
        dq.publish(data, SUITE, good, bad and bad.format(here=tmp_path), overwrite=True, partition="p")
    assert (sorted(tmp_path.rglob("*")), Path("in/a.csv").read_text()) == (before, "x\n1\n-1\n")


def test_a_target_may_lie_beside_the_data():
    write("in/a.csv", "x\n1\n")
    dq.publish("in/*.csv", SUITE, "in/clean", "in/clean/_rejects", partition="p")
    assert pd.read_parquet("in/clean")["x"].tolist() == ["1"]


@pytest.mark.parametrize("name", ["orders", "orders.csv/", "orders.parquet", "orders.csv"])
def test_a_clean_rerun_empties_its_quarantine(root, name):
    dq.publish(frame(x=[1, -3]), SUITE, f"{root}/{name}", partition="p")
    assert values(f"{root}/_dq_bad/{name}") == [-3]
    dq.publish(frame(x=[1, 3]), SUITE, f"{root}/{name}", partition="p")
    assert (values(f"{root}/{name}"), values(f"{root}/_dq_bad/{name}")) == ([1, 3], [])


@pytest.mark.parametrize(
    ("name", "columns", "difference"),
    [
        ("out", {"x": [2], "y": [2.6]}, "'y' is int64 there"),
        ("out", {"x": [2], "y": ["2"]}, "'y' is int64 there"),
        ("out", {"x": [2]}, "lack 'y'"),
        ("out", {"x": [2], "z": [2]}, "add 'z' and these rows lack 'y'"),
        ("out.csv/", {"x": [2], "y": [2], "z": [2]}, "add 'z'"),
    ],
)
def test_a_partition_of_another_schema_is_refused(name, columns, difference):
    dq.publish(frame(x=[1], y=[1]), SUITE, name, partition="1")
    with pytest.raises(dq.DataError, match=difference):
        dq.publish(frame(**columns), SUITE, name, partition="2")
    assert values(name) == [1]


@pytest.mark.parametrize(("name", "files"), [("out", "out/*.parquet"), ("out.csv/", "out.csv/*.csv")])
def test_a_partition_that_fits_unchanged_takes_the_folders_schema(name, files):
    dq.publish(frame(x=[1], y=[10]), SUITE, name, partition="1")
    dq.publish(frame(y=[20, None], x=[2, 3]), SUITE, name, partition="2")  # pandas makes floats of these
    dq.publish(frame(x=[4], y=[None]), SUITE, name, partition="3")
    assert duckdb.sql(f"FROM '{files}' ORDER BY x").fetchall() == [(1, 10), (2, 20), (3, None), (4, None)]


@pytest.mark.parametrize("name", ["rejects", "rejects.csv/"])
def test_a_quarantine_holds_any_value(name):
    dq.publish(frame(x=[-1], y=[1]), SUITE, bad_to=name, partition="1")
    dq.publish(frame(x=["abc"], y=[b"\xff"]), SUITE, bad_to=name, partition="2")
    (file,) = Path(name).glob("part-dq-2.*")
    found = pd.read_csv(file) if "csv" in name else pd.read_parquet(file)
    assert found[["x", "y"]].values.tolist() == [["abc", "\\xff" if "csv" in name else b"\xff"]]


def test_csv_keeps_a_lone_missing_value_and_a_durations_unit():
    dq.publish(frame(x=[1.5, None]), SUITE, "one.csv")
    dq.publish(frame(x=[1], took=[timedelta(seconds=90)]), SUITE, "two.csv")
    assert len(pd.read_csv("one.csv")) == 2
    assert pd.to_timedelta(pd.read_csv("two.csv")["took"]).tolist() == [timedelta(seconds=90)]


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
@pytest.mark.parametrize("partitions", ["ab", "aa"])
def test_of_two_runs_that_race_for_one_file_one_wins_and_the_other_says_so(root, name, partitions):
    both_checking = threading.Barrier(2, timeout=60)

    def publish(number):
        met = []

        def meet(_):
            met.append(met or both_checking.wait())
            return True

        try:
            dq.publish(frame(x=[number]), [dq.RowCount(assertion=meet)], f"{root}/{name}", partition=partitions[number])
        except dq.DqError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(2) as pool:
        errors = list(pool.map(publish, range(2)))
    (refusal,) = filter(None, errors)
    assert "another run published" in refusal or "this partition did not publish" in refusal
    assert values(f"{root}/{name}") == [errors.index(None)]


def test_a_store_that_cannot_commit_is_refused():
    with pytest.raises(dq.DataError, match="all at once"):
        dq.publish(frame(x=[1]), SUITE, "http://127.0.0.1:1/out.parquet")


def test_over_sftp_a_reader_never_sees_half_a_file(sftp_server, tmp_path):
    dq.publish(frame(x=[1]), SUITE, f"{sftp_server}{tmp_path}/out.csv")
    Path("out.csv").chmod(0o600)
    with Path("out.csv").open() as reader:
        dq.publish(frame(x=[2]), SUITE, f"{sftp_server}{tmp_path}/out.csv")
        assert reader.read() == '"x"\n"1"\n'
    assert (values("out.csv"), mode("out.csv"), list(tmp_path.glob("*.tmp"))) == ([2], 0o600, [])


def test_rows_stay_as_private_as_their_target():
    dq.publish(frame(x=[1]), SUITE, "out.parquet", report_to="report.json")
    dq.publish(frame(x=[1]), SUITE, "lake/orders", partition="1")
    for path in ("out.parquet", "report.json", "lake/orders/part-dq-1.parquet"):
        Path(path).chmod(0o600)
    Path("lake/orders").chmod(0o700)

    dq.publish(frame(x=[1, -1]), SUITE, "out.parquet", report_to="report.json")
    dq.publish(frame(x=[1, -1]), SUITE, "lake/orders", partition="2")

    files = ["out.parquet", "_dq_bad/out.parquet", "report.json", *Path("lake").rglob("*-2.parquet")]
    assert [mode(file) for file in files] == [0o600] * 5
    assert mode("lake/_dq_bad/orders") == 0o700


def test_a_link_is_published_through():
    dq.publish(frame(x=[1]), SUITE, "real.parquet")
    Path("latest.parquet").symlink_to("real.parquet")
    dq.publish(frame(x=[2]), SUITE, "latest.parquet")
    assert (Path("latest.parquet").is_symlink(), values("real.parquet")) == (True, [2])


@pytest.mark.slow
def test_no_scratch_copy_outlives_a_sigterm(tmp_path):
    write("in.csv", "x\n1\n".encode("utf-16"))
    Path("scratch").mkdir()
    script = """
import os, pathlib, signal, dq_ops as dq
signal.signal(signal.SIGTERM, signal.SIG_DFL)  # whatever the parent's was
def end(_):
    print(len(list(pathlib.Path("scratch").rglob("*.csv"))), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)
dq.check("in.csv", [dq.RowCount(assertion=end)])
"""
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.returncode, list(Path("scratch").iterdir())) == ("1\n", -signal.SIGTERM, [])


def test_what_the_first_release_published_is_still_ours():
    shutil.copytree(ROOT / "tests/stored/published-1", "lake")
    for name in ("folder", "text.csv/"):
        assert dq.check(f"lake/{name}", SUITE).row_count == 3
        dq.publish(frame(x=[7]), SUITE, f"lake/{name}", partition="2026-01-05")
        assert (values(f"lake/{name}"), values(f"lake/_dq_bad/{name}")) == ([4, 7], [])
    for name in ("one.parquet", "one.csv"):
        dq.publish(frame(x=[7]), SUITE, f"lake/{name}", partition="2026-01-05")
        assert values(f"lake/{name}") == [7]


def test_spark_reads_what_is_published(spark, tmp_path):
    moment = datetime(2026, 1, 1, 0, 0, 0, 5)
    nanos = pa.timestamp("ns")
    table = pa.table({"x": [1], "at": pa.array([moment], nanos), "all": pa.array([[moment]], pa.list_(nanos))})
    dq.publish(table, SUITE, "out.parquet")
    assert spark.read.parquet(f"{tmp_path}/out.parquet").collect() == [(1, moment, [moment])]

    spark.range(-1, 1).toDF("x").write.parquet(f"{tmp_path}/in")
    dq.publish("in", SUITE, "good", "bad", partition="p")
    assert spark.read.parquet(f"{tmp_path}/bad").collect() == [(-1, ["positive"])]
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        dq.publish(spark.read.parquet(f"{tmp_path}/in"), SUITE, "in", partition="p")


@pytest.mark.parametrize("kind", ["folder", "table"])
def test_a_quarantine_that_spark_writes_has_an_owner(kind, spark, tmp_path, monkeypatch):
    monkeypatch.setattr("dq_ops.backends.spark.folder_target.HADOOP_SCHEMES", ["file"])

    def place(name):
        return f"file:{tmp_path}/{name}" if kind == "folder" else dq.SparkTable(f"owned_{name}")

    def read(name):
        rows = spark.read.parquet(place(name)) if kind == "folder" else spark.table(f"owned_{name}")
        return [row.x for row in rows.collect()]

    def publish(x, good, bad, **options):
        return dq.publish(spark.sql(f"SELECT {x} AS x"), SUITE, place(good), place(bad), **options)

    assert publish(-1, "good", "bad").blocked
    with pytest.raises(dq.DataError, match="another `good_to`"):
        publish(2, "other", "bad")
    assert read("bad") == [-1]
    assert not publish(1, "good", "bad").blocked
    with pytest.raises(dq.DataError, match=r"not a quarantine|same columns"):
        publish(2, "other", "good", overwrite=True)
    assert (read("good"), read("bad")) == ([1], [])


def test_a_folder_that_only_spark_can_write(spark, tmp_path, monkeypatch):
    monkeypatch.setattr("dq_ops.backends.spark.folder_target.HADOOP_SCHEMES", ["file"])
    write_deltalake("lake", pa.table({"x": [1]}))

    def publish(x, folder="out", **options):
        dq.publish(spark.sql(f"SELECT {x} AS x"), SUITE, f"file:{tmp_path}/{folder}", **options)

    publish(1, partition="a/1")
    publish("2.0D", partition="b")
    publish(3, partition="a/1")
    with pytest.raises(dq.DataError, match="earlier load"):
        publish(4)
    with pytest.raises(dq.DataError, match="'x' is int there"):
        publish("2.5D", partition="c")
    with pytest.raises(dq.DataError, match="Delta"):
        publish(5, "lake/day=1", partition="c")
    spark.sql("SELECT 1 AS x, 'a' AS k").write.partitionBy("k").parquet(f"{tmp_path}/by_k")
    with pytest.raises(dq.DataError, match="by another column"):
        publish(5, "by_k", partition="c")
    with pytest.raises(dq.DataError, match="another layout"):
        dq.publish(frame(x=[6]), SUITE, "out", partition="b")
    assert sorted(spark.read.parquet(f"{tmp_path}/out").collect()) == [(2, "b"), (3, "a%2F1")]


@pytest.mark.parametrize(
    ("root", "name"), [("local", "out"), ("local", "out.csv/"), ("sftp", "out.csv/")], indirect=["root"]
)
def test_an_append_is_taken_once_and_a_replay_joins_it(root, name):
    target = f"{root}/{name}"

    def append(partition, *xs):
        return dq.publish(frame(x=list(xs)), SUITE, target, partition=partition, mode="append").written["good"].added

    assert [append("a", 1, 2, -3), append("b", 1), append("a", -3, 2, 1)] == [2, 1, 0]
    with pytest.raises(dq.DataError, match="already has the partition 'a', with other rows"):
        append("a", 1, 4, -5)
    dq.replay([dq.Unique(column="x")], good_to=target, partition="a")
    assert (append("a", 1, 2, -3), values(target), values(f"{root}/_dq_bad/{name}")) == (0, [-3, 1, 1, 2], [])

    written = dq.publish(frame(x=[7]), SUITE, target, partition="a").written["good"]
    assert (written.added, written.removed, values(target)) == (1, 3, [1, 7])
    with pytest.raises(dq.DataError, match="already has the partition 'a'"):
        append("a", 1, 2, -3)


@pytest.mark.parametrize(("root", "name"), [("local", "out.csv/"), ("s3", "out"), ("sftp", "out")], indirect=["root"])
def test_of_two_additions_that_both_saw_the_old_file_one_is_refused(root, name, monkeypatch):
    target = f"{root}/{name}"
    dq.publish(frame(x=[1]), SUITE, target, partition="p")
    first, second = (
        FileTarget.open(target, Load("p", False, False, mode="append", addition=each)) for each in ("first", "second")
    )
    look = second._refuse_if_changed
    rival = threading.Thread(target=lambda: add(first, 2))
    added = []

    def add(addition, x):
        with suppress(dq.OutageError):
            with addition.staged(ArrowSource(pa.table({"x": [x]}))):
                if addition is second:
                    monkeypatch.setattr(second, "_refuse_if_changed", let_the_rival_in)
            added.append(x)

    def let_the_rival_in():
        look()
        rival.start()
        rival.join(0.5 if "://" not in root else 60)  # on a local disk it waits for its turn

    add(second, 3)
    rival.join()
    assert len(added) == 1
    assert values(target) == [1, *added]


def test_the_rows_that_a_csv_file_loses_are_counted_across_its_line_breaks():
    notes = ['a\n"b"\n', None, '"', "\n"] * 20_000
    for removed in (0, len(notes)):
        report = dq.publish(pa.table({"x": [1] * len(notes), "note": notes}), SUITE, "out.csv", partition="p")
        assert report.written["good"].removed == removed


def test_a_partitions_file_names_its_run_and_a_folder_takes_no_new_columns():
    report = dq.publish(frame(x=[1]), SUITE, "out", partition="p")
    metadata = pq.read_schema("out/part-dq-p.parquet").metadata
    assert (metadata[b"dq_ops.run_id"], metadata[b"dq_ops.suite_hash"]) == (
        report.run_id.encode(),
        report.suite_hash.encode(),
    )
    with pytest.raises(dq.SuiteError, match="does not take `new_columns`"):
        dq.publish(frame(x=[1], y=[2]), SUITE, "out", partition="q", new_columns=True)
    with pytest.raises(dq.SuiteError, match="takes replace and append"):
        dq.publish(frame(x=[1]), SUITE | {"key": ["x"]}, "out", mode="upsert")
