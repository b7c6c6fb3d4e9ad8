"""Loads in processes of their own: `python workers.py FORMAT kills COUNT` or `... FORMAT races`, in an empty folder.

This process does not use deltalake before its last fork, so that its children can.
"""

import os
import random
import signal
import sys
import threading
import time
from multiprocessing import get_context

import pyarrow as pa
import pytest
from support.lakes import LAKES

import dq_ops as dq
from dq_ops.backends.iceberg.target import IcebergTarget

FORMAT = sys.argv[1]
LAKE = LAKES[FORMAT](pytest.MonkeyPatch())
FORK = get_context("fork")
SUITE = {"key": ["id"], "rules": [{"rule": "not_null", "column": "id"}]}
MODES = ["replace", "append", "upsert"]


def start(work, *args):
    """Gives the process, and the pipe on which its result comes."""
    ours, theirs = FORK.Pipe()
    process = FORK.Process(target=lambda: theirs.send(work(*args)))
    process.start()
    theirs.close()
    return process, ours


def apart(work, *args):
    process, pipe = start(work, *args)
    result = pipe.recv()
    process.join()
    return result


def stored(table):
    if not LAKE.exists(table):
        return []
    return sorted((row["id"], row["x"]) for row in LAKE.read(table).to_pylist())


def load(table, mode, partition, rows):
    data = pa.table({"id": [key for key, _ in rows], "x": [x for _, x in rows]})
    dq.publish(data, SUITE, LAKE.address(table), mode=mode, partition=partition)


def load_until_killed(pause, *how):
    """The clock starts with the first write: Delta's commit, or Iceberg's plan."""

    def timed(original):
        def commit(*args):
            threading.Timer(pause, os.kill, [os.getpid(), signal.SIGKILL]).start()
            return original(*args)

        return commit

    writer, methods = (IcebergTarget, ["_new_plan"]) if FORMAT == "iceberg" else (LAKE.Commit, LAKE.commit_methods)
    for name in methods:
        setattr(writer, name, timed(getattr(writer, name)))
    load(*how)
    time.sleep(30)


def look_and_load_again(table, *how):
    found = stored(table)
    began = time.monotonic()
    load(table, *how)
    return found, time.monotonic() - began, stored(table)


def kills(count):
    chance = random.Random(0)
    before = {}
    longest = 0.05
    landed = 0
    for number in range(count):
        mode = MODES[number % 3]
        table = f"{mode}{number // 15}"
        old = before.get(table, [])
        first = {"replace": 0, "append": 100 * number, "upsert": 10 * number}[mode]
        rows = [(key, number) for key in range(first, first + 100)]
        new = sorted((dict(old) | dict(rows)).items())
        how = (table, mode, str(number) if mode == "append" else "day", rows)

        process, _ = start(load_until_killed, chance.uniform(0, longest), *how)
        process.join()
        assert process.exitcode == -signal.SIGKILL
        found, took, before[table] = apart(look_and_load_again, *how)
        assert found in (old, new), (number, mode)
        assert before[table] == new, (number, mode)
        landed += found == new
        longest *= 0.8 if found == new else 1.25  # so that kills fall on both sides of the commit
        longest = min(longest, 4 * took)
    print(f"{landed} of {count} were killed after their commit")


def race(barrier, writer):
    for mode in MODES:
        for turn in range(2):  # in the first, they also race to create the table
            barrier.wait(60)
            if mode == "replace":
                load(mode, mode, f"{writer}{turn}", [(writer, turn)])
            else:
                load(mode, mode, str(turn), [(turn, 0)])


def races():
    barrier = FORK.Barrier(2)
    for process, pipe in [start(race, barrier, writer) for writer in range(2)]:
        pipe.recv()
        process.join()
    found = apart(lambda: [stored(mode) for mode in MODES])
    assert found == [[(0, 0), (0, 1), (1, 0), (1, 1)], [(0, 0), (1, 0)], [(0, 0), (1, 0)]], found

    def load_again():
        try:
            load("append", "append", "last", [(2, 0)])
        except dq.DataError as error:
            return str(error)
        return stored("append")

    load("upsert", "upsert", "last", [(0, 1)])
    after_fork = apart(load_again)
    assert "spawn" in after_fork if FORMAT == "delta" else after_fork == [(0, 0), (1, 0), (2, 0)]


if __name__ == "__main__":
    dq.publish(pa.table({"id": [1]}), SUITE, "warm", partition="a")
    if sys.argv[2] == "kills":
        kills(int(sys.argv[3]))
    else:
        races()
