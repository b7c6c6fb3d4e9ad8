"""Every example in the README and the docs runs, and prints what its page shows.

Fragments for an orchestrator are run in airflow_gates/ and dagster_gates/, in test_the_docs.py.
"""

import io
import json
import os
import re
import subprocess
import sys
import tomllib
import types
import uuid
from contextlib import redirect_stdout
from pathlib import Path
from subprocess import PIPE, STDOUT
from unittest import mock

import pytest
from support import query
from support.manual import (
    EXAMPLES,
    PAGES,
    WEB_HOST,
    blocks,
    copy_files,
    empty_database,
    example_frame,
    example_table,
    name_of,
    shows,
    stands_alone,
    web_site,
)

import dq_ops as dq
from dq_ops.backends import registry
from dq_ops.reporters.reference import described
from dq_ops.rules import base
from dq_ops.rules.base import RULES

OPTIONS = {
    "refs": {"customers": EXAMPLES / "customers.csv", "source": EXAMPLES / "orders.csv"},
    "params": {"country": "NO"},
    "now": "2026-01-06",
}
RUN_ELSEWHERE = {
    ("reference/rules", "yaml"): "test_every_rule_has_an_example_that_passes",
    ("reference/migrating", "yaml"): "test_migrating.py",
}
# So that `cd` and `export` last until the next block, as they do in a terminal.
REMEMBER = """trap 'env -0 > "$SHELL_STATE"' EXIT\n"""
# The marker that a page needs, by what its examples mention.
MARKS = {
    "spark": r"writeStream|pyspark",
    "postgresql": r"DATABASE_URL",
    "s3": r"s3://",
    "airflow": r"(?m)^airflow ",
    "dagster": r"(?m)^(dagster|import dagster|from dagster)",
}


def runnable(page):
    plain = [block for block in blocks(page) if not block.needs]
    return [block for block in plain if block.file or (name_of(page), block.language) not in RUN_ELSEWHERE]


def marks_of(page):
    examples = "".join(block.text for block in runnable(page))
    needed = {mark for mark, sign in MARKS.items() if re.search(sign, examples)}
    if "s3" in needed or not stands_alone(page):
        needed |= {"postgresql", "s3"}
    return needed


class Reader:
    """Follows a page from top to bottom. It has a method for each language of block, which gives what was printed."""

    def __init__(self, fixture, site, names):
        self.fixture, self.site, self.names = fixture, site, names

    def follow(self, block):
        text = block.pointed_at(self.site.url)
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(text)
            printed = ""
        else:
            assert hasattr(self, block.language), f"{block}: give it a title, or put it after what prints it"
            printed = getattr(self, block.language)(text) or ""
        if block.output:
            assert shows(printed, WEB_HOST.sub(self.site.url, block.output)), f"{block} printed:\n{printed}"

    def sh(self, text):
        self.site.posts.clear()
        state = self.fixture("tmp_path") / "shell-state"
        environment = os.environ | {"SHELL_STATE": str(state)}
        done = subprocess.run(["sh", "-ec", REMEMBER + text], env=environment, text=True, stdout=PIPE, stderr=STDOUT)
        meant = re.search(r"# exits with (\d+)", text)
        assert done.returncode == (int(meant[1]) if meant else 0), done.stdout
        assert self.site.posts or "OPENLINEAGE_URL" not in text
        os.environ.update(entry.split("=", 1) for entry in state.read_text().split("\0") if entry)
        os.chdir(os.environ["PWD"])
        return done.stdout

    def sql(self, text):
        query(os.environ["DATABASE_URL"], text)

    def python(self, text):
        if "writeStream" in text and "readStream" not in text:
            return self.follow_stream(text)
        with redirect_stdout(io.StringIO()) as printed:
            if meant := re.search(r"# raises (?:dq\.)?(\w+)", text):
                with pytest.raises(Exception) as raised:
                    exec(text, self.names)
                assert raised.typename == meant[1], raised.value
                print(f"{raised.typename}: {raised.value}")
            else:
                exec(text, self.names)
        return printed.getvalue()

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


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    """An empty folder, and an environment that the page may change."""
    (folder := tmp_path / "work").mkdir()
    (tmp_path / "dagster").mkdir()
    (tmp_path / "dagster/dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("dq_ops.rules.base.RULES", dict(RULES))
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "120",
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "DAGSTER_HOME": str(tmp_path / "dagster"),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    with mock.patch.dict(os.environ, variables):
        yield folder


def pages(alone):
    found = [page for page in PAGES if stands_alone(page) == alone and runnable(page)]
    marked = [(page, [getattr(pytest.mark, mark) for mark in {"slow", *marks_of(page)}]) for page in found]
    return pytest.mark.parametrize("page", [pytest.param(page, id=name_of(page), marks=its) for page, its in marked])


@pages(alone=True)
def test_a_start_or_a_guide_works_in_an_empty_folder(page, request):
    needed = marks_of(page)
    if "s3" in needed:
        request.getfixturevalue("site")
    if "spark" in needed:
        request.getfixturevalue("spark")
    request.getfixturevalue("terminal")  # after the services, whose variables must outlast it
    if "postgresql" in needed:
        os.environ["DATABASE_URL"] = empty_database(request.getfixturevalue("postgres"))
    with web_site() as site:
        reader = Reader(request.getfixturevalue, site, {"__name__": "__main__"})
        for block in runnable(page):
            print(block)
            reader.follow(block)


@pages(alone=False)
def test_a_page_works_on_the_examples(page, site, postgres, terminal, request):
    copy_files(terminal)
    os.environ["DATABASE_URL"] = postgres
    frame = example_frame()
    given = {"dq": dq, "frame": frame, "orders": frame, "nightly_id": str(uuid.uuid4()), "DATABASE_URL": postgres}
    reader = Reader(request.getfixturevalue, site, given)
    for block in runnable(page):
        print(block)
        reader.follow(block)


@pytest.mark.parametrize(
    ("shown", "found"),
    [("b  2", True), ("a 1\n...\nc 3", True), ("a ...\nb 2", True), ("a 1\nc 3", False), ("b", False)],
)
def test_output_is_compared_by_whole_lines(shown, found):
    assert shows("a 1\n\n b 2\nc 3\n", shown) == found


def test_no_block_escapes():
    for page in PAGES:
        assert not re.search(r"^( +```|~~~)", page.read_text(), re.MULTILINE), f"{page.name}: unindented ``` only"


@pytest.mark.slow
def test_every_rule_has_an_example_that_passes(engine, tmp_path):
    examples = [described(cls)[1] for name, cls in RULES.items() if "." not in name]
    (path := tmp_path / "all.yml").write_text("rules:\n" + "".join(f"- {example}\n" for example in examples))
    report = dq.check(engine.load(example_table("orders")), path, history=tmp_path / "history.db", **OPTIONS)
    assert [result.rule for result in report.results[:-1]] == [name for name in RULES if "." not in name]
    waiting = [result for result in report.results if "earlier runs" in result.message]
    assert [result.explain() for result in report.results if result.status != "pass" and result not in waiting] == []
