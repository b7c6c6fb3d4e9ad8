"""The modes of loading where Spark itself writes. Only plain Parquet tables can be had without further jars."""

import shutil
from datetime import date
from pathlib import Path

import pytest

import dq_ops as dq
from dq_ops.backends.spark import catalog
from dq_ops.backends.spark.fingerprint import fingerprint_of

SUITE = {"key": ["id"], "max_bad_rate": 0.5, "rules": [dq.InRange(column="v", min=0)]}
NOTHING = (0, 0, 0)
pytestmark = pytest.mark.slow


@pytest.fixture
def load(spark):
    def load(target, values, partition, columns="id, v", **options):
        data = spark.sql(f"SELECT * FROM VALUES {values} AS t({columns})")
        written = dq.publish(data, SUITE, target, partition=partition, **options).written["good"]
        return written.added, written.updated, written.removed

    return load


def rows(spark, table):
    return sorted(map(tuple, spark.table(table).collect()))


def test_a_users_own_table_is_loaded_by_its_partition_column(spark, load):
    spark.sql("CREATE TABLE days(id INT, v INT, day DATE) USING parquet PARTITIONED BY (day)")
    spark.sql("INSERT INTO days VALUES (0, 0, DATE '2026-01-04'), (1, 1, DATE '2026-01-05')")

    def day(values, partition, columns="id, v, day", **options):
        return load(dq.SparkTable("days"), values, partition, columns, partition_column="day", **options)

    # As a killed job leaves it: a task has committed its file, and the job has not.
    folder = Path(spark.conf.get("spark.sql.warehouse.dir").removeprefix("file:"), "days")
    shutil.copytree(folder / "day=2026-01-05", folder / "_temporary/0/task_202601050000_0001_m_000000/day=2026-01-05")
    assert day("(2, 2, DATE '2026-01-05')", "2026-01-05") == (1, 0, 1)

    wider = ("(3, 3, DATE '2026-01-06', 'a')", "2026-01-06", "id, v, day, note")
    with pytest.raises(dq.DataError, match="the rows add 'note', which needs new_columns"):
        day(*wider, mode="append")
    assert [day(*wider, mode="append", new_columns=True) for _ in range(2)] == [(1, 0, 0), NOTHING]
    with pytest.raises(dq.DataError, match="with other rows than these"):
        day("(3, 4, DATE '2026-01-06', 'a')", *wider[1:], mode="append")
    assert rows(spark, "days") == [
        (0, 0, None, date(2026, 1, 4)),
        (2, 2, None, date(2026, 1, 5)),
        (3, 3, "a", date(2026, 1, 6)),
    ]


def test_a_partition_stays_text(spark, load):
    odd = "o'${env:HOME}\\/é"
    for id in (1, 2):
        data = spark.createDataFrame([(id, 1, odd)], "id int, v int, `a b` string")
        dq.publish(data, SUITE, dq.SparkTable("odd"), partition=odd, partition_column="a b")
    assert rows(spark, "odd") == [(2, 1, odd)]


def test_what_a_plain_table_cannot_do_is_refused_by_name(spark, load, monkeypatch):
    spark.sql("CREATE TABLE flat USING parquet AS SELECT 1 AS id, 1 AS v")
    flat = dq.SparkTable("flat")
    with pytest.raises(dq.SuiteError, match="a parquet table has no MERGE"):
        load(flat, "(1, 2)", "p", mode="upsert")
    with pytest.raises(dq.DataError, match="knows its retry by the partition's rows"):
        load(flat, "(1, 2)", "p", mode="append")
    with pytest.raises(dq.DataError, match="not partitioned by id alone"):
        load(flat, "(1, 2)", "1", partition_column="id")

    # Spark resolves the statement's names and types before it finds that the format lacks MERGE.
    monkeypatch.setattr(catalog, "PLAIN_FORMATS", ())
    is_oldest = spark.version.startswith("4.0.")
    lacks_merge = "UnsupportedOperationException" if is_oldest else r"UNSUPPORTED_FEATURE\.TABLE_OPERATION"
    with pytest.raises(dq.DqError, match=lacks_merge):
        load(flat, "(1, 2)", "p", mode="upsert")
    assert rows(spark, "flat") == [(1, 1)]


def test_an_upsert_takes_its_keys_out_of_a_spark_table(spark, load, tmp_path):
    options = {"bad_to": dq.SparkTable("waiting"), "mode": "upsert"}
    load(f"delta:{tmp_path}/good", "(1, -1), (2, -2), (3, 3), (4, 4)", "a/b", **options)
    load(f"delta:{tmp_path}/good", "(1, 1)", "c", **options)
    assert rows(spark, "waiting") == [(2, -2, ["in_range_v"], "a%2Fb")]


@pytest.mark.parametrize("name", ["out", "out.csv"])
def test_a_folder_takes_an_append_once(spark, load, name, tmp_path, monkeypatch):
    monkeypatch.setattr("dq_ops.backends.spark.folder_target.HADOOP_SCHEMES", ["file"])
    folder = f"file:{tmp_path}/{name}"
    values = r"""(1, 1, ' "a,\nb', TIMESTAMP '2026-01-05 10:00:00.000001'), (2, 2, '', NULL)"""
    counts = [load(folder, values, "p", "id, v, x, at", mode="append") for _ in range(2)]
    assert counts == [(2, 0, 0), NOTHING]
    with pytest.raises(dq.DataError, match="with other rows than these"):
        load(folder, values.replace("0001", "0002"), "p", "id, v, x, at", mode="append")
    assert load(folder, "(3, 3)", "p") == (1, 0, 2)


def test_a_fingerprint_goes_by_the_rows_alone(spark):
    first = spark.sql(
        "SELECT * FROM VALUES (1, 'a', TIMESTAMP '2026-01-05 10:00:00Z'), (2, NULL, NULL) AS t(id, x, at)"
    )
    expected = fingerprint_of(first)
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        assert fingerprint_of(first.select("x", "at", "id").orderBy("id", ascending=False)) == expected
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert expected not in (fingerprint_of(first.fillna("")), fingerprint_of(first.union(first)))
