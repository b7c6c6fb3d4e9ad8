"""The signs that a value does not belong in its column."""

from typing import Literal, NamedTuple

from dq_ops.sql.expr import Expr

Sign = Literal[
    "outlier", "type", "placeholder", "characters", "format", "spelling", "words", "length", "pairs", "scale", "unit",
    "date", "time",
]  # fmt: skip
REASONS: dict[Sign, tuple[str, float]] = {
    "placeholder": ("is a placeholder", 0.9),
    "scale": ("seems to be in another unit", 0.7),
    "outlier": ("lies far from the other values", 0.55),
    "unit": ("is a number with a unit that is written in several ways", 0.85),
    "time": ("has more in it than a time of day", 0.95),
    "date": ("is a date among values that are none", 0.95),
    "type": ("is not of the type of the other values", 0.9),
    "characters": ("has outer spaces or garbled characters", 0.9),
    "spelling": ("is nearly the same as a much commoner value", 0.8),
    "format": ("is not in a usual format", 0.8),
    "words": ("has a word that is nearly the same as a much commoner one", 0.5),
    "length": ("has an unusual length or number of words", 0.5),
    "pairs": ("has pairs of characters that other values do not", 0.3),
}
"""And the confidence of each. A value that shows several signs is given the first."""


class Shown(NamedTuple):
    """Whether a value shows a sign, and the text that was then likely meant."""

    holds: Expr
    likely: Expr | None = None
