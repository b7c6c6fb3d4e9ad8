"""`profile`, `suggest` and `scan` say the same of one table, and it is what the table was made to hold."""

from collections import Counter
from datetime import date, datetime, timedelta
from random import Random

import numpy as np
import pandas as pd
import pytest

import dq_ops as dq

ROWS = 300


def day(random):
    return date(2026, 1, 1) + timedelta(random.randrange(365))


def early_day(random):
    """Its day could be a month."""
    return date(2026, random.randint(1, 12), random.randint(1, 12))


def moment(random):
    return datetime(2026, 1, 1) + timedelta(minutes=random.randrange(500_000))


# How to make a value, and the type and the format of a column of them.
KINDS = {
    "integers": (lambda random: str(random.randint(-500, 500)), "integer", None),
    "numbers": (lambda random: f"{random.uniform(1, 90):.2f}", "number", None),
    "flags": (lambda random: random.choice(["true", "FALSE"]), "boolean", None),
    "iso": (lambda random: day(random).isoformat(), "date", None),
    "moments": (lambda random: moment(random).isoformat(), "timestamp", None),
    "british": (lambda random: f"{day(random):%d/%m/%Y}", "date", "%d/%m/%Y"),
    "american": (lambda random: f"{moment(random):%m/%d/%Y %H:%M}", "timestamp", "%m/%d/%Y %H:%M"),
    "german": (lambda random: f"{day(random):%d.%m.%Y}", "date", "%d.%m.%Y"),
    "undecided": (lambda random: f"{early_day(random):%d/%m/%Y}", "text", None),
    "dotted": (lambda random: f"{early_day(random):%d.%m.%Y}", "text", None),
    "padded": (lambda random: f"{random.randrange(999):05}", "text", None),
    "long": (lambda random: str(random.randrange(10**20, 10**21)), "text", None),
    "documents": (lambda random: f'{{"n": {random.randrange(99)}}}', "json", None),
    "bands": (lambda random: random.choice(["[18-25]", "[26-40]"]), "text", None),
}


def spoilt(make, share, random):
    bad = round(share * ROWS)
    values = [make(random) for _ in range(ROWS - bad)] + [f"see sheet {random.choice('abcdef')}" for _ in range(bad)]
    random.shuffle(values)
    return values


def held_types(suite):
    """The type and the format that a suite holds each column to."""
    held = {name: (declared.type, declared.format) for name, declared in suite.columns.items()}
    for rule in suite.rules:
        if rule.kind() == "parses_as":
            held |= dict.fromkeys((*rule.columns, *rule.for_each), (rule.type, rule.format))
    return held


def assert_types(frame, wanted):
    """`wanted` has the type, the format and the number of unreadable values of each column."""
    profile, scan, suggested = dq.profile(frame), dq.scan(frame, two_pass=False), dq.suggest(frame)
    assert {c.name: (c.inferred_type, c.time_format, c.unreadable) for c in profile.columns} == {
        name: (type, format, 0 if type == "json" else bad) for name, (type, format, bad) in wanted.items()
    }
    assert {column.name: column.type for column in scan.columns} == {name: each[0] for name, each in wanted.items()}
    typed = {name: (type, format) for name, (type, format, _) in wanted.items() if type != "text"}
    assert held_types(scan.suite) == typed
    assert held_types(suggested) == {name: each for name, each in typed.items() if each[0] != "json"}
    flagged = {each.columns[0]: each.cells for each in scan.findings if each.issue == "data_type"}
    assert flagged == {name: bad for name, (_, _, bad) in wanted.items() if bad}


def test_three_quarters_digits_are_integers():
    frame = pd.DataFrame({"x": [str(n) if n % 4 else "ask Bob" for n in range(400)]})
    assert_types(frame, {"x": ("integer", None, 100)})


def test_the_order_of_day_and_month_is_never_guessed():
    either = [f"{day:02}/{month:02}/2026" for day in range(1, 13) for month in range(1, 13)]
    columns = {
        "either": either,
        "both": [*either[2:], "13/01/2026", "01/13/2026"],
        "day_first": [*either[1:], "13/01/2026"],
        "month_first": [*either[1:], "01/13/2026"],
    }
    wanted = {
        "either": ("text", None, 0),
        "both": ("text", None, 0),
        "day_first": ("date", "%d/%m/%Y", 0),
        "month_first": ("date", "%m/%d/%Y", 0),
    }
    assert_types(pd.DataFrame(columns), wanted)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_types_agree(seed):
    random = Random(seed)
    columns, wanted = {}, {}
    for name, (make, type, format) in KINDS.items():
        share = random.choice([0, 0.02, 0.25, 0.35, 0.5])
        columns[name] = spoilt(make, share, random)
        is_typed = type != "text" and share < 0.4
        wanted[name] = (type, format, round(share * ROWS)) if is_typed else ("text", None, 0)
    assert_types(pd.DataFrame(columns), wanted)


