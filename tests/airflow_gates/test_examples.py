import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import psycopg
import pytest
from support import ROOT


def test_flights_loads_a_good_day_and_blocks_the_blizzard(airflow, workdir):
    good, bad = (airflow.run_example("flights_daily", date=f"2013-02-0{day}T00:00:00Z") for day in (7, 8))
    assert set(good.states.values()) == {"success"}
    assert bad.failed_at_once()
    blizzard = pd.read_csv(workdir / "landing" / "flights-2013-02-08.csv")
    problem = bad.summary()["problems"][0]
    assert (problem["failed"], problem["evaluated"]) == (blizzard["dep_time"].isna().sum(), len(blizzard)) == (472, 930)
    with closing(sqlite3.connect(workdir / "warehouse.db")) as warehouse:
        assert warehouse.execute("SELECT day, count(*) FROM flights GROUP BY day").fetchall() == [(7, 932)]
    assert [run.last_event()["eventType"] for run in (good, bad)] == ["COMPLETE", "FAIL"]
    assert [each["name"].rpartition("/")[2] for each in bad.last_event()["inputs"][1:]] == [
        "planes.csv",
        "airports.csv",
    ]


def test_vendor_orders_quarantines_the_bad_rows_and_loads_the_rest(airflow, warehouse, workdir):
    (vendor := workdir / "vendor").mkdir()
    orders = pd.read_csv(shutil.copy(ROOT / "example_dags/samples/orders.csv", vendor / "orders-2013-02-08.csv"))
    (vendor / "orders-2013-02-08.done").touch()
    good = (orders["amount"] > 0) & orders["currency"].isin(["EUR", "GBP", "USD"])
    with psycopg.connect(warehouse, autocommit=True) as database:
        database.execute("DROP TABLE IF EXISTS orders")  # other tests share the server
        assert airflow.run_example("vendor_orders").states == {"wait": "success", "load": "success"}
        loaded = sorted(int(row[0]) for row in database.execute("SELECT order_id FROM orders"))
        database.execute("DROP TABLE orders")
    assert loaded == list(orders["order_id"][good])
    assert list(pd.read_csv(workdir / "quarantine/orders-2013-02-08.csv")["order_id"]) == list(
        orders["order_id"][~good]
    )


def test_vendor_feed_upserts_and_then_replays_the_corrected_row(airflow, warehouse, workdir):
    run = airflow.run_example("vendor_feed")
    assert set(run.states.values()) == {"success"}
    with psycopg.connect(warehouse, autocommit=True) as database:
        loaded = dict(database.execute("SELECT order_id, currency FROM feed_orders").fetchall())
        database.execute("DROP TABLE feed_orders")
    orders = pd.read_csv(ROOT / "example_dags/samples/orders.csv", dtype={"order_id": str}).set_index("order_id")
    assert loaded == orders["currency"][orders["amount"] > 0].replace("euro", "EUR").to_dict()
    assert [run.summary(task)["written"]["good"]["added"] for task in ("upsert", "replay")] == [10, 1]
    assert list(pd.read_csv(next((workdir / "quarantine/feed.csv").glob("*.csv")))["order_id"]) == [1003]
    assert list(pd.read_excel(workdir / "for-the-vendor.xlsx", dtype=str)["order_id"]) == ["1003", "1007"]


def test_staging_swap_keeps_the_old_table_when_the_export_is_cut_short(airflow, warehouse):
    assert set(airflow.run_example("staging_swap").states.values()) == {"success"}
    cut_short = airflow.run_example("staging_swap", date=None, conf={"rows": 1000})
    assert cut_short.states == {"stage": "success", "gate": "failed", "swap": "upstream_failed"}
    with psycopg.connect(warehouse) as database:
        assert database.execute("SELECT count(*) FROM planes").fetchone() == (3322,)
        database.execute("DROP TABLE planes, planes_staging")


@pytest.mark.spark
def test_spark_backfill_hands_its_job_the_run_and_the_stored_waivers(airflow, workdir):
    waiver = {"rule": "not_null_dep_time", "partition": "2013-02-07", "reason": "a storm", "by": "ana"}
    airflow.variable("dq_waivers.spark_backfill", [waiver, waiver | {"partition": "2013-02-08", "by": "ben"}])
    run = airflow.run_example("spark_backfill", date="2013-02-08T00:00:00Z")
    problem = run.summary()["problems"][0]
    assert run.states == {"submit": "success", "gate": "success"}
    assert (run.summary()["engine"], problem["failed"], problem["waived"]["by"]) == ("spark", 472, "ben")
    assert len(pd.read_parquet(workdir / "lake/flights/date=2013-02-08")) == 930 - 472
