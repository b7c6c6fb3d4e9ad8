"""The report in a terminal, failures first."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from dq_ops.model.report import Report, Result
from dq_ops.model.values import show

MOST_PASSES = 40


def _text(text: str, style: str = "") -> Text:
    """Users' text is never markup, and moves no cursor."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={'missing' if value is None else show(value)}" for name, value in values.items())


def _mark(result: Result) -> tuple[str, str]:
    if result.waived or (result.problem and not result.blocks):
        return "WAIVED" if result.waived else "WARN", "yellow"
    return result.status.upper(), {"pass": "green", "skip": "dim"}.get(result.status, "bold red")


def _details(result: Result, samples: bool) -> Iterator[str]:
    yield from [result.description] if result.description else []
    yield f"observed: {result.message}" if result.status == "fail" else f"could not run: {result.message}"
    yield f"expected: {result.expected}"
    yield from [str(result.waived)] if result.waived else []
    for group in result.groups:
        counts = f"{group.failed:,} of {group.evaluated:,} failed" if group.evaluated else show(group.value)
        yield f"group:    {_pairs(group.group)}: {'absent' if group.absent else counts}"
    yield from (f"sample:   {_pairs(sample)}" for sample in result.samples if samples)


def _lines(report: Report, samples: bool) -> Iterator[RenderableType]:
    for result in report.problems():
        word, style = _mark(result)
        yield Text.assemble((f"{word:7}", style), _text(result.name, "bold"))
        yield from (Padding(_text(line), (0, 0, 0, 7), expand=False) for line in _details(result, samples))
    others = [result for result in report.results if not result.problem]
    for result in others[:MOST_PASSES]:
        word, style = _mark(result)
        yield Text.assemble((f"{word:7}", style), _text(result.name), _text(f": {result.message}", "dim"))
    if len(others) > MOST_PASSES:
        yield Text(f"       and {len(others) - MOST_PASSES:,} more", "dim")
    yield from (_text(f"note: {note}", "yellow") for note in report.notes)
    yield from (_text(f"{kind} rows were written to {target}") for kind, target in report.outputs.items())
    yield Text()
    yield _text(
        report.headline(), "bold red" if report.blocked else "bold yellow" if report.status == "warn" else "bold green"
    )


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a log wraps its own lines
    return console


def print_report(report: Report, samples: bool = True) -> None:
    _console().print(Group(*_lines(report, samples)))


def print_table(frame: Any) -> None:
    table = Table(*(Column(name, overflow="fold") for name in frame.columns), box=None)
    for row in frame.astype(object).where(frame.notna(), "").itertuples(index=False):
        table.add_row(*(_text(f"{cell:,.10g}" if isinstance(cell, int | float) else str(cell)) for cell in row))
    _console().print(table)
