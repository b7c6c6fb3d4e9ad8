"""Spark's settings, Connect and separate executors change no verdict, and a check leaves the session as it was."""

import logging
import subprocess
import sys

import pandas as pd
import pytest
from pyspark.logger import PySparkLogger
from support import ROOT, free_port
from support.cases import CASES, run_case

import dq_ops as dq

# Those in which a cast, an overflow, a time zone or a backslash would show.
SENSITIVE = [
    "a sum beyond int64",
    "integer arithmetic does not wrap",
    "division by zero fails the row unless it is guarded",
    "text to double",
    "the forms of an ISO timestamp",
    "naive and zoned timestamps, whatever the session's zone",
    "variables and backslashes in SQL stay text",
    "nested elements against their parent",
    "the worst groups, missing among them",
]
ELSEWHERE = """
import os, sys
from pathlib import Path
import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.connect.client import DefaultChannelBuilder
from support import Engine
from support.cases import CASES, run_case
import dq_ops as dq
from dq_ops.backends.spark import engine

mode, port, folder, *names = sys.argv[1:]
settings = {
    "spark.ui.enabled": "false", "spark.log.level": "OFF", "spark.sql.shuffle.partitions": "2",
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.executor.extraJavaOptions": os.environ["SPARK_SUBMIT_OPTS"],
    "spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port,
    "spark.sql.session.timeZone": "Asia/Kolkata",
}
DefaultChannelBuilder.default_port = staticmethod(lambda: int(port))  # the client ignores the setting
builder = SparkSession.builder.config(map=settings)
spark = (builder.remote("local[2]") if mode == "connect" else builder.master("local-cluster[2,1,1024]")).getOrCreate()
for name in names:
    run_case(CASES[name], Engine("spark", Path(folder), spark))

engine.SMALL_UNITS = ()  # so that repeated keys are sought as in a large table
keys = Engine("spark", Path(folder), spark).load({"id": [*range(200), 7]})
report = dq.check(keys, [dq.Unique(column="id"), dq.DistinctCount(column="id", where="id < 50", min=0)])
assert (report.bad_row_count, report.results[1].value) == (2, 50)

suite = {"max_bad_rate": 0.5, "rules": [dq.ForeignKey(column="id", ref="known")]}
refs = {"known": pd.DataFrame({"id": [0, 1, 2, 7]})}
good, bad, report = dq.split(spark.range(4), suite, refs=refs)
assert (good.count(), [tuple(row) for row in bad.collect()]) == (3, [(3, ["foreign_key_id_known"])])
for partition, start, end in [("a:1", 0, 4), ("b", 7, 9), ("a:1", 0, 2)]:
    dq.publish(spark.range(start, end), suite, f"{folder}/good", f"{folder}/bad", refs=refs, partition=partition)
for kind, ids in {"good": [0, 1, 7], "bad": [8]}.items():
    assert sorted(row.id for row in spark.read.parquet(f"{folder}/{kind}").collect()) == ids
spark.stop()
"""


@pytest.fixture
def awkward(spark):
    settings = {
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "Australia/Lord_Howe",
        "spark.sql.parser.escapedStringLiterals": "true",
        "spark.sql.caseSensitive": "true",
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
    }
    before = {name: spark.conf.get(name) for name in settings}
    for name, value in settings.items():
        spark.conf.set(name, value)
    yield
    for name, value in before.items():
        spark.conf.set(name, value)


@pytest.mark.parametrize("name", SENSITIVE)
def test_with_ansi_off_and_other_settings(name, awkward, engines):
    run_case(CASES[name], engines("spark"))


@pytest.mark.parametrize(
    ("mode", "cases"), [("connect", SENSITIVE), ("cluster", SENSITIVE[-2:])], ids=["connect", "cluster"]
)
@pytest.mark.spark
def test_elsewhere(mode, cases, tmp_path):
    command = [sys.executable, "-c", ELSEWHERE, mode, str(free_port()), str(tmp_path), *cases]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True, timeout=480)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_session_is_left_as_it_was(spark):
    spark.catalog.clearCache()
    data = spark.range(10).selectExpr("id AS c0", "id % 2 AS c1").cache()
    data.createOrReplaceTempView("data")

    def state():
        return spark.conf.getAll, spark.catalog.listTables(), data.storageLevel

    before = state()
    rules = [dq.Unique(column="c1"), dq.ForeignKey(column="c1", ref="r"), dq.Query(sql="SELECT c0 FROM data")]
    assert [result.failed for result in dq.check(data, rules, refs={"r": data}).results[:3]] == [10, 0, 10]
    assert state() == before
    data.unpersist()
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()
    spark.catalog.dropTempView("data")


