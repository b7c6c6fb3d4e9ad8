"""The base install, outside the checkout, with the oldest version of each direct dependency.

`make test-oldest` runs the other tests on those versions, and on the oldest extras.
"""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT

pytestmark = pytest.mark.slow

UV = Path(sys.executable).with_name("uv")
EXAMPLES = ROOT / "docs/examples"
PROBE = """
import importlib.util, sys
import dq_ops, airflow_provider
assert not {"duckdb", "pandas", "pyarrow", "pydantic"} & set(sys.modules)
assert not any(map(importlib.util.find_spec, ["pyspark", "airflow", "dagster", "psycopg"]))
assert importlib.util.find_spec("dagster_integration")
import pandas
assert pandas.__version__.startswith("2.2.")
"""


def indirect_pins():
    """Less those that the version of a direct dependency decides."""
    direct = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    free = {"numpy", "pydantic-core", *(re.split(r"[<>=]", each)[0].replace(".", "-") for each in direct)}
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


def test_frames_on_pandas_2(run):
    done = run("pytest", "--noconftest", "-p", "no:cacheprovider", ROOT / "tests/backends/local/test_frames.py")
    assert done.returncode == 0, done.stdout[-3000:]
