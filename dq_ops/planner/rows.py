"""A few rows for each of many conditions, without a pass for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dq_ops.planner.compiler import Compiler
from dq_ops.sql.expr import Expr, any_of, case, lit
from dq_ops.sql.facts import Rows
from dq_ops.sql.operators import cast
from dq_ops.sql.relations import Exploded, Filtered, filtered, window
from dq_ops.sql.types import DOUBLE, INTEGER, Type, decode

Found = list[list[tuple[Any, ...]]]
Fetch = Callable[[str], list[tuple[Any, ...]]]
TIE_BREAKERS = 8
COMMON = 20  # how many times more rows than are wanted must meet a condition, for a few to be sought early
MARGIN = 3  # how many times more rows are then fetched than should be enough
MOST_FETCHED = 2000


def _values(needs: Sequence[Rows]) -> dict[Expr, int]:
    distinct = dict.fromkeys(value for need in needs for value in need.values)
    return {value: position for position, value in enumerate(distinct)}


def first_rows(
    needs: Sequence[Rows], compiler: Compiler, stream: Callable[[str], Iterable[Any] | None]
) -> Found | None:
    """Read from the start, and stop as soon as every need is met."""
    values = _values(needs)
    conditions = [need.condition for need in needs]
    batches = stream(compiler.select(filtered(needs[0].relation, any_of(conditions)), [*values, *conditions]))
    if batches is None:
        return None
    found: Found = [[] for _ in needs]
    unmet = dict(enumerate(needs))
    for batch in batches:
        for number, need in list(unmet.items()):
            flags = batch.column(len(values) + number)
            hits = [row for row, flag in enumerate(flags.to_pylist()) if flag] if flags.true_count else []
            for row in hits[: need.limit - len(found[number])]:
                found[number].append(tuple(decode(batch[values[v]][row].as_py(), v.type) for v in need.values))
            if len(found[number]) == need.limit:
                del unmet[number]
        if not unmet:
            break
    return found


def _shared_out(needs: Sequence[Rows], rows: Sequence[tuple[Any, ...]]) -> Found:
    """Each need's first rows, from rows that hold the values of all needs and then a flag for each."""
    values = _values(needs)
    found = []
    for flag, need in enumerate(needs, len(values)):
        hits = [row for row in rows if row[flag]][: need.limit]
        found.append([tuple(decode(row[values[value]], value.type) for value in need.values) for row in hits])
    return found


def early_rows(counts: Mapping[Rows, int], compiler: Compiler, fetch: Fetch) -> dict[Rows, list[tuple[Any, ...]]]:
    """Where many rows meet a condition, enough of them are likely to come early. It gives the needs that it met."""
    needs = [need for need, count in counts.items() if count >= COMMON * need.limit]
    if not needs:
        return {}
    share_read = MARGIN * max(need.limit / counts[need] for need in needs)
    expected = {need: share_read * counts[need] for need in needs}
    wanted = {need: need.condition for need in needs}
    if sum(expected.values()) > MOST_FETCHED:  # the commonest would crowd out the others, so only some are taken
        draw = Expr("draw", DOUBLE).shared()
        for need in needs:
            room = max(MOST_FETCHED / len(needs), MARGIN * need.limit)
            if expected[need] > room:
                wanted[need] &= draw < cast(lit(room / expected[need]), DOUBLE)
                expected[need] = room

    candidates = filtered(needs[0].relation, any_of(wanted.values()))
    sql = compiler.select(candidates, [*_values(needs), *(need.condition for need in needs)])
    limit = min(round(sum(expected.values())), MOST_FETCHED)
    found = _shared_out(needs, fetch(f"{sql} LIMIT {limit}"))
    return {need: rows for need, rows in zip(needs, found, strict=True) if len(rows) == need.limit}


def are_rare(needs: Sequence[Rows], counts: Mapping[Rows, int]) -> bool:
    """Whether so few rows meet these conditions that all of them may be fetched."""
    if any(need.rank is not None or need not in counts for need in needs):
        return False
    return sum(counts[need] for need in needs) <= MOST_FETCHED


def rare_rows(needs: Sequence[Rows], compiler: Compiler, fetch: Fetch) -> Found:
    """The rows that `top_rows` would give, by a query that is much quicker to plan and has no shuffle."""
    values = _values(needs)
    conditions = [need.condition for need in needs]
    is_wanted = any_of(conditions)
    columns = [*values, *conditions, is_wanted]
    sql = compiler.select(filtered(needs[0].relation, is_wanted), columns)
    # The first key is true in every row. It keeps a database from walking through the index of the second.
    order = [len(columns) - 1, *(values[value] for value in _tie_breakers(values))]
    keys = ", ".join(f"v{position} ASC NULLS LAST" for position in order)
    return _shared_out(needs, fetch(f"{sql} ORDER BY {keys} LIMIT {MOST_FETCHED}"))


def _tie_breakers(values: Iterable[Expr]) -> list[Expr]:
    return [value for value in values if not value.is_literal][:TIE_BREAKERS]


def top_rows(needs: Sequence[Rows], compiler: Compiler, fetch: Fetch) -> Found:
    """Give each row the numbers of the needs that it meets, and rank the rows of each number in the engine."""
    values = _values(needs)
    numbers = [lit(number).retyped(INTEGER).only(need.condition) for number, need in enumerate(needs)]
    number = Expr("element", INTEGER, Expr("array", Type("array", item=INTEGER), *numbers))
    candidates = filtered(needs[0].relation, any_of(need.condition for need in needs))
    ranks = [(number.eq(n), cast(need.rank, DOUBLE)) for n, need in enumerate(needs) if need.rank is not None]
    order = [(case(*ranks), True)] if ranks else []
    order += [(value, False) for value in _tie_breakers(values)]
    place = window(Expr("row_number", INTEGER), [number], order or [(number, False)])
    numbered = Filtered(Exploded(candidates, number), number >= 0)
    best = Filtered(numbered, place <= max(need.limit for need in needs))
    fetched = fetch(compiler.select(best, [*values, number, place]))
    found: Found = [[] for _ in needs]
    for *row, which, _ in sorted(fetched, key=lambda row: row[-1]):
        found[which].append(tuple(decode(row[values[value]], value.type) for value in needs[which].values))
    return [rows[: need.limit] for rows, need in zip(found, needs, strict=True)]
