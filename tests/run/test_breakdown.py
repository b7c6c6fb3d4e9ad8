"""Where failures gather: causes that were planted are named, and where there is none, nothing is."""

import math
import sqlite3
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support import query

import dq_ops as dq
from dq_ops.backends.local.engine import LocalEngine
from dq_ops.learning.segments import Counts, log_chance
from dq_ops.lineage.datasets import inputs
from dq_ops.model.errors import DataError

POSITIVE = {"rule": "in_range", "column": "x", "min": 0}


def flights(rows=3000, seed=0, noise=0.003):
    """With a few failures that have no cause."""
    draw = np.random.default_rng(seed)
    columns = {
        "id": np.arange(rows),
        "carrier": draw.choice(["DL", "UA", "AA", "B6", "WN"], rows),
        "origin": draw.choice(["JFK", "LGA", "EWR"], rows),
        "month": draw.integers(1, 13, rows),
        "dest": draw.integers(0, 48, rows),
        "x": np.where(draw.random(rows) < noise, -1, 1),
    }
    return pd.DataFrame(columns)


def planted(rows=3000):
    table = flights(rows)
    table.loc[(table.carrier == "DL") & (table.origin == "JFK"), "x"] = -1
    return table


def check(data, *rules, breakdown="auto", keys=None, **options):
    return dq.check(data, {"breakdown": breakdown, "rules": rules or [POSITIVE], **(keys or {})}, **options)


def found(result):
    return [each.model_dump() for each in result.breakdown]


def counted(table, column="x", **segment):
    inside = table[(table[list(segment)] == pd.Series(segment)).all(axis=1)]
    return {"segment": segment, "failed": int((inside[column] < 0).sum()), "evaluated": len(inside)}


@pytest.mark.parametrize("name", ["file", "spark", "postgresql"])
def test_causes_are_counted_exactly_in_two_more_passes_for_all_rules(name, engines, scans):
    table = planted(20_000)
    table.loc[(table.month == 3) & (table.id % 2 == 0), "x"] = -1
    table["y"] = np.where((table.dest == 7) & (table.id % 3 == 0), -1, 1)
    data = engines(name).load(table.to_dict("list"))
    rules = [POSITIVE, {**POSITIVE, "column": "y"}]
    check(data, *rules, breakdown=())
    without = len(scans)
    scans.clear()

    report = check(data, *rules)
    assert found(report["in_range_x"]) == [counted(table, carrier="DL", origin="JFK"), counted(table, month=3)]
    assert found(report["in_range_y"]) == [counted(table, "y", dest=7)]
    assert 0 < len(scans) - without <= 2


@pytest.mark.postgresql
def test_a_run_that_passes_takes_no_more_passes(engines, scans):
    data = engines("postgresql").load(flights(100, noise=0).to_dict("list"))
    assert not check(data).blocked
    assert len(scans) == 1


@pytest.mark.parametrize(("rows", "noise"), [(60, 0.2), (1000, 0.01), (1000, 0.5), (8000, 0.05)])
def test_failures_that_are_spread_evenly_get_no_segment(rows, noise):
    table = flights(rows).drop(columns="x")
    draw = np.random.default_rng(1)
    failing = {f"x{number}": np.where(draw.random(rows) < noise, -1, 1) for number in range(25)}
    report = check(table.assign(**failing), {"rule": "in_range", "for_each": "x*", "min": 0}, breakdown=list(table))
    assert len(report.problems()) == 25
    assert [result.name for result in report.results if result.breakdown] == []
    assert report.notes == []


def test_rows_that_were_doubled_at_random_get_no_segment_and_a_doubled_carrier_does():
    table = flights(1000)
    for seed in range(10):
        doubled = pd.concat([table, table.sample(15, random_state=seed)])
        assert found(check(doubled, dq.Unique(column="id"))["unique_id"]) == []
    again = table[table.carrier == "UA"]
    twice = 2 * len(again)
    result = check(pd.concat([table, again]), dq.Unique(column="id"))["unique_id"]
    assert found(result) == [{"segment": {"carrier": "UA"}, "failed": twice, "evaluated": twice}]


def test_the_chance_is_fishers_or_a_little_more():
    for failed, rows, all_failed, all_rows in [(8, 10, 12, 100), (5, 5, 5, 40), (30, 200, 60, 3000)]:
        tail = range(failed, min(rows, all_failed) + 1)
        ways = sum(math.comb(all_failed, k) * math.comb(all_rows - all_failed, rows - k) for k in tail)
        exact = float(Fraction(ways, math.comb(all_rows, rows)))
        assert 0.999999 <= math.exp(log_chance(Counts(failed, rows), Counts(all_failed, all_rows))) / exact < 1.05


@pytest.mark.parametrize("name", ["file", "postgresql"])
@pytest.mark.parametrize(
    ("cause", "other", "shown"),
    [
        (True, False, True),
        (0.1, 2.5, 0.1),
        (Decimal("1.5"), Decimal(2), 1.5),
        (date(2026, 1, 31), date(2026, 2, 1), "2026-01-31"),
        (datetime(2026, 1, 31, 9), datetime(2026, 1, 31, 10), "2026-01-31T09:00:00"),
        (datetime(2026, 1, 31, 9, tzinfo=UTC), datetime(2026, 1, 31, 10, tzinfo=UTC), "2026-01-31T09:00:00+00:00"),
        ("'; DROP TABLE t --\\", "", "'; DROP TABLE t --\\"),
    ],
)
def test_a_segment_may_be_of_any_plain_type(name, engines, cause, other, shown):
    data = engines(name).load({"kind": [cause, other] * 20, "x": [-1, 1] * 20})
    result = check(data, keys={"timezone": "Asia/Tokyo"})["in_range_x"]
    assert found(result) == [{"segment": {"kind": shown}, "failed": 20, "evaluated": 20}]


