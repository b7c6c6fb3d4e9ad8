"""A run that is given one partition, and judges or measures the whole table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from dq_ops.backends.local import connection as duck
from dq_ops.backends.local.engine import LocalEngine
from dq_ops.incremental.merging import define_functions
from dq_ops.incremental.planner import MergingPlanner
from dq_ops.incremental.state import Owner, State
from dq_ops.incremental.store import Listing, States
from dq_ops.model.errors import SuiteError
from dq_ops.model.past import Past
from dq_ops.model.settings import TableSettings
from dq_ops.model.text import counted
from dq_ops.reporters.views import Report
from dq_ops.rules.row import RowTest
from dq_ops.run import measure as measuring
from dq_ops.run.bad_rows import BadRows
from dq_ops.run.check import Check
from dq_ops.run.superseding import UNNAMED
from dq_ops.run.workspace import Workspace
from dq_ops.sql.expr import Expr, standing_for
from dq_ops.sql.facts import Facts, Pending
from dq_ops.sql.relations import Relation
from dq_ops.suite.model import Suite


class StoredFacts(Facts):
    merged = True

    def guess(self, relation: Relation, likely: dict[Expr, Any]) -> list[Any]:
        """Only counts are guessed. A part read with too few digits would be stored under the right part's name."""
        is_count = all(total.op.startswith("count_") for total in likely)
        return super().guess(relation, likely) if is_count else self.totals(relation, *likely)


class MergedBadRows(BadRows):
    """What it asks for must not depend on what fails today, since a later run can use only what was stored."""

    def flag(self, test: RowTest) -> Expr:
        """A lookup that only traces elements back to their row is as local as the test of those elements."""
        return standing_for(test.failing, super().flag(test)) if test.failing.elements else test.failing

    def counted_tests(self) -> list[RowTest]:
        if any(name not in self.outcomes for name in self.rules):
            raise Pending  # until it is known which rules can run
        return [test for test, _ in self.tests().values()]

    def excusing(self, names: Iterable[str]) -> Self:
        """No rows are divided here, and the other states hold no count without these rules."""
        return self


@dataclass
class WholeTable:
    """This run's partition, beside the stored states of the others."""

    states: States
    own: State
    listing: Listing
    planner: MergingPlanner
    _put_back: Callable[[], None] | None = None

    @classmethod
    def open(cls, workspace: Workspace, alone: bool = False) -> Self:
        """From now on, the workspace answers for the whole table."""
        options = workspace.options
        if not (options.partition and options.states):
            raise SuiteError("a stored state needs both `states` and `partition`")
        states = options.states if isinstance(options.states, States) else States(options.states)
        own = State(options.partition, owner=Owner(_given_name(workspace.settings), options.dataset))
        listing = {} if alone else states.listing(without=own.partition)
        others = states.load(listing)
        earlier = [*others, *states.replaced_by(own)]
        if not alone:
            states.refuse_other_tables(own, earlier)

        workspace.context = replace(workspace.context, facts=StoredFacts())
        scratch = workspace.scratch / "merging"
        scratch.mkdir()
        merger = LocalEngine(lambda: workspace.enter_context(duck.connect(scratch)), scratch)
        define_functions(merger)
        planner = MergingPlanner(workspace.engine, workspace.context, merger, own, others, earlier)
        workspace.planner = planner
        return cls(states, own, listing, planner)

    def annotate(self, report: Report, check: Check) -> Report:
        count = len(self.listing)
        notes = [f"judged together with the stored states of {counted(count, 'other partition')}"]
        if check.bad_row_count is None:
            notes.append(f"the bad rows are not counted: {check.bad_rows_outcome}")
        return report.model_copy(
            update={"notes": [*notes, *report.notes], "lacks_past": report.lacks_past or not count}
        )

    def record(self, report: Report) -> None:
        """A blocked partition is not loaded, so the states stay as they were."""
        if not report.blocked:
            self._put_back = self.states.save_if_unchanged(self.own, self.listing)

    def withdraw(self) -> None:
        """The partition passed, but was not loaded after all."""
        if self._put_back is not None:
            self._put_back()
            self._put_back = None


def _given_name(settings: TableSettings) -> str | None:
    if isinstance(settings, Suite) and settings.name != UNNAMED:
        return settings.name
    return None


def store_state(workspace: Workspace, suite: Suite, past: Past | None) -> None:
    whole = WholeTable.open(workspace, alone=True)
    Check(workspace, suite, past, MergedBadRows).run()
    whole.states.save(whole.own)


def measure(workspace: Workspace, metrics: Iterable[measuring.MetricLike]) -> dict[str, Any]:
    """With no verdict nothing is blocked, so the state is stored even if the other partitions lack a metric."""
    whole = WholeTable.open(workspace)
    values = measuring.attempt(workspace, metrics)
    if whole.planner.is_complete:
        whole.states.save(whole.own)
    return values
