"""The quicker ways that large tables take give the answers of the plain way."""

import itertools
import random
import re
from collections import Counter
from decimal import Decimal

import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from support.cases import CASES, run_case
from support.random_suites import draw

import dq_ops as dq
from dq_ops.backends import in_memory
from dq_ops.backends.local import collectors, duplicates, shelf
from dq_ops.backends.local.engine import LocalEngine
from dq_ops.backends.local.kernels import matching, vector
from dq_ops.backends.postgresql import engine as postgresql


@pytest.fixture(params=["few distinct values", "few distinct shapes", "SQL alone"])
def as_if_large(request, monkeypatch):
    """Pieces of a few rows, which go the ways that large ones do."""
    monkeypatch.setattr(in_memory, "BATCH", 4 if request.param == "few distinct values" else 7)
    monkeypatch.setattr(shelf, "IN_MEMORY", 100)
    monkeypatch.setattr(duplicates, "SORTED_AT_ONCE", 20)
    monkeypatch.setattr(vector, "has_repeats", lambda values: request.param == "few distinct values")
    monkeypatch.setattr(matching, "_has_few_shapes", lambda texts, stand_ins: request.param == "few distinct shapes")
    if request.param == "SQL alone":
        monkeypatch.setattr(LocalEngine, "answer", lambda *_: {})


