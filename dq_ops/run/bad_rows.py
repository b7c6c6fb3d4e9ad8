"""Which rows are bad: those that fail a blocking row rule."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from dq_ops.model.errors import RuleError
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import FALSE, Expr, any_of, parts_of
from dq_ops.sql.relations import filtered, grouped, lookup
from dq_ops.sql.table import Context, Table


@dataclass(frozen=True)
class BadRows:
    context: Context
    rules: Mapping[str, RowRule]
    outcomes: Mapping[Any, Any]
    """Of the rules that have finished, by name."""

    def excusing(self, names: Iterable[str]) -> Self:
        """Without these rules, whose failing rows may load."""
        excused = set(names)
        return replace(self, rules={name: rule for name, rule in self.rules.items() if name not in excused})

    def tests(self) -> dict[str, tuple[RowTest, int]]:
        """The test of each rule that can run, and how often it fails (0 until that is known)."""
        found = {}
        for name, rule in self.rules.items():
            if not isinstance(self.outcomes.get(name), RuleError):
                with suppress(RuleError):
                    test = rule.tested(rule.table(self.context))
                    (failures,) = Table(self.context).guess({count_if(test.failing): 0})
                    found[name] = test, failures
        return found

    def flag(self, test: RowTest) -> Expr:
        """Whether a row fails. A test of elements is traced back to its rows by the values that it reads."""
        if not test.failing.elements:
            return test.failing
        table = Table(self.context)
        keys = [table.stored(position).key for position in sorted(positions_read(test.failing))]
        return lookup(grouped(filtered(table.rows, test.failing), keys), keys, count_if()).is_present()

    def counted_tests(self) -> list[RowTest]:
        """Also those that no row fails, so that the count shares their pass. Tracing elements is too dear for that."""
        return [test for test, failures in self.tests().values() if failures or not test.failing.elements]

    def is_bad(self) -> Expr:
        return any_of(map(self.flag, self.counted_tests()))

    def count(self) -> int:
        is_bad = self.is_bad()
        if is_bad is FALSE:
            return 0
        return int(Table(self.context).totals(count_if(is_bad))[0])

    def flags(self) -> dict[str, Expr]:
        """For each rule that makes rows bad, whether it does so to a row of the whole input."""
        in_suite = Table(self.context).in_suite
        return {name: in_suite & self.flag(test) for name, (test, failures) in self.tests().items() if failures}


def positions_read(expr: Expr) -> set[int]:
    """Of the columns that an expression reads."""
    arrays = [element.args[0] for element in expr.elements]
    return {part.detail for part in parts_of([expr, *arrays]) if part.op == "column"}
