"""Every row that fails a row rule, whatever its severity, with the file and the line that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from dq_ops.backends import Division, Marking, Source
from dq_ops.backends.engine import REASONS, UNCHANGED
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.report import FILE, LINE
from dq_ops.rules.row import RowRule
from dq_ops.run.bad_rows import BadRows, positions_read
from dq_ops.run.check import Check
from dq_ops.run.tasks import ask
from dq_ops.run.workspace import Workspace
from dq_ops.sql.expr import FALSE, Expr, lit
from dq_ops.sql.table import DATA
from dq_ops.suite.model import Suite

ORIGIN_FIELDS = [pa.field(FILE, pa.string()), pa.field(LINE, pa.int64())]


@dataclass
class FailingRows:
    check: Check
    """It has run."""

    @property
    def source(self) -> Source:
        return self.check.workspace.sources[DATA]

    @cached_property
    def rules(self) -> dict[str, RowRule]:
        return {name: rule for name, rule in self.check.rules.items() if isinstance(rule, RowRule)}

    @cached_property
    def not_run(self) -> dict[str, str]:
        """Why, for each row rule that could not run. Nothing is known of the rows that would fail it."""
        outcomes = {name: self.check.outcome(name) for name in self.rules}
        return {name: outcome.message for name, outcome in outcomes.items() if outcome.status == "error"}

    @cached_property
    def _failures(self) -> BadRows:
        return self.check.rows_failing({name: rule for name, rule in self.rules.items() if name not in self.not_run})

    @cached_property
    def flags(self) -> dict[str, Expr]:
        """For each rule that some row fails, whether this row does."""
        if not self._failures.rules:  # as when the suite's `where` cannot run
            return {}
        return ask(self.check.workspace, self._failures.flags)

    @cached_property
    def added_names(self) -> list[str]:
        return [REASONS, FILE, LINE] if self.source.file_count else [REASONS]

    @cached_property
    def positions(self) -> list[int]:
        """Of the data's columns that are listed. A list that is checked again gets ours afresh."""
        return [position for position, name in enumerate(self.source.names) if name not in self.added_names]

    def blamed(self) -> dict[str, set[int]]:
        """For each rule that some row fails, the positions of the columns that it judges."""
        tests = self._failures.tests()
        blamed = {}
        for name in self.flags:
            test, _ = tests[name]
            blamed[name] = {position for column in test.columns for position in positions_read(column.value)}
        return blamed

    @cached_property
    def _division(self) -> Division:
        workspace = self.check.workspace
        marking = Marking(
            workspace.planner.compiler,
            self.source.names,
            self.flags,
            may_load=FALSE,
            typed={},
            change=lit(UNCHANGED),
            only_bad=True,
            numbered=bool(self.source.file_count),
        )
        return workspace.engine.divide(marking)

    def batches(self) -> pa.RecordBatchReader:
        """The columns at `positions`, as they were written, and then those of `added_names`."""
        rows = self._division.bad().batches()
        if not self.source.file_count:
            return rows
        all_but_position = rows.schema.names[:-1]
        kept = [number for number, name in enumerate(all_but_position) if name not in (FILE, LINE)]
        schema = pa.schema([*map(rows.schema.field, kept), *ORIGIN_FIELDS])

        def with_origins() -> Iterator[pa.RecordBatch]:
            for batch in rows:
                origins = self.source.origins(batch.columns[-1].to_numpy())
                yield pa.record_batch([*batch.select(kept).columns, origins.files, origins.lines], schema=schema)

        return pa.RecordBatchReader.from_batches(schema, with_origins())

    def frame(self) -> Any:
        """Of the kind that `split` gives."""
        engine = self.check.workspace.engine
        if self.source.file_count:
            return engine.as_frame(ArrowSource(self.batches().read_all()))
        frame = self._division.bad_frame()
        return engine.as_frame(self._division.bad()) if frame is None else frame


def _row_rules(names: Sequence[str] | None, check: Check) -> set[str]:
    """Those of these names, or else all. The name of a `for_each` stands for the rules that it gave."""
    if names is None:
        return {name for name, rule in check.rules.items() if isinstance(rule, RowRule)}
    if not names:
        raise SuiteError("`rules` is empty; name some row rules, or leave it out to get them all")
    chosen = set()
    for name in names:
        found = [each for each in check.rules if name in (each, check.parents.get(each))]
        if not found:
            hint = did_you_mean(name, [*check.rules, *check.parents.values()])
            raise SuiteError(f"the suite has no rule {name!r}{hint}")
        if not all(isinstance(check.rules[each], RowRule) for each in found):
            raise SuiteError(f"{name!r} judges the table as a whole, so no row fails it; name only row rules")
        chosen.update(found)
    return chosen


def failing_frame(workspace: Workspace, suite: Suite, names: Sequence[str] | None) -> Any:
    """Only the rules that are asked about run."""
    check = Check(workspace, suite)
    check.run(only=partial(_row_rules, names))
    failing = FailingRows(check)
    if failing.not_run:
        reasons = "; ".join(f"{name} could not run: {why}" for name, why in failing.not_run.items())
        raise RuleError(f"{reasons}. Correct that, or name the other rules in `rules`")
    return failing.frame()
