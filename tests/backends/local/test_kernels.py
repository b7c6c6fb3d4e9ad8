"""Arrow's kernels give what DuckDB gives, value by value, or give up."""

import math
import random
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from statistics import variance

import pyarrow as pa
import pytest

import dq_ops as dq
from dq_ops.backends import in_memory
from dq_ops.backends.local.kernels.arrays import GIVING_UP
from dq_ops.backends.local.kernels.batch import KERNELS
from dq_ops.backends.local.views import POSITION
from dq_ops.model.errors import RuleError
from dq_ops.model.settings import ColumnType, TableSettings
from dq_ops.options import Options
from dq_ops.run import declared
from dq_ops.run.workspace import Workspace
from dq_ops.sql.expr import parts_of
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA, Table

NUMERALS = ["0", "-0", "-0.0", "+7", " 12 ", "1.", ".5", "-.25", "007", "0.000001", "999999999.999999", "1.005"]
NUMERALS += ["123456789012.345678", "-1000000000", "4.35", "", "abc", "1,5", "0x10", "inf", "nan", "１"]
LONG_NUMERALS = ["9007199254740993", "0.1234567890123456", "1e3", "-2.5E-2", "12", "9223372036854775808", "1e-400"]
MOMENTS = ["2024-02-29", "2023-02-29", " 2024-01-01 ", "0001-01-01", "0000-01-01", "9999-12-31 23:59:59.999999"]
MOMENTS += [
    "2024-03-10T02:30:00",
    "2024-11-03 01:30:00",
    "1969-12-31 23:59:59.5",
    "2024-01-01 10:00",
    "2024-01-01 24:00:00",
    "2024-1-1",
]
MOMENTS += [f"2024-01-01T10:00:00{end}" for end in ("Z", "+05:30", "-0800", "+01", " +01:00", ".123456789Z", "+24:00")]
WORDS = [
    "",
    " ",
    "a",
    "Ab c",
    " pad ",
    "é😀ß",
    "a.b.c",
    "a\nb",
    "a\0b",
    "TRUE",
    " false",
    "NA",
    '{"a": [1]}',
    "31/01/2026",
]
WORDS += ["1/2/2026", "29/02/2023", "İ"]
COLUMNS = {
    "small": pa.array([0, 1, -1, 7, -7, 127, -128], pa.int8()),
    "long": pa.array([0, 3, -3, 2**53 + 1, -(2**63), 2**63 - 1, 10**9]),
    "unsigned": pa.array([0, 5, 2**63, 2**64 - 1], pa.uint64()),
    "cents": pa.array(map(Decimal, ["0", "0.07", "-0.35", "1.10", "4.35", "9999999.99"]), pa.decimal128(9, 2)),
    "part": pa.array(map(Decimal, ["0", "0.5", "-0.001"]), pa.decimal128(3, 3)),
    "wide": pa.array(map(Decimal, ["0", "1e-10", "0.3", "-12345678901234567890.0123456789"]), pa.decimal128(38, 10)),
    "real": pa.array([0.0, -0.0, 0.1, -7.5, 3.0, 2.0**53, 1e308, 5e-324, math.inf, -math.inf, math.nan]),
    "single": pa.array([0.0, 0.1, -2.5, 16777216.0, math.nan], pa.float32()),
    "flag": pa.array([True, False]),
    "numeral": pa.array(NUMERALS),
    "long_numeral": pa.array(LONG_NUMERALS, pa.string_view()),
    "moment": pa.array(MOMENTS, pa.large_string()),
    "word": pa.array(WORDS).dictionary_encode(),
    "day": pa.array([date(1, 1, 1), date(1969, 12, 31), date(2024, 2, 29), date(9999, 12, 31)]),
    "clock": pa.array([datetime(1969, 12, 31, 23, 59, 59, 1), datetime(2024, 2, 29), datetime(9999, 1, 1)]),
    "instant": pa.array([datetime(1, 1, 2, tzinfo=UTC), datetime(2024, 1, 1, 10, tzinfo=UTC)]),
    "nanos": pa.array([-1, 1, 1704103200_000000000, 1704103200_000000001], pa.timestamp("ns")),
    "hour": pa.array([time(0), time(10, 30, 0, 5)]),
    "span": pa.array([timedelta(0), timedelta(days=-1, seconds=1)]),
    "nothing": pa.nulls(1),
    "record": pa.array([{"a": 1, "b": "x"}, {"a": None, "b": None}]),
}
ROWS = 24
NUMBERS = [
    "small",
    "long",
    "unsigned",
    "cents",
    "part",
    "wide",
    "real",
    "single",
    "numeral",
    "long_numeral",
    "record.a",
]
TIMES = ["moment", "day", "clock", "instant", "nanos"]
OF_NUMBERS = ["{} < {}", "{} = {}", "{} + {} >= 0.3", "{} - {} != 1", "{} * {} > 4.35", "{} / {} <= 0.1", "{} % {} = 0"]
OF_NUMBERS += ["abs({}) > coalesce({}, 2)", "{} IN (0, 0.1, 7) OR NOT {} BETWEEN -1 AND 1.1", "sqrt({}) < ln({})"]
OF_TIMES = [
    "{} < {}",
    "CAST({} AS DATE) = CAST({} AS DATE)",
    "{} + INTERVAL 1 DAY > {}",
    "{} > '2024-01-01 10:00' OR {} IS NULL",
]
OTHERS = ["lower(word) < upper(word) || moment", "trim(word) = rtrim(ltrim(numeral))", "substr(word, 2, 2) LIKE '%b%'"]
OTHERS += ["replace(word, '.', '') = split_part(word, '.', 2)", "regexp_replace(word, 'a*', '-', 'g') > 'a'"]
OTHERS += [
    "long % small = 1",
    "floor(real) < real",
    "year(moment) + quarter(day) + month(instant) + day(clock) + hour(moment) > 2040",
]
OTHERS += [
    "length(word) > small",
    "hour > '10:30' AND flag",
    "span < INTERVAL 1 HOUR",
    "record IS NULL OR nothing IS NULL",
]
TYPES = [ColumnType(type=name) for name in ("integer", "number", "boolean", "date", "timestamp", "json")]
TYPES += [ColumnType(type="date", format="%d/%m/%Y")]


