import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest
from support.dagster_runs import (
    BAD,
    DAYS,
    FIRST,
    GOOD,
    POSITIVE,
    SECOND,
    SUITE,
    failure,
    metadata,
    over,
    report,
    source,
)

import dq_ops as dq
from dagster_integration import checked_multi_asset

SPECS = [dg.AssetSpec("orders"), dg.AssetSpec("lines"), dg.AssetSpec("log")]
SUITES = {"orders": SUITE, "lines": [POSITIVE]}
OF_ORDERS = [dq.ForeignKey(name="ordered", column="id", ref="orders")]


def shop(orders=GOOD, lines=GOOD, suites=SUITES, specs=SPECS, **keywords):
    @checked_multi_asset(specs=specs, suites=suites, **keywords)
    def shop(context):
        for key, value in zip(specs, (orders, lines, "done"), strict=True):
            if key.key in context.selected_asset_keys:
                yield dg.MaterializeResult(asset_key=key.key, value=value, metadata={"origin": "till"})

    return shop


def failed(run):
    evaluations = run.get_asset_check_evaluations()
    return {f"{each.asset_key.to_user_string()}.{each.check_name}" for each in evaluations if not each.passed}


def test_all_are_stored_if_all_pass(deployment):
    run = deployment.run(shop(), report)
    assert deployment.stored["orders"] is GOOD
    assert (deployment.stored["log"], deployment.stored["report"], len(run.get_asset_check_evaluations())) == (
        "done",
        4,
        5,
    )
    made = {each.asset_key.path[0]: metadata(each) for each in run.asset_materializations_for_node("shop")}
    assert (made["lines"]["dq_row_count"], made["lines"]["origin"], "dq_status" in made["log"]) == (4, "till", False)


def test_nothing_is_stored_or_published_if_the_last_fails(deployment, tmp_path):
    live, history = tmp_path / "live", tmp_path / "history.db"
    keywords = {"per_asset": {"orders": {"good_to": live}}, "history": history, "report_to": tmp_path / "r.json"}
    run = deployment.run(shop(lines=BAD, **keywords), report)
    assert (failed(run), deployment.stored, live.exists()) == ({"lines.positive"}, {}, False)
    assert "lines: BLOCKED" in failure(run)
    assert dq.Report.read(tmp_path / "r.lines.json").blocked
    states = {state.dataset: state.state for state in dq.History(history).overview().datasets}
    assert states == {"orders": "failed", "lines": "blocked"}

    assert deployment.run(shop(**keywords)).success
    assert pd.read_parquet(live)["id"].tolist() == [1, 2, 3, 4]
    assert {state.state for state in dq.History(history).overview().datasets} == {"passed"}


@pytest.mark.parametrize(
    "function",
    [
        lambda lines: (GOOD, lines),
        lambda lines: (dg.Output(GOOD), dg.Output(lines)),
        lambda lines: (yield from [dg.Output(lines, "lines"), dg.Output(GOOD, "orders")]),
    ],
    ids=["tuple", "outputs", "yielded"],
)
def test_outs_and_the_ways_to_give_them(deployment, function):
    def define(lines):
        outs = {"orders": dg.AssetOut(key_prefix="shop"), "lines": dg.AssetOut()}
        return checked_multi_asset(name="both", outs=outs, suites={"shop/orders": SUITE, "lines": SUITE})(
            lambda: function(lines)
        )

    assert (failed(deployment.run(define(BAD))), deployment.stored) == ({"lines.positive"}, {})
    deployment.run(define(GOOD[:1]))
    assert {name: len(value) for name, value in deployment.stored.items()} == {"shop/orders": 4, "lines": 1}


def test_a_subset_is_gated_with_or_without_its_checks(deployment):
    assets = shop(lines=BAD, can_subset=True)
    lines = dg.AssetSelection.assets("lines", "log")
    for selection in (lines, lines.without_checks()):
        assert "positive: 1 of 4" in failure(deployment.run(assets, selection=selection))
    assert "select that asset" in failure(
        deployment.run(assets, selection=dg.AssetSelection.checks_for_assets("lines"))
    )
    assert not deployment.stored
    run = deployment.run(assets, selection=["orders"])
    assert (run.success, set(deployment.stored), len(run.get_asset_check_evaluations())) == (True, {"orders"}, 3)


