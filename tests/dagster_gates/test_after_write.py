import subprocess
import sys

import dagster as dg
import pandas as pd
import pytest
from support import arrow_table, free_port, to_postgres
from support.dagster_runs import BAD, GOOD, POSITIVE, SUITE, UNIQUE, checks, failure, metadata, report, source, verdicts

import dq_ops as dq
from dagster_integration import build_asset_checks
from dq_ops.rules.base import RULES


def gated(deployment, value, suite=SUITE, **options):
    orders = source(value)
    return deployment.run(orders, build_asset_checks(orders, suite, **options), report)


def test_every_result_has_a_check_and_only_errors_block():
    suite = {
        "rules": [POSITIVE, UNIQUE | {"severity": "warn"}],
        "max_bad_rate": 0.1,
        "columns": {"due": {"type": "date"}},
    }
    specs = build_asset_checks("shop/orders", suite).check_specs
    assert {spec.asset_key for spec in specs} == {dg.AssetKey(["shop", "orders"])}
    assert {spec.name: spec.blocking for spec in specs} == {
        "positive": True,
        "unique_id": False,
        "parses_as_due_date": True,
        "not_empty": True,
        "bad_rate": True,
    }


def test_a_failure_stops_what_is_downstream_and_says_why(deployment):
    run = gated(deployment, BAD, op_options={"retry_policy": dg.RetryPolicy(max_retries=2)})
    assert verdicts(run) == {"positive": False, "unique_id": True, "not_empty": True}
    assert "positive: 1 of 4 rows failed" in failure(run)
    assert set(deployment.stored) == {"orders"}
    assert [place for place, _ in deployment.store.loads] == ["orders"], "one load, and no retry"


def test_a_warning_does_not(deployment):
    run = gated(deployment, BAD, [POSITIVE | {"severity": "warn"}])
    warned = checks(run)["positive"]
    assert (run.success, warned.passed, warned.severity) == (True, False, dg.AssetCheckSeverity.WARN)
    assert deployment.stored["report"] == 4


@pytest.mark.parametrize(
    ("value", "failed"), [(GOOD[:0], {"not_empty"}), (GOOD[["id"]], {"positive"})], ids=["empty", "no such column"]
)
def test_what_cannot_be_judged_blocks(deployment, value, failed):
    run = gated(deployment, value)
    assert {name for name, passed in verdicts(run).items() if not passed} == failed
    assert "report" not in deployment.stored


@pytest.mark.parametrize("value", [None, [1, 2], "absent.csv"])
def test_what_cannot_be_read_fails_the_step(deployment, value):
    run = gated(deployment, value)
    assert (run.success, verdicts(run), set(deployment.stored)) == (False, {}, {"orders"})


def test_metadata_is_numbers_that_the_ui_can_plot(deployment):
    found = checks(gated(deployment, BAD, [POSITIVE, dq.Mean(column="amount", max=99)]))
    assert found["positive"].metadata["value"] == dg.MetadataValue.float(3 / 4)
    assert found["positive"].metadata["failed"] == dg.MetadataValue.int(1)
    assert found["mean_amount"].metadata["value"] == dg.MetadataValue.float((10 - 20 + 30 + 40) / 4)
    assert found["not_empty"].metadata["value"] == dg.MetadataValue.int(4)


@pytest.mark.parametrize("samples", [False, True])
def test_cell_values_are_recorded_only_on_request(deployment, samples, capfd):
    rules = [
        dq.InSet(column="note", values=["fine"]),
        dq.RowCount(min=9, group_by="note"),
        dq.Sum(column="note", min=0),
    ]
    run = gated(deployment, GOOD.assign(note="CANARY"), rules, samples=samples)
    assert ("CANARY" in deployment.everything_recorded(run)) == samples
    assert "CANARY" not in "".join(capfd.readouterr())


def test_for_each_is_one_check_that_fails_with_any_of_its_columns(deployment):
    rules = [dq.InRange(for_each="*", min=0, name="all"), dq.NotNull(for_each="x*", name="none")]
    found = checks(gated(deployment, BAD, rules))
    assert (found["all"].passed, found["none"].passed) == (False, False)
    assert found["all"].description.startswith("all_amount: 1 of 4")
    counts = metadata(found["all"])
    assert (counts["columns"], counts["columns_failed"], counts["failed"]) == (2, 1, 1)


def test_names_that_dagster_refuses_or_confuses_stay_apart(deployment):
    floors = {"a.b": 0, "a b": -99, "a_b": -99, "größe ok?": 0, "not empty": 0}
    run = gated(deployment, BAD, [POSITIVE | {"name": name, "min": floor} for name, floor in floors.items()])
    found = checks(run)
    by_rule = {evaluation.description.partition(":")[0]: evaluation.passed for evaluation in found.values()}
    assert by_rule == {name: floor < 0 for name, floor in floors.items()} | {"not_empty": True}
    assert found["a_b"].description.startswith("a_b:")
    assert "gr_e_ok_" in found


def test_a_prefix_lets_two_suites_share_an_asset(deployment):
    orders = source(GOOD)
    run = deployment.run(orders, *(build_asset_checks(orders, [UNIQUE], prefix=prefix) for prefix in ("", "audit_")))
    assert set(verdicts(run)) == {"unique_id", "not_empty", "audit_unique_id", "audit_not_empty"}


