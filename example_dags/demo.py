"""`make demo`: run the DAG flights_daily in a throwaway Airflow on SQLite, for a good day and for a bad one."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import dq_ops as dq

HERE = Path(__file__).resolve().parent
HOME = HERE.parent / "build" / "demo"
LINEAGE, LOG, WAREHOUSE = HOME / "lineage.jsonl", HOME / "airflow.log", HOME / "warehouse.db"
SHOULD_LOAD = {"2013-02-07": True, "2013-02-08": False}
SETTINGS = {
    "AIRFLOW_HOME": str(HOME / "airflow"),
    "AIRFLOW__CORE__DAGS_FOLDER": str(HERE),
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps({"type": "file", "log_file_path": str(LINEAGE), "append": True}),
    "DQ_EXAMPLES_WORKDIR": str(HOME),
}


def airflow(*arguments: str) -> bool:
    # Without the user's own settings, which could point at a real Airflow or a real lineage backend.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "OPENLINEAGE"))}
    with LOG.open("a") as log:
        command = [sys.executable, "-m", "airflow", *arguments]
        return subprocess.run(command, env=inherited | SETTINGS, stdout=log, stderr=log).returncode == 0


def rows_loaded(day: str) -> int:
    with closing(sqlite3.connect(WAREHOUSE)) as warehouse:
        return warehouse.execute("SELECT count(*) FROM flights WHERE loaded_for = ?", [day]).fetchone()[0]


def main() -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    trouble = f"The demo went wrong; see {os.path.relpath(LOG)}"
    print("Setting up Airflow on SQLite ...", flush=True)
    if not airflow("db", "migrate"):
        sys.exit(trouble)
    for day, should_load in SHOULD_LOAD.items():
        print(f"\nRunning the DAG flights_daily (extract >> gate >> load) for {day} ...", flush=True)
        succeeded, saved = airflow("dags", "test", "flights_daily", day), HOME / "reports" / f"flights-{day}.json"
        if succeeded != should_load or not saved.exists():
            sys.exit(trouble)
        report = dq.Report.read(saved)
        print(report.headline().replace(f"{HOME}/", ""))
        print(*(f"  {result.explain()}\n" for result in report.results if result.blocks), sep="", end="")
        print(f"The run {'succeeded' if succeeded else 'failed at the gate'}: {rows_loaded(day)} rows were loaded.")
    print(f"\nLineage:   {os.path.relpath(LINEAGE)} ({len(LINEAGE.read_text().splitlines())} OpenLineage events)")
    print(f"Reports:   {os.path.relpath(HOME / 'reports')}/ (with the warnings, and samples of the failed rows)")
    print(f"Warehouse: {os.path.relpath(WAREHOUSE)}")


if __name__ == "__main__":
    main()
