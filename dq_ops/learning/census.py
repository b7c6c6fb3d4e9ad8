"""What rules learn from: the counts of a column's values, or of its numbers' sizes, in one pass for many columns.

What is fetched is bounded, and depends on neither the engine nor the order of the rows.
"""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from dq_ops.learning.batch_summary import TAG, each_of, part
from dq_ops.model.errors import RuleError
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, concat, lit
from dq_ops.sql.facts import Facts
from dq_ops.sql.members import is_among
from dq_ops.sql.operators import cast, floor_to
from dq_ops.sql.relations import filtered, grouped, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, Type

MOST_VALUES = 4000
LONGEST = 200
HASH_DIGITS = 6
FINE = 2**22
STEPS, WIDEST = 32, 64  # bins to a power of two, and the powers either way

Learned = TypeVar("Learned")
_memos: WeakKeyDictionary[Facts, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Census:
    """Every value with its count; or of too many, the frequent ones and a sample of the rest."""

    counts: dict[str, int] = field(default_factory=dict)
    present: int = 0
    distinct: int = 0

    @property
    def complete(self) -> bool:
        return self.distinct <= MOST_VALUES

    def without(self, texts: Iterable[str]) -> "Census":
        dropped = set(texts)
        return replace(self, counts={text: n for text, n in self.counts.items() if text not in dropped})

    @cached_property
    def exact(self) -> bool:
        """Whether every value is here in full, so that what is not found here is not in the column."""
        return self.complete and all(len(text) < LONGEST for text in self.counts)

    @cached_property
    def weights(self) -> dict[str, float]:
        """How many rows each value stands for."""
        fewest = 1 if self.complete else self.present / MOST_VALUES
        return {text: max(count, fewest) for text, count in self.counts.items()}

    def share(self, texts: Iterable[str]) -> float:
        return math.fsum(self.weights[text] for text in texts) / (math.fsum(self.weights.values()) or 1)

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern, re.ASCII).fullmatch, self.counts))

    def shares_by(self, feature: Callable[[str], Learned]) -> dict[Learned, float]:
        """The largest first."""
        found: defaultdict[Learned, float] = defaultdict(float)
        for text, weight in self.weights.items():
            found[feature(text)] += weight
        whole = sum(found.values())
        return {key: weight / whole for key, weight in Counter(found).most_common()}


def among(column: Column, texts: Iterable[str]) -> Expr:
    """Whether the value is one of these from its census. Those of a sensitive column reach no engine's log."""
    text, texts = column.text, sorted(text for text in texts if len(text) < LONGEST)
    if column.sensitive:
        text, texts = Expr("md5", TEXT, text), [hashlib.md5(each.encode()).hexdigest() for each in texts]
    return is_among(text, texts, "UTC", lenient=False)


class Bin(NamedTuple):
    low: float
    high: float
    rows: float


def _memo(table: Table) -> dict[Hashable, Any]:
    if table.facts.merged:
        raise RuleError("it learns from the rows, which `states` does not keep; check it without `states`")
    return _memos.setdefault(table.facts, {})


def once(table: Table, key: Hashable, learn: Callable[[], Learned]) -> Learned:
    """A rule is run many times, and learning is too slow to repeat."""
    memo, key = _memo(table), (table.selected_rows, key)
    if key not in memo:
        learned = learn()
        if table.facts.guessed:
            return learned
        memo[key] = learned
    return memo[key]  # type: ignore[no-any-return]


def _together(
    table: Table, take: Callable[..., list[Learned]], value: Expr, others: Callable[[], Iterable[Expr]]
) -> Learned:
    """What `take` finds for this value. The others come in the same pass, and are kept for when they are asked for."""
    memo, rows = _memo(table), table.selected_rows
    if (take, rows, value) not in memo:
        values = [] if value.elements else [other for other in dict.fromkeys(others()) if not other.elements]
        values = values if value in values else [*values, value]
        memo |= {(take, rows, each): found for each, found in zip(values, take(table, values), strict=True)}
    return memo[take, rows, value]  # type: ignore[no-any-return]


def census_of(table: Table, text: Expr, others: Callable[[], Iterable[Expr]] = tuple) -> Census:
    return _together(table, count_values, text, others)


def sizes_of(table: Table, number: Expr, others: Callable[[], Iterable[Expr]] = tuple) -> list[Bin]:
    return _together(table, _count_sizes, number, others)


