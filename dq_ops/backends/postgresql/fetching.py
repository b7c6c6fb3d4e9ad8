"""A table's rows as Arrow. Each value is what a check inside the database sees, or the table is refused."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dq_ops.backends.engine import REASONS
from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.dialect import PostgreSql
from dq_ops.model.errors import DataError
from dq_ops.sql.types import ANY_DECIMAL, MOST_DIGITS, Type

# By base type: the SQL that fetches a value, and its type in Arrow. Decimals take theirs from the column.
FETCHED: dict[str, tuple[str, pa.DataType | None]] = {
    "int2": ("{0}", pa.int16()),
    "int4": ("{0}", pa.int32()),
    "int8": ("{0}", pa.int64()),
    "float4": ("{0}", pa.float32()),
    "float8": ("{0}", pa.float64()),
    "numeric": ("{0}", None),
    "money": ("CAST({0} AS NUMERIC)", None),
    "text": ("{0}", pa.string()),
    "varchar": ("{0}", pa.string()),
    "bpchar": ("CAST({0} AS TEXT)", pa.string()),
    "bool": ("{0}", pa.bool_()),
    "bytea": ("{0}", pa.binary()),
    "date": ("{0}", pa.date32()),
    "time": ("{0}", pa.time64("us")),
    "timestamp": ("{0}", pa.timestamp("us")),
    "timestamptz": ("timezone('UTC', {0})", pa.timestamp("us", "UTC")),
    "interval": ("CAST(extract(epoch FROM {0}) * 1000000 AS BIGINT)", pa.duration("us")),
}
OTHER = (PostgreSql.templates["read_other"], pa.string())
CELLS_AT_ONCE = 200_000
FAR_TIMES = "infinity, or a year before 1 or after 9999"
# By base type: the values that would change on the way, as SQL and in words.
UNPORTABLE = {
    "date": ("{0} NOT BETWEEN '0001-01-01' AND '9999-12-31'", FAR_TIMES),
    "timestamp": ("({0} < '0001-01-01' OR {0} >= '10000-01-01')", FAR_TIMES),
    "timestamptz": ("({0} < '0001-01-01 00:00Z' OR {0} >= '10000-01-01 00:00Z')", FAR_TIMES),
    "time": ("{0} = '24:00'", "the time 24:00"),
    "interval": (
        "(extract(year FROM {0}) <> 0 OR extract(month FROM {0}) <> 0 OR abs(extract(epoch FROM {0})) > 9e12)",
        "an interval of months, or one too long for 64 bits",
    ),
    "numeric": ("CAST({0} AS TEXT) IN ('NaN', 'Infinity', '-Infinity')", "NaN or infinity"),
}
ODD_ARRAY = (
    "(array_ndims({0}) > 1 OR array_lower({0}, 1) <> 1)",
    "an array that has several dimensions, or does not start at 1",
)


def fetch(
    database: Database, rows: str, columns: dict[int, TableColumn], type_of: Callable[[int], Type], limit: int | None
) -> pa.Table:
    """These columns of `rows`, which names them by position."""
    values = []
    tests = []
    refusals: list[DataError] = []
    for position, column in columns.items():
        value = _fetched(column, f"c{position}")
        for test, what in _unportable(column, f"c{position}"):
            value = f"CASE WHEN ({test}) IS NOT TRUE THEN {value} END"  # the driver would fail on it first
            tests.append(f"CASE WHEN {test} THEN {len(refusals)} END")
            refusals.append(_refusal(column, what))
        values.append(value)
    first_refusal = f"coalesce({', '.join([*tests, 'NULL'])})"
    found = database.rows(f"SELECT {', '.join([*values, first_refusal])} FROM {rows} t LIMIT {limit or 'ALL'}")
    for row in found:
        if row[-1] is not None:
            raise refusals[row[-1]]
    return pa.table(_as_arrays(found, columns, type_of), names=[column.name for column in columns.values()])


def fetch_in_batches(
    database: Database, rows: str, columns: dict[int, TableColumn], type_of: Callable[[int], Type]
) -> pa.RecordBatchReader:
    """Through a cursor, so that memory stays bounded. What `fetch` might refuse, or type by its values, is text."""
    described = dict(columns)
    for position, column in columns.items():
        if column.base in (*UNPORTABLE, "money") or (column.is_array and column.name != REASONS):
            described[position] = _as_text(column)

    def as_batch(found: Sequence[tuple[Any, ...]]) -> pa.RecordBatch:
        arrays = _as_arrays(found, described, type_of)
        return pa.record_batch(arrays, names=[column.name for column in described.values()])

    def batches() -> Iterator[pa.RecordBatch]:
        cursor = f"dq_{uuid.uuid4().hex}"
        values = ", ".join(_fetched(column, f"c{position}") for position, column in described.items())
        database.rows(f"DECLARE {cursor} NO SCROLL CURSOR FOR SELECT {values} FROM {rows} t")
        while found := database.rows(f"FETCH {CELLS_AT_ONCE // len(described)} FROM {cursor}"):
            yield as_batch(found)
        database.rows(f"CLOSE {cursor}")

    return pa.RecordBatchReader.from_batches(as_batch([]).schema, batches())


def _as_text(column: TableColumn) -> TableColumn:
    return replace(column, base="", unsized="text", sized="text", is_array=False)


def text_where_needed(database: Database, rows: str, columns: dict[int, TableColumn]) -> dict[int, TableColumn]:
    """For bad rows, which may hold any value: a column that `fetch` would refuse is described as one to print."""
    described = dict(columns)
    for position, column in columns.items():
        tests = [test for test, _ in _unportable(column, f"c{position}")]
        if column.sized == "numeric" and not column.is_array:
            whole_digits = f"max(length(CAST(trunc(abs(c{position})) AS TEXT)))"
            if database.value(f"SELECT {whole_digits} + max(scale(c{position})) > {MOST_DIGITS} FROM {rows} t"):
                tests = ["TRUE"]
        if tests and database.exists(f"SELECT FROM {rows} t WHERE {' OR '.join(tests)}"):
            described[position] = _as_text(column)
    return described


def _refusal(column: TableColumn, what: str) -> DataError:
    return DataError(
        f"{column.name} holds {what}, which cannot leave PostgreSQL unchanged. Publish to tables on the same "
        "connection, or read a view that casts the column to text"
    )


def _fetched(column: TableColumn, value: str) -> str:
    template, _ = FETCHED.get(column.base, OTHER)
    if not column.is_array:
        return template.format(value)
    item = template.format(f"CAST({value}[i] AS {column.unsized})")  # the driver knows no array of a domain
    items = f"SELECT {item} FROM generate_subscripts({value}, 1) AS i ORDER BY i"
    return f"CASE WHEN {value} IS NOT NULL THEN ARRAY({items}) END"


def _unportable(column: TableColumn, value: str) -> list[tuple[str, str]]:
    found = []
    if column.is_array:
        found.append((ODD_ARRAY[0].format(value), ODD_ARRAY[1]))
    if column.base in UNPORTABLE:
        test, what = UNPORTABLE[column.base]
        if column.is_array:
            found.append((f"EXISTS (SELECT FROM unnest({value}) AS item WHERE {test.format('item')})", what))
        else:
            found.append((test.format(value), what))
    return found


def _as_arrays(
    rows: Sequence[tuple[Any, ...]], columns: dict[int, TableColumn], type_of: Callable[[int], Type]
) -> list[pa.Array]:
    return [
        _as_array([row[place] for row in rows], column, type_of(position))
        for place, (position, column) in enumerate(columns.items())
    ]


def _as_array(cells: list[Any], column: TableColumn, type: Type) -> pa.Array:
    _, arrow_type = FETCHED.get(column.base, OTHER)
    if arrow_type is None:
        numbers = [item for cell in cells for item in cell or ()] if column.is_array else cells
        arrow_type = _decimal_type(numbers, column, type.item or type)
    return pa.array(cells, pa.list_(arrow_type) if column.is_array else arrow_type)


def _decimal_type(numbers: Sequence[Decimal | None], column: TableColumn, type: Type) -> pa.DataType:
    """The declared type, so that every load has the same, or else the narrowest that holds them all."""
    if type != ANY_DECIMAL:
        return pa.decimal128(type.digits, type.scale)
    present = [number for number in numbers if number is not None]
    with suppress(pa.ArrowInvalid):
        narrowest = pa.array(present or [Decimal(0)]).type
        if max(narrowest.precision, narrowest.scale) <= MOST_DIGITS:  # other engines would add wider ones as doubles
            return narrowest
    raise _refusal(column, f"a range of numbers that needs over {MOST_DIGITS} digits")