@pytest.mark.slow
def test_every_case_on_a_large_frame(as_if_large, engines):
    for case in CASES.values():
        run_case(case, engines("pandas"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_a_large_frame_agrees_with_the_oracle(as_if_large, engines, seed):
    table, ref, suite, wanted, reasons = draw(f"large-{seed}")
    _, bad, report = dq.split(engines("pandas").load(table), suite, refs={"other": ref})
    assert [
        {key: getattr(r, key) for key in fields} for r, fields in zip(report.results, wanted, strict=False)
    ] == wanted
    assert dict(zip(bad["id"], bad["dq_failed_rules"], strict=True)) == reasons


LAYOUTS = {
    "one block": lambda texts: pa.array(texts),
    "slices": lambda texts: pa.chunked_array([(a := pa.array(["é", *texts], pa.large_string()))[1:9], a[9:9], a[9:]]),
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "categories": lambda texts: pa.chunked_array(pa.array(t).dictionary_encode() for t in (texts[:50], texts[50:])),
}
PATTERNS = ["[a-c]+", "[a-c]*", r"[\d ]{2,3}", r"\w?", "(?i)[a-c]+", "[^a]+", "[a-é]+", "[ab]+?", r"\S+", r"[\n\0a]+"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("letters", "longest"), [("abcA 1\n\0", 9), ("abé😀1", 9), ("aé1", 2)])
@pytest.mark.slow
def test_text_rules_on_many_rows(layout, letters, longest):
    rng = random.Random(letters + layout)
    pool = [None, *("".join(rng.choices(letters, k=rng.randint(0, longest))) for _ in range(40_000))]
    texts = (pool * 3)[:100_007]
    patterns = rng.sample(PATTERNS, 3)  # all together would tell every character from every other
    rules = [dq.Matches(name=f"p{n}", column="x", pattern=pattern) for n, pattern in enumerate(patterns)]
    rules += [dq.Length(column="x", min=1, max=3), dq.NotNull(column="x")]
    report = dq.check(pa.table({"x": LAYOUTS[layout](texts)}), rules)

    counts = Counter(texts)
    missing = counts.pop(None)
    tests = [*(re.compile(pattern, re.ASCII).fullmatch for pattern in patterns), lambda text: 1 <= len(text) <= 3]
    failed = [sum(count for text, count in counts.items() if not test(text)) for test in tests]
    assert [result.failed for result in report.results[:-1]] == [*failed, missing]


@pytest.mark.parametrize("pattern", [*PATTERNS, ".*", "a.c|1+", "(?s).{2}", "(?i)[^B]A?", r"\W+"])
def test_a_pattern_cannot_tell_a_text_from_its_shape(monkeypatch, pattern):
    monkeypatch.setattr(matching, "_has_few_shapes", lambda texts, stand_ins: True)
    texts = ["".join(each) for size in range(4) for each in itertools.product("abcAB1 2\n-é", repeat=size)]
    suite = {"missing_values": ["ab", "B"], "rules": [{"rule": "matches", "column": "x", "pattern": pattern}]}
    failing = [text for text in texts if text not in ("ab", "B") and not re.fullmatch(pattern, text, re.ASCII)]
    assert dq.split(pd.DataFrame({"x": texts}), suite)[1]["x"].tolist() == failing


KEYS = {
    "a": [0.0, -0.0, None, None, 0.1 + 0.2, 0.1 + 0.2, 0.3, None],
    "b": ["", "", "{", "{", 'x",', 'x",', 'x",', None],
}


@pytest.mark.parametrize("room", [0, 100], ids=["too many to hold", "few"])
def test_repeated_keys(engine, monkeypatch, room):
    monkeypatch.setattr(duplicates, "MOST_SUSPECTS", room)
    monkeypatch.setattr(postgresql, "MOST_KEPT", room)
    report = dq.check(engine.load(KEYS), [dq.Unique(columns=["a", "b"])])
    assert (report.results[0].evaluated, report.results[0].failed, report.bad_row_count) == (7, 6, 6)


def test_keys_whose_hashes_collide_are_not_duplicates(monkeypatch):
    monkeypatch.setattr(duplicates, "hashes_of", lambda keys, size: keys[0].rows(size).to_numpy().view("u8") % 3)
    assert dq.check(pd.DataFrame({"x": [*range(20), 4]}), [dq.Unique(column="x")]).results[0].failed == 2


@pytest.mark.parametrize("seed", range(6))
def test_keys_of_any_type_repeat_across_pieces(as_if_large, monkeypatch, seed):
    monkeypatch.setattr(collectors, "MOST_GROUPS", 5 if seed % 2 else 1000)
    rng = random.Random(seed)
    pools = {
        "text": ["", "a", "a\0", "é" * 4, "é" * 4 + "a", "x" * 300, "x" * 300 + "y", "x" * 300 + "z"],
        "real": [0.0, -0.0, 0.1, 1e300],
        "exact": [Decimal(2**64), Decimal(0), Decimal(-1)],
        "long": [0, 1, -(2**63)],
        "flag": [True, False],
        "bytes": [b"", b"\0", b"\xff" * 9],
    }
    names = rng.sample(list(pools), 2)
    rows = [tuple(rng.choice([None, *pools[name]]) for name in names) for _ in range(30)]
    data = pa.table({"n": range(30)} | dict(zip(names, zip(*rows, strict=True), strict=True)))
    rules = [dq.Unique(columns=names, where="n % 5 > 0"), dq.DistinctCount(columns=names, min=0)]
    _, bad, report = dq.split(data, rules)

    counts = Counter(row for n, row in enumerate(rows) if n % 5 and row != (None, None))
    assert bad["n"].to_pylist() == [n for n, row in enumerate(rows) if n % 5 and counts[row] > 1]
    assert report.results[0].failed == len(bad)
    assert report.results[1].value == len(set(rows) - {(None, None)})


def test_repeated_keys_whatever_the_sessions_settings(engines, postgres):
    table = engines("postgresql").load(KEYS).table
    with psycopg.connect(postgres, options="-c extra_float_digits=-3 -c array_nulls=off") as connection:
        report = dq.check(dq.SqlTable(table, connection), [dq.Unique(column="a"), dq.Unique(columns=["a", "b"])])
    assert [result.failed for result in report.results[:2]] == [4, 6]


def test_no_key_stays_in_the_callers_transaction(engines, postgres):
    table = engines("postgresql").load({"x": ["CANARY", "CANARY"]}).table
    with psycopg.connect(postgres) as connection:
        connection.execute("SELECT 1")
        data, bad = dq.SqlTable(table, connection), dq.SqlTable(f"{table}_bad", connection)
        assert dq.publish(data, [dq.Unique(column="x")], bad_to=bad).bad_row_count == 2
        kept = "SELECT current_setting('dq_ops.kept0'), current_setting('dq_ops.kept1')"
        assert connection.execute(kept).fetchall() == [("", "")]


def test_several_planners_read_one_large_frame(as_if_large):
    cells = dq.scan(pd.DataFrame({"city": [*["Oslo", "Bergen", "Tromso"] * 50, "OSLO"]})).cells()
    assert set(cells["row"]) == {150}


@pytest.mark.parametrize("name", ["spark", "postgresql"])
def test_samples_of_common_and_late_and_rare_failures(name, engines):
    data = engines(name).load({"x": list(range(3000))})
    rules = [dq.InRange(name="early", column="x", min=2000), dq.InRange(name="late", column="x", lt=2800)]
    early, late, rare, _ = dq.check(data, [*rules, dq.NotInSet(column="x", values=[2500])]).results
    assert [sample["x"] < 2000 for sample in early.samples] == [True] * 5
    assert [sample["x"] >= 2800 for sample in late.samples] == [True] * 5
    assert rare.samples == [{"x": 2500}]
