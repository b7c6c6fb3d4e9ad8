"""One tool on one input, in the tool's own environment. It reads its task, then checks the data once for each line.

A module of tools/ has a function for each kind of input. Given the data and the suite, that sets the tool up, which is
not timed, and returns the check, which is. A check gives a number for each rule by name: the rows that failed, or the
metric. Where a tool gives no more than a verdict, it is True for a pass. To publish is to write good.parquet and
bad.parquet in the working folder. The peers on Polars differ only in how they validate: see tools/on_polars.py.
"""

import importlib
import json
import os
import re
import sys
import time
from pathlib import Path

SPARK = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "8",
}


def resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def heap_after_collection(session):
    runtime = session._jvm.Runtime.getRuntime()
    for _ in range(3):  # Spark frees broadcasts and shuffles in a thread, after a collection finds them
        runtime.gc()
        time.sleep(0.5)
    return runtime.totalMemory() - runtime.freeMemory()


def set_up(task, data):
    tool = importlib.import_module(f"tools.{task['tool']}")
    if hasattr(tool, "Validator"):
        from tools import on_polars

        return on_polars.set_up(tool.Validator, task, data)
    return getattr(tool, task["kind"])(data, task["suite"])


def main():
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # tools print
    task, facts, session = json.loads(input()), {}, None
    data = task["data"]
    if task["kind"] in ("frame", "split"):
        import pandas as pd
        import pyarrow as pa

        data = pd.read_parquet(data)
        facts["size"] = int(data.memory_usage(deep=True).sum())
        pa.default_memory_pool().release_unused()  # or the check's memory would hide in what reading left over
    elif task["kind"] == "polars":
        import polars as pl

        data = pl.read_parquet(data)
    elif task["kind"] in ("spark", "cluster"):
        from pyspark.sql import SparkSession

        master, memory = ("local[2]", "4g") if task["kind"] == "spark" else ("local-cluster[2,1,2048]", "1g")
        settings = SPARK | {"spark.driver.memory": memory, "spark.executor.memory": "2g"}
        session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        data = session.read.parquet(data)
    check = set_up(task, data)
    print("{}", file=replies)

    for _ in sys.stdin:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        facts["before"] = resident("VmRSS")
        start, cpu = time.perf_counter(), time.process_time()
        facts["values"] = check()
        facts |= {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "peak": resident("VmHWM")}
        if session:
            session.catalog.clearCache()
        if task["kind"] == "cluster":
            facts["heap"] = heap_after_collection(session)
        print(json.dumps(facts, default=float), file=replies)
    if session:
        session.stop()


if __name__ == "__main__":
    main()
