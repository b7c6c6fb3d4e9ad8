"""A row rule as a metric."""

import pytest
from support import frame

import dq_ops as dq

SMALL = {"rule": "in_range", "column": "x", "max": 10}


def test_the_rows_that_fail_stay_good():
    report = dq.check(frame(x=[1, 2, 50]), [{"rule": "pass_rate", "of": SMALL, "min": 0.5}])
    assert (report.status, report.bad_row_count) == ("pass", 0)
    assert report.results[0].message == "the pass rate is 66.66%"


@pytest.mark.parametrize(
    ("of", "problem"),
    [
        ({"rule": "row_count"}, "expected a row rule"),
        (SMALL | {"max_failed": 1}, "no threshold of its own"),
        (SMALL | {"where": "x > 1"}, "put `where` on pass_rate"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(of, problem):
    with pytest.raises(dq.SuiteError, match=problem):
        dq.check(frame(x=[1]), [{"rule": "pass_rate", "of": of, "min": 0.5}])
