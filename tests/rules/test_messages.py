"""What results say to a person."""

import pandas as pd
import pyarrow.compute as pc
import pytest
from support import write

import dq_ops as dq
from dq_ops.rules.base import RULES


@pytest.fixture
def even():
    @dq.python_rule("acme.even")
    def rule(values):
        """An even
        number.

        The rest is for those who maintain it.
        """
        return pc.equal(pc.bit_wise_and(values, 1), 0)

    yield rule
    del RULES["acme.even"]


def test_a_python_rule_expects_what_its_docstring_says(even):
    report = dq.check(pd.DataFrame({"x": [1]}), [even(name="r", column="x")])
    assert report["r"].expected == "An even number"


def test_a_description_that_stands_for_the_expectation_is_shown_once(even):
    report = dq.check(pd.DataFrame({"x": [1]}), [even(column="x", description="sold in pairs")])
    assert report.render("console").count("sold in pairs") == 1


@pytest.mark.parametrize(("amount", "shown"), [("1.5", "1.5"), ("100.00", "100"), ("100", "100"), ("0.0", "0")])
@pytest.mark.usefixtures("in_tmp_path")
def test_a_sum_has_no_zeros_at_the_end_of_its_fraction(amount, shown):
    report = dq.check(write("in.csv", f"a,b\n{amount},x\n"), [dq.Sum(name="r", column="a", min=0)])
    assert report["r"].message == f"sum is {shown}"


@pytest.mark.parametrize(
    ("sql", "is_advised"),
    [("3 * p = 21.3", True), ("p / 3 = 1", True), ("round(3 * p, 2) = 22", False), ("coalesce(p / 0, 2) = 1", False)],
)
def test_rounding_is_advised_only_where_it_may_help(sql, is_advised):
    result = dq.check(pd.DataFrame({"p": [7.1]}), [dq.Expression(name="r", sql=sql)])["r"]
    assert result.status == "fail"
    assert ("round both sides" in result.message) == is_advised
