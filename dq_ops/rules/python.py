"""Rules in Python, for what no expression can say."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from dq_ops.model.errors import RuleError
from dq_ops.rules.base import register
from dq_ops.rules.row import RowRule
from dq_ops.sql.aggregates import count_if, greatest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr


class PythonRule(RowRule):
    """What `python_rule` makes of a function."""

    function: ClassVar[Callable[..., Any]]

    def good(self, *columns: Column, **_: Any) -> Expr:
        from dq_ops.sql.python_calls import call  # a suite is loaded without Arrow
        from dq_ops.sql.python_verdicts import BAD, GOOD

        table = columns[0].table
        verdict = call(self.kind(), type(self).function, columns)
        is_error = verdict.ne(GOOD) & verdict.ne(BAD)
        (errors,) = table.guess({count_if(is_error): 0})
        if errors:
            (message,) = table.totals(greatest(verdict.only(is_error)))
            raise RuleError(message or "the function failed, though not when it was called again")
        return verdict.eq(GOOD)

    def requirement(self) -> str:
        """The rule's `description`, or else the first paragraph of the function's docstring."""
        summary = inspect.cleandoc(type(self).function.__doc__ or "").partition("\n\n")[0]
        return self.description or " ".join(summary.split()).removesuffix(".") or self.kind()


def python_rule(name: str) -> Callable[[Callable[..., Any]], type[PythonRule]]:
    """Make a row rule of a function that takes an Arrow array for each column, and gives a boolean for each row."""
    if not isinstance(name, str):
        raise TypeError('give the rule a name, as in @dq.python_rule("acme.checksum")')

    def make(function: Callable[..., Any]) -> type[PythonRule]:
        body = {
            "__module__": getattr(function, "__module__", None) or "__main__",
            "__doc__": function.__doc__,
            "function": staticmethod(function),
            "column_range": _column_range(function),
        }
        rule: type[PythonRule] = type(getattr(function, "__name__", "PythonRule"), (PythonRule,), body)
        return register(name)(rule)

    return make


def _column_range(function: Callable[..., Any]) -> tuple[int, int | None]:
    parameters = inspect.signature(function).parameters.values()
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    fewest = max(1, sum(each.default is each.empty for each in positional))
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return fewest, None
    if not positional:
        raise TypeError("the function of a rule takes an array for each of the rule's columns")
    return fewest, len(positional)
