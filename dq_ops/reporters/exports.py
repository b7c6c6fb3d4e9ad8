"""A report for other programs: Markdown, JUnit XML, CSV and JSON Lines. Users' text stays text in each."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from csv import writer
from io import StringIO
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from dq_ops.model.report import ReportData, Result
from dq_ops.model.text import code_span, printable, prose
from dq_ops.reporters.words import (
    cell,
    findings,
    group_outcome,
    log_records,
    origin,
    other_results,
    remarks,
    sampled_names,
    segments,
    web_address,
)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (header, ["---"] * len(header), *rows):
        yield "| " + " | ".join(each.replace("|", r"\|") for each in row) + " |"
    yield ""


def _samples(samples: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    names = sampled_names(samples)
    header = list(map(code_span, names))
    rows = [[code_span(cell(sample.get(name))) for name in names] for sample in samples]
    if any(map(origin, samples)):
        header = ["Where", *header]
        rows = [[prose(origin(sample)), *row] for sample, row in zip(samples, rows, strict=True)]
    return _table(header, rows)


def _fact(label: str, said: str) -> str:
    is_link = label == "runbook" and web_address(said)
    shown = f"<{said}>" if is_link else prose(said)
    return f"- **{label.capitalize()}:** {shown}"


def _problem(result: Result) -> Iterator[str]:
    yield from (f"## {result.reason_mark.upper()} {code_span(result.name)}", "")
    yield from (_fact(label, said) for label, said in findings(result))
    yield from (_fact("segment", sentence) for sentence in segments(result))
    yield ""
    if groups := result.groups:
        rows = ([*(code_span(cell(label)) for label in g.group.values()), prose(group_outcome(g))] for g in groups)
        yield from _table([*map(code_span, groups[0].group), "Failing group"], rows)
    if any(result.samples):
        yield from _samples(result.samples)


def markdown(report: ReportData) -> str:
    verdict, _, summary = report.headline().partition(": ")
    partition = "" if report.partition is None else f"Partition {code_span(report.partition)}, "
    engine = report.engine and f" on {report.engine}"
    run = f"{partition}checked at {report.checked_at:%Y-%m-%d %H:%M %Z}{engine}."
    lines = [f"# {verdict}", "", f"The {prose(summary)}. {run[0].upper()}{run[1:]}", ""]
    if report.contacts():
        lines += [*(_fact(label, said) for label, said in report.contacts()), ""]
    lines += [line for remark in remarks(report) for line in (f"Note: {prose(remark)}", "")]
    lines += [line for result in report.reasons() for line in _problem(result)]
    if others := other_results(report):
        rows = ([r.mark.upper(), code_span(r.name), prose(r.message), prose(r.expected)] for r in others)
        lines += ["## Other results", "", *_table(["Status", "Rule", "Observed", "Expected"], rows)]
    return "\n".join(lines)


def junit(report: ReportData) -> str:
    """A CI job fails just when the run is blocked, so a problem that does not block is `skipped`, with its reason."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=printable(report.suite))
    properties = SubElement(suite, "properties")
    of_the_run = {"owner", "runbook", "dataset", "partition", "run_id", "engine", "status"}
    for name, value in report.model_dump(include=of_the_run).items():
        SubElement(properties, "property", name=name, value=printable(value or ""))
    tags = [{"pass": "", "fail": "failure", "error": "error"}.get(r.mark, "skipped") for r in report.results]
    for result, tag in zip(report.results, tags, strict=True):
        case = SubElement(suite, "testcase", name=printable(result.name), classname=printable(report.suite), time="0")
        if tag:
            outcome = SubElement(case, tag, message=printable(f"{result.mark.upper()} {result.explain()}"))
            outcome.text = "\n".join(printable(f"{label}: {said}") for label, said in findings(result))
    counts = Counter(tags)
    totals = {"tests": len(tags), "failures": counts["failure"], "errors": counts["error"], "time": 0}
    root.attrib |= {name: str(total) for name, total in totals.items()}
    suite.attrib |= root.attrib | {"skipped": str(counts["skipped"]), "timestamp": report.checked_at.isoformat()[:19]}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def spreadsheet_cell(value: object) -> object:
    """Where the list separator is a semicolon, a spreadsheet starts a new cell after one, even within quotes."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):  # a waiver
        value = [f"{key}: {each}" for key, each in value.items() if each is not None]
    text = printable(", ".join(map(str, value)) if isinstance(value, list | tuple) else value)
    return re.sub(r'(^|;)(?=[ "]*[-=+@＝＋－＠])', r"\1'", text)


def csv(report: ReportData) -> str:
    """The rows of `to_pandas()`. The byte order mark tells Excel that they are UTF-8."""
    frame, text = report.to_pandas(), StringIO()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    writer(text).writerows(map(spreadsheet_cell, row) for row in [tuple(frame.columns), *rows])
    return "\ufeff" + text.getvalue()


def log(report: ReportData) -> str:
    return "".join(json.dumps(fields) + "\n" for fields in log_records(report))
