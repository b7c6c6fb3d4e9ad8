"""Real kills, races and forks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.lakes import LAKES

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("format", LAKES)]


def run_workers(folder, *arguments):
    command = [sys.executable, Path(__file__).with_name("workers.py"), *arguments]
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


def test_a_kill_leaves_the_old_rows_or_the_new_and_a_rerun_doubles_nothing(tmp_path, format):
    run_workers(tmp_path, format, "kills", os.environ.get("DQ_TEST_KILLS", "6"))


def test_racing_writers_lose_and_double_nothing_and_a_fork_after_use_works_or_is_explained(tmp_path, format):
    run_workers(tmp_path, format, "races")
