"""A whole batch against the batches that were accepted before it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, StrictInt, ValidationError, model_validator

from dq_ops.learning.batch_summary import BatchSummary, summarize
from dq_ops.learning.deviations import FEWEST_BATCHES, ColumnInBatch, Comparison
from dq_ops.learning.weighing import unlike_columns
from dq_ops.model.errors import RuleError
from dq_ops.model.past import Memory
from dq_ops.rules.base import Outcome, Rule, register
from dq_ops.sql.column import Column
from dq_ops.sql.table import Table

COLUMNS_SHOWN, STATISTICS_SHOWN = 5, 2
Earlier = Sequence[tuple[BatchSummary, bool]]
"""The oldest first, each with whether the rule was waived."""


@register("resembles_history")
class ResemblesHistory(Rule):
    """Each column looks as it did in earlier accepted runs. The result's value is how many do not.

    It takes no thresholds. `columns` may hold wildcards, and defaults to all. See [Resemblance](resemblance.md).

    Example: {rule: resembles_history}
    """

    default_dimension = "consistency"
    column_range = (0, None)

    min_history: Annotated[StrictInt, Field(ge=FEWEST_BATCHES)] = 8
    """With fewer earlier runs, the rule is skipped."""
    window: Annotated[StrictInt, Field(ge=FEWEST_BATCHES, le=1000)] | None = None
    """How many earlier runs to look at. By default 30, or `min_history` if that is more."""

    @model_validator(mode="after")
    def _has_enough_to_go_by(self) -> Self:
        if self.group_by:
            raise ValueError("resembles_history takes no `group_by`; give each group a rule with a `where`")
        if self.min_history > (self.window or self.min_history):
            raise ValueError(f"a `window` of {self.window} never holds the {self.min_history} runs of `min_history`")
        return self

    def read(self, table: Table) -> list[Column]:
        for_each = self.model_copy(update={"for_each": self.columns or ("*",), "columns": ()})
        columns = [table.column(rule.columns[0]) for rule in for_each.expand(table.schema.names)]
        if any(column.value.elements for column in columns):
            raise RuleError("it profiles rows, so it cannot use [*]; name the array itself")
        return columns

    def evaluate(self, table: Table) -> Outcome:
        key = self.memory_key(table)
        earlier = _summaries(table.past.recall(key, self.window or max(30, self.min_history)))
        columns = self.read(table)
        rows, doubtful = table.totals(table.count(), table.count(table.doubtful))
        if doubtful:
            return Outcome("fail", f"`where` meets an unreadable value in {doubtful:,} rows")
        summary = summarize(table, columns, rows)
        outcome = self.judge(summary, earlier, {column.name for column in columns if column.sensitive})
        return replace(outcome, remember={key: summary.model_dump(exclude_defaults=True)})

    def judge(self, summary: BatchSummary, earlier: Earlier, sensitive: Collection[str] = ()) -> Outcome:
        filled = [(each, waived) for each, waived in earlier if each.rows]
        if len(filled) < self.min_history:
            return Outcome("skip", f"{len(filled)} of {self.min_history} earlier runs so far")
        if not summary.rows:
            if len(filled) < len(earlier):
                return Outcome("skip", "there are no rows, as in an earlier run")
            return Outcome("fail", "there are no rows, unlike in every earlier run")
        unlike = dict(_schema_changes(summary, filled))
        too_new = 0
        comparisons = []
        for name, column in summary.columns.items():
            past = [
                ColumnInBatch(each.columns[name], each.rows, waived) for each, waived in filled if name in each.columns
            ]
            if column.kind:
                past = [batch for batch in past if batch.column.kind in (None, column.kind)]
            if name in unlike:
                continue
            if len(past) < self.min_history:
                too_new += 1
                continue
            comparisons.append(Comparison(name, ColumnInBatch(column, summary.rows), past, name in sensitive))
        for name, descriptions in unlike_columns(comparisons).items():
            unlike[name] = " and ".join(descriptions[:STATISTICS_SHOWN])
        if unlike:
            return Outcome("fail", _listed(unlike), len(unlike))
        judged = len(summary.columns) - too_new
        message = f"{_columns(judged)} like the last {len(filled)} runs"
        if too_new:
            message += f"; {_columns(too_new)} too new to judge"
        return Outcome("pass" if judged else "skip", message, 0)

    def expected(self) -> str:
        return "columns like those of earlier runs"


def _summaries(memories: Sequence[Memory]) -> Earlier:
    try:
        return [(BatchSummary.model_validate(memory.value), memory.waived) for memory in memories]
    except ValidationError:
        raise RuleError("an earlier run's profile in the history is damaged") from None


def _schema_changes(summary: BatchSummary, earlier: Earlier) -> Iterator[tuple[str, str]]:
    """Since the last accepted run, so that a change needs accepting only once."""
    last = earlier[-1][0].columns
    yield from ((name, "is gone") for name in last if name not in summary.columns)
    for name, column in summary.columns.items():
        past = [each.columns[name] for each, _ in earlier if name in each.columns]
        kinds = [each.kind for each in past if each.kind]
        if name not in last:
            yield name, "is new"
        elif kinds and column.kind not in (None, kinds[-1]):
            yield name, f"was {kinds[-1]}, is now {column.kind}"


def _columns(count: int) -> str:
    return "1 column is" if count == 1 else f"{count:,} columns are"


def _listed(unlike: dict[str, str]) -> str:
    shown = [f"{name:.60}: {what}" for name, what in list(unlike.items())[:COLUMNS_SHOWN]]
    if len(unlike) > len(shown):
        shown.append(f"and {len(unlike) - len(shown):,} more")
    return f"{_columns(len(unlike))} unlike earlier runs. " + "; ".join(shown)
