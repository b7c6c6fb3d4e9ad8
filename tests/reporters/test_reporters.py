"""Each format, read back by a parser of its own kind; progress; and notebooks."""

import csv
import json
import logging
import os
import pty
import re
import subprocess
import sys
from io import BytesIO, StringIO, TextIOWrapper
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import dq_ops as dq

NAME = "=a|b` <b>x</b> *y* _u_ a_b [z](http://e.org) @all $m$ :smile: \\|\n%table\x1b[2J\x00 [red]é"
SHOWN = NAME.replace("\n", r"\n").replace("\x1b", r"\x1b").replace("\x00", r"\x00")
DATA = pd.DataFrame({NAME.replace("\x00", ""): ["CANARY|`<i>", "ok"], "shop": ["CANARY-SHOP", "b"], "n": [-1, -2]})
RULES = [
    dq.Mean(column="n", max=0),
    dq.InRange(column="n", min=-1, severity="warn", description="1. one\n# two"),
    dq.InSet(name=NAME, column=DATA.columns[0], values=["ok"], group_by="shop"),
    dq.NotNull(column="typo"),
    dq.NotNull(column="n", where="n > 0"),
]
LONG_WORK = """
import time, pandas, dq_ops as dq, dq_ops.progress as progress
progress.QUIET_FOR = {}
slow = dq.RowCount(assertion=lambda count: time.sleep(0.3) is None)
report = dq.check(pandas.DataFrame({{"a": [None]}}), [slow, dq.NotNull(column="a")])
"""


@pytest.fixture(scope="module")
def report():
    metadata = {"+owner": "@SUM(A1)", "note": " -1;=cmd()"}
    return dq.check(DATA, dq.Suite(name="orders", rules=RULES, metadata=metadata), partition="\t=1+1")


def test_the_suffix_chooses_the_format(tmp_path):
    starts = {
        "json": "{\n",
        "HTML": "<!doctype",
        "md": "# PASSED",
        "xml": "<?xml",
        "csv": "\ufeffsuite,",
        "jsonl": '{"suite"',
    }
    starts["2026-01-05T06:00:00.123"] = "{\n"
    dq.check(DATA, RULES[:1], report_to=[tmp_path / f"r.{suffix}" for suffix in starts])
    assert all((tmp_path / f"r.{suffix}").read_text().startswith(start) for suffix, start in starts.items())


@pytest.mark.parametrize(
    ("target", "words"),
    [
        *(("r.pdf", "cannot be saved as .pdf"), ("reports/", "is a folder")),
        *((print, "not a function"), (dq.LogReporter, "or a class")),
        *(("http://127.0.0.1/hooks/CANARY", "`alert_to`$"), ("smtp://127.0.0.1?to=a@b.org", "`alert_to`$")),
    ],
)
def test_a_target_that_cannot_work_is_refused_before_publishing(tmp_path, target, words):
    with pytest.raises(dq.SuiteError, match=words):
        dq.publish(DATA, RULES[:1], good_to=tmp_path / "good.csv", report_to=target)
    assert not list(tmp_path.iterdir())


def test_no_report_in_a_list_overwrites_the_data(tmp_path):
    (data := tmp_path / "data.csv").write_text("n\n-1\n")
    with pytest.raises(dq.SuiteError, match="overwrite the data"):
        dq.check(data, RULES[:1], report_to=[dq.LogReporter(), tmp_path / "r.html", data])


def test_a_run_that_raises_leaves_no_earlier_pass_standing(tmp_path, caplog):
    (data := tmp_path / "data.csv").write_text("n\n-1\n")
    files = [tmp_path / f"r.{suffix}" for suffix in ("xml", "json", "html", "md", "csv", "jsonl")]
    options = {"report_to": [*files, dq.LogReporter()], "history": tmp_path / "h.db"}
    assert not dq.check(data, RULES[:1], **options).blocked
    data.write_text("n\n-1\nCANARY,2\n")
    with pytest.raises(dq.DataError):
        dq.check(data, RULES[:1], **options)
    assert ElementTree.parse(files[0]).getroot().get("errors") == "1" and dq.Report.read(files[1]).blocked
    for text in (caplog.text, *(file.read_text() for file in files)):
        assert "line 3" in text and "CANARY" not in text


