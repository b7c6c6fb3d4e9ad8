"""Engines that run SQL fetch samples in as few and as cheap queries as the counts allow."""

import pytest

import dq_ops as dq


@pytest.mark.parametrize("name", ["spark", "postgresql"])
def test_a_rule_that_always_fails_does_not_crowd_out_the_samples_of_another(name, engines, scans):
    data = engines(name).load({"x": list(range(60_000)), "y": [n % 500 for n in range(60_000)]})
    always, seldom, _ = dq.check(data, [dq.InRange(column="x", lt=0), dq.InRange(column="y", lt=499)]).results
    assert len({sample["x"] for sample in always.samples}) == 5
    assert seldom.samples == [{"y": 499}] * 5
    assert len(scans) == 2


@pytest.mark.parametrize("name", ["spark", "postgresql"])
def test_samples_of_rare_failures_are_the_lowest(name, engines, scans):
    data = engines(name).load({"x": [None, *range(20, 0, -1)], "y": ["b", "a", "B", *["good"] * 18]})
    rules = [dq.InRange(column="x", max=10), dq.InSet(column="y", values=["good"])]
    high, unlisted, _ = dq.check(data, rules).results
    assert high.samples == [{"x": x} for x in range(11, 16)]
    assert unlisted.samples == [{"y": y} for y in "Bab"]
    assert not any("row_number" in sql for sql in scans)
