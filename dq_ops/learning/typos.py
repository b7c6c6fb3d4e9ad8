"""Rare texts that are one slip of the finger from a common one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

COMMON = 3
"""A text in fewer rows has no typos."""
RARER = 12  # times, than the value that it is a typo of


def slip_finder(texts: Iterable[str]) -> Callable[[str], set[str]]:
    """Finds those of the texts that are one slip from another. A changed number is no such slip."""
    index: defaultdict[str, set[str]] = defaultdict(set)
    for text in texts:
        for key in _shortened(text.casefold()):
            index[key].add(text)

    def find(text: str) -> set[str]:
        folded = text.casefold()
        near = {other for key in _shortened(folded) for other in index.get(key, ())}
        return {other for other in near if other != text and _is_one_slip(folded, other.casefold())}

    return find


def _shortened(text: str) -> set[str]:
    """The text, and each way to drop one character from it. Texts that are one slip apart share one of these."""
    return {text, *(text[:at] + text[at + 1 :] for at, character in enumerate(text) if not character.isdigit())}


def _is_one_slip(one: str, other: str) -> bool:
    """Of texts that share a shortened form: a character more or less, one changed, or two neighbours swapped."""
    if len(one) != len(other):
        return True
    changed = [at for at in range(len(one)) if one[at] != other[at]]
    if len(changed) <= 1:
        return True
    return changed[-1] - changed[0] == 1 and sorted(one) == sorted(other)


def find_typos(counts: Mapping[str, int]) -> set[str]:
    common = {text for text, count in counts.items() if count >= COMMON}
    slips_from = slip_finder(common)
    meant: dict[str, list[str]] = {}
    for text, count in counts.items():
        fewest = COMMON if count == 1 else RARER * count
        commoner = [other for other in slips_from(text) if counts[other] >= fewest]
        if commoner:
            meant[text] = commoner
    typos_are_everywhere = len(meant) >= max(10, 2 * len(common - meant.keys()))
    if typos_are_everywhere:
        return set(meant)

    # Among many rare texts, such as names, a short one is near another by chance.
    rare = len(counts) - len(common)
    shortest = 5 if 3 * len(meant) >= rare else 8

    def is_typo(text: str, other: str) -> bool:
        """Codes are near each other by design, as are `Type I` and `Type II`, so they must be far rarer."""
        if len(other) >= shortest and _long_words(text) != _long_words(other) and not re.search(r"\d", other):
            return True
        return counts[other] >= (100 if counts[text] <= 2 else 500) * counts[text]

    return {text for text, others in meant.items() if any(is_typo(text, other) for other in others)}


def _long_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{4,}", text)
