"""Upsert a vendor's feed into PostgreSQL, correct a row in its quarantine, and replay it.

It needs a PostgreSQL Connection named `warehouse`. In real life a person does the correcting, and then starts a
DAG that has only the replay.
"""

from pathlib import Path

from airflow.sdk import DAG, task
from workdir import WORKDIR

from airflow_provider.operators import DataQualityOperator, DataQualityReplayOperator, PostgresTable

FEED = Path(__file__).with_name("samples") / "orders.csv"
QUARANTINE = WORKDIR / "quarantine" / "feed.csv"
ORDERS = PostgresTable("feed_orders", conn_id="warehouse")

with DAG("vendor_feed", schedule=None, doc_md=__doc__) as dag:
    upsert = DataQualityOperator(
        task_id="upsert",
        data=FEED,
        suite="orders.yml",
        mode="upsert",
        good_to=ORDERS,
        bad_to=f"{QUARANTINE}/",  # a folder, with a CSV file for each run
        failing_to=WORKDIR / "for-the-vendor.xlsx",
    )

    @task
    def correct():
        """One of the two bad rows only spells its currency out."""
        for file in QUARANTINE.glob("*.csv"):
            file.write_text(file.read_text().replace('"euro"', '"EUR"'))

    replay = DataQualityReplayOperator(
        task_id="replay", suite="orders.yml", mode="upsert", bad_from=f"{QUARANTINE}/", good_to=ORDERS
    )
    upsert >> correct() >> replay
