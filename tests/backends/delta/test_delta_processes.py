"""Real kills, races and forks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def run_workers(folder, *arguments):
    script = Path(__file__).with_name("workers.py")
    done = subprocess.run([sys.executable, script, *arguments], cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


def test_a_kill_leaves_the_old_rows_or_the_new_and_a_rerun_doubles_nothing(tmp_path):
    run_workers(tmp_path, "kills", os.environ.get("DQ_TEST_KILLS", "6"))


def test_racing_writers_lose_and_double_nothing_and_a_fork_after_use_is_explained(tmp_path):
    run_workers(tmp_path, "races")
