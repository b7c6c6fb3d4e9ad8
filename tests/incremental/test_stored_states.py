"""The states that earlier versions stored keep merging, for every rule that merges."""

import shutil

import pytest
from support import pinned

import dq_ops as dq
from dq_ops.rules.base import RULES
from dq_ops.sql import parsing
from dq_ops.sql.expr import FALSE, Expr, any_of
from dq_ops.sql.types import BOOLEAN

NEVER_MERGE = {
    "monotonic",
    "sequential",
    "no_overlap",
    "query",
    "equals_ref",
    "not_suspect",
    "consistent_missing",
    "resembles_history",
}
COMPARED = ("status", "value", "evaluated", "failed")


def figures(report):
    found = {"rows": report.row_count, "bad rows": report.bad_row_count}
    for result in report.results:
        found |= {(result.name, field): getattr(result, field) for field in COMPARED}
        found |= {(result.name, str(group.group)): group.value for group in result.groups}
    return found


def nearly(found):
    return {key: pytest.approx(value, rel=1e-9) if isinstance(value, float) else value for key, value in found.items()}


@pytest.mark.parametrize("form", pinned.FORMS)
@pytest.mark.slow
def test_the_next_partition_merges_with_a_released_state(form, tmp_path):
    states = shutil.copytree(pinned.FOLDER / f"released-{form}", tmp_path / "states")
    suite = pinned.suite()
    full_pass = dq.check(pinned.load(form, ["monday", "tuesday"], tmp_path), suite, **pinned.options(tmp_path))
    tuesday = pinned.load(form, ["tuesday"], tmp_path)

    report = dq.check(tuesday, suite, partition="2026-01-06", states=states, **pinned.options(tmp_path))

    assert {result.name: result.message for result in report.results if result.status == "error"} == {}
    assert report.row_count == 11
    assert figures(report) == nearly(figures(full_pass))


def rewrite_rules(monkeypatch):
    """The same rules, and the same reading of numbers, built in other ways."""
    opposite = {">=": "<", ">": "<=", "<=": ">", "<": ">="}

    def in_range(self, column):
        return ~any_of(column.compare(opposite[op], bound) for op, bound in self.limits())

    def row_count(self, table):
        return dq.Metric(table.count(Expr("not", BOOLEAN, FALSE)))

    def fits(text, type, fits=parsing.fits):
        return (text.length() > 0) & fits(text, type)

    monkeypatch.setattr(dq.InRange, "good", in_range)
    monkeypatch.setattr(dq.NotNull, "good", lambda self, column: column.text.length() >= 0)
    monkeypatch.setattr(dq.RowCount, "metric", row_count)
    monkeypatch.setattr(parsing, "fits", fits)


@pytest.mark.parametrize(("form", "first"), [("typed", "released"), ("typed", "meanings"), ("text", "new")])
def test_states_outlive_the_rewriting_of_rules(form, first, tmp_path, monkeypatch):
    """A released state is covered from the first check that stores a state beside it."""
    suite = pinned.suite()
    kept = ("in_range", "not_null", "row_count", "mean", "variance", "unique", "foreign_key")
    suite["rules"] = [rule for rule in suite["rules"] if rule["rule"] in kept]
    if first != "new":  # a pinned count of bad rows is of other rules
        suite["rules"] = [rule | {"severity": "warn"} for rule in suite["rules"]]

    def run(verb, days, **options):
        return verb(pinned.load(form, days, tmp_path), suite, **options, **pinned.options(tmp_path))

    states = tmp_path / "states"
    if first == "new":
        run(dq.store_state, ["monday"], partition="2026-01-05", states=states)
    else:
        shutil.copytree(pinned.FOLDER / f"{first}-{form}", states)
    if first == "released":
        assert not run(dq.check, ["tuesday"], partition="2026-01-06", states=states).blocked
    full_pass = run(dq.check, ["monday", "tuesday"])
    rewrite_rules(monkeypatch)

    report = run(dq.check, ["tuesday"], partition="2026-01-06", states=states)

    assert figures(report) == nearly(figures(full_pass)), report.explain()


def test_every_rule_that_merges_has_a_pinned_state():
    """Add a new rule to stored/every-rule/suite.yml and pin its state, or to NEVER_MERGE."""
    ours = {name for name, rule in RULES.items() if rule.__module__.startswith("dq_ops.")}
    assert ours - NEVER_MERGE == {rule["rule"] for rule in pinned.suite()["rules"]}
