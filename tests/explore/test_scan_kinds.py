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
    """For each flagged cell, its surest likely value or None."""
    found = {}
    for cell in scan.cells().sort_values("confidence", ascending=False).itertuples():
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


def test_the_bad_sources_of_one_column_settle_another():
    rng = random.Random(1)
    table = reports()
    years = []
    for source, product in zip(table["source"], table["product"], strict=True):
        is_wrong = rng.random() < 0.25 + 0.4 * SOURCES[source]
        years.append(1990 + int(product[-2:]) + is_wrong * rng.choice([-1, 1]))
    found = corrections(dq.scan(pd.DataFrame(table | {"printed": years})))
    wanted = outvoted(table | {"price": years})
    assert {row for row, column in found if column == "printed"} == {row for row, _ in wanted}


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


def test_seasons_are_no_sources():
    rows = []
    for player in range(60):
        for season in range(3):
            team = (player + (season == 2 and player % 3 == 0)) % 30
            rows.append((f"p{100 + player}", f"201{season}/1{season + 1}", f"team {team}"))
    assert dq.scan(pd.DataFrame(rows, columns=["player", "when", "team"])).flagged == 0


def test_a_customer_has_habits_and_no_errors():
    rng = random.Random(4)
    rows = []
    for customer in range(80):
        city = rng.choice(list(CITIES))
        for _ in range(rng.randrange(2, 14)):
            store = customer % 30 if rng.random() < 0.6 else rng.randrange(30)
            rows.append((f"C{100 + customer}", city, CITIES[city], f"S{store}", rng.randrange(9), rng.randrange(500)))
    assert dq.scan(pd.DataFrame(rows, columns=["customer", "city", "state", "store", "items", "total"])).flagged == 0


@pytest.mark.parametrize(("sources", "things"), [(3, 40), (12, 7), (80, 20)])
def test_sources_that_are_all_as_bad(sources, things):
    rng = random.Random(5)
    table = defaultdict(list)
    for source in range(sources):
        for thing in range(things):
            table["source"].append(f"site {source}")
            table["product"].append(f"P-{1000 + thing}")
            table["price"].append(rng.randrange(100, 400) if rng.random() < 0.25 else 100 + thing)
    assert corrections(dq.scan(pd.DataFrame(table), skip=["suspect"])) == outvoted(table)


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_a_close_vote_is_less_sure(name, engines):
    table = reports()
    rows = pd.DataFrame(table).dropna()
    lead = rows.groupby("product")["price"].agg(lambda prices: prices.value_counts(normalize=True).max())
    cells = dq.scan(engines(name).load(table)).cells().dropna(subset="value")
    is_clear = pd.Series([lead[table["product"][row]] > 0.6 for row in cells["row"]], cells.index)
    assert cells["confidence"][is_clear].min() > cells["confidence"][~is_clear].max()


def test_exceptions_that_a_third_column_explains():
    shops = [(f"shop {n}", "eu" if n < 4 else "us") for n in range(24)]
    rows = [(shop, zone, f"p{item}", f"{zone}/{item}") for shop, zone in shops for item in range(10, 30)]
    frame = pd.DataFrame(rows, columns=["shop", "zone", "product", "page"])
    frame.loc[100, "page"] = "us/11"
    assert corrections(dq.scan(frame)) == {(100, "page"): "us/10"}


def test_the_lesser_cities_of_a_state_are_no_errors():
    rows = []
    for state in "ABCDEFGHIJKL":
        rows += [(state * 2, f"Great {state * 3}")] * 12 + [(state * 2, f"Little {state * 3}")] * 2
    assert dq.scan(pd.DataFrame(rows, columns=["state", "city"])).flagged == 0


