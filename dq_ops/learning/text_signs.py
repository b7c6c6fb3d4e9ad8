"""The signs that a text does not belong among the others of its column. Each is learned, and is then an expression."""

import math
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from dq_ops.learning.batch_tallies import SYMPTOMS
from dq_ops.learning.census import ESTABLISHED, FEWEST_VALUES, LONGEST, MOST, NEARLY_ALL, Census, is_one_of
from dq_ops.learning.corrections import listed_correction, part_of
from dq_ops.learning.formats import find_formats, format_in_engine
from dq_ops.learning.histograms import Span
from dq_ops.learning.outliers import FEW, fences
from dq_ops.learning.placeholders import DOUBTFUL_WORD, PLACEHOLDER, real_values
from dq_ops.learning.quantities import AROUND_A_CLOCK, CLOCK, are_clock_times
from dq_ops.learning.signs import Shown, Sign
from dq_ops.learning.typos import find_mangled, find_respellings, find_typos, slip_finder
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, any_of
from dq_ops.sql.members import is_among
from dq_ops.sql.parsing import substitute, trim

MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
HALF_A_DATE = rf"\d\d?(?:-|\. ?){MONTH}|{MONTH}-\d\d"
SHEET_DATE = (
    rf"{HALF_A_DATE}|\d\d?-{MONTH}-(?:\d\d|\d{{4}})"
    r"|(?:[0-3]?\d/[0-3]?\d/(?:19|20)?\d\d|(?:19|20)\d\d-[01]\d-[0-3]\d)(?: 0?0:00(?::00)?)?"
)
DATE_LIKE = rf"{SHEET_DATE}|\d+[./-]\d+[./-]\d+.*|.*{MONTH}.*\d.*|\d+.{MONTH}.*"
FILLER = r"\W*(?:(?:0\W*){5,}|(?:9\W*){5,})"
KINDS_OF_CHARACTER = {
    **{letter: letter + letter.upper() for letter in string.ascii_lowercase},
    "9": string.digits,
    " ": " ",
    ".": string.punctuation,
}
_TO_KIND = {ord(member): kind for kind, members in KINDS_OF_CHARACTER.items() for member in members}


