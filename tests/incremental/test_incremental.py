"""Partitions checked one at a time give the verdict of a full pass, and nothing less is ever a pass."""

import base64
import json
import os
import random
import shutil
import statistics
from bisect import bisect_left, bisect_right
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest
from support import ROOT, free_port, oracle
from support.random_suites import draw
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

NEEDS_EVERY_ROW = {"median", "quantile", "monotonic", "sequential", "no_overlap", "equals_ref", "query"}
SEEDS = {"pandas": 4, "file": 1, "postgresql": 1}
MORE = int(os.environ.get("DQ_TEST_SEEDS", "0"))
UNIQUE = [{"rule": "unique", "column": "id"}]


@pytest.fixture
def states(tmp_path):
    return tmp_path / "states"


def frame(**columns):
    return pd.DataFrame(columns)


def whole(parts, suite, states, **options):
    """The report on the last partition, once the others are stored."""
    for number, part in enumerate(parts[:-1]):
        dq.store_state(part, suite, partition=f"p{number}", states=states, **options)
    return dq.check(parts[-1], suite, partition="last", states=states, **options)


def values(report):
    return [result.value for result in report.results[:-1]]


@pytest.mark.parametrize(("name", "seed"), [(name, seed) for name, n in SEEDS.items() for seed in range(MORE or n)])
@pytest.mark.slow
def test_merged_states_equal_a_full_pass(name, seed, engines, states):
    table, ref, suite, wanted, reasons = draw(f"merged-{name}-{seed}")
    engine, rng = engines(name), random.Random(seed)
    cuts = [0, *sorted(rng.choices(range(len(table)), k=2)), len(table)]
    parts = [table[start:end] for start, end in pairwise(cuts)]
    # Arrow tables, since pandas would give a slice that has only missing values another type.
    load = (lambda part: part) if name == "pandas" else engine.load

    report = whole([*map(load, parts)], suite, states, refs={"other": load(ref)})

    merged = set()
    for rule, result, fields in zip(suite["rules"], report.results, wanted, strict=False):
        if rule["rule"] in NEEDS_EVERY_ROW and result.status == "error":
            assert "cannot be merged" in result.message
        elif rule["rule"] in ("variance", "stddev", "z_score") and result.status == "error":
            assert str(2**53 + 1) in map(str, table[rule["columns"][0]].to_pylist())  # a limit of stored states
        else:
            assert {key: getattr(result, key) for key in fields} == fields, (rule, result.message)
            merged.add(rule["name"])
    assert report.row_count == len(table)
    assert report.bad_row_count == sum(bool(merged.intersection(names)) for names in reasons.values())


