"""The band of a rate stays within 0 to 100%, and reads as a percentage."""

import pytest
from support import frame

import dq_ops as dq

PRESENT = {"rule": "not_null", "column": "x"}


def judged(history, metric, earlier, today, rows=100):
    strategy = {"type": "absolute_change", "max_decrease": 0.1, "max_increase": 0.1}
    rule = {"rule": "anomaly", "metric": metric, "strategy": strategy}
    for day, present in enumerate([earlier, today], 1):
        data = frame(x=[1] * present + [None] * (rows - present), y=["a"] * present + ["b"] * (rows - present))
        report = dq.check(data, rule, history=history, partition=f"2026-01-0{day}")
    return report.results[0]


def test_a_pass_rate_is_not_expected_above_all_rows(tmp_path):
    result = judged(tmp_path / "history.db", PRESENT, 95, 49)
    assert (result.status, result.value, result.band) == ("fail", 0.49, (pytest.approx(0.85), 1))
    assert result.message == "the pass rate of not_null_x is 49%"
    assert result.expected.startswith("85% to 100%,")


def test_a_share_is_not_expected_below_nothing(tmp_path):
    result = judged(tmp_path / "history.db", {"rule": "value_share", "column": "y", "values": ["a"]}, 2, 0)
    assert (result.status, result.band) == ("pass", (0, pytest.approx(0.12)))
    assert result.expected.startswith("0% to 12%,")


def test_one_failure_among_many_rows_does_not_read_as_100_percent(tmp_path):
    result = judged(tmp_path / "history.db", PRESENT, 100_000, 99_999, rows=100_000)
    assert result.message.endswith(" is 99.99%")
