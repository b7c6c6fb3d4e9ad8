"""The decorator, the branch and the gate on a saved report."""

import pandas as pd

import dq_ops as dq


def test_the_decorator_hands_on_only_a_frame_that_passed(airflow, tmp_path):
    run = airflow.run("""
        @task.data_quality(suite=SUITE)
        def orders(name, *, column, ds=None):
            import pandas as pd

            return pd.read_csv(HERE / name).assign(**{column: ds})

        @task
        def load(frame):
            return [int(frame["amount"].sum()), frame["day"][0]]

        for name in ("good", "bad"):
            load.override(task_id=f"load_{name}")(orders.override(task_id=name)(f"{name}.csv", column="day"))
        tolerant = SUITE | {"max_bad_rate": 0.5}
        orders.override(task_id="publish", suite=tolerant, good_to=HERE / "{{ ds }}.csv")("bad.csv", column="day")
        orders.override(task_id="mapped").partial(column="day").expand(name=["good.csv", "bad.csv"])

        @task.data_quality(suite=SUITE)
        def forgetful():
            pass

        forgetful()
    """)
    assert run.xcoms["load_good"]["return_value"] == [60, "2013-02-08"]
    assert run.failed_at_once("bad")
    assert run.states["load_bad"] == "upstream_failed"
    assert "return_value" not in run.xcoms["bad"]
    assert run.last_event("bad")["inputs"][0]["inputFacets"]["dataQualityMetrics"]["rowCount"] == 3
    assert run.xcoms["publish"]["return_value"] == run.summary("publish")
    assert list(pd.read_csv(tmp_path / "2013-02-08.csv")["id"]) == [1, 3]
    assert (run.states["mapped[0]"], run.states["mapped[1]"]) == ("success", "failed")
    assert run.failed_at_once("forgetful")
    assert "987654321" not in repr(run)


def test_the_branch_routes_by_the_verdict(airflow):
    run = airflow.run("""
        unrunnable = [{"rule": "not_null", "column": "absent"}]
        for name, file, suite in [("good", "good", SUITE), ("bad", "bad", SUITE), ("broken", "good", unrunnable)]:
            with TaskGroup(f"{name}_load") as load:
                EmptyOperator(task_id="first")
            DataQualityBranchOperator(
                task_id=name, data=HERE / f"{file}.csv", suite=suite,
                if_passed=f"{name}_load", if_blocked=f"{name}_quarantine",
            ) >> [load, EmptyOperator(task_id=f"{name}_quarantine")]
    """)
    routes = {
        name: [run.states[name + task] for task in ("", "_load.first", "_quarantine")]
        for name in ("good", "bad", "broken")
    }
    assert routes == {
        "good": ["success", "success", "skipped"],
        "bad": ["success", "skipped", "success"],
        "broken": ["failed", "upstream_failed", "upstream_failed"],
    }
    assert run.summary("bad")["blocked"] is True


def test_a_branch_that_would_let_blocked_data_through_is_refused(airflow):
    run = airflow.run("""
        def branch(name, **more):
            load, quarantine = EmptyOperator(task_id=f"{name}_load"), EmptyOperator(task_id=f"{name}_quarantine")
            gate = DataQualityBranchOperator(
                task_id=name, data=HERE / "bad.csv", suite=SUITE,
                if_passed=load.task_id, if_blocked=quarantine.task_id, **more,
            )
            return gate, load, gate >> quarantine

        branch("unwired")
        gate, load, quarantine = branch("joined")
        [gate, quarantine] >> load
        gate, load, quarantine = branch("outlet", outlets=[Asset("a")])
        gate >> load
    """)
    assert all(run.failed_at_once(task) for task in ("unwired", "joined", "outlet"))
    assert "unwired_load is not directly downstream" in run.log
    assert "joined_load would run on blocked data too" in run.log
    assert run.asset_events == []


def test_only_this_runs_passing_report_opens_the_gate(airflow, tmp_path):
    dq.check(tmp_path / "good.csv", [dq.NotNull(column="id")], run_id="yesterday").write(tmp_path / "stale.json")
    (tmp_path / "garbled.json").write_text('{"status": "pass", "blocked": false}')
    run = airflow.run("""
        @task
        def job(run_id=None, ds=None):
            import dq_ops as dq

            for name in ("good", "bad"):
                report = dq.check(HERE / f"{name}.csv", SUITE, run_id=run_id, partition=ds, lineage=False)
                report.write(HERE / f"{name}.json")

        job() >> [
            *(DataQualityReportOperator(task_id=name, report=HERE / f"{name}.json", partition="{{ ds }}")
              for name in ("good", "bad", "missing", "garbled")),
            DataQualityReportOperator(task_id="stale", report=HERE / "stale.json"),
            DataQualityReportOperator(task_id="other_day", report=HERE / "good.json", partition="2013-02-07"),
        ]
    """)
    assert run.states["good"] == "success"
    assert all(run.failed_at_once(task) for task in ("bad", "missing", "garbled", "stale", "other_day"))
    assert {task for task, pushed in run.xcoms.items() if "dq_summary" in pushed} == {"good", "bad"}
    assert "its run_id is 'yesterday'" in run.log
    assert run.last_event("bad")["inputs"][0]["name"] == str(tmp_path / "bad.csv")
    assert "987654321" not in repr(run)


def test_a_mapped_branch_is_refused_since_airflow_would_skip_nothing(airflow):
    run = airflow.run("""
        from airflow.sdk import task_group

        def steps():
            return [task(lambda: None, task_id=name)() for name in ("load", "quarantine")]

        @task_group
        def each(path):
            routes = {"if_passed": "each.load", "if_blocked": "each.quarantine"}
            DataQualityBranchOperator(task_id="route", data=path, suite=SUITE, **routes) >> steps()

        each.expand(path=[str(HERE / "bad.csv")])
        routes = {"if_passed": "load", "if_blocked": "quarantine"}
        route = DataQualityBranchOperator.partial(task_id="route", suite=SUITE, **routes)
        route.expand(data=[str(HERE / "bad.csv")]) >> steps()
    """)
    assert run.failed_at_once("route[0]") and run.failed_at_once("each.route[0]")
    assert {state for name, state in run.states.items() if "load" in name} == {"upstream_failed"}
    assert "a branch cannot be mapped" in run.log


def test_the_decorator_takes_polars_frames(airflow, tmp_path):
    run = airflow.run("""
        @task.data_quality(suite=SUITE)
        def orders(name):
            import polars as pl
            return pl.scan_csv(HERE / name)

        orders.override(task_id="good")("good.csv")
        orders.override(task_id="bad")("bad.csv")
        orders.override(task_id="publish", good_to=HERE / "out.parquet")("good.csv")
    """)
    assert run.xcoms["good"]["return_value"] == run.summary("good")
    assert run.failed_at_once("bad")
    assert list(pd.read_parquet(tmp_path / "out.parquet")["amount"]) == [10, 20, 30]
