"""A `where` prunes partitions and uses indexes in every query of a run, and changes no result."""

import random

import psycopg
import pytest
from support import to_postgres
from support.random_wheres import random_settings, random_table, selected, selected_without_pruning, without
from support.scratch_database import emptied_database, new_database

import dq_ops as dq

RULES = [
    {"rule": "in_range", "column": "v", "min": 0},
    {"rule": "unique", "column": "id"},
    {"rule": "mean", "column": "v", "min": -100},
]
SUITE = {"where": "day = :ds", "unselected": "drop", "max_bad_rate": 0.5, "rules": RULES}
PARAMS = {"ds": "2026-01-03"}
ROWS = """
SELECT n AS id, DATE '2026-01-01' + n % 9 AS day, TIMESTAMPTZ '2026-01-01 12:00Z' + n % 9 * INTERVAL '24 hours' AS at,
    CAST(DATE '2026-01-01' + n % 9 AS TEXT) AS code, CASE WHEN n < 9 THEN -1 ELSE n END AS v
FROM generate_series(0, {last}) AS n
"""


@pytest.fixture
def db(postgres):
    return emptied_database(postgres)


@pytest.fixture
def connection(db):
    """The server counts the scans of its open transaction."""
    with psycopg.connect(db.url, options="-c max_parallel_workers_per_gather=0") as opened:
        opened.execute("SELECT 1")
        yield opened


def partition(db, by):
    """t1 to t9 hold ten rows each of 1 to 9 January."""
    statements = [
        f"CREATE TEMP TABLE made AS {ROWS.format(last=89)}",
        f"CREATE TABLE t (LIKE made) PARTITION BY RANGE ({by})",
    ]
    for day in range(1, 10):
        ends = [f"'2026-01-{each:02}{' 00:00Z' * (by == 'at')}'" for each in (day, day + 1)]
        statements.append(f"CREATE TABLE t{day} PARTITION OF t FOR VALUES FROM ({ends[0]}) TO ({ends[1]})")
    db(";".join([*statements, "INSERT INTO t SELECT * FROM made"]))


def scanned(connection):
    found = connection.execute("SELECT relname FROM pg_stat_xact_user_tables WHERE seq_scan > 0 AND relname ~ '^t\\d'")
    return sorted(int(name[1:]) for (name,) in found)


@pytest.mark.parametrize(
    ("by", "where", "days"),
    [
        ("day", "day = :ds", [3]),
        ("day", "day IN (:ds, '2026-01-07') AND v < 1000", [3, 7]),
        ("day", "day BETWEEN current_date - 1 AND current_date OR day = :ds", [3, 7, 8]),
        ("at", "CAST(at AS DATE) = :ds", [3]),
        ("at", "at >= now() - INTERVAL 1 DAY AND at < now()", [7]),
        ("code", "code = :ds", [3]),
    ],
)
def test_only_the_selected_partitions_are_scanned(db, connection, by, where, days):
    partition(db, by)
    report = dq.check(dq.SqlTable("t", connection), {**SUITE, "where": where}, params=PARAMS, now="2026-01-08T00:00Z")
    assert (report.row_count, len(report.results[0].samples)) == (10 * len(days), len(days))
    assert scanned(connection) == days


def test_no_verb_scans_another_partition(db, connection):
    partition(db, "day")
    table = dq.SqlTable("t", connection)
    assert len(dq.failing_rows(table, SUITE, params=PARAMS)) == 1
    good, bad, report = dq.split(table, SUITE, params=PARAMS)
    assert (len(good), len(bad)) == (9, 1)
    assert report.notes == ["any rows outside the suite's `where` are left out, and were not counted"]

    dq.publish(table, SUITE, good_to=dq.SqlTable("good", connection), partition="p", params=PARAMS)
    assert connection.execute("SELECT count(*) FROM good").fetchone() == (9,)

    rule = {"rule": "foreign_key", "column": "id", "ref": "r", "ref_where": "day = :ds"}
    assert dq.check(dq.SqlTable("good", connection), [rule], refs={"r": table}, params=PARAMS).results[0].failed == 0
    assert dq.check(dq.SqlQuery("SELECT * FROM t", connection), SUITE, params=PARAMS).row_count == 10
    assert scanned(connection) == [3]


