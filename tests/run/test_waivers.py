"""A waiver passes the failure that was approved, and nothing more."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import Inbox, frame, write

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")

POSITIVE = dq.InRange(name="r", column="x", min=0)
EVEN = dq.Expression(name="even", sql="x % 2 = 0")


def waiver(rule="r", **terms):
    return {"rule": rule, "reason": "known", "by": "on-call", **terms}


@pytest.mark.parametrize(
    ("rule", "approved", "less_bad", "worse"),
    [
        (POSITIVE, [-1, -1, 1, 1], [-1, 1, 1, 1], [[-1, -1, -1, 1, 1, 1, 1], [-1, -1]]),
        (dq.Sum(name="r", column="x", min=10, max=20), [5], [7], [[4], [21], ["abc"]]),
        (dq.Mean(name="r", column="x", lt=0.3), [0.1, 0.7], [0.3], [[0.41]]),
        (dq.Sum(name="r", column="x", equals=10), [12], [11], [[13], [9]]),
        (dq.MaxValue(name="r", column="x", min="2026-01-05"), ["2026-01-03"], ["2026-01-04"], [["2026-01-02"]]),
        (dq.Query(name="r", sql="SELECT x FROM data WHERE x < 0"), [-1, -2], [-1], [[-1, -2, -3]]),
    ],
    ids=["rows", "range", "open end", "equals", "date", "query"],
)
def test_the_waiver_that_a_blocked_run_drafts_passes_nothing_worse(rule, approved, less_bad, worse):
    (draft,) = json.loads(json.dumps(dq.check(frame(x=approved), [rule], partition="p").waivers_to_complete()))
    assert draft.keys() >= {"up_to", "expires", "partition"}

    def check(values):
        return dq.check(frame(x=values), [rule], partition="p", waivers=[draft | waiver()])

    assert (check(approved).status, check(less_bad).status) == ("warn", "warn")
    for values in worse:
        assert "its waiver is for no worse than" in check(values)["r"].message
        assert check(values).blocked


@pytest.mark.slow
def test_an_anomaly_is_waived_only_so_far_and_only_on_its_side():
    rule = dq.Anomaly(name="r", metric=dq.RowCount())

    def blocked(rows, day, **terms):
        waivers = [waiver(**terms)] if terms else []
        return dq.check(
            frame(x=range(rows)), [rule], history="h.db", partition=f"2026-01-{day:02}", waivers=waivers
        ).blocked

    assert not any(blocked(100, day) for day in range(1, 10))
    assert [blocked(rows, 10, up_to=50) for rows in (10, 500, 60, 50)] == [True, True, False, False]
    assert [blocked(50, day) for day in (11, 12, 13)] == [True] * 3  # the holiday was a one-off
    assert not blocked(50, 14, new_level=True)
    assert not blocked(50, 15)


def test_waived_rows_go_to_quarantine_unless_the_waiver_loads_them():
    def publish(**terms):
        waivers = [waiver(**terms), waiver("even")]
        report = dq.publish(frame(x=[2, -2, -3, 3]), [POSITIVE, EVEN], "lake/out", partition="p", waivers=waivers)
        return (
            pd.read_parquet("lake/out")["x"].tolist(),
            pd.read_parquet("lake/_dq_bad/out")["x"].tolist(),
            report.bad_row_count,
        )

    assert publish() == ([2], [-2, -3, 3], 3)
    assert publish(load_rows=True) == ([2, -2], [-3, 3], 2)


@pytest.mark.parametrize(("waived", "loaded"), [("r", [2, -2, -4]), ("bad_rate", [2, -2, -4, 3])])
def test_under_a_budget_the_rows_of_a_rule_or_all_of_them_can_be_loaded(waived, loaded):
    suite = {"max_bad_rate": 0.25, "rules": [POSITIVE, EVEN]}
    good, bad, report = dq.split(frame(x=[2, -2, -4, 3]), suite, waivers=[waiver(waived, load_rows=True)])
    assert (report.status, good["x"].tolist(), report.bad_row_count) == ("warn", loaded, len(bad))


def test_a_blocked_budget_names_the_rules_behind_it():
    suite, inbox = {"max_bad_rate": 0.25, "rules": [EVEN, POSITIVE, dq.NotNull(column="x")]}, Inbox()
    report = dq.check(frame(x=[-7771, -7772, 4]), suite, alert_to=inbox)

    assert [line.split(":")[0] for line in str(report).splitlines()[1:]] == [
        "- bad_rate",
        "- (behind bad_rate) r",
        "- (behind bad_rate) even",
    ]
    assert all("-7772" in report.render(format) for format in ("console", "markdown", "html"))
    assert "-777" not in f"{report} {report.brief()} {inbox.text}"


@pytest.mark.slow
def test_on_the_command_line():
    write("in.csv", "x\n1\n-1\n-2\n")
    write("suite.yml", "rules: [{rule: in_range, name: r, column: x, min: 0}]")

    def exit_code(*more):
        command = [Path(sys.executable).with_name("dq-ops"), "check", "in.csv", "-s", "suite.yml", "--waive", "r=known"]
        return subprocess.run([*command, "--good-to", "out.csv", *more], capture_output=True).returncode

    assert [exit_code("--waived-up-to", "r=1"), exit_code("--waived-up-to", "r=2", "--load-rows")] == [1, 0]
    assert pd.read_csv("out.csv")["x"].tolist() == [1, -1, -2]


GROUP_MEANS = dq.Mean(name="r", column="x", min=10, max=20, group_by=["g"], expected_groups=["a", "b", "c"])


def by_group(values):
    return pd.DataFrame({"g": list("abc")[: len(values)], "x": values})


@pytest.mark.parametrize(
    ("approved", "worse"),
    [
        ([2, 15, 15], [[2, None, None], [2, 25, 15], [2, 2, 2], [2, 15]]),
        ([2, 9, 15], [[2, None, 15], [2, 9, 9], [1, 9, 15]]),
        ([2, 25, None], [[2, None, None], [1, 25, None]]),
        ([15, 15], [[15], [15, 2]]),
    ],
)
def test_the_waiver_drafted_for_groups_passes_no_more_of_them(approved, worse):
    (draft,) = dq.check(by_group(approved), [GROUP_MEANS]).waivers_to_complete()
    waivers = [draft | waiver()]
    assert not dq.check(by_group(approved), [GROUP_MEANS], waivers=waivers).blocked
    assert all(dq.check(by_group(values), [GROUP_MEANS], waivers=waivers).blocked for values in worse)


@pytest.mark.parametrize(("values", "blocked"), [([2, 3, 15], False), ([2, 25, 15], True), ([2, None, 15], True)])
def test_a_limit_alone_holds_for_each_failing_group(values, blocked):
    assert dq.check(by_group(values), [GROUP_MEANS], waivers=[waiver(up_to=2)]).blocked == blocked


def test_a_limit_on_the_bad_rate_is_a_share():
    with pytest.raises(dq.SuiteError, match="is a share of the rows"):
        dq.check(frame(x=[-1]), [POSITIVE], waivers=[waiver("bad_rate", up_to=3)])


@pytest.mark.parametrize("load_rows", [False, True])
@pytest.mark.parametrize(
    ("values", "blocked"),
    [([-2, -2, 2, 2], False), ([-2, 2, 2, 2], False), ([1, 1, 2, 2], True), ([-2, -2, -2, *[2] * 9], True)],
)
def test_a_drafted_waiver_of_bad_rate_is_for_the_rules_that_made_the_rows_bad(values, blocked, load_rows):
    suite = {"max_bad_rate": 0.1, "rules": [POSITIVE, EVEN]}
    (draft,) = dq.check(pd.DataFrame({"x": [-2, -2, 2, 2]}), suite).waivers_to_complete()
    assert draft["causes"] == {"r": 2}
    approved = draft | waiver("bad_rate", load_rows=load_rows)
    assert dq.check(pd.DataFrame({"x": values}), suite, waivers=[approved]).blocked == blocked


@pytest.mark.parametrize(
    ("terms", "why"),
    [
        ({"expires": "2020-01-31T06:00:00+00:00"}, "its waiver expired at 2020-01-31T06:00:00+00:00"),
        ({"partition": "monday"}, "its waiver is only for the partition 'monday'"),
    ],
)
def test_a_waiver_that_is_not_used_says_which_of_its_terms_is_not_met(terms, why):
    rule = dq.InRange(name="r", column="x", min=0)
    report = dq.check(frame(x=[-1]), [rule], partition="tuesday", waivers=[waiver(**terms)])
    assert report.blocked
    assert report["r"].message.endswith(why)
