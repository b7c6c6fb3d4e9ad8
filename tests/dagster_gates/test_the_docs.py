"""Each Dagster example in the README and the docs is materialized, beside the assets that it takes as given."""

import importlib
import uuid

import dagster as dg
import pandas as pd
import pytest
from support.dagster_runs import FIRST, checks, source
from support.manual import DAY, blocks, copy_files, example_frame

import dagster_integration
import dq_ops as dq

DAYS = dg.DailyPartitionsDefinition(start_date=DAY, end_date="2013-02-09")
SHOP = """
from support.dagster_runs import DAYS, source
from support.manual import example_frame

orders = source(example_frame(), key_prefix="shop", partitions_def=DAYS)
customers = source(example_frame("customers"), "customers", key_prefix="shop")
"""


def examples(language):
    found = [block for block in blocks() if (block.needs, block.language) == ("dagster", language)]
    return pytest.mark.parametrize("block", found, ids=str)


@pytest.fixture(autouse=True)
def folder(site, postgres, tmp_path, monkeypatch):
    copy_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAREHOUSE_URL", postgres)


def test_no_block_escapes():
    assert {block.language for block in blocks() if block.needs == "dagster"} <= {"python", "yaml", "json"}


@examples("python")
def test_definitions(block, deployment, site, postgres, tmp_path):
    frame = example_frame()
    given = {name: source(frame, name) for name in ("orders", "planes", "revenue")}
    names = vars(dagster_integration) | {"dg": dg, "dq": dq, "pd": pd, "__file__": str(tmp_path / "assets.py")}
    names |= given | {"frame": frame, "days": DAYS, "fetch": lambda day: frame}
    exec(block.pointed_at(site.url), names)
    made = [value for value in names.values() if isinstance(value, dg.AssetsDefinition)]
    made += names["defs"].asset_checks if "defs" in names else []
    day = DAY if any(asset.partitions_def for asset in made) else None
    run = deployment.run(*made, partition_key=day, resources={"warehouse_url": postgres})
    assert run.success
    assert "total_adds_up" in checks(run) or "automation_condition" in block.text


@examples("yaml")
def test_a_component(block, deployment, site, tmp_path, monkeypatch):
    copy_files(gate := tmp_path / f"defs_{uuid.uuid4().hex}/gate")
    (gate / "defs.yaml").write_text(block.pointed_at(site.url))
    (gate.parent / "__init__.py").touch()
    (gate.parent / "assets.py").write_text(SHOP)
    monkeypatch.syspath_prepend(tmp_path)
    defs = dg.ComponentTree.from_module(importlib.import_module(gate.parent.name), tmp_path).build_defs()
    run = deployment.run(*defs.assets, *defs.asset_checks, partition_key=FIRST)
    assert run.success
    assert checks(run)["total_adds_up"].passed


@examples("json")
def test_a_waiver(block, deployment, site):
    @dagster_integration.checked_asset(suite=[{"rule": "not_null", "column": "dep_time"}], partitions_def=DAYS)
    def flights():
        return pd.DataFrame({"dep_time": [517, None]})

    waived = {"dq_ops/waivers": block.pointed_at(site.url)}
    runs = [deployment.run(flights, partition_key=DAY, tags=tags) for tags in ({}, waived)]
    assert [run.success for run in runs] == [False, True]
