"""The base install, outside the checkout, with the oldest version of each direct dependency.

`make test-oldest` runs the other tests on those versions, and on the oldest extras.
"""

import ast
import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import fastavro
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

pytestmark = pytest.mark.slow

UV = Path(sys.executable).with_name("uv")
EXAMPLES = ROOT / "docs/examples"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGES = {"dq_ops", "airflow_provider", "dagster_integration"}
PROBE = """
import importlib.util, sys
import dq_ops, airflow_provider
assert not {"duckdb", "pandas", "pyarrow", "pydantic"} & set(sys.modules)
assert not any(map(importlib.util.find_spec, ["pyspark", "airflow", "dagster", "psycopg", "scipy"]))
assert importlib.util.find_spec("dagster_integration")
import pandas
assert pandas.__version__.startswith("2.2.")
"""


def name_of(requirement):
    return canonicalize_name(Requirement(requirement).name)


def indirect_pins():
    """The pins of everything but our own dependencies."""
    free = set(map(name_of, PROJECT["dependencies"]))
    return [pin for pin in (ROOT / "constraints.txt").read_text().splitlines() if pin.partition("==")[0] not in free]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program of a new environment, into which the wheel is installed."""
    folder = tmp_path_factory.mktemp("install")

    def in_folder(program, *args):
        return subprocess.run([folder / "env/bin" / program, *args], cwd=folder, capture_output=True, text=True)

    in_folder(UV, "build", "--wheel", "--out-dir", "dist", ROOT).check_returncode()
    in_folder(UV, "venv", "--python", sys.executable, "env").check_returncode()
    (folder / "pins.txt").write_text("\n".join(indirect_pins()))
    pins = ["--constraints", "pins.txt", "--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", "pytest"]
    in_folder(UV, "pip", "install", "--python", "env", *pins, *folder.glob("dist/*.whl")).check_returncode()
    return in_folder


def test_the_wheel_runs_with_no_extra(run, tmp_path, monkeypatch):
    assert run("python", "-c", PROBE).stderr == ""
    check = ["check", EXAMPLES / "orders.csv", "--suite", EXAMPLES / "orders.yml"]
    monkeypatch.setenv("OPENLINEAGE_CONFIG", str(config := tmp_path / "openlineage.yml"))
    config.write_text(f"transport: {{type: file, log_file_path: {tmp_path}/events, append: true}}")
    stores = ["--history", tmp_path / "history.db", "--report-to", tmp_path / "report.html"]
    assert run("dq-ops", *check, *stores).returncode == 0
    assert "total_adds_up" in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "events").read_text().splitlines()[-1])["eventType"] == "COMPLETE"
    on_spark = run("dq-ops", *check, "--engine", "spark")
    assert (on_spark.returncode, "`spark` extra" in on_spark.stderr) == (2, True)


def test_holt_winters_blocks_the_first_run_without_its_extra(run, tmp_path):
    def check(strategy):
        suite = tmp_path / "orders.yml"
        suite.write_text(f"name: orders\nrules: [{{rule: anomaly, metric: {{rule: row_count}}, strategy: {strategy}}}]")
        return run("dq-ops", "check", EXAMPLES / "orders.csv", "--suite", suite, "--history", tmp_path / "history.db")

    refused = check("holt_winters")
    assert refused.returncode == 2
    assert "`holt-winters`" in refused.stderr
    assert check("robust").returncode == 0


@pytest.mark.parametrize("codec", ["snappy", "zstandard"])
def test_avro_codecs_need_no_extra(run, tmp_path, codec):
    schema = {"type": "record", "name": "order", "fields": [{"name": "id", "type": "long"}]}
    with (tmp_path / "orders.avro").open("wb") as file:
        fastavro.writer(file, schema, [{"id": 1}, {"id": 2}], codec)
    (tmp_path / "orders.yml").write_text("name: orders\nrules: [{rule: row_count, min: 2, max: 2}]")
    done = run("dq-ops", "check", tmp_path / "orders.avro", "--suite", tmp_path / "orders.yml")
    assert done.returncode == 0, done.stderr


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    requirements = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    declared = set(map(name_of, requirements))
    sources = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    libraries = set(chain.from_iterable(map(imported_by, sources))) - PACKAGES - sys.stdlib_module_names
    providers = packages_distributions()
    undeclared = {library for library in libraries if declared.isdisjoint(map(name_of, providers[library]))}
    assert undeclared == {"polars"}  # imported only to read a frame that the caller made with it


def test_frames_on_pandas_2(run):
    done = run("pytest", "--noconftest", "-p", "no:cacheprovider", ROOT / "tests/backends/local/test_frames.py")
    assert done.returncode == 0, done.stdout[-3000:]
