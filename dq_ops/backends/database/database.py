"""What is asked of a database, as any DB-API connection can answer it. A subclass says what one kind does better."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce
from operator import iadd
from typing import Any

from dq_ops.backends.arrow import Array
from dq_ops.backends.database.errors import by_standard_codes
from dq_ops.backends.database.relation import VALUE, Column, Relation
from dq_ops.backends.database.values import any_array
from dq_ops.backends.table_names import name_parts
from dq_ops.model.errors import DataError, DqError

CELLS_AT_ONCE = 20_000  # so that the driver's Python objects stay in the processor's cache
FEWEST_ROWS = 100
PLACEHOLDERS = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%s",
    "numeric": ":{}",
    "named": ":{}",
    "numeric_dollar": "${}",
}


class Database:
    quotes = ('"', '"')
    time_margin = timedelta(days=1)
    """Added around a bound on a timestamp, since an unknown driver may round it, or drop its zone."""
    has_limit = False
    """Whether it takes LIMIT and OFFSET."""

    def __init__(self, connection: Any, kind: str, timeout: timedelta | None) -> None:
        self.connection = connection
        self.kind = kind
        self.timeout = timeout
        self.is_interrupted = False
        """Whether a signal or a lost connection stopped the driver, perhaps in mid-reply. Nothing more is then sent."""

    # The connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Around all that a run reads: one snapshot, read-only. It leaves the connection as it was."""
        yield

    @property
    def paramstyle(self) -> str:
        module = type(self.connection).__module__
        while module and not hasattr(sys.modules.get(module), "paramstyle"):
            module = module.rpartition(".")[0]
        return str(sys.modules[module].paramstyle) if module else "qmark"

    @property
    def is_lost(self) -> bool:
        """Whether the driver knows that the connection has gone."""
        return False

    def abandon(self, cursor: Any) -> None:
        """In place of closing it, once the driver was interrupted."""

    def new_cursor(self) -> Any:
        return self.connection.cursor()

    def execute(self, sql: str, values: Sequence[Any]) -> Any:
        cursor = self.new_cursor()
        if values:
            cursor.execute(sql, tuple(values))
        else:
            cursor.execute(sql)
        return cursor

    def translated(self, error: Exception) -> DqError:
        return by_standard_codes(error, self.kind)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (DqError, GeneratorExit, MemoryError):
            raise
        except Exception as error:  # drivers have no base class in common
            self.is_interrupted |= self.is_lost
            raise self.translated(error) from None
        except BaseException:
            self.is_interrupted = True
            raise

    @contextmanager
    def result(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        """A cursor. Each VALUE in the SQL is bound to the next of the values."""
        with self.errors():
            cursor = self.execute(self.with_placeholders(sql) if values else sql, values)
        try:
            with self.errors():
                yield cursor
        finally:
            if self.is_interrupted:
                self.abandon(cursor)
            else:
                with suppress(Exception):
                    cursor.close()

    def with_placeholders(self, sql: str) -> str:
        placeholder = PLACEHOLDERS[self.paramstyle]
        if placeholder == "%s":
            sql = sql.replace("%", "%%")
        numbers = iter(range(1, len(sql) + 1))
        return re.sub(VALUE, lambda _: placeholder.format(next(numbers)), sql)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self.result(sql, values) as cursor:
            return list(cursor.fetchall()) if cursor.description else []

    def undo(self, sql: str, values: Sequence[Any] = ()) -> None:
        """A statement that tidies up. If the connection is gone, an earlier error says so."""
        if not self.is_interrupted:
            with suppress(DqError):
                self.rows(sql, values)

    # Names and types

    def quoted(self, name: str) -> str:
        opening, closing = self.quotes
        return opening + name.replace(closing, closing * 2) + closing

    def table(self, name: str) -> Relation:
        parts = name_parts(name, most=3)
        is_plain = [re.fullmatch(r"[A-Za-z_]\w*", part) and f'"{part}"' not in name for part in parts]
        sql = ".".join(part if plain else self.quoted(part) for part, plain in zip(parts, is_plain, strict=True))
        return Relation(sql, self.columns_of(sql), dataset=".".join(parts))

    def columns_of(self, rows: str, values: Sequence[Any] = ()) -> list[Column]:
        with self.result(f"SELECT * FROM {rows} t WHERE 1 = 0", values) as cursor:
            return self.described(cursor)

    def described(self, cursor: Any) -> list[Column]:
        return [Column(field[0]) for field in cursor.description]

    def places(self) -> frozenset[str]:
        return frozenset()

    # Values

    @property
    def orders_text(self) -> bool:
        """Whether what `compared` gives sorts text by code point."""
        return False

    def not_iso(self, with_times: bool) -> str | None:
        """The SQL for text that is no plain ISO date, or timestamp if `with_times`, if it is cheap to look for such."""
        return None

    def compared(self, column: Column) -> str:
        """The SQL to which a bound on this column applies."""
        return f"t.{self.quoted(column.name)}"

    def can_compare(self, value: Any) -> bool:
        """Whether a bound reaches the database as it is."""
        if isinstance(value, str):  # a column's character set may lack other letters, and '' may stand for NULL
            return value.isascii() and value != ""
        if isinstance(value, int | Decimal):  # a driver may send any other number as a float
            return -(2**63) < value < 2**63 and value == int(value)
        return isinstance(value, date)

    def as_bound(self, value: Any) -> Any:
        """A bound on a column, as the driver takes it."""
        return int(value) if isinstance(value, Decimal) else value

    def as_param(self, value: Any) -> Any:
        """A param of a user's query, as the driver takes it."""
        return value

    def as_array(self, values: Sequence[Any]) -> Array:
        return any_array(values)

    def rows_ahead(self, cursor: Any) -> int:
        """How many rows the result has, if that is known before they are fetched. Otherwise 0."""
        return 0

    def batches(self, cursor: Any, width: int) -> Iterator[Sequence[Array]]:
        """The result's columns, some rows at a time."""
        size = max(CELLS_AT_ONCE // width, FEWEST_ROWS)
        # Slices of one list are much quicker to get than `zip(*rows)`.
        while cells := reduce(iadd, self.next_rows(cursor, size), list[Any]()):
            yield [self.as_array(cells[place::width]) for place in range(width)]

    def next_rows(self, cursor: Any, count: int) -> Iterable[Sequence[Any]]:
        rows: Sequence[Sequence[Any]] = cursor.fetchmany(count)
        if rows and isinstance(rows[0], Mapping):  # its keys would pass for the values
            raise DataError("the connection gives each row as a dict; give one with the driver's usual cursor")
        return rows