@pytest.mark.parametrize(
    ("spellings", "numbers"),
    [
        (["{} oz", "{} oz.", "{} ounce"], [12, 16]),
        (["{} fl oz", "{} fl. oz.", "{} fluid ounces"], range(8, 20)),
        (["{} tablets", "{} tabs", "{} Tablets"], range(2, 30)),
        (["${:,}", "USD {}", "{:,} USD"], range(900, 1900, 50)),
        (["{} sq ft", "{} ft²"], range(400, 900, 25)),
    ],
    ids=["two sizes", "two words", "no listed unit", "money", "area"],
)
def test_units_in_several_spellings(spellings, numbers):
    wanted = {spelling.format(number): str(number) for spelling in spellings for number in numbers}
    assert scanned(list(wanted) * 5) == wanted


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
        ([*map(str, range(40)), "$1,250", "1,250"], {"$1,250": "1250", "1,250": None}),
        (
            [f"09:{n}" for n in range(10, 50)] + ["09:15 (+00:12)", "due: 09:20", "9:37pMar 14", "noon"],
            {"09:15 (+00:12)": "09:15", "due: 09:20": "09:20", "9:37pMar 14": "9:37p", "noon": None},
        ),
        (["0-1", "2-0", "0-0"] * 10 + ["1-Feb", "2-Mar"] * 30, {"1-Feb": None, "2-Mar": None}),
        (["public day school"] * 60 + ["public day schqql"], {"public day schqql": "public day school"}),
        (["baker", "nurse"] * 60 + ["bakwr", "bakar"], {"bakwr": "baker", "bakar": "baker"}),
        ([f"555-01{n}" for n in range(10, 60)] + ["000-0000"] * 3 + ["{NULL}"], {"000-0000": None, "{NULL}": None}),
        ([f"{n}-03-04" for n in range(1950, 2000)] + ["1900-01-01"], {"1900-01-01": None}),
    ],
    ids=[
        *["times", "dates", "spelling", "numbers", "thousands", "two times", "mostly dates", "stuck key", "slips"],
        *["filler codes", "filler dates"],
    ],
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
        ["baker", "painter", "nurse"] * 60 + ["banker"] * 4 + ["printer"],
        ["northern region"] * 90 + ["southern region"],
        ["1 day", "2 days", "3 days", "1 week", "2 weeks"] * 10,
        [f"{day}-Mar" for day in range(1, 31)],
        [f"{n}-01-01" for n in range(1900, 2020, 5)],
        [f"{'thanks' if n % 15 == 0 else 'Thanks'} to all {n} of you who came out for us Today" for n in range(90)],
        [f"{n} {street}" for n in range(1, 30) for street in ("Main Street", "Mill Road")],
        [f"{n}{seat}" for n in range(1, 20) for seat in "GHLM"],
        [f"{n / 100:.2f}" for n in [*range(400, 470), *range(400, 470), *range(175, 215), *range(175, 215)]],
    ],
    ids=[
        *["grades", "codes", "words", "trades", "regions", "terms", "days", "years", "free text", "streets", "seats"],
        "two peaks",
    ],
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
    assert corrections(scan) == {(0, "city"): "Fresno", (1, "city"): "Phoenix", (1, "state"): "AZ"}


@pytest.mark.parametrize("empty", [None, ""])
def test_a_value_that_moved_into_a_later_column(empty, tmp_path):
    cities = list(CITIES) * 30
    states = [CITIES[city] for city in cities]
    cities[1], states[1] = "Phoenix, AZ", empty
    frame = pd.DataFrame({"state": states, "staff": range(150), "city": cities})
    scan = dq.scan(frame)
    assert corrections(scan) == {(1, "city"): "Phoenix", (1, "state"): "AZ"}

    (path := tmp_path / "kept.yml").write_text(scan.suite.to_yaml())
    assert list(dq.split(frame, path)[1].index) == [1]
    for column in ("city", "state"):
        secret = dq.scan(frame, {"sensitive": column})
        assert set(corrections(secret).values()) == {None}
        assert "Phoenix" not in secret.to_json() + secret.render("html") + secret.cells().to_csv()


def test_an_ending_that_an_earlier_column_shares_by_chance():
    frame = pd.DataFrame({"size": ["A"] * 150 + ["small"] * 49 + [None], "line": [f"line {n}" for n in "ABCD" * 50]})
    assert corrections(dq.scan(frame)) == {(199, "size"): None}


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


@pytest.mark.parametrize("method", ["vote", "run_in", "moved"])
def test_a_method_needs_several_columns(method):
    with pytest.raises(dq.SuiteError, match="needs"):
        dq.check(pd.DataFrame({"x": ["a"]}), {"rule": "not_suspect", "column": "x", "method": method})
