"""The type in which the numbers in a text column are read. It depends on how many digits they have."""

from typing import TYPE_CHECKING

from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql import numerals, parsing
from dq_ops.sql.aggregates import count_if, greatest
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.types import DOUBLE, INTEGER, Type, decimal

if TYPE_CHECKING:
    from dq_ops.sql.column import Column

USUAL_NUMBER = decimal(18, 6)
WIDEST_EXACT = 32  # leaves room for a sum


def number_type(column: "Column", tight: bool) -> tuple[Type, bool]:
    """The narrowest type that holds every number exactly, and whether some may have an exponent.

    Unless `tight`, it is no narrower than USUAL_NUMBER, so that the first guess is mostly right.
    """
    if not column.value.per_row:
        return DOUBLE, False
    narrowest = decimal(1, 0) if tight else USUAL_NUMBER
    text = column.plain_digits
    is_too_wide = case((parsing.fits(text, narrowest), False), otherwise=text.matches(PLAIN_NUMBER))
    too_wide = text.only(is_too_wide).shared()
    if column.table.facts.merged:
        whole, fraction = _stored_digits(column, too_wide, tight)
        has_exponents = whole > 0  # it is 0 if every number fits the narrowest type
    else:
        whole, fraction, has_exponents = _most_digits(column, too_wide, tight)
    scale = max(fraction, narrowest.scale)
    digits = max(whole, narrowest.digits - narrowest.scale) + scale
    if digits > WIDEST_EXACT:
        return DOUBLE, has_exponents
    if digits == INTEGER.digits:  # not all 19-digit integers fit 64 bits
        digits += 1
    return decimal(digits, scale), has_exponents


def _most_digits(column: "Column", numbers: Expr, tight: bool) -> tuple[int, int, bool]:
    """Before the point and after it, and whether there are exponents. Only a column with some pays for them."""
    has_exponent = numerals.has_exponent(numbers).shared()
    whole, fraction = numerals.digit_counts(numbers.only(~has_exponent).shared())
    likely = {greatest(whole): 12 if tight else 0, greatest(fraction): 6 if tight else 0, count_if(has_exponent): 0}
    most_whole, most_fraction, exponents = (found or 0 for found in column.table.guess(likely))
    if exponents:
        whole, fraction = numerals.Numeral(numerals.scientific(column.plain_digits)).digit_counts
        more_whole, more_fraction = column.table.totals(greatest(whole), greatest(fraction))
        most_whole = max(most_whole, more_whole or 0)
        most_fraction = max(most_fraction, more_fraction or 0)
    return most_whole, most_fraction, exponents > 0


def _stored_digits(column: "Column", numbers: Expr, tight: bool) -> tuple[int, int]:
    """A state has one chance to be asked, so it allows for exponents from the start."""
    whole, fraction = numerals.stored_digit_counts(numbers)
    beyond = "beyond one digit" if tight else "beyond the usual"
    most_whole, most_fraction = column.table.totals(
        column.known_as(f"whole digits {beyond}", greatest(whole)),
        column.known_as(f"decimals {beyond}", greatest(fraction)),
    )
    return most_whole or 0, most_fraction or 0
