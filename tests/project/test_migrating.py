"""docs/reference/migrating.md names real rules and keys, and its recipes tell good rows from bad."""

import re
import statistics
import subprocess
import sys

import pytest
from support import ROOT

import dq_ops as dq
from dq_ops.rules.base import rule_class

PAGE = (ROOT / "docs/reference/migrating.md").read_text()
BY_HAND = PAGE.partition("\n## By hand")[2]
OURS = re.findall(r"^\|[^|\n]+\|([^|\n]+)\|$", BY_HAND, re.MULTILINE)
RECIPE = r"[Rr]ecipe `(\w+)`"

GOOD = {
    "row": [1, 2, 3, 4, 5, 6],
    "id": [1, 2, 3, 4, None, None],
    "cash": [100, 40, None, None, 0, 50],
    "card": [0, 60, 100, None, 100, 50],
    "buyer": ["a", "a", "b", "b", "c", "c"],
    "seller": ["x", "y", "x", "y", "x", None],
    "agent": ["m", "m", "m", "m", None, "m"],
    "billed": [5, 6, 7, 8, 9, None],
    "paid": [5, 6, 7, 8, 9, None],
    "quantity": [1, 2, 3, 4, 5, 6],
    "status": ["paid", "paid", "paid", "paid", "paid", "open"],
    "note": ["fragile", None, None, "late", None, None],
    "gift": ["yes", "No", "YES", None, "no", "no"],
    "ordered": ["2026-01-01", "2026-01-31", "2026-01-15", None, "2026-01-02", "2026-01-03"],
    "due": ["31/01/2026", "2026-01-31", None, "01/02/2026", "2026-02-01", "28/02/2026"],
    "total": [10, 11, 12, 13, 14, 15],
}
BAD_ROWS = {
    "row": [7, 8],
    "id": [1, 1],
    "cash": [99, 50],
    "card": [None, 50],
    "buyer": ["d", "e"],
    "seller": ["x", None],
    "agent": ["x", "e"],
    "billed": [5, 5],
    "paid": [None, 6],
    "quantity": [None, 0],
    "status": ["paid", "refunded"],
    "note": [" ", ""],
    "gift": ["no", "y"],
    "ordered": ["2026-02-01", "2026-01-20"],
    "due": ["31/02/2026", "next week"],
    "total": [12, 900],
}
BAD = {name: values + BAD_ROWS[name] for name, values in GOOD.items()}
CUT = statistics.mean(BAD["total"]) + 2 * statistics.stdev(BAD["total"])

FAILING_ROWS = {
    "row_sum": [7],
    "differ_within_row": [7, 8],
    "equal_or_both_missing": [7, 8],
    "missing_fails_too": [7, 8],
    "if_then": [7],
    "blank_but_not_missing": [7, 8],
    "own_booleans": [8],
    "within_dates": [7],
    "one_of_two_date_formats": [7, 8],
    "not_far_above_mean": [row for row, total in zip(BAD["row"], BAD["total"], strict=True) if total >= CUT],
    "same_value_counts": [7, 8],
    "joinable": [7, 8],
}
FAILING_VALUES = {
    "longest_text": len("refunded"),
    "share_present": 4 / 8,
    "surplus_copies": 2,
    "repeated_values": 1,
    "same_row_count": 8 - 6,
    "fewer_rows": 7 - 6,
    "same_distinct_count": 5 - 3,
    "total_within_a_percent": 100 * sum(BAD_ROWS["total"]) / sum(GOOD["total"]),
}


@pytest.fixture
def recipes(tmp_path):
    (path := tmp_path / "recipes.yml").write_text("key: row\n" + re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    return dq.Suite.from_yaml(path)


def test_the_tables_are_those_of_the_importers():
    assert subprocess.run([sys.executable, ROOT / "scripts/migrating.py", "--check"]).returncode == 0


def test_every_recipe_that_it_names_is_there_and_has_a_case(recipes):
    assert {rule.name for rule in recipes.rules} == {*FAILING_ROWS, *FAILING_VALUES} >= set(re.findall(RECIPE, PAGE))


def test_every_rule_and_key_that_it_names_exists():
    named = [re.findall(r"`(\w+)`", part) for cell in OURS for part in re.sub(RECIPE, "", cell).split(", or ")]
    assert len(named) > 60
    for rule, *others in filter(None, named):
        keys = {field.alias or name for name, field in rule_class(rule).model_fields.items()}
        assert all(word in keys or rule_class(word) for word in others)


def test_recipes_pass_good_rows_and_find_the_bad_ones(engine, recipes):
    good = engine.load(GOOD)
    passing = dq.check(good, recipes, refs={"source": good})
    assert [result.explain() for result in passing.results if result.status != "pass"] == []

    report = dq.check(engine.load(BAD), recipes, refs={"source": good})
    assert {report[rule.name].status for rule in recipes.rules} == {"fail"}
    assert {name: sorted(sample["row"] for sample in report[name].samples) for name in FAILING_ROWS} == FAILING_ROWS
    assert {name: report[name].value for name in FAILING_VALUES} == pytest.approx(FAILING_VALUES)
