"""The errors of real tables, what looks like them and is none, and how sure a scan is of each."""

import json
import random
from collections import Counter, defaultdict

import pandas as pd
import pytest

import dq_ops as dq
from dq_ops.explore.scanning import related
from dq_ops.learning import census

SOURCES = {"ash": 0, "birch": 0.05, "cedar": 0.1, "elm": 0.2, "fir": 0.8, "oak": 0.9, "pine": 0.9, "yew": 0.9}
CITIES = {"Fresno": "CA", "Phoenix": "AZ", "Austin": "TX", "Boston": "MA", "Denver": "CO"}


def corrections(scan):
    """For each flagged cell, its likely value or None."""
    found = {}
    for cell in scan.cells().itertuples():
        if found.get((cell.row, cell.column)) is None:
            found[cell.row, cell.column] = cell.likely if isinstance(cell.likely, str) else None
    return found


def scanned(values):
    return {values[row]: likely for (row, _), likely in corrections(dq.scan(pd.DataFrame({"x": values}))).items()}


def reports(things=40):
    """Eight sources report each product. Half the prices are wrong or missing, and the stock truly varies."""
    rng = random.Random(1)
    table = defaultdict(list)
    for source, rate in SOURCES.items():
        for thing in range(things):
            is_wrong = rng.random() < rate
            table["source"].append(source)
            table["product"].append(f"P-{1000 + thing}")
            table["price"].append(rng.choice([None, *rng.sample(range(100, 400), 4)]) if is_wrong else 100 + thing)
            table["stock"].append(thing % 5 * 3 + rng.randrange(3))
    return dict(table)


def outvoted(table):
    """By a plain count, the rows that lose the vote on the price, each with the winner unless there is a tie."""
    votes = defaultdict(Counter)
    for product, price in zip(table["product"], table["price"], strict=True):
        if price is not None:
            votes[product][price] += 1
    losers = {}
    for row, (product, price) in enumerate(zip(table["product"], table["price"], strict=True)):
        most = max(votes[product].values())
        winners = [each for each, count in votes[product].items() if count == most]
        if most >= 2 and price not in winners:
            losers[row, "price"] = str(winners[0]) if len(winners) == 1 else None
    return losers


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_sources_that_disagree_are_outvoted(name, engines):
    table = reports()
    assert len(outvoted(table)) > 0.4 * len(table["price"])
    assert corrections(dq.scan(engines(name).load(table))) == outvoted(table)


def test_scattered_dissent_needs_no_column_for_the_source():
    table = reports()
    del table["source"]
    assert corrections(dq.scan(pd.DataFrame(table))) == outvoted(table)


def test_a_long_table_is_sampled_by_whole_things(monkeypatch):
    monkeypatch.setattr(census, "MOST_VALUES", 300)
    monkeypatch.setattr(related, "MOST_VALUES", 300)
    table = reports(250)
    assert corrections(dq.scan(pd.DataFrame(table))) == outvoted(table)


def test_a_vote_can_be_kept(tmp_path):
    table = reports()
    (path := tmp_path / "kept.yml").write_text(dq.scan(pd.DataFrame(table)).suite.to_yaml())
    _, bad, _ = dq.split(pd.DataFrame(table), path)
    assert list(bad.index) == [row for row, _ in outvoted(table)]


def test_what_changes_over_the_years_is_left_alone():
    rng = random.Random(2)
    rows = []
    for player in range(60):
        team = rng.randrange(30)
        for year in range(2010, 2020):
            team = rng.randrange(30) if rng.random() < 0.2 else team
            rows.append((f"p{100 + player}", year, f"team {team}"))
    assert dq.scan(pd.DataFrame(rows, columns=["player", "year", "team"])).flagged == 0


def test_a_number_in_disguise():
    spellings = ["{} kg", "{}.0 kg.", "{} kilos"]
    wanted = {spellings[n % 3].format(n): f"{n}.0" if n % 3 == 1 else str(n) for n in range(5, 65)}
    assert scanned(list(wanted)) == wanted


def test_a_unit_that_is_spelt_one_way_is_the_convention():
    values = [f"{n} kg" for n in range(5, 65)]
    assert scanned([*values, "7 kilos", "90000 kg"]) == {"7 kilos": "7 kg", "90000 kg": None}


