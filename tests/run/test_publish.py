"""Write, audit, publish, to every kind of target."""

import resource
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import fsspec
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from support import arrow_table, free_port, to_postgres

import dq_ops as dq

SUITE = {"max_bad_rate": 0.5, "rules": [{"rule": "in_range", "name": "positive", "column": "x", "min": 0}]}
TABLE = pytest.param("table", marks=pytest.mark.postgresql)
FOLDERS = ["folder", "csv folder", "s3 folder", TABLE]
FILES = ["parquet", "csv", "s3 parquet", "s3 csv"]


def frame(*values):
    return pd.DataFrame({"x": values})


def query(url, sql):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@dataclass
class Place:
    """A target, read back without dq-ops."""

    target: object

    def values(self):
        if isinstance(table := self.target, dq.SqlTable):
            exists = query(table.connection, f"SELECT to_regclass('{table.table}')")[0][0]
            return sorted(x for (x,) in query(table.connection, f"SELECT x FROM {table.table}")) if exists else None
        store, path = fsspec.url_to_fs(self.target, skip_instance_cache=True)
        files = [file for file in store.find(path) if file.rpartition("/")[2][0] not in "._"]
        read = pd.read_csv if ".csv" in path else pd.read_parquet
        return sorted(x for file in files for x in read(store.open(file))["x"]) if files else None


@pytest.fixture
def place(request, tmp_path):
    def new(kind):
        name = f"t{uuid.uuid4().hex}"
        if kind == "table":
            return Place(dq.SqlTable(name, request.getfixturevalue("postgres")))
        root = request.getfixturevalue("bucket") if kind.startswith("s3") else tmp_path / "new"
        ending = {"folder": "", "csv folder": ".csv/"}.get(form := kind.removeprefix("s3 "), f".{form}")
        return Place(f"{root}/{name}{ending}")

    return new


@pytest.mark.parametrize("kind", FOLDERS + FILES)
def test_good_rows_appear_only_if_not_blocked_and_never_twice(kind, place):
    good, bad = place(kind), place(kind)

    def publish(*values):
        report = dq.publish(frame(*values), SUITE, good_to=good.target, bad_to=bad.target, partition="p")
        return list(report.outputs), good.values(), bad.values()

    assert publish(-1, -2, 3) == (["bad"], None, [-2, -1])
    assert publish(1, 2, -3) == publish(1, 2, -3) == (["good", "bad"], [1, 2], [-3])
    assert publish(-5) == (["bad"], [1, 2], [-5, -3])
    assert publish(4) == (["good", "bad"], [4], [])


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_rerun_replaces_only_its_own_partition(kind, place):
    good = place(kind)
    for partition, value in [("2026-01-01T00:00", 1), ("../a/'b", 2), ("2026-01-01T00:00", 3)]:
        dq.publish(frame(value), SUITE, good_to=good.target, partition=partition, overwrite=value > 2)
    assert good.values() == [2, 3]


@pytest.mark.parametrize("kind", [*FILES, TABLE])
def test_other_rows_are_removed_only_when_asked(kind, place):
    good, bad = place(kind), place(kind)
    if kind == "table":
        query(good.target.connection, f"CREATE TABLE {good.target.table} AS SELECT 99 AS x")
    else:
        with (
            fsspec.open(good.target, "wb", auto_mkdir=True)
            if "s3" not in kind
            else fsspec.open(good.target, "wb") as file
        ):
            (frame(99).to_csv if "csv" in kind else frame(99).to_parquet)(file, index=False)

    with pytest.raises(dq.DataError, match="overwrite=True"):
        dq.publish(frame(1, -1), SUITE, good_to=good.target, bad_to=bad.target)
    assert (good.values(), bad.values()) == ([99], None)

    dq.publish(frame(1), SUITE, good_to=good.target, overwrite=True)
    assert good.values() == [1]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_file_belongs_to_one_partition(kind, place):
    dq.publish(frame(1), SUITE, good_to=(good := place(kind)).target, partition="a")
    with pytest.raises(dq.DataError, match="publish into a folder"):
        dq.publish(frame(2), SUITE, good_to=good.target, partition="b")
    assert good.values() == [1]


@pytest.mark.parametrize("kind", [*FOLDERS, "parquet", "csv"])
def test_a_quarantine_does_not_replace_good_rows(kind, place):
    first, second = place(kind), place(kind)
    dq.publish(frame(1), SUITE, first.target, partition="p")
    with pytest.raises(dq.DataError, match="not a quarantine"):
        dq.publish(frame(2), SUITE, second.target, first.target, partition="p")
    assert (first.values(), second.values()) == ([1], None)


