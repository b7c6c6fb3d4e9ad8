"""Values that do not look like the others, alone or beside those of another column."""

import math
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import model_validator

from dq_ops.learning.census import census_of, once, sizes_of
from dq_ops.learning.conventions import BLANK, find_type
from dq_ops.learning.dependence import Pairs
from dq_ops.learning.fingerprint import Fingerprint, number_fences
from dq_ops.model.settings import ColumnType, Keyword
from dq_ops.model.values import OneOrMore, Value
from dq_ops.rules.base import as_tuples, register
from dq_ops.rules.groups import is_member
from dq_ops.rules.learned import LearnedRule, Lesson, NothingLearnedError
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, all_of
from dq_ops.sql.operators import is_finite
from dq_ops.sql.types import DOUBLE

Sign = Literal["outlier", "type", "placeholder", "characters", "format", "spelling", "words", "length", "pairs"]
REASONS: dict[Sign, str] = {
    "placeholder": "is a placeholder",
    "outlier": "lies far from the other values",
    "type": "is not of the type of the other values",
    "characters": "has outer spaces or garbled characters",
    "spelling": "is nearly the same as a much commoner value",
    "format": "is not in a usual format",
    "words": "has a word that is nearly the same as a much commoner one",
    "length": "has an unusual length or number of words",
    "pairs": "has pairs of characters that other values do not",
}


def type_of(column: Column) -> ColumnType | None:
    """What most of a text column reads as."""
    census = census_of(column.table, column.text)
    return once(column.table, (find_type, column.value), lambda: find_type(column, census))


def magnitude(column: Column) -> Expr | None:
    """The number, or the time in microseconds, as a double; None for a column of anything else."""
    if column.is_text and (type := type_of(column)):
        column = replace(column, declared=type)
    if column.kind in ("date", "timestamp"):
        return Expr("cast", DOUBLE, column.instant).shared()
    return column.real if column.kind in ("integer", "decimal", "float") else None


@register("not_suspect")
class NotSuspect(LearnedRule):
    """The value looks like the others of its column: it shows none of the [signs](scanning.md#suspect-values). With
    several columns, the others nearly determine the last, and the row is no rare exception to that.

    Example: {rule: not_suspect, column: price, min_values: 5}
    """

    default_dimension = "accuracy"
    column_range = (1, None)

    allow: OneOrMore[Value | tuple[Value, ...]] = ()
    """Values that are never suspect. For several columns, each is a list."""
    ignore: OneOrMore[Annotated[Sign, Keyword]] = ()
    """Signs not to look for, in one column."""

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        as_tuples(self.allow, width := len(self.columns) + bool(self.for_each))
        if self.ignore and width > 1:
            raise ValueError("`ignore` is for one column")
        return self

    def applies(self, *columns: Column) -> Expr:
        """A blank is for the rules on missing values."""
        return all_of(~(column.value.matches(BLANK) if column.is_text else column.missing) for column in columns)

    def learn(self, *columns: Column) -> Lesson:
        faults = self._alone(*columns) if len(columns) == 1 else self._together(*columns)
        allowed = is_member(columns, as_tuples(self.allow, len(columns))) if self.allow else FALSE
        return Lesson(self.requirement(), {reason: (fault & ~allowed).shared() for reason, fault in faults.items()})

    def _alone(self, column: Column) -> dict[str, Expr]:
        wanted = [sign for sign in REASONS if sign not in self.ignore]
        census = self.enough(column) if column.is_text else None
        if (number := magnitude(column)) is not None:
            signs = self._of_numbers(column, number)
        elif census is None:
            raise NothingLearnedError(f"it holds {column.type.kind} values")
        elif type := type_of(column):
            signs = {"type": ~column.reads_as(type)}
        else:
            fingerprint = Fingerprint(column, census)
            signs = {sign: getattr(fingerprint, sign)() for sign in wanted if sign != "outlier"}
        if not (faults := {REASONS[sign]: signs[sign] for sign in wanted if sign in signs}):
            raise NothingLearnedError("`ignore` leaves no sign for such values")
        return faults

    def _of_numbers(self, column: Column, number: Expr) -> dict[Sign, Expr]:
        table = column.table
        bins = sizes_of(table, number, lambda: self.of_siblings(table, self._magnitude))
        self.need(int(sum(bin.rows for bin in bins)))
        low, high = number_fences(bins)
        within = (TRUE if low == -math.inf else number >= low) & (TRUE if high == math.inf else number <= high)
        infinite = ~is_finite(number) if column.type.kind == "float" else FALSE
        return {"outlier": ~within | infinite, "type": number.is_null()}

    def _magnitude(self, column: Column) -> Expr | None:
        if column.is_text:
            self.census(column)  # with its siblings'
        return magnitude(column)

    def _together(self, *columns: Column) -> dict[str, Expr]:
        dependence, rows = (pairs := Pairs(columns)).dependence()
        self.need(rows)
        if not dependence.holds:
            raise NothingLearnedError(f"{self._keys} does not come close to determining {self.columns[-1]}")
        return {f"is rare beside this {self._keys}": pairs.is_exception(dependence.is_noisy)}

    @property
    def _keys(self) -> str:
        return ", ".join(self.columns[:-1])

    def requirement(self) -> str:
        return f"the usual {self.columns[-1]} for its {self._keys}" if self._keys else "a value like the others"
