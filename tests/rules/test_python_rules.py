"""Rules in Python give the same verdicts, and get the same arrays, on every engine."""

import logging
import subprocess
import sys
import threading
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import frame, write

import dq_ops as dq
from dq_ops.backends import fetched_calls
from dq_ops.rules.base import RULES

CODES = {"id": [1, 2, 3, 4, 5, 6], "code": ["18", "19", None, "26", "19", "n/a"], "digits": [2, 2, 2, 3, None, 3]}
CHECKSUM = {"rule": "acme.luhn", "column": "code", "missing_values": ["n/a"]}
SECRET = "CANARY-CELL"
PLUGIN = """
import dq_ops as dq

def is_long(text):
    return len(text) > 1

@dq.python_rule("acme.long")
def long(values):
    '''The text is long.'''
    return [is_long(text) for text in values.to_pylist()]
"""


@pytest.fixture(params=["pandas", "file", "spark", "postgresql", "trino"])
def engine(request, engines):
    return engines(request.param)


@pytest.fixture(autouse=True)
def own_rules():
    """Other tests list the catalogue."""
    before = dict(RULES)

    @dq.python_rule("acme.luhn")
    def luhn(codes):
        doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
        return [(doubled[int(code[0])] + int(code[1])) % 10 == 0 for code in codes.to_pylist()]

    yield
    RULES.clear()
    RULES.update(before)


def rule(name, function, **keys):
    return dq.python_rule(f"acme.{name}")(function)(name=name, **keys)


def counts(report):
    return {result.name: (result.status, result.evaluated, result.failed) for result in report.results[:-1]}


def test_verdicts(engine):
    rules = [
        {**CHECKSUM, "name": "all"},
        {**CHECKSUM, "name": "tolerant", "max_failed": 2},
        {"rule": "acme.luhn", "column": "code", "name": "selected", "where": "id IN (1, 4)"},
        rule("pairs", lambda code, digits: pc.equal(pc.utf8_length(code), digits), columns=["code", "digits"]),
        rule("unknown", lambda ids: [None if id > 4 else True for id in ids.to_pylist()], column="id"),
        rule("none", lambda ids: 1 / 0, column="id", where="id > 9"),
        rule("grouped", lambda ids: ids.to_numpy() < 6, column="id", group_by="digits"),
        rule("items", lambda tags: pc.equal(tags, "a"), column="tags[*]"),
    ]
    tags = [["a"], ["a", "b"], None, [], ["a", None], ["a"]]
    report = dq.check(engine.load(pa.table({**CODES, "tags": tags})), {"key": "id", "rules": rules})
    assert counts(report) == {
        "all": ("fail", 4, 2),
        "tolerant": ("pass", 4, 2),
        "selected": ("pass", 2, 0),
        "pairs": ("fail", 4, 1),
        "unknown": ("fail", 6, 2),
        "none": ("skip", 0, 0),
        "grouped": ("fail", 6, 1),
        "items": ("fail", 5, 1),
    }
    assert sorted(sample["id"] for sample in report.results[0].samples) == [2, 5]
    assert report.bad_row_count == 4


def test_every_engine_gives_the_same_arrays(engine):
    moment = datetime(2026, 7, 1, 12, 0, 0, 5)
    stored_and_given = {
        "text": ("é'{😀}", pa.string(), pa.string()),
        "big": (2**62 + 1, pa.int64(), pa.int64()),
        "small": (7, pa.int32(), pa.int64()),
        "real": (0.1, pa.float64(), pa.float64()),
        "single": (0.5, pa.float32(), pa.float64()),
        "money": (Decimal("1.25"), pa.decimal128(10, 2), pa.decimal128(38, 18)),
        "flag": (False, pa.bool_(), pa.bool_()),
        "day": (date(1969, 12, 31), pa.date32(), pa.date32()),
        "instant": (moment.replace(tzinfo=UTC), pa.timestamp("us", "UTC"), pa.timestamp("us", "Europe/Berlin")),
    }
    table = {name: pa.array([value, None], stored) for name, (value, stored, _) in stored_and_given.items()}
    wanted = {name: pa.array([value], given) for name, (value, _, given) in stored_and_given.items()}
    table |= {"wall": pa.array([moment + timedelta(hours=2), None]), "written": ["007", "seven"]}
    wanted |= {"wall": wanted["instant"], "written": pa.array([7])}

    def equals(expected):
        return lambda values: [values.equals(expected)]

    rules = [rule(name, equals(expected), column=name) for name, expected in wanted.items()]
    suite = {"timezone": "Europe/Berlin", "columns": {"written": {"type": "integer"}}, "rules": rules}
    report = dq.check(engine.load(pa.table(table)), suite)
    unreadable = dict.fromkeys(["written", "parses_as_written_integer"], ("fail", 2, 1))
    assert counts(report) == dict.fromkeys(wanted, ("pass", 1, 0)) | unreadable