@pytest.mark.postgresql
@pytest.mark.spark
def test_moments_and_frequencies_merge_across_engines(engines, states):
    rng = random.Random(1)
    x = [1e6 + rng.gauss(n // 20, 1) for n in range(60)]
    y, k = [rng.gauss(-value, 2) for value in x], rng.choices("abcde", k=60)
    money = [Decimal(rng.randrange(10**17)) / 100 for _ in x]
    table = pa.table({"id": [*range(59), 0], "x": x, "y": y, "k": k, "m": pa.array(money, pa.decimal128(20, 2))})
    suite = [
        {"rule": "variance", "column": "x", "min": 0},
        {"rule": "correlation", "columns": ["x", "y"], "max": 1},
        {"rule": "entropy", "column": "k", "min": 0},
        {"rule": "distinct_count", "column": "k", "approx": True, "min": 0},
        {"rule": "sum", "column": "m", "equals": sum(money)},
        *UNIQUE,
    ]
    parts = [engines(name).load(table[n * 20 :][:20]) for n, name in enumerate(["pandas", "postgresql", "spark"])]

    report = whole(parts, suite, states)

    expected = [statistics.variance(x), statistics.correlation(x, y), oracle.entropy(k), 5]
    assert values(report)[:4] == pytest.approx(expected, rel=1e-9)
    assert [result.status for result in report.results[4:6]] == ["pass", "fail"]
    assert (report.engine, report["unique_id"].failed, report["unique_id"].samples) == ("spark", 2, [{"id": 0}])


@pytest.mark.parametrize("seed", range(2))
def test_sketches_stay_within_their_stated_error(seed, states):
    rng, quantiles = random.Random(seed), [0, 0.01, 0.5, 0.9, 1]
    days = [[round(rng.lognormvariate(day, 1), 3) for _ in range(15_000)] for day in range(4)]
    suite = [{"rule": "quantile", "column": "x", "q": q, "approx": True, "min": 0} for q in quantiles]
    suite += [{"rule": "distinct_count", "column": "x", "approx": True, "min": 0}]

    *found, distinct = values(whole([frame(x=day) for day in days], suite, states))

    every = sorted(value for day in days for value in day)
    for q, value in zip(quantiles, found, strict=True):
        assert bisect_left(every, value) / len(every) - 0.005 <= q <= bisect_right(every, value) / len(every) + 0.005
    assert distinct == pytest.approx(len(set(every)), rel=0.025)
    assert (states / "p0.state").stat().st_size < 60_000


@pytest.mark.slow
def test_day_365_reads_no_earlier_day(tmp_path, states):
    from dq_ops.incremental.state import State

    suite = [{"rule": "sum", "column": "n", "min": 0}, {"rule": "distinct_count", "column": "n", "min": 0}]
    days = [str(date(2026, 1, 1) + timedelta(days=n)) for n in range(365)]
    for number, day in enumerate(days[:4]):
        (path := tmp_path / f"{day}.csv").write_text(f"n\n{number}\n10\n")
        dq.check(path, suite, partition=day, states=states).raise_if_blocked()
        path.unlink()
    fourth = State.from_json((states / f"{days[3]}.state").read_bytes(), days[3], "")
    for fourth.partition in days[4:-1]:  # 360 days like the fourth, without the time that checking them takes
        dq.States(states).save(fourth)
    (path := tmp_path / "last.csv").write_text("n\n1000\n")

    report = dq.check(path, suite, partition=days[-1], states=states)

    assert (report.row_count, values(report)) == (729, [10 + 11 + 12 + 361 * 13 + 1000, 6])
    assert dq.States(states).partitions() == days


@pytest.mark.slow
def test_a_blocked_partition_leaves_the_states_alone(states):
    def check(partition, *ids, **options):
        return dq.check(frame(id=ids), UNIQUE, partition=partition, states=states, **options)

    assert [check("a", 1, 2).blocked, check("b", 3).blocked] == [False, False]
    report = check("c", 2, 4)
    assert (report.blocked, report.bad_row_count, report["unique_id"].samples) == (True, 2, [{"id": 2}])
    assert check("b", 1).blocked
    assert check("d", 3).blocked  # the first b still stands
    assert (check("d", 4).status, check("b", 5).status, check("e", 3).row_count) == ("pass", "pass", 5)
    assert not check("f", 1, waivers=[{"rule": "unique_id", "reason": "known", "by": "me"}]).blocked
    dq.States(states).drop("a")
    assert dq.States(states).partitions() == ["b", "d", "e", "f"]
    assert check("g", 2).status == "pass"


def test_a_changed_suite_is_an_error_until_the_states_are_stored_again(states):
    old, new = frame(id=[1], n=[-1]), frame(n=[5], id=[2])
    dq.check(old, UNIQUE, partition="old", states=states)
    suite = [{"rule": "in_range", "column": "n", "min": 0}, *UNIQUE]

    report = dq.check(new, suite, partition="new", states=states)

    assert [result.status for result in report.results] == ["error", "pass", "pass"]
    assert "partition 'old'" in report.results[0].message
    dq.store_state(old, suite, partition="old", states=states)
    result = dq.check(new, suite, partition="new", states=states).results[0]
    assert (result.status, result.evaluated, result.failed, result.samples) == ("fail", 2, 1, [])


@pytest.mark.parametrize(
    "rule",
    [
        {"rule": "median", "column": "id", "min": 0},
        {"rule": "sequential", "column": "id"},
        {"rule": "query", "sql": "SELECT id FROM data WHERE id < 0"},
        {"rule": "equals_ref", "ref": "other"},
    ],
    ids=lambda rule: rule["rule"],
)
def test_a_rule_that_cannot_merge_says_so(rule, states):
    report = dq.check(frame(id=[1]), [rule, *UNIQUE], partition="a", states=states, refs={"other": frame(id=[1])})
    assert [result.status for result in report.results] == ["error", "pass", "pass"]
    assert "cannot be merged" in report.results[0].message


@pytest.mark.parametrize(
    ("first", "second", "total"),
    [
        (["1.5"], ["0.000000001", "1234567890123456"], Decimal("1234567890123457.500000001")),
        (["0.000000001", "1234567890123456"], ["1.5"], Decimal("1234567890123457.500000001")),
        (["1.5"], ["1e3"], 1001.5),
        (["1e3"], ["1.5"], 1001.5),
        (["1e2"], [str(2**53 + 1)], 2**53 + 101),
        (["1.5"], ["1e300"], 1e300),
        ([1, 2], [3.5, None], 6.5),
        ([1, None], [3], 4),
    ],
)
def test_the_type_of_a_number_may_differ_between_partitions(first, second, total, states):
    suite = [{"rule": "sum", "column": "id", "equals": total}, {"rule": "in_range", "column": "id", "min": 0}, *UNIQUE]
    report = whole([frame(id=first), frame(id=second)], suite, states)
    assert report.status == "pass", report.explain()


def test_a_fractional_bound_merges_over_integers_and_floats(states):
    suite = [{"rule": "in_range", "column": "id", "min": 1.5}]
    result = whole([frame(id=[1, 2]), frame(id=[1.25, 1.75])], suite, states).results[0]
    assert (result.evaluated, result.failed) == (4, 2)


@pytest.mark.parametrize("first", [[1.5], ["1"]])
def test_a_type_that_would_lose_values_is_an_error(first, states):
    report = whole([frame(id=first), frame(id=[1])], [{"rule": "sum", "column": "id", "max": 2}, *UNIQUE], states)
    assert [(r.status, "'p0'" in r.message) for r in report.results[:2]] == [("error", True)] * 2


def test_earlier_rows_are_judged_by_the_time_and_the_refs_of_this_run(states):
    def day(number):
        return datetime(2026, 1, number, tzinfo=UTC)

    suite = [
        {"rule": "freshness", "column": "at", "max_age": "2d"},
        {"rule": "time_window", "column": "at", "start": "-3d"},
        {"rule": "expression", "sql": 'cast("at" as date) >= current_date - 3'},
        {"rule": "foreign_key", "column": "id", "ref": "known"},
        {"rule": "reconcile", "ref": "known", "metric": {"rule": "row_count"}, "equals": 1.5},
    ]
    first = frame(id=[1, 2], at=[day(5), day(8)])
    dq.store_state(first, suite, partition="a", states=states, now=day(6), refs={"known": frame(id=[1, 2])})

    options = {"now": day(9), "refs": {"known": frame(id=[2, 3])}}
    report = dq.check(frame(id=[3], at=[day(7)]), suite, partition="b", states=states, **options)

    assert values(report) == pytest.approx([86_400, 2 / 3, 2 / 3, 2 / 3, 1.5]), report.explain()


def test_groups_elements_and_the_budget_are_of_the_whole_table(states):
    rules = [
        {"rule": "row_count", "group_by": "g", "expected_groups": ["a", "b"], "min": 2},
        {"rule": "median", "column": "n", "approx": True, "group_by": "g", "max": 5},
        {"rule": "in_range", "column": "items[*]", "min": 0},
        {"rule": "aggregate", "sql": "count(DISTINCT g) + max(n)", "equals": 11},
        {"rule": "most_common", "column": "n", "values": [9]},
    ]
    first = frame(g=["a", "b"], n=[1, 9], items=[[1], [2]])
    second = frame(g=["a", "b"], n=[1, 9], items=[[-1, -2], [3]])
    third = frame(g=["b"], n=[9], items=[[4]])

    report = whole([first, second, third], {"rules": rules, "max_bad_rate": 0.1}, states)

    assert [r.status for r in report.results] == ["pass", "fail", "pass", "pass", "pass", "pass", "fail"]
    assert [r.value for r in report.results] == [None, 9, pytest.approx(4 / 6), 11, 0, 5, 0.2]
    assert [group.group for group in report.results[1].groups] == [{"g": "b"}]


@pytest.mark.postgresql
def test_keys_of_any_type_meet_across_engines(engines, states):
    columns = {"real": pa.array([0.1], pa.float32()), "whole": pa.array([Decimal(7)], pa.decimal128(5, 0))}
    table = pa.table(columns | {"day": [date(2026, 1, 5)], "flag": [True], "secret": columns["real"]})
    suite = {"sensitive": ["secret"], "rules": [{"rule": "unique", "for_each": "*"}]}
    report = whole([table, engines("postgresql").load(table)], suite, states)
    assert [result.failed for result in report.results[:-1]] == [2] * 5, report.explain()


def test_a_rule_of_your_own_merges(states):
    class Even(dq.RowRule):
        def good(self, column):
            return (column.number % 2).eq(0)

    result = whole([frame(n=[1, 2]), frame(n=[3])], [Even(column="n")], states).results[0]
    assert (result.evaluated, result.failed, result.samples) == (3, 2, [{"n": 3}])


def test_a_change_to_the_code_of_your_own_rule_is_an_error(states, monkeypatch):
    class AtLeast(dq.InRange):
        pass

    suite = [AtLeast(column="n", min=2)]
    dq.store_state(frame(n=[2]), suite, partition="a", states=states)
    monkeypatch.setattr(AtLeast, "good", lambda self, column: column.number > self.min)
    assert dq.check(frame(n=[3]), suite, partition="b", states=states).results[0].status == "error"


LIMITED = {"rule": "in_range", "column": "n", "min": 2, "where": "id > :least"}


@pytest.mark.parametrize(
    ("rule", "settings", "least"),
    [
        ({"min": 3}, {}, 0),
        ({"where": "id >= :least"}, {}, 0),
        ({"missing_values": [1]}, {}, 0),
        ({}, {"missing_values": [1]}, 0),
        ({}, {"missing_pattern": "1"}, 0),
        ({}, {"columns": {"n": {"type": "integer"}}}, 0),
        ({}, {}, 1),
    ],
)
def test_a_change_of_meaning_is_an_error(rule, settings, least, states):
    data = frame(id=[1, 2], n=["1", "2.5"])
    dq.store_state(data, [LIMITED], partition="a", states=states, params={"least": 0})
    suite = {**settings, "rules": [LIMITED | rule]}
    report = dq.check(data, suite, partition="b", states=states, params={"least": least})
    assert report.results[0].status == "error"


def test_text_that_reads_as_numbers_in_only_one_partition_is_an_error(states):
    suite = [{"rule": "compare", "column": "a", "op": "<", "other": "b"}]
    parts = [frame(a=["1", "2", "x"], b=["2", "3", "y"]), frame(a=[*"abcd"], b=[*"bcde"])]
    assert whole(parts, suite, states).results[0].status == "error"


def test_a_new_revision_of_a_rule_does_not_use_the_old_states(states, monkeypatch):
    suite = [dq.InRange(column="n", min=2)]
    dq.store_state(frame(n=[2]), suite, partition="a", states=states)
    monkeypatch.setattr(dq.InRange, "good", lambda self, column: column.number > self.min)
    monkeypatch.setattr(dq.InRange, "revision", 2)
    assert dq.check(frame(n=[3]), suite, partition="b", states=states).results[0].status == "error"


def test_the_order_of_a_structs_fields_may_differ_between_partitions(states):
    parts = [pa.table({"id": [{"b": 1, "a": "é"}]}), pa.table({"id": [{"a": "é", "b": 1}, {"a": "é", "b": 2}]})]
    result = whole(parts, UNIQUE, states).results[0]
    assert (result.failed, len(result.samples)) == (2, 1)


def test_huge_numbers_merge(states):
    x, y = [1, 2, 4, 8], [3, 1, 7, 9]
    table = frame(x=[value * 1e200 for value in x], y=[value * 1e200 for value in y])
    suite = [{"rule": "stddev", "column": "x", "min": 0}, {"rule": "correlation", "columns": ["x", "y"], "min": 0}]
    report = whole([table[:2], table[2:]], suite, states)
    assert values(report) == pytest.approx([statistics.stdev(x) * 1e200, statistics.correlation(x, y)], rel=1e-9)


def test_states_hold_nothing_readable_of_a_sensitive_column(states):
    merging = [
        {"rule": "unique", "column": "mail"},
        {"rule": "row_count", "group_by": "mail", "max": 1},
        {"rule": "distinct_count", "column": "pay", "min": 0},
        {"rule": "distinct_count", "column": "mail", "approx": True, "min": 0},
        {"rule": "in_range", "column": "pay", "min": 0},
    ]
    refused = [{"rule": kind, "column": "pay", "max": 1} for kind in ("max_value", "sum", "stddev", "z_score")]
    refused += [{"rule": "median", "column": "pay", "approx": True, "max": 1}]
    refused += [{"rule": "distinct_values", "column": "mail", "contains": ["x"]}]
    suite = {"sensitive": ["mail", "pay"], "rules": merging + refused}

    report = whole([frame(mail=["CANARY"], pay=[987654]), frame(mail=["CANARY"], pay=[987655])], suite, states)

    assert values(report)[:5] == [0, 2, 2, 1, 1]
    assert all(r.status == "error" and "sensitive" in r.message for r in report.results[5:-1])
    tables = json.loads((states / "p0.state").read_text())["content"]["tables"]
    stored = str([pa.ipc.open_stream(base64.b64decode(table)).read_all().to_pylist() for table in tables])
    assert not any(secret in stored + report.to_json() for secret in ("CANARY", "98765"))


def test_measure_takes_states(states):
    def measure(partition, ids, *rules):
        return dq.measure(
            frame(id=ids), [{"rule": r, "column": "id"} for r in rules], partition=partition, states=states
        )

    assert measure("a", [1, 1], "mean") == {"mean_id": 1}
    with pytest.raises(dq.RuleError, match=r"histogram_id.*partition 'a'"):
        measure("b", [4], "mean", "histogram")
    with pytest.raises(dq.RuleError, match="cannot be merged"):
        measure("b", [9], "median")
    assert measure("a", [1, 1], "mean", "histogram") == {"mean_id": 2, "histogram_id": {1: 2, 4: 1}}


def rewrite(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "is damaged"),
        (lambda path: shutil.copy(path, path.with_name("copy.state")), "is damaged"),
        (rewrite('"is_empty": false', '"is_empty": true'), "is damaged"),
        (rewrite('"format_version": 1', '"format_version": 2'), "has format 2"),
    ],
)
def test_a_spoiled_state_raises(spoil, message, states):
    dq.store_state(frame(id=[1]), UNIQUE, partition="a", states=states)
    spoil(states / "a.state")
    with pytest.raises(dq.DataError, match=message):
        dq.check(frame(id=[1]), UNIQUE, partition="b", states=states)


