"""The command, as a shell runs it."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from support import arrow_table, to_postgres

pytestmark = pytest.mark.slow

SUITE = """
key: [id]
rules:
  - {rule: in_range, column: x, min: 0, where: "id >= :first"}
  - {rule: foreign_key, column: id, ref: known, severity: warn}
"""
CHECK = ["check", "data.csv", "--suite", "suite.yml", "--ref", "known=data.csv"]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "suite.yml").write_text(SUITE)
    (tmp_path / "data.csv").write_text("id,x\n1,[bold]\x1b[2J\n2,5\n")

    def dq_ops(*args):
        program = Path(sys.executable).with_name("dq-ops")
        return subprocess.run([program, *args], cwd=tmp_path, capture_output=True, text=True)

    return dq_ops


def test_blocked_data_exits_1_and_says_why(run):
    done = run(*CHECK, "--param", "first=1")
    assert done.returncode == 1
    assert "observed: 1 of 2 rows failed" in done.stdout
    assert r"id='1', x='[bold]\x1b[2J'" in done.stdout
    assert "BLOCKED" in done.stdout.splitlines()[-1]


def test_good_data_exits_0_and_is_published(run, tmp_path):
    done = run(*CHECK, "--param", "first=2", "--format", "json", "--good-to", "out.csv", "--report-to", "r/report.json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == json.loads((tmp_path / "r/report.json").read_text())
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3


def test_a_rule_that_cannot_run_exits_2(run):
    done = run(*CHECK)
    assert done.returncode == 2
    assert "the param :first has no value" in done.stdout


def test_a_waiver_unblocks_and_is_recorded(run):
    waive = ["--waive", "no_negatives=vendor resend due", "--waived-by", "on-call", "--no-samples", "--format", "json"]
    done = run(*CHECK, "--param", "first=1", *waive)
    assert done.returncode == 1
    name = json.loads(done.stdout)["results"][0]["name"]

    done = run(*CHECK, "--param", "first=1", *[word.replace("no_negatives", name) for word in waive])
    result = json.loads(done.stdout)["results"][0]
    assert (done.returncode, result["status"], result["samples"]) == (0, "fail", [])
    assert (result["waived"]["by"], result["waived"]["reason"]) == ("on-call", "vendor resend due")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["check", "absent.csv", "--suite", "suite.yml"], "absent.csv: no such file"),
        (["check", "data.csv", "--suite", "absent.yml"], "absent.yml: no such file"),
        (["check", "data.csv", "--suite", "data.csv"], "data.csv"),
        (["check", "db2://me:CANARY@127.0.0.1/db", "--table", "t", "--suite", "suite.yml"], "package ibm-db-sa"),
        ([*CHECK, "--now", "yesterday"], "ISO 8601"),
        ([*CHECK, "--param", "first"], "NAME=VALUE"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(run, args, message):
    done = run(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert "CANARY" not in done.stderr


def test_a_table_with_a_ref_beside_it(run, postgres):
    table = to_postgres(arrow_table({"id": [1, 2], "x": [-1, 1]}), postgres).table
    done = run(
        "check", postgres, "--table", table, "-s", "suite.yml", "--ref", f"known=table:{table}", "--param", "first=1"
    )
    assert done.returncode == 1
    assert f"postgres.public.{table}" in done.stdout
    assert "CANARY" not in done.stdout + done.stderr


@pytest.mark.spark
def test_spark_starts_by_itself(run):
    done = run(*CHECK, "--param", "first=1", "--engine", "spark", "--format", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["engine"], report["bad_row_count"]) == (1, "spark", 1)


def test_validate_also_reads_the_sql(run, tmp_path):
    assert run("validate", "suite.yml").stdout == "suite.yml: valid, with 2 rules\n"
    (tmp_path / "suite.yml").write_text(SUITE + "  - {rule: expression, sql: random() > 0}\n")
    done = run("validate", "suite.yml")
    assert done.returncode == 2
    assert "suite.yml, line 6: `sql`: `RANDOM()`" in done.stderr


def test_schema_and_rules(run):
    assert "not_null" in json.loads(run("schema").stdout)["properties"]["rules"]["items"]["properties"]["rule"]["enum"]
    assert "foreign_key" in run("rules").stdout
    assert "`ref_columns`" in run("rules", "foreign_key").stdout


def test_the_installed_version_is_printed(run):
    done = run("--version")
    assert (done.returncode, done.stdout) == (0, f"dq-ops {version('dq-ops')}\n")


def test_a_plugin_given_as_a_file_is_explained(run):
    done = run("validate", "suite.yml", "--plugin", "rules/acme.py")
    assert done.returncode == 2
    assert "give a module's name" in done.stderr
