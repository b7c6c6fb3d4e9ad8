"""A run's entry in the history, which says how the run really ended."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dq_ops.model.errors import DataChangedError, DqError
from dq_ops.model.origin import Origin
from dq_ops.model.past import Memory, untimed_part
from dq_ops.model.sql_table import SqlTable
from dq_ops.options import Options
from dq_ops.reporters.alerting import Gate, only_warning, reason
from dq_ops.reporters.delivery import unchecked
from dq_ops.reporters.views import Report
from dq_ops.run.workspace import Workspace
from dq_ops.storage.places import DELTA_PREFIX, ICEBERG_PREFIX, DeltaFolder, is_path
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name
from dq_ops.suite.model import Suite, SuiteLike, as_suite

if TYPE_CHECKING:
    from dq_ops.history.connection import Store
    from dq_ops.history.origins import Provenance
    from dq_ops.history.timeline import Timeline

log = logging.getLogger(__name__)
UNFINISHED = "the run was stopped while it was publishing, or has not finished yet"


class Recorder:
    """Without a `history`, it does nothing."""

    def __init__(self, data: object, suite: SuiteLike, options: Options, origin: Origin | None = None) -> None:
        self.data, self.given_suite, self.options, self.origin = data, suite, options, origin
        self.partition = options.partition
        self.suite: Suite | None = None
        self.timeline: Timeline | None = None
        self._is_opened = False

    def load_suite(self) -> Suite:
        if self.suite is None:
            self.suite = as_suite(self.given_suite)
        return self.suite

    def open(self, workspace: Workspace) -> None:
        self._is_opened = True
        if self.options.history is not None:
            self.partition = self.partition or workspace.context.now.isoformat()
            self.timeline = self._timeline(self.load_suite().name, workspace.given.dataset)

    def _timeline(self, suite: str, address: str | None) -> "Timeline":
        from dq_ops.history.series import names_of  # SQLAlchemy is slow to import
        from dq_ops.history.timeline import Timeline

        partition, named = str(self.partition), self.options.dataset
        if address and not named:
            return Timeline.open(self.options.history, suite, names_of(address, partition), partition, is_address=True)
        name = (named or suite) + untimed_part(partition)
        return Timeline.open(self.options.history, suite, [name], partition, is_address=False)

    def notes(self) -> list[str]:
        return list(self.timeline.notes()) if self.timeline else []

    def log_waivers(self, report: Report) -> None:
        """Before anything is published, so that no row loads on a word that is not on record."""
        if self.timeline is not None and any(result.waived for result in report.results):
            self.timeline.log_waivers(report, self.origin.pipeline if self.origin else None)

    def before_publishing(self) -> None:
        """So that nothing is published while the history is down, and a kill leaves no earlier pass standing."""
        self.save_error(UNFINISHED)

    def record(self, report: Report, remembered: Mapping[str, Memory]) -> None:
        if self.timeline is not None:
            self.timeline.save(report, remembered, self._provenance())

    def gate(self) -> Gate | None:
        """What the history remembers this run's alerts under."""
        self._open_after_failure()
        if self.timeline is None:
            return None
        names = (self.timeline.suite, self.timeline.finder.own)
        return Gate(self.timeline.history, names, is_partitioned=bool(self.options.partition))

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        try:
            yield
        except DataChangedError:
            raise
        except Exception as error:
            self._open_after_failure()
            with suppress(DqError):  # the history may be what failed, and the first error says more
                self.save_error(reason(error))
            raise

    def save_error(self, why: str) -> None:
        if self.timeline is not None:
            self.record(unchecked(why, self.data, self.suite, replace(self.options, partition=self.partition)), {})

    def _provenance(self) -> "Provenance":
        from dq_ops.history.origins import Provenance

        return Provenance(self.origin, self._suite_file())

    def _suite_file(self) -> str | None:
        if not isinstance(self.given_suite, str | os.PathLike):
            return None
        name = without_secrets(self.given_suite)
        return name if "://" in name else str(Path(name).absolute())

    def _open_after_failure(self) -> None:
        """The run ended before it had opened its data, so its place in the history must be worked out."""
        if self._is_opened or self.options.history is None:
            return
        from dq_ops.history.entries import Entries

        self._is_opened = True
        self.partition = self.partition or datetime.now(UTC).isoformat()
        with suppress(DqError):
            history = Entries(self.options.history)
            history.store.prepare(create=True)
            self.suite = self._likely_suite(history.store)
            if self.suite is None:
                return
            address = self._likely_address()
            if isinstance(self.data, SqlTable):  # only its server can say what a table's full name is
                table = self.data.table.replace('"', "")
                address = history.dataset_ending(self.suite.name, f".{table}") or table
            self.timeline = self._timeline(self.suite.name, address)

    def _likely_suite(self, store: "Store") -> Suite | None:
        """Of one that does not load, the name and the owner that it had when it last did."""
        from dq_ops.history.origins import last_report_from

        with suppress(Exception):
            return self.load_suite()
        if isinstance(self.given_suite, Mapping) and isinstance(self.given_suite.get("name"), str):
            return Suite.model_construct(name=self.given_suite["name"])
        file = self._suite_file()
        last = None if file is None else last_report_from(store, file)
        return None if last is None else Suite.model_construct(name=last.suite, owner=last.owner, runbook=last.runbook)

    def _likely_address(self) -> str | None:
        data = self.data
        if isinstance(data, str) and data.startswith(ICEBERG_PREFIX):
            return without_secrets(data)
        if isinstance(data, DeltaFolder):
            data = data.url
        elif isinstance(data, str):
            data = data.removeprefix(DELTA_PREFIX)
        if not is_path(data):
            return None
        try:
            return dataset_name(data)
        except DqError:  # its file system cannot be set up
            return without_secrets(data)


def record_failure(
    history: Any, report: Report, origin: Origin, warn: Callable[[str], Any] = log.error, unwritten: bool = False
) -> None:
    """Files an error of an orchestrator's step under the dataset that the step last checked. It never raises.

    `unwritten` says that whatever passed in this run was not stored after all, so that it must leave the baseline.
    """
    if history is None:
        return
    from dq_ops.history.entries import Entries
    from dq_ops.history.origins import Provenance, last_entry_of

    with only_warning(warn, "the failure was not recorded in the history"):
        entries = Entries(history)
        entries.store.prepare(create=True)
        partition = report.partition or report.checked_at.isoformat()
        report = report.model_copy(update={"partition": partition})
        dataset = report.dataset + untimed_part(partition)
        keeps_baseline = True
        known = last_entry_of(entries.store, origin, partition)
        if known is not None:
            last, dataset = known
            is_of_this_run = (last.run_id, last.partition) == (report.run_id, partition)
            if is_of_this_run and last.blocked:
                return
            keeps_baseline = not (is_of_this_run and unwritten)
            report = report.model_copy(update={"suite": last.suite, "dataset": last.dataset})
            report = report.owned_by(report.owner or last.owner, report.runbook or last.runbook)
        entries.save(report, dataset, {}, None if keeps_baseline else {}, Provenance(origin))
