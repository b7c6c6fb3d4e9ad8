"""Real kills and races, on folders. The work is done by children of one warm process, which runs this file."""

import os
import random
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import dq_ops as dq

KILLS = int(os.environ.get("DQ_TEST_KILLS", "4"))
WRITING = ("files/target.py", "partition_file.py", "drafts.py", "run/moving.py", "run/quarantine.py")
ROWS = [1, 2, -1, -1, -2, -3, -40]
FORK = get_context("fork")


def suite(lowest):
    return {"max_bad_rate": 1, "rules": [{"rule": "in_range", "column": "x", "min": lowest}]}


def values(folder):
    if not list(Path(folder).glob("part-*")):
        return []
    return sorted(ds.dataset(folder, format="csv" if ".csv" in folder else "parquet").to_table()["x"].to_pylist())


def append(folder):
    dq.publish(pa.table({"x": ROWS}), suite(0), folder, partition="p", mode="append")


def replay(folder, lowest):
    dq.replay(suite(lowest), good_to=folder, partition="p")


def traced(work, fatal_step=None):
    """Returns how many lines of the writing code ran."""
    steps = 0

    def trace(frame, event, _):
        nonlocal steps
        if not frame.f_code.co_filename.endswith(WRITING):
            return None
        steps += event == "line"
        if steps == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    sys.settrace(trace)
    work()
    sys.settrace(None)
    return steps


def killed(work, step):
    child = FORK.Process(target=traced, args=(work, step))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def kills(ending):
    draws = random.Random(16)
    append(f"warm{ending}")  # or the lines of imports would be counted
    append_steps = traced(lambda: append(f"counted{ending}"))
    replay_steps = traced(lambda: replay(f"counted{ending}", -2))
    for number in range(KILLS):
        good, bad = f"{number}{ending}", f"_dq_bad/{number}{ending}"
        killed(lambda good=good: append(good), draws.randrange(1, append_steps))
        assert values(good) in ([], [1, 2])
        append(good)
        killed(lambda good=good: replay(good, -2), draws.randrange(replay_steps // 4, replay_steps))
        assert (values(good), values(bad)) in [
            ([1, 2], [-40, -3, -2, -1, -1]),
            ([-2, -1, -1, 1, 2], [-40, -3, -2, -1, -1]),
            ([-2, -1, -1, 1, 2], [-40, -3]),
        ]
        replay(good, -3)
        assert (values(good), values(bad)) == ([-3, -2, -1, -1, 1, 2], [-40])


def race(*works):
    start = FORK.Barrier(len(works))

    def until_done(work):
        start.wait()
        for _ in range(20):
            with suppress(dq.OutageError):
                return work()
        sys.exit(1)

    children = [FORK.Process(target=until_done, args=(work,)) for work in works]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * len(works)


def races(ending):
    for number in range(KILLS // 2):
        good = f"raced{number}{ending}"
        race(lambda good=good: append(good), lambda good=good: append(good))
        race(lambda good=good: replay(good, -1), lambda good=good: replay(good, -3))
        assert (values(good), values(f"_dq_bad/{good}")) == ([-3, -2, -1, -1, 1, 2], [-40])


@pytest.mark.slow
def test_kills_and_racing_writers_lose_and_double_nothing(tmp_path):
    done = subprocess.run([sys.executable, __file__], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    for ending in ("", ".csv/"):
        kills(ending)
        races(ending)
