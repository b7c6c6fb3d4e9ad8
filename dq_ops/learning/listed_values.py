"""What a column's commonest values show on a closer look. They are fetched anyway, so this costs the engine nothing."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import combinations

from dq_ops.learning.placeholders import DOUBTFUL_WORD, PLACEHOLDER

MOST_PAIRED = 32
MOST_DECIMALS = 7
_is_stand_in = re.compile(
    rf"{PLACEHOLDER}|{DOUBTFUL_WORD}|-9{{2,}}|9{{5,}}|(?i:test|todo|dummy|lorem ipsum.*)"
).fullmatch
_plain_number = re.compile(r"-?[0-9]+(?:\.([0-9]*?)0*)?").fullmatch
_DIGITS = re.compile("[0-9]+")
_has_word = re.compile(r"(?<![^\W_])[^\W\d_]{4,}(?![^\W_])").search


def stand_ins(counts: Mapping[str, int]) -> int:
    """The rows that hold a placeholder, or a number such as -999."""
    return sum(rows for text, rows in counts.items() if _is_stand_in(text))


def decimals(counts: Mapping[str, int]) -> dict[str, int]:
    """The rows of numbers, by their decimal places. Beyond a few, those only tell how a float was rounded."""
    places: Counter[str] = Counter()
    for text, rows in counts.items():
        number = _plain_number(text)
        if number:
            places[str(min(len(number[1] or ""), MOST_DECIMALS))] += rows
    return dict(places)


def twins(counts: Mapping[str, int]) -> set[str]:
    """In a column of few values, those that are nearly another. Codes are so by design."""
    if len(counts) > MOST_PAIRED:
        return set()
    folded = {text: text.casefold() for text in counts if _has_word(text)}
    found = set()
    for one, other in combinations(sorted(folded, key=lambda text: len(folded[text])), 2):
        if _are_twins(folded[one], folded[other]):
            found |= {one, other}
    return found


def _are_twins(shorter: str, longer: str) -> bool:
    """A character more, or up to one in five changed. Codes that differ only in their digits are neighbours."""
    if abs(len(longer) - len(shorter)) > 1 or (
        shorter != longer and _DIGITS.sub("", shorter) == _DIGITS.sub("", longer)
    ):
        return False
    if len(longer) == len(shorter):
        return sum(map(str.__ne__, shorter, longer)) <= max(1, len(longer) // 5)
    return any(longer[:at] + longer[at + 1 :] == shorter for at in range(len(longer)))
