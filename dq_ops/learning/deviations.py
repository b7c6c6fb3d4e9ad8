"""The statistics in which a column's summary is unlike its earlier ones.

Nearly all are shares of rows. A share is off if neither chance nor its usual swings between batches explain it.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from dq_ops.learning.batch_summary import ColumnSummary
from dq_ops.learning.batch_tallies import DATES, NUMBERS, SENSITIVE_POWERS, SYMPTOMS, TRAITS

# In standard deviations. How values are written seldom changes by itself, while what they say does.
FORM, CONTENT = 4.5, 9.0
NEARLY = 0.75  # a waived batch that comes this near a limit marks a change that was accepted
LEAST_CHANGE = 0.03
UNHEARD_OF = 0.8  # of the limit, for what no earlier batch had at all
CLOSED = 0.25  # one-off values a batch, below which a column has a fixed list of values
FEWEST_BATCHES = 4
CALENDAR = {"year", "yr", "quarter", "month", "week", "weekday", "day", "date", "dow"}


class ColumnInBatch(NamedTuple):
    column: ColumnSummary
    rows: int
    waived: bool = False


class Share(NamedTuple):
    hits: float
    of: float

    @property
    def value(self) -> float:
        return self.hits / self.of

    def surprise(self, other: "Share") -> float:
        """The root of the G statistic, which stays true to few rows and to shares near nothing."""
        pooled = (self.hits + other.hits) / (self.of + other.of)
        seen_and_due = [(each.hits, each.of * pooled) for each in (self, other)]
        seen_and_due += [(each.of - each.hits, each.of * (1 - pooled)) for each in (self, other)]
        statistic = 2 * sum(seen * math.log(seen / due) for seen, due in seen_and_due if seen > 0)
        return math.sqrt(max(statistic, 0))


Counting = Callable[[ColumnInBatch], tuple[float, float]]
"""The rows that count, and of how many. A batch in which that is none has no say."""


def _pooled(shares: Sequence[Share]) -> Share:
    return Share(sum(share.hits for share in shares), sum(share.of for share in shares))


def _dispersion(shares: Sequence[Share]) -> float:
    """How much they vary, where chance alone gives about 1."""
    pool = _pooled(shares)
    others = [(each, Share(pool.hits - each.hits, pool.of - each.of)) for each in shares if each.of < pool.of]
    return sum(each.surprise(rest) ** 2 for each, rest in others) / len(shares)


@dataclass(frozen=True)
class Deviation:
    excess: float
    """Above 1, the statistic is off."""
    statistic: str
    observed: str
    usual: str

    def __str__(self) -> str:
        return f"{self.statistic} {self.observed}, usually {self.usual}"


def span(values: Sequence[float], show: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def _caution(batches: int) -> float:
    """Few batches understate how much a statistic swings."""
    return 1 + 4 / batches


def _edge_of(size: str) -> float:
    """The end of a power of two that is nearer to zero."""
    return 0 if size == "0" else math.copysign(2.0 ** min(int(size[1:]), 1023), float(f"{size[0]}1"))


@dataclass(frozen=True)
class Comparison:
    """One column in this batch and in the earlier ones, the oldest first."""

    name: str
    now: ColumnInBatch
    past: Sequence[ColumnInBatch]
    sensitive: bool

    @cached_property
    def filled(self) -> list[ColumnSummary]:
        """The column in the earlier batches in which it had values."""
        return [batch.column for batch in self.past if batch.column.present]

    def deviations(self) -> list[Deviation]:
        """The worst of each family of statistics, if it is off; the worst of all first."""
        families = [self._completeness()]
        if self.now.column.present and self.filled:
            families += [self._traits(), self._novelty("formats"), self._distinctness(), self._numbers()]
            families += [self._tails("sizes"), self._tails("lengths"), self._values()]
        worst = [max(family, key=lambda each: each.excess, default=None) for family in families]
        return sorted((each for each in worst if each and each.excess > 1), key=lambda each: -each.excess)

    def usually(self, test: Callable[[ColumnSummary], bool]) -> bool:
        return 2 * sum(map(test, self.filled)) > len(self.filled)

    @cached_property
    def numeric(self) -> bool:
        return self.usually(lambda column: column.mostly(NUMBERS))

    @cached_property
    def calendar(self) -> bool:
        """Dates, their parts, and a changing number that labels the whole batch."""
        words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", self.name)}
        named = bool(words & CALENDAR) and self.usually(lambda column: column.distinct <= 31)
        return self._is_label or named or self.usually(lambda column: column.mostly(DATES))

    @property
    def _is_label(self) -> bool:
        """A number that stays the same for many rows and then gives way to the next, perhaps within a batch."""
        if not self.numeric or self.now.column.distinct > 2 or not self.usually(lambda column: column.distinct == 1):
            return False
        sole = {key for column in self.filled if column.distinct == 1 for key in column.tallies.get("values", {})}
        return len(sole) > 1

    @cached_property
    def _counts_up(self) -> bool:
        """Like an id, it moves on by more than its own spread from batch to batch."""
        levels = [(column.level, column.spread or 0) for column in self.filled if column.level is not None]
        steps = [after - before for (before, spread), (after, _) in pairwise(levels) if abs(after - before) > spread]
        rises = sum(step > 0 for step in steps)
        falls = sum(step < 0 for step in steps)
        return max(rises, falls) > 0.8 * max(len(levels) - 1, 1)

    @cached_property
    def _frequent(self) -> list[Counting]:
        """The share of each value that was frequent of late."""
        if self.calendar:
            return []
        keys = set()
        for column in self.filled[-FEWEST_BATCHES:]:
            keys |= {key for key, count in column.tallies.get("values", {}).items() if count >= column.present / 20}
        return [partial(_with_value, key) for key in sorted(keys)]

    @cached_property
    def _clumping(self) -> float:
        """Where rows come in runs of one value, as the lines of an order do, several rows are one piece of evidence."""
        dispersions = []
        for count_rows in self._frequent:
            dispersions.append(_dispersion([share for share, _ in self._past_shares(count_rows)]))
        return statistics.median(dispersions or [1])

    def _past_shares(self, count_rows: Counting) -> list[tuple[Share, bool]]:
        """Of the earlier batches that have a say, each with whether it was waived."""
        shares = [(Share(*count_rows(batch)), batch.waived) for batch in self.past]
        return [(share, waived) for share, waived in shares if share.of]

    @cached_property
    def _members(self) -> defaultdict[str, Counter[str]]:
        """Of each tally, how many earlier batches had each member."""
        members: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for column in self.filled:
            for tally, counts in column.tallies.items():
                members[tally].update(counts.keys())
        return members

    def batches_with(self, tally: str) -> Counter[str]:
        return self._members[tally]

    def _closed(self, tally: str) -> bool:
        """Whether the members are a fixed list, going by how few of them came in just one batch."""
        return sum(count == 1 for count in self.batches_with(tally).values()) < CLOSED * len(self.filled)

    def _share(
        self, statistic: str, limit: float, count_rows: Counting, rising: bool = False, clumps: bool = False
    ) -> Iterator[Deviation]:
        """How far one share is off. With `rising` only a rise counts; with `clumps`, rows may come in runs."""
        now = Share(*count_rows(self.now))
        if not now.of or (rising and not now.hits) or self._is_within_range(now, count_rows, rising):
            return
        past = self._past_shares(count_rows)
        if len(past) < min(FEWEST_BATCHES, len(self.past)):
            return
        values = [share.value for share, _ in past]
        usual = [share for share, waived in past if not waived] or [share for share, _ in past]
        pool = _pooled(usual)
        if limit == FORM:
            limit *= self._allowance_for_runs(usual)
        least_variance = math.sqrt(self._clumping) if clumps else 1
        variance = max(_dispersion(usual) * _caution(len(usual)) ** 2, least_variance)
        # What chance does not explain does not shrink with more rows, so it weighs more in a larger batch.
        limit *= math.sqrt(1 + max(variance - 1, 0) * max(now.of * len(usual) / pool.of, 0.5))
        if pool.hits == 0 and not clumps:
            limit *= UNHEARD_OF
        accepted = [share for share, waived in past if waived and share.surprise(pool) > limit * NEARLY]
        surprise = min(now.surprise(other) for other in [pool, *accepted])
        yield Deviation(surprise / limit, statistic, percent(now.value), span(values, percent))

    def _allowance_for_runs(self, usual: Sequence[Share]) -> float:
        """In a small batch one run of rows is a large share. What seldom occurs is left more to `Novelties`."""
        is_seldom = 4 * sum(share.hits > 0 for share in usual) <= len(usual)
        allowance = 1 if is_seldom else 0.2
        return 1 + allowance * min(1, 20 / self.now.rows) ** 2

    def _is_within_range(self, now: Share, count_rows: Counting, rising: bool) -> bool:
        """Whether earlier shares lie on both sides of this one. Mostly the last few batches settle that."""
        value = now.value
        has_lower = rising
        has_higher = False
        for batch in reversed(self.past):
            hits, of = count_rows(batch)
            if of:
                has_lower = has_lower or hits / of - LEAST_CHANGE <= value
                has_higher = has_higher or hits / of + LEAST_CHANGE >= value
            if has_lower and has_higher:
                return True
        return False

    def _completeness(self) -> Iterator[Deviation]:
        return self._share("missing values", FORM, lambda batch: (batch.rows - batch.column.present, batch.rows))

    def _traits(self) -> Iterator[Deviation]:
        def count_rows(trait: str, batch: ColumnInBatch) -> tuple[float, float]:
            return batch.column.traits.get(trait, 0), batch.column.present

        varied = not (self.calendar or self._closed("values"))
        traits = [NUMBERS, DATES]
        if self.now.column.kind != "number":
            traits += TRAITS
        for trait in traits:
            yield from self._share(trait, FORM, partial(count_rows, trait), clumps=varied and trait not in SYMPTOMS)

    def _distinctness(self) -> Iterator[Deviation]:
        def distinct(batch: ColumnInBatch) -> tuple[float, float]:
            comparable = 0.5 <= batch.column.present / self.now.column.present <= 2  # more rows repeat more
            return batch.column.distinct, batch.column.present if comparable else 0

        yield from self._share("distinct values", FORM, distinct)
        if not self.calendar:
            yield from self._share("the commonest value", CONTENT, lambda b: (b.column.commonest, b.column.present))

    def _novelty(self, tally: str) -> Iterator[Deviation]:
        """Each batch is held against all the other earlier ones, which tells how much is new as a rule."""
        batches_with = self.batches_with(tally)

        def new(batch: ColumnInBatch) -> list[int]:
            own = 0 if batch is self.now else 1
            return [count for key, count in batch.column.tallies.get(tally, {}).items() if batches_with[key] == own]

        def listed(batch: ColumnInBatch) -> int:
            return sum(batch.column.tallies.get(tally, {}).values())

        def commonest(batch: ColumnInBatch) -> tuple[float, float]:
            return max(new(batch), default=0), batch.column.present if listed(batch) else 0

        closed = self._closed("values")
        judged = partial(self._share, limit=FORM, rising=True, clumps=not (self.calendar or closed))
        yield from judged(f"the commonest of the new {tally}", count_rows=commonest)
        if tally != "values" or closed or not self.numeric:  # measurements drift into new values
            yield from judged(f"new {tally}", count_rows=lambda batch: (sum(new(batch)), listed(batch)))

    def _values(self) -> Iterator[Deviation]:
        if self.calendar:
            return
        yield from self._novelty("values")
        if not self.numeric:
            yield from self._novelty("initials")
        for count_rows in self._frequent:
            yield from self._share("one frequent value", CONTENT, count_rows, clumps=True)

    def _tails(self, tally: str) -> Iterator[Deviation]:
        """The share of values beyond each power of two."""
        known = {_edge_of(key) for key in self.batches_with(tally)}
        if not known or self.numeric != (tally == "sizes"):
            return
        places = {key: _edge_of(key) for key in (*self.batches_with(tally), *self.now.column.tallies.get(tally, {}))}
        noun = "numbers" if tally == "sizes" else "lengths"
        moves = self.calendar or self._counts_up
        step = 2**SENSITIVE_POWERS if self.sensitive else 2

        def beyond(sign: int, edge: float, batch: ColumnInBatch) -> tuple[float, float]:
            """Earlier batches count from one power nearer, since the least drift can cross a power."""
            start = edge if batch is self.now else min(edge * step, edge / step)
            counts = batch.column.tallies.get(tally, {})
            rows = sum(count for key, count in counts.items() if sign * places[key] >= start)
            return rows, batch.column.present if counts else 0

        for sign, word in ((1, "large"), (-1, "small")):
            end = max(sign * place for place in known)
            if moves:  # it may well reach the next powers, and a day or a month starts again
                end = max(end * 2, 32) if sign > 0 else max(end, 0)
            for edge in sorted({sign * _edge_of(key) for key in self.now.column.tallies.get(tally, {})}):
                if edge > max(end * step, end / step):
                    yield from self._share(f"very {word} {noun}", FORM, partial(beyond, sign, edge), rising=True)
                elif not moves:
                    yield from self._share(f"{word} {noun}", CONTENT, partial(beyond, sign, edge), rising=True)

    def _numbers(self) -> Iterator[Deviation]:
        if self.numeric and not self.calendar and not self._counts_up:
            yield from self._average("typical number", lambda column: column.level, _from_logarithm)
            yield from self._average("relative spread", lambda column: column.spread, float)

    def _average(
        self, statistic: str, figure: Callable[[ColumnSummary], float | None], unscaled: Callable[[float], float]
    ) -> Iterator[Deviation]:
        now = figure(self.now.column)
        figures = [(figure(batch.column), batch.waived) for batch in self.past]
        past = [(value, waived) for value, waived in figures if value is not None]
        usual = [value for value, waived in past if not waived]
        if now is None or len(usual) < FEWEST_BATCHES:
            return
        spread = statistics.fmean(column.spread for column in self.filled if column.spread is not None)
        chance = 1.25 * spread * math.sqrt(1 / self.now.column.present + 0.001) + 1e-9
        swing = math.hypot(statistics.stdev(usual) * _caution(len(usual)), chance)
        accepted = [statistics.fmean(usual), *(value for value, waived in past if waived)]
        gap = min(abs(now - other) for other in accepted)

        def show(value: float) -> str:
            return f"{unscaled(value):,.4g}"

        yield Deviation(gap / swing / CONTENT, statistic, show(now), span([value for value, _ in past], show))


def _from_logarithm(level: float) -> float:
    return math.copysign(math.expm1(abs(level)), level)


def _with_value(key: str, batch: ColumnInBatch) -> tuple[float, float]:
    counts = batch.column.tallies.get("values")
    if not counts:
        return 0, 0
    return counts.get(key, 0), batch.column.present
