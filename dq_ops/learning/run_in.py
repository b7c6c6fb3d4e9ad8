"""Cells that have a neighbouring column's value run into their end, as `Fresno CA` has."""

import re
from collections.abc import Iterator

from dq_ops.learning.census import MOST, Census
from dq_ops.learning.stacking import substring
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.parsing import substitute
from dq_ops.sql.types import INTEGER

SEPARATORS = r"[ ,;|\t]"
LONGEST_CELL = 100
_separators = re.compile(f"{SEPARATORS}+")
_is_number = re.compile(PLAIN_NUMBER).fullmatch


def _splits(census: Census) -> Iterator[tuple[str, str, str]]:
    """Each value, with each way to part it into a start and an end."""
    for text in census.counts:
        if len(text) <= LONGEST_CELL:
            for found in _separators.finditer(text, 1):
                yield text, text[: found.start()], text[found.end() :]


def find_run_ins(census: Census, neighbour: Census | None) -> dict[str, str]:
    """The values that may end in one of the neighbour's, each with its start. None stands for a column of numbers.

    Names often end in a place or a kind, so the start must be a value too, unless the end is a number or a code.
    """
    found = {}
    for text, start, end in _splits(census):
        is_neighbours = _is_number(end) if neighbour is None else end in neighbour.counts
        if is_neighbours and (start in census.counts or end == end.upper()):
            found[text] = start
    return found if census.share(found) <= 1 - MOST else {}


def ends_after(starts: dict[str, str]) -> dict[str, str]:
    """For each value that `find_run_ins` gave, the part that belongs to the neighbour."""
    return {text: _separators.sub("", text[len(start) :], count=1) for text, start in starts.items()}


def start_before(text: Expr, neighbour: Expr) -> Expr:
    """In the engine, the text without the neighbour's value at its end; NULL if it does not end in that."""
    length = Expr("-", INTEGER, text.length(), neighbour.length())
    length = case((length > 0, length), otherwise=0).shared()  # PostgreSQL refuses a negative one
    start = Expr("substring", text.type, text, 1, length).shared()
    end = Expr("substring", text.type, text, Expr("+", INTEGER, length, 1), LONGEST_CELL)
    is_run_in = end.eq(neighbour) & substring(start, 2).matches(f"(?s).*{SEPARATORS}") & (neighbour.length() > 0)
    return substitute(start, f"{SEPARATORS}+$", "").only(is_run_in)
