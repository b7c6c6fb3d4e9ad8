import json
import subprocess
import sys
from datetime import datetime

import fsspec
import pandas as pd
import psycopg
import pytest
from deltalake import DeltaTable
from support import arrow_table, free_port, to_postgres

CELL = "987654321"  # of the bad row in bad.csv


def assertions(event):
    return event["inputs"][0]["inputFacets"]["dataQualityAssertions"]["assertions"]


def test_importing_the_provider_loads_no_engine():
    script = """
import sys
from airflow.sdk import BaseOperator, BaseSensorOperator, Connection, DAG, ObjectStoragePath, Variable, task
dag = DAG("parsed")
BaseOperator(task_id="any", dag=dag)
before = set(sys.modules)
import airflow_provider.operators, airflow_provider.sensors, airflow_provider.decorators
airflow_provider.operators.DataQualityOperator(task_id="gate", data="absent.csv", suite="absent.yml", dag=dag)
print(*sorted(set(sys.modules) - before))
print(*sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    added, loaded = (set(line.split()) for line in output.splitlines()[-2:])
    assert not loaded & {"duckdb", "pandas", "pyarrow", "sqlglot", "pyspark", "psycopg"}
    parts = {name.split(".")[1] for name in added if name.startswith("dq_ops.")}
    assert parts == {"integration", "model", "options", "progress", "reporters", "storage"}
    assert not added & {"dq_ops.model.report", "dq_ops.reporters.views", "fsspec", "rich.progress"}
    assert {name.partition(".")[0] for name in added} <= {
        "airflow",
        "airflow_provider",
        "dq_ops",
        "lazy_loader",
        *sys.stdlib_module_names,
    }
    assert len(added) < 45, added


def test_good_data_passes_and_is_announced(airflow, tmp_path):
    run = airflow.run("""
        DataQualityOperator(
            task_id="gate", data=HERE / "good.csv", suite=SUITE, report_to=HERE / "{{ ds }}.json", outlets=[Asset("a")]
        ) >> EmptyOperator(task_id="load")
    """)
    summary = run.summary()
    assert run.states == {"gate": "success", "load": "success"}
    assert (summary["status"], summary["row_count"], summary["run_id"]) == ("pass", 3, run.id)
    assert run.xcoms["gate"]["return_value"] == summary
    assert run.asset_events == [{"dq_summary": summary}]
    assert f"The full report is at {tmp_path}/2013-02-08.json" in run.log
    assert json.loads((tmp_path / "2013-02-08.json").read_text())["status"] == "pass"
    event = run.last_event()
    assert event["eventType"] == "COMPLETE"
    assert [(each["namespace"], each["name"]) for each in event["inputs"]] == [("file", str(tmp_path / "good.csv"))]
    assert event["inputs"][0]["inputFacets"]["dataQualityMetrics"]["rowCount"] == 3
    assert [each["success"] for each in assertions(event)] == [True, True]
    assert event["run"]["facets"]["parent"]["job"]["name"] == airflow.dag_id
    assert all(each["job"]["name"].startswith(airflow.dag_id) for each in run.lineage)


def test_bad_data_fails_without_a_retry_and_says_why(airflow):
    run = airflow.run("""
        DataQualityOperator(
            task_id="gate", data=HERE / "bad.csv", suite=SUITE, outlets=[Asset("a")],
            report_to=HERE / "report.json", report_url="https://reports.example/{{ ds }}",
        ) >> EmptyOperator(task_id="load")
    """)
    assert run.failed_at_once()
    assert run.states["load"] == "upstream_failed"
    assert run.asset_events == []
    assert [(each["name"], each["failed"]) for each in run.summary()["problems"]] == [("in_range_amount", 1)]
    assert run.xcoms["gate"]["_link_ReportLink"] == "https://reports.example/2013-02-08"
    event = run.last_event()
    assert event["eventType"] == "FAIL"
    assert "in_range_amount: 1 of 3 rows failed" in event["run"]["facets"]["errorMessage"]["message"]
    assert [(each["assertion"], each["column"]) for each in assertions(event) if not each["success"]] == [
        ("in_range", "amount")
    ]
    assert CELL not in repr(run)


def test_samples_are_logged_only_on_request(airflow):
    run = airflow.run("""DataQualityOperator(task_id="gate", data=HERE / "bad.csv", suite=SUITE, log_samples=True)""")
    assert CELL in run.log
    assert CELL not in repr([run.xcoms, run.lineage])


def test_only_what_may_mend_is_retried(airflow, tmp_path):
    (tmp_path / "ragged.csv").write_text("id,amount\n1,2,3,4\n")
    airflow.connection(
        "down", {"conn_type": "postgres", "host": "127.0.0.1", "port": free_port(), "password": "CANARY"}
    )
    airflow.connection("other", {"conn_type": "mysql", "host": "127.0.0.1"})
    run = airflow.run("""
        DataQualityOperator(task_id="outage", conn_id="down", table="orders", suite=SUITE)
        DataQualityOperator(task_id="absent", data=HERE / "absent.csv", suite=SUITE)
        DataQualityOperator(task_id="damaged", data=HERE / "ragged.csv", suite=SUITE)
        DataQualityOperator(task_id="no_suite", data=HERE / "good.csv", suite="absent.yml")
        DataQualityOperator(task_id="empty_path", data="{{ '' }}", suite=SUITE)
        DataQualityOperator(task_id="unsupported", conn_id="other", table="orders", suite=SUITE)
    """)
    assert set(run.states.values()) == {"failed"}
    assert {task for task, tries in run.tries.items() if tries > 1} == {"outage", "absent"}
    assert run.last_event("outage")["eventType"] == "FAIL"
    assert "CANARY" not in repr(run)


@pytest.mark.parametrize("arguments", ["", "data='a', table='b', conn_id='c'", "table='b'"])
def test_doubtful_arguments_fail_when_the_dag_is_parsed(airflow, arguments):
    with pytest.raises(RuntimeError, match="give either `data`, or `table` and `conn_id`"):
        airflow.run(f"DataQualityOperator(task_id='gate', suite=SUITE, {arguments})")


def test_suite_beside_the_dag_with_templated_params(airflow):
    (airflow.home.dags / "beside.yml").write_text("rules: [{rule: expression, sql: 'amount <= :most and :day = :due'}]")
    run = airflow.run(
        """
        params = {"most": 30, "day": "{{ ds }}", "due": "replaced by the conf"}
        for name, more in {"gate": {}, "strict": {"most": 20}, "smuggled": {"note": ""}}.items():
            DataQualityOperator(task_id=name, data=HERE / "good.csv", suite="beside.yml", params=params | more)
        """,
        conf={"due": "2013-02-08", "note": "{{ ds }}"},
    )
    assert run.states == {"gate": "success", "strict": "failed", "smuggled": "failed"}
    assert run.summary("strict")["problems"][0]["failed"] == 1
    assert "the run's conf gives the param 'note' a template" in run.log


def test_frames_from_callables_and_xcom_are_never_shown(airflow):
    run = airflow.run("""
        def orders(ds):
            import pandas as pd

            return pd.read_csv(HERE / "bad.csv").assign(day=ds)

        @task(show_return_value_in_logs=False)
        def upstream():
            return orders("2013-02-08")

        suite = [{"rule": "foreign_key", "column": "day", "ref": "days"}]
        DataQualityOperator(task_id="gate", data=orders, suite=suite, refs={"days": lambda: orders("2013-02-08")})
        DataQualityOperator(task_id="xcom", data=upstream(), suite=suite, refs={"days": orders("2013-02-09")})
    """)
    assert run.states == {"gate": "success", "upstream": "success", "xcom": "failed"}
    assert run.summary("xcom")["problems"][0]["failed"] == 3
    assert run.last_event()["inputs"][0]["namespace"] == "tests"
    shown = airflow.home.query(
        "SELECT rendered_fields FROM rendered_task_instance_fields WHERE dag_id = ?", airflow.dag_id
    )
    parsed = airflow.home.query("SELECT data FROM serialized_dag WHERE dag_id = ?", airflow.dag_id)
    assert "<DataFrame>" in repr(shown)
    assert "<DataFrame>" in repr(parsed)
    assert CELL not in repr([shown, parsed, run.log, run.lineage])


def test_tables_through_a_connection(airflow, warehouse):
    orders = to_postgres(arrow_table({"id": [1, 2, 3, 4]}), warehouse).table
    known = to_postgres(arrow_table({"id": [1, 2, 3]}), warehouse).table
    run = airflow.run(f"""
        DataQualityOperator(
            task_id="gate", conn_id="warehouse", table="{orders}", query_timeout="1m",
            suite=[dict(rule="foreign_key", column="id", ref="known", max_failed=1)],
            refs=dict(known=PostgresTable("{known}", "warehouse")),
            good_to=PostgresTable("{orders}_{{{{ ds_nodash }}}}", "warehouse"),
        )
    """)
    assert (run.states["gate"], run.summary()["engine"]) == ("success", "postgresql")
    with psycopg.connect(warehouse) as database:
        assert sorted(database.execute(f"SELECT * FROM {orders}_20130208")) == [(n, "2013-02-08") for n in (1, 2, 3)]
        namespace = f"postgres://127.0.0.1:{database.info.port}"
    event = run.last_event()
    assert [(each["namespace"], each["name"]) for each in event["inputs"] + event["outputs"]] == [
        (namespace, f"postgres.public.{table}")
        for table in (orders, known, f"{orders}_20130208", f"{orders}_20130208_dq_bad")
    ]
    assert "CANARY" not in repr(run)


def test_storage_through_a_connection(airflow, lake, bucket, tmp_path):
    store, name = fsspec.filesystem("s3"), bucket.removeprefix("s3://")
    store.put_file(tmp_path / "bad.csv", f"{bucket}/2013-02-08/orders.csv")
    store.pipe_file(f"{bucket}/suite.yml", b"rules: [{rule: in_range, column: amount, min: 0, max_failed: 1}]")
    airflow.connection("lake", lake)
    run = airflow.run(f"""
        DataQualityOperator(
            task_id="gate", conn_id="lake", data="{bucket}/{{{{ ds }}}}/", suite="{bucket}/suite.yml",
            good_to="{bucket}/good/", bad_to="{bucket}/bad.csv", report_to="{bucket}/report.json",
        ) >> DataQualityReportOperator(task_id="report", report="s3://lake@{name}/report.json")
        path = ObjectStoragePath("{bucket}/{{{{ ds }}}}", conn_id="lake")
        DataQualityOperator(task_id="path", data=path, suite=SUITE)
    """)
    store.invalidate_cache()
    assert run.states == {"gate": "success", "report": "success", "path": "failed"}
    assert list(pd.read_parquet(f"{bucket}/good/part-dq-2013-02-08.parquet")["id"]) == ["1", "3"]
    assert list(pd.read_csv(f"{bucket}/bad.csv")["id"]) == [2]
    for task in ("gate", "path"):
        assert [(each["namespace"], each["name"]) for each in run.last_event(task)["inputs"]] == [
            (bucket, "2013-02-08")
        ]
    assert [each["name"] for each in run.last_event()["outputs"]] == ["good", "bad.csv"]
    for task in ("gate", "report"):
        assert run.xcoms[task]["_link_ReportLink"] == ""  # this store is not in Amazon's console
    assert "CANARY" not in repr(run)


def test_a_delta_table_behind_a_connection_is_loaded_and_waited_for(airflow, lake, bucket, s3_server):
    airflow.connection("lake", lake)
    table = f"s3://lake@{bucket.removeprefix('s3://')}/orders"
    run = airflow.run(f"""
        load = dict(data=HERE / "good.csv", suite=SUITE, good_to="delta:{table}", mode="append")
        first, again = DataQualityOperator(task_id="gate", **load), DataQualityOperator(task_id="again", **load)
        first >> again >> DataQualitySensor(task_id="wait", data="{table}", suite=SUITE, timeout=1)
    """)
    assert set(run.states.values()) == {"success"}
    login = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_REGION": "us-east-1"}
    options = login | {"AWS_ENDPOINT_URL": s3_server, "AWS_ALLOW_HTTP": "true"}
    stored = DeltaTable(f"{bucket}/orders", storage_options=options)
    assert (sorted(stored.to_pandas()["id"]), stored.version()) == (["1", "2", "3"], 0)

    (output,) = run.last_event()["outputs"]
    assert (output["namespace"], output["name"], output["facets"]["version"]["datasetVersion"]) == (
        bucket,
        "orders",
        "0",
    )
    assert output["outputFacets"]["outputStatistics"]["added"] == 3
    assert (run.summary("again")["written"]["good"]["added"], run.summary("wait")["version"]) == (0, "0")
    assert "3 added, 0 updated, 0 removed" in run.log
    assert "CANARY" not in repr(run)


def test_a_folder_with_a_suffix_stays_a_folder_behind_a_connection(airflow, lake, bucket):
    name = bucket.removeprefix("s3://")
    airflow.connection("lake", lake)
    tasks = f"""
        targets = dict(text="s3://lake@{name}/text.csv/", path=ObjectStoragePath("{bucket}/path.csv/", conn_id="lake"))
        for kind, target in targets.items():
            DataQualityOperator(
                task_id=kind, data=HERE / "bad.csv", suite=SUITE | dict(max_bad_rate=0.5), good_to=target
            )
    """
    for day in ("08", "09"):
        airflow.run(tasks, date=f"2013-02-{day}T00:00:00Z")
    files = fsspec.filesystem("s3", skip_instance_cache=True).find(name)
    assert [file for file in files if "/." not in file] == [
        f"{name}/{folder}.csv/part-dq-2013-02-{day}.csv"
        for folder in ("_dq_bad/path", "_dq_bad/text", "path", "text")
        for day in ("08", "09")
    ]


def test_a_blocked_budget_logs_its_causes_and_a_waiver_of_just_that_failure(airflow):
    run = airflow.run("""
        suite = SUITE | {"max_bad_rate": 0.1}
        DataQualityOperator(task_id="gate", data=HERE / "bad.csv", suite=suite, log_samples=True)
    """)
    assert "(behind bad_rate) in_range_amount: 1 of 3 rows failed" in run.log
    assert "Sample of in_range_amount" in run.log
    assert f'"up_to": {1 / 3}, "expires": "' in run.log


def test_runs_and_mapped_tasks_never_share_a_partition(airflow, tmp_path):
    tasks = """
        gate = DataQualityOperator.partial(task_id="gate", suite=SUITE, good_to=HERE / "out")
        gate.expand(data=[HERE / "good.csv"] * 2)
    """
    runs = [airflow.run(tasks, date=date) for date in ("2013-02-08T00:00:00Z", "2013-02-08T01:00:00Z", None)]
    partitions = ["2013-02-08[1]", "2013-02-08T01:00:00+00:00[1]", f"{runs[2].run_after}[1]"]
    assert [run.summary("gate[1]")["partition"] for run in runs] == partitions
    assert len(pd.read_parquet(tmp_path / "out")) == 3 * 2 * 3
    assert all(run.summary("gate[0]")["now"] == run.summary("gate[0]")["checked_at"] for run in runs)


def test_the_runs_own_values_can_be_replaced(airflow):
    summary = airflow.run("""
        DataQualityOperator(
            task_id="gate", data=HERE / "good.csv", suite=SUITE, render_template_as_native_obj=True,
            partition="{{ ds_nodash }}", now="{{ logical_date }}", dataset="shop.orders", run_id="load-{{ ds }}",
        )
    """).summary()
    assert (summary["partition"], summary["dataset"], summary["run_id"]) == (
        "20130208",
        "shop.orders",
        "load-2013-02-08",
    )
    assert datetime.fromisoformat(summary["now"]) == datetime.fromisoformat("2013-02-08T00:00:00Z")


def test_a_stored_waiver_passes_one_rule_of_one_task_for_one_partition(airflow):
    waiver = {"rule": "in_range_amount", "partition": "2013-02-08", "reason": "a known refund", "by": "ana"}
    stored = {
        "gate": [waiver],
        "other_day": [waiver | {"partition": "2013-02-07"}],
        "expired": [waiver | {"expires": "2013-02-09T00:00:00Z"}],
        "every_day": [waiver | {"partition": None}],
        "garbled": "[{rule",
    }
    for task, waivers in stored.items():
        airflow.variable(f"dq_waivers.{airflow.dag_id}.{task}", waivers)
    airflow.variable("shared", waiver)
    run = airflow.run(f"""
        for name in {[*stored, "other_task"]}:
            DataQualityOperator(task_id=name, data=HERE / "bad.csv", suite=SUITE)
        DataQualityOperator(task_id="named", data=HERE / "bad.csv", suite=SUITE, waivers_variable="shared")
        DataQualityOperator(task_id="in_code", data=HERE / "bad.csv", suite=SUITE, waivers=[{waiver}])
    """)
    assert {task for task, state in run.states.items() if state == "success"} == {"gate", "named", "in_code"}
    assert set(run.tries.values()) == {1}
    assert run.summary()["problems"][0]["waived"] == waiver | {"expires": None}
    assert assertions(run.last_event())[0]["params"]["waiver"] == waiver
    assert "the waiver of in_range_amount must name a `partition`" in run.log
    assert f"set the Variable dq_waivers.{airflow.dag_id}.other_task" in run.log


def test_the_logged_value_of_the_variable_keeps_the_waivers_that_are_in_force(airflow):
    variable = f"dq_waivers.{airflow.dag_id}.gate"
    other_day = {"rule": "in_range_amount", "partition": "2013-02-07", "reason": "a known refund", "by": "ana"}
    airflow.variable(variable, [other_day, other_day | {"partition": "2013-02-06", "expires": "2013-02-07"}])
    gate = 'DataQualityOperator(task_id="gate", data=HERE / "bad.csv", suite=SUITE)'

    logged = airflow.run(gate).log.partition("with those downstream:\n")[2]
    (kept, draft), _ = json.JSONDecoder().raw_decode(logged)
    assert kept == other_day

    airflow.variable(variable, [kept, draft | {"reason": "another refund", "by": "bo"}])
    assert airflow.run(gate).states == {"gate": "success"}


@pytest.mark.spark
def test_spark_on_a_local_session_and_through_a_connect_connection(airflow):
    airflow.connection("cluster", {"conn_type": "spark_connect", "host": "127.0.0.1", "port": (port := free_port())})
    run = airflow.run(f"""
        def local_session():
            from pyspark.sql import SparkSession

            settings = {{
                "spark.ui.enabled": "false",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
                "spark.sql.shuffle.partitions": "1",
                "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",  # so it is a server too
                "spark.connect.grpc.binding.address": "127.0.0.1",
                "spark.connect.grpc.binding.port": "{port}",
            }}
            return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

        local = DataQualityOperator(task_id="local", data=HERE / "good.csv", suite=SUITE, spark=local_session)
        local >> DataQualityOperator(task_id="remote", data=HERE / "bad.csv", suite=SUITE, spark_conn_id="cluster")
    """)
    assert run.states == {"local": "success", "remote": "failed"}
    assert [run.summary(task)["engine"] for task in run.states] == ["spark", "spark"]
    assert run.summary("remote")["problems"][0]["failed"] == 1


def test_a_history_through_a_connection(airflow, warehouse, tmp_path):
    (tmp_path / "2013-02-07.csv").write_text("id\n1\n2\n3\n")
    (tmp_path / "2013-02-08.csv").write_text("id\n1\n")
    tasks = """
        change = dict(type="absolute_change", max_decrease=1)
        rule = dict(rule="anomaly", metric=dict(rule="row_count"), strategy=change)
        DataQualityOperator(task_id="gate", data=HERE / "{{ ds }}.csv", suite=[rule], history_conn_id="warehouse")
    """
    first, second = (airflow.run(tasks, date=f"2013-02-0{day}T00:00:00Z") for day in (7, 8))
    assert (first.states["gate"], second.failed_at_once()) == ("success", True)
    assert "CANARY" not in repr(second)
