"""Every example in the README and the docs runs, on the data in docs/examples.

Those that need an orchestrator are in airflow_gates/ and dagster_gates/, in test_the_docs.py.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
import types
import uuid
from pathlib import Path

import pytest
from support import ROOT, query
from support.manual import EXAMPLES, PAGES, blocks, copy_files, example_frame, example_table

import dq_ops as dq
from dq_ops.backends import registry
from dq_ops.reporters.reference import described, reference
from dq_ops.rules import base
from dq_ops.rules.base import RULES

OPTIONS = {
    "refs": {"customers": EXAMPLES / "customers.csv", "source": EXAMPLES / "orders.csv"},
    "params": {"country": "NO"},
    "now": "2026-01-06",
}
RUN_ELSEWHERE = {
    ("README", "sh"): "test_the_readme_blocks_a_load",
    ("rules", "yaml"): "test_every_rule_has_an_example_that_passes",
    ("migrating", "yaml"): "test_migrating.py",
}
OUTPUT = "text"


def runnable(page):
    plain = [block for block in blocks(page) if not block.needs and block.language != OUTPUT]
    return [block for block in plain if (page.stem, block.language) not in RUN_ELSEWHERE]


def shell(script, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path}
    return subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)


class Reader:
    """Follows a page from top to bottom. It has a method for each language of block."""

    def __init__(self, fixture):
        self.fixture, self.variables = fixture, {"DATABASE_URL": fixture("postgres")}
        frame = example_frame()
        self.names = self.variables | {"dq": dq, "frame": frame, "orders": frame, "nightly_id": str(uuid.uuid4())}

    def sh(self, text):
        posts = self.fixture("site").posts
        posts.clear()
        done = shell(text, **self.variables)
        assert done.returncode == 0, done.stdout + done.stderr
        assert posts or "OPENLINEAGE_URL" not in text

    def sql(self, text):
        query(self.variables["DATABASE_URL"], text)

    def python(self, text):
        if "writeStream" in text:
            self.follow_stream(text)
        else:
            exec(text, self.names)

    def follow_stream(self, text):
        spark, here = self.fixture("spark"), Path.cwd()
        schema = ", ".join(f"{name} string" for name in example_frame())
        stream = spark.readStream.csv(f"{here}/orders*.csv", schema, header=True, escape='"')
        exec(text.replace('Location="', f'Location="{here}/'), self.names | {"stream": stream})  # Java stays put
        (running,) = spark.streams.active
        try:
            running.processAllAvailable()
            assert running.recentProgress
        finally:
            running.stop()

    def yaml(self, text):
        if text.startswith("transport:"):
            Path("openlineage.yml").write_text(text)
            dq.check("orders.csv", "orders.yml")
            events = [json.loads(line)["eventType"] for line in Path("lineage.jsonl").read_text().splitlines()]
            assert events == ["START", "COMPLETE"]
            return
        Path("example.yml").write_text(text)
        export = "Orders\nJanuary\n" + example_frame().to_csv(sep=";", index=False).replace(".", ",")
        Path("export.csv").write_text(export)
        data = "export.csv" if text.startswith("csv:") else "orders.csv"
        assert not dq.check(data, "example.yml", history="example.db", **OPTIONS).problems()

    def toml(self, text):
        """Installs the entry point, as a package whose module holds what the page has defined."""
        ((group, points),) = tomllib.loads(text)["project"]["entry-points"].items()
        ((name, target),) = points.items()
        (package := Path("plugin-1.dist-info")).mkdir()
        (package / "METADATA").write_text("Name: plugin\nVersion: 1\n")
        (package / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
        patch = self.fixture("monkeypatch")
        patch.syspath_prepend(Path.cwd())
        patch.setitem(sys.modules, target.partition(":")[0], types.SimpleNamespace(**self.names))
        if group == registry.ENTRY_POINT:
            patch.setattr(registry, "backends", registry.backends.__wrapped__)  # without its cache
            return
        registered = base.RULES.pop(name)
        assert base.rule_class(name) is registered


def page_parameter(page):
    streams = any("writeStream" in block.text for block in runnable(page))
    return pytest.param(page, id=page.stem, marks=[pytest.mark.spark] if streams else [])


@pytest.mark.parametrize("page", [page_parameter(page) for page in PAGES if runnable(page)])
def test_a_page(page, site, request, tmp_path, monkeypatch):
    copy_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dq_ops.rules.base.RULES", dict(RULES))
    reader = Reader(request.getfixturevalue)
    for block in runnable(page):
        print(block)
        getattr(reader, block.language)(block.pointed_at(site.url))


def test_no_block_escapes():
    for page in PAGES:
        assert not re.search(r"^( +```|~~~)", page.read_text(), re.MULTILINE), f"{page.name}: unindented ``` only"


@pytest.mark.slow
def test_the_readme_blocks_a_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, shown, exploring = (block.text for block in blocks(ROOT / "README.md") if block.language in ("sh", OUTPUT))
    done = shell(script)
    assert done.returncode == 1
    assert [line.rstrip() for line in done.stdout.splitlines()[:-2]] == shown.splitlines()
    assert shell(f"set -e\n{exploring}").returncode == 0
    assert dq.check("orders.csv", "first.yml").row_count == 3


def test_the_rule_reference_is_current():
    built_in = {name: cls for name, cls in RULES.items() if "." not in name}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dq_ops.reporters.reference.RULES", built_in)
        assert (ROOT / "docs/reference/rules.md").read_text() == reference(), "run `make docs`"


@pytest.mark.slow
def test_every_rule_has_an_example_that_passes(engine, tmp_path):
    examples = [described(cls)[1] for name, cls in RULES.items() if "." not in name]
    (path := tmp_path / "all.yml").write_text("rules:\n" + "".join(f"- {example}\n" for example in examples))
    report = dq.check(engine.load(example_table("orders")), path, history=tmp_path / "history.db", **OPTIONS)
    assert [result.rule for result in report.results[:-1]] == [name for name in RULES if "." not in name]
    waiting = [result for result in report.results if "earlier runs" in result.message]
    assert [result.explain() for result in report.results if result.status != "pass" and result not in waiting] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                f"{page.name}: {anchor}"
            )