def shuffled(values, rng):
    """Each value at least once, and some NULLs."""
    places = [*range(len(values)), None] * ROWS
    places = rng.sample(places[:ROWS], ROWS)
    return pa.array(values.to_pylist() if values.type == pa.string_view() else values).take(places).cast(values.type)


def builders(rng):
    """Each makes an expression from the table."""
    for templates, names, count in ((OF_NUMBERS, NUMBERS, 8), (OF_TIMES, TIMES, 4)):
        for template in templates * count:
            yield lambda table, sql=template.format(*rng.choices(names, k=2)): table.sql(sql).result.value  # noqa: B008
    for sql in OTHERS:
        yield lambda table, sql=sql: table.sql(sql).result.value
    for name in COLUMNS:
        for reading in ("value", "text", "number", "real", "moment", "boolean", "length"):
            yield lambda table, name=name, reading=reading: getattr(table.column(name), reading)
    for name in ("numeral", "long_numeral", "moment", "word", "real", "cents", "clock"):
        for type in TYPES:
            yield lambda table, name=name, type=type: table.column(name).reads_as(type)
            yield lambda table, name=name, type=type: declared.typed(declaring(table.column(name), type))


def declaring(column, type):
    return dq.Column(column.table, column.value, column.name, column.written, type)


def listed(values):
    """Python has no time beyond the year 9999."""
    return (values.cast(pa.int64()) if pa.types.is_timestamp(values.type) else values).to_pylist()


def by_kernels(held, exprs):
    """For each expression, the value of each row that its piece could work out."""
    found = {expr: {} for expr in exprs}
    starts = held.starts()

    def work(batch):
        for expr in exprs:
            try:
                values = listed(batch.value(expr).rows(batch.size))
            except GIVING_UP:
                continue
            found[expr] |= enumerate(values, starts[batch.piece])

    list(held.sweep(work))
    return found


@pytest.mark.parametrize(("seed", "size", "zone"), [(0, 1, "America/New_York"), (1, ROWS, "UTC")])
@pytest.mark.slow
def test_kernels_agree_with_duckdb(monkeypatch, seed, size, zone):
    monkeypatch.setattr(in_memory, "BATCH", size)
    rng = random.Random(seed)
    data = pa.table({name: shuffled(values, rng) for name, values in COLUMNS.items()})
    compared = Counter()
    with Workspace(data, TableSettings(missing_values=["NA", -7], timezone=zone), Options()) as workspace:
        workspace.open()
        built = {}
        tasks = {n: lambda build=build: build(Table(workspace.context)) for n, build in enumerate(builders(rng))}
        workspace.planner.run(tasks, built)
        exprs = [expr for expr in built.values() if isinstance(expr, dq.Expr) and not expr.type.nested]
        held = workspace.engine._held[DATA]
        for expr, ours in by_kernels(held, exprs).items():
            sql = workspace.planner.compiler.extend(Input(DATA), {"v": expr})
            try:
                batches = workspace.engine._batches(f"SELECT v FROM ({sql}) ORDER BY {POSITION}", ROWS, "1MB")
                theirs = [value for batch in batches for value in listed(batch[0])] if ours else []
            except RuleError:
                assert len(ours) < ROWS, f"only DuckDB refuses {expr}"
                continue
            assert ours == {row: theirs[row] for row in ours}, expr
            compared.update(part.op for part in parts_of([expr]) if ours)
    if size == 1:
        assert KERNELS.keys() - compared.keys() <= {"read_array", "read_map", "read_binary"}


SUMS = {
    "tenths": [0.1] * 10,
    "cancelling": [1e16, 1.0, -1e16, 1.0, 3.0],
    "close together": [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.4, 1e9 + 0.3, 1e9 + 0.9],
    "beyond 64 bits": [2**63 - 1, 2**63 - 2, 2**63 - 5, -3, 2**62],
}


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("size", [2, 100])
def test_sums_and_spreads_keep_their_digits(monkeypatch, name, size):
    monkeypatch.setattr(in_memory, "BATCH", size)
    values = SUMS[name]
    total, spread, _ = dq.check(
        pa.table({"x": values}), [dq.Sum(column="x", min=0), dq.Stddev(column="x", min=0)]
    ).results
    assert total.value == type(values[0])(sum(map(Fraction, values)))
    assert spread.value == pytest.approx(math.sqrt(variance(map(Fraction, values))), rel=1e-13)
