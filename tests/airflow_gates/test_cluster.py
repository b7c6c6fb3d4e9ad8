"""A real scheduler, API server and triggerer, on loopback."""

import json
from datetime import datetime

import fsspec

DAGS = """
from datetime import UTC, datetime

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, PartitionedAssetTimetable, task

from airflow_provider.operators import DataQualityOperator
from airflow_provider.sensors import DataQualitySensor

FOLDER = "s3://lake@{bucket}/{{{{ ds }}}}"
ANY_ROWS = [dict(rule="row_count", min=1)]

with DAG("vendor", schedule=CronDataIntervalTimetable("@daily", "UTC"), start_date=datetime(2013, 1, 1, tzinfo=UTC),
         end_date=datetime(2013, 12, 31, tzinfo=UTC)):
    wait = DataQualitySensor(
        task_id="wait", data=FOLDER, suite=ANY_ROWS, marker="_SUCCESS", stable_for=1,
        deferrable=True, poke_interval=0.5, outlets=[Asset("delivery")],
    )
    gate = DataQualityOperator(
        task_id="gate", data=FOLDER, suite=[dict(rule="in_range", column="amount", min=0)], retries=3,
        report_to="s3://lake@{bucket}/report.json", report_url="https://dq.example/report.json",
    )
    wait >> gate >> task(task_id="load")(lambda: None)()

for name, schedule in [("consumer", [Asset("delivery")]), ("regional", PartitionedAssetTimetable(Asset("regions")))]:
    with DAG(name, schedule=schedule):
        DataQualityOperator(task_id="gate", data="s3://lake@{bucket}/2013-02-08", suite=ANY_ROWS)
"""


def test_a_backfill_defers_until_the_delivery_and_then_blocks_it(new_home, lake, bucket):
    home = new_home()
    api, eventually = home.api, home.eventually
    (home.dags / "vendor.py").write_text(DAGS.format(bucket=bucket.removeprefix("s3://")))
    home.command("dags", "reserialize")

    def task_states(dag):
        return dict(home.query("SELECT task_id, state FROM task_instance WHERE dag_id = ?", dag))

    def finished(dag):
        runs = api(f"api/v2/dags/{dag}/dagRuns")["dag_runs"]
        return next((run for run in runs if run["state"] in ("success", "failed")), None)

    def of_gate(run, what=""):
        return api(f"api/v2/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/gate{what}")

    def trigger_has_said(text):
        return any(text in log.read_text() for log in home.folder.glob("logs/**/*.trigger.*"))

    with home.serving("api-server", "scheduler", "triggerer"):
        api("api/v2/connections", lake | {"connection_id": "lake", "extra": json.dumps(lake["extra"])})
        day = "2013-02-08T00:00:00Z"
        api("api/v2/backfills", {"dag_id": "vendor", "from_date": day, "to_date": day})

        eventually(lambda: trigger_has_said("no such file"))
        fsspec.filesystem("s3").pipe_file(f"{bucket}/2013-02-08/orders.csv", b"id,amount\n1,10\n2,-987654321\n")
        eventually(lambda: trigger_has_said("the marker _SUCCESS is absent"))
        assert task_states("vendor") == {"wait": "deferred", "gate": None, "load": None}
        fsspec.filesystem("s3").pipe_file(f"{bucket}/2013-02-08/_SUCCESS", b"")
        [(regions,)] = home.query("SELECT id FROM asset WHERE name = 'regions'")
        api("api/v2/assets/events", {"asset_id": regions, "partition_key": "north"})

        backfill, triggered = eventually(lambda: finished("vendor")), eventually(lambda: finished("consumer"))
        assert task_states("vendor") == {"wait": "success", "gate": "failed", "load": "upstream_failed"}
        assert of_gate(backfill)["try_number"] == 1
        summary = of_gate(backfill, "/xcomEntries/dq_summary")["value"]
        assert (summary["partition"], summary["now"]) == ("2013-02-08", "2013-02-09T00:00:00Z")
        assert summary["problems"][0]["failed"] == 1
        link = eventually(lambda: of_gate(backfill, "/links")["extra_links"]["Quality report"])
        assert link == "https://dq.example/report.json"

        summary = of_gate(triggered, "/xcomEntries/dq_summary")["value"]
        assert (triggered["state"], triggered["logical_date"]) == ("success", None)
        assert datetime.fromisoformat(summary["partition"]) == datetime.fromisoformat(triggered["run_after"])
        assert summary["now"] == summary["checked_at"]
        regional = eventually(lambda: finished("regional"))
        assert of_gate(regional, "/xcomEntries/dq_summary")["value"]["partition"] == "north"
        eventually(lambda: '"dataQualityAssertions"' in home.lineage.read_text())

    logs = "".join(log.read_text() for log in home.folder.rglob("*.log")) + home.lineage.read_text()
    assert "in_range_amount: 1 of 2 rows failed" in logs
    assert "987654321" not in logs
    assert "CANARY" not in logs
