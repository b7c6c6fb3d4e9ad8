"""Wait for a vendor's late CSV, quarantine its bad rows and load the rest into PostgreSQL.

It needs a PostgreSQL Connection named `warehouse`. To play the vendor, copy samples/orders.csv to
vendor/orders-DATE.csv in the examples' working folder, and then create vendor/orders-DATE.done.
"""

from datetime import timedelta

from airflow.sdk import DAG, Asset
from workdir import WORKDIR

from airflow_provider.operators import DataQualityOperator, PostgresTable
from airflow_provider.sensors import DataQualitySensor

DELIVERY = WORKDIR / "vendor" / "orders-{{ ds }}.csv"

with DAG("vendor_orders", schedule="@daily", doc_md=__doc__) as dag:
    # The vendor sometimes sends only a header at first. That is worth waiting out; bad rows are not.
    wait = DataQualitySensor(
        task_id="wait",
        data=DELIVERY,
        marker="orders-{{ ds }}.done",
        suite={"name": "orders_delivered", "rules": [{"rule": "row_count", "min": 10}]},
        deferrable=True,
        poke_interval=10,
        timeout=timedelta(hours=6),
    )
    load = DataQualityOperator(
        task_id="load",
        data=DELIVERY,
        suite="orders.yml",
        good_to=PostgresTable("orders", conn_id="warehouse"),
        bad_to=WORKDIR / "quarantine" / "orders-{{ ds }}.csv",
        report_to=WORKDIR / "reports" / "orders-{{ ds }}.json",
        outlets=[Asset("orders")],
        retries=2,
    )
    wait >> load
