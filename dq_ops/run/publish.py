"""Which targets a run has, and the order in which their rows appear."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product

from dq_ops.backends import Division, Load, Target, registry
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.target import ColumnHints
from dq_ops.model.errors import SuiteError
from dq_ops.reporters.views import Report
from dq_ops.run.modes import own_name, refuse_unsound
from dq_ops.run.workspace import Workspace
from dq_ops.storage.places import is_hidden, path_below
from dq_ops.suite.model import Suite


@dataclass(frozen=True)
class Targets:
    good: Target | None = None
    bad: Target | None = None
    beside: Target | None = None
    """In place of `bad`, for the rows that a passing run leaves out."""


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether a reader of one would meet rows of the other."""
    for first, second in product(ours, theirs):
        for below in (path_below(first, second), path_below(second, first)):
            if below is not None and not (below and is_hidden(f"{below}/")):
                return True
    return False


def _loads(workspace: Workspace, suite: Suite) -> tuple[Load, Load]:
    """Of the good rows and of the bad. A quarantine always has its partition replaced."""
    options, given = workspace.options, workspace.given
    declared = {name: column.type for name, column in suite.columns.items()}
    provenance = {"run_id": workspace.run_id, "suite": suite.name, "suite_hash": suite.hash}
    if options.partition is not None:
        provenance["partition"] = options.partition
    bad = Load(
        options.partition,
        options.overwrite,
        is_quarantine=True,
        hints=ColumnHints(declared, given.inferred_columns(), given.omits_empty_columns),
        timezone=suite.timezone,
        provenance={f"dq_ops.{name}": value for name, value in provenance.items()},
    )
    good = replace(bad, is_quarantine=False, mode=options.mode, new_columns=options.new_columns)
    names = list(given.names)
    if options.mode == "upsert":
        good = replace(good, key=tuple(own_name(name, names, "key") for name in suite.key))
    if options.partition_column:
        good = replace(good, partition_column=own_name(options.partition_column, names, "partition_column"))
    return good, bad


def open_targets(workspace: Workspace, suite: Suite) -> Targets:
    """Whatever can be refused without the rows is refused here, before the check."""
    options = workspace.options
    refuse_unsound(options, suite)
    if not workspace.targets:
        return Targets()
    if options.partition is not None and not options.partition.strip():
        raise SuiteError("`partition` is empty; did its template or its variable give nothing?")
    good_load, bad_load = _loads(workspace, suite)

    opened = {}
    if options.good_to is not None:
        opened["good"] = registry.open_target(options.good_to, workspace, good_load)
    if options.bad_to is not None:
        owner = Owner.of(suite.name, opened["good"].identity() if "good" in opened else None)
        opened["bad"] = registry.open_target(options.bad_to, workspace, replace(bad_load, owner=owner))
    else:
        good = opened["good"]
        opened["beside"] = registry.open_target(good.quarantine(), workspace, replace(bad_load, beside=good))
    _refuse_overlaps(opened, workspace)
    return Targets(**opened)


def _refuse_overlaps(targets: Mapping[str, Target], workspace: Workspace) -> None:
    if "good" in targets and "bad" in targets:
        good, bad = targets["good"], targets["bad"]
        if good.name == bad.name or _overlap(good.places(), bad.places()):
            raise SuiteError(f"`good_to` and `bad_to` must differ, and neither may lie in the other: {bad.name}")
    data_places = workspace.given.places()
    for target in targets.values():
        if workspace.is_report_target(target.name):
            raise SuiteError(f"`report_to` would be saved among the rows of {target.name}")
        if target.name == workspace.given.dataset or _overlap(target.places(), data_places):
            raise SuiteError(f"{target.name} is where the data is read from, or overlaps it; publish somewhere else")


def publish(report: Report, rows: Division, targets: Targets) -> Report:
    """Both are staged before either appears. The bad rows appear first, so good ones never stand without them."""
    due = {}
    if targets.good and not report.blocked:
        due["good"] = targets.good
    if targets.bad:
        due["bad"] = targets.bad
        if targets.good and report.blocked:
            targets.bad.note_blocked()
    if targets.beside and not report.blocked and (report.bad_row_count or targets.beside.holds_partition()):
        due["bad"] = targets.beside

    with ExitStack() as commits:
        for kind, target in due.items():
            commits.enter_context(target.staged(rows.good() if kind == "good" else rows.bad()))
    outputs = {kind: target.name for kind, target in due.items()}
    written = {kind: target.written for kind, target in due.items() if target.written is not None}
    return report.model_copy(update={"outputs": outputs, "written": written})
