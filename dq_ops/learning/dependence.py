"""Whether some columns nearly determine another, and which rows then break the pattern."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.learning.conventions import PLACEHOLDER
from dq_ops.sql.aggregates import count_if, greatest, total
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of
from dq_ops.sql.operators import cast
from dq_ops.sql.relations import filtered, grouped, lookup, window
from dq_ops.sql.types import DOUBLE, INTEGER

FEWEST_OF_KEY, LARGE_KEY = 3, 8


@dataclass(frozen=True)
class Dependence:
    """Sums over the keys that have enough rows. An exception is a row that lacks its key's commonest value."""

    keys: int
    large: int
    """The keys with so many rows that their share of exceptions means something."""
    rows: float
    exceptions: float
    squares: float
    """Of each key's exceptions, over its rows."""
    agreeing: float
    """The rows that another row of their key can be expected to agree with."""
    crowding: float
    """The squares of the keys' rows."""
    chance: float
    """That any two rows agree."""

    @property
    def strength(self) -> float:
        """Cohen's kappa: 0 if the key tells nothing, 1 if it tells all."""
        return (self.agreeing / self.rows - self.chance) / (1 - self.chance) if self.rows and self.chance < 1 else 0

    @property
    def is_even(self) -> bool:
        """Whether the exceptions fall evenly on the keys, as errors do. True ones gather in a few keys."""
        if self.keys < 4 or not 0 < (rate := self.exceptions / self.rows) < 0.35:
            return False
        dispersion = (self.squares - rate * self.exceptions) / (rate * (1 - rate)) / (self.keys - 1)
        return bool(dispersion <= 1.2 + 3 * (2 / self.keys) ** 0.5)

    @property
    def is_noisy(self) -> bool:
        """The fewer rows the keys have, or the more of them one key has, the less their evenness proves."""
        is_thin = 4 * self.large < self.keys or self.rows**2 < 3.5 * self.crowding
        weakest = 0.8 if is_thin else 0.25 if self.rows >= 40 * self.large >= 320 else 0.5
        return self.is_even and self.strength >= weakest

    @property
    def holds(self) -> bool:
        return self.keys > 1 and (self.is_noisy or (self.strength >= 0.9 and self.exceptions <= 0.02 * self.rows))


class Pairs:
    """The count of each key with each value of the last column. A placeholder is no key."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.table, self.values = columns[0].table, [column.key for column in columns]
        self.rows = grouped(self.table.selected_rows, self.values)
        *self.keys, self.last = self.rows.key_outputs
        self.count = self.rows.output(count_if())
        texts = [key for key, column in zip(self.keys, columns, strict=False) if column.is_text]
        self.usable = all_of(key.is_present() for key in self.rows.key_outputs)
        self.usable &= all_of(~text.matches(PLACEHOLDER).is_true() for text in texts)

    def dependence(self) -> tuple[Dependence, int]:
        """And how many rows have all the columns."""
        pairs, count = filtered(self.rows, self.usable), cast(self.count, DOUBLE)
        keys, lasts = grouped(pairs, self.keys), grouped(pairs, [self.last])
        rows, top, alike = (keys.output(each) for each in (total(count), greatest(count), total(count * (count - 1))))
        of_last = lasts.output(total(count))
        overall = total(of_last), total(of_last * of_last)
        self.table.facts.prefetch(lasts, *overall)
        terms = (rows, rows - top, (rows - top) * (rows - top) / rows, alike / (rows - 1), rows * rows)
        sums = (count_if(), count_if(rows >= LARGE_KEY), *map(total, terms))
        found = self.table.facts.totals(filtered(keys, rows >= FEWEST_OF_KEY), *sums)
        everything, squares = self.table.facts.totals(lasts, *overall)
        chance = squares / everything**2 if everything else 1
        return Dependence(*(value or 0 for value in found), chance), int(everything or 0)  # type: ignore[call-arg]

    def is_exception(self, noisy: bool) -> Expr:
        """Where the exceptions are not mere noise, only one that is far rarer than its key's usual value is suspect."""
        count = self.count.only(self.usable)
        top, rows = (window(Expr(op, INTEGER, count), self.keys) for op in ("max", "exact_sum"))
        rare = (count * 2 <= top) if noisy else (count * 20 <= top) | (count.eq(1) & (top >= 4) & (rows - top).eq(1))
        suspect = rare & (top * 2 >= rows) & (top >= FEWEST_OF_KEY)
        return lookup(self.rows, self.values, count_if(), having=suspect).is_present()
