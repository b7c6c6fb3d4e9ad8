"""What the history shows to people."""

from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field, field_validator

from dq_ops.model.origin import Origin
from dq_ops.model.report import Record, Result
from dq_ops.model.waiver_use import WaiverUse

State = Literal["blocked", "failed", "overdue", "warned", "passed"]
STATES: dict[State, str] = {
    "blocked": "blocked",
    "failed": "failed to run",
    "overdue": "overdue",
    "warned": "warned",
    "passed": "passed",
}
"""Each in words, the worst first."""


class Point(Record):
    """One number in one run."""

    partition: str
    status: str
    value: float | None
    low: float | None = None
    high: float | None = None


class DatasetState(Record):
    suite: str
    dataset: str
    checked_at: datetime
    runs: list[Point]
    """The verdicts and row counts of the latest partitions, the oldest first."""
    unresolved: list[Point] = Field(default_factory=list)
    """The partitions, however old, whose last run was blocked or failed to run."""
    overdue_since: datetime | None = None
    problems: list[Result]
    """Those of the run that explains the state, as are the next three."""
    partition: str | None = None
    run_id: str | None = None
    origin: Origin | None = None
    owner: str | None = None
    runbook: str | None = None
    waivers: list[WaiverUse] = Field(default_factory=list)
    """Those that are still open."""
    links: dict[str, str] = Field(default_factory=dict, exclude=True)
    """Addresses by their labels, for an application that shows the overview."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        statuses = {point.status for point in [*self.unresolved, *self.runs[-1:]]}
        if "fail" in statuses:
            return "blocked"
        if "error" in statuses:
            return "failed"
        if self.overdue_since is not None:
            return "overdue"
        return "warned" if "warn" in statuses else "passed"

    @property
    def word(self) -> str:
        return STATES[self.state]

    def rows_line(self) -> str:
        """The row counts as the points of a line in a square of 100, whose bottom is no rows."""
        counts = {n: run.value for n, run in enumerate(self.runs) if run.value is not None}
        if len(counts) < 2:
            return ""
        most = max(counts.values()) or 1
        step = 100 / len(self.runs)
        return " ".join(f"{(n + 0.5) * step:.0f},{100 - 100 * count / most:.0f}" for n, count in counts.items())

    def search_text(self) -> str:
        """All the words by which a person might look for it."""
        words = [self.suite, self.dataset, self.word, self.owner, *self.links]
        words += [point.partition for point in self.unresolved]
        for result in self.problems:
            words += [result.name, result.owner]
        for use in self.waivers:
            words += ["waiver waived", use.rule, use.by]
        if self.overdue_since is not None:
            words.append("overdue")
        return " ".join(dict.fromkeys(filter(None, words))).lower()


class OverviewData(Record):
    datasets: list[DatasetState]
    """The worst first."""

    @field_validator("datasets")
    @classmethod
    def _worst_first(cls, datasets: list[DatasetState]) -> list[DatasetState]:
        order = list(STATES)
        return sorted(datasets, key=lambda each: (order.index(each.state), each.suite, each.dataset))

    def counts(self) -> list[tuple[State, str, int]]:
        """Each state that occurs, in words, and how many datasets are in it; the worst first."""
        counts = Counter(each.state for each in self.datasets)
        return [(state, word, counts[state]) for state, word in STATES.items() if counts[state]]
