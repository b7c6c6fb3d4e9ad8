"""A value of each row, and the ways to read it. All coercion lives here."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import TYPE_CHECKING

from dq_ops.model.errors import RuleError
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import Scalar, parse_number, parse_time, show
from dq_ops.sql import numerals, parsing, times
from dq_ops.sql.aggregates import count_if, is_extreme, least
from dq_ops.sql.expr import FALSE, Expr, any_of, case, coalesce, concat, lit, null, standing_for
from dq_ops.sql.kinds import aligned, inferred_kind
from dq_ops.sql.members import is_among
from dq_ops.sql.number_types import number_type
from dq_ops.sql.operators import cast, compare, is_finite
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.types import ANY_DECIMAL, BOOLEAN, DOUBLE, INTEGER, MOST_DIGITS, NULL, TEXT, Type, decimal

if TYPE_CHECKING:
    from dq_ops.sql.table import Table


@dataclass(frozen=True, eq=False)
class Subquery:
    """Where a column of a user's query comes from.

    In the query's own clauses an expression is written out again for each use, which for a long reading comes to
    megabytes of SQL. In the subquery that supplies the column, it is computed once.
    """

    outside: Expr
    """The column's value as the query sees it."""
    inside: Expr
    export: Callable[[Expr], Expr]
    """Adds a reading of `inside` to the subquery. It must be NULL for NULL, as an outer join makes it."""


