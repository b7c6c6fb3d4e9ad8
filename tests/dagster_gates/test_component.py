import importlib
import json
import sqlite3
import uuid
from contextlib import closing

import dagster as dg
import pytest
from support import arrow_table, to_postgres
from support.dagster_runs import BAD, FIRST, POSITIVE, SECOND, by_partition, checks, metadata, over
from support.receivers import webhook

import dq_ops as dq
from dq_ops.rules.base import RULES

ASSETS = """
import dagster as dg
from support.dagster_runs import BAD, DAYS, FIRST, GOOD, SECOND, source

orders = source({FIRST: GOOD, SECOND: BAD}, partitions_def=DAYS)
known = source(GOOD[:3], "known")
"""
PLUGIN = """
import dq_ops as dq

@dq.register("acme.positive")
class Positive(dq.RowRule):
    def good(self, column):
        return column.number > 0
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a folder of definitions, and loads it as Dagster does."""
    folder = tmp_path / f"defs_{uuid.uuid4().hex}"
    (folder / "gate").mkdir(parents=True)
    (folder / "__init__.py").touch()
    (folder / "assets.py").write_text(ASSETS)
    (tmp_path / "acme_rules.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)

    def load(rules, **attributes):
        attributes = {"asset": "orders", "suite": "suite.yml", "defined_in": "../assets.py"} | attributes
        component = {"type": "dagster_integration.DataQualityComponent", "attributes": attributes}
        (folder / "gate/defs.yaml").write_text(json.dumps(component))
        (folder / "gate/suite.yml").write_text(json.dumps({"rules": rules}))
        defs = dg.ComponentTree.from_module(importlib.import_module(folder.name), tmp_path).build_defs()
        return [*defs.assets, *defs.asset_checks]

    yield load
    RULES.pop("acme.positive", None)


def test_a_partitioned_asset_with_a_ref_and_a_plugin(deployment, project, tmp_path):
    rules = [
        {"rule": "acme.positive", "column": "amount"},
        {"rule": "foreign_key", "column": "id", "ref": "ids", "severity": "warn"},
    ]
    defs = project(rules, refs={"ids": "asset:known"}, plugins=["acme_rules"], report_to="../../{partition}.json")
    runs = [deployment.run(*defs, partition_key=day) for day in (FIRST, SECOND)]
    assert [run.success for run in runs] == [True, False]
    assert metadata(checks(runs[0])["foreign_key_id_ids"])["failed"] == 1
    assert dq.Report.read(tmp_path / f"{SECOND}.json")["acme_positive_amount"].failed == 1


def test_alerts_take_their_address_from_the_environment(deployment, project, monkeypatch):
    with webhook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        rules = [{"rule": "in_range", "column": "amount", "min": 0}]
        defs = project(rules, alert_to=["{{ env.HOOK }}"], report_url="https://dq.example/{partition}")
        assert [deployment.run(*defs, partition_key=day).success for day in (FIRST, SECOND)] == [True, False]
    assert [post.text.splitlines()[-1] for post in hook.posts] == [f"<https://dq.example/{SECOND}|Open the report>"]


def test_a_table_with_the_partition_as_a_param(deployment, project, postgres, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", postgres)
    table = to_postgres(arrow_table(BAD.to_dict("list") | {"day": [FIRST, SECOND, SECOND, SECOND]}), postgres)
    rules = [{"rule": "row_count", "min": 2, "where": "day = :day", "name": "enough"}]
    defs = project(rules, data=f"table:{table.table}", connection="{{ env.WAREHOUSE }}", params={"day": "{partition}"})
    runs = [deployment.run(*defs, partition_key=day) for day in (FIRST, SECOND)]
    assert [(run.success, metadata(checks(run)["enough"])["value"]) for run in runs] == [(False, 1), (True, 3)]
    assert "CANARY" not in deployment.everything_recorded(runs[0])


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"asset": "order"}, "defines no asset order"),
        ({"data": "table:orders"}, "needs a `connection`"),
        ({"data": "asset:known"}, "only a ref"),
    ],
)
def test_a_doubtful_component_does_not_load(project, attributes, complaint):
    with pytest.raises(Exception, match="Error while") as raised:
        project([{"rule": "row_count", "min": 1}], **attributes)
    assert complaint in str(raised.getrepr(style="short"))


@pytest.mark.parametrize("attribute", ["data", "good_to"])
def test_an_unset_variable_is_refused(project, attribute):
    with pytest.raises(Exception, match="gate") as raised:
        project([{"rule": "not_null", "column": "id"}], **{attribute: "{{ env.DQ_OPS_UNSET }}"})
    assert f"gives no value for `{attribute}`" in str(raised.value.__cause__)


def test_a_history_lies_beside_defs_yaml(deployment, project, tmp_path):
    defs = project([{"rule": "not_null", "column": "id"}], history="../../h.db")
    assert deployment.run(*defs, partition_key=FIRST).success
    assert dq.History(tmp_path / "h.db").report("suite").partition == FIRST


def test_a_range_of_a_table_at_a_resource(deployment, project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        BAD.assign(day=[FIRST, SECOND] * 2).to_sql("orders", connection, index=False)
    defs = project([POSITIVE], data="table:orders", connection_resource="shop", partition_column="day")
    only = dg.AssetSelection.all_asset_checks()
    resources = {"shop": f"sqlite:///{tmp_path}/shop.db"}
    run = deployment.run(*defs, resources=resources, selection=only, tags=over(FIRST, SECOND))
    assert by_partition(run, "positive") == {FIRST: True, SECOND: False}
