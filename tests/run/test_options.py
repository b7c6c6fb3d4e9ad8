"""A keyword is declared once, and no verb ignores one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, Inbox, frame

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RULES = [dq.NotNull(column="x")]
PROBE = """
import typer
from airflow_provider.operators import DataQualityOperator
from dagster_integration import DataQualityComponent
from dq_ops.cli import app
from dq_ops.options import Options

assert Options.parse({"colour": 5}, "check").colour == "5"
assert "--colour" in [each.opts[0] for each in typer.main.get_command(app).commands["check"].params]
gate = DataQualityOperator(task_id="gate", suite="s", data="d", default_args={"colour": "red"})
assert gate.colour == "red" and "colour" in gate.template_fields
DataQualityOperator.partial(task_id="each", suite="s", colour="red").expand(data=["d"])
assert DataQualityComponent(asset="a", suite="s", colour="red").colour == "red"
"""


@pytest.mark.slow
@pytest.mark.airflow
def test_a_new_field_of_options_reaches_the_cli_airflow_and_dagster(tmp_path):
    shutil.copytree(ROOT / "dq_ops", "dq_ops", ignore=shutil.ignore_patterns("__pycache__"))
    options, last = Path("dq_ops/options.py"), "    lineage: bool | Job = "
    options.write_text(options.read_text().replace(last, f'    colour: str | None = keyword(as_text, "New.")\n{last}'))

    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", PROBE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("explore", [dq.profile, dq.scan])
def test_a_profile_and_a_scan_are_saved_to_report_to(explore):
    explore(frame(x=[1, 2]), report_to="found.json", dataset="postgresql://u:CANARY@db/d")
    saved = json.loads(Path("found.json").read_text())
    assert (saved["row_count"], saved["dataset"]) == (2, "postgresql://db/d")


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (dq.profile, "history"),
        (dq.suggest, "report_to"),
        (dq.scan, "alert_to"),
        (lambda data, **more: dq.flatten(data, ["x"], **more), "partition"),
        (lambda data, **more: dq.measure(data, dq.RowCount(), **more), "run_id"),
        (lambda data, **more: dq.measure(data, dq.RowCount(), **more), "partition"),
        (lambda data, **more: dq.check(data, RULES, **more), "good_to"),
        (lambda data, **more: dq.split(data, RULES, **more), "states"),
    ],
)
def test_a_keyword_that_would_do_nothing_is_refused(call, keyword):
    with pytest.raises(dq.SuiteError, match=f"`{keyword}`"):
        call(frame(x=[1]), **{keyword: "a.json"})


def test_a_doubtful_keyword_leaves_no_earlier_pass_standing():
    inbox = Inbox()
    dq.check(frame(x=[1]), RULES, report_to="report.json")
    with pytest.raises(dq.SuiteError, match="is not a time"):
        dq.check(frame(x=[1]), RULES, report_to="report.json", alert_to=inbox, now="yesterday")
    assert dq.Report.read("report.json").blocked and "is not a time" in inbox.text