def test_columns_that_no_rule_reads_are_read_from_a_text_file(tmp_path):
    table = planted()
    table.to_csv(tmp_path / "flights.csv", index=False)
    assert found(check(tmp_path / "flights.csv")["in_range_x"]) == [counted(table, carrier="DL", origin="JFK")]


def test_columns_that_no_rule_reads_are_fetched_from_a_database(engines):
    table = planted()
    data = engines("sqlite").load(table.to_dict("list"))
    assert found(check(data)["in_range_x"]) == [counted(table, carrier="DL", origin="JFK")]


def test_only_the_rows_that_both_wheres_select_are_counted():
    table = planted()
    report = check(table, {**POSITIVE, "name": "late", "where": "month > 6"}, keys={"where": "dest < 40"})
    selected = table[(table.month > 6) & (table.dest < 40)]
    assert found(report["late"]) == [counted(selected, carrier="DL", origin="JFK")]


def test_a_rule_behind_a_failed_bad_rate_is_broken_down_and_one_within_it_is_not():
    assert check(planted(), keys={"max_bad_rate": 0.01})["in_range_x"].breakdown
    assert not check(planted(), keys={"max_bad_rate": 0.5})["in_range_x"].breakdown


def test_auto_leaves_out_what_is_sensitive_or_looks_personal():
    table = flights(noise=0.1)
    telling = np.where(table.x < 0, "CANARY", "other")
    table = table.assign(plan=telling, diagnosis=telling, contact=np.char.add(telling, "@example.org"))
    assert "CANARY" not in check(table, keys={"sensitive": ["plan"]}).model_dump_json()
    assert "CANARY" in check(table).model_dump_json()

    named = check(table, breakdown=["plan"], keys={"sensitive": ["plan"]})
    assert "CANARY" not in named.model_dump_json()
    assert named.notes == ["`breakdown` leaves out 'plan': it is sensitive"]


@pytest.mark.parametrize("kind", [int, str])
def test_auto_leaves_out_a_measure(kind):
    table = planted()
    table["delay"] = np.where(table.x < 0, 0, 1 + table.id % 100).astype(kind)
    assert found(check(table)["in_range_x"]) == [counted(table, carrier="DL", origin="JFK")]


@pytest.mark.parametrize("rule", [{**POSITIVE, "column": "X"}, {"rule": "expression", "sql": "x > 0"}])
def test_a_rules_own_columns_are_no_segments(rule):
    table = planted()
    assert found(check(table, rule).results[0]) == [counted(table, carrier="DL", origin="JFK")]


def test_segments_go_only_where_samples_go(tmp_path):
    table = planted().replace("DL", "CANARY")
    report = check(table, history=tmp_path / "history.db")
    cause = counted(table, carrier="CANARY", origin="JFK")["failed"]
    sentence = f"{cause} of {(table.x < 0).sum()} have carrier CANARY and origin JFK, where every row fails"
    for format in ("console", "markdown", "html"):
        assert sentence in report.render(format)
    assert dq.Report.model_validate_json(report.render("json")).results == report.results

    with sqlite3.connect(tmp_path / "history.db") as history:
        stored = list(history.iterdump())

    safe = [stored, inputs(report), report.brief(), report.explain(), repr(report.results)]
    safe += [report.render(format) for format in ("junit", "csv", "log")]
    safe += [bare.render("json") for bare in (report.without_samples(), report.without_cells())]
    assert "CANARY" not in str(safe)


def test_data_that_cannot_be_read_again_keeps_its_verdict(monkeypatch):
    def refuse(engine, sql):
        raise DataError("the disk is gone")

    monkeypatch.setattr(LocalEngine, "stream", refuse)
    report = check(planted(20_000), {**POSITIVE, "severity": "warn"})
    assert (report.status, report["in_range_x"].status, found(report["in_range_x"])) == ("warn", "fail", [])
    assert report.notes == ["there is no breakdown: the data could not be read again, with its other columns"]


def test_auto_goes_by_the_columns_that_the_role_may_read(postgres, engines):
    table = planted()
    data = engines("postgresql").load(table.to_dict("list"))
    role = f"reader_{data.table}"
    query(postgres, f"CREATE ROLE {role} LOGIN; GRANT SELECT (x, carrier, origin) ON {data.table} TO {role}")
    limited = dq.SqlTable(data.table, postgres.replace("//dq:", f"//{role}:"))
    report = check(limited, {**POSITIVE, "severity": "warn"})
    assert report.status == "warn"
    assert found(report["in_range_x"]) == [counted(table, carrier="DL", origin="JFK")]


def test_rows_are_still_published_after_a_breakdown(tmp_path):
    table = planted()
    suite = {"breakdown": "auto", "rules": [{**POSITIVE, "severity": "warn"}]}
    report = dq.publish(table, suite, good_to=tmp_path / "good.parquet")
    assert report["in_range_x"].breakdown
    assert len(pd.read_parquet(tmp_path / "good.parquet")) == len(table)


def test_stored_states_give_a_note(tmp_path):
    report = check(planted(), states=tmp_path, partition="1")
    assert report.blocked
    assert "there is no breakdown: stored states hold no rows" in report.notes
