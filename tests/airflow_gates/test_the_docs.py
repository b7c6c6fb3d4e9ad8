"""Each Airflow example in the README and the docs is run as a DAG, between the tasks that it takes as given."""

import os
import shlex
import shutil
from contextlib import closing

import pytest
from support.manual import DAY, EXAMPLES, blocks, copy_files

GIVEN = """
import os
import pandas as pd
import dq_ops as dq

os.chdir(Path(__file__).parent)
dag.default_args["poke_interval"] = 0.2
frame = pd.read_csv("orders.csv", dtype=object)
load, quarantine = EmptyOperator(task_id="load"), EmptyOperator(task_id="quarantine")
"""
CLUSTER_JOB = """
@task
def job(run_id=None, ds=None):
    dq.check(frame, Path(__file__).with_name("orders.yml"), run_id=run_id).write(f"s3://reports/{ds}.json")

job() >> dag.get_task("gate")
"""


def examples(language):
    found = [block for block in blocks() if (block.needs, block.language) == ("airflow", language)]
    return pytest.mark.parametrize("block", found, ids=str)


def test_no_block_escapes():
    assert {block.language for block in blocks() if block.needs == "airflow"} <= {"python", "sh"}


@examples("python")
def test_a_dag(block, airflow, site, warehouse, lake, tmp_path):
    copy_files(airflow.home.dags)
    shutil.copy(EXAMPLES / "orders.csv", tmp_path / f"{DAY}.csv")
    airflow.connection("aws_lake", lake)
    for name, kind in (("slack", "http"), ("smtp_default", "smtp")):
        airflow.connection(name, {"conn_type": kind, "host": "127.0.0.1", "port": site.server_port})
    airflow.environment |= {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    text = block.pointed_at(site.url).replace('"/landing/', f'"{tmp_path}/').replace('for="5m"', 'for="1s"')
    job = CLUSTER_JOB if "DataQualityReportOperator" in text else ""
    run = airflow.run(GIVEN + text + job + "os.chdir(Path(__file__).parents[1])", date=f"{DAY}T00:00:00Z")
    assert {task for task, state in run.states.items() if state != "success"} <= {"quarantine"}
    assert [xcoms["dq_summary"]["status"] for xcoms in run.xcoms.values() if "dq_summary" in xcoms] == ["pass"]


@examples("sh")
def test_a_waiver_lets_the_blizzard_through(block, airflow, site, monkeypatch):
    monkeypatch.setitem(airflow.home.environment, "AIRFLOW__CORE__FERNET_KEY", "")  # the runner has none
    airflow.home.command(*shlex.split(block.pointed_at(site.url))[1:])
    try:
        run = airflow.run_example("flights_daily", date=f"{DAY}T00:00:00Z")
    finally:
        with closing(airflow.home.database()) as database, database:
            database.execute("DELETE FROM variable")
    assert set(run.states.values()) == {"success"}
    assert run.summary()["problems"][0]["waived"]["by"] == "ana"