def test_a_state_stored_during_the_check_undoes_it(states):
    def meanwhile(_):
        dq.store_state(frame(id=[1]), UNIQUE, partition="b", states=states)
        return True

    with pytest.raises(dq.OutageError, match="run it again"):
        dq.check(frame(id=[1]), [*UNIQUE, dq.RowCount(assertion=meanwhile)], partition="a", states=states)
    assert dq.States(states).partitions() == ["b"]


def test_states_on_s3(bucket):
    url, odd = f"{bucket}/states", "day=2026/01/05 [*]"
    assert dq.check(frame(id=[1]), UNIQUE, partition=odd, states=url).status == "warn"
    assert dq.check(frame(id=[2]), UNIQUE, partition="b", states=url).status == "pass"
    assert dq.check(frame(id=[1]), UNIQUE, partition="c", states=url).status == "fail"
    dq.States(url).drop(odd)
    assert dq.States(url).partitions() == ["b"]
    with pytest.raises(dq.DataNotFoundError):
        dq.check(frame(id=[1]), UNIQUE, partition="a", states=f"{bucket}-absent/states")


def test_an_unreachable_store_raises():
    with pytest.raises(dq.OutageError) as raised:
        dq.check(frame(id=[1]), UNIQUE, partition="a", states=f"ftp://me:CANARY@127.0.0.1:{free_port()}/states")
    assert "CANARY" not in str(raised.value)