@pytest.mark.parametrize("kind", [*FOLDERS, "parquet", "csv"])
def test_a_quarantine_is_replaced_only_by_its_owner(kind, place):
    good, other, bad = place(kind), place(kind), place(kind)
    renamed = {**SUITE, "name": "it's new"}
    dq.publish(frame(1, -1), SUITE, good.target, bad.target, partition="p")
    with pytest.raises(dq.DataError, match="another `good_to`"):
        dq.publish(frame(2), SUITE, other.target, bad.target, partition="p", overwrite=kind in FOLDERS)
    with pytest.raises(dq.DataError, match="another suite, 'suite'"):
        dq.publish(frame(2), renamed, bad_to=bad.target, partition="p")
    assert (other.values(), bad.values()) == (None, [-1])

    dq.publish(frame(3, -3), renamed, good.target, bad.target, partition="p")
    assert (good.values(), bad.values()) == ([3], [-3])


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_quarantine_with_no_owner_is_taken_over(kind, place):
    good, other = place(kind), place(kind)
    beside = dq.publish(frame(1, -1), SUITE, good.target, partition="p").outputs["bad"]
    bad = Place(dq.SqlTable(f"{good.target.table}_dq_bad", good.target.connection) if kind == "table" else beside)
    dq.publish(frame(2, -2), SUITE, good.target, bad.target, partition="p")
    with pytest.raises(dq.DataError, match="another `good_to`"):
        dq.publish(frame(3), SUITE, other.target, bad.target, partition="p")
    dq.publish(frame(4, -4), SUITE, other.target, bad.target, partition="q")
    assert bad.values() == [-4, -2]


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_blocked_run_with_no_partition_does_not_stop_its_rerun(kind, place):
    good, other, bad = place(kind), place(kind), place(kind)
    for value in (-1, -2):
        assert dq.publish(frame(value), SUITE, good.target, bad.target).blocked
    with pytest.raises(dq.DataError, match="another `good_to`"):
        dq.publish(frame(1), SUITE, other.target, bad.target)

    dq.publish(frame(3, -3), SUITE, good.target, bad.target)
    with pytest.raises(dq.DataError, match="earlier load"):
        dq.publish(frame(-4), SUITE, good.target, bad.target)
    assert (good.values(), bad.values()) == ([3], [-3])


def test_a_rule_that_cannot_run_publishes_no_good_rows(place):
    good, bad = place("parquet"), place("parquet")
    report = dq.publish(frame(1, -1), [*SUITE["rules"], dq.NotNull(column="typo")], good.target, bad.target)
    assert (report.blocked, good.values(), bad.values()) == (True, None, [-1])


def test_what_is_published_is_what_was_checked(tmp_path, place):
    (source := tmp_path / "in.csv").write_text("x\n1\n")
    meddler = dq.RowCount(assertion=lambda _: source.write_text("x\n-1\n"))
    dq.publish(source, [*SUITE["rules"], meddler], good_to=(good := place("csv")).target)
    assert good.values() == [1]


def test_values_and_types_survive(tmp_path, postgres):
    text = ["", 'a,"b"\n', "=1+1", None]
    table = pa.table({"x": pa.array([1, 2, 3, -4], pa.int16()), "Odd name": text, "tags": [["a"], [], None, ["b"]]})
    name = f"t{uuid.uuid4().hex}"
    for target in (tmp_path / "good.parquet", tmp_path / "good.csv", dq.SqlTable(name, postgres)):
        dq.publish(table, SUITE, good_to=target, bad_to=tmp_path / "bad.csv", overwrite=True)
    assert pa.parquet.read_table(tmp_path / "good.parquet").equals(table[:3])
    assert pd.read_csv(tmp_path / "good.csv", keep_default_na=False)["Odd name"].tolist() == text[:3]
    assert query(postgres, f'SELECT "Odd name", tags FROM {name} ORDER BY x') == [
        ("", ["a"]),
        (text[1], []),
        ("=1+1", None),
    ]
    assert (tmp_path / "bad.csv").read_text().splitlines()[1] == '-4,,"[""b""]","positive"'


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("integer", 1.5),
        ("numeric(5, 1)", 1.25),
        ("varchar(2)", 123),
        ("date", 1),
        ("real", 16777217.0),
        ("float8", "NA"),
        ("date", "01/02/2026"),
        ("date", pd.Timestamp("2026-01-01 13:45")),
        ("timestamp(0)", "2026-01-01 23:59:59.9"),
    ],
)
@pytest.mark.postgresql
def test_a_table_that_would_change_a_value_is_refused(type, value, place):
    good = place("table")
    query(good.target.connection, f"CREATE TABLE {good.target.table} (x {type}, dq_partition text)")
    with pytest.raises(dq.DataError, match="cannot hold the values of 'x' unchanged"):
        dq.publish(frame(value), [dq.NotNull(column="x")], good_to=good.target)
    assert good.values() == []


