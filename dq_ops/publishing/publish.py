"""Which targets a run has, and the order in which their rows appear."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

from dq_ops.engine.split import Division
from dq_ops.engine.workspace import Workspace, is_path, needs_extra
from dq_ops.model.errors import SuiteError
from dq_ops.model.report import Report
from dq_ops.model.storage import Folder, path_below
from dq_ops.publishing.targets import Load, SparkTable, Target
from dq_ops.sources.files.listing import is_hidden
from dq_ops.sources.sql_table import SqlTable

QUARANTINE = "_dq_bad"  # readers pass over names that start with _


@dataclass(frozen=True)
class Destinations:
    """Where a run's rows go, as the user said it."""

    good_to: Any = None
    bad_to: Any = None
    overwrite: bool = False
    hand_back: Literal["good", "both"] | None = None
    """Which rows the caller takes as frames."""

    @property
    def want_rows(self) -> bool:
        return any(each is not None for each in (self.good_to, self.bad_to, self.hand_back))

    @property
    def keep_bad_rows(self) -> bool:
        return self.hand_back != "good" or self.bad_to is not None

    def stay_in_database(self, data: object) -> bool:
        targets = [target for target in (self.good_to, self.bad_to) if target is not None]
        if not isinstance(data, SqlTable) or not targets or self.hand_back:
            return False
        return all(isinstance(target, SqlTable) and target.connection == data.connection for target in targets)


@dataclass(frozen=True)
class Targets:
    good: Target | None = None
    bad: Target | None = None
    beside: Target | None = None
    """In place of `bad`, for the rows that a passing run leaves out."""


def _open(given: Any, workspace: Workspace, load: Load) -> Target:
    if isinstance(given, SqlTable):
        with needs_extra("postgres"):
            from dq_ops.publishing.postgresql import TableTarget
        return TableTarget(given, load, workspace)
    if isinstance(given, SparkTable):
        from dq_ops.publishing.spark import SparkTableTarget

        return SparkTableTarget(given.table, load, workspace)
    if not is_path(given) or not str(given).strip():
        what = "is empty" if is_path(given) else f"cannot be a {type(given).__name__}"
        raise SuiteError(f"a target {what}; give a path, a URL, a dq.SqlTable or a dq.SparkTable")
    if workspace.executor.dialect.name == "spark":
        from dq_ops.publishing.spark import SparkFolderTarget, only_spark_can_write

        if only_spark_can_write(given, workspace.executor):
            return SparkFolderTarget(str(given), load, workspace)
    from dq_ops.publishing.files import FileTarget

    return FileTarget.open(given, load, workspace.scratch)


def _quarantine_beside(good_to: Any) -> Any:
    if isinstance(good_to, SqlTable):
        from dq_ops.publishing.postgresql import quarantine_name

        return replace(good_to, table=quarantine_name(good_to.table))
    if isinstance(good_to, SparkTable):
        return SparkTable(re.sub("(`?)$", rf"{QUARANTINE}\1", good_to.table, count=1))
    if isinstance(good_to, Folder):
        return Folder(_quarantine_beside(good_to.url))
    if not isinstance(good_to, str):
        return good_to.parent / QUARANTINE / good_to.name
    if re.fullmatch(r"(\w+://[^/]+|(.*/)?\.\.?)/*", good_to):  # a bucket or `.` has no name to stand beside
        return f"{good_to.rstrip('/')}/{QUARANTINE}"
    return re.sub(r"([^/]+/*)$", rf"{QUARANTINE}/\1", good_to)


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether a reader of one would meet rows of the other."""
    for first, second in product(ours, theirs):
        for below in (path_below(first, second), path_below(second, first)):
            if below is not None and not (below and is_hidden(f"{below}/")):
                return True
    return False


def open_targets(to: Destinations, workspace: Workspace) -> Targets:
    """Whatever can be refused without the rows is refused here, before the check."""
    if to.good_to is None and to.bad_to is None:
        return Targets()
    if workspace.partition is not None and not workspace.partition.strip():
        raise SuiteError("`partition` is empty; did its template or its variable give nothing?")

    good_load = Load(workspace.partition, to.overwrite, is_quarantine=False)
    bad_load = replace(good_load, is_quarantine=True)
    opened = {}
    if to.good_to is not None:
        opened["good"] = _open(to.good_to, workspace, good_load)
    if to.bad_to is not None:
        opened["bad"] = _open(to.bad_to, workspace, bad_load)
    else:
        opened["beside"] = _open(_quarantine_beside(to.good_to), workspace, replace(bad_load, beside=opened["good"]))
    _refuse_overlaps(opened, workspace)
    return Targets(**opened)


def _refuse_overlaps(targets: Mapping[str, Target], workspace: Workspace) -> None:
    if "good" in targets and "bad" in targets:
        good, bad = targets["good"], targets["bad"]
        if good.name == bad.name or _overlap(good.places, bad.places):
            raise SuiteError(f"`good_to` and `bad_to` must differ, and neither may lie in the other: {bad.name}")
    for target in targets.values():
        if workspace.is_report_target(target.name):
            raise SuiteError(f"`report_to` would be saved among the rows of {target.name}")
        if _overlap(target.places, workspace.data_places):
            raise SuiteError(f"{target.name} is where the data is read from, or overlaps it; publish somewhere else")


def write(report: Report, division: Division, targets: Targets) -> Report:
    """Both are staged before either appears. The bad rows appear first, so good ones never stand without them."""
    due = {}
    if targets.good and not report.blocked:
        due["good"] = targets.good, division.good
    if targets.bad:
        due["bad"] = targets.bad, division.bad
    division.workspace.end_reads()
    if targets.beside and not report.blocked and (report.bad_row_count or targets.beside.holds_partition()):
        due["bad"] = targets.beside, division.bad

    with ExitStack() as commits:
        for target, rows in due.values():
            commits.enter_context(target.staged(rows))
    outputs = {kind: target.name for kind, (target, _) in due.items()}
    return report.model_copy(update={"outputs": outputs, "notes": [*report.notes, *division.notes]})
