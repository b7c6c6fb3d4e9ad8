"""Numbers that are written with their unit, and times of day with other words around them."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from dq_ops.learning.census import MOST, NEARLY_ALL, Census
from dq_ops.learning.histograms import Span
from dq_ops.learning.placeholders import real_values

NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
AMOUNT = rf"(?:-?\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|{NUMBER})"
_CURRENCY = "(?:[$€£¥]|USD|EUR|GBP)"
_UNIT = r"(?:[%$€£¥]|[°µμ]?[A-Za-z][A-Za-z./]*[²³]?)"
QUANTITY = rf" *{_CURRENCY}? ?({AMOUNT})(?: ?{_UNIT}(?: [A-Za-z][A-Za-z.-]*){{0,3}})? *"
"""A number, which is the group, with or without a unit and a few words."""
CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?(?:[ap]\.?m|[AP]\.?[Mm])\.?|[ap])?"
AROUND_A_CLOCK = rf"(?:(?:[^:]|\D:)*[^\d:])?({CLOCK})(?:[^\d:].*)?"
"""The group is the first time of day, since a second is mostly an offset or a delay."""
FEWEST_NUMBERS = 5
USUAL = 0.9
"""A unit that is spelt one way in this share of the rows is the column's convention."""

UNITS = (
    "kg kilo kilogram kilogramme", "g gr gram gramme", "mg milligram", "mcg µg μg ug microgram", "lb pound",
    "oz ounce floz fluidounce", "t ton tonne", "km kilometre kilometer", "m metre meter", "cm centimetre centimeter",
    "mm millimetre millimeter", "mi mile", "ft foot feet", "in inch inches", "yd yard", "l ltr litre liter",
    "ml millilitre milliliter", "gal gallon", "s sec second", "ms millisecond", "min minute", "h hr hour", "day",
    "wk week", "mo month", "y yr year", "% pct percent", "$ usd dollar", "€ eur euro", "£ gbp", "¥ jpy yen", "kb",
    "mb", "gb", "tb", "mhz", "ghz", "w watt", "kw", "kwh", "hp bhp", "v volt", "mph", "km/h kph kmh",
    "°c degc degreesc celsius", "°f degf degreesf fahrenheit", "kcal cal calorie", "pc piece",
    "sqft ft² squarefeet", "sqm m² squaremetre squaremeter",
)  # fmt: skip
"""The names of each. One of two words is written without its space."""
_UNIT_OF_NAME = {name: names.split()[0] for names in UNITS for name in names.split()}
Spelling = tuple[str, str]
"""What stands before the number, and after it."""
_read_quantity = re.compile(QUANTITY, re.ASCII).fullmatch


@dataclass(frozen=True)
class Quantities:
    """A column of text that is numbers with units."""

    spelling: Spelling
    """The commonest."""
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
        return f"{before}{AMOUNT}{after}{singular}"


def _unit(before: str, after: str) -> str | None:
    """Its usual name; empty if there is no unit, and None if it is not known."""
    words = (before + " " + after).lower().replace(".", "").split()
    if not words:
        return ""
    if len(words[0]) == 1 and after[:1].isupper():
        return None  # 12G is a seat, and 5M a code
    for name in ("".join(words[:2]), words[0]):
        unit = _UNIT_OF_NAME.get(name) or _UNIT_OF_NAME.get(name.removesuffix("s"))
        if unit:
            return unit
    return None


def _abbreviates(short: str, long: str) -> bool:
    """As `tabs` does `tablets`."""
    letters = iter(long)
    return len(short) > 1 and short[0] == long[0] and all(letter in letters for letter in short)


def _spellings_of_one_word(rows: Counter[Spelling]) -> list[Spelling]:
    """Of a unit that is in no list, such as `tablets`: one word, at times in small letters, after most numbers."""
    words = [after for (before, after), _ in rows.most_common() if not before and re.fullmatch(r" [a-z]{2,}\.?", after)]
    if not words:
        return []
    usual = words[0].strip(" .")
    found = []
    for spelling in rows:
        word = spelling[1].strip(" .").lower()
        if word and (_abbreviates(word, usual) or (word.isalpha() and _abbreviates(usual, word))):
            found.append(spelling)
    return found if sum(rows[spelling] for spelling in found) >= USUAL * rows.total() else []


def find_quantities(census: Census) -> Quantities | None:
    values = real_values(census)
    written = values.matching(QUANTITY)
    if values.share(written) < MOST:
        return None
    parts = {}
    rows: Counter[Spelling] = Counter()
    for found in filter(None, map(_read_quantity, written)):
        text = found.string
        spelling = (text[: found.start(1)], text[found.end(1) :])
        parts[text] = (float(found[1].replace(",", "")), spelling)
        rows[spelling] += round(values.weights[text])
    units = {spelling: _unit(*spelling) for spelling in rows}
    is_listed = units[rows.most_common(1)[0][0]] is not None
    if not is_listed:
        units |= dict.fromkeys(_spellings_of_one_word(rows), "its own")
    known = [text for text, (_, spelling) in parts.items() if units[spelling] is not None]
    with_unit = [text for text in known if units[parts[text][1]]]
    if values.share(known) < MOST or values.share(with_unit) < 0.3:
        return None

    numbers: Counter[float] = Counter()
    spellings: Counter[Spelling] = Counter()
    for text in known:
        number, spelling = parts[text]
        if math.isfinite(number):
            numbers[number] += round(values.weights[text])
        if number != 1:  # 1 year, but 2 years
            spellings[spelling] += round(values.weights[text])
    has_one_unit = len({units[spelling] for spelling in spellings} - {""}) == 1
    is_respelt = has_one_unit and len(spellings) > 1 and values.share(written) >= NEARLY_ALL
    if not is_respelt and len(numbers) < FEWEST_NUMBERS * (1 if has_one_unit and is_listed else 3):
        return None  # categories, such as 3 days and 2 weeks
    usual, usual_rows = spellings.most_common(1)[0]
    spans = [Span(number, number, numbers[number]) for number in sorted(numbers)]
    return Quantities(usual, usual_rows / spellings.total(), has_one_unit, spans)


def are_clock_times(census: Census) -> bool:
    """Whether most values hold a time of day, and many hold nothing else."""
    values = real_values(census)
    return values.share_matching(CLOCK) >= 0.3 and values.share_matching(AROUND_A_CLOCK) >= MOST
