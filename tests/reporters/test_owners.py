"""Owners and runbooks: shown wherever a failure is, and no part of what is measured."""

import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from openlineage.client.serde import Serde
from support import frame

import dq_ops as dq
from dq_ops.lineage.datasets import inputs

RUNBOOK = "https://wiki.example/orders?a=1&b=2"
DATA = frame(id=[1, 1], x=[1, None])


def suite(runbook=RUNBOOK):
    rules = [dq.Unique(column="id"), dq.NotNull(for_each=["x"], owner="intake", runbook="Ask for the file again")]
    return dq.Suite(owner="payments", runbook=runbook, rules=rules)


def test_a_result_has_its_rules_owner_or_else_the_suites():
    report = dq.check(DATA, suite())
    assert [(result.name, result.owner, result.runbook) for result in report.results] == [
        ("unique_id", "payments", RUNBOOK),
        ("not_null_x", "intake", "Ask for the file again"),
        ("not_empty", "payments", RUNBOOK),
    ]
    own = ["  owner: intake", "  runbook: Ask for the file again"]
    assert report.explain().splitlines()[3:] == [*own, "- owner: payments", f"- runbook: {RUNBOOK}"]


@pytest.mark.parametrize("format", ["console", "html", "markdown", "junit", "csv", "log", "json"])
def test_every_format_has_them(format):
    text = dq.check(DATA, suite()).render(format)
    for word in ("payments", "intake", "Ask for the file again", "https://wiki.example/orders"):
        assert word in text


def test_junit_has_the_suites_as_properties():
    root = ElementTree.fromstring(dq.check(DATA, suite()).render("junit"))
    properties = {each.get("name"): each.get("value") for each in root.iter("property")}
    assert (properties["owner"], properties["runbook"]) == ("payments", RUNBOOK)


@pytest.mark.parametrize(
    "runbook", [RUNBOOK, "javascript:alert(1)", "data:text/html,x", "//wiki.example", 'https://a.example/"><b>']
)
def test_only_a_web_address_becomes_a_link(runbook):
    report = dq.check(DATA, suite(runbook))
    for html in (report.render("html"), MarkdownIt().render(report.render("markdown"))):
        links = html.count('<a href="https://wiki.example/orders?a=1&amp;b=2"')
        assert html.count("<a ") == links
        assert bool(links) == (runbook == RUNBOOK)


def test_lineage_has_the_ownership_facet_only_if_there_is_an_owner():
    (owned,) = inputs(dq.check(DATA, suite()))
    facets = json.loads(Serde.to_json(owned))["facets"]
    assert facets["ownership"]["owners"] == [{"name": "payments"}, {"name": "intake"}]
    (unowned,) = inputs(dq.check(DATA, dq.Unique(column="id")))
    assert "ownership" not in unowned.facets


def test_a_new_owner_keeps_the_hash_the_baselines_and_the_states(tmp_path):
    def run(day, **owners):
        metric = {"rule": "not_null", "column": "x"}
        anomaly = {"rule": "anomaly", "metric": metric, "min_history": 2, "severity": "warn", **owners}
        rules = [anomaly, {**metric, "severity": "warn", **owners}]
        stores = {"history": tmp_path / "history.db", "states": tmp_path / "states"}
        return dq.check(DATA, {"rules": rules, **owners}, partition=f"2026-01-0{day}", **stores)

    first = run(1)
    run(2, owner="a")
    last = run(3, owner="b", runbook=RUNBOOK)
    assert last.suite_hash == first.suite_hash
    assert last.results[0].expected.endswith("going by 2 earlier runs")
    assert last["not_null_x"].failed == 3


@pytest.mark.parametrize("metric", [{"rule": "row_count", "owner": "inner"}, dq.RowCount(owner="inner")])
@pytest.mark.parametrize(("outer", "owner"), [({}, "inner"), ({"owner": "outer"}, "outer")])
def test_the_owner_of_an_anomalys_metric_owns_the_result_and_keeps_the_hash(metric, outer, owner, tmp_path):
    report = dq.check(DATA, [{"rule": "anomaly", "metric": metric, **outer}], history=tmp_path / "history.db")
    assert report.results[0].owner == owner
    assert report.suite_hash == dq.as_suite([{"rule": "anomaly", "metric": {"rule": "row_count"}}]).hash
