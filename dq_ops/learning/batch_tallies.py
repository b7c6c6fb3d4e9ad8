"""The counts behind a batch's summary, in one pass however many columns there are.

The cells are stacked into one column and counted. So a statistic is written once, and reads each distinct value once.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dq_ops.learning.formats import format_in_engine
from dq_ops.learning.stacking import TAG, as_text, each_of, substring
from dq_ops.sql.aggregates import count_if, greatest, total, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, concat
from dq_ops.sql.kinds import LOOKS
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.parsing import replace
from dq_ops.sql.relations import Relation, filtered, grouped, stacked, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, Type

MOST_LISTED = 64
LONGEST_LISTED = 200
SENSITIVE_POWERS = 4  # of two, counted as one
SYMPTOMS = {
    "blank or placeholder values": r"(?i)^\W*(?:n/?a|nan|null|nil|none|unknown|missing|undefined|tbd)?\W*$",
    "values with outer spaces": r"^\s|\s$",
    "values with garbled characters": r"[\xc2\xc3\xe2][\x80-\xbf\u0152-\u2122]|[\x01-\x08\x80-\x9f\ufffd]|\w\?+\w",
}
UNLIKELY_PAIRS = "values with unlikely letter pairs"
TRAITS = SYMPTOMS | {
    "values with spaces": r"\s",
    "values with digits": r"\d",
    "values with capitals": "[A-Z]",
    "values with small letters": "[a-z]",
    "values with punctuation": r"[!-/:-@\[-`{-~]",
    "values with characters outside ASCII": r"[^\x00-\x7f]",
    UNLIKELY_PAIRS: (
        r"(?:^| )[A-Za-z]*(?:q[a-tv-z]|j[b-df-hj-np-tv-z]|[cfghkmpqvwxz][jqxz]|[fhkpqwx]v|v[bcfghkmpqtw]"
        r"|[fjkvwx]g|[cfgjqx][bw]|[bcdfgjkmpqvwxz]{3})"
    ),
}
NUMBERS, DATES = "numbers", "dates"
EVERY_TRAIT = (*TRAITS, NUMBERS, DATES)
TALLIES = {name[0]: name for name in ("values", "initials", "formats", "sizes", "lengths")}
"""By the letter that marks their members in the engine."""
BY_VALUE = "v"
BY_TRAITS = "t"
"""Marks a member that says which traits a value has, with a 1 or a 0 for each. All of these are fetched."""


class Member(NamedTuple):
    """Of a tally: the cells of one column that have something in common."""

    key: str
    """The column's tag, the tally's letter, and what they have in common."""
    rows: int
    distinct: int
    commonest: int
    levels: float | None
    distances: float | None
    """Two sums over the numbers, on the logarithmic scale: of themselves, and of how far each is from the mean."""


def members_of(table: Table, columns: Sequence[Column]) -> list[list[Member]]:
    """For each column, the commonest members of each tally."""
    tagged = {_tag(number, column): column for number, column in enumerate(columns)}
    members: dict[str, list[Member]] = {tag: [] for tag in tagged}
    for member in _members(table, tagged):
        members[member.key[:TAG]].append(member)
    return list(members.values())


def _tag(number: int, column: Column) -> str:
    """It says which column, and whether that is sensitive or open."""
    return f"{'s' if column.sensitive else 'o'}{number:0{TAG - 1}}"


def _power_of_two(size: Expr, step: Expr | int = 1) -> Expr:
    """Rounded down to a multiple of the step, as text."""
    steps = Expr("float_floor", DOUBLE, ln(size) / math.log(2) / step + 1e-9)
    return Expr("cast", TEXT, cast(steps * step, INTEGER))


def _is_open(tag: Expr) -> Expr:
    return substring(tag, 1, 1).eq("o")


def _shape(text: Expr) -> Expr:
    """With 9 for every digit. It has the text's traits, format and length."""
    for digit in "012345678":
        text = replace(text, digit, "9")
    return text


