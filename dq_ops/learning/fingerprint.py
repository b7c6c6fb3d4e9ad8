"""The signs that a value does not belong among the others of its column. Each is learned, and is then an expression."""

import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from dq_ops.learning.batch_summary import SYMPTOMS, format_of
from dq_ops.learning.census import LONGEST, Bin, Census, among
from dq_ops.learning.conventions import (
    DOUBTFUL_WORD,
    ESTABLISHED,
    MOST,
    NEARLY_ALL,
    PLACEHOLDER,
    find_formats,
    real_values,
)
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, any_of
from dq_ops.sql.members import is_among
from dq_ops.sql.parsing import substitute

FEW = 0.02
GAP, WIDE_GAP, HUGE_GAP = 4, 20, 100
RARER = 12  # times, than the value that it is a typo of
KINDS_OF_CHARACTER = {
    **{letter: letter + letter.upper() for letter in string.ascii_lowercase},
    "9": string.digits,
    " ": " ",
    ".": string.punctuation,
}
_TO_KIND = {ord(member): kind for kind, members in KINDS_OF_CHARACTER.items() for member in members}


def fences(bins: Sequence[Bin]) -> tuple[float, float]:
    """Between which the values belong together. From the median outwards, they end at the first wide gap.

    So a long tail is no outlier, while a third of a column in another unit is.
    """
    rows, below = sum(bin.rows for bin in bins), 0.0
    middle = next(bin for bin in bins if (below := below + bin.rows) >= rows / 2)
    centre = (middle.low + middle.high) / 2
    reach, kept, edges = 0.0, 0.0, set[float]()
    for bin in sorted(bins, key=lambda bin: max(bin.low - centre, centre - bin.high)):
        distance = max(bin.low - centre, centre - bin.high)
        # A few distinct values say little about how far others may lie.
        gap = HUGE_GAP if len(edges) < 4 else GAP if kept >= (1 - FEW) * rows else WIDE_GAP
        if kept >= MOST * rows and 0 < gap * (reach or abs(centre) * FEW) < distance:
            return centre - (reach + distance) / 2, centre + (reach + distance) / 2
        reach, kept = max(reach, bin.high - centre, centre - bin.low), kept + bin.rows
        edges |= {bin.low, bin.high}
    return -math.inf, math.inf


def number_fences(bins: Sequence[Bin]) -> tuple[float, float]:
    """Also against a number far too small, and against one such as -1 that stands for missing."""
    low, high = fences(bins)
    first, beyond = bins[0], [bin for bin in bins if bin.low > high]
    is_mostly_zero = 2 * sum(bin.rows for bin in bins if bin.low == 0) >= sum(bin.rows for bin in bins)
    if is_mostly_zero and len(beyond) >= max(10, MOST * len(bins)):  # as with debts: the true amounts lie out there
        high = fences(beyond)[1]
    if len(bins) >= 10 and first.low > 0:
        low = max(low, math.exp(fences([Bin(math.log(b.low), math.log(b.high), b.rows) for b in bins])[0]))
    is_code = first.low == first.high and re.fullmatch(r"-(1|9+)\.0+", f"{first.low:.3f}")
    return (max(low, first.low / 2) if len(bins) >= 10 and is_code and bins[1].low >= 0 else low), high


def _near(texts: Iterable[str]) -> Callable[[str], set[str]]:
    """Finds those of the texts that are one slip of the finger from another. A changed number is no such slip."""

    def shortened(text: str) -> set[str]:
        return {text, *(text[:n] + text[n + 1 :] for n, character in enumerate(text) if not character.isdigit())}

    index: defaultdict[str, set[str]] = defaultdict(set)
    for text in texts:
        for key in shortened(text.casefold()):
            index[key].add(text)

    def is_slip(one: str, other: str) -> bool:
        changed = [n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]]
        return len(one) != len(other) or not changed or changed[-1] - changed[0] <= (sorted(one) == sorted(other))

    def near(text: str) -> set[str]:
        found = {other for key in shortened(text.casefold()) for other in index.get(key, ())} - {text}
        return {other for other in found if is_slip(text.casefold(), other.casefold())}

    return near


def typos(counts: Mapping[str, int]) -> set[str]:
    """Rare texts that are one edit from a common one."""
    near = _near(text for text, count in counts.items() if count >= 3)
    found = {
        text: others
        for text, count in counts.items()
        if (others := [other for other in near(text) if counts[other] >= (3 if count == 1 else RARER) * count])
    }
    if len(found) >= max(10, 2 * sum(count >= 3 for text, count in counts.items() if text not in found)):
        return set(found)

    # Among many rare texts, such as names, a short one is near another by chance.
    shortest = 5 if 3 * len(found) >= sum(count < 3 for count in counts.values()) else 8

    def is_telling(text: str, other: str) -> bool:
        """So are codes, and `Type I` and `Type II`. That counts for little, unless typos are everywhere."""
        words = [re.findall(r"[^\W\d_]{4,}", each) for each in (text, other)]
        is_word = len(other) >= shortest and words[0] != words[1] and not re.search(r"\d", other)
        return is_word or counts[other] >= (100 if counts[text] <= 2 else 500) * counts[text]

    return {text for text, others in found.items() if any(is_telling(text, other) for other in others)}


def _bare(text: str) -> str:
    return re.sub(r"(?<=\w)[ ._/-]+(?=[^\W\d])|(?<=[^\W\d])[ ._/-]+(?=\w)", "", text.strip().casefold())


