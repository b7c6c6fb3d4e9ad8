"""What users' type checkers make of the public API, with no plugin and none of our settings."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from support.manual import PAGES, blocks, stands_alone

BIN = Path(sys.executable).parent
# What the pages take for granted.
GIVEN = """\
from typing import Any
import dq_ops as dq
DATABASE_URL: str = ""
nightly_id: str = ""
orders: Any = None
stream: Any = None
"""
RIGHT = """\
from datetime import date, timedelta
from typing import assert_type
import dq_ops as dq

class MultipleOf(dq.RowRule):
    step: int

    def good(self, column: dq.Column) -> dq.Expr:
        return (column.number % self.step).eq(0)

suite = dq.Suite(
    key="id",
    columns={"due": {"type": "date", "format": "%d/%m/%Y"}},
    csv={"delimiter": ";"},
    missing_values=-999,
    rules=[
        {"rule": "not_null", "column": "id"},
        dq.Unique(columns=["id", "day"], severity="warn"),
        dq.InRange(column="day", min="2026-01-01", max=date(2027, 1, 1), group_by="country"),
        dq.InSet(column="status", values={"open", "shipped"}),
        dq.NotInSet(columns=("a", "b"), values=[[1, "x"]]),
        dq.Freshness(column="day", max_age="6h"),
        dq.Sequential(column="day", step="1d"),
        dq.Reconcile(metric={"rule": "row_count"}, ref="source", as_="difference", max=0),
        dq.JsonSchema(column="extra", schema={"type": "object"}),
        MultipleOf(column="id", step=2, max_failed=1),
    ],
)
dq.Waiver(rule="unique_id", reason="known", by="me", expires="2026-02-01")
assert_type(suite.rules[0], dq.Rule)
assert_type(suite.rules[0].columns, tuple[str, ...])
assert_type(dq.Freshness(column="day", max_age="6h").max_age, timedelta)
assert_type(dq.check("orders.csv", suite), dq.Report)
"""
# Errors inside an installed package are not shown to its users. Skipping big libraries saves time.
MYPY_SETTINGS = """\
[mypy]
follow_imports = silent
[mypy-pyarrow.*,pyspark.*,sqlglot.*,sqlalchemy.*,duckdb.*,openlineage.*,rich.*,jinja2.*,matplotlib.*,scipy.*]
follow_imports = skip
ignore_missing_imports = true
"""
MISTAKES = [
    'dq.NotNul(column="id")',
    'dq.NotNull(colum="id")',
    'dq.NotNull(column="id", severity="warning")',
    'dq.InSet(column="status")',
    'dq.InRange(column="total", min=[0])',
    'dq.Suite(rules=[], time_zone="UTC")',
    'dq.check("orders.csv", "orders.yml", partiton="2026-01-05")',
    'MultipleOf(column="id", step="two")',
    'dq.Expr("lenght", INTEGER)',
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for page in PAGES:
        if stands_alone(page):  # scripts and tests, with no annotations
            continue
        plain = [block for block in blocks(page) if not block.needs and not block.file]
        if examples := [block.text for block in plain if block.language == "python"]:
            (folder / f"page_{page.stem.replace('-', '_')}.py").write_text(GIVEN + "".join(examples))
    (folder / "right.py").write_text(RIGHT)
    head = "import dq_ops as dq; from dq_ops.sql.types import INTEGER; from right import MultipleOf"
    (folder / "wrong.py").write_text("\n".join([head, *MISTAKES]))
    return folder


def mypy(folder):
    (folder / "mypy.ini").write_text(MYPY_SETTINGS)
    command = [BIN / "mypy", "--strict", "--config-file=mypy.ini", "--output=json", "."]
    command.append(f"--cache-dir={ROOT / '.mypy_cache/users'}")
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    found = map(json.loads, printed.splitlines())
    return [(each["file"], each["line"], each["message"]) for each in found if each["severity"] == "error"]


def pyright(folder):
    """With --outputjson it does not look for a newer version of itself."""
    command = [BIN / "pyright", "--outputjson", "--pythonpath", sys.executable, "."]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    found = [each for each in json.loads(printed)["generalDiagnostics"] if each["severity"] == "error"]
    return [(Path(each["file"]).name, each["range"]["start"]["line"] + 1, each["message"]) for each in found]


@pytest.mark.parametrize("checker", [mypy, pyright])
@pytest.mark.slow
def test_checkers_accept_the_docs_and_catch_mistakes(checker, programs):
    errors = checker(programs)
    assert [error for error in errors if error[0] != "wrong.py"] == []
    lines = (programs / "wrong.py").read_text().splitlines()
    assert {lines[line - 1] for _, line, _ in errors} == set(MISTAKES)


@pytest.mark.parametrize("package", ["dq_ops", "airflow_provider", "dagster_integration"])
def test_each_package_says_that_it_is_typed(package):
    assert (ROOT / package / "py.typed").exists()


def test_the_typed_keywords_are_current():
    source = subprocess.check_output([sys.executable, ROOT / "scripts/keywords.py"], text=True)
    formatter = [BIN / "ruff", "format", "--stdin-filename", "dq_ops/keywords.py"]
    formatted = subprocess.check_output(formatter, input=source, cwd=ROOT, text=True)
    assert (ROOT / "dq_ops/keywords.py").read_text() == formatted, "run `make generated`"


def test_every_built_in_rule_is_a_public_name():
    """Editors complete the names that this stub lists."""
    from dq_ops.rules.base import RULES

    listed = re.findall(r" as (\w+)", (ROOT / "dq_ops/__init__.pyi").read_text())
    assert {cls.__name__ for name, cls in RULES.items() if "." not in name} <= set(listed)
