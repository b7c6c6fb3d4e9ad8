"""The history of one suite on one dataset, as a run of one partition sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from dq_ops.history import waiver_log
from dq_ops.history.baseline import Baseline
from dq_ops.history.calendar import joined_name, order_as_times
from dq_ops.history.entries import Entries
from dq_ops.history.origins import Provenance
from dq_ops.history.series import OWN_NAME, SeriesFinder
from dq_ops.model.errors import DataError
from dq_ops.model.past import Memory, calendar_names, can_be_ordered, has_written_date, sort_key, time_of
from dq_ops.model.report import ReportData
from dq_ops.model.waiver_use import waivers_used


class Timeline:
    def __init__(self, history: Entries, finder: SeriesFinder, dataset: str) -> None:
        self.history, self.finder, self.dataset = history, finder, dataset
        self.suite, self.partition = finder.suite, finder.partition
        self.at = time_of(self.partition)
        self.recalled: dict[tuple[str, int], list[Memory]] = {}
        self.replaced: Baseline | None = None

    @classmethod
    def open(cls, url: Any, suite: str, names: Sequence[str], partition: str, is_address: bool) -> Self:
        """`names` are those that the dataset may be known by, the narrowest first. One that a user gave is kept."""
        history = Entries(url)
        history.store.prepare(create=True)
        if has_written_date(partition):
            with history.store.transaction(write=True) as connection:
                order_as_times(connection, suite)
        if is_address and calendar_names(names[0], partition)[0] != names[0]:
            with history.store.transaction(write=True) as connection:
                names = list(dict.fromkeys(joined_name(connection, suite, name, partition) for name in names))
        finder = SeriesFinder(history.store, suite, partition, names)
        return cls(history, finder, finder.find())

    def recall(self, key: str, count: int) -> list[Memory]:
        if not can_be_ordered(self.partition):
            raise DataError(
                f"the partition {self.partition!r} looks like a date, but cannot be put in order with earlier ones; "
                "write it with the year first, as in 2026-01-31"
            )
        if (key, count) not in self.recalled:
            self.recalled[key, count] = self.history.recall(self.suite, self.dataset, self.partition, key, count)
        return self.recalled[key, count]

    def save(self, report: ReportData, remembered: Mapping[str, Memory], provenance: Provenance) -> None:
        dataset = self.finder.place_in(self.dataset)
        if dataset != self.finder.own:
            remembered = {**remembered, OWN_NAME: Memory(self.finder.own)}
        earlier = self.history.save(report, dataset, remembered, self.replaced, provenance)
        if not report.blocked:
            self.replaced = earlier  # to be put back if this run still raises, while it delivers its report

    def log_waivers(self, report: ReportData, pipeline: str | None) -> None:
        uses = waivers_used(report, self.finder.place_in(self.dataset), pipeline)
        with self.history.store.transaction(write=True) as connection:
            waiver_log.append(connection, uses)

    def notes(self) -> Iterator[str]:
        if not self.recalled:
            return
        other = self.history.another_dataset(self.suite, self.dataset)
        if other:
            yield (
                f"the history has runs of this suite on {other}, but none on {self.dataset}; "
                "if both are the same data, pass `dataset` to give them one name"
            )
        if self.dataset != self.finder.own:
            yield f"this run is compared with earlier runs of {self.dataset}; if those are other data, pass `dataset`"
        last = None if self.at else self.history.report(self.suite, self.dataset)
        if last is not None and sort_key(str(last.partition)) > sort_key(self.partition):
            yield (
                f"this partition sorts before {last.partition}, so it is taken for a backfill; "
                "if it is not one, name partitions so that they sort in order, as 2026-01-31 does"
            )
