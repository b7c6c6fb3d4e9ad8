"""Load a day of New York flights. If it is blocked, as the blizzard of 2013-02-08 is, ask a person."""

import sqlite3
from contextlib import closing

from airflow.sdk import DAG, task
from workdir import WORKDIR

from airflow_provider.operators import DataQualityOperator

FOLDER = WORKDIR / "approval"


@task
def extract(ds=None) -> str:
    import nycflights

    FOLDER.mkdir(parents=True, exist_ok=True)
    landed = FOLDER / f"flights-{ds}.csv"
    nycflights.flights_on(ds).to_csv(landed, index=False)
    return str(landed)


@task
def load(ds=None):
    import pandas as pd

    flights = pd.read_parquet(FOLDER / "published" / f"part-dq-{ds}.parquet")
    with closing(sqlite3.connect(FOLDER / "warehouse.db", timeout=60)) as warehouse:
        flights.to_sql(f"flights_{ds.replace('-', '_')}", warehouse, if_exists="replace", index=False)
    print(f"Loaded {len(flights)} flights")


with DAG("flights_approval", schedule=None, doc_md=__doc__, default_args={"retries": 2}) as dag:
    gate = DataQualityOperator(
        task_id="gate",
        data=extract(),
        suite="flights_approval.yml",
        dataset="flights",
        good_to=FOLDER / "published",
        bad_to=FOLDER / "quarantine",
        report_to=FOLDER / "reports" / "{{ ds }}.json",
        history=FOLDER / "history.db",
        on_blocked="ask",
    )
    gate >> load()