def test_doubtful_uses_are_refused(states, tmp_path):
    data = frame(id=[1])
    with pytest.raises(dq.SuiteError, match="`partition`"):
        dq.check(data, UNIQUE, states=states)
    with pytest.raises(dq.SuiteError, match="`states` works only"):
        dq.split(data, UNIQUE, partition="a", states=states)
    with pytest.raises(dq.SuiteError, match="`states` works only"):
        dq.publish(data, UNIQUE, good_to=tmp_path / "good", partition="a", states=states)
    with pytest.raises(dq.DataNotFoundError, match="no partition 'a'"):
        dq.States(states).drop("a")
    assert list(tmp_path.iterdir()) == []


def test_the_command_line(states, tmp_path):
    (data := tmp_path / "day.csv").write_text("id\n1\n")
    (suite := tmp_path / "suite.yml").write_text("rules: [{rule: unique, column: id}]")

    def run(*args):
        return CliRunner().invoke(app, [*map(str, args)])

    def check(partition):
        return run("check", data, "-s", suite, "--states", states, "--partition", partition).exit_code

    assert [check("a"), check("a"), check("b")] == [0, 0, 1]
    assert [run("states", states).output, run("states", states, "--drop", "a").output, check("b")] == ["a\n", "", 0]


STORED_SUITE = [
    {"rule": "sum", "column": "id", "min": 0},
    {"rule": "variance", "column": "id", "min": 0},
    {"rule": "median", "column": "id", "approx": True, "min": 0},
    {"rule": "distinct_count", "column": "id", "approx": True, "min": 0},
    {"rule": "distinct_count", "column": "mail", "min": 0},
    *UNIQUE,
]


def test_a_state_of_format_1_still_merges(states):
    """It holds the ids 1, 2 and 3, and the sensitive mails a, a and b."""
    shutil.copytree(ROOT / "tests/stored/states-1", states)
    suite = {"sensitive": ["mail"], "rules": STORED_SUITE}
    report = dq.check(frame(id=[3, 6], mail=["b", "c"]), suite, partition="2026-01-06", states=states)
    assert values(report) == pytest.approx([15, 3.5, 3, 4, 3, 0.6]), report.explain()
