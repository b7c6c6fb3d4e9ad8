"""A check of a fetched table, beside the bare fetch of the same columns.

`python benchmarks/databases.py [ROWS]` makes its tables in SQLite and in a MariaDB that it starts on loopback. The
bare fetch takes the driver's rows, some thousands at a time, and throws them away.
"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pymysql
import sqlalchemy
from printing import duration, show

import dq_ops as dq

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.database_servers import mariadb_server

RUNS = 5
TABLE = """
CREATE TABLE orders (
    id BIGINT PRIMARY KEY, customer INT, status VARCHAR(10), amount DECIMAL(12, 2), day DATE, placed DATETIME,
    address VARCHAR(60), note VARCHAR(60)
)"""
IN_SQLITE = """
INSERT INTO orders WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {rows})
SELECT n, n * 7919 % 50000, iif(n % 5, 'paid', 'open'), n * 31 % 100000 / 100.0, date('2026-01-01', n % 365 || ' days'),
    datetime('2026-01-01', n || ' seconds'), n || ' Main Street', hex(n)
FROM numbers"""
IN_MARIADB = """
INSERT INTO orders
SELECT seq, seq * 7919 % 50000, if(seq % 5, 'paid', 'open'), seq * 31 % 100000 / 100,
    '2026-01-01' + INTERVAL seq % 365 DAY, '2026-01-01' + INTERVAL seq SECOND, concat(seq, ' Main Street'), hex(seq)
FROM seq_1_to_{rows}"""
SELECT = "SELECT id, customer, status, amount, day, placed FROM orders"
SUITE = dq.Suite(
    rules=[
        {"rule": "unique", "column": "id"},
        {"rule": "not_null", "for_each": ["id", "customer", "day", "placed"]},
        {"rule": "in_set", "column": "status", "values": ["paid", "open"]},
        {"rule": "in_range", "column": "amount", "min": 0, "max": 999},
        {"rule": "in_range", "column": "day", "min": "2026-01-01"},
        {"rule": "mean", "column": "amount", "min": 1},
    ]
)


def fetch(cursor):
    cursor.execute(SELECT)
    while cursor.fetchmany(5000):
        pass


def timed(work):
    clock, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - processor


def compared(name, url, cursor, rows):
    """The best of each, taken in turns, so that a busy moment does not fall on one alone."""

    def check():
        assert dq.check(dq.SqlTable("orders", url), SUITE).row_count == rows

    runs = [(*timed(lambda: fetch(cursor)), *timed(check)) for _ in range(RUNS)]
    bare, bare_cpu, ours, our_cpu = map(min, zip(*runs, strict=True))
    return name, duration(bare), duration(ours), f"{ours / bare:.2f}", f"{our_cpu / bare_cpu:.2f}"


def measurements(rows):
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/shop.db")) as connection:
        connection.executescript(f"{TABLE}; {IN_SQLITE.format(rows=rows)}")
        yield compared("SQLite, sqlite3", f"sqlite:///{folder}/shop.db", connection.cursor(), rows)
    with mariadb_server() as url:
        login = sqlalchemy.make_url(url).translate_connect_args(username="user")
        with closing(pymysql.connect(**login, autocommit=True)) as connection:
            connection.query(TABLE)
            connection.query(IN_MARIADB.format(rows=rows))
            yield compared("MariaDB, PyMySQL", url, connection.cursor(pymysql.cursors.SSCursor), rows)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    header = "Database | Bare fetch | Check | Ratio | Ratio of CPU time"
    show(f"Nine rules on 6 of 8 columns, {count:,} rows", header, measurements(count))
