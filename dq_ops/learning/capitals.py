"""The style of capitals that a column of text follows."""

import re
from collections import Counter
from typing import Literal

from dq_ops.learning.census import ESTABLISHED, FEWEST_VALUES, MOST, Census
from dq_ops.learning.placeholders import DOUBTFUL_WORD, real_values

Style = Literal["upper", "lower", "title", "sentence", "capitalized"]
_LETTERS = [chr(code) for span in ((0xC0, 0x180), (0x386, 0x3CF)) for code in range(*span) if code != 0xDF]
_BIG = "A-Z\u0400-\u042f" + "".join(filter(str.isupper, _LETTERS))
_SMALL = "a-z\u0430-\u045f" + "".join(filter(str.islower, _LETTERS))
_LEAD = rf"[^{_BIG}{_SMALL}\d]*"
_PARTICLE = "(?:a|an|and|as|at|by|for|from|in|of|on|or|the|to|with|d[aeiou]|de[lnr]|l[ae]|v[ao]n)"
_WORD = rf"(?:[^ {_SMALL}][^ ]*)?"
_MARK = f"[^ {_BIG}{_SMALL}]"
_ABBREVIATION = rf"[{_BIG}]{{0,4}}(?:{_MARK}[{_BIG}]{{0,4}})*"
_NOT_SHOUTED = rf"(?s:.*[{_SMALL}\d].*)|[^{_BIG}]*|{_ABBREVIATION}"  # digits make it a code
STYLES: dict[Style, tuple[str, ...]] = {
    "upper": (f"[^{_SMALL}]*",),
    "lower": (f"[^{_BIG}]*",),
    "title": (rf"{_WORD}(?: (?:{_WORD}|{_PARTICLE}))*", _NOT_SHOUTED),
    "sentence": (rf"{_LEAD}(?:[{_BIG}\d][^{_BIG}]*(?:[.!?] +[{_BIG}][^{_BIG}]*)*)?|{_ABBREVIATION}",),
    "capitalized": (rf"{_LEAD}(?:[{_BIG}\d](?s:.*))?", _NOT_SHOUTED),
}
"""Patterns that must all match, for Latin, Greek and Cyrillic letters."""
_STRICTEST_FIRST: tuple[tuple[Style, ...], ...] = (("upper", "lower"), ("title", "sentence"), ("capitalized",))


def _fitting(census: Census, style: Style) -> set[str]:
    return set.intersection(*(set(census.matching(pattern)) for pattern in STYLES[style]))


def find_style(census: Census) -> Style | None:
    values = real_values(census)
    if values.is_prose:
        return None
    values = values.without(values.matching(f"[^{_BIG}{_SMALL}]*"))
    usual = {text.casefold(): text for text in reversed(values.counts)}  # the commonest spelling of each
    fitting = {style: _fitting(values, style) for style in STYLES}

    def fits_most_distinct_values(style: Style) -> bool:
        return len(fitting[style].intersection(usual.values())) / (len(usual) or 1) >= MOST

    def has_only_slips(style: Style) -> bool:
        """Whether what departs from the style is a respelling, or is wholly in one case."""
        odd = values.counts.keys() - fitting[style] - fitting["upper"] - fitting["lower"]
        return values.share(text for text in odd if usual[text.casefold()] not in fitting[style]) <= 0.002

    for styles in _STRICTEST_FIRST:
        style = max(styles, key=lambda style: values.share(fitting[style]))
        share = values.share(fitting[style])
        is_clear = has_only_slips(style) or (share >= 0.9 and style not in ("title", "sentence"))
        if share >= MOST and fits_most_distinct_values(style) and is_clear:
            return None if style in ("sentence", "capitalized") and _are_remarks(values) else style
    return None


def _are_remarks(values: Census) -> bool:
    """Short free text: most writers begin with a capital, and the others are not wrong."""
    phrases = [text for text, count in values.counts.items() if count == 1 and text.count(" ") >= 3]
    return len(phrases) >= FEWEST_VALUES and values.share(phrases) >= 0.5


def established_exceptions(census: Census, style: Style) -> set[str]:
    """The values whose own capitals depart from the column's style, as `MAZDA` beside `Ford`."""
    values = real_values(census)
    fitting = _fitting(values, style)
    if values.share(fitting) < MOST:
        return set()
    spellings = Counter(text.strip().casefold() for text in values.counts)
    odd = {text: count for text, count in values.counts.items() if text not in fitting and not text.islower()}
    unrivalled = {text for text in odd if spellings[text.strip().casefold()] == 1}
    unrivalled -= {text for text in odd if re.fullmatch(DOUBTFUL_WORD, text)}
    exceptions = {text for text in unrivalled if odd[text] >= ESTABLISHED}

    # Slips would give the repeated values rivals. If those in capitals have none, the rare ones are no slips either.
    in_capitals = set(filter(str.isupper, odd))
    repeated = sum(odd[text] >= 3 for text in in_capitals & unrivalled)
    if repeated >= max(ESTABLISHED, 2 * len(in_capitals - unrivalled)):
        exceptions |= in_capitals & unrivalled
    return exceptions
