"""Refill a staging table, check it inside PostgreSQL, and only then swap it for the one that people read.

It needs a PostgreSQL Connection named `warehouse`. Set the param `rows` to 1000 to see a truncated export blocked.
"""

from airflow.sdk import DAG, task

from airflow_provider.connections import database_url
from airflow_provider.operators import DataQualityOperator


def transaction():
    from sqlalchemy import NullPool, create_engine

    return create_engine(database_url("warehouse").set(drivername="postgresql+psycopg"), poolclass=NullPool).begin()


@task
def stage(params=None):
    import nycflights

    planes = nycflights.table("planes").head(params["rows"]).astype({"seats": int, "engines": int})
    with transaction() as warehouse:
        planes.to_sql("planes_staging", warehouse, if_exists="replace", index=False)


@task
def swap():
    with transaction() as warehouse:
        warehouse.exec_driver_sql("DROP TABLE IF EXISTS planes")
        warehouse.exec_driver_sql("ALTER TABLE planes_staging RENAME TO planes")


# One run at a time, or a second could refill the staging table between the first's check and its swap.
with DAG("staging_swap", schedule=None, max_active_runs=1, params={"rows": 5000}, doc_md=__doc__) as dag:
    gate = DataQualityOperator(task_id="gate", conn_id="warehouse", table="planes_staging", suite="planes.yml")
    stage() >> gate >> swap()
