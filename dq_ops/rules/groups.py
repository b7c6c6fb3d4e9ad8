"""Verdicts on groups, reduced in the engine so that only the worst few are fetched."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_ops.model.report import MASK, FailedGroup
from dq_ops.model.values import plain
from dq_ops.rules.base import Rule, as_tuples
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, any_of
from dq_ops.sql.relations import Grouped, Relation, grouped
from dq_ops.sql.table import Table

MOST_GROUPS = 10


@dataclass(frozen=True)
class Scope:
    """The rows that a rule aggregates, and how they fall into its groups."""

    rows: Relation
    keys: Sequence[Expr]
    size: Expr
    """The aggregate that is 0 for a group in which the rule selects no row."""

    @classmethod
    def of(cls, table: Table) -> "Scope":
        return cls(table.rows, table.group_keys, table.count())

    def grouped(self, *aggregates: Expr) -> Grouped:
        return grouped(self.rows, self.keys, [self.size, *aggregates])


def is_member(columns: Sequence[Column], members: Sequence[tuple[Any, ...]]) -> Expr:
    """Whether the columns hold one of these tuples, in which None stands for missing."""
    first, *others = columns

    def starts_with(values: list[Any]) -> Expr:
        return first.is_in(values) | (first.missing if None in values else FALSE)

    if not others:
        return starts_with([member[0] for member in members])
    firsts_by_rest: defaultdict[Expr, list[Any]] = defaultdict(list)
    rests: defaultdict[tuple[type, Any], list[tuple[Any, ...]]] = defaultdict(list)
    for member in members:
        rests[type(member[0]), member[0]].append(member[1:])
    for (_, value), rest in rests.items():
        firsts_by_rest[is_member(others, rest)].append(value)
    return any_of(starts_with(values) & rest for rest, values in firsts_by_rest.items())


class Groups:
    def __init__(self, rule: Rule, table: Table, scope: Scope, *aggregates: Expr) -> None:
        self.table = table
        self.rows = scope.grouped(*aggregates)
        self.of = self.rows.output
        self.exists = self.of(scope.size) > 0
        self.columns = [column.at(key) for column, key in zip(table.groups, self.rows.key_outputs, strict=True)]
        self.expected = as_tuples(rule.expected_groups or (), len(self.columns))

    def judge(
        self, failing: Expr, badness: Expr, shown: Mapping[str, Expr], *totals: Expr
    ) -> tuple["GroupVerdict", list[Any]]:
        """`failing`, `badness` and `shown` are of each group; `totals` are aggregates over the groups."""
        failing = (self.exists & failing).shared()
        found = [count_if(self.exists & is_member(self.columns, [member])) for member in self.expected]
        count, failed, *rest = self.table.facts.totals(
            self.rows, count_if(self.exists), count_if(failing), *totals, *found
        )
        absent = [member for member, seen in zip(self.expected, rest[len(totals) :], strict=True) if not seen]
        worst = [FailedGroup(group=self._label(member), absent=True) for member in absent[:MOST_GROUPS]]
        worst += self._fetch(failing, badness, shown, min(failed, MOST_GROUPS - len(worst)))
        return GroupVerdict(count, failed, len(absent), worst), rest[: len(totals)]

    def filter_in_python(self, value: Expr, fails: Callable[[Any], bool], verdict: "GroupVerdict") -> "GroupVerdict":
        """For a test that only Python can run, every group has to be fetched."""
        every = self.table.facts.rows(self.rows, self.exists, [*self.rows.key_outputs, value], verdict.count)
        bad = [FailedGroup(group=self._label(row[:-1]), value=plain(row[-1])) for row in every if fails(row[-1])]
        return replace(verdict, failed=len(bad), worst=([g for g in verdict.worst if g.absent] + bad)[:MOST_GROUPS])

    def _fetch(self, failing: Expr, badness: Expr, shown: Mapping[str, Expr], count: int) -> list[FailedGroup]:
        width = len(self.columns)
        values = [*self.rows.key_outputs, *shown.values()]
        rows = self.table.facts.rows(self.rows, failing, values, count, rank=badness) if count else []
        fields = (dict(zip(shown, map(plain, row[width:]), strict=True)) for row in rows)
        return [FailedGroup(group=self._label(row[:width]), **rest) for row, rest in zip(rows, fields, strict=True)]

    def _label(self, values: Sequence[Any]) -> dict[str, Any]:
        return {c.name: MASK if c.sensitive else plain(value) for c, value in zip(self.columns, values, strict=True)}


@dataclass(frozen=True)
class GroupVerdict:
    count: int
    failed: int
    absent: int
    worst: list[FailedGroup]

    @property
    def passed(self) -> bool:
        return not (self.failed or self.absent)

    @property
    def failed_or_absent(self) -> int | None:
        return self.failed + self.absent or None

    def __str__(self) -> str:
        absent = f", and {self.absent:,} expected {'is' if self.absent == 1 else 'are'} absent" if self.absent else ""
        return f"{self.failed:,} of {self.count:,} groups failed{absent}"