def test_a_ref_to_a_sibling_is_what_will_be_stored(deployment):
    suites = {"lines": OF_ORDERS, "orders": SUITE | {"max_bad_rate": 0.5}}
    refs = {"lines": {"refs": {"orders": SPECS[0]}}}
    assert deployment.run(shop(pa.table(BAD).to_reader(), suites=suites, per_asset=refs)).success
    assert len(deployment.stored["orders"].read_all()) == 4
    run = deployment.run(shop(BAD, suites=suites, per_asset=refs | {"orders": {"good_rows_only": True}}))
    assert failed(run) == {"lines.ordered"}


def test_a_ref_to_a_sibling_that_is_left_out_is_the_stored_one(deployment):
    assets = shop(GOOD[:2], suites={"lines": OF_ORDERS}, refs={"orders": SPECS[0]}, can_subset=True)
    deployment.run(assets, selection=["orders"])
    assert failed(deployment.run(assets, selection=["lines"])) == {"lines.ordered"}


def test_an_upstream_ref_and_keys_that_change_later(deployment):
    known = source(GOOD[:2], "known")
    assets = shop(suites={"lines": OF_ORDERS}, refs={"orders": known})
    assert {dep.asset_key for dep in assets.get_asset_spec(SPECS[1].key).deps} == {known.key}
    moved = dg.map_asset_specs(lambda spec: spec.replace_attributes(group_name="shop"), [assets])
    assert failed(deployment.run(known, *moved)) == {"lines.ordered"}


def test_assets_that_write_their_own_files(deployment, tmp_path):
    def define(lines):
        @checked_multi_asset(
            specs=SPECS, suites=SUITES, data=lambda context: tmp_path / f"{context.asset_key.path[0]}.csv"
        )
        def files():
            GOOD.to_csv(tmp_path / "orders.csv")
            lines.to_csv(tmp_path / "lines.csv")

        return files

    runs = [deployment.run(define(lines)) for lines in (BAD, GOOD)]
    assert [len(run.get_asset_materialization_events()) for run in runs] == [0, 3]
    assert not deployment.stored


def test_a_range_of_several_assets(deployment):
    specs = [spec.replace_attributes(partitions_def=DAYS) for spec in SPECS]
    orders = GOOD.assign(day=[FIRST, FIRST, SECOND, SECOND])
    lines = GOOD.assign(day=[FIRST, SECOND, SECOND, SECOND])
    keywords = {"partition_column": "day", "per_asset": {"lines": {"refs": {"orders": specs[0]}}}}
    run = deployment.run(
        shop(orders, lines, SUITES | {"lines": OF_ORDERS}, specs, **keywords), tags=over(FIRST, SECOND)
    )
    assert [each.partition for each in run.get_asset_check_evaluations() if not each.passed] == [SECOND]
    assert not deployment.stored


@pytest.mark.parametrize("skippable", [False, True])
def test_an_asset_that_the_function_leaves_out(deployment, skippable):
    @checked_multi_asset(specs=[SPECS[0], dg.AssetSpec("lines", skippable=skippable)], suites=SUITES)
    def partly():
        yield dg.MaterializeResult(asset_key="orders", value=GOOD)

    run = deployment.run(partly, dg.asset(name="copy")(lambda lines: 1))
    assert (run.success, set(deployment.stored)) == (skippable, {"orders"} if skippable else set())


def test_an_error_after_the_first_yield_stores_nothing(deployment):
    @checked_multi_asset(specs=SPECS[:2], suites=SUITES)
    def broken():
        yield dg.MaterializeResult(asset_key="orders", value=GOOD)
        raise OSError

    assert (deployment.run(broken).success, deployment.stored) == (False, {})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"suites": {"order": SUITE}}, "none of the assets: lines, log, orders"),
        ({"suites": {}}, "is empty"),
        ({"good_to": "live"}, "cannot share `good_to`"),
        ({"per_asset": {"log": {"samples": True}}}, "has no suite"),
    ],
)
def test_what_is_doubtful_is_refused_when_the_definitions_load(keywords, message):
    with pytest.raises(dq.SuiteError, match=message):
        shop(**keywords)
