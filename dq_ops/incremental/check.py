"""A run that is given one partition, and judges or measures the whole table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from dq_ops.engine import measure as measuring
from dq_ops.engine.check import BAD_ROWS, Check
from dq_ops.engine.options import Options
from dq_ops.engine.workspace import Workspace
from dq_ops.incremental.parts import standing_for
from dq_ops.incremental.planner import MergingPlanner
from dq_ops.incremental.state import State
from dq_ops.incremental.store import States
from dq_ops.model.errors import SuiteError
from dq_ops.model.report import Report
from dq_ops.model.settings import TableSettings
from dq_ops.rules.row import RowTest
from dq_ops.sources import duck
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import FALSE, Expr, any_of
from dq_ops.sql.facts import Facts, Pending
from dq_ops.sql.relations import Relation
from dq_ops.suite.model import Suite


class _CarefulFacts(Facts):
    merged = True

    def guess(self, relation: Relation, likely: dict[Expr, Any]) -> list[Any]:
        """Only counts are guessed. A part read with too few digits would be stored under the right part's name."""
        is_count = all(total.op.startswith("count_") for total in likely)
        return super().guess(relation, likely) if is_count else self.totals(relation, *likely)


class _Partition(Workspace):
    merges = True
    planner: MergingPlanner

    def __init__(self, options: Options, alone: bool = False) -> None:
        super().__init__(options)
        if not (self.partition and (given := options.get("states"))):
            raise SuiteError("a stored state needs both `states` and `partition`")
        self.states, self.own = given if isinstance(given, States) else States(given), State(self.partition)
        self.listing = {} if alone else self.states.listing(without=self.partition)

    def load(self, data: object, settings: TableSettings, budgeted: bool = False, frozen: bool = False) -> None:
        others = self.states.load(self.listing)
        super().load(data, settings, budgeted, frozen)
        self.context = replace(self.context, facts=_CarefulFacts())
        (scratch := self.scratch / "merging").mkdir()
        connection = self.enter_context(duck.connect(scratch))
        self.planner = MergingPlanner(self.executor, self.context, connection, self.own, others)


class _WholeCheck(Check):
    """What it asks for must not depend on what fails today, since a later run can use only what was stored."""

    workspace: _Partition

    def _bad(self, test: RowTest) -> Expr:
        return standing_for(test.failing, super()._bad(test)) if test.failing.elements else test.failing

    def _count_bad_rows(self) -> int:
        if any(name not in self.done for name in self.blocking_row_rules):
            raise Pending  # until it is known which rules can run
        bad = any_of(self._bad(test) for _, test, _ in self._tests())
        return 0 if bad is FALSE else int(self.table.totals(count_if(bad))[0])

    def _notes(self) -> Iterator[str]:
        count = len(self.workspace.listing)
        yield f"judged together with the stored states of {count:,} other partition{'s' * (count != 1)}"
        if self.bad_row_count is None:
            yield f"the bad rows are not counted: {self.done[BAD_ROWS]}"
        yield from super()._notes()


def check(data: object, suite: Suite, options: Options) -> Report:
    """A blocked partition is not loaded, so the states stay as they were."""
    with _Partition(options) as workspace:
        report = _WholeCheck(workspace, data, suite).report()
    if not report.blocked:
        workspace.states.save_if_unchanged(workspace.own, workspace.listing)
    return report


def store_state(data: object, suite: Suite, options: Options) -> None:
    with _Partition(options, alone=True) as workspace:
        _WholeCheck(workspace, data, suite)
    workspace.states.save(workspace.own)


def measure(
    data: object, metrics: Iterable[measuring.MetricLike], settings: TableSettings, options: Options
) -> dict[str, Any]:
    """With no verdict nothing is blocked, so the state is stored even if the other partitions lack a metric."""
    with _Partition(options) as workspace:
        workspace.load(data, settings)
        values = measuring.attempt(workspace, metrics)
    if workspace.planner.is_complete:
        workspace.states.save(workspace.own)
    return measuring.or_raise(values)
