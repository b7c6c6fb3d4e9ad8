"""What a Delta table costs to check, beside its own Parquet files: `python benchmarks/delta_tables.py FOLDER`.

The first run makes the tables in that folder. Each figure is the least CPU time of seven checks in one process.
"""

import os
import shutil
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

import dq_ops as dq

STATUSES = ["new", "paid", "sent"]
RULES = [
    {"rule": "unique", "column": "id"},
    {"rule": "not_null", "column": "amount"},
    {"rule": "in_range", "column": "amount", "min": 0},
    {"rule": "in_range", "column": "quantity", "max": 9},
    {"rule": "in_set", "column": "status", "values": STATUSES},
    {"rule": "matches", "column": "code", "pattern": r"\d+"},
]
NEW_YEAR = date(2026, 1, 1)
SMALL_DAY = 40
LARGE_DAY = 41


def orders(day: int, size: int) -> pa.Table:
    chance = np.random.default_rng(day)
    return pa.table(
        {
            "id": np.arange(size) + day * 10**7,
            "day": pa.repeat(NEW_YEAR + timedelta(day), size),
            "amount": chance.random(size) * 100,
            "quantity": chance.integers(0, 9, size),
            "status": pa.array(STATUSES).take(chance.integers(0, 3, size)),
            "code": pa.array(chance.integers(0, 10**6, size)).cast(pa.string()),
        }
    )


def make_tables() -> None:
    write_deltalake("large", orders(0, 2_000_000))
    for day in range(365):
        rows = orders(day, 100_000 if day == LARGE_DAY else 10_000)
        write_deltalake("year", rows, mode="append", partition_by="day")
        if day in (SMALL_DAY, LARGE_DAY):
            write_deltalake(f"day_{day}", rows, partition_by="day")
    for name in ("large", "year"):
        shutil.copytree(name, f"{name}_files", ignore=shutil.ignore_patterns("_delta_log"), copy_function=os.link)
    shutil.copytree("year", "year_checkpointed", ignore=shutil.ignore_patterns("_last_*"), copy_function=os.link)
    DeltaTable("year_checkpointed", version=359).create_checkpoint()


def cost(data: str, where: str | None) -> float:
    times = []
    for _ in range(7):
        began = time.process_time()
        dq.check(data, {"where": where, "rules": RULES}).raise_if_blocked()
        times.append(time.process_time() - began)
    return min(times)


def compare(ours: str, other: str, where: str | None = None) -> None:
    first = cost(ours, where)
    second = cost(other, where)
    print(f"{ours} {first * 1000:.0f} ms, {other} {second * 1000:.0f} ms: {first / second:.2f} times")


def main() -> None:
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    if not Path("large").exists():
        make_tables()
    compare("large", "large_files")
    compare("year", "year_files")
    for table in ("year_checkpointed", "year"):
        for day in (SMALL_DAY, LARGE_DAY):
            compare(table, f"day_{day}", f"day = '{NEW_YEAR + timedelta(day)}'")


if __name__ == "__main__":
    main()
