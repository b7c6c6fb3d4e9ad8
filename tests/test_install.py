"""The base install, outside the checkout, with the oldest pandas that it admits."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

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


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program of a new environment, into which the wheel is installed."""
    folder = tmp_path_factory.mktemp("install")

    def in_folder(program, *args):
        return subprocess.run([folder / "env/bin" / program, *args], cwd=folder, capture_output=True, text=True)

    in_folder(UV, "build", "--wheel", "--out-dir", "dist", ROOT).check_returncode()
    in_folder(UV, "venv", "--python", sys.executable, "env").check_returncode()
    (folder / "pins.txt").write_text((ROOT / "constraints.txt").read_text().replace("\npandas==", "\n# pandas=="))
    pins = ["--constraints", "pins.txt", "pandas==2.2.3", "pytest"]
    in_folder(UV, "pip", "install", "--python", "env", *pins, *folder.glob("dist/*.whl")).check_returncode()
    return in_folder


def test_the_wheel_runs_with_no_extra(run):
    assert run("python", "-c", PROBE).stderr == ""
    check = ["check", EXAMPLES / "orders.csv", "--suite", EXAMPLES / "orders.yml"]
    assert run("dq-ops", *check).returncode == 0
    on_spark = run("dq-ops", *check, "--engine", "spark")
    assert (on_spark.returncode, "`spark` extra" in on_spark.stderr) == (2, True)


def test_frames_on_pandas_2(run):
    done = run("pytest", "--noconftest", "-p", "no:cacheprovider", ROOT / "tests/test_frames.py")
    assert done.returncode == 0, done.stdout[-3000:]
