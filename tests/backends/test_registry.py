"""A backend in a package of its own is checked and published to, with no edit to ours."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import frame, write

import dq_ops as dq
from dq_ops.backends import registry

pytestmark = pytest.mark.usefixtures("in_tmp_path")

PACKAGE = Path(__file__).with_name("toy_package")
SUITE = {"max_bad_rate": 0.5, "rules": [{"rule": "in_range", "name": "positive", "column": "x", "min": 0}]}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    registry.backends.cache_clear()
    yield
    registry.backends.cache_clear()


def stored(folder):
    return [row for file in sorted(Path(folder).iterdir()) for row in pa.ipc.open_stream(file).read_all().to_pylist()]


def test_it_is_published_to_with_its_quarantine():
    report = dq.publish(frame(x=[1, -2, 3]), SUITE, "toy:orders", partition="a")
    assert (stored("orders"), stored("orders_bad")) == (
        [{"x": 1}, {"x": 3}],
        [{"x": -2, "dq_failed_rules": ["positive"]}],
    )
    assert report.outputs["good"] == f"toy:{Path('orders').resolve()}"

    assert dq.publish(frame(x=[-1]), SUITE, "toy:orders", partition="a").blocked
    assert len(stored("orders")) == 2
    dq.publish(frame(x=[5]), SUITE, "toy:orders", partition="a")
    assert (stored("orders"), stored("orders_bad")) == ([{"x": 5}], [])


def test_it_is_checked_split_and_used_as_a_ref():
    dq.publish(frame(x=[1, -2]), [dq.NotNull(column="x")], "toy:orders", partition="a")
    dq.publish(frame(x=[1]), [dq.NotNull(column="x")], "toy:orders", partition="b")

    assert dq.check("toy:orders", [dq.Unique(column="x")]).results[0].failed == 2
    assert [part["x"].tolist() for part in dq.split("toy:orders", SUITE)[:2]] == [[1, 1], [-2]]
    known = [dq.ForeignKey(column="x", ref="orders")]
    assert dq.check(frame(x=[1, 7]), known, refs={"orders": "toy:orders"}).results[0].samples == [{"x": 7}]
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        dq.publish("toy:orders", SUITE, "toy:./orders", partition="c")


@pytest.mark.parametrize("option", ["good_to", "bad_to"])
def test_its_data_is_not_published_over_though_it_names_no_places(option, monkeypatch):
    dq.publish(frame(x=[1]), SUITE, "toy:orders", partition="a")
    monkeypatch.delattr("toy_backend.ToySource.places")
    monkeypatch.delattr("toy_backend.ToyTarget.places")
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        dq.publish("toy:orders", SUITE, partition="a", **{option: "toy:orders"})
    assert stored("orders") == [{"x": 1}]


def test_a_source_gives_some_columns_of_the_rows_that_meet_a_filter():
    dq.publish(frame(x=[1, 2, 3], y=list("abc")), SUITE, "toy:orders")
    source = registry.open_source("toy:orders", None, None)
    assert source.batches([1], pc.field("x") > 1).read_all().to_pydict() == {"y": ["b", "c"]}


@pytest.mark.slow
def test_from_the_command_line():
    write("in.csv", "x\n1\n")
    write("suite.yml", "rules: [{rule: in_range, column: x, min: 0}]")

    def exit_code(*arguments):
        command = [Path(sys.executable).with_name("dq-ops"), "check", *arguments, "--suite", "suite.yml"]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(PACKAGE)}, capture_output=True).returncode

    assert [exit_code("in.csv", "--good-to", "toy:orders"), exit_code("toy:orders")] == [0, 0]
    assert stored("orders") == [{"x": "1"}]


def test_an_engine_that_is_not_there_or_cannot_take_the_data():
    with pytest.raises(dq.SuiteError, match="did you mean 'spark'"):
        dq.check(frame(x=[1]), SUITE, engine="sparc")
    with pytest.raises(dq.SuiteError, match="checked on the engine pandas, not postgresql"):
        dq.check(frame(x=[1]), SUITE, engine="postgresql")
