"""A value on its way into a column. A cast rounds, cuts short and guesses without a word, so each is read back."""

from collections.abc import Mapping
from dataclasses import dataclass

from dq_ops.backends.plain_text import CLOCK, FALSE, MOMENT, NO_EXPONENT, NOT_FINITE, TRUE
from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.dialect import PostgreSql

TEXTS = ("text", "varchar", "bpchar")
FLOATS = ("float4", "float8")
NUMBERS = ("int2", "int4", "int8", "numeric", "money", *FLOATS)

NUMBER = f"{NO_EXPONENT}(e[+-]?[0-9]+)?|{NOT_FINITE}"
# Text that reads back in another spelling, such as 25.0 as 25.00, is changed unless it is listed here.
# By base type: the spellings that have one meaning, and a type that holds all of that meaning.
SPELLINGS = {
    **dict.fromkeys(NUMBERS, (NUMBER, "NUMERIC")),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), (MOMENT, "TIMESTAMPTZ")),
    "time": (CLOCK, "TIME"),
    "interval": (r"(?!.*[.][0-9]{7}).*[a-z:].*", "INTERVAL"),
    "bool": (f"{TRUE}|{FALSE}", "BOOLEAN"),
    "uuid": ("[0-9a-f-]{36}", "UUID"),
}
literal = PostgreSql().string


def printed(value: str, column: TableColumn) -> str:
    """As text that is compared byte by byte."""
    if column.base in TEXTS or column.base == "bool" or column.is_array:
        return f'(CAST({value} AS TEXT) COLLATE "C")'
    return PostgreSql.templates["read_other"].format(value)


def printed_row(values: Mapping[TableColumn, str]) -> str:
    """One text for several values, in which a NULL differs from any text."""
    texts = ", ".join(printed(value, column) for column, value in values.items())
    return f'(CAST(ROW({texts}) AS TEXT) COLLATE "C")'


@dataclass(frozen=True)
class Cast:
    value: str
    """The SQL for the value."""
    given: TableColumn
    wanted: TableColumn
    as_written: bool = False
    """Whether text must keep its spelling."""
    point_is_decimal: bool = True
    """Whether the check read 1.000 as one."""

    @property
    def is_needed(self) -> bool:
        return self.given.declared != self.wanted.declared

    @property
    def parses_text(self) -> bool:
        return self.given.base in TEXTS and self.wanted.base not in TEXTS

    @property
    def stored(self) -> str:
        value = self.value
        if self.given.base in FLOATS and self.wanted.base in NUMBERS and self.is_needed:
            # By its shortest text, since a direct cast to numeric keeps only 15 digits.
            brackets = "[]" if self.given.is_array else ""
            value = f"CAST({value} AS TEXT{brackets})"
            if self.wanted.base not in FLOATS:
                value = f"CAST({value} AS NUMERIC{brackets})"
        return f"CAST({value} AS {self.wanted.declared})"

    @property
    def is_changed(self) -> str:
        """A condition on each row. Its query fails if a value cannot be cast at all."""
        if self.given.is_array and self.wanted.is_array:
            pairs = f"SELECT unnest({self.value}) AS before, unnest({self.stored}) AS after"
            return f"EXISTS (SELECT FROM ({pairs}) items WHERE {self._differs('before', 'after')})"
        if self.given.is_array:
            back = f"CAST({self.stored} AS {self.given.unsized}[])"
            return f"{printed(self.value, self.given)} IS DISTINCT FROM {printed(back, self.given)}"
        if self.wanted.is_array:
            return f"{printed(self.value, self.given)} IS DISTINCT FROM {printed(self.stored, self.wanted)}"
        return self._differs(self.value, self.stored)

    def _differs(self, before: str, after: str) -> str:
        if self.given.base in TEXTS or self.given.base == "json":
            return self._text_differs(printed(before, self.given), after)
        if self.given.base in NUMBERS and self.wanted.base in NUMBERS:
            return f"{_as_number(before, self.given)} IS DISTINCT FROM {_as_number(after, self.wanted)}"
        back = f"CAST({after} AS {self.given.unsized})"
        return f"{printed(before, self.given)} IS DISTINCT FROM {printed(back, self.given)}"

    def _text_differs(self, text: str, after: str) -> str:
        same = f"{text} IS NOT DISTINCT FROM {printed(after, self.wanted)}"
        if not self.as_written:
            same = f"CASE WHEN {same} THEN true ELSE {self._means_the_same(text, after)} END"
        if self.wanted.base in NUMBERS and not self.point_is_decimal:
            same = f"{same} AND ({text} IS NULL OR strpos({text}, '.') = 0)"
        return f"({same}) IS NOT TRUE"

    def _means_the_same(self, text: str, after: str) -> str:
        if self.wanted.base == "jsonb":  # it keeps all but the earlier values of a repeated key
            return f"{_count_quotes(text)} = {_count_quotes(printed(after, self.wanted))}"
        if self.wanted.base not in SPELLINGS:
            return "false"
        pattern, widest = SPELLINGS[self.wanted.base]
        meaning = _as_number(after, self.wanted) if self.wanted.base in NUMBERS else f"CAST({after} AS {widest})"
        is_plain = f"{text} ~* {literal(f'^ *(?:{pattern}) *$')}"
        return f"({is_plain} AND CAST({text} AS {widest}) = {meaning})"


def _as_number(value: str, column: TableColumn) -> str:
    if column.base in FLOATS:
        value = f"CAST({value} AS TEXT)"
    return f"CAST({value} AS NUMERIC)"


def _count_quotes(json: str) -> str:
    all_else = literal(r'\\.|[^"\\]+')
    return f"length(regexp_replace({json}, {all_else}, '', 'g'))"
