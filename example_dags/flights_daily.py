"""Load a day of New York flights into SQLite, if it passes the gate. Try 2013-02-07, then the blizzard: 2013-02-08."""

import sqlite3
from contextlib import closing

from airflow.sdk import DAG, Asset, task
from workdir import WORKDIR

from airflow_provider.operators import DataQualityOperator

LANDING = WORKDIR / "landing"


@task
def extract(ds=None):
    import nycflights

    LANDING.mkdir(parents=True, exist_ok=True)
    nycflights.flights_on(ds).to_csv(LANDING / f"flights-{ds}.csv", index=False)
    for name in ("planes", "airports"):
        nycflights.table(name).to_csv(LANDING / f"{name}.csv", index=False)


@task(outlets=[Asset("flights")])
def load(ds=None):
    import pandas as pd

    flights = pd.read_csv(LANDING / f"flights-{ds}.csv").assign(loaded_for=ds)
    with closing(sqlite3.connect(WORKDIR / "warehouse.db")) as warehouse:
        flights.head(0).to_sql("flights", warehouse, if_exists="append", index=False)
        warehouse.execute("DELETE FROM flights WHERE loaded_for = ?", [ds])  # so that a rerun adds no copies
        flights.to_sql("flights", warehouse, if_exists="append", index=False)


with DAG("flights_daily", schedule=None, doc_md=__doc__, default_args={"retries": 2}) as dag:
    gate = DataQualityOperator(
        task_id="gate",
        data=LANDING / "flights-{{ ds }}.csv",
        suite="flights.yml",
        refs={"planes": LANDING / "planes.csv", "airports": LANDING / "airports.csv"},
        report_to=WORKDIR / "reports" / "flights-{{ ds }}.json",
    )
    extract() >> gate >> load()
