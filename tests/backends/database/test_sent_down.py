"""What a database is asked to leave out of a fetch never changes a result."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pyarrow as pa
import pytest
import sqlalchemy
from support.random_wheres import NOW, PARAMS, TIMES, random_condition, selected

import dq_ops as dq
from dq_ops.backends.database.sqlite import NOT_ISO, NOT_ISO_DATE
from dq_ops.model.formats import OFFSET
from dq_ops.sql.parsing import ISO_DATE, ISO_TIME

HAS_X = [{"rule": "not_null", "column": "x"}]
DAYS = [str(date(2026, 3, 22) + timedelta(days)) for days in range(12)]
CLOCKS = ["", " 00:00:00", "T23:59:59", " 23:30:00.123456789", "T00:30:00Z", "T00:00:00+15:59", "T23:59:59.9-15:00"]
ODD = ["", "NA", "soon", "2026-02-30", "2026-3-28", " 2026-03-28", "0000-01-01", "2026-01-01T24:00:00", "28.03.2026"]


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


def fetched(report):
    return int(report.notes[0].split()[0])


@pytest.mark.parametrize("clocks", [[""], CLOCKS], ids=["dates", "timestamps"])
def test_dates_as_text_select_what_they_do_in_a_frame(sqlite, monkeypatch, clocks):
    monkeypatch.setattr("dq_ops.backends.database.source.MOST_ODD_TEXTS", len(ODD))
    chance = random.Random(len(clocks))
    texts = [day + clock for day in DAYS[4:9] for clock in clocks] + DAYS + ODD + [None]
    frame = pa.table({"x": texts, "bit": [2**row for row in range(len(texts))]})
    sqlite.execute("CREATE TABLE t (x TEXT COLLATE NOCASE, bit INTEGER)")
    sqlite.executemany("INSERT INTO t VALUES (:x, :bit)", frame.to_pylist())
    table = dq.SqlTable("t", sqlite)
    readings = ["x", "x", "CAST(x AS DATE)", "date_trunc('week', x)", "try_cast(x AS DATE)", "CAST(x AS TIMESTAMP)"]
    pruned = 0
    for _ in range(40):
        settings = {
            "where": random_condition(chance, chance.randrange(2), [(readings, TIMES)]),
            "timezone": chance.choice(["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"]),
            "missing_values": chance.choice([[], ["NA", "2026-03-23"]]),
            "columns": chance.choice([{}, {}, {"x": {"type": "date"}}, {"x": {"type": "date", "format": "%Y-%d-%m"}}]),
        }
        assert selected(table, settings) == selected(frame, settings), settings
        pruned += fetched(dq.check(table, {**settings, "rules": HAS_X}, params=PARAMS, now=NOW)) < len(texts)
    assert pruned >= 8


def test_sqlite_takes_for_plain_only_the_text_that_we_read(sqlite):
    chance = random.Random(0)
    texts = [*ODD, "2026-03-28T10:00:00.1234567890", "2026-03-28T10:00:00+16:00", "2026-03-28T10:00:00.1\0x"]
    for _ in range(20_000):
        text = chance.choice(["2024-02-29", "2026-12-31", "0001-01-01"]) + chance.choice(CLOCKS)
        at = chance.randrange(len(text) + 1)
        texts.append(text[:at] + chance.choice(["", *"0123469 Tt-+:.Zz\0é"]) + text[at + chance.randrange(2) :])
    for test, pattern in [(NOT_ISO_DATE, ISO_DATE), (NOT_ISO, f"{ISO_DATE}([T ]{ISO_TIME}({OFFSET})?)?")]:
        plain = [text for text in texts if sqlite.execute(f"SELECT {test.format('?1')}", [text]).fetchone() != (1,)]
        assert len(plain) > 100
        assert [text for text in plain if not re.fullmatch(pattern, text)] == []


@pytest.mark.parametrize(
    ("clock", "where", "selects", "fetches"),
    [
        ("", "x = :ds", 1, 1),
        ("", "x BETWEEN '2026-03-25' AND '2026-03-26'", 2, 2),
        ("", "x >= current_date", 5, 5),
        (" 10:00:00", "CAST(x AS DATE) = :ds", 1, 3),
        ("T10:00:00.250+02:00", "x >= :ds AND x < :ds + 1", 1, 3),
    ],
)
def test_only_the_selected_days_and_unreadable_text_are_fetched(sqlite, monkeypatch, clock, where, selects, fetches):
    monkeypatch.setattr("dq_ops.backends.database.source.MOST_ODD_TEXTS", 3)
    sqlite.execute("CREATE TABLE t (x TEXT)")
    sqlite.executemany("INSERT INTO t VALUES (?)", [("soon",), (None,), *((day + clock,) for day in DAYS)])
    suite = {"where": where, "rules": HAS_X}
    report = dq.check(dq.SqlTable("t", sqlite), suite, params={"ds": date(2026, 3, 25)}, now=NOW)
    assert (report.row_count, fetched(report)) == (selects + 1, fetches + 2)  # the NULL is fetched too


@pytest.mark.parametrize(("other", "selects", "fetches"), [("09:00:00.000000", 1, 2), ("noon", 2, 3)])
def test_a_time_in_sqlite_leaves_the_other_side_of_an_and_to_prune(sqlite, other, selects, fetches):
    sqlite.execute("CREATE TABLE t (x TIME, n INTEGER)")
    sqlite.executemany("INSERT INTO t VALUES (?, ?)", [("11:00:00", 1), (other, 1), ("11:00:00", 2)])
    report = dq.check(dq.SqlTable("t", sqlite), {"where": "n = 1 AND x > '10:00'", "rules": HAS_X})
    assert (report.row_count, fetched(report)) == (selects, fetches)


@pytest.fixture
def stored(mariadb):
    """Makes the table `sent_down`, and gives a query of it too."""
    engine = sqlalchemy.create_engine(mariadb.replace("mysql:", "mysql+pymysql:"), poolclass=sqlalchemy.NullPool)

    def create(columns, values):
        with engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE OR REPLACE TABLE sent_down ({columns})")
            connection.exec_driver_sql(f"INSERT INTO sent_down VALUES {values}")
        return dq.SqlTable("sent_down", mariadb), dq.SqlQuery("SELECT * FROM sent_down", mariadb)

    return create


@pytest.mark.parametrize("type", ["DATE", "DATETIME", "TIMESTAMP"])
def test_a_zero_date_does_not_slip_past_where(stored, type):
    for data in stored(f"x {type} NULL, KEY (x)", "('2026-01-05 12:00'), ('0000-00-00'), ('2026-01-09')"):
        report = dq.check(data, {"where": "CAST(x AS DATE) = '2026-01-05'", "rules": HAS_X})
        assert report.blocked
        assert "x holds zero dates" in report.results[0].message
        assert fetched(report) == 2


def test_times_of_day_are_sent_down_and_durations_do_not_slip_past(stored):
    suite = {"where": "x BETWEEN '10:00' AND '12:00:00.4'", "rules": HAS_X}
    for data in stored("x TIME", "('09:00'), ('12:00'), ('12:00:01')"):
        report = dq.check(data, suite)
        assert (report.row_count, fetched(report)) == (1, 1)
    for duration in ("25:00", "-01:00"):
        for data in stored("x TIME", f"('12:00'), ('{duration}')"):
            assert dq.check(data, suite).results[0].status == "error"


def test_text_in_a_where_does_not_keep_a_query_from_being_pruned(stored):
    columns = "x INT, status VARCHAR(9), kind ENUM('a'), raw BLOB, place POINT, id UUID"
    _, query = stored(columns, "(1, 'paid', 'a', 'a', POINT(1, 1), uuid()), (2, 'paid', 'a', 'a', NULL, NULL)")
    rules = [{"rule": "not_null", "for_each": ["raw", "place", "id"]}]
    report = dq.check(query, {"where": "x = 1 AND status = 'paid' AND kind = 'a'", "rules": rules})
    assert (report.blocked, report.row_count, fetched(report)) == (False, 1, 1)
