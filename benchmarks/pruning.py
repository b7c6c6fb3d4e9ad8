"""What one day of a table of 365 partitions costs, beside that partition alone: `python benchmarks/pruning.py [ROWS]`.

ROWS is the size of the checked day. The other days are smaller, to save disk: none of their rows is read.
Each figure is the least time of nine checks in one process. CPU time is this process's, so it leaves out a server's.
"""

import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import server
from printing import duration, show

import dq_ops as dq

DAYS = [date(2026, 1, 1) + timedelta(days) for days in range(365)]
CHECKED = DAYS[40]
OTHER_ROWS = 2000
STATUSES = ["new", "paid", "sent"]
RULES = [
    {"rule": "unique", "column": "id"},
    {"rule": "not_null", "column": "amount"},
    {"rule": "in_range", "column": "amount", "min": 0},
    {"rule": "in_set", "column": "status", "values": STATUSES},
    {"rule": "matches", "column": "code", "pattern": r"\d+"},
]
FILL = """
INSERT INTO days SELECT %s, n, n %% 997 - 1, (ARRAY['new', 'paid', 'sent'])[n %% 3 + 1], CAST(n AS TEXT)
FROM generate_series(1, %s) AS n
"""


def size_of(day, rows):
    return rows if day == CHECKED else OTHER_ROWS


def write_folder(folder, rows):
    for day in DAYS:
        ids = np.arange(1, size_of(day, rows) + 1)
        columns = {"id": ids, "amount": ids % 997 - 1.0, "status": pa.array(STATUSES).take(ids % 3)}
        part = folder / f"day={day}"
        part.mkdir()
        pq.write_table(pa.table({**columns, "code": pa.array(ids).cast("string")}), part / "part.parquet")


def write_table(url, rows):
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("DROP TABLE IF EXISTS days")
        columns = "day DATE, id BIGINT, amount FLOAT8, status TEXT, code TEXT"
        database.execute(f"CREATE TABLE days ({columns}) PARTITION BY RANGE (day)")
        for day in DAYS:
            ends = f"FROM ('{day}') TO ('{day + timedelta(1)}')"
            database.execute(f"CREATE TABLE days_{day:%Y%m%d} PARTITION OF days FOR VALUES {ends}")
            database.execute(FILL, [day, size_of(day, rows)])
        database.execute("VACUUM ANALYZE days")


def seconds(data, suite, ds, rows):
    """By the clock, and of CPU time."""
    clock = time.perf_counter()
    processor = time.process_time()
    report = dq.check(data, suite, params={"ds": ds})
    took = time.perf_counter() - clock, time.process_time() - processor
    assert report.row_count == rows
    return took


def compared(name, table, partition, ds, rows):
    """The two take turns, so that a busy moment slows both."""
    alone = []
    pruned = []
    for _ in range(9):
        alone.append(seconds(partition, {"rules": RULES}, ds, rows))
        pruned.append(seconds(table, {"where": "day = :ds", "rules": RULES}, ds, rows))
    bare, bare_cpu = map(min, zip(*alone, strict=True))
    ours, our_cpu = map(min, zip(*pruned, strict=True))
    return name, duration(bare), duration(ours), f"{ours / bare:.2f}", f"{our_cpu / bare_cpu:.2f}"


def measured(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), rows)
        yield compared("Hive folder, `ds` as text", folder, f"{folder}/day={CHECKED}", str(CHECKED), rows)
        yield compared("Hive folder, `ds` as a date", folder, f"{folder}/day={CHECKED}", CHECKED, rows)
    with server.running("pruning") as url:
        write_table(url, rows)
        partition = dq.SqlTable(f"days_{CHECKED:%Y%m%d}", url)
        yield compared("PostgreSQL", dq.SqlTable("days", url), partition, str(CHECKED), rows)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    header = "Data | The partition alone | `where: day = :ds` | Ratio | Ratio of CPU time"
    show(f"A day of {size:,} rows", header, measured(size))
