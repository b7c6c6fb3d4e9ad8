"""`resembles_history` on batches of 20 rows, where a fault is a few cells."""

import json
import shutil
import sqlite3
from datetime import date, timedelta
from pathlib import Path
from random import Random

import pandas as pd
import pytest

import dq_ops as dq
from dq_ops.history.schema import memories

RULE = {"rule": "resembles_history", "name": "alike"}
RELEASED = Path(__file__).parents[1] / "stored" / "summaries-1.json"
CATEGORIES = {
    "city": ["Oslo", "Lima", "Canaryville"],
    "colour": ["green", "yellow", "white"],
    "carrier": ["Post", "Courier", "Freight"],
    "packing": ["crate", "pallet", "sack"],
}
NEW = {"city": "Quito", "colour": "black", "carrier": "Barge", "packing": "drum"}


def parcels(number, rows=20):
    """A stand-in, twins and decimals are usual here. The release did not count them."""
    random = Random(number)
    data = {name: random.choices(values, k=rows) for name, values in CATEGORIES.items()}
    data["weight"] = [round(random.uniform(20, 60), 2) for _ in range(rows)]
    data["items"] = [float(random.randint(10, 90)) for _ in range(rows)]
    data["limit"] = random.choices([5000, 7000, 9999], k=rows)
    data["grade"] = random.choices(["Type A", "Type B", "test"], k=rows)
    return data


def with_cells(data, count=1, **cells):
    return data | {name: [cell] * count + data[name][count:] for name, cell in cells.items()}


def check(data, history, number, suite=(RULE,), **options):
    data = pd.DataFrame(data) if isinstance(data, dict) else data
    return dq.check(data, list(suite), history=history, dataset="parcels", partition=str(number), **options).results[0]


def summaries(history):
    with sqlite3.connect(history) as connection:
        rows = connection.execute(f"SELECT rowid, value FROM {memories.name} WHERE value LIKE '%commonest%' ORDER BY 1")
        return dict(rows.fetchall())


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("learned") / "history.db")
    for number in range(12):
        assert check(parcels(number), path, number).status != "fail"
    return path


@pytest.fixture
def history(learned, tmp_path):
    return str(shutil.copy(learned, tmp_path / "history.db"))


@pytest.mark.parametrize(
    ("column", "cell", "statistic"),
    [
        ("city", "LimÃ¡", "values with garbled characters"),
        ("city", "N/A", "blank or placeholder values"),
        ("city", "17", "numbers"),
        ("city", "Canarybille", "new values that are nearly another"),
        ("city", "Lima\u200b", "values with a program's debris"),
        ("city", "[object Object]", "values with a program's debris"),
        ("items", 0.0, "zeros"),
        ("items", -45.0, "negative numbers"),
        ("items", 999.0, "stand-ins for a value"),
        ("items", -999.0, "stand-ins for a value"),
        ("items", 45000.0, "numbers of a new size"),
        ("items", 32.18, "numbers with more decimals"),
    ],
)
def test_one_cell_of_a_kind_never_seen_fails(history, column, cell, statistic):
    result = check(with_cells(parcels(12), **{column: cell}), history, 12)
    assert (result.status, result.value) == ("fail", 1)
    assert f"{column}: {statistic} 5%, usually 0%" in result.message


def posts(number):
    """With ids, addresses, dates and free text, which are new in every batch. The year turns in the last."""
    random = Random(number)
    ids = range(1000 + 20 * number, 1020 + 20 * number)
    words = ["rain", "train", "late", "gate", "the", "again", "today"]
    return {
        "url": [f"https://example.org/posts/{each}" for each in ids],
        "day": [str(date(2025, 12, 20) + timedelta(number))] * 20,
        "text": [" ".join(random.choices(words, k=random.randint(4, 7))) for _ in ids],
        "shared": random.choices(["yes", "no"], k=20),
    }


def test_dirt_among_ids_dates_and_free_text(tmp_path):
    history = str(tmp_path / "history.db")
    assert [check(posts(number), history, number).status for number in range(13)] == ["skip"] * 8 + ["pass"] * 5
    for column, cell in [
        ("day", "1970-01-01"),
        ("day", "2026-13-01"),
        ("day", "01/02/2026"),
        ("text", "late again&nbsp;today the train"),
        ("url", "https://example.org/posts/"),
        ("shared", "np"),
    ]:
        result = check(with_cells(posts(13), **{column: cell}), history, 13)
        assert (result.status, f" {column}: " in result.message) == ("fail", True), cell


def test_the_same_cell_passes_in_a_column_that_was_not_always_clean(history):
    for number in (10, 11):
        check(with_cells(parcels(number), city="N/A"), history, number, [RULE | {"severity": "warn"}])
    assert check(with_cells(parcels(12), city="N/A"), history, 12).status == "pass"


def test_one_cell_among_thousands_is_a_trifle(history):
    assert check(with_cells(parcels(12, 5000), city="N/A"), history, 12).status == "pass"


def test_weak_signs_add_up(history):
    for name, value in NEW.items():
        assert check(with_cells(parcels(12), 3, **{name: value}), history, 12).status == "pass"
    result = check(with_cells(parcels(12), 3, **NEW), history, 12)
    assert (result.status, result.value) == ("fail", 4)


@pytest.mark.slow
def test_columns_that_move_together_are_one_sign(tmp_path):
    def depots(number, copies):
        """Each column says the same thing. The last batch has a new depot."""
        random = Random(number)
        names = random.choices(["north", "south", "east"][: 2 + number % 2], k=20)
        if number == 8:
            names[:3] = ["west"] * 3
        return {f"depot{copy}": [name + "x" * copy for name in names] for copy in range(copies)}

    history = str(tmp_path / "history.db")
    assert [check(depots(number, 8), history, number).status for number in range(9)] == ["skip"] * 8 + ["pass"]


def test_a_waived_sign_is_accepted(history):
    waiver = {"rule": "alike", "reason": "it is meant", "by": "Ann", "new_level": True}
    emptied = dict.fromkeys(CATEGORIES)
    assert check(with_cells(parcels(12), 3, **emptied), history, 12, waivers=[waiver]).status == "fail"
    assert check(with_cells(parcels(13), 4, **emptied), history, 13).status == "pass"


def test_every_engine_sees_the_same_cells(engine, history):
    data = with_cells(parcels(12), city="Canarybille", items=32.18)
    expected = check(data, history, 12)
    result = check(engine.load(data), history, 12)
    assert (result.status, result.value, result.message) == ("fail", 2, expected.message)


def test_twins_are_kept_only_as_hashes(history):
    kept = " ".join(summaries(history).values())
    assert "twins" in kept
    assert [cell for cell in ("Type", "test", "Canaryville") if cell in kept] == []


def test_summaries_of_the_release_serve_as_a_baseline(history):
    with sqlite3.connect(history) as connection:
        for row, summary in zip(summaries(history), json.loads(RELEASED.read_text()), strict=True):
            connection.execute(f"UPDATE {memories.name} SET value = ? WHERE rowid = ?", (json.dumps(summary), row))
    assert check(with_cells(parcels(12), city="LimÃ¡"), history, 12).status == "fail"
    assert [check(parcels(number), history, number).status for number in range(12, 18)] == ["pass"] * 6