def test_the_format_rule_takes_a_profiles_formats(engine):
    random = Random(0)
    texts = ["Flat 12-b", "01/02/2026T10:00", "2026-01-01 10:00:00.12345678Z", "Zoë 7", "Y2K", "x-" * 30, "12345"]
    columns = {"given": texts, **{f"c{n}": ["".join(random.choices("AYbz09-/ é", k=6)) for _ in texts] for n in (1, 2)}}
    data = engine.load(columns)
    formats = {column.name: [each.value for each in column.formats] for column in dq.profile(data).columns}
    assert set(formats["given"]) == {"Aa 9-a", "9/9/YA9:9", "Y-9-9 9:9:9.YYA", "Aaë 9", "A9A", "a-" * 20, "9"}
    report = dq.check(data, [dq.Format(column=name, formats=shown) for name, shown in formats.items()])
    assert [(result.status, result.evaluated) for result in report.results[:3]] == [("pass", 7)] * 3


def test_a_scan_holds_codes_to_the_format_that_a_profile_shows():
    frame = pd.DataFrame({"x": [f"AB-{n % 90}" for n in range(ROWS)]})
    (rule,) = (rule for rule in dq.scan(frame).suite.rules if rule.kind() == "format")
    assert list(rule.formats) == [each.value for each in dq.profile(frame)["x"].formats] == ["A-9"]


def test_a_sensitive_format_shows_no_letter():
    frame = pd.DataFrame({"x": [f"王{n}" for n in range(30)] + [f"B{n}" for n in range(10)]})
    assert [each.value for each in dq.profile(frame, {"sensitive": "x"})["x"].formats] == ["A9"]


@pytest.mark.parametrize("seed", range(4))
def test_keys_and_dependencies_agree(seed):
    random = Random(seed)
    towns = [random.randrange(12) for _ in range(1000)]
    wrong = random.choice([0.01, 0.1, 0.2]) if seed else 0
    regions = [random.randrange(4) if random.random() < wrong else town % 4 for town in towns]
    frame = pd.DataFrame(
        {
            "order_id": random.sample(range(10**6), 1000),
            "town": [f"town {'abcdefghijkl'[town]}" for town in towns],
            "region": [["north", "south", "east", "west"][region] for region in regions],
            "colour": random.choices(["red", "green", "blue"], k=1000),
        }
    )
    profile, scanned, suggested = dq.profile(frame), dq.scan(frame).suite.rules, dq.suggest(frame).rules
    for rules in (scanned, suggested):
        assert [rule.columns for rule in rules if rule.kind() == "unique"] == profile.keys == [("order_id",)]
    pairs = [rule.columns for rule in scanned if rule.kind() == "not_suspect" and rule.columns]
    assert [(each.column, each.determines) for each in profile.dependencies] == pairs == [("town", "region")]
    exceptions = sum(region != town % 4 for town, region in zip(towns, regions, strict=True))
    assert profile.dependencies[0].strength == pytest.approx(1 - exceptions / (1000 - 12))
    exact = [rule.columns for rule in suggested if rule.kind() == "functional_dependency"]
    assert exact == ([] if exceptions else [("town",)])


def test_histograms_agree(engine):
    random = Random(5)
    columns = {
        "few": [random.randint(1, 5) for _ in range(ROWS)],
        "many": [random.randint(-70, 900) for _ in range(ROWS)],
        "tenths": [n % 21 / 10 for n in range(ROWS)],  # each on an edge
        "written": [f"{random.uniform(-3, 3):.2f}" for _ in range(ROWS)],
        "days": [day(random) for _ in range(ROWS)],
        "british": [f"{day(random):%d/%m/%Y}" for _ in range(ROWS)],
        "moments": [moment(random) for _ in range(ROWS)],
        "constant": [2.5] * ROWS,
    }
    if engine.name == "spark":  # it plans each column slowly
        columns = {name: columns[name] for name in ("few", "tenths", "days")}
    data = engine.load(columns)
    drawn = {column.name: column.histogram for column in dq.scan(data, two_pass=False, skip="data_type").columns}
    assert drawn == {column.name: column.histogram for column in dq.profile(data).columns}
    assert {sum(each.count for each in bins) for bins in drawn.values()} == {ROWS}
    assert {each.low: each.count for each in drawn["few"]} == Counter(columns["few"])
    assert [each.count for each in drawn["tenths"]] == list(np.bincount([min(n % 21, 19) for n in range(ROWS)]))
