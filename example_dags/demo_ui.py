"""`make demo-ui`: a throwaway Airflow on loopback, in which a blocked run waits for approval. Ctrl-C ends it."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from local_airflow import LocalAirflow

HERE = Path(__file__).resolve().parent
DAG = "flights_approval"
FILES = (f"{DAG}.py", f"{DAG}.yml", "nycflights.py", "workdir.py", ".airflowignore")
GOOD_DAYS, BLIZZARD = ("2013-02-06", "2013-02-07"), "2013-02-08"


@contextmanager
def blocked_run(folder: Path) -> Iterator[LocalAirflow]:
    airflow = LocalAirflow(folder)
    airflow.environment["DQ_EXAMPLES_WORKDIR"] = str(folder)
    for name in FILES:
        shutil.copy(HERE / name, airflow.dags)
    print("Setting up Airflow on SQLite ...", flush=True)
    airflow.command("db", "migrate")
    airflow.command("dags", "reserialize")
    with airflow.serving("api-server", "scheduler"):
        for day in GOOD_DAYS:
            run_until(airflow, day, "load", "success")
        run_until(airflow, BLIZZARD, "gate", "awaiting_input")
        yield airflow


def run_until(airflow: LocalAirflow, day: str, task: str, state: str) -> None:
    print(f"Running the DAG {DAG} for {day} ...", flush=True)
    airflow.api(f"api/v2/dags/{DAG}/dagRuns", {"dag_run_id": day, "logical_date": f"{day}T00:00:00Z"})

    def is_there() -> bool:
        states = dict(airflow.query("SELECT task_id, state FROM task_instance WHERE run_id = ?", day))
        if "failed" in states.values():
            raise RuntimeError(f"A task has failed; see {airflow.folder / 'logs'}")
        return states.get(task) == state

    airflow.eventually(is_there)


def main() -> None:
    # Airflow's processes are in groups of their own, so only a tidy exit ends them.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    folder = Path(os.environ.get("DQ_EXAMPLES_WORKDIR") or HERE.parent / "build") / "demo-ui"
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(KeyboardInterrupt), blocked_run(folder.resolve()) as airflow:
        print(f"\nThe gate has blocked {BLIZZARD}, and waits for you.\n")
        print(f"Address:   {airflow.url}/dags/{DAG}/runs/{BLIZZARD}/tasks/gate")
        print("User:      ana")
        print(f"Password:  {airflow.passwords['ana']}")
        print('\nRead the tab "Data quality", and answer under "Required Action". Ctrl-C stops Airflow.', flush=True)
        while True:
            airflow.require_services()
            time.sleep(1)


if __name__ == "__main__":
    main()