@dataclass(frozen=True, eq=False)
class Column:
    """Each reading is NULL where the value is missing or cannot be read that way."""

    table: "Table"
    value: Expr
    """As stored, but NULL where missing."""
    name: str = "the value"
    written: Expr | None = None
    """As stored, with `missing_values` left in."""
    declared: ColumnType | None = None
    sensitive: bool = False
    fault: Expr = FALSE
    """Rows in which a calculation met an unreadable value or divided by zero."""
    origin: "Column | None" = None
    """In a derived relation, the table's column that this comes from."""
    subquery: Subquery | None = None

    @property
    def type(self) -> Type:
        return self.value.type

    @property
    def missing(self) -> Expr:
        return self.value.is_null()

    @property
    def is_text(self) -> bool:
        return self.type == TEXT

    def of(self, table: "Table") -> "Column":
        """The same column, as another rule sees the table."""
        return Column(table, self.value, self.name, self.written, self.declared, self.sensitive)

    def at(self, value: Expr) -> "Column":
        """This column's values where another relation holds them."""
        return replace(self, value=value, written=None, fault=FALSE, origin=self.origin or self)

    def _read_once(self, read: Callable[["Column"], Expr]) -> Expr:
        """A long reading, left to the subquery if this is still the value that it supplies."""
        if self.subquery is None or self.subquery.outside is not self.value:
            return read(self)
        inside = replace(self, value=self.subquery.inside, subquery=None)
        return self.subquery.export(read(inside))

    def unreadable(self, reading: Expr) -> Expr:
        if not self.is_text or reading is self.value:
            return FALSE
        return ~self.missing & reading.is_null()

    def _refuse(self, wanted: str) -> RuleError:
        if self.is_text and self.value.is_literal:
            return RuleError(f"{show(self.value.detail)} is not {wanted}")
        return RuleError(f"{self.name} holds {self.type.kind} values, which cannot be read as {wanted}")

    @property
    def text(self) -> Expr:
        value = self.value
        match self.type.kind:
            case "text":
                return value
            case "null":
                return null(TEXT)
            case "integer" | "decimal" | "boolean":
                return Expr("cast", TEXT, value)
            case "float":
                # pandas keeps integers as floats when one is missing, so 7.0 is written 7.
                whole = (abs(value) < 10**18) & (value % 1).eq(0)
                plain = (abs(value) >= 0.0001) & (abs(value) < 10**15)
                digits = Expr("cast", TEXT, cast(value, INTEGER))
                scientific = parsing.substitute(Expr("lower", TEXT, Expr("cast", TEXT, value)), r"\.0e|e\+", "e")
                scientific = parsing.replace(parsing.replace(scientific, "e-0", "e-"), "inity", "")
                return case((whole, digits), (plain, Expr("float_text", TEXT, value)), otherwise=scientific).shared()
            case "date":
                return Expr("date_text", TEXT, times.wall_clock(value, "UTC"))
            case "timestamp":
                return Expr("timestamp_text", TEXT, times.wall_clock(value, self.table.zone))
            case "array" | "struct" | "map":
                return Expr("to_json", TEXT, value)
        raise self._refuse("text")

    @property
    def key(self) -> Expr:
        """For grouping and joining: as written, but for the order of a struct's or a map's keys."""
        if self.type.has_keys:
            return Expr("sorted_json", TEXT, self.value)
        return self.text if self.type.nested else self.value

    def canonical(self) -> "Column":
        """With one spelling for each value of its declared type, so that 1 and 01 are one key."""
        if not self.is_text or self.kind == "text":
            return self
        typed = self.real if self.kind == "decimal" else self.as_kind(self.kind)
        return Column(self.table, coalesce(concat("=", Expr("cast", TEXT, typed)), concat(" ", self.value)))

    @property
    def shown(self) -> Expr:
        """For samples."""
        if self.type.nested:
            return self.text
        return self.value if self.written is None else self.written

    @property
    def length(self) -> Expr:
        return (self.value if self.type.kind == "array" else self.text).length()

    @property
    def number(self) -> Expr:
        """Exact, unless it is stored as a float, or is text in a column that needs too many digits."""
        return self._number(tight=False)

    @property
    def factor(self) -> Expr:
        """The number in no more digits than it needs, so that a product of several stays exact."""
        return self._number(tight=True)

    def _number(self, tight: bool) -> Expr:
        if self.type.numeric:
            return self.value
        if self.type in (BOOLEAN, NULL):
            return case((self.value, 1), (~self.value, 0))
        if self.is_text and self.value.is_literal and (number := parse_number(self.value.detail)) is not None:
            return lit(number)
        if not self.is_text or self.value.is_literal:
            raise self._refuse("a number")
        type, has_exponents = number_type(self.origin or self, tight)
        if not has_exponents:
            return self.known_as("number", parsing.read_number(self.plain_digits, type))
        return self.known_as("number", self._read_once(lambda column: column._with_exponents(type)))

    def _with_exponents(self, type: Type) -> Expr:
        digits = numerals.without_exponent(self.plain_digits) if type.exact else self.plain_digits
        return parsing.read_number(digits, type)

    def known_as(self, what: str, reading: Expr) -> Expr:
        """Say what this reading of the column is, for stored states."""
        return self.table.reading(reading, what, self.value, repr(self.declared))

    @property
    def plain_digits(self) -> Expr:
        """The text, with a decimal point and no marks for thousands."""
        source = (self.origin or self).table.schema
        digits = parsing.plain_notation(self.value, source.decimal, source.thousands)
        integral = self.declared is not None and self.declared.type == "integer"
        return digits.only(digits.matches(parsing.WHOLE_NUMBER)).shared() if integral else digits

    @property
    def real(self) -> Expr:
        """The number as a double, for statistics."""
        if not self.is_text or self.value.is_literal:
            return cast(self.number, DOUBLE)
        if self.subquery and self.origin and self.has_extremes:  # their spread reads the number dozens of times
            return self._read_once(lambda column: parsing.read_number(column.plain_digits, DOUBLE))
        return self.known_as("number", parsing.read_number(self.plain_digits, DOUBLE))

    @property
    def centred(self) -> Expr:
        """The double for measures of spread: less a constant, where doubles could not tell the values apart."""
        if self.type.kind == "float" or not self.table.guess({count_if(abs(self.real) >= 2**53): 0})[0]:
            return self.real
        if not self.number.type.exact:
            return self.real
        (lowest,) = self.table.totals(least(self.number))
        return cast(self.number - lowest, DOUBLE)

    @property
    def has_extremes(self) -> bool:
        """Whether some number may be so large or so small that a double cannot hold its square."""
        if not self.is_text and self.type not in (DOUBLE, ANY_DECIMAL):
            return False
        column = self.origin or self
        if not column.value.per_row:
            return True
        try:
            return bool(column.table.guess({count_if(is_extreme(column.real)): 0})[0])
        except RuleError:  # states of format 1 lack this count, and none holds the spread of huge numbers
            return False

    @property
    def boolean(self) -> Expr:
        if self.is_text:
            return parsing.read_boolean(self.value)
        if self.type.numeric:
            return case((self.value.eq(1), True), (self.value.eq(0), False))
        if self.type in (BOOLEAN, NULL):
            return self.value
        raise self._refuse("true or false")

    @property
    def _iso(self) -> Expr:
        format = self.declared.format if self.declared else None
        if not format:
            return self.text
        iso = parsing.to_iso(self.text, format)
        return coalesce(iso, self.text).shared() if (self.origin or self).table.is_ref else iso

    @property
    def moment(self) -> Expr:
        """A date or a timestamp as stored; text becomes an instant."""
        if self.type.dated:
            return self.value
        if self.is_text and self.value.is_literal and isinstance(parsed := parse_time(self.value.detail), date):
            return lit(parsed)
        if self.value.is_literal or not (self.is_text or (self.declared and self.declared.format)):
            raise self._refuse("a date or a timestamp")
        return self._read_once(Column._parsed_moment)

    def _parsed_moment(self) -> Expr:
        declared = self.declared or ColumnType(type="timestamp")
        if declared.type == "date":
            day = Expr("substring", TEXT, self._iso, 1, 10) if declared.format else self._iso
            return self.known_as("date", parsing.read_date(day))
        local = times.instant(parsing.read_wall_clock(self._iso), self.table.zone)
        with_offset = parsing.read_instant(self._iso.only(local.is_null()).shared())
        return self.known_as("instant", coalesce(local, with_offset).shared())

    @property
    def instant(self) -> Expr:
        return times.instant(self.moment, self.table.zone)

    @property
    def is_whole_day(self) -> Expr:
        """Whether the value is a date, with no time."""
        if self.moment.type.kind == "date" or not self.is_text:
            return lit(self.moment.type.kind == "date")
        return parsing.is_date(self._iso)

    @property
    def time_of_day(self) -> Expr:
        if self.type.kind == "time":
            return self.value
        if self.is_text and self.value.is_literal and isinstance(parsed := parse_time(self.value.detail), time):
            return lit(parsed)
        of_timestamp = times.time_of(self.moment, self.table.zone)
        return coalesce(parsing.read_time(self.value), of_timestamp).shared() if self.is_text else of_timestamp

    def reads_as(self, wanted: ColumnType) -> Expr:
        """Whether a value that is not missing is of this type."""
        column = replace(self, declared=wanted)
        kind = self.type.kind
        if wanted.format is None and self.declared and self.declared.type == wanted.type:
            column = self
        match wanted.type:
            case "integer" if self.is_text:
                return column.plain_digits.is_present()
            case "integer" if self.type.numeric:
                return (self.value % 1).eq(0).is_true()
            case "number" if self.is_text or self.type.numeric:
                return is_finite(column.real).is_true()
            case "boolean" if self.is_text or self.type.numeric or kind == "boolean":
                return self.boolean.is_present()
            case "date" if kind == "timestamp":
                return self.time_of_day.eq(time()).is_true()
            case "date" | "timestamp" if self.is_text or self.type.dated or (wanted.format and self.type.numeric):
                return column.moment.is_present()
            case "json":
                return parsing.is_json(self.value) if self.is_text else lit(self.type.nested)
        return lit(wanted.type == "text")

    @property
    def kind(self) -> str:
        """What the values are, as far as that is known without looking at them."""
        if self.is_text and self.value.is_literal:
            if (number := parse_number(self.value.detail)) is not None:
                return lit(number).type.kind
            return lit(parse_time(self.value.detail) or "").type.kind
        if self.declared and (self.is_text or self.declared.format):
            return {"number": "decimal", "json": "text"}.get(self.declared.type, self.declared.type)
        return self.type.kind

    @property
    def undeclared_text(self) -> bool:
        return self.is_text and not self.declared and not self.value.is_literal

    def as_kind(self, kind: str) -> Expr:
        match kind:
            case _ if self.type == NULL:
                return self.value
            case "integer" | "decimal" | "float":
                return self.number
            case "date" | "timestamp":
                return self.moment
            case "time":
                return self.time_of_day
            case "boolean":
                return self.boolean
        return self.key

    @property
    def ordered(self) -> Expr:
        """For sorting: text is read as numbers or as times when most of it is."""
        return self.as_kind(inferred_kind([self]) if self.undeclared_text else self.kind)

    def is_in(self, members: Iterable[Scalar | None], lenient: bool = False) -> Expr:
        """Text members match text as written; others match whatever reads as them."""
        by_kind: defaultdict[str, list[Scalar]] = defaultdict(list)
        written = self.kind if self.kind in ("date", "timestamp") else "text"
        for member in members:
            if member is None:
                continue
            if isinstance(member, str) and self.declared and self.declared.format:
                with suppress(ValueError):
                    member = datetime.strptime(member, self.declared.format)
            own = written if isinstance(member, str) else lit(member).type.kind
            by_kind[own if self.is_text else self.type.kind].append(member)
        return any_of(self._is_among(kind, some, lenient) for kind, some in by_kind.items())

    def _is_among(self, kind: str, members: list[Scalar], lenient: bool) -> Expr:
        reading = self.as_kind(kind)
        found = is_among(reading, members, self.table.zone, lenient)
        if self.is_rounded(reading):
            return numerals.is_among_as_written(self.plain_digits, found, [str(member) for member in members])
        return found

    def is_rounded(self, reading: Expr) -> bool:
        """Whether this is text that has to be read as doubles."""
        return self.is_text and not self.value.is_literal and reading.type == DOUBLE

    def against(self, reading: Expr, other: Expr) -> Expr:
        """The reading, for a join. Rather than be rounded, a number that the other's type cannot hold is NULL."""
        if not (self.is_rounded(reading) and other.type.exact and other.type != ANY_DECIMAL):
            return reading
        numeral = numerals.Numeral(self.plain_digits.only(reading.is_present()).shared())
        return standing_for(reading, parsing.read_number(numeral.written_out, decimal(MOST_DIGITS, other.type.scale)))

    def _exact_text(self, reading: Expr) -> Expr | None:
        """All the digits of the number. A stored float has no more than its reading."""
        if reading.is_literal:
            return None if reading.detail is None else lit(str(reading.detail))
        if self.is_text:
            return self.plain_digits
        return Expr("cast", TEXT, reading) if reading.type.exact else None

    def _compare_readings(self, ours: Expr, op: Comparison, other: "Column", theirs: Expr) -> Expr:
        if self.is_rounded(ours) or other.is_rounded(theirs):
            our_text = self._exact_text(ours)
            their_text = other._exact_text(theirs)
            if our_text is not None and their_text is not None:
                return numerals.compare_as_written((ours, theirs), op, (our_text, their_text))
        return compare(ours, op, theirs)

    def compare(self, op: Comparison, other: "Column | Scalar") -> Expr:
        """NULL if either side is missing or unreadable."""
        other = other if isinstance(other, Column) else Column(self.table, lit(other))
        left, right = aligned([self, other], ordering=op not in ("=", "!="))
        if not (self.undeclared_text and other.undeclared_text and left.type == TEXT):
            return self._compare_readings(left, op, other, right)
        if op not in ("=", "!="):
            return coalesce(self._compare_readings(self.real, op, other, other.real), compare(left, op, right))
        # 10.5 and 10.50 are one number, but 0501 is a code.
        same = case((left.eq(right), True), otherwise=coalesce(self._bare.eq(other._bare), left.eq(right)))
        return same if op == "=" else ~same

    @property
    def _bare(self) -> Expr:
        """A plain number without its trailing zeros."""
        digits = self.plain_digits
        fraction = digits.matches(r"-?(?:0|[1-9]\d*)\.\d+")
        whole = digits.matches(r"-?(?:0|[1-9]\d*)")
        return case((fraction, parsing.substitute(digits, r"\.?0*$", "")), (whole, digits))
