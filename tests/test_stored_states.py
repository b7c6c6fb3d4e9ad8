"""The states that earlier versions stored keep merging, for every rule that merges."""

import shutil

import pinned
import pytest

import dq_ops as dq
from dq_ops.rules.base import RULES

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
def test_the_next_partition_merges_with_a_released_state(form, tmp_path):
    states = shutil.copytree(pinned.FOLDER / f"released-{form}", tmp_path / "states")
    suite = pinned.suite()
    full_pass = dq.check(pinned.load(form, ["monday", "tuesday"], tmp_path), suite, **pinned.options(tmp_path))
    tuesday = pinned.load(form, ["tuesday"], tmp_path)

    report = dq.check(tuesday, suite, partition="2026-01-06", states=states, **pinned.options(tmp_path))

    assert {result.name: result.message for result in report.results if result.status == "error"} == {}
    assert report.row_count == 11
    assert figures(report) == nearly(figures(full_pass))


def test_every_rule_that_merges_has_a_pinned_state():
    """Add a new rule to stored/every-rule/suite.yml and pin its state, or to NEVER_MERGE."""
    ours = {name for name, rule in RULES.items() if rule.__module__.startswith("dq_ops.")}
    assert ours - NEVER_MERGE == {rule["rule"] for rule in pinned.suite()["rules"]}
