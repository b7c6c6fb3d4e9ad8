"""Any Connection whose provider has a DbApiHook."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from support import free_port

PASSWORD = "CANARY p@ss/word"
TABLES = [
    "CREATE TABLE orders (id INTEGER, day VARCHAR(10), amount INTEGER)",
    "INSERT INTO orders VALUES (1, '2013-02-07', -987654321), (2, '2013-02-08', 20), (3, '2013-02-08', 30)",
    "CREATE TABLE known (id INTEGER)",
    "INSERT INTO known VALUES (1), (2), (3)",
]


def test_sqlite_by_its_own_provider(airflow, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(";".join(TABLES))
    airflow.connection("shop", {"conn_type": "sqlite", "host": str(tmp_path / "shop.db")})
    airflow.connection("web", {"conn_type": "http", "host": "127.0.0.1"})
    run = airflow.run(
        """
        import dq_ops as dq

        DAY = "SELECT * FROM orders WHERE day = :day"
        KEYS = [dict(rule="foreign_key", column="id", ref="known")]

        def gate(task_id, suite=SUITE, **more):
            DataQualityOperator(task_id=task_id, suite=suite, **more)

        gate("table", conn_id="shop", table="orders")
        gate("query", conn_id="shop", query=DAY, params=dict(day="{{ ds }}"), good_to=HERE / "loaded")
        gate("quoted", conn_id="shop", query=DAY, params=dict(text="", day="' OR ''='"))
        gate("own", data=dq.SqlQuery(DAY, f"sqlite:///{HERE}/shop.db", dict(day="{{ ds }}")))
        gate("table_ref", KEYS, conn_id="shop", table="orders", refs=dict(known=DatabaseTable("known", "shop")))
        gate("query_ref", KEYS, conn_id="shop", table="orders",
             refs=dict(known=DatabaseQuery(DAY, "shop", dict(day="{{ ds }}"))))
        gate("no_database", conn_id="web", table="orders")
        """
    )
    summaries = {task: xcoms["dq_summary"] for task, xcoms in run.xcoms.items() if "dq_summary" in xcoms}
    assert {task: (summary["row_count"], summary["status"]) for task, summary in summaries.items()} == {
        "table": (3, "fail"),
        "query": (2, "pass"),
        "quoted": (0, "fail"),
        "own": (2, "pass"),
        "table_ref": (3, "pass"),
        "query_ref": (3, "fail"),
    }
    assert run.summary("query")["written"]["good"]["added"] == 2
    assert run.summary("query_ref")["problems"][0]["failed"] == 1
    assert run.failed_at_once("no_database") and "for the Connection web, install the Airflow provider" in run.log
    assert "987654321" not in repr(run)


@pytest.fixture
def shop(mariadb):
    """The fields of a Connection to a database in MariaDB."""
    url = sa.make_url(mariadb).set(drivername="mysql+pymysql")
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as server:
        user = "gate@'127.0.0.1'"
        setup = [f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'", f"GRANT SELECT ON airflow_shop.* TO {user}"]
        for statement in ("CREATE DATABASE airflow_shop", "USE airflow_shop", *TABLES, *setup):
            server.exec_driver_sql(statement)
    yield {"host": url.host, "port": url.port, "schema": "airflow_shop", "login": "gate", "password": PASSWORD}
    with engine.begin() as server:
        server.exec_driver_sql("DROP DATABASE airflow_shop")
        server.exec_driver_sql(f"DROP USER {user}")


@pytest.mark.mariadb
def test_mariadb_by_a_hook_with_a_dialect_or_without(airflow, shop):
    shop |= {"conn_type": "toy_mariadb"}
    airflow.connection("engine", shop)
    airflow.connection("bare", shop | {"conn_type": "toy_bare"})
    airflow.connection("down", shop | {"port": free_port()})
    airflow.connection("denied", shop | {"password": "CANARY wrong/one"})
    run = airflow.run(
        """
        for name in ("engine", "bare", "down", "denied"):
            DataQualityOperator(task_id=name, conn_id=name, table="orders", suite=SUITE)
        DataQualityOperator(
            task_id="query", conn_id="engine", suite=SUITE,
            query="SELECT * FROM orders WHERE day = :day", params=dict(day="{{ ds }}"),
        )
        """
    )
    for task in ("engine", "bare"):
        assert run.failed_at_once(task) and run.summary(task)["problems"][0]["message"].startswith("1 of 3 rows")
    assert (run.states["query"], run.summary("query")["row_count"]) == ("success", 2)
    assert (run.states["down"], run.tries["down"], run.states["denied"]) == ("failed", 2, "failed")
    stored = airflow.home.query("SELECT rendered_fields FROM rendered_task_instance_fields")
    assert "Connecting to" in run.log and "CANARY" not in repr([run, stored])
