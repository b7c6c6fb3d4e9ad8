"""Whether the letters in which a text differs from a commoner one look like an accident, or like another word."""

import re
from itertools import pairwise
from operator import ne

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
VOWELS = "aeiouy"
_PLACES = {letter: (row, place + row / 2) for row, keys in enumerate(KEYBOARD) for place, letter in enumerate(keys)}
_CONSONANT = "[bcdfghklmnprstvw]"
_is_usual_pair = re.compile(
    rf"[{VOWELS}]{_CONSONANT}|{_CONSONANT}[{VOWELS}]|[bcfgp][lr]|[dt]r|[cpstw]h|s[clmpt]|n[cdgkst]|r[cdgkmnst]|l[dlt]"
    r"|ck|m[bp]|ss|tt|e[ae]|o[aou]|i[aeo]|a[iuy]|qu|ex|[^a-z].|.[^a-z]"
).fullmatch


def _are_neighbours(one: str, other: str) -> bool:
    """On a keyboard. A key is its own neighbour."""
    if one not in _PLACES or other not in _PLACES:
        return False
    row, place = _PLACES[one]
    other_row, other_place = _PLACES[other]
    return abs(row - other_row) <= 1 and abs(place - other_place) <= 1


def _fits(text: str, at: int) -> bool:
    """Whether words often have this letter beside those around it."""
    around = text[max(at - 1, 0) : at + 2]
    return all(_is_usual_pair(first + second) for first, second in pairwise(around))


def may_be_another_word(text: str, usual: str) -> bool:
    """Of texts one slip apart. `banker` reads well, and no finger makes it of `baker`.

    `bakwr` and `bakar` are slips.
    """
    text = text.lower()
    usual = usual.lower()
    at = 0
    while at < len(text) and text[at] == usual[at : at + 1]:
        at += 1
    if len(text) < len(usual) or at == len(text) or text[at] not in _PLACES:
        return False
    letter = text[at]
    if len(text) > len(usual):
        aimed_at = usual[max(at - 1, 0) : at + 1]
    else:
        aimed_at = usual[at]
        is_swapped = text[at + 1 :] != usual[at + 1 :]
        if is_swapped or (letter in VOWELS and aimed_at in VOWELS):
            return False
    return _fits(text, at) and not any(_are_neighbours(letter, other) for other in aimed_at)


def has_odd_letters(text: str, usual: str) -> bool:
    """Of texts of one length: whether few letters differ, each in a word, and most of them do not fit there."""
    if not 0 < sum(map(ne, text, usual)) <= len(text) / 4:
        return False
    changed = [at for at in range(len(text)) if text[at] != usual[at]]
    in_words = {at for word in re.finditer("[a-z]{2,}", text) for at in range(*word.span())}
    if not in_words.issuperset(changed):
        return False
    if any(later == earlier + 1 and text[later] != text[earlier] for earlier, later in pairwise(changed)):
        return False  # another syllable
    return 2 * sum(not _fits(text.lower(), at) for at in changed) > len(changed)
