"""Rows that a source leaves unread, by the bounds of the suite's `where`, never change an outcome."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import dq_ops as dq
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.model.settings import TableSettings
from dq_ops.sql.bounds import EVERY_ROW, AllOf, AnyOf, Between, IsNull, OneOf
from dq_ops.sql.pruning import bounds_of_suite
from dq_ops.sql.table import DATA, Context

NOW = datetime(2026, 3, 29, 0, 30, tzinfo=UTC)
PARAMS = {"day": date(2026, 3, 28), "moment": NOW - timedelta(hours=7), "codes": ["a", "NA"], "n": 2}
HOURS = [NOW + timedelta(minutes=30 * step) for step in range(-150, 150)]
VALUES = {
    "n": (pa.int32(), [-999, -1, 0, 1, 2, 3]),
    "price": (pa.decimal128(5, 2), [Decimal(text) for text in ("-999", "0.10", "1.49", "1.50", "2.00")]),
    "real": (pa.float64(), [float("nan"), float("inf"), -0.0, 0.1, 1.5, -999.0]),
    "small": (pa.float32(), [float("nan"), 0.1, 0.7, 1.5]),
    "code": (pa.string(), ["a", "b", "NA", "", "é", "2"]),
    "digits": (pa.string(), ["1", "02", "2", "x", "NA"]),
    "written": (pa.string(), ["28.03.2026", "29.03.2026", "2026-03-28"]),
    "packed": (pa.int64(), [20260328, 20260329, 5]),
    "flag": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [date(2026, 3, 1) + timedelta(days) for days in (-2, -1, 0, 25, 26, 27, 28, 29, 31)]),
    "seen": (pa.timestamp("us", "UTC"), HOURS),
    "wall": (pa.timestamp("us"), [hour.replace(tzinfo=None) for hour in HOURS]),
    "fine": (pa.timestamp("ns", "UTC"), [int(NOW.timestamp()) * 10**9 + nanos for nanos in (-1, 0, 1, -(10**14))]),
}
NUMBERS = ["0", "2", "1.5", "0.1", "0.7", "-999", ":n", ":n - 1", "'2'", "1e30"]
TIMES = [
    "'2026-03-28'",
    "DATE '2026-03-29'",
    "'2026-03-28 23:30:00'",
    "'2026-03-29T00:30:00+00:00'",
    ":day",
    ":moment",
    "now()",
    "current_date - 1",
    "now() - INTERVAL 1 DAY",
    "current_date - INTERVAL 1 MONTH",
    "date_trunc('month', now())",
    "CAST(now() - INTERVAL '5 hours' AS DATE)",
]
COMPARABLE = [
    (["n", "price", "real", "small", "digits", "n + 1", "6 / n", "nullif(n, 2)"], NUMBERS),
    (["code"], ["'a'", "'NA'", "''", "'b'"]),
    (["day", "seen", "wall", "fine", "written", "packed", "day + 1", "seen - INTERVAL 2 HOUR"], TIMES),
    (["CAST(seen AS DATE)", "date(wall)", "date_trunc('day', seen)", "date_trunc('week', day)", "date(fine)"], TIMES),
]
OTHERS = ["flag", "flag = false", "code IN (:codes)", "n >= avg(n)", "code LIKE 'a%'", "digits > code", "n = price"]


def meets(row, bounds):
    match bounds:
        case AllOf(parts):
            return all(meets(row, part) for part in parts)
        case AnyOf(parts):
            return any(meets(row, part) for part in parts)
        case IsNull(column):
            return row[column] is None
        case OneOf(column, values):
            return row[column] is not None and row[column] in values
        case Between(column, low, high):
            value = row[column]
            return value is not None and (low is None or value >= low) and (high is None or value <= high)


class Exact(ArrowSource):
    """It skips every row that it may."""

    can_skip_rows = True
    counts = True
    skipped = 0

    def within(self, bounds):
        rows = zip(*(column.to_pylist() for column in self.table.columns), strict=True)
        kept = ArrowSource(self.table.filter(pa.array([meets(row, bounds) for row in rows], pa.bool_())))
        self.skipped = self.row_count - kept.row_count
        kept.skipped_rows = self.skipped if self.counts else None
        return kept


def random_table(chance, size=120):
    columns = {name: pa.array(chance.choices([*values, None], k=size), type) for name, (type, values) in VALUES.items()}
    return pa.table({**columns, "bit": [Decimal(2**row) for row in range(size)]})


def random_condition(chance, depth):
    if depth and chance.random() < 0.7:
        parts = [random_condition(chance, depth - 1) for _ in range(2)]
        return chance.choice(["({} AND {})", "({} AND {})", "({} OR {})", "NOT ({} OR {})"]).format(*parts)
    if chance.random() < 0.1:
        return chance.choice(OTHERS)
    values, constants = chance.choice(COMPARABLE)
    forms = ["{0} = {1}", "{0} < {1}", "{0} <= {1}", "{0} > {1}", "{1} <= {0}", "{0} != {1}", "{0} IS NULL"]
    forms += ["{0} IN ({1}, {2})", "{0} BETWEEN {1} AND {2}", "({0} > {1}) IS NOT TRUE", "NOT {0} >= {1}"]
    return chance.choice(forms).format(chance.choice(values), *chance.choices(constants, k=2))


def random_settings(chance):
    return {
        "where": random_condition(chance, chance.randrange(3)),
        "timezone": chance.choice(["UTC", "UTC", "Europe/Berlin", "Pacific/Kiritimati", "Pacific/Pago_Pago"]),
        "missing_values": chance.choice([[], ["NA", -999], ["2026-03-28"]]),
        "columns": {
            "written": {"type": "date", "format": "%d.%m.%Y"},
            "packed": {"type": "date", "format": "%Y%m%d"},
            **chance.choice([{}, {"code": {"type": "text"}, "digits": {"type": "integer"}}]),
        },
    }


def selected(source, settings):
    """Each row has a bit of its own, so the sum says which were selected."""
    try:
        return dq.measure(source, {"rule": "sum", "column": "bit"}, settings, params=PARAMS, now=NOW)
    except dq.DqError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(3))
def test_pruning_never_changes_which_rows_are_selected(seed):
    chance = random.Random(seed)
    table = random_table(chance, 100)
    pruned = 0
    for _ in range(40):
        settings = random_settings(chance)
        source = Exact(table)
        found = selected(source, settings)
        if source.skipped:
            assert found == selected(ArrowSource(table), settings), settings
            pruned += not isinstance(found, str)
    assert pruned >= 10


def bounds(where, **settings):
    source = ArrowSource(random_table(random.Random(0), 20))
    settings = TableSettings.model_validate({"where": where, **settings})
    return bounds_of_suite(Context({DATA: source}, settings, PARAMS, NOW, NOW))


N, CODE, DAY, SEEN = map(list(VALUES).index, ["n", "code", "day", "seen"])
MARCH_28 = datetime(2026, 3, 28, tzinfo=UTC)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("day = :day", OneOf(DAY, (date(2026, 3, 28),))),
        ("day = current_date - 1", OneOf(DAY, (date(2026, 3, 28),))),
        ("code IN (:codes)", OneOf(CODE, ("a", "NA"))),
        ("n > 1.5 OR n IS NULL", AnyOf((Between(N, 2, None), IsNull(N)))),
        ("seen >= now() - INTERVAL 1 DAY", Between(SEEN, NOW - timedelta(days=1), None)),
        ("date(seen) = '2026-03-28'", Between(SEEN, MARCH_28, MARCH_28 + timedelta(days=1, microseconds=-1))),
        ("day = :day AND n > avg(n)", EVERY_ROW),
        ("day = :day AND digits > code", EVERY_ROW),
        ("code >= '2026-01-01'", EVERY_ROW),
        ("nothing = 1", EVERY_ROW),
    ],
)
def test_the_bounds_of_usual_conditions(where, expected):
    assert bounds(where) == expected


DAYS = pa.table({"day": [1, 1, 2, 2, 2, None], "amount": [5, -1, 5, 5, -1, 5]})
SUITE = {"where": "day = 1", "max_bad_rate": 0.5, "rules": [{"rule": "in_range", "column": "amount", "min": 0}]}


@pytest.mark.parametrize("counts", [True, False])
def test_rows_outside_where_are_still_counted_kept_and_refused(counts):
    source = Exact(DAYS)
    source.counts = counts
    with pytest.raises(dq.SuiteError, match="4 rows are outside"):
        dq.split(source, SUITE)

    good, bad, report = dq.split(source, {**SUITE, "unselected": "drop"})
    assert (len(good), len(bad), report.notes) == (1, 1, ["4 rows are outside the suite's `where`, and left out"])

    good, bad, report = dq.split(source, {**SUITE, "unselected": "keep"})
    assert (len(good), len(bad)) == (5, 1)