def test_pyspark_does_not_log_the_cell_that_a_query_failed_on(spark):
    records = []
    logger, handler = PySparkLogger.getLogger("SQLQueryContextLogger"), logging.Handler()
    handler.emit = records.append
    logger.addHandler(handler)
    data = spark.sql("SELECT CAST(concat('CANARY', id) AS INT) AS x, id FROM range(1)")
    report = dq.check(data, [dq.InRange(column="x", min=0)])
    logger.removeHandler(handler)
    assert (report.status, records) == ("error", [])


def test_types_and_names_that_only_a_frame_has(spark):
    data = spark.sql(
        "SELECT 1 AS a, NULL AS A, map('k', 1, 'l', -1) AS m, 'X' COLLATE UTF8_LCASE AS s, "
        "INTERVAL '1 2' DAY TO HOUR AS i, named_struct('a.b', -1, '{c}', 1) AS n"
    )
    rules = [
        *(dq.NotNull(column=name) for name in ("a", "A")),
        *(dq.InRange(column=path, min=0) for path in ("m.k", "m[*]", "n.a.b", "n.{c}")),
        dq.InSet(column="s", values=["x"]),
        dq.Expression(sql="i = INTERVAL 26 HOUR"),
    ]
    assert [result.failed for result in dq.check(data, rules).results[:-1]] == [0, 1, 0, 1, 1, 0, 1, 0]


def test_a_frame_that_cannot_be_computed_never_passes_and_leaks_nothing(spark):
    data = spark.range(1).selectExpr("CAST('CANARY' || id AS INT) AS x")
    with pytest.raises(dq.DataError) as raised:
        dq.check(data.where("x > 0"), [dq.NotNull(column="x", severity="warn")])
    report = dq.check(data, [dq.NotNull(column="x")])
    assert report.status == "error"
    assert "CANARY" not in f"{raised.value} {report.to_json()}"


@pytest.mark.spark
def test_a_file_that_vanishes_is_an_outage(engines):
    data = (engine := engines("spark")).load({"x": [1]})
    next(engine.folder.glob("*.parquet")).unlink()
    with pytest.raises(dq.OutageError):
        dq.check(data, [dq.NotNull(column="x", severity="warn")])


def test_rules_over_many_columns_do_not_swamp_the_optimiser(spark):
    names = [f"x{n}" for n in range(40)]
    data = spark.range(3).selectExpr("id", *(f"id + {n} AS {name}" for n, name in enumerate(names)))
    rules = [dq.Unique(column="id"), dq.InRange(for_each="x*", gt=20), dq.Expression(sql=f"{' + '.join(names)} > 800")]
    where = " OR ".join(f"{name} > 0" for name in names)
    good, bad, report = dq.split(data, {"where": where, "rules": rules})
    assert report.results[-2].failed == 1  # the first row sums to 780
    assert (good.count(), bad.where("id >= 0").join(data, "id").count()) == (0, 3)


def test_what_spark_has_no_type_for(spark, tmp_path):
    (lines := tmp_path / "a.jsonl").write_text('{"items": []}')
    assert dq.check(lines, [dq.NotNull(column="items[*].sku")], engine="spark").results[0].status == "skip"
    lines.write_text("")
    assert not dq.check(lines, {"allow_empty": True, "rules": [dq.NotNull(column="x")]}, engine="spark").blocked

    frame = pd.DataFrame({"id": [1], "at": [pd.Timestamp("2026-01-01 00:00:00.000000001")]})
    report = dq.check(frame, [dq.NotNull(for_each="*")], engine="spark")
    assert [result.status for result in report.results] == ["pass", "error", "pass"]
    with pytest.raises(dq.DataError, match="Spark cannot hold at"):
        dq.split(frame, [dq.NotNull(column="id")], engine="spark")