def draw(text: Expr) -> Expr:
    """A number from 0 to 1 that depends on the text alone."""
    digest = Expr("md5", TEXT, text).shared()
    digits = [Expr("position", INTEGER, "123456789abcdef", part(digest, n + 1, 1)) for n in range(HASH_DIGITS)]
    whole = Expr("add_all", INTEGER, *(Expr("*", INTEGER, digit, 16**n) for n, digit in enumerate(digits)))
    return whole / (1 << 4 * HASH_DIGITS)


def count_values(table: Table, texts: Sequence[Expr], longest: int = LONGEST, only: Expr | None = None) -> list[Census]:
    """Of too many values, each is taken with a chance in proportion to its count. `only` selects rows."""
    cell = each_of([concat(f"{n:0{TAG}}", part(text, 1, longest)) for n, text in enumerate(texts)])
    counted = grouped(table.selected_rows if only is None else filtered(table.selected_rows, only), [cell])
    key, count = counted.output(cell), counted.output(count_if())
    present, distinct = (
        window(total, [part(key, 1, TAG)]) for total in (Expr("exact_sum", INTEGER, count), count_if())
    )
    drawn = draw(part(key, TAG + 1)) * cast(present, DOUBLE) < cast(count, DOUBLE) * MOST_VALUES
    rows, limit = filtered(counted, key.is_present()), 2 * MOST_VALUES * len(texts)
    found = table.facts.rows(rows, (distinct <= MOST_VALUES) | drawn, [key, count, present, distinct], limit, count)
    censuses: dict[int, Census] = {}
    for tagged, times, *totals in sorted(found, key=lambda row: (-row[1], row[0])):
        if (number := int(tagged[:TAG])) not in censuses:
            censuses[number] = Census({}, *totals)
        censuses[number].counts[tagged[TAG:]] = times
    return [censuses.get(number, Census()) for number in range(len(texts))]


def scaled(number: Expr, factor: float, plus: float = 0) -> Expr:
    """For a double that stays finite. The usual guards against NaN would work it out twice at each step."""
    product = Expr("*", DOUBLE, number, cast(lit(factor), DOUBLE))
    return Expr("+", DOUBLE, product, cast(lit(plus), DOUBLE)) if plus else product


def count_bins(table: Table, places: Sequence[Expr]) -> list[list[Bin]]:
    """For each of these doubles from 0 to FINE, its values from each whole number to the next, in order."""
    fine = [cast(Expr("float_floor", DOUBLE, scaled(place, FINE, 0.5)), INTEGER) for place in places]
    codes = [Expr("+", INTEGER, value, n * FINE**2) for n, value in enumerate(fine)]
    code = Expr("element", INTEGER, Expr("array", Type("array", item=INTEGER), *codes))
    bins = grouped(filtered(table.selected_rows, code.is_present()), [floor_to(code, FINE)])
    low, high, count = map(bins.output, (least(code), greatest(code), count_if()))
    found: list[list[Bin]] = [[] for _ in places]
    for first, last, rows in sorted(table.facts.rows(bins, count > 0, [low, high, count], len(places) * FINE, count)):
        found[first // FINE**2].append(Bin(first % FINE**2 / FINE, last % FINE**2 / FINE, rows))
    return found


def _count_sizes(table: Table, numbers: Sequence[Expr]) -> list[list[Bin]]:
    """Bins about 2% wide. Each knows its own extremes, so a gap between two is seen as it is."""
    zero = 2 * STEPS * WIDEST + 2

    def place(number: Expr) -> Expr:
        tiny, huge = (cast(lit(2.0**power), DOUBLE) for power in (-WIDEST, WIDEST))
        size = Expr("ln", DOUBLE, Expr("greatest", DOUBLE, Expr("least", DOUBLE, abs(number), huge), tiny))
        above, below = (scaled(size, sign * STEPS / math.log(2), zero + sign * (zero // 2)) for sign in (1, -1))
        return case((number > 0, above), (number < 0, below), (number.eq(0), zero))

    def value(place: float) -> float:
        steps = abs(place - zero) - zero // 2
        return 0 if place == zero else math.copysign(2 ** (steps / STEPS), place - zero)

    found = count_bins(table, [place(number.shared()) for number in numbers])
    return [[Bin(value(low), value(high), rows) for low, high, rows in bins] for bins in found]
