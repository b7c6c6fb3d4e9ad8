"""`resembles_history`, on a history of small daily batches of orders."""

import json
import shutil
import sqlite3
from datetime import date, time, timedelta
from random import Random

import pandas as pd
import pytest

import dq_ops as dq
from dq_ops.backends.local.engine import LocalEngine
from dq_ops.history.schema import memories

RULE = {"rule": "resembles_history", "name": "alike"}
WAIVER = {"rule": "alike", "reason": "it is meant", "by": "Ann", "new_level": True}
WORDS = ["please", "leave", "the", "parcel", "with", "our", "neighbour", "after", "noon", "ring", "twice"]


def day(number):
    return date(2026, 1, 24) + timedelta(days=number)  # the first batch that is judged starts a month


def orders(number, rows=200):
    random = Random(number)
    return {
        "id": [8500 + number * 200 + n for n in range(rows)],
        "placed": [day(number)] * rows,
        "placed_text": [f"{day(number)} {random.randrange(24):02}:00" for _ in range(rows)],
        "tax": [0.25] * rows,
        "month": [day(number).month] * rows,
        "city": random.choices(["Oslo", "Lima", "Canaryville"], k=rows),
        "price": [round(random.uniform(20, 60) * 1.01**number, 2) for _ in range(rows)],
        "note": [" ".join(random.sample(WORDS, 6)) if random.random() < 0.9 else None for _ in range(rows)],
    }


def spoilt(data, column, change, every=5):
    return data | {column: [change(v) if v and n % every == 0 else v for n, v in enumerate(data[column])]}


def check(data, history, number, suite=(RULE,), **options):
    data = pd.DataFrame(data) if isinstance(data, dict) else data
    suite = suite if isinstance(suite, dict) else list(suite)
    return dq.check(data, suite, history=history, dataset="orders", partition=day(number), **options).results[0]


def remembered(history):
    with sqlite3.connect(history) as connection:
        return [value for (value,) in connection.execute(f"SELECT value FROM {memories.name}")]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("learned") / "history.db")
    return path, [check(orders(number), path, number) for number in range(8)]


@pytest.fixture
def history(learned, tmp_path):
    return str(shutil.copy(learned[0], tmp_path / "history.db"))


@pytest.fixture
def fresh(tmp_path):
    return str(tmp_path / "fresh.db")


@pytest.mark.slow
def test_it_learns_from_eight_runs(learned):
    assert [(r.status, r.message) for r in learned[1]] == [("skip", f"{n} of 8 earlier runs so far") for n in range(8)]


def test_it_needs_a_history():
    report = dq.check(pd.DataFrame(orders(0)), [RULE])
    assert (report.results[0].status, report.blocked) == ("error", True)


@pytest.mark.slow
def test_moving_ids_and_dates_slow_drift_and_any_size_pass(history):
    results = [check(orders(8 + n, rows), history, 8 + n) for n, rows in enumerate([200, 20, 2000, 200])]
    assert [result.message for result in results if result.status != "pass"] == []


def test_every_engine_gives_the_same_verdict(engine, history):
    data = spoilt(spoilt(orders(8), "price", lambda price: price * 100), "note", lambda _: None, every=2)
    expected, result = check(data, history, 8), check(engine.load(data), history, 8)
    assert (result.status, result.value, result.message) == ("fail", 2, expected.message)
    assert "note: missing values 5" in result.message


@pytest.mark.parametrize(
    ("column", "change", "statistic"),
    [
        ("city", lambda _: None, "missing values 20%, usually 0%"),
        ("price", lambda _: -999, "very small numbers 20%, usually 0%"),
        ("tax", lambda _: 0, "20%, usually 0%"),
        ("id", lambda _: 0, "distinct values"),
        ("city", lambda city: city[:-1] + "s", "new values 20%, usually 0%"),
        ("placed_text", lambda text: f"{text[8:10]}-{text[5:7]}-{text[:4]}{text[10:]}", "new formats 20%"),
        ("note", lambda note: note.replace("e", "Ã©"), "characters"),
        ("note", lambda _: "fill this in before the launch", "the commonest of the new"),
    ],
)
def test_a_fault_is_named(history, column, change, statistic):
    result = check(spoilt(orders(8), column, change), history, 8)
    assert (result.status, result.value) == ("fail", 1)
    assert f"{column}: " in result.message
    assert statistic in result.message


@pytest.mark.slow
def test_batches_of_twenty_rows(fresh):
    suite = [RULE | {"min_history": 4}]
    assert [check(orders(n, 20), fresh, n, suite).status for n in range(6)] == ["skip"] * 4 + ["pass"] * 2
    assert check(spoilt(orders(6, 20), "city", str.upper, every=2), fresh, 6, suite).status == "fail"


