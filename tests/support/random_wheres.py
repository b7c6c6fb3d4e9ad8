"""Random tables and conditions, on which a pruned check must select what a whole one does."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest.mock import patch

import pyarrow as pa

import dq_ops as dq
from dq_ops.run.pruning import Pruner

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


def random_table(chance, size=120):
    columns = {name: pa.array(chance.choices([*values, None], k=size), type) for name, (type, values) in VALUES.items()}
    return pa.table({**columns, "bit": [Decimal(2**row) for row in range(size)]})


def random_condition(chance, depth, comparable=COMPARABLE):
    if depth and chance.random() < 0.7:
        parts = [random_condition(chance, depth - 1, comparable) for _ in range(2)]
        return chance.choice(["({} AND {})", "({} AND {})", "({} OR {})", "NOT ({} OR {})"]).format(*parts)
    if chance.random() < 0.1:
        return chance.choice(OTHERS)
    values, constants = chance.choice(comparable)
    forms = ["{0} = {1}", "{0} < {1}", "{0} <= {1}", "{0} > {1}", "{1} <= {0}", "{0} != {1}", "{0} IS NULL"]
    forms += ["{0} IN ({1}, {2})", "{0} BETWEEN {1} AND {2}", "({0} > {1}) IS NOT TRUE", "NOT {0} >= {1}"]
    return chance.choice(forms).format(chance.choice(values), *chance.choices(constants, k=2))


def random_settings(chance, comparable=COMPARABLE):
    return {
        "where": random_condition(chance, chance.randrange(3), comparable),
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
        (bits,) = dq.measure(source, {"rule": "sum", "column": "bit"}, settings, params=PARAMS, now=NOW).values()
    except dq.DqError as error:
        return str(error)
    return bits


def selected_without_pruning(source, settings):
    with patch.object(Pruner, "_may_prune", return_value=False):
        return selected(source, settings)


def without(*names):
    """COMPARABLE, for a table that lacks these columns."""
    return [([each for each in values if not any(name in each for name in names)], ends) for values, ends in COMPARABLE]
