import dagster as dg
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.dagster_runs import BAD, GOOD, POSITIVE, SUITE, checks, failure, metadata, report, source, verdicts

import dq_ops as dq
from dagster_integration import DataQualityHistory, build_asset_checks, checked_asset

LENIENT = SUITE | {"max_bad_rate": 0.25}


def orders_of(value, suite=SUITE, **keywords):
    @checked_asset(suite=suite, **keywords)
    def orders():
        return value

    return orders


def materialized(run, name="orders"):
    (event,) = run.asset_materializations_for_node(name)
    return event


def test_a_bad_run_never_overwrites_a_good_value(deployment):
    assert deployment.run(orders_of(GOOD), report).success
    run = deployment.run(orders_of(BAD[:3], retry_policy=dg.RetryPolicy(max_retries=2)), report)
    assert verdicts(run) == {"positive": False, "unique_id": True, "not_empty": True}
    assert "positive: 1 of 3 rows failed" in failure(run)
    assert (deployment.stored["orders"] is GOOD, deployment.stored["report"]) == (True, 4)
    assert not run.get_asset_materialization_events()
    assert not any(event.is_step_restarted for event in run.all_events)


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_a_path_or_a_table_is_passed_on_only_if_it_passes(deployment, engines, name):
    good, bad = (engines(name).load(frame.to_dict("list")) for frame in (GOOD, BAD))
    assert [deployment.run(orders_of(value)).success for value in (good, bad)] == [True, False]
    assert deployment.stored["orders"] is good


def test_results_belong_to_the_materialization_that_they_let_through(deployment):
    deployment.run(orders_of(GOOD))
    run = deployment.run(orders_of(BAD, [POSITIVE | {"severity": "warn"}]))
    assert {each.target_materialization_data.run_id for each in checks(run).values()} == {run.run_id}
    found = metadata(materialized(run))
    assert (found["dq_status"], found["dq_row_count"], found["dq_bad_row_count"]) == ("warn", 4, 0)


def test_leaving_the_checks_out_of_a_selection_does_not_open_the_gate(deployment):
    selection = dg.AssetSelection.assets("orders").without_checks()
    with pytest.raises(dg.DagsterInvalidDefinitionError):
        deployment.run(orders_of(BAD), selection=selection)
    assert not deployment.stored


def test_only_good_rows_are_passed_on_and_the_rest_are_kept(deployment, tmp_path):
    run = deployment.run(orders_of(BAD, LENIENT, good_rows_only=True, bad_to=tmp_path / "bad.parquet"), report)
    assert deployment.stored["orders"]["id"].tolist() == [1, 3, 4]
    bad = pd.read_parquet(metadata(materialized(run))["dq_bad_rows_in"])
    assert (bad["id"].tolist(), list(bad["dq_failed_rules"][0])) == ([2], ["positive"])


@pytest.mark.spark
def test_good_rows_of_a_spark_frame_are_a_spark_frame(deployment, engines):
    deployment.run(orders_of(engines("spark").load(BAD.to_dict("list")), LENIENT, good_rows_only=True))
    assert sorted(row.id for row in deployment.stored["orders"].collect()) == [1, 3, 4]


@pytest.mark.parametrize(
    ("value", "failed"), [(BAD[:2], "bad_rate"), (BAD[["id"]], "positive")], ids=["over budget", "no such column"]
)
def test_good_rows_are_not_passed_on_from_a_blocked_run(deployment, value, failed):
    run = deployment.run(orders_of(value, LENIENT, good_rows_only=True))
    assert (run.success, verdicts(run)[failed], deployment.stored) == (False, False, {})


def test_inputs_config_resources_and_keywords_work_as_on_asset(deployment):
    class Settings(dg.Config):
        factor: int = 2

    @checked_asset(
        [dq.ForeignKey(column="id", ref="raw"), dq.ForeignKey(column="id", ref="known", severity="warn")],
        refs={"raw": dg.AssetKey("raw"), "known": dg.AssetKey("known")},
        key_prefix="shop",
        group_name="sales",
        ins={"frame": dg.AssetIn("raw")},
        deps=["known"],
    )
    def orders(context: dg.AssetExecutionContext, frame, config: Settings, fee: dg.ResourceParam[int]) -> pd.DataFrame:
        """With fees."""
        context.add_output_metadata({"fee": fee}, "result")
        return frame.assign(amount=frame["amount"] * config.factor + fee)

    run = deployment.run(source(GOOD, "raw"), source(GOOD[:1], "known"), orders, resources={"fee": 1})
    assert deployment.stored["shop/orders"]["amount"].tolist() == [21, 41, 61, 81]
    assert metadata(checks(run)["foreign_key_id_known"])["failed"] == 3
    assert metadata(materialized(run, "shop__orders"))["fee"] == 1
    spec = orders.get_asset_spec()
    assert (spec.description, spec.group_name) == ("With fees.", "sales")
    assert {dep.asset_key.to_user_string() for dep in spec.deps} == {"raw", "known"}
    assert orders.op.output_def_named("result").dagster_type.typing_type is pd.DataFrame


