"""What a column's commonest values show on a closer look. They are fetched anyway, so this costs the engine nothing."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import combinations

from dq_ops.learning.placeholders import DOUBTFUL_WORD, PLACEHOLDER

MOST_PAIRED = 32
MOST_DECIMALS = 7
FEW_CODES = 5
LONGEST_TWIN = 60
_is_stand_in = re.compile(
    rf"{PLACEHOLDER}|{DOUBTFUL_WORD}|-9{{2,}}|9{{5,}}|-?214748364[78]|(?i:test|todo|dummy|lorem ipsum.*)"
).fullmatch
_NINES = ("999", "9999")
_has_debris = re.compile(
    r"[\u200b\ufeff]|\r$|\xa0$|^\xa0|\xef\xbb\xbf"  # invisible, or a byte order mark read as Latin-1
    r"|</?[a-z]+ ?/?>|<!DOCTYPE|&(?:[a-z]{2,6}|#[0-9]+);|%20|\\u[0-9a-f]{4}|\\x[0-9a-f]{2}"  # markup and escapes
    r"|\[object \w+\]|\{\{.*\}\}|\$\{.*\}|\[\]$|^\{\}$|^b'.*'$|^\['.*'\]$"  # what a program printed
).search
_is_no_time = re.compile(
    r"[0-9]{4}-(?:00|1[3-9]|[2-9][0-9])-[0-9]{2}(?:[T ].*)?|[0-9]{4}-[0-9]{2}-(?:00|3[2-9]|[4-9][0-9])(?:[T ].*)?"
    r"|(?:[0-9-]{10}[T ])?(?:(?:2[5-9]|[3-9][0-9]):[0-9]{2}:[0-9]{2}|[0-9]{2}:[6-9][0-9]:[0-9]{2}).*"
).fullmatch
_year = re.compile(r"(?<![0-9.:+])[0-9]{4}(?=[./-])|(?<=[0-9][./-])[0-9]{4}(?![0-9:])").search
_plain_number = re.compile(r"-?[0-9]+(?:\.([0-9]*?)0*)?").fullmatch
_DIGITS = re.compile("[0-9]+")
_has_word = re.compile(r"(?<![^\W_])[^\W\d_]{4,}(?![^\W_])").search


def stand_ins(counts: Mapping[str, int]) -> int:
    """The rows that hold a placeholder, or a number such as -999."""
    found = sum(rows for text, rows in counts.items() if _is_stand_in(text))
    return found + sum(counts[text] for text in _NINES if text in counts and _stands_apart(text, counts))


def _stands_apart(number: str, counts: Mapping[str, int]) -> bool:
    """Among numbers of its size, 999 is one of them."""
    others = (float(text) for text in counts if text != number and _plain_number(text))
    return all(other < float(number) / 2 for other in others)


def debris(counts: Mapping[str, int]) -> int:
    """The rows that hold what a program left behind, such as `&nbsp;`, `[object Object]` or a 13th month."""
    return sum(rows for text, rows in counts.items() if _has_debris(text) or _is_no_time(text))


def years(counts: Mapping[str, int]) -> dict[str, int]:
    """The rows of dates, by their year."""
    found: Counter[str] = Counter()
    for text, rows in counts.items():
        year = _year(text)
        if year:
            found[year[0]] += rows
    return dict(found)


def decimals(counts: Mapping[str, int]) -> dict[str, int]:
    """The rows of numbers, by their decimal places. Beyond a few, those only tell how a float was rounded."""
    places: Counter[str] = Counter()
    for text, rows in counts.items():
        number = _plain_number(text)
        if number:
            places[str(min(len(number[1] or ""), MOST_DECIMALS))] += rows
    return dict(places)


def twins(counts: Mapping[str, int]) -> set[str]:
    """In a column of few values, those that are nearly another. Codes are so by design, unless they are very few."""
    if len(counts) > MOST_PAIRED:
        return set()
    folded = {text: text.casefold() for text in counts if len(text) <= LONGEST_TWIN}
    spellings = Counter(folded.values())
    found = {text for text in folded if spellings[folded[text]] > 1}
    if len(counts) > FEW_CODES:
        folded = {text: folded[text] for text in folded if _has_word(text)}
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