def test_the_report_of_an_error_replaces_no_input_or_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["data.csv", "suite.json", "ref.csv", "good.csv", "bad.csv"]
    for name in names:
        (tmp_path / name).write_text("as it was")
    targets = [tmp_path / name for name in names]
    with pytest.raises(dq.SuiteError):
        dq.publish("./data.csv", "suite.json", "good.csv", "bad.csv", refs={"r": "ref.csv"}, report_to=targets)
    assert {target.read_text() for target in targets} == {"as it was"}
    for absent in ("in/", "in/*.json"):
        with pytest.raises(dq.DataNotFoundError):
            dq.check(absent, RULES, report_to="in/r.json")
    assert not (tmp_path / "in").exists()


def test_a_target_that_fails_stops_no_other_and_hides_no_block(tmp_path, caplog):
    class Broken(dq.Reporter):
        def send(self, report):
            raise KeyError("CANARY")

    (tmp_path / "file").touch()
    targets = [tmp_path / "file/r.html", tmp_path / "r.json", Broken(), dq.LogReporter()]
    report = dq.check(DATA, [dq.RowCount(min=3)], report_to=targets)
    assert report.status == dq.Report.read(tmp_path / "r.json").status == "fail"
    assert "file/r.html" in report.notes[0] and report.notes[1].endswith("unexpected KeyError")
    assert '"name": "row_count"' in caplog.text and "file/r.html" in caplog.text and "CANARY" not in caplog.text
    with pytest.raises(dq.OutageError):
        dq.check(DATA, RULES[:1], report_to=targets)
    assert dq.Report.read(tmp_path / "r.json").status == "pass"


def test_a_waiver_is_called_one():
    report = dq.check(DATA, [dq.RowCount(min=3)], waivers=[dq.Waiver(rule="row_count", reason="holiday", by="me")])
    assert report.headline() == "PASSED WITH WARNINGS: suite suite (2 rows): 1 waived, 1 passed"
    assert "reason: holiday, by: me" in next(csv.DictReader(StringIO(report.render("csv"))))["waived"]


def test_the_console_spells_out_what_its_encoding_lacks(monkeypatch):
    monkeypatch.setattr("sys.stdout", pipe := TextIOWrapper(BytesIO(), "cp1252"))
    dq.check(DATA, RULES[:1], dataset="é売").show()
    assert r"on é\u58f2 (2 rows)" in pipe.buffer.getvalue().decode("cp1252")


def test_a_reporter_of_ones_own_gets_the_whole_report_and_its_link(tmp_path):
    class Own(dq.Reporter):
        def send(self, report):
            seen.append((report.results[2].samples[0][DATA.columns[0]], dq.Report.read(report.link).run_id))

    seen = []
    dq.check(DATA, RULES, run_id="r1", report_to=[Own(), tmp_path / "r.json"])
    assert seen == [("CANARY|`<i>", "r1")]


def test_markdown(report):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(report.render("markdown"))
    page = ElementTree.fromstring(f"<div>{html}</div>")
    assert {e.tag for e in page.iter()}.isdisjoint({"a", "b", "i", "em", "img", "ol", "s"})
    assert [heading.text for heading in page.iter("h1")] == ["BLOCKED"]
    headings = ["".join(heading.itertext()) for heading in page.iter("h2")]
    assert headings == [f"FAIL {SHOWN}", "ERROR not_null_typo", "WARN in_range_n", "Other results"]
    assert "'CANARY|`<i>'" in [cell.text for cell in page.iterfind(".//td/code")]
    assert not re.search(r"@|\$|http|:smile", re.sub("<code>.*?</code>", "", html))


