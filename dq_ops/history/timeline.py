"""The history of one suite on one dataset, as a run of one partition sees it."""

from collections.abc import Iterator
from typing import Any

from dq_ops.history.history import History
from dq_ops.model.past import Memory, sort_key, time_of


class Timeline:
    def __init__(self, url: Any, suite: str, dataset: str, partition: str) -> None:
        self.history, self.suite, self.dataset, self.partition = History(url), suite, dataset, partition
        self.history.store.prepare(create=True)
        self.at = time_of(partition)
        self.recalled: dict[tuple[str, int], list[Memory]] = {}

    def recall(self, key: str, count: int) -> list[Memory]:
        if (key, count) not in self.recalled:
            self.recalled[key, count] = self.history.recall(self.suite, self.dataset, self.partition, key, count)
        return self.recalled[key, count]

    def notes(self) -> Iterator[str]:
        if not self.recalled:
            return
        if other := self.history.another_dataset(self.suite, self.dataset):
            yield f"the history knows this suite on {other}, not on {self.dataset}; if they are one, pass `dataset`"
        last = None if self.at else self.history.report(self.suite, self.dataset)
        if last is not None and sort_key(str(last.partition)) > sort_key(self.partition):
            yield f"this partition sorts before {last.partition}, so it is taken for a backfill; ISO dates sort rightly"