def test_heights_in_other_units():
    rng = random.Random(3)
    inches = [round(rng.gauss(68, 3)) for _ in range(300)]
    others = {f"{n * 2.54:.2f}": str(n) for n in range(63, 74)} | {f"{n / 12:.3f}": str(n) for n in range(63, 74)}
    assert scanned([*map(str, inches), *others]) == others


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (
            [f"{n % 12 + 1}:{n + 10} p.m." for n in range(40)] + ["12/02/2021 6:55 p.m.", "7:10 p.m. (estimated)"],
            {"12/02/2021 6:55 p.m.": "6:55 p.m.", "7:10 p.m. (estimated)": "7:10 p.m."},
        ),
        (["0-1", "2-5", "6-9", "40-99"] * 20 + ["5-Feb"] * 15, {"5-Feb": None}),
        (["delivered", "returned"] * 30 + ["delivred", "Returned"], {"delivred": "delivered", "Returned": "returned"}),
        ([f"{n}.5" for n in range(40)] + ["7,5", "$8.5"], {"7,5": "7.5", "$8.5": "8.5"}),
    ],
    ids=["times", "dates", "spelling", "numbers"],
)
@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_the_likely_value(values, wanted, name, engines):
    found = corrections(dq.scan(engines(name).load({"x": values})))
    assert {values[row]: likely for (row, _), likely in found.items()} == wanted


@pytest.mark.parametrize(
    "values",
    [
        ["A"] * 300 + ["B"] * 200 + ["A+", "B-"],
        ["AA"] * 300 + ["UA"] * 200 + ["US"] * 200 + ["UP"],
        ["Zambia"] * 60 + ["Kenya"] * 60 + ["Gambia"],
        [f"{'thanks' if n % 15 == 0 else 'Thanks'} to all {n} of you who came out for us Today" for n in range(90)],
        [f"{n} {street}" for n in range(1, 30) for street in ("Main Street", "Mill Road")],
        [f"{n}{seat}" for n in range(1, 20) for seat in "GHLM"],
        [f"{n / 100:.2f}" for n in [*range(400, 470), *range(400, 470), *range(175, 215), *range(175, 215)]],
    ],
    ids=["grades", "codes", "words", "free text", "streets", "seats", "two peaks"],
)
def test_what_is_only_unusual_is_left_alone(values):
    assert scanned(values) == {}


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_a_neighbour_that_ran_into_a_cell(name, engines):
    cities = list(CITIES) * 30
    states = [CITIES[city] for city in cities]
    cities[0] = "Fresno, CA"
    cities[1], states[1] = "Phoenix AZ", None
    scan = dq.scan(engines(name).load({"city": cities, "state": states}))
    assert corrections(scan) == {(0, "city"): "Fresno", (1, "city"): "Phoenix", (1, "state"): None}


def test_a_sensitive_value_that_ran_into_another_column_is_masked():
    frame = pd.DataFrame({"city": ["Fresno 81250", *list(CITIES) * 20], "salary": range(81250, 81351)})
    scan = dq.scan(frame)
    assert corrections(scan) == {(0, "city"): None}
    assert "81250" not in scan.to_json() + scan.render("html") + scan.cells().to_csv() + scan.suite.to_yaml()


def test_two_columns_that_determine_each_other_each_have_their_typos():
    cities = list(CITIES) * 30
    codes = [CITIES[city] for city in cities]
    cities[0], codes[1] = "Fxxsno", "AX"
    scan = dq.scan(pd.DataFrame({"city": cities, "code": codes}))
    assert corrections(scan) == {(0, "city"): "Fresno", (1, "code"): "AZ"}


def test_the_surest_come_first():
    sizes = [*range(20, 77), 90_000, 91_000, 92_000]
    frame = pd.DataFrame({"size": sizes, "count": ["many", *map(str, range(59))], "kind": ["a"] * 59 + ["b"]})
    scan = dq.scan(frame, {"rule": "in_set", "column": "kind", "values": ["a"]})
    assert [finding.columns[0] for finding in scan.findings] == ["kind", "count", "size"]
    by_column = {finding.columns[0]: finding.confidence for finding in scan.findings}
    assert by_column["kind"] == 1
    assert dict(scan.cells()[["column", "confidence"]].values) == by_column


def test_no_likely_value_of_a_sensitive_column():
    frame = pd.DataFrame({"x": ["delivered", "returned"] * 30 + ["delivred"], "y": [*map(str, range(60)), "7 kg"]})
    open_scan = dq.scan(frame)
    assert [finding.likely for finding in open_scan.findings] == [["7"], ["delivered"]]
    assert "likely right value" in open_scan.render("html")
    assert "deliver" not in open_scan.without_samples().to_json()

    for secret in (dq.scan(frame, {"sensitive": "*"}), dq.scan(pd.DataFrame(reports()), {"sensitive": "price"})):
        assert set(corrections(secret).values()) == {None}
        assert not any(finding["likely"] for finding in json.loads(secret.to_json())["findings"])


@pytest.mark.parametrize("method", ["vote", "run_in"])
def test_a_method_needs_several_columns(method):
    with pytest.raises(dq.SuiteError, match="needs"):
        dq.check(pd.DataFrame({"x": ["a"]}), {"rule": "not_suspect", "column": "x", "method": method})