def test_a_split_that_does_not_say_what_becomes_of_other_rows_is_refused_if_there_are_any(db):
    partition(db, "day")
    suite = {**SUITE, "unselected": None}
    with pytest.raises(dq.SuiteError, match="some rows are outside the suite's `where`"):
        dq.split(db.table("t"), suite, params=PARAMS)
    assert dq.split(db.table("t3"), suite, params=PARAMS)[2].notes == []
    assert len(dq.split(db.table("t"), {**SUITE, "unselected": "keep"}, params=PARAMS)[0]) == 89


def test_an_index_is_used(db, connection):
    db(f"CREATE TABLE t AS {ROWS.format(last=19_999)}; CREATE INDEX ON t (id); ANALYZE t")
    report = dq.check(dq.SqlTable("t", connection), {**SUITE, "where": "id < :n"}, params={"n": 20})
    scans = connection.execute("SELECT seq_scan, idx_scan > 0 FROM pg_stat_xact_user_tables WHERE relname = 't'")
    assert (report.row_count, scans.fetchone()) == (20, (0, True))


def test_pruning_never_changes_which_rows_are_selected(db, connection):
    chance = random.Random(0)
    table = dq.SqlTable(to_postgres(random_table(chance, 100).drop_columns("fine"), db.url).table, connection)
    with_rows = 0
    for _ in range(40):
        settings = random_settings(chance, without("fine", "written", "packed"))
        found = selected(table, settings)
        assert found == selected_without_pruning(table, settings), settings
        with_rows += bool(found) and not isinstance(found, str)
    assert with_rows >= 15


@pytest.mark.parametrize(
    ("type", "values", "where", "count"),
    [
        ("CHAR(4)", "'a', 'ab', 'A'", "x = 'a'", 1),
        ("CHAR(4)", "'a', E'a\\t', 'B'", "x > 'a'", 1),
        ("TEXT", "'a', 'B', 'Z', 'é'", "x < 'a'", 2),
        ('TEXT COLLATE "C"', "'a', 'B', 'Z', 'é'", "x >= 'Z'", 3),
        ("REAL", "0.1, 0.7, 'NaN'", "x IN (0.1, 0.7)", 2),
        ("FLOAT8", "'-0', 'NaN', 'Infinity'", "x >= 0", 2),
        ("NUMERIC", "'NaN', NULL, 1", "x IS NULL", 2),
        ("NUMERIC(4, 2)", "1.50, 1.51, 99.99", "x > 1.505 AND x < 1e20", 2),
        ("MONEY", "1, 2", "x > 1", 1),
        ("DATE", "'infinity', '-infinity', '2026-01-01'", "x > '2026-01-01'", 1),
        ("TIME", "'09:00', '12:00:00.000001', '24:00'", "x > '12:00'", 2),
        ("TIME(0)", "'09:00', '12:00', '24:00'", "x < '12:00:00.4'", 2),
        ("SMALLINT", "1, 2", "x < 100000000000000000000", 2),
    ],
)
def test_types_that_the_server_compares_in_its_own_way(db, type, values, where, count):
    rows = ", ".join(f"({value})" for value in values.split(", "))
    db(f"CREATE TABLE t (x {type}); INSERT INTO t VALUES {rows}")
    assert dq.check(db.table(), {"where": where, "rules": [dq.RowCount(min=0)]}).row_count == count


def test_a_character_that_the_database_lacks_selects_nothing(postgres):
    db = new_database(postgres, "ENCODING 'LATIN2' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0")
    db("CREATE TABLE t AS SELECT 'a' AS x")
    assert dq.check(db.table(), {"where": "x IN ('a', '語')", "rules": [dq.RowCount(min=0)]}).row_count == 1
