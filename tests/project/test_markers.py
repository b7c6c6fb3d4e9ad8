"""Markers follow fixtures and parameters, and a test that reaches a service without its marker fails."""

import subprocess
import sys

import pytest
from support import ROOT

TESTS = """
import os
import pytest

@pytest.fixture(scope="session")
def postgres():
    return "a URL"

def test_by_fixture(postgres):
    pass

@pytest.mark.parametrize("engine", ["pandas", "postgresql"])
def test_by_parameter(engine, request):
    if engine == "postgresql":
        request.getfixturevalue("postgres")

def test_unmarked(request):
    request.getfixturevalue("postgres")

def test_no_java():
    assert not os.path.exists(os.environ["JAVA_HOME"])
"""


@pytest.mark.parametrize(
    ("selected", "outcome"),
    [("postgresql or s3", "2 passed, 3 deselected"), ("not postgresql", "3 passed, 2 deselected, 1 error")],
)
def test_selection_by_marker(selected, outcome, tmp_path, monkeypatch):
    (tmp_path / "test_them.py").write_text(TESTS)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = postgresql")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/support"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("JAVA_HOME")
    command = [sys.executable, "-m", "pytest", "-p", "markers", "-m", selected]
    shown = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert outcome in shown
    assert ("needs @pytest.mark.postgresql" in shown) == ("error" in outcome)
