"""The counts of a column's values, from which its type, format, style and class are learned.

What is fetched is bounded, and depends on neither the engine nor the order of the rows.
"""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from dq_ops.learning.memo import learn_together
from dq_ops.learning.stacking import TAG, each_of, substring
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, concat
from dq_ops.sql.members import is_among
from dq_ops.sql.operators import cast
from dq_ops.sql.relations import filtered, grouped, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT

MOST = 0.6
"""The share of a column that makes a convention. So up to 40% can be found at fault."""
NEARLY_ALL = 0.97
ESTABLISHED = 5
"""A value in so many rows, and never spelt another way, is a category and no slip."""
FEWEST_VALUES = 20
"""From fewer, little can be learned."""

MOST_VALUES = 4000
LONGEST = 200
"""Of a longer text, only so many characters are fetched."""
HASH_DIGITS = 6

Feature = TypeVar("Feature")


@dataclass(frozen=True)
class Census:
    """Every value with its count; or of too many, the frequent ones and a sample of the rest."""

    counts: dict[str, int] = field(default_factory=dict)
    """The commonest first."""
    present: int = 0
    distinct: int = 0

    @property
    def complete(self) -> bool:
        return self.distinct <= MOST_VALUES

    def without(self, texts: Iterable[str]) -> "Census":
        dropped = frozenset(texts)
        if not dropped:
            return self
        if dropped not in self._parts:
            kept = {text: count for text, count in self.counts.items() if text not in dropped}
            self._parts[dropped] = replace(self, counts=kept)
        return self._parts[dropped]

    @cached_property
    def _parts(self) -> dict[frozenset[str], "Census"]:
        """Each learner asks for the census without its placeholders, and they can share what is found in it."""
        return {}

    @cached_property
    def exact(self) -> bool:
        """Whether every value is here in full, so that what is not found here is not in the column."""
        return self.complete and all(len(text) < LONGEST for text in self.counts)

    @cached_property
    def weights(self) -> dict[str, float]:
        """How many rows each value stands for."""
        fewest = 1 if self.complete else self.present / MOST_VALUES
        return {text: max(count, fewest) for text, count in self.counts.items()}

    @cached_property
    def _total_weight(self) -> float:
        return math.fsum(self.weights.values()) or 1

    def share(self, texts: Iterable[str]) -> float:
        return math.fsum(map(self.weights.__getitem__, texts)) / self._total_weight

    @cached_property
    def is_prose(self) -> bool:
        """Whether it is free text, whose writers follow no convention."""
        sentences = [text for text in self.counts if text.count(" ") >= 7]
        return len(sentences) >= FEWEST_VALUES and self.share(sentences) > 0.2

    @cached_property
    def _matches(self) -> dict[str, list[str]]:
        """By pattern. Each learner begins by asking for the placeholders."""
        return {}

    def matching(self, pattern: str) -> list[str]:
        if pattern not in self._matches:
            self._matches[pattern] = list(filter(re.compile(pattern, re.ASCII).fullmatch, self.counts))
        return self._matches[pattern].copy()

    def share_matching(self, pattern: str) -> float:
        return self.share(self.matching(pattern))

    def shares_by(self, feature: Callable[[str], Feature]) -> dict[Feature, float]:
        """The largest first."""
        weights: defaultdict[Feature, float] = defaultdict(float)
        for text, weight in self.weights.items():
            weights[feature(text)] += weight
        whole = sum(weights.values())
        return {key: weight / whole for key, weight in Counter(weights).most_common()}


def is_one_of(column: Column, texts: Iterable[str]) -> Expr:
    """Whether the value is one of these from its census. Those of a sensitive column reach no engine's log."""
    whole_texts = sorted(text for text in texts if len(text) < LONGEST)
    if not column.sensitive:
        return is_among(column.text, whole_texts, "UTC", lenient=False)
    hashes = [hashlib.md5(text.encode()).hexdigest() for text in whole_texts]
    return is_among(Expr("md5", TEXT, column.text), hashes, "UTC", lenient=False)


def census_of(table: Table, text: Expr, others: Callable[[], Iterable[Expr]] = tuple) -> Census:
    """The `others` are counted in the same pass."""
    return learn_together(table, take_censuses, text, others)


def hash_fraction(text: Expr) -> Expr:
    """A number from 0 to 1 that depends on the text alone."""
    digest = Expr("md5", TEXT, text).shared()
    terms = []
    for place in range(HASH_DIGITS):
        digit = Expr("position", INTEGER, "123456789abcdef", substring(digest, place + 1, 1))
        terms.append(Expr("*", INTEGER, digit, 16**place))
    return Expr("add_all", INTEGER, *terms) / (1 << 4 * HASH_DIGITS)


def take_censuses(
    table: Table, texts: Sequence[Expr], longest: int = LONGEST, only: Expr | None = None
) -> list[Census]:
    """Of too many values, each is taken with a chance in proportion to its count. `only` selects rows."""
    rows = table.selected_rows if only is None else filtered(table.selected_rows, only)
    cell = each_of([concat(f"{number:0{TAG}}", substring(text, 1, longest)) for number, text in enumerate(texts)])
    counted = grouped(rows, [cell])
    tagged = counted.output(cell)
    count = counted.output(count_if())
    tag = substring(tagged, 1, TAG)
    present = window(Expr("exact_sum", INTEGER, count), [tag])
    distinct = window(count_if(), [tag])
    is_drawn = hash_fraction(substring(tagged, TAG + 1)) * cast(present, DOUBLE) < cast(count, DOUBLE) * MOST_VALUES
    found = table.facts.rows(
        filtered(counted, tagged.is_present()),
        (distinct <= MOST_VALUES) | is_drawn,
        [tagged, count, present, distinct],
        2 * MOST_VALUES * len(texts),
        count,
    )
    censuses: dict[int, Census] = {}
    for value, times, *totals in sorted(found, key=lambda row: (-row[1], row[0])):
        number = int(value[:TAG])
        if number not in censuses:
            censuses[number] = Census({}, *totals)
        censuses[number].counts[value[TAG:]] = times
    return [censuses.get(number, Census()) for number in range(len(texts))]
