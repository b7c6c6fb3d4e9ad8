"""Whether data has finished arriving. The sensor and its trigger both ask here; nothing here parses a row."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from airflow_provider.locations import as_path
from dq_ops import DataChangedError, DataError, DataNotFoundError, SuiteError
from dq_ops.integration import without_secrets


@dataclass
class Arrival:
    """Every field is plain JSON, so that it survives a reschedule and a deferral."""

    path: str | None
    """None for a table or a frame."""
    marker: str | None
    stable_for: float
    fingerprint: str | None = None
    since: float = 0.0
    """When this fingerprint was first seen. A file's own time will not do, since a copy may keep the original's."""

    def obstacle(self) -> str | None:
        """Takes a look, and says why it is too early to check, if it is."""
        if self.stable_for and self.path is None:
            raise SuiteError("`stable_for` watches files; for a table or a frame, use a `marker` or a rule")
        try:
            self.changed()
        except DataNotFoundError as error:
            return str(error)
        if self.marker is not None and not self._is_marked(self.marker):
            return f"the marker {without_secrets(self.marker)} is absent"
        if time.time() - self.since < self.stable_for:
            return f"{without_secrets(self.path)} has not yet been seen unchanged for {self.stable_for:g} seconds"
        return None

    def changed(self) -> bool:
        """Since the last look."""
        if self.path is None:
            return False
        from dq_ops.integration.files import fingerprint  # parsing a DAG needs no reader

        before, self.fingerprint = self.fingerprint, None
        self.fingerprint = fingerprint(as_path(self.path))
        if self.fingerprint != before:
            self.since = time.time()
        return self.fingerprint != before

    @contextmanager
    def watching(self) -> Iterator[None]:
        """What comes of reading data that changes meanwhile, a verdict or damage, says nothing of the whole."""
        try:
            yield
        except DataError:
            self._refuse_change()
            raise
        self._refuse_change()

    def _refuse_change(self) -> None:
        try:
            is_changed = self.changed()
        except DataNotFoundError:
            is_changed = True
        if is_changed:
            raise DataChangedError("the data changed while it was being checked")

    def _is_marked(self, marker: str) -> bool:
        from dq_ops.integration.files import exists, is_in_folder_of

        if marker.startswith("/") or "://" in marker:
            return exists(as_path(marker))
        if self.path is None or not marker:
            raise SuiteError("`marker` must be a full path or URL, or the name of a file in the data's folder")
        return is_in_folder_of(as_path(self.path), marker)
