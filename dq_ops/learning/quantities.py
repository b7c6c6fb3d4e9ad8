"""Numbers that are written with their unit, and times of day with other words around them."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from dq_ops.learning.census import MOST, Census
from dq_ops.learning.histograms import Span
from dq_ops.learning.placeholders import real_values

NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
QUANTITY = rf" *[$€£]? ?({NUMBER})(?: ?(?:%|[°µ]?[A-Za-z][A-Za-z./]*)(?: [A-Za-z][A-Za-z.-]*){{0,3}})? *"
"""A number, which is the group, with or without a unit and a few words."""
CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
AROUND_A_CLOCK = rf"(?:.*[^\d:])?({CLOCK})(?:[^\d:].*)?"
FEWEST_NUMBERS = 5
USUAL = 0.9
"""A unit that is spelt one way in this share of the rows is the column's convention."""

UNITS = (
    "kg kilo kilogram kilogramme", "g gr gram gramme", "mg milligram", "lb pound", "oz ounce", "t ton tonne",
    "km kilometre kilometer", "m metre meter", "cm centimetre centimeter", "mm millimetre millimeter",
    "mi mile", "ft foot feet", "in inch inches", "yd yard", "l ltr litre liter", "ml millilitre milliliter",
    "gal gallon", "s sec second", "ms millisecond", "min minute", "h hr hour", "day", "wk week", "mo month",
    "y yr year", "% pct percent", "$ usd dollar", "€ eur euro", "£ gbp", "kb", "mb", "gb", "tb", "mhz", "ghz",
    "w watt", "kw", "kwh", "v volt", "mph", "km/h kph kmh", "°c", "°f", "kcal cal calorie", "pc piece", "sqft", "sqm",
)  # fmt: skip
_UNIT_OF_NAME = {name: names.split()[0] for names in UNITS for name in names.split()}
_read_quantity = re.compile(QUANTITY, re.ASCII).fullmatch


@dataclass(frozen=True)
class Quantities:
    """A column of text that is numbers with units."""

    spelling: tuple[str, str]
    """What most often stands before the number, and after it."""
    share: float
    """Of the quantities, those with that spelling."""
    has_one_unit: bool
    spans: list[Span]

    @property
    def is_uniform(self) -> bool:
        return self.share >= USUAL and self.spelling != ("", "")

    @property
    def usual_pattern(self) -> str:
        before, after = map(re.escape, self.spelling)
        singular = rf"|{before}1{after[:-1]}" if after.endswith("s") else ""
        return f"{before}{NUMBER}{after}{singular}"


def _unit(before: str, after: str) -> str | None:
    """Its usual name; empty if there is no unit, and None if it is not known."""
    words = (before + " " + after).lower().replace(".", "").split()
    if not words:
        return ""
    if len(words[0]) == 1 and after[:1].isupper():
        return None  # 12G is a seat, and 5M a code
    return _UNIT_OF_NAME.get(words[0]) or _UNIT_OF_NAME.get(words[0].removesuffix("s"))


def find_quantities(census: Census) -> Quantities | None:
    values = real_values(census)
    written = values.matching(QUANTITY)
    if values.share(written) < MOST:
        return None
    parts = {}
    for found in filter(None, map(_read_quantity, written)):
        parts[found.string] = (float(found[1]), (found.string[: found.start(1)], found.string[found.end(1) :]))
    units = {spelling: _unit(*spelling) for spelling in {spelling for _, spelling in parts.values()}}
    known = [text for text, (_, spelling) in parts.items() if units[spelling] is not None]
    with_unit = [text for text in known if units[parts[text][1]]]
    if values.share(known) < MOST or values.share(with_unit) < 0.3:
        return None

    numbers: Counter[float] = Counter()
    spellings: Counter[tuple[str, str]] = Counter()
    for text in known:
        number, spelling = parts[text]
        if math.isfinite(number):
            numbers[number] += round(values.weights[text])
        if number != 1:  # 1 year, but 2 years
            spellings[spelling] += round(values.weights[text])
    has_one_unit = len({units[spelling] for spelling in spellings} - {""}) == 1
    if len(numbers) < FEWEST_NUMBERS * (1 if has_one_unit else 3):
        return None  # categories, such as 3 days and 2 weeks
    usual, rows = spellings.most_common(1)[0]
    spans = [Span(number, number, numbers[number]) for number in sorted(numbers)]
    return Quantities(usual, rows / spellings.total(), has_one_unit, spans)


def are_clock_times(census: Census) -> bool:
    """Whether most values hold a time of day, and many hold nothing else."""
    values = real_values(census)
    return values.share_matching(CLOCK) >= 0.3 and values.share_matching(AROUND_A_CLOCK) >= MOST
