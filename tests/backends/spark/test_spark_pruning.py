"""A `where` reaches Spark's scans as a plain filter, and changes no result."""

import random
import re
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.random_wheres import NOW, random_table, selected

import dq_ops as dq
from dq_ops.backends.spark.engine import SparkEngine

RULES = [{"rule": "in_range", "column": "v", "min": 0}]
SUITE = {"where": "day = :ds AND at < now()", "unselected": "drop", "max_bad_rate": 0.5, "rules": RULES}
RUN = {"params": {"ds": "2026-01-03"}, "now": NOW}


@pytest.fixture
def days(tmp_path):
    rows = {"day": [date(2026, 1, day) for day in (2, 3, 3)], "at": [NOW - timedelta(1)] * 3, "v": [5, 1, -1]}
    pq.write_to_dataset(pa.table(rows), tmp_path / "t", partition_cols=["day"])
    return tmp_path / "t"


def test_every_query_prunes_partitions_and_row_groups(spark, days, monkeypatch):
    plans = []
    collect = SparkEngine._collect

    def explained(engine, sql):
        plans.append(collect(engine, f"EXPLAIN FORMATTED {sql.removeprefix('EXPLAIN COST ')}")[0][0])
        return collect(engine, sql)

    monkeypatch.setattr(SparkEngine, "_collect", explained)
    report = dq.check(spark.read.parquet(str(days)), SUITE, **RUN)
    assert (report.row_count, len(report.results[0].samples)) == (2, 1)
    assert plans
    for plan in plans:
        assert re.search(r"PartitionFilters: .*day#\d+ = 2026-01-03", plan)
        assert re.search(r"PushedFilters: .*LessThanOrEqual\(at,", plan)


def test_a_split_reads_no_other_partition(spark, days):
    frame = spark.read.parquet(str(days))
    with pytest.raises(dq.SuiteError, match="some rows are outside"):
        dq.split(frame, {**SUITE, "unselected": None}, **RUN)
    (other,) = days.glob("day=2026-01-02/*")
    other.write_bytes(b"x" * other.stat().st_size)
    good, bad, _ = dq.split(frame, SUITE, **RUN)
    assert (good.count(), bad.count()) == (1, 1)


@pytest.mark.parametrize(
    "where",
    [
        "real = 0 OR small IN (0.1, 0.7) OR price > 1.495 OR code IN ('é', '')",
        "real >= 1.5 OR n IS NULL OR flag",
        "CAST(seen AS DATE) = :day OR wall BETWEEN :moment AND now() OR day < current_date - INTERVAL 1 MONTH",
    ],
)
def test_each_kind_of_constant_selects_what_it_does_in_process(spark, tmp_path, where):
    table = random_table(random.Random(0), 60).drop_columns("fine")
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=2)
    expected = selected(table, {"where": where})
    assert expected > 0
    assert selected(spark.read.parquet(str(tmp_path / "t.parquet")), {"where": where}) == expected


def test_files_that_spark_reads_in_place_are_skipped_whole(spark, tmp_path):
    (tmp_path / "t").mkdir()
    for name, days in {"a": [1, 2], "b": [2, 3], "c": [4, 5]}.items():
        pq.write_table(pa.table({"day": days, "v": [1, 1]}), tmp_path / "t" / f"{name}.parquet", row_group_size=1)
    good, _, report = dq.split(str(tmp_path / "t"), {**SUITE, "where": "day = 2"}, engine="spark", spark=spark)
    assert (good.count(), report.notes) == (2, ["4 rows are outside the suite's `where`, and left out"])