@pytest.mark.slow
def test_a_change_fails_until_it_is_waived(history):
    def changed(number):
        data = spoilt(orders(number), "price", lambda price: price * 100, every=1) | {"shop": ["web"] * 200}
        return {name: values for name, values in data.items() if name != "city"} | {"month": ["Feb"] * 200}

    for result in check(changed(8), history, 8), check(changed(9), history, 9, waivers=[WAIVER]):
        assert (result.status, result.value) == ("fail", 4)
        assert "city: is gone; month: was number, is now text; shop: is new; price: " in result.message
    for number in (10, 11):
        result = check(changed(number), history, number)
        assert result.status == "pass"
        assert "2 columns are too new to judge" in result.message
    assert check(spoilt(changed(12), "price", lambda _: -1), history, 12).status == "fail"


def test_a_constant_that_changes_fails(history):
    assert "tax: " in check(orders(8) | {"tax": [0.0] * 200}, history, 8).message


def test_no_rows_or_no_values_fail(history):
    assert check(pd.DataFrame(orders(8)).head(0), history, 8).status == "fail"
    assert "city: missing values 100%" in check(orders(8) | {"city": [float("nan")] * 200}, history, 8).message


@pytest.mark.slow
def test_columns_and_where_narrow_it(fresh):
    suite = [RULE | {"columns": ["pr*", "city"], "where": "id % 5 != 0", "min_history": 4}]
    for number in range(4):
        check(orders(number), fresh, number, suite)
    data = spoilt(spoilt(orders(4), "price", lambda _: None), "note", lambda _: None, every=1)
    assert check(data, fresh, 4, suite).message == "2 columns are like the last 4 runs"
    assert check(data | {"id": ["x"] * 200}, fresh, 4, suite).status == "fail"
    assert check({"price": [1]}, fresh, 4, suite).status == "error"


def test_no_cell_is_kept_or_shown(history):
    result = check(spoilt(orders(8), "city", lambda _: "Secretburg") | {"price": [73519.25] * 200}, history, 8)
    assert result.value == 2
    written = " ".join([result.model_dump_json(), *remembered(history)])
    assert [cell for cell in ("Secretburg", "Canaryville", "parcel", "73519", "73,519") if cell in written] == []


@pytest.mark.slow
def test_a_sensitive_column_keeps_less_and_is_still_judged(fresh):
    suite = {"name": "s", "sensitive": ["city", "price"], "rules": [RULE | {"columns": ["city", "price"]}]}
    suite["rules"][0]["min_history"] = 4
    for number in range(4):
        check(orders(number), fresh, number, suite)
    assert check(spoilt(orders(4), "price", lambda price: price * 1000), fresh, 4, suite).status == "fail"
    kept = " ".join(remembered(fresh))
    assert [
        word for word in ("values", "initials", "formats", "lengths", "level", "spread") if f'"{word}"' in kept
    ] == []


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_odd_values_and_types(engines, name, fresh):
    data = {
        "x": [1e308, -1e308, 5e-324, float("inf"), 0.0, 1.0],
        "text": ["", "1e999", "1e-320", "a\nb", "😀", None],
        "at": [time(9)] * 6,
        "tags": [["a"], [], None] * 2,
        "nothing": [None] * 6,
    }
    assert check(engines(name).load(data), fresh, 0).status == "skip"


@pytest.mark.parametrize("name", ["pandas", "spark", "postgresql", "trino"])
def test_values_that_look_alike_are_each_counted(engines, name, fresh):
    codes = [f"A-{number}" for number in range(100, 300)]
    long = ["x" * 200 + str(number) for number in range(100)]  # one value, once they are cut
    values = [*codes, *["A-299"] * 4, *long, "7", "8", "1e999"]
    check(engines(name).load({"code": values}), fresh, 0)
    [stored] = remembered(fresh)
    summary = json.loads(stored)["columns"]["code"]
    tallies = {tally: sorted(counts.values(), reverse=True) for tally, counts in summary["tallies"].items()}
    assert (summary["present"], summary["distinct"], summary["commonest"]) == (307, 303, 5)
    assert tallies["values"] == [100, 5, *[1] * 62]
    assert tallies["initials"] == [204, 100, 1, 1, 1]
    assert tallies["formats"] == [204, 100, 2, 1]
    assert summary["tallies"]["sizes"] == {"+2": 1, "+3": 1}
    assert (summary["traits"]["numbers"], summary["traits"]["values with capitals"]) == (2, 204)


def test_a_wide_table_takes_one_query_and_a_short_message(history, monkeypatch):
    passes = []
    for name in ("fetch", "stream"):

        def record(executor, sql, method=getattr(LocalEngine, name)):  # noqa: B008
            passes.append(sql.count(f"{executor.tables['data']} t"))
            return method(executor, sql)

        monkeypatch.setattr(LocalEngine, name, record)
    result = check(orders(8, 20) | {f"extra{n}": range(20) for n in range(100)}, history, 8)
    assert (sum(passes), result.value) == (1, 100)
    assert result.message.endswith("extra4: is new; and 95 more")


@pytest.mark.parametrize("keys", [{"group_by": "city"}, {"window": 5}, {"min_history": 1}, {"max": 3}])
def test_a_doubtful_rule_does_not_load(keys):
    with pytest.raises(dq.SuiteError):
        dq.check(pd.DataFrame(orders(0)), [RULE | keys])
