"""The quicker ways that Spark takes give the plain answers, and are taken only where they pay."""

import threading
import time
from collections import Counter

import pytest

import dq_ops as dq
from dq_ops import progress
from dq_ops.backends.spark import engine as spark_engine
from dq_ops.backends.spark import tiles

LOWEST, HIGHEST = -(2**63), 2**63 - 1
DENSE = [(n // 4, n % 4, "x") for n in range(-600, 600)]
# A missing number shares its cell with 0, and is no copy of it.
ODD = [(None, 0, "x"), (0, None, "x"), (LOWEST, HIGHEST, "x"), (HIGHEST, LOWEST, None), (7, 1, "y")]
COPIES = [(-150, 0, "x"), (-1, 3, "x"), (-1, 3, "x"), (None, 0, "x"), (HIGHEST, LOWEST, None)]


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(spark_engine, "SMALL_UNITS", ())


def load(engines, rows):
    return engines("spark").load(dict(zip("abc", map(list, zip(*rows, strict=True)), strict=True)))


def repeated(rows):
    return sum(count for count in Counter(rows).values() if count > 1)


@pytest.mark.parametrize(
    ("rows", "room", "shuffled"),
    [(DENSE, 9, False), (DENSE + ODD + COPIES, 9, False), (DENSE + ODD + COPIES, 1, True)],
    ids=["no copies", "a few", "too many"],
)
@pytest.mark.spark
def test_repeated_keys_are_found_in_tiles(rows, room, shuffled, as_if_large, engines, scans, monkeypatch):
    monkeypatch.setattr(tiles, "MOST_SUSPECTS", room)
    report = dq.check(load(engines, rows), [dq.Unique(columns=["a", "b", "c"])])
    assert (report.results[0].failed, report.bad_row_count) == (repeated(rows), repeated(rows))
    assert any("bit_or" in sql for sql in scans)
    assert any("REPARTITION(e" in sql for sql in scans) == shuffled


@pytest.mark.spark
def test_tiles_are_not_tried_on_scattered_keys_or_after_a_shuffle(as_if_large, engines, scans):
    rules = [dq.Unique(column="a")]
    assert dq.check(load(engines, [(n * 1000, 0, "x") for n in range(2000)]), rules).status == "pass"
    assert dq.check(load(engines, [(n, 0, "x") for n in range(2000)]).distinct(), rules).status == "pass"
    assert not any("bit_or" in sql for sql in scans)


def test_queries_that_run_side_by_side_keep_the_callers_job_group(spark):
    context = spark.sparkContext
    tracker = context.statusTracker()
    ungrouped = set(tracker.getJobIdsForGroup())
    context.setJobGroup("the caller's", "")
    try:
        report = dq.check(spark.range(4), [dq.DistinctCount(column="id", equals=4), dq.Sum(column="id", equals=6)])
    finally:
        for name in ("jobGroup.id", "job.description", "job.interruptOnCancel"):
            context.setLocalProperty(f"spark.{name}", None)
    assert report.status == "pass"
    assert tracker.getJobIdsForGroup("the caller's")
    assert set(tracker.getJobIdsForGroup()) <= ungrouped
    assert not spark.getTags()


def test_a_run_that_is_cut_short_cancels_its_jobs(spark):
    tracker = spark.sparkContext.statusTracker()
    endless = spark.range(0, 10**15, numPartitions=1).selectExpr("id % 2 AS x")

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def time_out(step):
        if any(thread.name.startswith("dq-ops-spark") for thread in threading.enumerate()):
            wait_until(lambda: len(tracker.getActiveJobsIds()) == 2)
            raise TimeoutError

    wait_until(lambda: not any(thread.name.startswith("dq-ops-spark") for thread in threading.enumerate()))
    try:
        with progress.listening(time_out), pytest.raises(TimeoutError):
            dq.check(endless, [dq.DistinctCount(column="x", min=1), dq.MaxValue(column="x", max=1)])
        wait_until(lambda: not tracker.getActiveJobsIds())
    finally:
        spark.sparkContext.cancelAllJobs()
