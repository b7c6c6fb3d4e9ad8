"""Rare texts that are one slip of the finger from a common one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import median

from dq_ops.learning.census import Census
from dq_ops.learning.letters import has_odd_letters, may_be_another_word

COMMON = 3
"""A text in fewer rows has no typos."""
END = 4
RARER = 12  # times, than the value that it is a typo of
FEW_SLIPS = 5
MOST_COMPARED = 20_000
_SEPARATORS = re.compile(r"(?<=\w)[ ._/-]+(?=[^\W\d])|(?<=[^\W\d])[ ._/-]+(?=\w)")


def slip_finder(texts: Iterable[str]) -> Callable[[str], set[str]]:
    """Finds those of the texts that are one slip from another. A changed number is no such slip."""
    index: defaultdict[str, set[str]] = defaultdict(set)
    ends: set[tuple[int, str]] = set()
    for text in texts:
        ends |= _ends(text.casefold())
        for key in _shortened(text.casefold()):
            index[key].add(text)

    def find(text: str) -> set[str]:
        folded = text.casefold()
        if len(folded) > 2 * END and ends.isdisjoint(_ends(folded)):
            return set()
        near = {other for key in _shortened(folded) for other in index.get(key, ())}
        return {other for other in near if other != text and _is_one_slip(folded, other.casefold())}

    return find


def _ends(text: str) -> set[tuple[int, str]]:
    """One slip leaves either the start or the end of a text as it was, which rules out most texts at little cost."""
    return {(0, text[: END - 1]), (1, text[1 - END :])}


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


def _bare(text: str) -> str:
    """Without case, outer spaces, and separators beside a letter."""
    folded = text.strip().casefold()
    return folded if folded.isalnum() else _SEPARATORS.sub("", folded)


def find_respellings(census: Census) -> dict[str, str]:
    """The values that are a commoner one but for case or separators, each with that one."""
    counts = census.counts
    usual: dict[str, str] = {}
    meant = {}
    for text, count in counts.items():  # the commonest first
        other = usual.setdefault(_bare(text), text)
        if counts[other] >= 2 * count:
            meant[text] = other
    return meant


def find_typos(counts: Mapping[str, int]) -> dict[str, str]:
    """Each with the commonest text that it may be a slip from."""
    common = {text for text, count in counts.items() if count >= COMMON}
    if not common:
        return {}
    slips_from = slip_finder(common)
    meant: dict[str, list[str]] = {}
    for text, count in counts.items():
        fewest = COMMON if count == 1 else RARER * count
        commoner = [other for other in slips_from(text) if counts[other] >= fewest]
        if commoner:
            meant[text] = sorted(commoner, key=lambda other: (-counts[other], other))
    if not meant:
        return {}
    established = common - meant.keys()
    typos_are_everywhere = len(meant) >= max(10, 2 * len(established))
    if typos_are_everywhere:
        return _without_real_values({text: others[0] for text, others in meant.items()}, counts)

    # Among many rare texts, such as names, a short one is near another by chance.
    rare = len(counts) - len(common)
    has_long_tail = 3 * len(meant) < rare
    shortest = 8 if has_long_tail else 5
    crowded = sum(bool(slips_from(text) & established) for text in established)
    is_crowded = crowded > 0.05 * len(established)

    def is_typo(text: str, other: str) -> bool:
        """Codes are near each other by design, as are `Type I` and `Type II`, so they must be far rarer."""
        if text[1:] == other[1:] and len(text) < 8:
            return False  # fingers seldom miss the first letter, while Gambia and Zambia are both real
        if len(meant) <= FEW_SLIPS and may_be_another_word(text, other):
            return False
        if len(other) >= shortest and _long_words(text) != _long_words(other) and not re.search(r"\d", other):
            return True
        if is_crowded or has_long_tail or _letters(text) == _letters(other) or len(other) < 2:
            return False
        return counts[other] >= (100 if counts[text] <= 2 else 500) * counts[text]

    return {text: others[0] for text, others in meant.items() if any(is_typo(text, other) for other in others)}


def find_mangled(counts: Mapping[str, int]) -> dict[str, str]:
    """Rare texts that are a common one with a few letters replaced, by some that no word would have there."""
    common = defaultdict(list)
    for text, count in counts.items():
        if count >= RARER and len(text) >= 8:
            common[len(text)].append(text)
    rare = [text for text in counts if len(text) in common]
    if sum(len(common[len(text)]) for text in rare) > MOST_COMPARED:
        return {}
    meant: dict[str, str] = {}
    for text in rare:
        for other in common[len(text)]:
            if counts[other] >= RARER * counts[text] and has_odd_letters(text, other):
                meant.setdefault(text, other)
    return meant


def _without_real_values(meant: dict[str, str], counts: Mapping[str, int]) -> dict[str, str]:
    """Slips from one text are about as common as each other. One that is far commoner is a value of its own."""

    def kind(text: str) -> tuple[str, bool]:
        """There are fewer ways to drop or swap letters than to hit another, so each of those recurs more."""
        return meant[text], len(text) < len(meant[text]) or sorted(text) == sorted(meant[text])

    counts_of_kind = defaultdict(list)
    for text in meant:
        counts_of_kind[kind(text)].append(counts[text])
    usual = {each: median(some) for each, some in counts_of_kind.items()}
    return {text: other for text, other in meant.items() if counts[text] <= 3 * usual[kind(text)] + 1}


def _letters(text: str) -> str:
    """The grades `A` and `A+` have the same."""
    return "".join(filter(str.isalnum, text))


def _long_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{4,}", text)