class _Values:
    """In the engine, a row for each distinct value of each column."""

    def __init__(self, table: Table, columns: Mapping[str, Column]) -> None:
        cell = each_of([concat(tag, as_text(column)) for tag, column in columns.items()])
        counted = grouped(table.selected_rows, [cell])
        tagged = counted.output(cell)
        self.rows: Relation = filtered(counted, tagged.is_present())
        self.count = counted.output(count_if())
        self.tag = substring(tagged, 1, TAG).shared()
        self.text = substring(tagged, TAG + 1).shared()
        self.number = Column(table, self.text).real
        self.is_open = _is_open(self.tag)

    def level_and_distance(self) -> tuple[Expr, Expr]:
        """What a value adds to each of the two sums."""
        size = ln(abs(self.number) + 1)
        level = case((self.number < 0, -size), otherwise=size).only(self.is_open).shared()
        weight = cast(self.count, DOUBLE)

        def column_total(term: Expr) -> Expr:
            return window(Expr("float_sum", DOUBLE, term), [self.tag])

        mean = column_total(level * weight) / column_total(weight.only(self.number.is_present()))
        return level * weight, abs(level - mean) * weight

    def size(self) -> Expr:
        """Every number has one."""
        number = self.number
        power = _power_of_two(abs(number), case((self.is_open, 1), otherwise=SENSITIVE_POWERS))
        return case((number > 0, concat("+", power)), (number < 0, concat("-", power)), (number.eq(0), "0"))

    def if_common(self) -> Expr:
        """The value, if it may be among those listed. Long ones are cut, and so may add up to a common one."""
        is_long = (self.text.length() >= LONGEST_LISTED).shared()
        rank = window(Expr("row_number", INTEGER), [self.tag, is_long], [(self.count, True), (self.text, False)])
        return substring(self.text, 1, LONGEST_LISTED).only(self.is_open & (is_long | (rank <= MOST_LISTED)))


class _Lookalikes:
    """A row for each set of values that are in the same members. A million numbers make some hundreds."""

    def __init__(self, values: _Values) -> None:
        initial = substring(values.text, 1, 1)
        keys = [values.tag, _shape(values.text), initial, values.size(), values.if_common()]
        self.rows = grouped(values.rows, keys)
        self.tag, self.shape, self.initial, self.size, self.value = self.rows.key_outputs
        sums = map(total, values.level_and_distance())
        figures = [total_count(values.count), count_if(), greatest(values.count), *sums]
        self.figures = [self.rows.output(figure) for figure in figures]
        """As in a member."""

    def _traits(self) -> Expr:
        traits = {name: self.shape.matches(pattern, whole=False) for name, pattern in TRAITS.items()}
        traits[NUMBERS] = self.size.is_present()
        traits[DATES] = self.shape.matches(LOOKS["date"])
        return concat(*(case((traits[name], "1"), otherwise="0") for name in EVERY_TRAIT))

    def keys(self) -> Expr:
        """An array of the members that they belong to. Sensitive values are never fetched."""
        is_open = _is_open(self.tag)
        tallies = {
            "values": self.value,
            "initials": self.initial.only(is_open),
            "formats": format_in_engine(self.shape).only(is_open),
            "sizes": self.size,
            "lengths": concat("+", _power_of_two(self.shape.length())).only(is_open),
        }
        keys = [concat(self.tag, letter, tallies[name]) for letter, name in TALLIES.items()]
        return Expr("array", Type("array", item=TEXT), *keys, concat(self.tag, BY_TRAITS, self._traits()))


def _members(table: Table, columns: Mapping[str, Column]) -> list[Member]:
    """In order. The lookalikes are stacked, with a row for each of their members."""
    lookalikes = _Lookalikes(_Values(table, columns))
    memberships = stacked((lookalikes.rows, [lookalikes.keys(), *lookalikes.figures]))
    keys, count, distinct, commonest, *sums = memberships.slots
    member = Expr("element", TEXT, keys)
    members = grouped(memberships, [member])
    figures = [member, total_count(count), total_count(distinct), greatest(commonest), *map(total, sums)]
    wanted = [members.output(figure) for figure in figures]
    key, rows = wanted[:2]
    rank = window(Expr("row_number", INTEGER), [substring(key, 1, TAG + 1)], [(rows, True), (key, False)])
    is_listed = key.is_present() & ((rank <= MOST_LISTED) | substring(key, TAG + 1, 1).eq(BY_TRAITS))
    most = len(columns) * (len(TALLIES) * MOST_LISTED + 2 ** len(EVERY_TRAIT))
    return sorted(Member(*row) for row in table.facts.rows(members, is_listed, wanted, most))
