"""The signs that a number, a time or a quantity does not belong among the others of its column."""

import math
from collections.abc import Sequence
from datetime import date

from dq_ops.learning.census import Census
from dq_ops.learning.column_types import with_learned_type
from dq_ops.learning.corrections import bare_number, part_of
from dq_ops.learning.histograms import Span
from dq_ops.learning.identifiers import is_named_as_identifier
from dq_ops.learning.outliers import number_fences
from dq_ops.learning.quantities import NUMBER, QUANTITY, Quantities
from dq_ops.learning.signs import Shown, Sign
from dq_ops.learning.text_signs import TextSigns
from dq_ops.learning.units import find_other_units
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, any_of, case, concat
from dq_ops.sql.operators import is_finite
from dq_ops.sql.parsing import read_number, replace
from dq_ops.sql.types import DOUBLE

DAY = 86_400e6  # in microseconds
FIRST_DAYS = [(date.fromisoformat(day) - date(1970, 1, 1)).days for day in ("1899-12-30", "1900-01-01", "1970-01-01")]


def _is_outlier(number: Expr, spans: Sequence[Span]) -> Expr:
    low, high = number_fences(spans)
    is_within = TRUE
    if low > -math.inf:
        is_within &= number >= low
    if high < math.inf:
        is_within &= number <= high
    return ~is_within


def _is_filler_date(number: Expr, spans: Sequence[Span]) -> Expr:
    """The first day of some system's calendar, long before every other value."""
    if len(spans) < 2:
        return FALSE
    first, second = spans[:2]
    for days in FIRST_DAYS:
        is_that_day = abs(first.low - days * DAY) < DAY and abs(first.high - days * DAY) < DAY
        if is_that_day and second.low - first.high > 20 * 365 * DAY:
            return number < (first.high + second.low) / 2
    return FALSE


def _in_other_units(column: Column, number: Expr, spans: Sequence[Span]) -> Shown:
    conversions = []
    for unit in find_other_units(spans):
        is_in_unit = (number > unit.low) & (number < unit.high)
        usual = math.sqrt(unit.low * unit.high) / unit.factor
        steps = 10 ** max(2 - math.floor(math.log10(usual)), 0)  # three digits, or more before the point
        rounded = Expr("float_floor", DOUBLE, number.only(is_in_unit) * (steps / unit.factor) + 0.5)
        conversions.append((is_in_unit, rounded / steps))
    if not conversions:
        return Shown(FALSE)
    converted = Column(column.table, case(*conversions).shared())
    return Shown(any_of(is_in_unit for is_in_unit, _ in conversions), converted.text)


def number_signs(column: Column, number: Expr, spans: Sequence[Span]) -> dict[Sign, Shown]:
    is_infinite = ~is_finite(number) if column.type.kind == "float" else FALSE
    signs: dict[Sign, Shown] = {"outlier": Shown(_is_outlier(number, spans) | is_infinite)}
    if with_learned_type(column).kind in ("date", "timestamp"):
        return signs | {"type": Shown(number.is_null()), "placeholder": Shown(_is_filler_date(number, spans))}
    if not is_named_as_identifier(column.name):
        signs["scale"] = _in_other_units(column, number, spans)
    signs["type"] = Shown(number.is_null(), bare_number(column) if column.is_text else None)
    return signs


def quantity_signs(column: Column, census: Census, quantities: Quantities) -> dict[Sign, Shown]:
    """Where a unit is nearly always spelt one way, other spellings are suspect; and otherwise every unit is."""
    text = column.text
    texts = TextSigns(column, census)
    amount = part_of(column, QUANTITY).shared()
    digits = replace(amount, ",", "")
    signs: dict[Sign, Shown] = {"placeholder": Shown(texts.placeholder())}
    if quantities.is_uniform:
        before, after = quantities.spelling
        is_odd = ~text.matches(quantities.usual_pattern)
        likely = concat(before, amount, after)
    else:
        is_odd = ~text.matches(NUMBER)
        likely = digits
    signs["unit"] = Shown(is_odd & digits.is_present(), likely if quantities.has_one_unit else None)
    # `< 1 year` and `10+ years` are categories.
    signs["type"] = Shown(digits.is_null() & ~text.matches(r"[<>≤≥].*|\d+\+.*"))
    if quantities.has_one_unit:
        signs["outlier"] = Shown(_is_outlier(read_number(digits, DOUBLE), quantities.spans))
    return signs