@dataclass(frozen=True)
class TextSigns:
    """Of a column of text that is not numbers or dates. Each sign is FALSE where the column gives it no meaning."""

    column: Column
    census: Census

    @cached_property
    def values(self) -> Census:
        return real_values(self.census)

    def shown(self, wanted: Iterable[Sign]) -> dict[Sign, Shown]:
        """Those of the signs that plain text can show, each by the method of its name."""
        signs = {sign: Shown(getattr(self, sign)()) for sign in wanted if hasattr(self, sign)}
        text = self.column.text
        likely: dict[Sign, Callable[[], Expr]] = {
            "time": lambda: part_of(self.column, AROUND_A_CLOCK),
            "characters": lambda: trim(text).only(trim(text).ne(text)),
            "spelling": lambda: listed_correction(self.column, self.misspelt),
        }
        for sign, find in likely.items():
            if sign in signs and signs[sign].holds is not FALSE:
                signs[sign] = Shown(signs[sign].holds, find())
        return signs

    def _if_rare(self, pattern: str, most: float = 1 - MOST) -> Expr:
        """Whether the value matches, unless so many do that it is the norm, or none does."""
        matching = self.census.matching(pattern)
        if self.census.share(matching) > most or (self.census.exact and not matching):
            return FALSE
        return self.column.text.matches(pattern)

    def placeholder(self) -> Expr:
        found = self.census.counts.keys() - self.values.counts.keys()
        if len(found) == 1 and self._is_one_more_category(*found):
            found = set()
        return self._if_rare(PLACEHOLDER, most=0.9) | is_one_of(self.column, {*found, *self._fillers()})

    def _fillers(self) -> list[str]:
        """Such as `000-000-0000`, where it recurs among codes that seldom do."""
        counts = self.values.counts
        if len(counts) < FEWEST_VALUES:
            return []
        usual = median(counts.values())
        return [text for text in self.values.matching(FILLER) if counts[text] >= 3 * usual]

    def _is_one_more_category(self, word: str) -> bool:
        """As `UNKNOWN` is among categories that are written as it is."""
        if 10 * self.census.distinct > self.census.present or self.census.counts[word] < ESTABLISHED:
            return False
        if word == "NA" or not re.fullmatch(DOUBTFUL_WORD, word):
            return False
        return self.values.share(text for text in self.values.counts if _cases(text) == _cases(word)) >= MOST

    def characters(self) -> Expr:
        spaces = SYMPTOMS["values with outer spaces"]
        garbled = SYMPTOMS["values with garbled characters"]
        return self._if_rare(f"(?s).*(?:{spaces}).*") | self._if_rare(f"[^/]*(?:{garbled})(?s:.*)")

    def type(self) -> Expr:
        """A number among words, or words among times of day."""
        if are_clock_times(self.census):
            return self._if_rare(r"\D+")
        numbers = self.values.matching(PLAIN_NUMBER)
        words = self.values.matching(r"\D{2,}")  # single letters mix with digits in codes: A, R and 4
        if self.values.share([*numbers, *words]) < NEARLY_ALL:
            return FALSE
        return self._if_rare(PLAIN_NUMBER, most=1 - MOST if len(words) >= 4 * len(numbers) else FEW)

    def format(self) -> Expr:
        formats = find_formats(self.census)
        if not formats:
            return FALSE
        return ~is_among(format_in_engine(self.column.text), formats, "UTC", lenient=False)

    def date(self) -> Expr:
        """A date among values that are none, as a spreadsheet makes of `1-2` or `MAR1`."""
        if not self.values.share_matching(SHEET_DATE) or self.values.share_matching(DATE_LIKE) <= 1 - MOST:
            return self._if_rare(SHEET_DATE)
        # A spreadsheet may take most of a column of scores or ranges. What it left shows what they were.
        taken = self.values.share_matching(HALF_A_DATE)
        left = self.values.share_matching(r"\d+[-/]\d+")
        if left >= 0.1 and taken + left >= 0.9:
            return self.column.text.matches(HALF_A_DATE)
        return FALSE

    def time(self) -> Expr:
        """More than a time of day, among such times."""
        if not are_clock_times(self.census):
            return FALSE
        return ~self.column.text.matches(CLOCK) & self.column.text.matches(AROUND_A_CLOCK)

    @cached_property
    def misspelt(self) -> dict[str, str]:
        """Each with the value that was likely meant."""
        respelt = find_respellings(self.values)
        counts = {text: count for text, count in self.values.counts.items() if text not in respelt}
        return respelt | find_mangled(counts) | find_typos(counts)

    def spelling(self) -> Expr:
        counts = self.values.counts
        odd = self.misspelt.keys()
        single = {text for text, count in counts.items() if count == 1}
        # If the sampled values that occur once are typos, then so are those that were not sampled.
        if not self.census.complete and len(single & odd) > 0.8 * len(single):
            return ~is_one_of(self.column, counts.keys() - odd) & (self.column.text.length() < LONGEST)
        return is_one_of(self.column, odd)

    def words(self) -> Expr:
        if self.values.is_prose:
            return FALSE
        words_of = {text: set(re.findall("[a-z]{5,}", text.lower())) for text in self.values.counts}
        counts = Counter(word for words in words_of.values() for word in words)
        slips_from_common = slip_finder(word for word, count in counts.items() if count >= 10)
        odd = set()
        for word in find_typos(counts):
            is_plural_or_singular = word + "s" in counts or (word.endswith("s") and word[:-1] in counts)
            if slips_from_common(word) and not is_plural_or_singular:
                odd.add(word)
        suspects = [text for text, words in words_of.items() if words & odd and self.values.counts[text] <= 2]
        return is_one_of(self.column, suspects)

    def length(self) -> Expr:
        """In characters and in words."""
        if len(self.values.counts) < 20:
            return FALSE
        text = self.column.text
        lengths = self.values.shares_by(len)
        fixed = self._fixed_length(lengths)
        if fixed is not None:
            return text.length().ne(fixed)
        word_counts = self.values.shares_by(lambda value: len(re.findall("[^ ]+", value)))
        word_count = substitute(substitute(text, "[^ ]+", "w"), " ", "").length()
        too_long = []
        for size, shares in [(text.length(), lengths), (word_count, word_counts)]:
            _, most = fences([Span(each, each, shares[each]) for each in sorted(shares)])
            if most < math.inf:
                too_long.append(size > math.floor(most))
        return any_of(too_long)

    def _fixed_length(self, lengths: dict[int, float]) -> int | None:
        usual, share = next(iter(lengths.items()))
        if usual >= LONGEST or sum(len(text) == usual for text in self.values.counts) < 20:
            return None
        if share >= 0.998:
            return usual
        # Slips make a code longer about as often as shorter, which a running number does not.
        shorter = lengths.get(usual - 1, 0)
        longer = lengths.get(usual + 1, 0)
        are_slips = max(shorter, longer) < 3 * min(shorter, longer)
        if are_slips and share >= 0.8 and share + (shorter + longer) >= NEARLY_ALL:
            return usual
        return None

    def pairs(self) -> Expr:
        """Three pairs of neighbouring characters that hardly another value has."""
        if len(self.values.counts) < 300 or self.values.is_prose:
            return FALSE
        seen: Counter[tuple[str, str]] = Counter()
        for text, count in self.values.counts.items():
            seen.update(dict.fromkeys(pairwise(text.translate(_TO_KIND)), min(count, 3)))
        classes = {kind: re.escape(members) for kind, members in KINDS_OF_CHARACTER.items()}
        strange = []
        for first in classes:
            seldom_after = "".join(classes[second] for second in classes if seen[first, second] < 3)
            if seldom_after:
                strange.append(f"[{classes[first]}][{seldom_after}]")
        if not strange:
            return FALSE
        return self._if_rare(f"(?s)(?:.*(?:{'|'.join(strange)})){{3}}.*", most=FEW / 2)


def _cases(text: str) -> tuple[bool, bool]:
    """Whether it has capitals, and whether it has small letters."""
    return text != text.lower(), text != text.upper()
