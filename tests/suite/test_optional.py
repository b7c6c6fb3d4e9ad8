"""`optional`, whole-row `unique` and `tolerance`, beyond what the conformance cases can say."""

import random
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import dq_ops as dq


def test_only_a_field_that_is_not_there_is_absent():
    data = pa.table([[1], [2], [{"city": "Oslo"}], [[{"sku": 1}]]], names=["Twice", "TWICE", "to", "items"])
    statuses = {
        "to.zip": "skip",
        "items[*].price": "skip",
        "from.zip": "skip",
        "to.city": "pass",
        "twice": "error",
        "items.sku": "error",
        "to.city.name": "error",
    }
    report = dq.check(data, [dq.NotNull(name=name, column=name, optional=True) for name in statuses])
    assert {name: report[name].status for name in statuses} == statuses


def test_a_skip_names_the_column_that_may_have_been_meant():
    report = dq.check(pd.DataFrame({"discount": [-1]}), [dq.InRange(column="discont", min=0, optional=True)])
    assert report.results[0].message.endswith("there is no column 'discont'; did you mean 'discount'?")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"rule": "expression", "sql": "a > 0", "optional": True}, "has no `column`"),
        ({"rule": "not_null", "column": "a", "optional": "no"}, "write true or false"),
        ({"rule": "anomaly", "metric": {"rule": "sum", "column": "a", "optional": True}}, "not on its metric"),
        ({"rule": "unique", "columns": ["*"], "optional": True}, "every column"),
        ({"rule": "equals_ref", "ref": "r", "tolerance": 1}, "needs `match_on`"),
        ({"rule": "in_range", "column": "a", "min": 0, "max": "5d"}, "all durations"),
        ({"rule": "in_range", "column": "a", "min": "6d", "max": "5d"}, "swapped"),
        ({"rule": "mean", "column": "a", "max": "5d"}, "is not a number"),
    ],
)
def test_a_doubtful_rule_does_not_load(rule, message):
    with pytest.raises(dq.SuiteError, match=message):
        dq.as_suite([rule])


def test_rows_are_published_listed_and_replayed_past_a_skipped_rule(tmp_path):
    data = pd.DataFrame({"id": [1, 2, 2, 3], "n": [1, 2, 2, 30]})
    target = tmp_path / "orders"

    def suite(most):
        absent = dq.Unique(column="code", optional=True)
        return dq.Suite(max_bad_rate=1, rules=[absent, dq.Unique(columns=["*"]), dq.InRange(column="n", max=most)])

    assert list(dq.failing_rows(data, suite(9))["id"]) == [2, 2, 3]
    assert not dq.publish(data, suite(9), target, partition="a").blocked
    assert list(pd.read_parquet(target)["id"]) == [1]
    assert not dq.replay(suite(dq.Param("most")), good_to=target, partition="a", params={"most": "30"}).blocked
    assert sorted(pd.read_parquet(target)["id"]) == [1, 3]


@pytest.mark.parametrize("written_as", [float, Decimal, str])
def test_a_tolerance_agrees_with_whole_thousandths(written_as):
    chance = random.Random(19)
    theirs = [chance.randint(-(10 ** chance.randint(1, 11)), 10**10) for _ in range(300)]
    ours = [number + chance.randint(-7, 7) for number in theirs]

    def table(numbers):
        return pa.table({"id": range(len(numbers)), "x": [written_as(Decimal(n) / 1000) for n in numbers]})

    rule = dq.EqualsRef(ref="r", match_on="id", tolerance=0.005)
    _, bad, _ = dq.split(table(ours), [rule], refs={"r": table(theirs)})
    assert bad["id"].to_pylist() == [n for n in range(300) if abs(ours[n] - theirs[n]) > 5]


@pytest.mark.parametrize("group_by", [(), "g"])
@pytest.mark.parametrize("values", [[float("inf"), 1.0], [float("inf"), float("-inf")]])
def test_a_metric_that_skips_without_values_still_fails_on_infinities(values, group_by):
    rule = dq.Mean(column="x", max=5, on_empty="skip", group_by=group_by)
    assert dq.check(pa.table({"g": ["a", "a"], "x": values}), [rule]).results[0].status == "fail"


def test_no_tolerance_reaches_infinity():
    data = pa.table({"id": [1, 2, 3], "x": [1.0, float("inf"), 1e17]})
    ref = pa.table({"id": [1, 2, 3], "x": [float("inf"), float("inf"), 1e17 + 16]})
    assert dq.check(data, [dq.EqualsRef(ref="r", match_on="id", tolerance=1)], refs={"r": ref}).results[0].failed == 2
