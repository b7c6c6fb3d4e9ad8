"""`dq-ops conformance`, on a third party's backend. Each of our databases has its own test of all the cases."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from dq_ops.backends import CannotStoreError, registry
from dq_ops.cli import app
from dq_ops.conformance.case import all_cases
from dq_ops.conformance.running import run_cases

SOME = "null"


@pytest.fixture(autouse=True)
def toy(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).with_name("toy_package"))
    registry.backends.cache_clear()
    import toy_backend

    Path("store").mkdir()
    yield toy_backend
    registry.backends.cache_clear()
    assert not list(Path("store").iterdir())


def conformance(*arguments):
    return CliRunner().invoke(app, ["conformance", "toy:store", "--case", SOME, *arguments])


def test_a_sound_backend_agrees():
    wanted = sum(SOME in case.name.lower() for case in all_cases())
    result = conformance()
    assert result.exit_code == 0
    assert result.output.endswith(f"Of {wanted} cases, {wanted} agree.\n")


def test_a_backend_that_loses_a_row_differs_even_where_it_lists_an_exception(toy, monkeypatch):
    load = toy.ToyScratch.load
    monkeypatch.setattr(toy.ToyScratch, "load", lambda self, table: load(self, table[1:]))
    monkeypatch.setattr(toy.ToyScratch, "exceptions", {case.name: "excuse" for case in all_cases()})
    result = conformance("--format", "json")
    assert result.exit_code == 1
    assert "differs" in {case["verdict"] for case in json.loads(result.output)}


def test_an_error_is_excused_only_if_the_backend_lists_it(toy, monkeypatch):
    load = toy.ToyScratch.load
    monkeypatch.setattr(toy.ToyScratch, "load", lambda self, table: load(self, pa.table({"other": [1]})))
    first = next(run_cases("toy:store", SOME))
    assert first.verdict == "differs"
    monkeypatch.setattr(toy.ToyScratch, "exceptions", {first.case: "it has other columns"})
    assert next(run_cases("toy:store", SOME)).verdict == "exception"


def test_a_backend_that_stores_nothing_does_not_pass(toy, monkeypatch):
    def refuse(self, table):
        raise CannotStoreError("it is full")

    monkeypatch.setattr(toy.ToyScratch, "load", refuse)
    assert conformance().exit_code != 0
