"""Self-contained HTML pages. They load nothing, and only the overview has a script."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from dq_ops.model.overview import Point
from dq_ops.model.report import MARKS, ReportData, Result
from dq_ops.model.text import counted, printable
from dq_ops.reporters import search, words
from dq_ops.reporters.charts import Trend

MOST_TRENDS, RUNS_IN_A_TREND = 60, 45


@dataclass
class Rollup:
    marks: Counter[str] = field(default_factory=Counter)
    evaluated: int = 0
    failed: int = 0

    @property
    def pass_rate(self) -> float | None:
        return (self.evaluated - self.failed) / self.evaluated if self.evaluated else None

    def badness(self) -> tuple[int, int, float]:
        return self.marks["fail"] + self.marks["error"], self.marks["warn"], self.failed / (self.evaluated or 1)


def rollups(results: Iterable[Result], keys: Callable[[Result], Iterable[str]]) -> list[tuple[str, Rollup]]:
    """The worst first."""
    found: defaultdict[str, Rollup] = defaultdict(Rollup)
    for result in results:
        for rollup in (found[key] for key in set(keys(result))):
            rollup.marks[result.mark] += 1
            if result.evaluated:
                rollup.evaluated += result.evaluated
                rollup.failed += result.failed or 0
    return sorted(sorted(found.items()), key=lambda pair: pair[1].badness(), reverse=True)


def _trends(report: ReportData, history: Any) -> dict[str, Trend]:
    """Of the problems and the results with a band, and then of those others that have ever moved."""
    from dq_ops.history.entries import Entries  # SQLAlchemy is slow to import

    numeric = (result for result in report.results if isinstance(result.value, int | float))
    wanted = sorted(numeric, key=lambda r: (not r.blocks, not r.problem, r.band is None))[:MOST_TRENDS]
    earlier = Entries(history).trends(report, [result.name for result in wanted], RUNS_IN_A_TREND - 1)
    trends, drawn = {}, set()
    for result in wanted:
        low, high = result.band or (None, None)
        own: dict[str, Any] = {"status": result.mark, "value": result.value, "low": low, "high": high}
        points = [*earlier.get(result.name, ()), Point(partition=report.partition or "now", **own)]
        values = tuple(point.value for point in points)
        is_news = len(set(values)) > 1 and values not in drawn  # row_count and not_empty would draw the same line
        if len(points) > 1 and (result.problem or result.band or is_news):
            trends[result.name] = Trend(points, is_rate=result.is_rate or result.evaluated is not None)
            drawn.add(values)
    return trends


def _report(report: ReportData, history: Any) -> dict[str, Any]:
    return {
        "marks": Counter(result.mark for result in report.results),
        "mark_of": {result.name: result.mark for result in report.results},
        "by_dimension": rollups(report.results, lambda result: [result.dimension]),
        "by_column": rollups(report.results, lambda result: result.columns),
        "trends": {} if history is None else _trends(report, history),
    }


def _anchor(name: str) -> str:
    """An id that needs no escaping, whatever the name holds."""
    return "dq-" + hashlib.sha256(printable(name).encode()).hexdigest()[:10]


def _shown(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return "" if value is None else printable(value)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dq_ops.reporters"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(words, name) for name in ("figure", "percent", "moment", "point")}
    environment.filters |= {"anchor": _anchor, "counted": counted}
    environment.globals |= {"words": words, "search": search, "Trend": Trend, "MARKS": MARKS}
    return environment


def _kind(shown: object) -> str:
    return type(shown).__name__.lower()


def variables(shown: object, history: Any = None, whole: bool = True) -> dict[str, Any]:
    """What its template is given."""
    extras = _report(shown, history) if isinstance(shown, ReportData) else {}
    return {_kind(shown): shown, "whole": whole, **extras}


def page(shown: object, history: Any = None, whole: bool = True) -> str:
    """Unless it is `whole`, it is one element for a notebook, whose styles touch nothing outside it."""
    return templates().get_template(f"{_kind(shown)}.html").render(variables(shown, history, whole))