def test_rarer_types():
    table = pa.table({"a": [b"\xff"], "b": [time(9)], "c": [timedelta(1)], "d": [[1]], "e": [Decimal(10**30)]})
    rules = [rule(name, equal_to(table[name]), column=name) for name in "abcde"]
    results = dq.check(table, rules).results
    assert [result.status for result in results[:5]] == ["pass", "pass", "pass", "error", "error"]
    assert "a[*]" in results[3].message
    assert "does not fit decimal128(38, 18)" in results[4].message


def equal_to(column):
    return lambda values: [values.equals(column.chunk(0))]


def test_a_fault_is_an_error_of_that_rule_and_shows_no_value(engine, capfd, caplog):
    caplog.set_level(logging.INFO)
    rules = [
        rule("raises", lambda values: [int(value) for value in values.to_pylist()], column="secret"),
        rule("exits", lambda values: sys.exit(values[0].as_py()), column="secret"),
        rule("too_long", lambda values: [True] * (len(values) + 1), column="secret"),
        rule("not_boolean", lambda values: values, column="secret"),
        rule("single", lambda values: True, column="secret"),
        CHECKSUM,
    ]
    report = dq.check(engine.load({"secret": [SECRET, SECRET], "code": ["18", "19"]}), rules)
    assert [result.status for result in report.results[:6]] == [*["error"] * 5, "fail"]
    messages = [result.message for result in report.results]
    assert messages[0].startswith("ValueError at test_python_rules.py, line ")
    assert "one boolean for each value" in messages[2]
    assert "booleans, unlike this" in messages[3]
    assert SECRET not in report.model_dump_json() + "".join(capfd.readouterr()) + caplog.text


@pytest.mark.parametrize("name", ["pandas", "spark", "postgresql"])
def test_it_quarantines(name, engines, tmp_path):
    """The last row would make the function raise, but the suite does not select it."""
    data = engines(name).load(CODES)
    rules = [{"rule": "acme.luhn", "column": "code", "name": "luhn"}]
    suite = {"where": "id < 6", "unselected": "drop", "max_bad_rate": 0.5, "rules": rules}
    dq.publish(data, suite, good_to=str(tmp_path / "good"), bad_to=str(tmp_path / "bad")).raise_if_blocked()
    assert sorted(pq.read_table(tmp_path / "good")["id"].to_pylist()) == [1, 3, 4]
    bad = pq.read_table(tmp_path / "bad").sort_by("id")
    assert bad.select(["id", "dq_failed_rules"]).to_pydict() == {"id": [2, 5], "dq_failed_rules": [["luhn"]] * 2}
    failing = dq.failing_rows(data, suite)
    assert sorted((failing.toPandas() if name == "spark" else failing)["id"]) == [2, 5]


def test_split_and_replay(tmp_path):
    suite = {"max_bad_rate": 0.5, "rules": [CHECKSUM]}
    good, bad, _ = dq.split(frame(**CODES), suite)
    assert (list(good["id"]), list(bad["id"])) == ([1, 3, 4, 6], [2, 5])

    good_to, bad_to = str(tmp_path / "good"), str(tmp_path / "bad")
    dq.publish(frame(**CODES), suite, good_to=good_to, bad_to=bad_to, partition="a").raise_if_blocked()
    dq.replay(suite, bad_from=bad_to, good_to=good_to, partition="a")
    assert len(pq.read_table(good_to)) == 4
    dq.python_rule("acme.luhn")(lambda codes: pc.utf8_is_digit(codes))
    dq.replay(suite, bad_from=bad_to, good_to=good_to, partition="a")
    assert sorted(pq.read_table(good_to)["id"].to_pylist()) == CODES["id"]


