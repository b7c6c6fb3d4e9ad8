"""What has been learned of a table so far. The planner runs a rule many times, and learning is too slow to repeat."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from dq_ops.model.errors import RuleError
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Facts
from dq_ops.sql.table import Table

Learned = TypeVar("Learned")
_memos: WeakKeyDictionary[Facts, dict[Hashable, Any]] = WeakKeyDictionary()


def _memo(table: Table) -> dict[Hashable, Any]:
    if table.facts.merged:
        raise RuleError("it learns from the rows, which `states` does not keep; check it without `states`")
    return _memos.setdefault(table.facts, {})


def learn_once(table: Table, topic: Hashable, learn: Callable[[], Learned]) -> Learned:
    memo: dict[Hashable, Learned] = _memo(table)
    key = (table.selected_rows, topic)
    if key in memo:
        return memo[key]
    learned = learn()
    if not table.facts.guessed:  # what rests on a guess may turn out wrong
        memo[key] = learned
    return learned


def learn_together(
    table: Table,
    learn: Callable[[Table, list[Expr]], list[Learned]],
    value: Expr,
    others: Callable[[], Iterable[Expr]],
) -> Learned:
    """What `learn` finds for this value. The others come in the same pass, and are kept for when they are asked for."""
    memo: dict[Hashable, Learned] = _memo(table)
    rows = table.selected_rows
    if (learn, rows, value) not in memo:
        values = []
        if not value.elements:  # the elements of an array are other rows, and need a pass of their own
            values = [other for other in dict.fromkeys(others()) if not other.elements]
        if value not in values:
            values.append(value)
        for each, learned in zip(values, learn(table, values), strict=True):
            memo[learn, rows, each] = learned
    return memo[learn, rows, value]
