"""A column that is wholly unlike its past blocks, by rules that its owner could have written."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

SYLLABLES = ["ka", "lon", "mi", "ne", "ruth", "so", "ta", "vik"]


def loans(seed, rows=2000):
    draw = np.random.default_rng(seed)

    def words(length):
        return ["".join(each).title() for each in draw.choice(SYLLABLES, (rows, length))]

    return pd.DataFrame(
        {
            "purpose": draw.choice(["car", "house", "debt", "moving"], rows, p=[0.5, 0.3, 0.197, 0.003]),
            "town": words(4),
            "gender": draw.choice(["Female", "Male"], rows),
            "verified_income": draw.choice(["Verified", "Not Verified", "Source Verified"], rows),
            "income": draw.lognormal(11, 0.5, rows).round(2),
            "term": draw.choice([36, 60], rows),
            "paid_percent": draw.normal(50, 12, rows).clip(1, 99),
            "defaults": draw.poisson(0.03, rows),
            "rare": np.where(draw.random(rows) < 0.03, draw.normal(20, 3, rows), np.nan),
            "opened": pd.Timestamp("2026-01-01") + pd.to_timedelta(draw.integers(0, 300, rows), "D"),
            "source": "web",
            "details": [f'{{"n": {n}}}' for n in range(rows)],
        }
    )


@pytest.fixture(scope="module")
def suite():
    return dq.suggest(loans(0), batch_rows=200)


def rules_on(suite, column, kind):
    return [rule for rule in suite.known_rules if rule.kind() == kind and column in rule.checked_columns]


def blocked_columns(data, suite):
    failed = {r.name for r in dq.check(data, suite).results if (r.status, r.severity) == ("fail", "error")}
    return {name for rule in suite.known_rules if rule.label in failed for name in rule.checked_columns}


@pytest.mark.parametrize(
    ("text", "number", "day"), [("Banana", 999_999, "1970-01-01"), ("7f3a" * 10, -1, "2200-01-01")]
)
def test_each_column_of_nonsense_blocks(suite, text, number, day):
    batch = loans(1, 200)
    assert not dq.check(batch, suite).blocked
    spoilt = batch.assign(
        **dict.fromkeys(batch.select_dtypes("number"), number),
        **dict.fromkeys(["purpose", "town", "gender", "verified_income", "source", "details"], text),
        opened=pd.Timestamp(day),
    )
    assert blocked_columns(spoilt, suite) == set(batch)


def test_a_few_new_values_neither_block_nor_make_bad_rows(suite):
    batch = loans(2, 200)
    batch.loc[:4, ["purpose", "town", "gender", "source"]] = ["boat", "St. Jean-de-Luz 2", "Other", "app"]
    report = dq.check(batch, suite)
    assert (report.blocked, report.bad_row_count) == (False, 0)


def test_the_rules_are_those_that_a_person_would_write(suite):
    assert [rule.values for rule in rules_on(suite, "term", "in_set")] == [(36, 60)]
    assert not rules_on(suite, "term", "in_range")
    assert [(rule.min, rule.max) for rule in rules_on(suite, "paid_percent", "in_range")] == [(0, 100)]
    assert rules_on(suite, "verified_income", "in_set")
    assert set(suite.sensitive) == {"gender", "income"}
    assert "count_if" not in suite.to_yaml()


def answers(words, seed=0, rows=600):
    """So lopsided that a batch may have one answer only, and counting the different ones tells nothing."""
    return np.random.default_rng(seed).choice(words, rows, p=[0.95, 0.05])


@pytest.mark.parametrize("words", [["Banana", "Banana"], ["Apple", "Pear"]])
def test_a_private_category_blocks_other_words_without_naming_its_own(words, engine):
    suite = dq.suggest(pd.DataFrame({"diagnosis": answers(["Negative", "Positive"])}))
    assert not re.search("Negative|Positive|[0-9a-f]{6}", suite.to_yaml())

    def blocked(words):
        return dq.check(engine.load({"diagnosis": answers(words, 1, 30).tolist()}), suite).blocked

    assert not blocked(["Negative", "Unclear"])
    assert blocked(words)


@pytest.mark.parametrize(
    ("name", "words", "other"),
    [
        ("customer", ["Anna", "Bo"], ["Carla", "Ed"]),
        ("password", ["swordfish", "abc"], ["letmein", "pw"]),
        ("gender", ["Female", "Female"], ["Male", "Male"]),
    ],
)
def test_people_secrets_and_constants_give_the_same_suite_whatever_their_values(name, words, other):
    """So no dictionary of guesses can be tried against the suite."""
    ours, theirs = (dq.suggest(pd.DataFrame({name: answers(each)})).to_yaml() for each in (words, other))
    assert ours == theirs


def test_a_private_category_may_be_nested_oddly_named_or_empty():
    words = answers(["Negative", "Positive"])
    sparse = np.where(np.arange(600) % 12, None, words)
    data = pd.DataFrame({'the "race"': words, "The Sex": sparse, "who": [{"gender id'd": word} for word in words]})
    suite = dq.suggest(data)
    assert suite.to_yaml().count("md5") == 3
    assert not dq.check(data.assign(**{"The Sex": np.nan}), suite).blocked


def test_a_private_flag_keeps_its_range():
    data = pd.DataFrame({"low_income": [0, 1, 0] * 100})
    suite = dq.suggest(data)
    assert suite.sensitive == ("low_income",)
    assert dq.check(data + 2, suite).blocked


@pytest.mark.parametrize(
    ("name", "past", "later"),
    [
        ("issued", ["Jan-2018", "Feb-2018"], "Nov-2019"),
        ("weekday", ["Monday", "Monday"], "Saturday"),
        ("season", ["Winter2025", "Spring2026"], "Fall2026"),
    ],
)
def test_a_label_that_moves_on_must_stay_of_its_sort(name, past, later):
    suite = dq.suggest(pd.DataFrame({name: past * 100}))
    assert not dq.check(pd.DataFrame({name: [later] * 50}), suite).blocked
    assert dq.check(pd.DataFrame({name: ["Banana"] * 50}), suite).blocked


def test_a_default_within_a_wide_range_blocks():
    draw = np.random.default_rng(0)
    limits = np.where(draw.random(3000) < 0.3, 0, draw.lognormal(10, 1.3, 3000))
    suite = dq.suggest(pd.DataFrame({"limit": limits}), batch_rows=30)
    assert not dq.check(pd.DataFrame({"limit": limits[:30]}), suite).blocked
    assert "not_constant" in {rule.kind() for rule in suite.known_rules}
    assert dq.check(pd.DataFrame({"limit": [999_999] * 30}), suite).blocked


def test_no_band_reaches_beyond_a_percentage():
    data = pd.DataFrame({"paid_percent": np.random.default_rng(0).normal(99, 5, 1000).clip(0, 100)})
    assert {getattr(rule, "max", None) for rule in dq.suggest(data).known_rules if rule.kind() != "uniqueness"} == {
        None,
        100,
    }


def test_outliers_set_no_bound():
    weights = np.random.default_rng(0).normal(70, 10, 3000)
    weights[:3] = [7000, 9999, 65000]
    data = pd.DataFrame({"weight": weights})
    suite = dq.suggest(data)
    (rule,) = rules_on(suite, "weight", "in_range")
    assert 110 < rule.max <= 200
    report = dq.check(data, suite)
    assert (report.status, report.bad_row_count) == ("warn", 0)
    assert dq.check(data.assign(weight=weights + 5000), suite).blocked


def test_a_guess_that_a_column_is_personal_can_be_undone(tmp_path):
    data = loans(0, 300)[["gender", "income"]]
    assert dq.suggest(data, {"sensitive": []}).sensitive == ()
    assert dq.suggest(data, not_sensitive="gender").sensitive == ("income",)
    assert "Female" not in dq.suggest(data, {"sensitive": "gender"}, not_sensitive="gender").to_yaml()
    assert "Female" not in dq.suggest(data, dq.suggest(loans(0, 300)[["term"]])).to_yaml()
    with pytest.raises(dq.SuiteError, match=r"'gendr', which is no column.*gender"):
        dq.suggest(data, not_sensitive=["gendr"])

    data.to_csv(path := tmp_path / "loans.csv", index=False)
    (tmp_path / "open.yml").write_text("sensitive: []")
    (tmp_path / "silent.yml").write_text("csv: {delimiter: ','}")

    def shows(*options):
        result = CliRunner().invoke(app, ["suggest", str(path), *options], catch_exceptions=False)
        return "[Female, Male]" in result.stdout

    assert not shows()
    assert not shows("--settings", str(tmp_path / "silent.yml"))
    assert shows("--settings", str(tmp_path / "open.yml"))
    assert shows("--not-sensitive", "gender")


def day_of_sales(day, rows):
    sold = pd.Timestamp(2026, 3, day) + pd.to_timedelta(np.arange(rows) * 60, "s")
    return pd.DataFrame({"sold": sold, "due": sold + timedelta(days=30)})


def morning_after(day):
    return datetime(2026, 3, day + 1, 6, tzinfo=UTC)


def test_a_history_gives_a_volume_and_a_freshness(tmp_path):
    history = tmp_path / "history.db"

    def load(day, rows, dataset="sales"):
        keywords = {"history": history, "dataset": dataset, "partition": f"2026-03-{day:02}", "now": morning_after(day)}
        dq.check(day_of_sales(day, rows), [dq.RowCount(min=10)], **keywords)

    for day, rows in enumerate([200, 240, 3, 220, 260], 1):  # the short one is blocked, and so left out
        load(day, rows)
    suite = dq.suggest(day_of_sales(5, 260), history=history, now=morning_after(5))

    def blocking(data):
        results = dq.check(data, suite, now=morning_after(20)).results
        return [r.name for r in results if (r.status, r.severity) == ("fail", "error")]

    assert blocking(day_of_sales(20, 100)) == []
    assert blocking(day_of_sales(20, 99)) == ["row_count"]
    assert blocking(day_of_sales(5, 260)) == ["freshness_sold"]
    load(1, 50, "refunds")
    with pytest.raises(dq.SuiteError, match="give `dataset`, as one of 'refunds', 'sales'"):
        dq.suggest(day_of_sales(5, 260), history=history)
    with pytest.raises(dq.SuiteError, match="1 accepted runs of 'refunds'"):
        dq.suggest(day_of_sales(5, 260), history=history, dataset="refunds")


def test_the_days_of_a_table_give_warnings_on_volume_and_freshness():
    data = pd.concat([day_of_sales(day, 200) for day in range(1, 11)])
    suite = dq.suggest(data, now=morning_after(10))
    results = dq.check(day_of_sales(10, 90), suite, now=morning_after(20)).results
    assert {r.name: r.severity for r in results if r.status == "fail"} == {
        "row_count": "warn",
        "freshness_sold": "warn",
    }