@pytest.mark.postgresql
def test_a_naive_time_is_stored_in_the_suites_zone(place):
    good = place("table")
    query(good.target.connection, f"CREATE TABLE {good.target.table} (x timestamptz, dq_partition text)")
    suite = {"timezone": "America/New_York", "rules": [dq.NotNull(column="x")]}
    dq.publish(frame(pd.Timestamp("2026-01-01 12:00")), suite, good_to=good.target)
    assert good.values() == [pd.Timestamp("2026-01-01 17:00Z")]


@pytest.mark.parametrize("kind", ["folder", "csv", TABLE])
def test_without_bad_to_no_row_is_lost(kind, place):
    good = place(kind)
    report = dq.publish(frame(1, -1), SUITE, good_to=good.target)
    bad = (
        dq.SqlTable(f"{good.target.table}_dq_bad", good.target.connection) if kind == "table" else report.outputs["bad"]
    )
    assert (good.values(), Place(bad).values()) == ([1], [-1])


def test_a_partition_with_an_empty_column_can_be_read_with_the_others(tmp_path):
    for partition, note in enumerate([None, "a"]):
        dq.publish(frame(1).assign(note=note), SUITE, good_to=tmp_path, partition=partition)
    assert pd.read_parquet(tmp_path)["note"].dropna().tolist() == ["a"]


@pytest.mark.postgresql
def test_concurrent_reruns_do_not_double_rows(place):
    good = place("table")
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(dq.publish, frame(1, 2), SUITE, good_to=good.target, partition="p") for _ in range(4)]
    assert all(isinstance(run.exception(), dq.OutageError | None) for run in runs)  # the first to commit wins
    assert good.values() == [1, 2]


@pytest.mark.parametrize("kind", [TABLE, "parquet"])
def test_from_a_table(kind, place, postgres):
    source = to_postgres(arrow_table({"x": ["1", "2", "-3"]}), postgres)
    good, bad = place(kind), place(kind)
    suite = SUITE | {"columns": {"x": {"type": "integer"}}}
    for _ in range(2):
        report = dq.publish(source, suite, good_to=good.target, bad_to=bad.target, partition="p")
    assert (good.values(), bad.values()) == ([1, 2], ["-3"])
    assert report.engine == ("postgresql" if kind == "table" else "pandas")
    assert "CANARY" not in report.to_json()


KILLED_AT_STEP = """
import os, signal, sys
import pandas as pd, dq_ops as dq
from dq_ops.api import publish

kind, target, url = sys.argv[1:]
target = dq.SqlTable(target, url) if kind == "table" else target

def run(fatal_step):
    steps = iter(range(10**9))
    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(("/target.py", "/replacing.py", "/publish.py", "/drafts.py")):
            return None
        writing = frame.f_code.co_name in ("staged", "run", "publish", "commit", "_commit", "_csv_notes")
        if event == "line" and writing and next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace
    sys.settrace(trace)
    publish(pd.DataFrame({"x": [7, 8, 9]}), [dq.NotNull(column="x")], good_to=target, partition="p")

import dq_ops.backends.files.target, dq_ops.backends.postgresql.target, s3fs
for line in sys.stdin:
    if (child := os.fork()) == 0:
        run(int(line))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.parametrize("kind", ["parquet", "csv", "s3 folder", TABLE])
@pytest.mark.slow
def test_a_kill_at_any_step_leaves_the_old_target_or_the_new(kind, place):
    good = place(kind)
    dq.publish(frame(1, 2), SUITE, good_to=good.target, partition="p")
    where = [good.target.table, good.target.connection] if kind == "table" else [good.target, ""]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    seen = []
    with subprocess.Popen([sys.executable, "-c", KILLED_AT_STEP, kind, *where], **pipes) as runner:
        for step in range(0, 1000, 2):
            print(step, file=runner.stdin, flush=True)
            code = int(runner.stdout.readline())
            seen.append(good.values())
            if code != -signal.SIGKILL:
                break
    assert (code, seen[0], seen[-1]) == (0, [1, 2], [7, 8, 9])
    assert len(seen) > 5
    assert all(values in ([1, 2], [7, 8, 9]) for values in seen)


@pytest.mark.slow
def test_a_full_disk_raises_and_publishes_nothing(place, tmp_path):
    good, bad = place("csv"), place("csv")
    dq.publish(frame(1, -1), SUITE, good.target, bad.target)
    before, limits = sorted(tmp_path.rglob("*")), resource.getrlimit(resource.RLIMIT_FSIZE)
    script = f"""
