"""A metric of a sensitive column is withheld wherever it could be one of its cells."""

import sqlite3

import pytest
from support import frame

import dq_ops as dq

SECRET = 77665544
SENSITIVE = {"sensitive": ["pay"]}
TELLING = {
    "one row": (frame(pay=[SECRET]), {}),
    "one value": (frame(pay=[SECRET, None, None]), {}),
    "one value among zeros": (frame(pay=[0, SECRET, 0]), {}),
    "a constant": (frame(pay=[SECRET] * 30), {}),
    "a constant in two spellings": (frame(pay=[f"{SECRET}", f"{SECRET}.0"]), {}),
    "the suite's where": (frame(id=[1, 2], pay=[SECRET, 5]), {"where": "id = 1"}),
}
METRICS = [{"rule": kind, "column": "pay"} for kind in ("sum", "mean", "variance")]


@pytest.mark.parametrize("case", TELLING)
def test_no_verb_shows_a_metric_that_is_a_cell(case, tmp_path):
    data, settings = TELLING[case]
    settings = settings | SENSITIVE
    rules = [metric | {"max": -1} for metric in METRICS]
    rules += [{"rule": "reconcile", "ref": "one", "metric": METRICS[1], "ref_metric": {"rule": "row_count"}, "max": 1}]
    rules += [{"rule": "anomaly", "metric": METRICS[1]}]
    history, refs = tmp_path / "history.db", {"one": frame(id=[1])}

    report = dq.check(data, settings | {"rules": rules}, refs=refs, history=history)

    assert [(result.status, result.value) for result in report.results[:5]] == [("fail", None)] * 4 + [("skip", None)]
    assert set(dq.measure(data, METRICS, settings).values()) == {"***"}
    shown = [
        report.to_json(),
        *sqlite3.connect(history).iterdump(),
        dq.profile(data, settings).to_json(),
        dq.suggest(data, settings).to_yaml(),
        dq.scan(data, settings | {"rules": rules[:4]}, refs=refs).to_json(),
    ]
    assert str(SECRET) not in "".join(shown).replace(",", "")


def test_a_metric_of_several_values_is_shown(engine):
    assert list(dq.measure(engine.load({"pay": [1, 2, 6]}), METRICS, SENSITIVE).values()) == [9, 3, 7]
    assert list(dq.measure(engine.load({"pay": [1, 3]}), METRICS, SENSITIVE).values()) == [4, 2, "***"]


@pytest.mark.parametrize("group_by", [[], ["shop"]])
def test_the_difference_of_two_sums_may_be_the_cell_of_one_lost_row(group_by):
    source = frame(shop=["a"] * 4, pay=[1, 2, 3, SECRET])
    rule = {"rule": "reconcile", "ref": "source", "metric": METRICS[0], "as": "difference", "equals": 0}
    report = dq.check(source[:3], SENSITIVE | {"rules": [rule | {"group_by": group_by}]}, refs={"source": source})
    assert report.blocked
    assert str(SECRET) not in report.to_json()


def test_a_masked_metric_is_still_judged_against_its_past(tmp_path):
    suite = SENSITIVE | {"rules": [{"rule": "anomaly", "metric": METRICS[0], "min_history": 3}]}
    for day in range(1, 6):
        dq.check(frame(pay=[10, 20 + day]), suite, history=tmp_path / "history.db", partition=f"2026-01-0{day}")
    result = dq.check(frame(pay=[SECRET]), suite, history=tmp_path / "history.db", partition="2026-01-06").results[0]
    assert (result.status, result.value) == ("fail", None)


def test_no_suggested_rule_tells_sensitive_categories_apart():
    data = frame(result=["POSITIVE"] * 60 + ["Not detected"] * 140, code=[f"C{n % 10}" for n in range(200)])
    kinds = {rule.kind() for rule in dq.suggest(data, {"sensitive": "*"}).rules}
    assert not kinds & {"in_set", "matches", "aggregate", "capitalization"}
