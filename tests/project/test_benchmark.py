"""The benchmark's harness, on a thousand flights and with no peers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def benchmarks(tmp_path):
    """A copy, so that its files are written beside it."""
    return shutil.copytree(Path(__file__).parents[2] / "benchmarks", tmp_path / "benchmarks")


def publish_flights(benchmarks):
    arguments = "polars --tables flights --inputs publish --scale 0 --rounds 1 --skip pandera_polars dataframely"
    return subprocess.run([sys.executable, benchmarks / "run.py", *arguments.split()], capture_output=True, text=True)


def test_it_prints_a_row_for_the_input_and_table(benchmarks):
    finished = publish_flights(benchmarks)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.splitlines()[-1].startswith("| Publishing CSV as Parquet | flights | 1,000 |")


def test_a_count_that_differs_from_the_sql_stops_it(benchmarks):
    sql = benchmarks / "suites/flights.sql"
    sql.write_text(sql.read_text().replace("count(*) - count(carrier)", "7"))
    finished = publish_flights(benchmarks)
    assert finished.returncode == 1
    assert "gives 0 for not_null_carrier, and the hand-written SQL 7" in finished.stderr
