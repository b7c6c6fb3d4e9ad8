"""The base install, from a wheel, outside the checkout."""

import subprocess
import sys
from pathlib import Path

from support import ROOT

UV = Path(sys.executable).with_name("uv")
PROBE = """
import importlib.util, sys
import dq_ops, airflow_provider
assert not {"duckdb", "pandas", "pyarrow", "pydantic"} & set(sys.modules)
assert not any(map(importlib.util.find_spec, ["pyspark", "airflow", "dagster", "psycopg"]))
assert importlib.util.find_spec("dagster_integration")
"""


def test_a_wheel_installs_and_runs(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert run(UV, "build", "--wheel", "--out-dir", "dist", ROOT).returncode == 0
    assert run(UV, "venv", "--python", sys.executable, "env").returncode == 0
    wheel = next(tmp_path.glob("dist/*.whl"))
    assert run(UV, "pip", "install", "--python", "env", "-c", ROOT / "constraints.txt", wheel).returncode == 0

    assert run(tmp_path / "env/bin/python", "-c", PROBE).stderr == ""
    check = [
        tmp_path / "env/bin/dq-ops",
        "check",
        ROOT / "docs/examples/orders.csv",
        "-s",
        ROOT / "docs/examples/orders.yml",
    ]
    assert run(*check).returncode == 0
    on_spark = run(*check, "--engine", "spark")
    assert (on_spark.returncode, "`spark` extra" in on_spark.stderr) == (2, True)
