"""Time suite.yml against hand_written.sql, on a pandas frame and on Parquet. Run it with `make bench`."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from make_lineitem import main as make_lineitem

import dq_ops as dq

HERE = Path(__file__).parent
TABLE = HERE.parent / "build/lineitem.parquet"
ROUNDS = 7


def hand_written(data: pd.DataFrame | Path) -> list[int]:
    """The failure counts, in the suite's order."""
    with duckdb.connect() as connection:
        if isinstance(data, Path):
            connection.read_parquet(str(data)).create_view("lineitem")
        else:
            connection.register("lineitem", pa.Table.from_pandas(data))  # faster than handing DuckDB the frame
        scan, keys = (
            connection.execute(sql).fetchall()[0] for sql in (HERE / "hand_written.sql").read_text().split(";\n")
        )
    return [*scan[:22], *keys]


def counts(report: dq.Report) -> list[int]:
    return [result.failed for result in report.results if result.failed is not None]


def main() -> None:
    if not TABLE.exists():
        TABLE.parent.mkdir(exist_ok=True)
        make_lineitem("1", str(TABLE))
    frame, suite = pd.read_parquet(TABLE), dq.Suite.from_yaml(HERE / "suite.yml")
    jobs: dict[str, Callable[[], list[int]]] = {
        "frame, hand-written": lambda: hand_written(frame),
        "frame, dq.check": lambda: counts(dq.check(frame, suite)),
        "frame, dq.split": lambda: counts(dq.split(frame, suite)[2]),
        "Parquet, hand-written": lambda: hand_written(TABLE),
        "Parquet, dq.check": lambda: counts(dq.check(TABLE, suite)),
    }
    wanted = hand_written(TABLE)
    print(f"{len(frame):,} rows; failures: {[count for count in wanted if count]}")
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):  # in turns, so that a busy moment falls on all alike
        for name, job in jobs.items():
            start = time.perf_counter()
            if job() != wanted:
                raise SystemExit(f"{name} gives other counts")
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"{name:24}{statistics.median(times):6.2f} s")


if __name__ == "__main__":
    main()
