"""Numbers that count as equal to a ref's when they are near them.

A number that is near enough is replaced by the ref's own, and rows are then compared exactly, copies and all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.model.values import Numeric
from dq_ops.sql.aggregates import greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.operators import unify
from dq_ops.sql.relations import Grouped, lookup
from dq_ops.sql.types import TEXT

CODE = r" *[+-]?0\d.*"
DOUBLE_PRECISION = 4e-16
LARGEST_WHOLE_DOUBLE = 10**15


@dataclass(frozen=True)
class Tolerance:
    most: Numeric
    partners: Grouped
    """The ref's rows, by the key that pairs them with the data's."""
    our_keys: Sequence[Expr]

    def comparable(self, columns: tuple[Column, Column], ours: Expr, theirs: Expr) -> list[tuple[Expr, Expr]]:
        """In place of one column's readings in the data and in the ref, pairs that are equal if those are near."""
        if ours.type.numeric and theirs.type.numeric:
            return [(self._drawn_to(ours, theirs), theirs)]
        if not all(column.undeclared_text for column in columns) or ours.type != TEXT:
            return [(ours, theirs)]
        our_number, their_number = map(_number_in_text, columns)
        return [
            (self._drawn_to(our_number, their_number), their_number),
            (ours.only(our_number.is_null()), theirs.only(their_number.is_null())),
        ]

    def _drawn_to(self, ours: Expr, theirs: Expr) -> Expr:
        """If the key has several different numbers in the ref, none is known to be this row's partner."""
        lowest = lookup(self.partners, self.our_keys, least(theirs))
        highest = lookup(self.partners, self.our_keys, greatest(theirs))
        is_near = lowest.eq(highest) & self._is_near(ours, lowest)
        own, partner = unify(ours, lowest)
        return case((is_near, partner), otherwise=own).shared()

    def _is_near(self, ours: Expr, theirs: Expr) -> Expr:
        gap = abs(ours - theirs).shared()
        if gap.type.exact:
            return gap <= self.most
        # As doubles, 10.005 and 10 are a little over 0.005 apart. That is forgiven while it is slight.
        blur = (abs(theirs) * DOUBLE_PRECISION).shared()
        is_slight = blur * 1000 <= self.most
        return (gap + blur <= self.most) | (is_slight & (gap - blur <= self.most))


def _number_in_text(column: Column) -> Expr:
    """NULL for what is better compared as written: a code such as 0501, or more digits than a double holds."""
    number = column.number
    if not number.type.exact:
        number = number.only(abs(number) < LARGEST_WHOLE_DOUBLE)
    return number.only(~column.value.matches(CODE)).shared()
