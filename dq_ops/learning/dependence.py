"""Whether some columns, the key, nearly determine another, and which rows then break the pattern.

`Dependence.holds` is the one verdict. Its sums are taken inside the engine by `PairCounts`, or of a sample in
`dependence_search`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.learning.placeholders import PLACEHOLDER
from dq_ops.learning.stacking import as_text
from dq_ops.sql.aggregates import count_if, greatest, least, total
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of
from dq_ops.sql.operators import cast
from dq_ops.sql.relations import filtered, grouped, lookup, window
from dq_ops.sql.types import DOUBLE, INTEGER

FEWEST_OF_KEY, LARGE_KEY = 3, 8
WEAKEST = 0.25
"""Below this strength no dependence holds."""


@dataclass(frozen=True)
class Dependence:
    """Sums over the keys that have enough rows. An exception is a row that lacks its key's commonest value."""

    keys: int
    large_keys: int
    """The keys with so many rows that their share of exceptions means something."""
    rows: float
    exceptions: float
    squared_exceptions: float
    """For each key, the square of its exceptions over its rows."""
    agreeing: float
    """The rows that another row of their key can be expected to agree with."""
    squared_rows: float
    chance: float
    """That any two rows agree."""

    @property
    def strength(self) -> float:
        """Cohen's kappa: 0 if the key tells nothing, 1 if it tells all."""
        if not self.rows or self.chance >= 1:
            return 0
        return (self.agreeing / self.rows - self.chance) / (1 - self.chance)

    @property
    def is_even(self) -> bool:
        """Whether the exceptions are a minority that is spread evenly."""
        return self.exceptions < 0.35 * self.rows and self.is_spread

    @property
    def is_spread(self) -> bool:
        """Whether the exceptions fall evenly on the keys, as errors do. True ones gather in a few keys."""
        if self.keys < 4 or not self.exceptions:
            return False
        rate = self.exceptions / self.rows
        chi_square = (self.squared_exceptions - rate * self.exceptions) / (rate * (1 - rate))
        return bool(chi_square / (self.keys - 1) <= 1.2 + 3 * (2 / self.keys) ** 0.5)

    @property
    def is_noisy(self) -> bool:
        """Whether it holds but for errors."""
        # The fewer rows the keys have, or the more of them one key has, the less their evenness proves.
        if 4 * self.large_keys < self.keys or self.rows**2 < 3.5 * self.squared_rows:
            weakest = 0.8
        elif self.large_keys >= 8 and self.rows >= 40 * self.large_keys:
            weakest = WEAKEST
        else:
            weakest = 0.5
        return self.is_even and self.strength >= weakest

    @property
    def confidence(self) -> float:
        """That an exception is an error. A few that fall anywhere may as well be true ones."""
        return 0.8 if self.is_noisy and self.exceptions >= 10 else 0.55

    @property
    def holds(self) -> bool:
        is_nearly_exact = self.strength >= 0.9 and self.exceptions <= 0.02 * self.rows
        return self.keys > 1 and (is_nearly_exact or self.is_noisy)


class PairCounts:
    """In the engine, the count of each key with each value of the last column. A placeholder is no key."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.table = columns[0].table
        self.values = [column.key for column in columns]
        self.rows = grouped(self.table.selected_rows, self.values)
        *self.keys, self.last = self.rows.key_outputs
        self.count = self.rows.output(count_if())
        text_keys = [key for key, column in zip(self.keys, columns, strict=False) if column.is_text]
        self.has_key = all_of(key.is_present() for key in self.keys)
        self.has_key &= all_of(~key.matches(PLACEHOLDER).is_true() for key in text_keys)
        self.usable = self.has_key & self.last.is_present()
        self.column = columns[-1].at(self.last)

    def dependence(self) -> tuple[Dependence, int]:
        """And how many rows have all the columns."""
        facts = self.table.facts
        pairs = filtered(self.rows, self.usable)
        count = cast(self.count, DOUBLE)

        by_value = grouped(pairs, [self.last])
        rows_of_value = by_value.output(total(count))
        overall = (total(rows_of_value), total(rows_of_value * rows_of_value))
        facts.prefetch(by_value, *overall)

        by_key = grouped(pairs, self.keys)
        rows = by_key.output(total(count))
        exceptions = rows - by_key.output(greatest(count))
        agreeing_pairs = by_key.output(total(count * (count - 1)))
        sums = {
            "keys": count_if(),
            "large_keys": count_if(rows >= LARGE_KEY),
            "rows": total(rows),
            "exceptions": total(exceptions),
            "squared_exceptions": total(exceptions * exceptions / rows),
            "agreeing": total(agreeing_pairs / (rows - 1)),
            "squared_rows": total(rows * rows),
        }
        totals = facts.totals(filtered(by_key, rows >= FEWEST_OF_KEY), *sums.values())
        found = {name: value or 0 for name, value in zip(sums, totals, strict=True)}
        all_rows, squares = facts.totals(by_value, *overall)
        chance = squares / all_rows**2 if all_rows else 1
        return Dependence(**found, chance=chance), int(all_rows or 0)

    def is_exception(self, noisy: bool) -> Expr:
        """Where the exceptions are not mere noise, only one that is far rarer than its key's usual value is suspect."""
        count = self.count.only(self.usable)
        usual = window(Expr("max", INTEGER, count), self.keys)
        rows = window(Expr("exact_sum", INTEGER, count), self.keys)
        if noisy:
            is_rare = count * 2 <= usual
        else:
            is_the_only_exception = count.eq(1) & (usual >= 4) & (rows - usual).eq(1)
            is_rare = (count * 20 <= usual) | is_the_only_exception
        is_suspect = is_rare & (usual * 2 >= rows) & (usual >= FEWEST_OF_KEY)
        return lookup(self.rows, self.values, count_if(), having=is_suspect).is_present()

    @property
    def _votes(self) -> Expr:
        """The count, where the value is one."""
        is_placeholder = self.last.matches(PLACEHOLDER).is_true() if self.column.is_text else FALSE
        return self.count.only(self.usable & ~is_placeholder)

    def margin(self) -> Expr:
        """For a row that is outvoted, the share of its key's votes that the commonest value has; else NULL.

        A row is outvoted if more rows of its key have some other value, or if it has none though many do.
        """
        most = window(Expr("max", INTEGER, self._votes), self.keys)
        votes = window(Expr("exact_sum", INTEGER, self._votes), self.keys)
        rows = window(Expr("exact_sum", INTEGER, self.count), self.keys)
        is_gap = self._votes.is_null() & (votes * 3 >= rows)
        is_suspect = ((self._votes < most).is_true() | is_gap) & (most >= 2)
        losers = grouped(filtered(self.rows, is_suspect), [*self.keys, self.last])
        return lookup(losers, self.values, greatest(most / votes))

    def usual_value(self) -> Expr:
        """Of the row's key, as text. NULL if two values tie."""
        most = window(Expr("max", INTEGER, self._votes), self.keys)
        winners = grouped(filtered(self.rows, self._votes.eq(most)), self.keys)
        is_alone = winners.output(count_if()).eq(1)
        return lookup(winners, self.values[:-1], least(as_text(self.column)), having=is_alone)