def test_a_function_may_add_metadata_with_the_context(deployment):
    @checked_asset(SUITE)
    def orders(context):
        context.add_asset_metadata({"origin": "till"})
        return GOOD

    assert metadata(materialized(deployment.run(orders)))["origin"] == "till"


@pytest.mark.parametrize("wrapper", [dg.Output, dg.MaterializeResult])
def test_a_wrapped_value_is_checked_and_keeps_its_metadata(deployment, wrapper):
    assert not deployment.run(orders_of(wrapper(value=BAD))).success
    run = deployment.run(orders_of(wrapper(value=GOOD, metadata={"origin": "till"}, data_version=dg.DataVersion("7"))))
    assert deployment.stored["orders"] is GOOD
    assert (metadata(materialized(run))["origin"], materialized(run).tags["dagster/data_version"]) == ("till", "7")


def test_a_staged_file_is_published_only_if_it_passes(deployment, tmp_path):
    staged, live = tmp_path / "staged.csv", tmp_path / "live"

    def stages(frame):
        @checked_asset(SUITE, data=staged, good_to=live)
        def orders() -> None:
            frame.to_csv(staged, index=False)

        return orders

    assert [deployment.run(stages(frame)).success for frame in (GOOD, BAD)] == [True, False]
    assert pd.read_parquet(live)["amount"].astype(int).tolist() == [10, 20, 30, 40]


def test_a_value_other_than_the_checked_one_is_never_stored(deployment):
    assert "stored unchecked" in failure(deployment.run(orders_of(BAD, data=GOOD)))
    assert "NoneType" in failure(deployment.run(orders_of(None)))
    assert not deployment.stored


def test_what_it_cannot_gate_is_refused_when_the_definitions_load():
    def generator():
        yield dg.Output(BAD)

    with pytest.raises(dq.SuiteError, match="plain function"):
        checked_asset(SUITE)(generator)
    with pytest.raises(dq.SuiteError, match="@asset_check"):
        checked_asset(SUITE, check_specs=[])
    with pytest.raises(dq.SuiteError, match="good_to"):
        checked_asset(SUITE, good_rows_only=True, good_to="live")


@pytest.mark.parametrize("before_write", [True, False])
def test_a_history_resource(deployment, tmp_path, before_write):
    suite = [dq.Anomaly(metric=dq.RowCount(), strategy={"type": "relative_change", "max_decrease": 0.5})]
    resources = {"memory": DataQualityHistory(url=str(tmp_path / "history.db"))}
    dq.check(GOOD, suite, history=tmp_path / "history.db", dataset="orders", partition="2024-01-01")

    def passes(frame):
        if before_write:
            return deployment.run(orders_of(frame, suite, history_resource="memory"), resources=resources).success
        gate = build_asset_checks(orders := source(frame), suite, history_resource="memory")
        return deployment.run(orders, gate, resources=resources).success

    assert [passes(GOOD[:1]), passes(GOOD[:3])] == [False, True]
    assert dq.History(tmp_path / "history.db").runs()["row_count"].tolist()[-1] == 3


@pytest.mark.parametrize(
    ("terms", "quarantine", "stored"),
    [({}, None, None), ({}, "bad.csv", [1, 3, 4]), ({"load_rows": True}, None, [1, 2, 3, 4])],
)
def test_good_rows_only_never_drops_waived_rows(deployment, tmp_path, terms, quarantine, stored):
    waivers = [{"rule": "positive", "reason": "a refund", "by": "ada", **terms}]
    gate = checked_asset(
        SUITE, name="orders", good_rows_only=True, waivers=waivers, bad_to=quarantine and tmp_path / quarantine
    )

    run = deployment.run(gate(lambda: BAD))

    if stored is None:
        assert ("would be dropped" in failure(run), deployment.stored) == (True, {})
    else:
        assert deployment.stored["orders"]["id"].tolist() == stored
    if quarantine:
        assert pd.read_csv(tmp_path / quarantine)["id"].tolist() == [2]


def test_a_blocked_budgets_check_shows_its_causes(deployment):
    run = deployment.run(checked_asset(SUITE | {"max_bad_rate": 0.1}, name="orders", samples=True)(lambda: BAD))
    assert "positive: 1 of 4 rows failed" in checks(run)["bad_rate"].description
    assert metadata(checks(run)["bad_rate"])["samples"] == [{"amount": -20}]


@pytest.mark.parametrize("good_rows_only", [False, True])
def test_what_is_stored_of_a_lazy_frame_or_a_stream_is_what_was_checked(deployment, tmp_path, good_rows_only):
    GOOD.to_csv(path := tmp_path / "orders.csv", index=False)
    values = {"eager": pl.from_pandas(GOOD), "lazy": pl.scan_csv(path), "stream": pa.table(GOOD).to_reader()}

    def compute(context):
        return values[context.asset_key.path[0]]

    gates = [checked_asset(SUITE, name=name, good_rows_only=good_rows_only)(compute) for name in values]
    assert deployment.run(*gates).success
    BAD.to_csv(path, index=False)

    stored = [
        deployment.stored["eager"],
        deployment.stored["lazy"].collect(),
        pl.DataFrame(deployment.stored["stream"]),
    ]
    assert [frame["amount"].to_list() for frame in stored] == [[10, 20, 30, 40]] * 3
