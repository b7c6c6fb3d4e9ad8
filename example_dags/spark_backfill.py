"""Backfill a partitioned table with a Spark job that checks its own work, and gate on the report that it leaves.

airflow backfill create --dag-id spark_backfill --from-date 2013-02-07 --to-date 2013-02-09
"""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, task
from workdir import WORKDIR

from airflow_provider.operators import DataQualityReportOperator
from airflow_provider.waivers import stored_waivers

HERE = Path(__file__).parent
REPORT = f"{WORKDIR}/reports/spark-flights-{{{{ ds }}}}.json"


@task
def submit(report, ds=None, run_id=None, data_interval_end=None):
    """Stands in for whatever submits a job to your cluster."""
    waivers = [waiver.model_dump(mode="json") for waiver in stored_waivers("dq_waivers.spark_backfill")]
    options = {
        "good_to": f"{WORKDIR}/lake/flights/date={ds}/",
        "report_to": report,
        "run_id": run_id,
        "partition": ds,
        "now": data_interval_end.isoformat(),
        "waivers": waivers,
    }
    subprocess.run([sys.executable, "-m", "jobs.publish_flights", json.dumps(options)], cwd=HERE, check=True)


with DAG(
    "spark_backfill",
    schedule=CronDataIntervalTimetable("@daily", "UTC"),
    start_date=datetime(2013, 1, 1, tzinfo=UTC),
    end_date=datetime(2013, 12, 31, tzinfo=UTC),
    max_active_runs=1,
    doc_md=__doc__,
) as dag:
    gate = DataQualityReportOperator(task_id="gate", report=REPORT, partition="{{ ds }}", outlets=[Asset("lake")])
    submit(REPORT) >> gate
