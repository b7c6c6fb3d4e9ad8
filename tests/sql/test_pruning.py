"""Rows that a source leaves unread, by the bounds of the suite's `where`, never change an outcome."""

import random
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa
import pytest
from support.random_wheres import NOW, PARAMS, VALUES, random_settings, random_table, selected

import dq_ops as dq
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.model.settings import TableSettings
from dq_ops.sql.bounds import EVERY_ROW, AllOf, AnyOf, Between, IsNull, OneOf
from dq_ops.sql.pruning import bounds_of_suite
from dq_ops.sql.table import DATA, Context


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


@pytest.mark.parametrize(
    ("where", "hours", "unread"),
    [
        ("x >= '22:00'", [22, 23], 23),
        ("NOT x > TIME '01:00'", [0, 1], 23),
        ("x IN ('03:00', '05:00')", [3, 5], 23),
        ("x < CAST(now() AS TIME)", [0], 24),
    ],
)
def test_times_of_day_are_pruned(where, hours, unread):
    times = [time(hour) for hour in range(24)]
    source = Exact(pa.table({"x": [*times, None], "bit": [2**row for row in range(25)]}))
    assert selected(source, {"where": where}) == sum(2**hour for hour in hours)
    assert source.skipped == unread


DAYS = pa.table({"day": [1, 1, 2, 2, 2, None], "amount": [5, -1, 5, 5, -1, 5]})
SUITE = {"where": "day = 1", "max_bad_rate": 0.5, "rules": [{"rule": "in_range", "column": "amount", "min": 0}]}


@pytest.mark.parametrize("counts", [True, False])
def test_rows_outside_where_are_still_counted_kept_and_refused(counts):
    source = Exact(DAYS)
    source.counts = counts
    with pytest.raises(dq.SuiteError, match="4 rows are outside"):
        dq.split(source, SUITE)

    good, bad, report = dq.split(source, {**SUITE, "unselected": "drop"})
    counted = "4 rows are outside the suite's `where`, and left out"
    uncounted = "any rows outside the suite's `where` are left out, and were not counted"
    assert (len(good), len(bad), report.notes) == (1, 1, [counted if counts else uncounted])

    good, bad, report = dq.split(source, {**SUITE, "unselected": "keep"})
    assert (len(good), len(bad)) == (5, 1)


REF = pa.table({"day": [1, 1, 2, 2, 3, None, 9], "id": [1, 2, 3, 4, 5, 6, 7]})
IN_DAY_1 = {"rule": "foreign_key", "column": "id", "ref": "r", "ref_where": "day = 1"}
RECONCILED = {"rule": "reconcile", "ref": "r", "ref_where": "day = 1", "min": 1}


@pytest.mark.parametrize(
    ("rules", "unread"),
    [
        ([IN_DAY_1], 5),
        ([IN_DAY_1, {"rule": "equals_ref", "ref": "r", "column": "id", "ref_where": "day = 2"}], 3),
        ([IN_DAY_1, {"rule": "equals_ref", "ref": "r", "column": "id"}], 0),
        ([IN_DAY_1, {"rule": "query", "sql": "SELECT id FROM R WHERE day = 3"}], 0),
        ([{**IN_DAY_1, "ref_where": "day IS NULL", "missing_values": [9]}], 5),
        ([{**IN_DAY_1, "ref_where": "day = max(day)"}], 0),
        ([{**RECONCILED, "metric": {"rule": "sum", "column": "id"}}], 5),
        ([{**RECONCILED, "metric": {"rule": "sum", "column": "id", "where": "id < avg(id)"}}], 0),
    ],
)
def test_a_ref_is_read_only_as_far_as_some_rule_needs_it(rules, unread):
    def results(ref):
        report = dq.check(pa.table({"id": [1, 3, 7]}), rules, refs={"r": ref})
        return [(result.status, result.failed, result.value) for result in report.results]

    ref = Exact(REF)
    assert results(ref) == results(REF)
    assert ref.skipped == unread