@pytest.mark.parametrize("name", ["pandas", "postgresql"])
def test_states_merge_until_the_function_is_edited(name, engines, tmp_path):
    def check(codes, partition):
        data = engines(name).load({"code": codes})
        suite = {"name": "codes", "rules": [{**CHECKSUM, "max_failed": 9}]}
        return dq.check(data, suite, states=str(tmp_path / "states"), partition=partition).results[0]

    check(["18", "19"], "a")
    merged = check(["26", "27", "28"], "b")
    assert (merged.evaluated, merged.failed) == (5, 3)
    dq.python_rule("acme.luhn")(lambda codes: pc.utf8_is_digit(codes))
    assert check(["18"], "c").status == "error"


@pytest.mark.postgresql
def test_a_database_gives_only_so_many_values_and_is_sent_none(engines, scans):
    most = fetched_calls.MOST_VALUES
    data = engines("postgresql").load({"id": range(most + 1), "code": [f"{SECRET}{id}" for id in range(most + 1)]})

    def is_even(codes):
        return [int(code[-1]) % 2 == 0 for code in codes.to_pylist()]

    report = dq.check(data, [rule("all", is_even, column="code"), rule("most", is_even, column="code", where="id > 0")])
    assert counts(report) == {"all": ("error", None, None), "most": ("fail", most, most // 2)}
    assert "at most 50,000 different values" in report.results[0].message
    assert SECRET not in "".join(scans)


def test_in_process_it_sees_no_unused_category_and_is_called_once():
    seen = []

    def note(values):
        seen.extend(values.to_pylist())
        return pc.equal(values, "a")

    data = frame(code=["a", "b", "c"] * 9).astype("category").query("code != 'c'")
    _, bad, _ = dq.split(data, {"max_bad_rate": 1, "rules": [rule("note", note, column="code")]})
    assert (seen, len(bad)) == (["a", "b"], 9)


@pytest.mark.slow
def test_spark_needs_no_module_of_ours_or_of_the_rule_and_keeps_no_function(spark, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path / "only_here.py", PLUGIN)
    write(tmp_path / "library_here.py", "def check(values): return [True] * len(values)")
    import library_here
    import only_here

    lock = threading.Lock()
    rules = [
        only_here.long(column="code"),
        rule("library", library_here.check, column="code"),
        rule("locked", lambda values: lock, column="code"),
    ]
    results = dq.check(spark.createDataFrame([("a",), ("bc",)], "code string"), rules).results
    assert (results[0].evaluated, results[0].failed) == (2, 1)
    assert results[1].message == "Spark's executors lack the module library_here"
    assert "cannot be sent to Spark's executors" in results[2].message
    assert spark.sql("SHOW USER FUNCTIONS LIKE 'dq*'").collect() == []


def test_the_signature_says_how_many_columns():
    with pytest.raises(dq.SuiteError, match="takes 1 column"):
        dq.check(frame(**CODES), [{"rule": "acme.luhn", "columns": ["code", "id"]}])
    with pytest.raises(ValueError, match="dotted name"):
        dq.python_rule("not_null")(lambda values: values)
    with pytest.raises(TypeError, match="give the rule a name"):
        dq.python_rule(lambda values: values)


@pytest.mark.parametrize("way", ["--plugin", "entry point"])
def test_the_command_line_finds_it(way, in_tmp_path):
    write("acme_rules.py", PLUGIN)
    write("codes.csv", "code,n\nab,1\nc,2\n")
    write("suite.yml", "rules: [{rule: acme.long, column: code}]")
    options = ["--plugin", "acme_rules"] if way == "--plugin" else []
    if not options:
        write("acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
        write("acme-1.dist-info/entry_points.txt", "[dq_ops.rules]\nacme.long = acme_rules:long\n")
    command = [Path(sys.executable).with_name("dq-ops"), "check", "codes.csv", "--suite", "suite.yml", *options]
    done = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": "."}, check=False)
    assert done.returncode == 1, done.stderr
    assert "1 of 2 rows failed" in done.stdout
