"""DAGs that share a history. Every cell value that must stay hidden has CELL in it."""

import os
from datetime import timedelta
from pathlib import Path

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from airflow_provider.operators import DataQualityOperator, DataQualityReportOperator

HERE = Path(os.environ["AIRFLOW_HOME"])
HISTORY = str(HERE / "history.db")
SUITE = {
    "name": "orders",
    "owner": "payments",
    "runbook": "https://wiki.example/orders",
    "key": ["id"],
    "breakdown": ["channel"],
    "rules": [
        {"rule": "in_range", "name": "no_refunds", "column": "amount", "min": 0},
        {"rule": "not_null", "name": "noted", "column": "note", "group_by": ["shop"]},
    ],
}


def gate(task_id, **arguments):
    defaults = {"suite": SUITE, "data": HERE / "bad.csv", "dataset": task_id}
    return DataQualityOperator(task_id=task_id, **defaults | arguments)


def fail_the_first_try(context):
    if context["ti"].try_number == 1:
        raise OSError("the first try")


with DAG("sales") as sales:
    saved = [HERE / "sales-{{ ds }}.html", HERE / "sales-{{ ds }}.json"]
    daily = gate("gate", data=HERE / "{{ ds }}.csv", dataset="web_orders", history=HISTORY, report_to=saved)
    daily >> EmptyOperator(task_id="load")

with DAG("payroll") as payroll:
    waivers = [{"rule": rule, "reason": "PAYROLL-REASON", "by": "pat"} for rule in ("no_refunds", "noted")]
    gate("same_dataset", dataset="web_orders", history=HISTORY, waivers=waivers)
    gate("salaries", history=HISTORY, report_to=HERE / "latest.json")

with DAG("assorted") as assorted:
    DataQualityOperator.partial(
        task_id="mapped", suite=SUITE, report_to=str(HERE / "mapped-{{ ti.map_index }}.json")
    ).expand(data=[str(HERE / "good.csv"), str(HERE / "bad.csv")])
    gate("bare", do_xcom_push=False)
    gate("only_html", history=HISTORY, report_to=HERE / "only.html")
    gate("replaced", report_to=HERE / "latest.json")
    gate("remote", report_to=os.environ["BUCKET"] + "/report.json", history_conn_id="history")
    gate("with_password", history=os.environ["HISTORY_URL"])
    retrying = {"retries": 1, "retry_delay": timedelta(), "pre_execute": fail_the_first_try}
    gate("retried", data=HERE / "good.csv", **retrying)
    job = {"report": str(HERE / "sales-2013-02-08.json"), "run_id": "manual__2013-02-08T00:00:00+00:00"}
    DataQualityReportOperator(task_id="from_a_job", **job)
    gate("never_rendered", data="{{ var.value.absent }}")

with DAG("decayed") as decayed:
    path_or_fault = "{{ params.folder if ds == '2013-02-07' else var.value.absent }}/good.csv"
    gate("once_good", data=path_or_fault, history=HISTORY, params={"folder": str(HERE)})
