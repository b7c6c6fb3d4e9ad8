"""What a rule knows about the data, and what it still needs.

A rule is a pure function of facts. When it asks for one that is not known yet, the need is noted and the rule is
abandoned; the planner answers all rules' needs together, and runs the rule again.
"""

import os
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dq_ops.model.errors import DqError, RuleError
from dq_ops.sql.expr import Expr
from dq_ops.sql.meanings import Meanings
from dq_ops.sql.relations import Relation, exploded


@dataclass(frozen=True)
class Total:
    """One aggregate over all the rows of a relation."""

    relation: Relation
    value: Expr


@dataclass(frozen=True)
class Rows:
    """A few rows that meet a condition: those of highest `rank`, if there is one."""

    relation: Relation
    condition: Expr
    values: tuple[Expr, ...]
    limit: int
    rank: Expr | None = None


@dataclass(frozen=True)
class EveryRow:
    """A value of each of the data's rows. It is only ever foreseen."""

    value: Expr


Need = Total | Rows
Foreseen = Rows | EveryRow
Outcome = TypeVar("Outcome")


class Pending(BaseException):
    """Not an Exception, so that a rule's own error handling cannot swallow it."""


class Facts:
    merged = False
    """Whether the facts come from stored states, and not from the rows."""

    def __init__(self) -> None:
        self.known: dict[Need, Any] = {}
        self.needed: dict[Need, None] = {}
        self.foreseen: dict[Foreseen, None] = {}
        """What may be wanted later, for an engine that can pick it up in passing."""
        self.meanings = Meanings()
        self.guessed = False
        """Whether the rule that is running has been given a guess, so that its outcome does not count."""

    def attempt(self, task: Callable[[], Outcome]) -> Outcome | RuleError:
        """What the task returns or raises. Pending if that rests on a guess."""
        self.guessed = False
        outcome: Outcome | RuleError
        try:
            outcome = task()
        except RuleError as error:
            outcome = error
        except DqError:
            raise
        except Exception as error:  # a user's own rule must not spoil the others; its message may hold a value
            if os.environ.get("DQ_OPS_DEBUG") and not self.guessed:
                traceback.print_exception(error)
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome = RuleError(f"{type(error).__name__} at {Path(place.filename).name}, line {place.lineno}")
        if self.guessed:
            raise Pending
        return outcome

    def get(self, needs: Sequence[Need]) -> list[Any]:
        if unknown := [need for need in needs if need not in self.known]:
            self.needed |= dict.fromkeys(unknown)
            raise Pending
        answers = [self.known[need] for need in needs]
        for answer in answers:
            if isinstance(answer, RuleError):
                raise RuleError(str(answer))
        return answers

    def totals(self, relation: Relation, *aggregates: Expr) -> list[Any]:
        rows = exploded(relation, aggregates)
        answers = iter(self.get([Total(rows, value) for value in aggregates if not value.is_literal]))
        return [value.detail if value.is_literal else next(answers) for value in aggregates]

    def prefetch(self, relation: Relation, *aggregates: Expr) -> None:
        """Ask now for totals that will be wanted later, so that they come in the same round."""
        with suppress(Pending):
            self.totals(relation, *aggregates)

    def guess(self, relation: Relation, likely: dict[Expr, Any]) -> list[Any]:
        """The totals, or for now their likely values. A right guess saves a pass; a wrong one is never used."""
        try:
            return self.totals(relation, *likely)
        except Pending:
            self.guessed = True
            return list(likely.values())

    def rows(
        self, relation: Relation, condition: Expr, values: Sequence[Expr], limit: int, rank: Expr | None = None
    ) -> list[tuple[Any, ...]]:
        need = Rows(exploded(relation, [condition, *values]), condition, tuple(values), limit, rank)
        return list(self.get([need])[0])

    def foresee(self, relation: Relation, condition: Expr, values: Sequence[Expr], limit: int) -> None:
        """Say that `rows` may be asked for, with this limit or with the count of those rows if that is less."""
        self.foreseen[Rows(exploded(relation, [condition, *values]), condition, tuple(values), limit)] = None