def _case(text: str) -> tuple[bool, bool]:
    return text != text.lower(), text != text.upper()


class Fingerprint:
    """Of a column of text that is not numbers or dates. Each sign is FALSE where the column gives it no meaning."""

    def __init__(self, column: Column, census: Census) -> None:
        self.column, self.text, self.census, self.values = column, column.text, census, real_values(census)

    @property
    def _is_prose(self) -> bool:
        return self.values.share(text for text in self.values.counts if text.count(" ") >= 10) > FEW * 10

    def _rare(self, pattern: str, most: float = 1 - MOST) -> Expr:
        hits = self.census.matching(pattern)
        is_idle = self.census.share(hits) > most or (self.census.exact and not hits)
        return FALSE if is_idle else self.text.matches(pattern)

    def placeholder(self) -> Expr:
        counts = self.census.counts
        found = counts.keys() - self.values.counts
        # Among categories `UNKNOWN` is one more, if it is the only such word and is written as they are.
        if len(found) == 1 and 10 * self.census.distinct <= self.census.present:
            (word,) = found
            alike = self.values.share(text for text in self.values.counts if _case(text) == _case(word))
            if re.fullmatch(DOUBTFUL_WORD, word) and word != "NA" and counts[word] >= ESTABLISHED and alike >= MOST:
                found = set()
        return self._rare(PLACEHOLDER, most=0.9) | among(self.column, found)

    def characters(self) -> Expr:
        spaces, garbled = (SYMPTOMS[f"values with {name}"] for name in ("outer spaces", "garbled characters"))
        return self._rare(f"(?s).*(?:{spaces}).*") | self._rare(f"[^/]*(?:{garbled})(?s:.*)")

    def type(self) -> Expr:
        numbers, words = (self.values.matching(pattern) for pattern in (PLAIN_NUMBER, r"\D{2,}"))  # not A, R and 4
        is_words = self.values.share([*numbers, *words]) >= NEARLY_ALL
        return self._rare(PLAIN_NUMBER, 1 - MOST if len(words) >= 4 * len(numbers) else FEW) if is_words else FALSE

    def format(self) -> Expr:
        formats = find_formats(self.census)
        return ~is_among(format_of(self.text), formats, "UTC", lenient=False) if formats else FALSE

    def spelling(self) -> Expr:
        counts = self.values.counts
        usual = {_bare(text): text for text in reversed(counts)}
        respelt = {text for text in counts if counts[usual[_bare(text)]] >= 2 * counts[text]}
        odd = respelt | typos({text: count for text, count in counts.items() if text not in respelt})
        single = [text for text, count in counts.items() if count == 1]
        # If the sampled values that occur once are typos, then so are those that were not sampled.
        if not self.census.complete and sum(text in odd for text in single) > 0.8 * len(single):
            return ~among(self.column, counts.keys() - odd) & (self.text.length() < LONGEST)
        return among(self.column, odd)

    def words(self) -> Expr:
        if self._is_prose:
            return FALSE
        words = {text: set(re.findall("[a-z]{5,}", text.lower())) for text in self.values.counts}
        counts = Counter(word for own in words.values() for word in own)
        plurals = {word + "s" for word in counts}
        odd = {word for word in typos(counts) if word not in plurals and word + "s" not in counts}
        near = _near(word for word, count in counts.items() if count >= 10)
        odd = set(filter(near, odd))
        return among(self.column, (text for text, own in words.items() if own & odd and self.values.counts[text] <= 2))

    def length(self) -> Expr:
        """In characters and in words."""
        if not self.values.counts:
            return FALSE
        lengths, length = self.values.shares_by(len), self.text.length()
        usual, share = next(iter(lengths.items()))
        shorter, longer = (lengths.get(usual + step, 0) for step in (-1, 1))
        # Slips make a code longer about as often as shorter, which a running number does not.
        slips = shorter + longer if max(shorter, longer) < 3 * min(shorter, longer) else 0
        is_fixed = share >= 0.998 or (share >= 0.8 and slips and share + slips >= NEARLY_ALL)
        if is_fixed and usual < LONGEST and sum(len(text) == usual for text in self.values.counts) >= 20:
            return length.ne(usual)
        words = self.values.shares_by(lambda text: len(re.findall("[^ ]+", text)))
        word_count = substitute(substitute(self.text, "[^ ]+", "w"), " ", "").length()
        rare = [(length, lengths), (word_count, words)] if len(self.values.counts) >= 20 else []
        limits = [(size, fences([Bin(n, n, shares[n]) for n in sorted(shares)])[1]) for size, shares in rare]
        return any_of(size > math.floor(most) for size, most in limits if most < math.inf)

    def pairs(self) -> Expr:
        """Three pairs of neighbouring characters that hardly another value has."""
        values = self.values
        if len(values.counts) < 300 or self._is_prose:
            return FALSE
        seen: Counter[str] = Counter()
        for text, count in values.counts.items():
            kinds = text.translate(_TO_KIND)
            seen.update(dict.fromkeys(map(str.__add__, kinds, kinds[1:]), min(count, 3)))
        classes = {kind: re.escape(members) for kind, members in KINDS_OF_CHARACTER.items()}
        after = {first: "".join(classes[k] for k in classes if seen[first + k] < 3) for first in classes}
        strange = "|".join(f"[{classes[first]}][{others}]" for first, others in after.items() if others)
        return self._rare(f"(?s)(?:.*(?:{strange})){{3}}.*", most=FEW / 2) if strange else FALSE