def test_a_users_own_rule(deployment, request):
    @dq.register("acme.even")
    class Even(dq.RowRule):
        def good(self, column):
            return (column.number % 2).eq(0)

    request.addfinalizer(lambda: RULES.pop("acme.even"))
    found = checks(gated(deployment, GOOD, [{"rule": "acme.even", "column": "id"}]))
    assert metadata(found["acme_even_id"])["failed"] == 2


@pytest.mark.parametrize(("name", "passed"), [("unique_id", True), ("positive", False)])
def test_a_subset_reports_only_its_own_checks(deployment, name, passed):
    orders = source(BAD)
    deployment.run(orders)
    selection = dg.AssetSelection.checks(dg.AssetCheckKey(orders.key, name))
    run = deployment.run(orders, build_asset_checks(orders, SUITE), selection=selection)
    assert (run.success, verdicts(run)) == (passed, {name: passed})


def test_refs_may_be_assets_paths_or_the_asset_itself(deployment, tmp_path):
    @dg.asset
    def known() -> pd.DataFrame:
        return GOOD[:3]

    GOOD[:2].to_csv(path := tmp_path / "ids.csv")
    orders = source(GOOD)
    refs = {"asset": known, "again": known.key, "path": path, "lazy": lambda context: GOOD[:1], "own": orders}
    rules = [dq.ForeignKey(column="id", ref=name, name=name) for name in refs]
    found = checks(deployment.run(known, orders, build_asset_checks(orders, rules, refs=refs)))
    assert [metadata(found[name])["failed"] for name in refs] == [1, 1, 2, 3, 0]


def test_the_io_manager_is_asked_for_the_declared_type(deployment):
    @dg.asset
    def orders() -> pd.DataFrame:
        return GOOD

    deployment.run(orders, build_asset_checks(orders, SUITE))
    assert deployment.store.loads == [("orders", pd.DataFrame)]


@pytest.mark.parametrize("name", ["file", "spark", "postgresql"])
def test_a_value_may_be_a_path_a_spark_frame_or_a_table(deployment, engines, name):
    run = gated(deployment, engines(name).load(BAD.to_dict("list")))
    assert verdicts(run) == {"positive": False, "unique_id": True, "not_empty": True}
    assert "CANARY" not in deployment.everything_recorded(run)


def test_an_asset_that_writes_for_itself_names_its_table_from_a_resource(deployment, postgres):
    @dg.asset
    def orders() -> None: ...

    with pytest.raises(dq.SuiteError, match="stores no value"):
        build_asset_checks(orders, SUITE)
    table = to_postgres(arrow_table(BAD.to_dict("list")), postgres).table
    built = build_asset_checks(
        orders,
        SUITE,
        data=lambda context: dq.SqlTable(table, context.resources.url),
        op_options={"required_resource_keys": {"url"}},
    )
    assert verdicts(deployment.run(orders, built, resources={"url": postgres}))["positive"] is False


def test_an_outage_is_retried_and_shows_no_password(deployment):
    table = dq.SqlTable("orders", f"postgresql://dq:CANARY@127.0.0.1:{free_port()}/shop")
    run = gated(deployment, GOOD, data=table, op_options={"retry_policy": dg.RetryPolicy(max_retries=1)})
    assert sum(event.is_step_restarted for event in run.all_events) == 1
    assert "Connection refused" in failure(run)
    assert "CANARY" not in deployment.everything_recorded(run)


def test_an_external_asset_and_one_of_a_multi_asset(deployment, tmp_path):
    @dg.multi_asset(outs={"orders": dg.AssetOut(), "other": dg.AssetOut()})
    def both():
        return BAD, GOOD

    with pytest.raises(dq.SuiteError, match="multi-asset"):
        build_asset_checks(both, SUITE)
    GOOD.to_csv(path := tmp_path / "vendor.csv")
    vendor, orders = dg.AssetSpec("vendor"), both.get_asset_spec(dg.AssetKey("orders"))
    run = deployment.run(
        both,
        vendor,
        build_asset_checks(orders, [POSITIVE]),
        build_asset_checks(vendor, [POSITIVE], data=path, prefix="vendor_"),
        selection=dg.AssetSelection.all() | dg.AssetSelection.all_asset_checks(),
    )
    assert (verdicts(run)["positive"], verdicts(run)["vendor_positive"]) == (False, True)


def test_a_misspelt_keyword_fails_when_the_definitions_load():
    with pytest.raises(TypeError, match="did you mean 'refs'"):
        build_asset_checks("orders", SUITE, ref={})


def test_definitions_load_no_engine():
    code = (
        f"import sys, dagster_integration; dagster_integration.build_asset_checks('orders', {SUITE});"
        "print(*{'duckdb', 'pyspark', 'openlineage'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_for_each_without_wildcards_is_a_check_for_each_column(deployment):
    run = gated(deployment, BAD, [dq.InRange(for_each=["id", "amount"], min=0)])
    assert verdicts(run) == {"in_range_id": True, "in_range_amount": False, "not_empty": True}
