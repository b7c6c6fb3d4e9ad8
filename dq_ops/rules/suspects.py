"""Values that do not look like the others, alone or beside those of another column."""

import math
from typing import Annotated, Literal, Self

from pydantic import model_validator

from dq_ops.learning.column_types import magnitude, type_of
from dq_ops.learning.dependence import PairCounts
from dq_ops.learning.histograms import spans_of
from dq_ops.learning.outliers import number_fences
from dq_ops.learning.text_signs import TextSigns
from dq_ops.model.fields import default
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Listed, Value
from dq_ops.rules.base import as_tuples, register
from dq_ops.rules.groups import is_member
from dq_ops.rules.learned import Convention, LearnedRule, NothingLearnedError
from dq_ops.rules.missing import is_not_blank
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, all_of
from dq_ops.sql.operators import is_finite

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


@register("not_suspect")
class NotSuspect(LearnedRule):
    """The value looks like the others of its column: it shows none of the [signs](scanning.md#suspect-values). With
    several columns, the others nearly determine the last, and the row is no rare exception to that.

    Example: {rule: not_suspect, column: price, min_values: 5}
    """

    default_dimension = "accuracy"
    column_range = (1, None)

    allow: Listed[Value | tuple[Value, ...]] = default(())
    """Values that are never suspect. For several columns, each is a list."""
    ignore: Listed[Annotated[Sign, Keyword]] = default(())
    """Signs not to look for, in one column."""

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        width = len(self.columns) + bool(self.for_each)
        as_tuples(self.allow, width)
        if self.ignore and width > 1:
            raise ValueError("`ignore` is for one column")
        return self

    def applies(self, *columns: Column) -> Expr:
        """A blank is for the rules on missing values."""
        return all_of(map(is_not_blank, columns))

    def learn(self, *columns: Column) -> Convention:
        faults = self._alone(*columns) if len(columns) == 1 else self._together(*columns)
        allowed = is_member(columns, as_tuples(self.allow, len(columns))) if self.allow else FALSE
        faults = {reason: (fault & ~allowed).shared() for reason, fault in faults.items()}
        return Convention(self.requirement(), faults)

    def _alone(self, column: Column) -> dict[str, Expr]:
        wanted = [sign for sign in REASONS if sign not in self.ignore]
        signs = self._signs(column, wanted)
        faults = {REASONS[sign]: signs[sign] for sign in wanted if sign in signs}
        if not faults:
            raise NothingLearnedError("`ignore` leaves no sign for such values")
        return faults

    def _signs(self, column: Column, wanted: list[Sign]) -> dict[Sign, Expr]:
        census = self.sufficient_census(column) if column.is_text else None
        number = magnitude(column)
        if number is not None:
            return self._signs_of_numbers(column, number)
        if census is None:
            raise NothingLearnedError(f"it holds {column.type.kind} values")
        type = type_of(column)
        if type and type.type != "json":
            return {"type": ~column.reads_as(type)}
        signs = TextSigns(column, census)
        return {sign: getattr(signs, sign)() for sign in wanted if sign != "outlier"}

    def _signs_of_numbers(self, column: Column, number: Expr) -> dict[Sign, Expr]:
        table = column.table
        spans = spans_of(table, number, lambda: self.of_siblings(table, self._magnitude))
        self.require_values(int(sum(span.rows for span in spans)))
        low, high = number_fences(spans)
        is_within = TRUE
        if low > -math.inf:
            is_within &= number >= low
        if high < math.inf:
            is_within &= number <= high
        is_infinite = ~is_finite(number) if column.type.kind == "float" else FALSE
        return {"outlier": ~is_within | is_infinite, "type": number.is_null()}

    def _magnitude(self, column: Column) -> Expr | None:
        if column.is_text:
            self.census(column)  # with its siblings'
        return magnitude(column)

    def _together(self, *columns: Column) -> dict[str, Expr]:
        pairs = PairCounts(columns)
        dependence, rows = pairs.dependence()
        self.require_values(rows)
        if not dependence.holds:
            raise NothingLearnedError(f"{self._keys} does not come close to determining {self.columns[-1]}")
        return {f"is rare beside this {self._keys}": pairs.is_exception(dependence.is_noisy)}

    @property
    def _keys(self) -> str:
        return ", ".join(self.columns[:-1])

    def requirement(self) -> str:
        return f"the usual {self.columns[-1]} for its {self._keys}" if self._keys else "a value like the others"
