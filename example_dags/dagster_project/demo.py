"""Load the flights of 7 February 2013, and block those of the 8th, the day of the blizzard."""

import os
import shutil
import sys
import warnings
from pathlib import Path

import dagster as dg

HERE = Path(__file__).resolve().parent
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def load(day: str, instance: dg.DagsterInstance, tags: dict[str, str] | None = None) -> dg.ExecuteInProcessResult:
    from example_dags.dagster_project.definitions import defs

    job = defs.resolve_implicit_global_asset_job_def()
    return job.execute_in_process(QUIET, instance, partition_key=day, tags=tags, raise_on_error=False)


def tell(day: str, run: dg.ExecuteInProcessResult) -> None:
    stored = sorted(event.asset_key.to_user_string() for event in run.get_asset_materialization_events())
    print(f"\n{day}: {'loaded' if run.success else 'blocked'}; stored {', '.join(stored)}")
    for event in run.get_step_failure_events():
        failure = event.step_failure_data
        print(failure.user_failure_data.description if failure.user_failure_data else failure.error)


def main(home: Path) -> int:
    for notice in (dg.PreviewWarning, dg.BetaWarning):  # about Dagster's own newer features
        warnings.simplefilter("ignore", notice)
    home.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "dagster.yaml", home)
    events = home / "lineage.jsonl"
    events.unlink(missing_ok=True)
    os.environ["OPENLINEAGE__TRANSPORT__TYPE"] = "file"
    os.environ["OPENLINEAGE__TRANSPORT__LOG_FILE_PATH"] = str(events)
    os.environ["OPENLINEAGE__TRANSPORT__APPEND"] = "true"
    loaded = []
    with dg.DagsterInstance.from_config(str(home)) as instance:
        for day in ("2013-02-07", "2013-02-08"):
            tell(day, run := load(day, instance))
            loaded.append(run.success)
    print(f"\nLineage events: {events}\nDagster's home: {home}")
    return 0 if loaded == [True, False] else 1


if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parents[1]))
    sys.exit(main(Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE.parents[1] / "build" / "dagster"))
