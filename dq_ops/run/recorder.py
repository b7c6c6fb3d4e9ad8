"""A run's entry in the history, which says how the run really ended."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from dq_ops.model.errors import DataChangedError, DqError
from dq_ops.model.past import Memory, untimed_part
from dq_ops.model.sql_table import SqlTable
from dq_ops.options import Options
from dq_ops.reporters.delivery import reason, unchecked
from dq_ops.reporters.views import Report
from dq_ops.run.workspace import Workspace
from dq_ops.storage.places import ICEBERG_PREFIX, is_path
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name
from dq_ops.suite.model import Suite

if TYPE_CHECKING:
    from dq_ops.history.timeline import Timeline

UNFINISHED = "the run was stopped while it was publishing, or has not finished yet"


class Recorder:
    """Without a `history`, it does nothing."""

    def __init__(self, data: object, suite: Suite, options: Options) -> None:
        self.data, self.suite, self.options = data, suite, options
        self.partition = options.partition
        self.timeline: Timeline | None = None
        self._is_opened = False

    def open(self, workspace: Workspace) -> None:
        self._open(workspace.given.dataset, workspace.context.now)

    def _open(self, address: str | None, now: datetime) -> None:
        self._is_opened = True
        if self.options.history is None:
            return
        from dq_ops.history.series import names_of  # SQLAlchemy is slow to import
        from dq_ops.history.timeline import Timeline

        self.partition = self.partition or now.isoformat()
        named = self.options.dataset
        if address and not named:
            names = names_of(address, self.partition)
        else:
            names = [(named or self.suite.name) + untimed_part(self.partition)]
        is_address = bool(address) and not named
        self.timeline = Timeline.open(self.options.history, self.suite.name, names, self.partition, is_address)

    def notes(self) -> list[str]:
        return list(self.timeline.notes()) if self.timeline else []

    def before_publishing(self) -> None:
        """So that nothing is published while the history is down, and a kill leaves no earlier pass standing."""
        self._save_error(UNFINISHED)

    def record(self, report: Report, remembered: Mapping[str, Memory]) -> None:
        if self.timeline is not None:
            self.timeline.save(report, remembered)

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        try:
            yield
        except DataChangedError:
            raise
        except Exception as error:
            with suppress(DqError):  # the history may be what failed, and the first error says more
                if not self._is_opened and self.options.history is not None:
                    self._open(self._likely_address(), datetime.now(UTC))
                self._save_error(reason(error))
            raise

    def _save_error(self, why: str) -> None:
        if self.timeline is not None:
            self.record(unchecked(why, self.data, self.suite, replace(self.options, partition=self.partition)), {})

    def _likely_address(self) -> str | None:
        """Of data that could not be opened. Only its server can say what a table's full name is."""
        if isinstance(self.data, str) and self.data.startswith(ICEBERG_PREFIX):
            return without_secrets(self.data)
        if is_path(self.data):
            return dataset_name(self.data)
        if not isinstance(self.data, SqlTable):
            return None
        from dq_ops.history.entries import Entries

        history, table = Entries(self.options.history), self.data.table.replace('"', "")
        history.store.prepare(create=True)
        return history.dataset_ending(self.suite.name, f".{table}") or table
