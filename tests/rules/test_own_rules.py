"""Users' own rules and assertions."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dq_ops as dq

PLUGIN = """
import dq_ops as dq

class Even(dq.RowRule):
    def good(self, column):
        return (column.number % 2).eq(0)
"""


@dq.register("acme.multiple_of")
class MultipleOf(dq.RowRule):
    step: int

    def good(self, column):
        return (column.number % self.step).eq(0)


@dq.register("acme.negative_share")
class NegativeShare(dq.MetricRule):
    def metric(self, table, column):
        return dq.Metric(table.count(column.number < 0), per=table.count(~column.missing))


def test_own_rules_run_on_every_engine(engine):
    data = engine.load({"x": [3, 4, -6, None], "g": ["a", "a", "b", "b"]})
    rules = [
        {"rule": "acme.multiple_of", "column": "x", "step": 3},
        {"rule": "acme.negative_share", "column": "x", "max": 0.5, "group_by": "g"},
        dq.Sum(column="x", assertion=lambda total: total % 2 == 1),
        dq.Sum(column="x", assertion=lambda total: total > 0, group_by="g"),
    ]
    multiple, share, odd, positive, _ = dq.check(data, rules).results
    assert (multiple.name, multiple.failed, multiple.samples) == ("acme_multiple_of_x", 1, [{"x": 4}])
    assert [(group.group, group.value) for group in share.groups] == [({"g": "b"}, 1)]
    assert (odd.status, positive.status, positive.groups[0].group) == ("pass", "fail", {"g": "b"})


def test_a_mistake_in_own_code_is_an_error_and_never_a_pass():
    class WrongEquals(dq.RowRule):
        def good(self, column):
            return column.number != 0

    class WrongAnd(dq.RowRule):
        def good(self, column):
            return 0 < column.number < 9

    rules = [WrongEquals(column="x"), WrongAnd(column="x"), dq.Mean(column="x", assertion=lambda _: int("CANARY"))]
    report = dq.check(pd.DataFrame({"x": [0]}), [*rules, dq.NotNull(column="x")])
    assert [result.status for result in report.results] == ["error", "error", "error", "pass", "pass"]
    assert "a.eq(b)" in report.results[0].message
    assert "use &, | and ~" in report.results[1].message
    assert "CANARY" not in report.to_json()


@pytest.mark.parametrize("debug", ["", "1"])
def test_a_bug_shows_its_traceback_only_when_debugging(debug, monkeypatch, capsys):
    class Buggy(dq.RowRule):
        def good(self, column):
            return column.number > int("CANARY")

    monkeypatch.setenv("DQ_OPS_DEBUG", debug)
    report = dq.check(pd.DataFrame({"x": ["1"]}), [Buggy(column="x"), dq.NotNull(column="x")])
    assert [result.status for result in report.results] == ["error", "pass", "pass"]
    assert "CANARY" not in report.to_json()
    printed = capsys.readouterr().err
    assert printed.count('return column.number > int("CANARY")') == int(bool(debug))
    assert ("CANARY" in printed) == bool(debug)


def test_an_own_rule_cannot_take_a_built_in_name():
    with pytest.raises(ValueError, match="dotted name"):
        dq.register("not_null")(MultipleOf)


@pytest.mark.slow
def test_an_entry_point_is_found_without_an_import(tmp_path):
    files = {
        "acme_rules.py": PLUGIN,
        "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1\n",
        "acme-1.dist-info/entry_points.txt": "[dq_ops.rules]\nacme.even = acme_rules:Even\n",
        "suite.yml": "rules: [{rule: acme.even, column: x}]",
        "data.csv": "x\n2\n3\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [Path(sys.executable).with_name("dq-ops"), "check", "data.csv", "--suite", "suite.yml"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": "."}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "1 of 2 rows failed" in done.stdout
