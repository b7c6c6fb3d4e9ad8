"""The examples in the docs run, on the data in docs/examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from support import ROOT, to_postgres

import dq_ops as dq
from dq_ops.reporters.reference import described, reference
from dq_ops.rules.base import RULES

EXAMPLES = ROOT / "docs/examples"
OPTIONS = {
    "refs": {"customers": EXAMPLES / "customers.csv", "source": EXAMPLES / "orders.csv"},
    "params": {"country": "NO"},
    "now": "2026-01-06",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def example_table(name):
    return pa.Table.from_pandas(
        pd.read_csv(EXAMPLES / f"{name}.csv", dtype=object, keep_default_na=False, na_values=[""])
    )


@pytest.fixture(scope="module")
def database(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        for name in ("orders", "customers"):
            loaded = to_postgres(example_table(name), postgres).table
            connection.execute(f"DROP TABLE IF EXISTS {name}; ALTER TABLE {loaded} RENAME TO {name}")
    return postgres


@pytest.mark.parametrize(
    "page", ["suites", "sql", "data", "publishing", "reports", "history", "incremental", "resemblance"]
)
def test_a_page(page, tmp_path, monkeypatch, database):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dq_ops.rules.base.RULES", dict(RULES))
    path, names = f"docs/{page}.md", {"DATABASE_URL": database}
    environment = os.environ | names | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for text in blocks(path, "yaml"):
        Path("example.yml").write_text(text)
        assert not dq.check("orders.csv", "example.yml", history="example.db", **OPTIONS).problems()
    for code in blocks(path, "python"):
        exec(code, names)
    for script in blocks(path, "sh"):
        done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_rule_reference_is_current():
    built_in = {name: cls for name, cls in RULES.items() if "." not in name}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dq_ops.reporters.reference.RULES", built_in)
        assert (ROOT / "docs/rules.md").read_text() == reference(), "run `make docs`"


def test_every_rule_has_an_example_that_passes(engine, tmp_path):
    examples = [described(cls)[1] for name, cls in RULES.items() if "." not in name]
    (path := tmp_path / "all.yml").write_text("rules:\n" + "".join(f"- {example}\n" for example in examples))
    report = dq.check(engine.load(example_table("orders")), path, history=tmp_path / "history.db", **OPTIONS)
    assert [result.rule for result in report.results[:-1]] == [name for name in RULES if "." not in name]
    waiting = [result for result in report.results if "earlier runs" in result.message]
    assert [result.explain() for result in report.results if result.status != "pass" and result not in waiting] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                f"{page.name}: {anchor}"
            )


def test_the_readme_blocks_a_load(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    (script,), (shown,) = blocks("README.md", "sh"), blocks("README.md", "text")
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert [line.rstrip() for line in done.stdout.splitlines()[:-2]] == shown.splitlines()