def test_junit_fails_just_what_blocks(report):
    (suite,) = ElementTree.fromstring(text := report.render("junit"))
    outcomes = [[child.tag for child in case] for case in suite.iter("testcase")]
    assert outcomes == [[], ["skipped"], ["failure"], ["error"], ["skipped"], []]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "2"]
    assert suite.find("testcase[failure]").get("name") == SHOWN
    assert "CANARY" not in text


def test_no_exported_cell_is_a_formula(report):
    text = report.render("csv").removeprefix("\ufeff")
    rows = list(csv.DictReader(StringIO(text)))
    assert (len(rows), rows[0]["value"], rows[2]["name"], rows[2]["failed"]) == (6, "-1.5", f"'{SHOWN}", "1")
    for delimiter in ",;\t":
        cells = {cell.strip(' "') for row in csv.reader(StringIO(text), delimiter=delimiter) for cell in row}
        assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} <= {"-1.5"}
    assert "CANARY" not in text


def test_a_log_record_for_each_result(report, caplog):
    caplog.set_level(logging.INFO)
    dq.LogReporter().send(report)
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING", "ERROR", "ERROR", "INFO", "INFO"]
    assert [record.dq for record in caplog.records] == list(map(json.loads, report.render("log").splitlines()))
    fields = json.loads(caplog.messages[2])
    assert (fields["suite"], fields["name"], fields["failed"], fields["blocked"]) == ("orders", NAME, 1, True)
    assert "CANARY" not in caplog.text and len(caplog.text.splitlines()) == 6


def test_the_console_has_failures_first_and_obeys_no_name(report, capsys):
    dq.ConsoleReporter().send(report)
    printed = capsys.readouterr().out
    assert re.findall("^[A-Z]+", printed, re.MULTILINE) == ["FAIL", "ERROR", "WARN", "PASS", "SKIP", "PASS", "BLOCKED"]
    assert SHOWN in printed and "CANARY" not in printed
    assert "CANARY-SHOP" in report.render("console")
    assert "\x1b" not in printed + report.render("console") + str(report)


def test_zeppelin_gets_one_line_of_html(report, capsys):
    report.show("zeppelin")
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("%html <div") and "<b>x</b>" not in line


@pytest.mark.parametrize(
    ("on_terminal", "quiet_for", "shown"), [(True, 0.1, True), (True, 60, False), (False, 0.1, False)]
)
def test_progress_shows_only_for_long_work_on_a_terminal(on_terminal, quiet_for, shown, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("dq_ops.progress.QUIET_FOR", quiet_for)
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    with os.fdopen(writer, "w") as stderr, os.fdopen(reader, "rb", buffering=0) as screen:
        monkeypatch.setattr(sys, "stderr", stderr)
        exec(LONG_WORK.format(quiet_for), {})
        print("end", file=stderr, flush=True)
        drawn = b""
        while b"end" not in drawn:
            drawn += screen.read(10_000)
        monkeypatch.undo()
    erased = r"(?s).*dq-ops: \d+ s, [\w :]+.*\x1b\[2Kend\s+"
    assert re.fullmatch(erased if shown else r"end\s+", drawn.decode())


@pytest.mark.slow
def test_jupyter_shows_progress_and_then_the_page(tmp_path, monkeypatch):
    from jupyter_client.manager import start_new_kernel

    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    messages, (kernel, client) = [], start_new_kernel(stderr=subprocess.DEVNULL)  # on 127.0.0.1
    try:
        code = LONG_WORK.format(0.1) + "report.show(); report"
        client.execute_interactive(code, output_hook=lambda message: messages.append(message["content"]), timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert "dq-ops: " in "".join(message["text"] for message in messages if message.get("name") == "stderr")
    shown, returned = (message["data"]["text/html"] for message in messages if "data" in message)
    assert shown == returned and "<h1>Blocked</h1>" in shown and "<html" not in shown
