"""Cells of a kind that a column never or seldom had, however few they are.

A share needs many rows to be off. Here the question is how many earlier batches had any such cell.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from dq_ops.learning.batch_summary import ColumnSummary
from dq_ops.learning.batch_tallies import (
    DATES,
    MOST_LISTED,
    NUMBERS,
    SENSITIVE_POWERS,
    SYMPTOMS,
    TRAITS,
    UNLIKELY_PAIRS,
)
from dq_ops.learning.deviations import FEWEST_BATCHES, ColumnInBatch, Comparison, percent, span
from dq_ops.learning.listed_values import MOST_PAIRED

SMALL_BATCH = 30
"""Counts in a larger batch are scaled down to so many rows, or a million rows would fail on one cell."""
FULL_WITNESS = 20
"""An earlier batch with fewer cells counts as a part of one."""
DAYS = {"0", *(f"+{power}" for power in range(5))}
"""The sizes of the numbers up to 31."""


class Sign(NamedTuple):
    family: str
    """The signs of a family are much the same news."""
    rarity: float
    """How seldom a sound column shows it for the first time, as the negative logarithm of a number of batches."""


DAMAGE = Sign("damage", 6.5)
OTHER_TYPE = Sign("damage", 5.5)
MISSING = Sign("missing", 5.5)
WRITING = Sign("writing", 2.5)
SECOND_FORMAT = Sign("writing", 5.0)
NEW_LENGTH = Sign("size", 1.5)
FAR_LENGTH = Sign("size", 4.0)
FAR_NUMBER = Sign("size", 1.5)
VERY_FAR_NUMBER = Sign("size", 2.5)
LARGE_NUMBER = Sign("size", 4.0)
HUGE_NUMBER = Sign("size", 6.0)
FIRST_NEGATIVE = Sign("size", 5.0)
FIRST_ZERO = Sign("size", 5.5)
FAR_YEAR = Sign("size", 6.0)
NEW_VALUE = Sign("value", 1.0)
TWIN = Sign("value", 6.0)
TWIN_AMONG_MANY = Sign("value", 3.0)


class Sighting(NamedTuple):
    family: str
    evidence: float
    """The negative logarithm of the chance that a sound batch has so many such cells."""
    description: str


IsOdd = Callable[[str, Collection[str], ColumnSummary], bool]
"""Of a new member of a tally, given the known members and the summary that it is in."""


def _always(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    return True


def _is_twin(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    return member in column.twins


def _is_finer(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    return all(int(member) > int(other) for other in known)


def _is_far(powers: int, member: str, known: Collection[str], column: ColumnSummary) -> bool:
    """So many powers of two from all that are known. Zero is near to everything, and another sign to nothing."""
    if member == "0":
        return False
    return all(abs(int(member[1:]) - int(other[1:])) >= powers for other in known if other[0] == member[0])


def _is_above(powers: int, member: str, known: Collection[str], column: ColumnSummary) -> bool:
    """So many powers of two above all that are known, whatever the sign. Zeros alone give no scale to go by."""
    sizes = [int(other[1:]) for other in known if other != "0"]
    if member == "0" or not sizes:
        return False
    return int(member[1:]) - max(sizes) >= powers


def _is_first_negative(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    return member[0] == "-" and not any(other[0] == "-" for other in known)


def _is_stray_zero(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    """Where all numbers were 4 or more, 0 is a default. A count that came near it may well reach it."""
    return member == "0" and all(other[0] == "+" and int(other[1:]) >= 2 for other in known)


def _is_far_year(member: str, known: Collection[str], column: ColumnSummary) -> bool:
    """Further from the known ones than they are from each other, and than a year or two that were skipped."""
    years = [int(year) for year in known]
    if not years:
        return False
    room = max(max(years) - min(years), 2)
    return not min(years) - room <= int(member) <= max(years) + room


def _scaled(cells: int, batch: ColumnInBatch) -> float:
    return cells * min(1, SMALL_BATCH / batch.rows)


def _log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


def _evidence(sign: Sign, cells: float, earlier: Sequence[float], witnesses: float) -> float:
    """How unlikely one such cell is, and then the rest. Odd cells come in runs, so each further one says less."""
    seen = [each for each in earlier if each]
    first = -math.log((len(seen) + math.exp(-sign.rarity)) / (witnesses + 1))
    if cells <= 1:
        return first + math.log(cells)
    # A beta-geometric tail: after each cell, a run goes on or ends about as often as the earlier ones did.
    went_on = 0.7 + sum(max(each - 1, 0) for each in seen)
    ended = 2 + len(seen)
    return first + _log_beta(went_on, ended) - _log_beta(went_on + cells - 1, ended)


@dataclass(frozen=True)
class Novelties:
    comparison: Comparison

    @property
    def _now(self) -> ColumnInBatch:
        return self.comparison.now

    @cached_property
    def _filled(self) -> list[ColumnInBatch]:
        return [batch for batch in self.comparison.past if batch.column.present]

    def _inspected(self, most_distinct: int) -> list[ColumnInBatch]:
        """The earlier batches that had all their values looked at. The others cannot say that they had none such."""
        return [
            batch
            for batch in self._filled
            if batch.column.stand_ins is not None and batch.column.distinct <= most_distinct
        ]

    def sightings(self) -> Iterator[Sighting]:
        yield from self._missing()
        if not self._now.column.present:
            return
        yield from self._damage()
        yield from self._writing()
        yield from self._sizes()
        yield from self._values()

    def _missing(self) -> Iterator[Sighting]:
        cells = self._now.rows - self._now.column.present
        if cells:
            earlier = [(batch.rows - batch.column.present, batch) for batch in self.comparison.past]
            yield from self._sighting(MISSING, "missing values", cells, earlier)

    def _damage(self) -> Iterator[Sighting]:
        for trait in (NUMBERS, DATES):
            yield from self._with(OTHER_TYPE, trait)
            yield from self._without(OTHER_TYPE, trait, f"values that are not {trait}")
        if self._now.column.kind != "number":
            for trait in SYMPTOMS:
                yield from self._with(DAMAGE, trait)
        inspected = self._inspected(MOST_LISTED)
        yield from self._counted(DAMAGE, "stand-ins for a value", lambda column: column.stand_ins or 0, inspected)
        yield from self._counted(DAMAGE, "values with a program's debris", lambda column: column.debris, inspected)
        yield from self._new(DAMAGE, "numbers with more decimals", "decimals", inspected, _is_finer)

    def _writing(self) -> Iterator[Sighting]:
        is_number = self._now.column.kind == "number"
        has_one_format = not is_number and len(self.comparison.batches_with("formats")) == 1
        yield from self._new(SECOND_FORMAT if has_one_format else WRITING, "new formats", "formats", self._filled)
        if is_number:
            return
        for trait in TRAITS:
            if trait not in SYMPTOMS and trait != UNLIKELY_PAIRS:
                yield from self._with(WRITING, trait)
                yield from self._without(WRITING, trait, trait.replace(" with ", " without "))

    def _sizes(self) -> Iterator[Sighting]:
        comparison = self.comparison
        yield from self._new(FAR_LENGTH, "values far longer or shorter", "lengths", self._filled, partial(_is_far, 2))
        if not comparison.numeric and not comparison.calendar:
            yield from self._new(NEW_LENGTH, "values of a new length", "lengths", self._filled)
        yield from self._new(FAR_YEAR, "dates of a distant year", "years", self._filled, _is_far_year)
        if "sizes" not in self._now.column.tallies:
            return
        yield from self._new(FIRST_NEGATIVE, "negative numbers", "sizes", self._filled, _is_first_negative)
        yield from self._new(FIRST_ZERO, "zeros", "sizes", self._filled, _is_stray_zero)
        if comparison.calendar and self._are_days():
            return
        # A column that was sensitive, or has become so, was counted in other steps.
        alike = [batch for batch in self._filled if ("values" not in batch.column.tallies) == comparison.sensitive]
        step = SENSITIVE_POWERS if comparison.sensitive else 1
        for sign, powers in ((FAR_NUMBER, 2), (VERY_FAR_NUMBER, 4)):
            yield from self._new(sign, "numbers of a new size", "sizes", alike, partial(_is_far, powers * step))
        # Sound numbers come near to zero far more often than they leap upwards.
        for sign, powers in ((LARGE_NUMBER, 3), (HUGE_NUMBER, 5)):
            yield from self._new(sign, "numbers of a new size", "sizes", alike, partial(_is_above, powers * step))

    def _are_days(self) -> bool:
        """Days and months start again, which is a leap in size."""
        return all(batch.column.tallies.get("sizes", {}).keys() <= DAYS for batch in (self._now, *self._filled))

    def _values(self) -> Iterator[Sighting]:
        comparison = self.comparison
        if comparison.calendar:
            return
        if not comparison.numeric:
            yield from self._new(NEW_VALUE, "new values", "values", self._filled)
            yield from self._new(NEW_VALUE, "new initials", "initials", self._filled)
        if self._now.column.twins:
            paired = self._inspected(MOST_PAIRED)
            # Among names or free text, two may well be alike.
            is_varied = comparison.usually(lambda column: column.distinct > 0.75 * column.present)
            yield from self._new(
                TWIN_AMONG_MANY if is_varied else TWIN, "new values that are nearly another", "values", paired, _is_twin
            )

    def _with(self, sign: Sign, trait: str) -> Iterator[Sighting]:
        return self._counted(sign, trait, lambda column: column.traits.get(trait, 0), self._filled)

    def _without(self, sign: Sign, trait: str, statistic: str) -> Iterator[Sighting]:
        return self._counted(sign, statistic, lambda column: column.present - column.traits.get(trait, 0), self._filled)

    def _counted(
        self, sign: Sign, statistic: str, count: Callable[[ColumnSummary], int], past: Sequence[ColumnInBatch]
    ) -> Iterator[Sighting]:
        cells = count(self._now.column)
        if cells:
            yield from self._sighting(sign, statistic, cells, [(count(batch.column), batch) for batch in past])

    def _new(
        self, sign: Sign, statistic: str, tally: str, past: Sequence[ColumnInBatch], is_odd: IsOdd = _always
    ) -> Iterator[Sighting]:
        """The cells in members of a tally that no earlier batch had, against how often a batch brought such."""

        def count(column: ColumnSummary, known: Collection[str]) -> int:
            counts = column.tallies.get(tally, {})
            return sum(counts[member] for member in counts if member not in known and is_odd(member, known, column))

        if tally not in self._now.column.tallies:
            return
        past = [batch for batch in past if batch.column.tallies.get(tally)]
        members = [batch.column.tallies[tally] for batch in past]
        cells = count(self._now.column, set().union(*members))
        if not cells or len(past) < FEWEST_BATCHES:
            return
        # What comes to stay was new once too, so the later batches are held against those before them. The first
        # ones have too few before them, and are held against all the others.
        half = len(past) // 2
        batches_with = Counter(chain.from_iterable(members))
        earlier = []
        before: set[str] = set()
        for place, (batch, own) in enumerate(zip(past, members, strict=True)):
            known = before
            if place < half:
                known = batches_with.keys() - {member for member in own if batches_with[member] == 1}
            unlisted = batch.column.present - sum(own.values()) if len(own) >= MOST_LISTED - 1 else 0
            earlier.append((count(batch.column, known) + unlisted, batch))
            before.update(own)
        yield from self._sighting(sign, statistic, cells, earlier)

    def _sighting(
        self, sign: Sign, statistic: str, cells: int, earlier: Sequence[tuple[int, ColumnInBatch]]
    ) -> Iterator[Sighting]:
        now = self._now
        is_usual = sum(count > 0 for count, _ in earlier) >= 0.6 * len(earlier)
        if is_usual or len(earlier) < FEWEST_BATCHES:
            return
        share = cells / now.rows
        if any(batch.waived and count / batch.rows >= share / 2 for count, batch in earlier):
            return
        witnesses = 0.0
        for _, batch in earlier:
            looked_at = batch.rows if sign is MISSING else batch.column.present
            witnesses += min(1, looked_at / FULL_WITNESS)
        counts = [_scaled(count, batch) for count, batch in earlier]
        evidence = _evidence(sign, _scaled(cells, now), counts, witnesses)
        usual = span([count / batch.rows for count, batch in earlier], percent)
        yield Sighting(sign.family, evidence, f"{statistic} {percent(share)}, usually {usual}")