import resource, pandas as pd, dq_ops as dq
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, {limits[1]}))
dq.publish(pd.DataFrame({{"x": range(-5, 100_000)}}), {SUITE}, {good.target!r}, {bad.target!r})
"""
    assert "OutageError" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert (good.values(), bad.values(), sorted(tmp_path.rglob("*"))) == ([1], [-1], before)


def test_an_unreachable_target_raises_and_publishes_nothing(place):
    good, nowhere = place("parquet"), f"127.0.0.1:{free_port()}"
    for target in (dq.SqlTable("t", f"postgresql://me:CANARY@{nowhere}/db"), f"ftp://me:CANARY@{nowhere}/bad.csv"):
        with pytest.raises(dq.OutageError) as raised:
            dq.publish(frame(1), SUITE, good_to=good.target, bad_to=target)
        assert "CANARY" not in str(raised.value)
    assert good.values() is None


@pytest.mark.parametrize("kind", ["folder", "csv", "s3 parquet", TABLE])
def test_from_spark(kind, place, spark):
    good, bad = place(kind), place(kind)
    data = spark.range(-1, 3, numPartitions=2).selectExpr("id AS x", "TIMESTAMP '2026-01-01 00:00:00Z' AS `at, when`")
    for _ in range(2):
        dq.publish(data, SUITE, good_to=good.target, bad_to=bad.target, partition="p")
    assert (good.values(), bad.values()) == ([0, 1, 2], [-1])


def test_to_spark_tables(spark):
    def publish(partition, start, end, **more):
        data = spark.range(start, end).toDF("x")
        dq.publish(data, SUITE, dq.SparkTable("good"), dq.SparkTable("bad"), partition=partition, **more)
        return [sorted(row.x for row in spark.table(name).collect()) for name in ("good", "bad")]

    assert publish("a/'1", -1, 2) == [[0, 1], [-1]]
    assert publish("b", 5, 6) == [[0, 1, 5], [-1]]
    assert publish("a/'1", 2, 4) == [[2, 3, 5], []]
    assert publish("b", -9, -8) == [[2, 3, 5], [-9]]
    assert publish("c", 7, 8, overwrite=True) == [[2, 3, 5, 7], [-9]]

    with pytest.raises(dq.DataError, match="earlier load"):
        publish(None, 1, 2)
    with pytest.raises(dq.DataError, match="'x' is bigint there"):
        dq.publish(spark.sql("SELECT 2.5D AS x"), SUITE, dq.SparkTable("good"), partition="d")
    with pytest.raises(dq.SuiteError, match="must differ"):
        dq.publish(spark.range(1).toDF("x"), SUITE, dq.SparkTable("good"), dq.SparkTable("default.GOOD"), partition="d")

    spark.range(1).toDF("x").write.saveAsTable("theirs")
    with pytest.raises(dq.DataError, match="overwrite=True"):
        dq.publish(spark.range(5).toDF("x"), SUITE, dq.SparkTable("theirs"))
    assert spark.table("theirs").count() == 1


def test_a_stream_is_gated_and_a_replay_doubles_nothing(spark, tmp_path, place):
    from pyspark.errors import StreamingQueryException

    good, bad = place("folder"), place("folder")
    (inbox := tmp_path / "inbox").mkdir()

    def run(name, *values):
        frame(*values).to_parquet(inbox / name) if values else None
        stream = spark.readStream.schema("x long").parquet(str(inbox)).writeStream
        stream = stream.foreachBatch(dq.foreach_batch(SUITE, good.target, bad.target))
        stream.trigger(availableNow=True).start(checkpointLocation=str(tmp_path / "state")).awaitTermination()

    run("1.parquet", 1, 2, -3)
    for commit in (tmp_path / "state/commits").iterdir():  # as if it had died just before recording the batch
        commit.unlink()
    run("2.parquet", 4)
    assert (good.values(), bad.values()) == ([1, 2, 4], [-3])
    with pytest.raises(StreamingQueryException, match="BLOCKED"):
        run("3.parquet", -5)
    assert (good.values(), bad.values()) == ([1, 2, 4], [-5, -3])


@pytest.mark.parametrize("name", ["in.csv", "good.csv"])
def test_the_report_overwrites_no_rows(tmp_path, name):
    (source := tmp_path / "in.csv").write_text("x\n1\n")
    with pytest.raises(dq.SuiteError, match="report_to"):
        dq.publish(source, SUITE, good_to=tmp_path / "good.csv", report_to=tmp_path / name)
    assert (list(tmp_path.iterdir()), source.read_text()) == ([source], "x\n1\n")
