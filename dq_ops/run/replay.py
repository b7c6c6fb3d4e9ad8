"""A replay: a partition's quarantined rows are checked again, and those that pass move to the target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from dq_ops.backends import Target, registry
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.lineage.emit import emit
from dq_ops.model.errors import DataError, DataNotFoundError, SuiteError
from dq_ops.model.report import Result, Status, Written
from dq_ops.model.text import counted
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.reporters.delivery import delivering
from dq_ops.reporters.views import Report
from dq_ops.rules.row import RowRule
from dq_ops.run import holds
from dq_ops.run.beside_target import BesideTarget
from dq_ops.run.check import Check
from dq_ops.run.failing_to import FailingTo
from dq_ops.run.fragment import as_loaded, opened
from dq_ops.run.modes import own_name, refuse_unsound
from dq_ops.run.moving import Mover, are_as_marked, new_mark
from dq_ops.run.publish import Targets, loads_of, refuse_overlaps
from dq_ops.run.quarantine import MOVING, BadTable, Mask, Quarantine
from dq_ops.run.recheck import UNFIT, WHY_UNFIT, Hold, recheck
from dq_ops.run.reporting import run_fields
from dq_ops.run.target_rows import TargetRows
from dq_ops.run.workspace import Workspace
from dq_ops.suite.model import Suite, SuiteLike, as_suite

MOST_LISTED = 10


def replay(given_suite: SuiteLike, keywords: Mapping[str, Any]) -> Report:
    options, wrong_keyword = Options.read(keywords, "replay")
    named_for = options.good_to if options.bad_from is None else options.bad_from
    failing_to = FailingTo(named_for, given_suite, options)
    with delivering(named_for, given_suite, options) as delivery, failing_to.saying_why_not():
        suite = as_suite(given_suite)
        delivery.suite = suite
        if wrong_keyword:
            raise wrong_keyword
        suite.refuse_misspelt_params(options.params)
        if options.good_to is None:
            raise SuiteError("a replay needs the `good_to` (--good-to) that its rows are to move to")
        refuse_unsound(options, suite)
        if not any(isinstance(rule, RowRule) and rule.severity == "error" for rule in suite.all_rules):
            raise SuiteError(
                f"the suite {suite.name!r} has no blocking rule on rows, so a replay would move every row unchecked; "
                "replay with the suite of the load"
            )
        # A target is opened beside some data, and the quarantine's rows are not known before that.
        with showing_progress(), opened(ArrowSource(pa.table({})), suite, replace(options, refs={})) as workspace:
            report = _Replay.open(workspace, suite, replace(options, run_id=workspace.run_id), failing_to).run()
            failing_to.save_no_rows("no row was checked again; the report says why")
        emit(report, options.lineage)
        return delivery.send(report)


def _result(name: str, status: Status, message: str, expected: str, **more: Any) -> Result:
    return Result(
        name=name, rule="replay", dimension="validity", status=status, message=message, expected=expected, **more
    )


def _held(hold: Hold) -> Result:
    count = int(hold.rows.sum())
    message = f"{counted(count, 'row')} must stay, since {hold.why}"
    name = f"held_by_{hold.reason.removeprefix('dq_').removesuffix(':')}"
    return _result(name, "fail", message, "no row to be held back", severity="warn", value=count)


def _reasons(count: int, causes: Sequence[tuple[str, Mask]]) -> list[list[str]]:
    reasons: list[list[str]] = [[] for _ in range(count)]
    for name, rows in causes:
        for position in np.flatnonzero(rows).tolist():
            if name not in reasons[position]:
                reasons[position].append(name)
    return reasons


@dataclass
class _Replay:
    workspace: Workspace
    suite: Suite
    options: Options
    good: Target
    bad: Target
    mover: Mover
    default: Quarantine | None
    """The quarantine beside the target, if the rows are in another."""
    failing_to: FailingTo
    loaded: list[Written] = field(default_factory=list)
    """What each move did to the target."""
    moved: int = 0
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, workspace: Workspace, suite: Suite, options: Options, failing_to: FailingTo) -> "_Replay":
        good_load, bad_load = loads_of(workspace, suite)
        if options.mode != "upsert":
            good_load = replace(good_load, mode="append")
        good = registry.open_target(options.good_to, workspace, good_load)
        given = good.quarantine()
        beside = replace(bad_load, beside=good)
        quarantine = Quarantine(given, workspace, beside)
        bad = quarantine.open(bad_load.label, None)
        default = None
        if options.bad_from is not None:
            owner = Owner.of(suite.name, good.identity())
            named = Quarantine(options.bad_from, workspace, replace(bad_load, owner=owner))
            named_target = named.open(bad_load.label, owner)
            if named_target.identity() != bad.identity():
                default = quarantine
                quarantine, bad = named, named_target
        refuse_overlaps({"good": good, "bad": bad}, workspace, "bad_from")
        failing_to.keep_clear_of(workspace, Targets(good, bad))
        mover = Mover(suite, options, good_load, quarantine, TargetRows(good, workspace))
        return cls(workspace, suite, options, good, bad, mover, default, failing_to)

    @property
    def _quarantine(self) -> Quarantine:
        return self.mover.quarantine

    def _read(self) -> BadTable:
        announce("reading the quarantine")
        return self._quarantine.read(self._quarantine.load.label)

    def run(self) -> Report:
        stored = self._read()
        count = len(stored)
        if not count:
            message = self._why_nothing()
            return self._report(None, [_result("replay", "pass", message, "")], 0).noting([message])
        self._adopt(stored)
        if obstacle := self._why_not_loaded(stored.owner):
            return self._report(None, [_result("load_passed", "fail", obstacle, "a load that passed")], count)

        if self.options.mode != "upsert":  # an upsert can be done twice, so its marked rows are simply checked again
            for mark in sorted({name for names in stored.reasons for name in names if name.startswith(MOVING)}):
                self._finish(stored, mark)
                stored = self._read()
        rechecked, held = self._move_those_that_pass(stored)
        results = list(map(_held, holds.merged(held)))
        if rechecked is None or not rechecked.blocked:
            message = f"{self.moved:,} of {counted(count, 'row')} moved"
            results.append(_result("replay", "pass", message, "", value=self.moved))
        return self._report(rechecked, results, count)

    def _why_nothing(self) -> str:
        """A finished replay finds nothing too, so only a quarantine that is not there is an error."""
        quarantine = self._quarantine
        if self.options.bad_from is not None and not quarantine.exists():
            raise DataNotFoundError(
                f"there is no quarantine at {self.bad.name}; give the load's `bad_to` as `bad_from`"
            )
        nothing = f"the quarantine has no row of the partition {quarantine.load.label!r}"
        latest_first = sorted(quarantine.labels(), reverse=True)
        with_rows = list(islice(filter(quarantine.has_rows, latest_first), MOST_LISTED + 1))
        if with_rows:
            more = " and others" if len(with_rows) > MOST_LISTED else ""
            return f"{nothing}; it has rows of {', '.join(map(repr, with_rows[:MOST_LISTED]))}{more}"
        if self.options.bad_from is None:
            return f"{nothing}, or of any other; if the load had a `bad_to`, give that as `bad_from`"
        return f"{nothing}, or of any other"

    def _adopt(self, stored: BadTable) -> None:
        """Hold the keywords against what the quarantine says of its load, and name columns as its rows do."""
        owner, ours = stored.owner, self._quarantine.load.owner
        if owner is not None and ours is not None and not ours.admits(owner):
            raise DataError(
                f"{self.bad.name} holds the bad rows of another `good_to` or suite, from the suite {owner.suite!r}; "
                "replay them with those of their own load"
            )
        if owner is not None and owner.mode == "upsert" and self.options.mode != "upsert":
            raise SuiteError(
                f"{self.bad.name} holds the bad rows of an upsert, whose keys the target may have; "
                "replay them with mode='upsert' (--mode upsert)"
            )
        names = stored.rows.column_names
        load = self.mover.load
        column = self.options.partition_column or (owner.partition_column if owner else None)
        if column is not None and self.options.partition is not None:
            self.options = replace(self.options, partition_column=column)
            load = replace(load, partition_column=own_name(column, names, "partition_column"))
        self.mover.load = replace(load, key=tuple(own_name(name, names, "key") for name in load.key))

    def _why_not_loaded(self, owner: Owner | None) -> str | None:
        """The verdict on a blocked load was against all its rows, whatever the rules say of a few."""
        advice = "load the partition again in a run that passes, or with a waiver"
        if owner is not None and (owner.was_blocked or owner.awaits_rerun):
            return f"the run that wrote these rows was blocked; {advice}"
        is_named = self._quarantine.load.beside is None  # a blocked run writes to no other
        if owner is None and is_named and not self.good.holds_partition():
            return f"the quarantine does not say that their run passed, and the target lacks the partition; {advice}"
        return None

    def _move(self, stored: BadTable, marked: BadTable, mark: str) -> None:
        announce("moving the rows")
        self.loaded.append(self.mover.move(stored, marked, mark))
        self.moved += int(marked.has_mark(mark).sum())

    def _finish(self, stored: BadTable, mark: str) -> None:
        """The rows passed when they were marked. The target may have them already, so they can only go together."""
        rows = stored.only(stored.has_mark(mark))
        if not are_as_marked(rows, mark):
            again = recheck(as_loaded(rows.rows, rows.owner, self.suite), self.suite, self.options)
            causes = [*again.failures.values(), *(hold.rows for hold in again.holds)]
            if again.report.blocked or any(cause.any() for cause in causes):
                raise DataError(
                    f"{self.bad.name} has rows marked {mark} by a replay that was stopped. They were changed since, "
                    "and do not pass. If the target already has them, delete them. Otherwise correct them, "
                    "or take the mark out of their dq_failed_rules"
                )
            self.notes.append("rows were edited after a stopped replay marked them; if it loaded them, that stands")
        self._move(stored, stored, mark)
        begun = counted(len(rows), "row")
        self.notes.append(f"a replay that was stopped had begun to move {begun}, and is now finished")

    def _list(self, check: Check, report: Report) -> Report:
        self.failing_to.keep_clear_of(check.workspace, Targets(self.good, self.bad))
        return self.failing_to.save(check, report)

    def _other_holds(self, rows: BadTable) -> Iterator[Hold]:
        yield Hold(UNFIT, WHY_UNFIT, self.mover.retyped(rows)[1])
        if self.options.mode != "upsert":
            return
        yield holds.by_other_partitions(rows, self._quarantine, self.mover.target)
        if self.default is not None:
            yield from holds.by_unseen_upserts(rows, self.default, self.mover.target)

    def _move_those_that_pass(self, stored: BadTable) -> tuple[Report | None, list[Hold]]:
        marked = holds.by_marks(stored)
        is_checked = ~np.logical_or.reduce([hold.rows for hold in marked])
        if not is_checked.any():
            return None, marked
        rows = stored.only(is_checked)
        beside = BesideTarget(self.suite, self.options, self.mover.target)
        rechecked = beside.recheck(as_loaded(rows.rows, rows.owner, self.suite), self._list)
        if rechecked.report.blocked:
            return rechecked.report, marked

        fresh_holds = [*rechecked.holds, *holds.by_other_suite(rows, rechecked.report), *self._other_holds(rows)]
        causes = [*rechecked.failures.items(), *((hold.reason, hold.rows) for hold in fresh_holds)]
        reasons = _reasons(len(rows), causes)
        passes = np.array([not names for names in reasons], bool)
        if passes.any():
            mark = new_mark(rows.only(passes))
            self._move(stored, stored.with_reasons_at(is_checked, [names or [mark] for names in reasons]), mark)
        elif reasons != rows.reasons:
            fresh = stored.with_reasons_at(is_checked, reasons)
            self._quarantine.rewrite(self._quarantine.load.label, stored, fresh).commit()
        return rechecked.report, [*marked, *fresh_holds]

    def _report(self, rechecked: Report | None, results: Sequence[Result], count: int) -> Report:
        """`rechecked` is of the rows that were checked, if any were. The counts are of the whole partition."""
        fields: dict[str, Any] = {} if rechecked is None else dict(rechecked)
        fields |= run_fields(self.workspace, self.suite)
        fields |= {
            "dataset": self.options.dataset or self.bad.name,
            "partition": self.options.partition,
            "row_count": count,
            "bad_row_count": count - self.moved,
            "results": [*fields.get("results", ()), *results],
        }
        report = Report(**fields).noting(self.notes).owned_by(self.suite.owner, self.suite.runbook)
        if report.blocked and not self.loaded:
            return report
        good = Written(
            added=sum(each.added for each in self.loaded),
            updated=sum(each.updated for each in self.loaded),
            version=self.loaded[-1].version if self.loaded else None,
        )
        outputs = {"good": self.good.name, "bad": self.bad.name}
        written = {"good": good, "bad": Written(removed=self.moved)}
        return report.model_copy(update={"outputs": outputs, "written": written})
