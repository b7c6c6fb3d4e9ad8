"""Views for a terminal, the worst first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from dq_ops.model.overview import STATES, OverviewData
from dq_ops.model.past import is_clock_reading
from dq_ops.model.report import ReportData, Result
from dq_ops.model.text import counted, printable
from dq_ops.reporters import words
from dq_ops.reporters.words import findings, group_outcome, pairs, percent, remarks

if TYPE_CHECKING:
    from dq_ops.model.profile import ColumnProfile, ProfileData
    from dq_ops.model.scan import ScanData

MOST_PASSES = 40
MOST_RELATIONS = 20
LOG_WIDTH = 1000  # a log wraps its own lines
STYLES = {
    "pass": "green",
    "skip": "dim",
    "warn": "yellow",
    "waived": "yellow",
    "fail": "bold red",
    "error": "bold red",
    "cause": "red",
}


def _text(text: object, style: str = "") -> Text:
    """Users' text is never markup, and moves no cursor."""
    return Text(printable(text), style)


def _cell(value: object) -> Text:
    if isinstance(value, int | float):
        return _text(f"{value:,.10g}")
    return _text("" if value is None else value)


def _table(header: Iterable[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(*(Column(_text(name), overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _marked(mark: str, *rest: Text) -> Text:
    return Text.assemble((f"{mark.upper():7}", STYLES[mark]), *rest)


def _indented(details: Iterable[tuple[str, str]]) -> Iterator[Padding]:
    return (Padding(_text(f"{label + ':':9} {said}"), (0, 0, 0, 7), expand=False) for label, said in details)


def _details(result: Result) -> Iterator[tuple[str, str]]:
    yield from findings(result)
    yield from (("segment", sentence) for sentence in words.segments(result))
    yield from (("group", f"{pairs(group.group)}: {group_outcome(group)}") for group in result.groups)
    yield from (("sample", words.sample_line(sample)) for sample in result.samples)


def report(report: ReportData) -> Iterator[RenderableType]:
    for result in report.reasons():
        yield _marked(result.reason_mark, _text(result.name, "bold"))
        yield from _indented(_details(result))
    others = words.other_results(report)
    for result in others[:MOST_PASSES]:
        yield _marked(result.mark, _text(result.name), _text(f": {result.message}", "dim"))
    if len(others) > MOST_PASSES:
        yield Text(f"       and {len(others) - MOST_PASSES:,} more", "dim")
    yield from (_text(f"note: {remark}", "yellow") for remark in remarks(report))
    yield Text()
    yield _text(report.headline(), f"bold {STYLES[report.status]}")


def overview(overview: OverviewData) -> Iterator[RenderableType]:
    rows = []
    for each in overview.datasets:
        is_unpartitioned = each.partition is None or is_clock_reading(each.partition)
        partition = None if is_unpartitioned else each.partition
        rows.append((each.suite, each.dataset, STATES[each.state], partition, each.owner, len(each.waivers) or None))
    yield _table(("suite", "dataset", "state", "partition", "owner", "open waivers"), rows)


def _shape(column: "ColumnProfile") -> str:
    if top := max((each.count for each in column.histogram), default=0):
        return "".join(" ▁▂▃▄▅▆▇█"[math.ceil(8 * each.count / top)] for each in column.histogram)
    commonest = (f"{words.cell(each.value)[:24]} {percent(each.share)}" for each in column.frequent[:3])
    return "sensitive" if column.sensitive else ", ".join(commonest)


def profile(profile: "ProfileData") -> Iterator[RenderableType]:
    def row(c: "ColumnProfile") -> Sequence[object]:
        kind = (c.data_class or c.inferred_type) + (f", {c.unreadable:,} unreadable" if c.unreadable else "")
        return c.name, kind, percent(c.missing_share or None), c.distinct, words.span(c.min, c.max), _shape(c)

    size = f"{counted(profile.row_count, 'row')}, {counted(len(profile.columns), 'column')}"
    yield _text(f"Profile of {profile.dataset or 'a frame'}: {size}", "bold")
    yield _table(("column", "type", "missing", "distinct", "range", "values"), map(row, profile.columns))
    relations = [f"{label}: {said}" for label, said in words.relations(profile)]
    yield from map(_text, relations[:MOST_RELATIONS])
    if len(relations) > MOST_RELATIONS:
        yield Text(f"and {len(relations) - MOST_RELATIONS:,} more", "dim")
    if profile.estimated:
        yield _text(words.sampling(profile), "dim")


def scan(scan: "ScanData") -> Iterator[RenderableType]:
    for finding in scan.findings:
        share, style = ("ERROR", "bold red") if finding.share is None else (percent(finding.share), "yellow")
        yield Text.assemble((f"{share:7}", style), _text(words.finding_title(finding), "bold"))
        details = {"observed": finding.message, "expected": finding.expected, "such as": words.examples(finding)}
        details |= {"likely": words.corrections(finding), "verdict": words.certainty(finding)}
        yield from _indented((label, said) for label, said in details.items() if said)
    rows = ((c.name, c.data_class or c.type, percent(c.score), c.flagged, c.missing) for c in words.worst_columns(scan))
    yield Padding(_table(("column", "type", "score", "flagged", "missing"), rows), (1, 0), expand=False)
    yield from (_text(f"note: {note}", "yellow") for note in scan.notes)
    found = f"{counted(len(scan.findings), 'finding')}, {counted(scan.flagged, 'cell')} flagged"
    subject = f"{scan.dataset or 'a frame'} ({counted(scan.row_count, 'row')})"
    yield _text(f"SCORE {percent(scan.score) or 'none'}: {subject}: {found}", "bold")


def _lines(shown: Any) -> Group:
    views: dict[str, Any] = {"Report": report, "Overview": overview, "Profile": profile, "Scan": scan}
    return Group(*views[type(shown).__name__](shown))


def _print(lines: RenderableType) -> None:
    console = Console(force_jupyter=False)
    if not console.is_terminal:
        console.width = LOG_WIDTH
    with console.capture() as shown:
        console.print(lines)
    # On Windows a pipe is not UTF-8, and an error here would turn a pass into exit code 2.
    print(shown.get().encode(console.encoding, "backslashreplace").decode(console.encoding), end="", flush=True)


def print_view(shown: object) -> None:
    _print(_lines(shown))


def print_table(frame: Any) -> None:
    _print(_table(frame.columns, frame.astype(object).where(frame.notna(), None).itertuples(index=False)))


def as_text(shown: object) -> str:
    text = StringIO()
    console = Console(file=text, width=LOG_WIDTH, color_system=None, force_jupyter=False)
    console.print(_lines(shown))
    return text.getvalue()
