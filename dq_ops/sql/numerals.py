"""Numbers in text, taken apart into their digits, so that neither an exponent nor a great length rounds them."""

from decimal import Decimal

from dq_ops.sql.expr import Expr, Operand, case, concat, standing_for
from dq_ops.sql.operators import cast, compare
from dq_ops.sql.parsing import extract, replace
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.types import BOOLEAN, DOUBLE, INTEGER, MOST_DIGITS, TEXT

ZEROS = "0" * MOST_DIGITS
POINT_OFFSET = 5 * 10**8  # gives every place of the point nine digits, so that the places sort as text


def _part(text: Operand, start: Operand, length: Operand = 2**30) -> Expr:
    return Expr("substring", TEXT, text, start, length)


def _piece(text: Expr, separator: str, number: int) -> Expr:
    """To capture it with a pattern would take several times as long."""
    return Expr("split_part", TEXT, text, separator, number)


def _unsigned(text: Expr) -> Expr:
    return replace(replace(text, "-", ""), "+", "")


def _starts_with_minus(text: Expr) -> Expr:
    return Expr("position", INTEGER, text, "-").eq(1)


def _plus(left: Operand, right: Operand) -> Expr:
    """Of counts of digits, which need no guard against overflow."""
    return Expr("+", INTEGER, left, right)


def _minus(left: Operand, right: Operand) -> Expr:
    return Expr("-", INTEGER, left, right)


class Numeral:
    """A number as its sign, its significant `digits` and its `point`: it is 0.digits times ten to that power.

    The text must be a plain number or NULL. Zero has no digits.
    """

    def __init__(self, text: Expr) -> None:
        compact = replace(replace(text, " ", ""), "E", "e").shared()
        mantissa = _unsigned(_piece(compact, "e", 1)).shared()
        whole = _piece(mantissa, ".", 1)
        fraction = _piece(mantissa, ".", 2).shared()
        exponent_text = _piece(compact, "e", 2).shared()
        exponent_sign = case((_starts_with_minus(exponent_text), "-"), otherwise="")
        exponent_digits = _part(Expr("ltrim", TEXT, exponent_text, "+-0"), 1, 8)
        exponent = Expr("parse", INTEGER, concat(exponent_sign, "0", exponent_digits))
        from_first_digit = Expr("ltrim", TEXT, concat(whole, fraction), "0").shared()
        self.is_negative = _starts_with_minus(compact).shared()
        self.digits = Expr("rtrim", TEXT, from_first_digit, "0").shared()
        self.point = _plus(_minus(from_first_digit.length(), fraction.length()), exponent).shared()

    @property
    def sign(self) -> Expr:
        return case((self.digits.eq(""), 0), (self.is_negative, -1), (~self.is_negative, 1)).shared()

    @property
    def size(self) -> Expr:
        """Text that sorts as the absolute values do."""
        place = Expr("cast", TEXT, _plus(self.point, POINT_OFFSET))
        return case((self.digits.eq(""), ""), otherwise=concat(place, self.digits)).shared()

    @property
    def digit_counts(self) -> tuple[Expr, Expr]:
        """Before the point and after it, once it is written out. Either may be negative."""
        is_not_zero = self.digits.ne("")
        return self.point.only(is_not_zero), _minus(self.digits.length(), self.point).only(is_not_zero)

    @property
    def written_out(self) -> Expr:
        """In plain notation; NULL if no exact type could hold it."""
        digits = self.digits
        point = self.point
        unsigned = case(
            (digits.eq(""), "0"),
            (abs(point) > MOST_DIGITS, None),
            (point <= 0, concat("0.", _part(ZEROS, 1, _minus(0, point)), digits)),
            (point >= digits.length(), concat(digits, _part(ZEROS, 1, _minus(point, digits.length())))),
            otherwise=concat(_part(digits, 1, point), ".", _part(digits, _plus(point, 1))),
        )
        return concat(case((self.is_negative, "-"), otherwise=""), unsigned).shared()


def scientific(text: Expr) -> Expr:
    """NULL unless it is a number with an exponent."""
    return text.only(text.matches(r" *[+-]?(?:\d+\.?\d*|\.\d+)[eE][+-]?\d+ *")).shared()


def has_exponent(number: Expr) -> Expr:
    return number.matches("[eE]", whole=False)


def without_exponent(text: Expr) -> Expr:
    """`1.5e3` as `1500`. Other text stays as it is, and so does a number that no exact type could hold."""
    written_out = Numeral(scientific(text)).written_out
    return standing_for(text, case((written_out.is_present(), written_out), otherwise=text).shared())


def digit_counts(text: Expr) -> tuple[Expr, Expr]:
    """Before the point and after it, in a number with no exponent."""
    whole = _unsigned(replace(_piece(text, ".", 1), " ", ""))
    fraction = replace(_piece(text, ".", 2), " ", "")
    return whole.length(), fraction.length()


def stored_digit_counts(text: Expr) -> tuple[Expr, Expr]:
    """Of any number, as stored states know them. An exponent that cannot be written out counts as too many decimals."""
    text = without_exponent(text)
    whole, fraction = digit_counts(text)
    whole = standing_for(extract(text, r" *[+-]?(\d*).*").length(), whole)
    fraction = standing_for(extract(text, r"[^.]*\.?(\d*) *").length(), fraction)
    return whole, case((has_exponent(text), MOST_DIGITS), otherwise=fraction)


def compare_as_written(numbers: tuple[Expr, Expr], op: Comparison, texts: tuple[Expr, Expr]) -> Expr:
    """Doubles keep the order of numbers, but give several the same value. The digits settle such a tie."""
    left, right = (cast(number, DOUBLE) for number in numbers)
    tied = left.eq(right).shared()
    ours, theirs = (Numeral(text.only(tied).shared()) for text in texts)
    by_digits = case(
        (ours.sign.ne(theirs.sign), compare(ours.sign, op, theirs.sign)),
        (ours.sign < 0, compare(theirs.size, op, ours.size)),
        otherwise=compare(ours.size, op, theirs.size),
    )
    exactly = case((tied, by_digits), otherwise=compare(left, op, right))
    return standing_for(compare(numbers[0], op, numbers[1]), exactly)


def is_among_as_written(text: Expr, near: Expr, members: list[str]) -> Expr:
    """Of the numbers whose doubles are `near` those of the members, the ones that have a member's digits."""
    numeral = Numeral(text.only(near).shared())
    found = concat(Expr("cast", TEXT, numeral.sign), " ", numeral.size)
    exactly = Expr("in", BOOLEAN, found, detail=tuple(map(_sign_and_size, members))).is_true()
    return standing_for(near, exactly)


def _sign_and_size(number: str) -> str:
    """As `Numeral` gives them."""
    value = Decimal(number)
    if not value:
        return "0 "
    digits = "".join(map(str, value.as_tuple().digits)).rstrip("0")
    return f"{-1 if value < 0 else 1} {value.adjusted() + 1 + POINT_OFFSET}{digits}"
