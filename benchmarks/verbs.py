"""Times one verb on one table, and prints the seconds as JSON: python benchmarks/verbs.py VERB TABLE ROWS

Each verb is given the table and a scratch folder. It sets itself up, which is not timed, and returns what is.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import files
import pandas as pd
from ruamel.yaml import YAML

import dq_ops as dq

EARLIER_RUNS = 12
DAGS = """
from airflow.sdk import DAG, task
from airflow_provider.operators import DataQualityOperator

with DAG("empty") as empty:
    task(lambda: None, task_id="nothing")()
with DAG("gated") as gated:
    DataQualityOperator(task_id="gate", data={data!r}, suite={suite!r})
"""


def plain_suite(frame):
    """A rule or two for each column. None blocks."""
    rules = [{"rule": "not_null", "column": name, "severity": "warn"} for name in frame]
    rules += [{"rule": "in_range", "column": name, "min": -1000} for name in frame.select_dtypes("number")]
    return {"name": "verbs", "rules": rules}


def write_suite(frame, folder):
    path = folder / "suite.yml"
    with path.open("w") as file:
        YAML().dump(plain_suite(frame), file)
    return str(path)


def warmed(verb, frame):
    """So that imports are not what is timed."""
    verb(frame.iloc[:30, :12])
    return lambda: verb(frame)


def check(frame, folder):
    return warmed(lambda data: dq.check(data, plain_suite(data)), frame)


def split(frame, folder):
    return warmed(lambda data: dq.split(data, plain_suite(data)), frame)


def profile(frame, folder):
    return warmed(dq.profile, frame)


def suggest(frame, folder):
    return warmed(dq.suggest, frame)


def scan(frame, folder):
    return warmed(dq.scan, frame)


def history(frame, folder):
    """The three history rules, after twelve earlier runs. Those are small, which changes little of what is stored."""
    rules = [
        {"rule": "anomaly", "metric": {"rule": "row_count"}, "severity": "warn"},
        {"rule": "distribution", "for_each": list(frame.select_dtypes("number")), "max": 0.25, "severity": "warn"},
        {"rule": "resembles_history", "severity": "warn"},
    ]

    def run(data, day):
        partition = str(date(2026, 1, 1) + timedelta(day))
        return dq.check(data, rules, history=str(folder / "history.db"), dataset="verbs", partition=partition)

    for day in range(EARLIER_RUNS):
        run(frame.sample(500, random_state=day), day)
    return lambda: run(frame, EARLIER_RUNS)


def cli(frame, folder):
    command = [Path(sys.executable).with_name("dq-ops"), "check", folder / "data.csv", "--suite", folder / "suite.yml"]
    frame.to_csv(folder / "data.csv", index=False)
    write_suite(frame, folder)
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def airflow(frame, folder):
    """A DAG run of one gate on a Parquet file. An empty run comes first, so that Airflow's own start is not timed."""
    dags = folder / "dags"
    dags.mkdir()
    os.environ.update(AIRFLOW_HOME=str(folder), AIRFLOW__CORE__LOAD_EXAMPLES="false")
    frame.to_parquet(folder / "data.parquet")
    (dags / "gates.py").write_text(DAGS.format(data=str(folder / "data.parquet"), suite=write_suite(frame, folder)))
    subprocess.run([Path(sys.executable).with_name("airflow"), "db", "migrate"], check=True)
    sys.path.append(str(dags))
    import gates

    def run(dag):
        assert dag.test().state == "success"

    run(gates.empty)
    return lambda: run(gates.gated)


def dagster(frame, folder):
    """A run of one checked asset. As in Airflow, a run with no gate comes first."""
    import dagster as dg

    from dagster_integration import checked_asset

    @dg.asset
    def plain():
        return frame

    @checked_asset(suite=write_suite(frame, folder))
    def gated():
        return frame

    resources = {"io_manager": dg.mem_io_manager}
    dg.materialize([plain], resources=resources)
    return lambda: dg.materialize([gated], resources=resources)


VERBS = {verb.__name__: verb for verb in (check, split, profile, suggest, scan, history, cli, airflow, dagster)}


def cpu_time():
    """Of this process, and of its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main(verb, table, rows):
    frame = pd.read_parquet(files.parquet(table, int(rows)))
    with tempfile.TemporaryDirectory() as folder:
        run = VERBS[verb](frame, Path(folder))
        start, cpu = time.perf_counter(), cpu_time()
        run()
        print(json.dumps({"seconds": time.perf_counter() - start, "cpu": cpu_time() - cpu}))


if __name__ == "__main__":
    main(*sys.argv[1:])
