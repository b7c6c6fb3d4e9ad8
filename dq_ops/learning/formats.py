"""The format of a text: `Flat 12-b` has `Aa 9-a`. A profile shows these, and the `format` rule takes them."""

import re
from collections import Counter, defaultdict

from dq_ops.learning.census import MOST, NEARLY_ALL, Census
from dq_ops.learning.placeholders import real_values
from dq_ops.learning.stacking import substring
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.kinds import LOOKS
from dq_ops.sql.parsing import substitute

LONGEST_FORMAT = 40
"""Only so many characters of a text count."""
MOST_FORMATS = 3
_SMALL, _CAPITALS, _YEAR, _DIGITS = "[a-z]+", "[A-Z]+", r"\d{4}", r"\d+"
_looks_like_a_date = re.compile(LOOKS["date"], re.ASCII).fullmatch
_CLASSES = str.maketrans("abcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ012345678", "a" * 26 + "A" * 25 + "9" * 9)
_REPEATS = re.compile("(?<=a)a+|(?<=A)A+|(?<=9)9+")


def format_in_engine(text: Expr) -> Expr:
    """A year is marked in a date, where that tells it from the day."""
    start = substring(text, 1, LONGEST_FORMAT)
    letters = substitute(substitute(start, _SMALL, "a"), _CAPITALS, "A").shared()
    years = case((text.matches(LOOKS["date"]), substitute(letters, _YEAR, "Y")), otherwise=letters)
    return substitute(years, _DIGITS, "9")


def text_format(text: str) -> str:
    """`format_in_engine`, for one value in Python."""
    marks = character_classes(text[:LONGEST_FORMAT])
    if _looks_like_a_date(text):
        marks = marks.replace("9999", "Y")
    return _REPEATS.sub("", marks)


def character_classes(text: str) -> str:
    """A format with its runs in full: `Flat 12-b` as `Aaaa 99-a`."""
    return text.translate(_CLASSES)


def check_format(given: str) -> str:
    if len(given) > LONGEST_FORMAT or re.search("[B-XZb-z0-8]|AA|aa|99", given):
        raise ValueError(
            f"{given!r} is not a format, in which one A, a or 9 stands for a run; try {text_format(given)!r}"
        )
    return given


def find_formats(census: Census) -> list[str]:
    """The few formats of a column of codes. One that only has other separators than a commoner one is left out."""
    values = real_values(census)
    if values.share_matching(r"[ -~]*\d[ -~]*") < MOST or values.is_prose:
        return []
    formats = {text: text_format(text) for text in values.counts}
    shares = values.shares_by(formats.__getitem__)
    # Formats are one code written two ways if their values have the same letters and digits in the same places.
    layouts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, weight in values.weights.items():
        layouts[formats[text]][_layout(text)] += int(weight)

    usual: list[str] = []
    explained = 0.0
    for format, share in shares.items():
        layout = layouts[format].most_common(1)[0][0]
        if any(layout in layouts[other] and shares[other] >= 1.5 * share for other in usual):
            explained += share
        elif share >= 0.02 and format.isascii():
            usual.append(format)
            explained += share

    values_with = Counter(formats.values())
    if len(usual) > MOST_FORMATS or explained < NEARLY_ALL or sum(shares[format] for format in usual) < MOST:
        return []
    if len(values.counts) < 10 * len(usual) or any(values_with[format] == 1 for format in usual):
        return []  # categories, and no codes
    return usual


def _layout(text: str) -> str:
    """Where the letters and the digits are, without the separators."""
    return character_classes(re.sub(r"[\W_]", "", text)).replace("a", "A")
