"""The history of one suite on one dataset, as a run of one partition sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from dq_ops.history.baseline import Baseline
from dq_ops.history.entries import Entries
from dq_ops.history.series import OWN_NAME, SeriesFinder
from dq_ops.model.past import Memory, sort_key, time_of
from dq_ops.model.report import ReportData


class Timeline:
    def __init__(self, history: Entries, finder: SeriesFinder, dataset: str) -> None:
        self.history, self.finder, self.dataset = history, finder, dataset
        self.suite, self.partition = finder.suite, finder.partition
        self.at = time_of(self.partition)
        self.recalled: dict[tuple[str, int], list[Memory]] = {}
        self.replaced: Baseline | None = None

    @classmethod
    def open(cls, url: Any, suite: str, names: Sequence[str], partition: str) -> Self:
        """`names` are those that the dataset may be known by, the narrowest first."""
        history = Entries(url)
        history.store.prepare(create=True)
        finder = SeriesFinder(history.store, suite, partition, names)
        return cls(history, finder, finder.find())

    def recall(self, key: str, count: int) -> list[Memory]:
        if (key, count) not in self.recalled:
            self.recalled[key, count] = self.history.recall(self.suite, self.dataset, self.partition, key, count)
        return self.recalled[key, count]

    def save(self, report: ReportData, remembered: Mapping[str, Memory]) -> None:
        dataset = self.finder.place_in(self.dataset)
        if dataset != self.finder.own:
            remembered = {**remembered, OWN_NAME: Memory(self.finder.own)}
        earlier = self.history.save(report, dataset, remembered, self.replaced)
        if not report.blocked:
            self.replaced = earlier  # to be put back if this run still raises, while it delivers its report

    def notes(self) -> Iterator[str]:
        if not self.recalled:
            return
        if other := self.history.another_dataset(self.suite, self.dataset):
            yield f"the history knows this suite on {other}, not on {self.dataset}; if they are one, pass `dataset`"
        if self.dataset != self.finder.own:
            yield f"its past is that of {self.dataset}; if those are not one series, pass `dataset`"
        last = None if self.at else self.history.report(self.suite, self.dataset)
        if last is not None and sort_key(str(last.partition)) > sort_key(self.partition):
            yield f"this partition sorts before {last.partition}, so it is taken for a backfill; ISO dates sort rightly"
