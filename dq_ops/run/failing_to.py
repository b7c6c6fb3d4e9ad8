"""The file that `failing_to` names. However a run ends, an earlier run's list is not left to pass for this one's."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.engine import REASONS
from dq_ops.backends.target import QUARANTINE
from dq_ops.model.errors import DataChangedError, SuiteError
from dq_ops.model.report import FILE, MASK
from dq_ops.model.sql_table import InDatabase
from dq_ops.model.text import printable
from dq_ops.options import Options
from dq_ops.progress import announce
from dq_ops.reporters import failing_list
from dq_ops.reporters.alerting import only_warning, reason
from dq_ops.reporters.failing_list import FailingList
from dq_ops.reporters.views import Report
from dq_ops.run.check import Check
from dq_ops.run.failing import FailingRows
from dq_ops.run.origins import masked_path
from dq_ops.run.publish import Targets
from dq_ops.run.workspace import Workspace
from dq_ops.storage.places import DELTA_PREFIX, DeltaFolder, is_hidden, is_path, path_below, place_of
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import refuse_unknown_prefix

log = logging.getLogger(__name__)
UNWRITTEN = "the failing rows did not reach `failing_to`"


def _masked(failing: FailingRows, secrets: list[int]) -> Iterator[pa.RecordBatch]:
    for batch in failing.batches():
        for number in secrets:
            batch = batch.set_column(number, batch.schema.names[number], pa.repeat(MASK, len(batch)))
        if secrets and failing.source.file_count:
            files = pc.dictionary_encode(batch[FILE])
            paths = [masked_path(path, failing.check.table) for path in files.dictionary.to_pylist()]
            masked = pa.array(paths, pa.string()).take(files.indices)
            batch = batch.set_column(batch.schema.get_field_index(FILE), FILE, masked)
        yield batch


def _list_of(check: Check) -> FailingList:
    """For people, so with no sensitive value. If no row fails, none is read again."""
    failing = FailingRows(check)
    names = [*(failing.source.names[position] for position in failing.positions), *failing.added_names]
    notices = [f"{name} could not run, so its rows are not listed: {why}" for name, why in failing.not_run.items()]
    if not failing.flags:
        return FailingList(names, notices)
    numbers = {position: number for number, position in enumerate(failing.positions)}
    secrets = [number for position, number in numbers.items() if check.table.is_sensitive(position)]
    blamed = {name: [numbers[each] for each in read if each in numbers] for name, read in failing.blamed().items()}
    warnings = {name for name, rule in failing.rules.items() if rule.severity == "warn"}
    return FailingList(names, notices, _masked(failing, secrets), blamed, warnings)


class FailingTo:
    """Without a `failing_to`, it does nothing."""

    def __init__(self, data: object, suite: object, options: Options) -> None:
        self._url = options.failing_to
        self._options = options
        self._tables = [data, *options.refs.values()]
        self._inputs = [*self._tables, suite, options.history]
        self._may_replace = False
        """Whether an error may be saved there: it is known to hold no data, and this run has saved no list."""

    @property
    def _may_be_a_quarantine(self) -> bool:
        """Until the targets are open, only its name can tell."""
        return QUARANTINE in place_of(self._url).split("/")

    def _refuse_among(self, places: Iterable[str], what: str) -> None:
        """A hidden name in a folder is never read as a part of it."""
        for place in places:
            below = path_below(place_of(self._url), place)
            if below is not None and not (below and is_hidden(below)):
                self._may_replace = False
                raise SuiteError(f"`failing_to` would be saved over or among {what}: {without_secrets(self._url)}")

    def _refuse_unless_usable(self) -> None:
        """As far as can be told with nothing opened."""
        options = self._options
        failing_list.require_known_format(self._url)
        refuse_unknown_prefix(self._url)
        self._refuse_among(_places_of(self._inputs), "what the run reads")
        self._refuse_among(_places_of([options.good_to, options.bad_to]), "the rows that the run publishes")
        self._refuse_among(_places_of(options.report_files), "the reports")
        if options.states is not None:
            raise SuiteError(
                "`failing_to` does not work with `states`, which keep no rows of the other partitions; "
                "check this partition alone to list its rows"
            )

    @contextmanager
    def saying_why_not(self) -> Iterator[None]:
        """Around the run. If that raises before the list is saved, the file says so."""
        if self._url is None:
            yield
            return
        self._refuse_unless_usable()
        if all(is_path(each) or isinstance(each, InDatabase) for each in self._tables):  # a frame may read any file
            self._may_replace = not self._may_be_a_quarantine
        try:
            yield
        except DataChangedError:
            raise
        except Exception as error:
            if self._may_replace:
                notice = f"the check could not run, so no rows are listed: {reason(error)}"
                with only_warning(log.error, UNWRITTEN):
                    failing_list.write(FailingList([REASONS], [notice]), self._url)
            raise

    def keep_clear_of(self, workspace: Workspace, targets: Targets | None = None) -> None:
        """Once they are open, sources and targets know places that their addresses do not show."""
        if self._url is None:
            return
        for source in [workspace.given, *workspace.sources.values()]:
            self._refuse_among(source.places(), "what the run reads")
        self._may_replace = not self._may_be_a_quarantine
        if targets:
            for target in filter(None, [targets.good, targets.bad, targets.beside]):
                self._refuse_among(target.places(), "the rows that the run publishes")
            self._may_replace = True

    def save(self, check: Check, report: Report) -> Report:
        """An error stops a run that would publish, but never takes the place of a blocked verdict."""
        if self._url is None:
            return report
        announce("listing the failing rows")
        try:
            failing_list.write(_list_of(check), self._url)
        except Exception as error:
            if not report.blocked or isinstance(error, DataChangedError):
                raise
            note = f"{UNWRITTEN}: {reason(error)}"
            log.error("%s", printable(note))
            with only_warning(log.debug):
                failing_list.write(FailingList([REASONS], [note]), self._url)
            report = report.noting([note])
        self._may_replace = False
        return report

    def save_no_rows(self, notice: str) -> None:
        """If the run has ended with no check to list."""
        if self._url is not None and self._may_replace:
            failing_list.write(FailingList([REASONS], [notice]), self._url)
            self._may_replace = False


def _places_of(addresses: Iterable[Any]) -> list[str]:
    texts = (str(each) for each in addresses if is_path(each) or isinstance(each, DeltaFolder))
    return [place_of(text.removeprefix(DELTA_PREFIX)) for text in texts]
