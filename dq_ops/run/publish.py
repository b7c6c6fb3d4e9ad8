"""Which targets a run has, and the order in which their rows appear."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product

from dq_ops.backends import Division, Load, Source, Target, registry
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.target import ColumnHints, Spelling
from dq_ops.model.errors import SuiteError
from dq_ops.model.report import Written
from dq_ops.reporters.views import Report
from dq_ops.rules.across_rows import Unique
from dq_ops.run import accumulating
from dq_ops.run.modes import own_name, refuse_unsound
from dq_ops.run.quarantine import Quarantine
from dq_ops.run.superseding import UNNAMED
from dq_ops.run.workspace import Workspace
from dq_ops.storage.places import is_hidden, path_below
from dq_ops.suite.model import Suite


@dataclass(frozen=True)
class Targets:
    good: Target | None = None
    bad: Target | None = None
    beside: Target | None = None
    """In place of `bad`, for the rows that a passing run leaves out."""
    quarantine: Quarantine | None = None
    """Either of the two, if it can give its rows back."""


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """Whether a reader of one would meet rows of the other."""
    for first, second in product(ours, theirs):
        for below in (path_below(first, second), path_below(second, first)):
            if below is not None and not (below and is_hidden(f"{below}/")):
                return True
    return False


def _hints(given: Source, suite: Suite) -> ColumnHints:
    declared = {name: column.type for name, column in suite.columns.items()}
    markers = tuple(value for value in suite.missing_values if isinstance(value, str))
    spelling = Spelling(given.decimal, given.thousands, markers, suite.missing_pattern)
    unique = [name for rule in suite.rules if isinstance(rule, Unique) for name in (*rule.columns, *rule.for_each)]
    return ColumnHints(
        declared, given.inferred_columns(), given.omits_empty_columns, spelling, tuple(suite.key), tuple(unique)
    )


def loads_of(workspace: Workspace, suite: Suite) -> tuple[Load, Load]:
    """Of the good rows and of the bad. A quarantine always has its partition replaced."""
    options, given = workspace.options, workspace.given
    if options.partition is not None and not options.partition.strip():
        raise SuiteError("`partition` is empty; did its template or its variable give nothing?")
    provenance = {"run_id": workspace.run_id, "suite": suite.name, "suite_hash": suite.hash}
    if options.partition is not None:
        provenance["partition"] = options.partition
    bad = Load(
        options.partition,
        options.overwrite,
        is_quarantine=True,
        hints=_hints(given, suite),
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


def _owner(workspace: Workspace, suite: Suite, good: Target | None) -> Owner | None:
    """A quarantine that the user did not name has one only if a replay could not do without."""
    options, given = workspace.options, workspace.given
    names_feed = suite.name != UNNAMED and good is not None and good.gives_rows_back
    if options.bad_to is not None:
        owner = Owner.of(suite.name, good.identity() if good else None)
    elif options.mode != "replace" or options.partition_column or given.decimal != "." or names_feed:
        owner = Owner("", None, feed=suite.name)
    else:
        return None
    return replace(
        owner,
        mode=options.mode,
        partition_column=options.partition_column,
        all_text=given.all_text,
        decimal=given.decimal,
    )


def open_targets(workspace: Workspace, suite: Suite) -> Targets:
    """Whatever can be refused without the rows is refused here, before the check."""
    options = workspace.options
    refuse_unsound(options, suite)
    if not workspace.targets:
        return Targets()
    good_load, bad_load = loads_of(workspace, suite)

    opened = {}
    if options.good_to is not None:
        opened["good"] = registry.open_target(options.good_to, workspace, good_load)
    bad_load = replace(bad_load, owner=_owner(workspace, suite, opened.get("good")))
    kind, given = "bad", options.bad_to
    if given is None:
        kind, given = "beside", opened["good"].quarantine()
        bad_load = replace(bad_load, beside=opened["good"])
    opened[kind] = registry.open_target(given, workspace, bad_load)
    refuse_overlaps(opened, workspace)

    quarantine = None
    if opened[kind].gives_rows_back:
        quarantine = Quarantine(given, workspace, bad_load)
    elif options.mode == "upsert":
        raise SuiteError(
            f"an upsert takes its keys out of the quarantine, but {opened[kind].name} cannot give its rows back; "
            "name a folder as `bad_to` (--bad-to)"
        )
    return Targets(opened.get("good"), opened.get("bad"), opened.get("beside"), quarantine)


def refuse_overlaps(targets: Mapping[str, Target], workspace: Workspace, keyword: str = "bad_to") -> None:
    if "good" in targets and "bad" in targets:
        good, bad = targets["good"], targets["bad"]
        if good.name == bad.name or _overlap(good.places(), bad.places()):
            raise SuiteError(f"`good_to` and `{keyword}` must differ, and neither may lie in the other: {bad.name}")
    data_places = workspace.given.places()
    for target in targets.values():
        if workspace.is_report_target(target.name):
            raise SuiteError(f"`report_to` would be saved among the rows of {target.name}")
        if target.name == workspace.given.dataset or _overlap(target.places(), data_places):
            raise SuiteError(f"{target.name} is where the data is read from, or overlaps it; publish somewhere else")


def _keeps_earlier_rows(report: Report, targets: Targets, quarantine: Quarantine) -> bool:
    """A blocked rerun leaves the good rows of the run that passed, so the bad rows of that run must stay too."""
    if quarantine.session.options.mode != "replace":
        return True
    if not report.blocked or targets.good is None or targets.bad is None:
        return False
    return accumulating.holds_rows_of_a_load(quarantine, targets.bad, targets.good)


def publish(report: Report, rows: Division, targets: Targets) -> Report:
    """Both are staged before either appears. The bad rows appear first, so good ones never stand without them."""
    if targets.quarantine is not None and _keeps_earlier_rows(report, targets, targets.quarantine):
        return _publish_beside_earlier_rows(report, rows, targets, targets.quarantine)
    due = {}
    if targets.good and not report.blocked:
        due["good"] = targets.good
    if targets.bad:
        due["bad"] = targets.bad
        if report.blocked:
            targets.bad.note_blocked()
    if targets.beside and not report.blocked and (report.bad_row_count or targets.beside.holds_partition()):
        due["bad"] = targets.beside

    with ExitStack() as commits:
        for kind, target in due.items():
            commits.enter_context(target.staged(rows.good() if kind == "good" else rows.bad()))
    outputs = {kind: target.name for kind, target in due.items()}
    written = {kind: target.written for kind, target in due.items() if target.written is not None}
    return report.model_copy(update={"outputs": outputs, "written": written})


def _publish_beside_earlier_rows(report: Report, rows: Division, targets: Targets, quarantine: Quarantine) -> Report:
    """The new bad rows appear first here too. Earlier ones leave only once the good rows are in."""
    good, bad = targets.good, targets.bad or targets.beside
    assert good is not None
    assert bad is not None
    loaded: dict[str, Written | None] = {}
    if report.blocked:
        if targets.bad is None:
            return report
        changes = accumulating.after_blocked_run(quarantine, rows.bad())
        changes.begin()
    else:
        if quarantine.session.options.mode == "upsert":
            changes = accumulating.after_upsert(quarantine, rows, good)
        else:
            changes = accumulating.after_append(quarantine, rows.bad(), good)
        with good.staged(rows.good()):
            changes.begin()
        loaded["good"] = good.written
        if changes.passed_over is not None and good.written and good.written.added:  # it was no retry after all
            changes = accumulating.appended_again(quarantine, changes.passed_over)
            changes.begin()
    counts = changes.finish()
    if targets.bad or changes.rewrites or report.bad_row_count:
        loaded["bad"] = counts
    outputs = {kind: good.name if kind == "good" else bad.name for kind in loaded}
    written = {kind: counts for kind, counts in loaded.items() if counts is not None}
    return report.noting(changes.notes).model_copy(update={"outputs": outputs, "written": written})
