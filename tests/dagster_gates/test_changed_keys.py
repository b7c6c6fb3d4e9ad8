"""A gate follows its asset when the asset is given another key, or partitions, after it was defined."""

import json
from types import ModuleType

import dagster as dg
import pytest
from support.dagster_runs import BAD, DAYS, FIRST, GOOD, SUITE, checks, source, verdicts

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset

KNOWN = {"rule": "foreign_key", "name": "known", "column": "id", "ref": "ids"}
WITH_REF = SUITE | {"rules": [*SUITE["rules"], KNOWN]}


def prefixed(*assets):
    module = ModuleType("assets")
    module.assets = list(assets)
    return dg.load_assets_from_modules([module], key_prefix="shop")


@pytest.mark.parametrize("value", [GOOD, BAD], ids=["good", "bad"])
def test_a_key_prefix_added_when_the_module_is_loaded(deployment, value):
    ids = source(GOOD, "ids")
    orders = checked_asset(WITH_REF, name="orders", refs={"ids": ids})(lambda: value)

    run = deployment.run(*prefixed(ids, orders))

    assert verdicts(run) == {"positive": value is GOOD, "unique_id": True, "known": True, "not_empty": True}
    assert {each.asset_key.to_user_string() for each in checks(run).values()} == {"shop/orders"}
    assert ("shop/orders" in deployment.stored) == (value is GOOD)


def test_a_waiver_names_the_new_key(deployment):
    waiver = json.dumps({"rule": "positive", "reason": "a refund", "by": "ada"})
    orders = checked_asset(SUITE, name="orders")(lambda: BAD)
    assert deployment.run(*prefixed(orders), tags={"dq_ops/waivers.shop.orders": waiver}).success


@pytest.mark.parametrize("value", [GOOD, BAD], ids=["good", "bad"])
def test_partitions_added_by_map_asset_specs(deployment, value, tmp_path):
    orders = checked_asset(SUITE, name="orders", report_to=tmp_path / "report.json")(lambda: value)
    mapped = dg.map_asset_specs(lambda spec: spec.replace_attributes(partitions_def=DAYS, group_name="shop"), [orders])

    run = deployment.run(*mapped, partition_key=FIRST)

    assert (run.success, verdicts(run)["positive"]) == (value is GOOD, value is GOOD)
    assert list(deployment.stored) == [f"orders@{FIRST}"] * (value is GOOD)
    assert dq.Report.read(tmp_path / "report.json").partition == FIRST


def test_checks_after_the_write_follow_a_prefix_too(deployment):
    module = ModuleType("checks")
    module.checks = build_asset_checks(orders := source(BAD), SUITE)

    run = deployment.run(*prefixed(orders), *dg.load_asset_checks_from_modules([module], asset_key_prefix="shop"))

    assert checks(run)["positive"].asset_key.to_user_string() == "shop/orders"
    assert not run.success
