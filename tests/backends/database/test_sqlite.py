"""SQLite, and through it what all fetched tables share."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
import sqlalchemy

import dq_ops as dq
from dq_ops.conformance.running import run_cases

ORDERS = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, day DATE, at DATETIME, status TEXT, amount REAL, "the note" TEXT);
INSERT INTO orders VALUES
    (1, '2026-01-04', '2026-01-04 23:59:59.5', 'paid', 10, 'a'),
    (2, '2026-01-05', '2026-01-05T00:00:00', 'PAID', -1, NULL),
    (3, '2026-01-05', '2026-01-05 12:00:00', 'paid', 2.5, 'c'),
    (4, '2026-01-06', '2026-01-06 00:00:00', NULL, 4, 'd');
CREATE TABLE statuses (status TEXT, label TEXT);
INSERT INTO statuses VALUES ('paid', 'Paid');
"""
POSITIVE = {"rule": "in_range", "column": "amount", "min": 0}
HAS_X = {"rules": [{"rule": "not_null", "column": "x"}]}


@pytest.fixture
def stored(tmp_path):
    """Runs a script, and gives the file's URL."""

    def run(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
            connection.executescript(script)
        return f"sqlite:///{tmp_path}/shop.db"

    return run


@pytest.fixture
def url(stored):
    return stored(ORDERS)


@pytest.mark.slow
def test_every_case_that_sqlite_can_store_agrees(url):
    results = list(run_cases(url))
    assert [each for each in results if each.verdict not in ("agrees", "not stored")] == []
    lacking = {each.why.split("<")[0].split("(")[0] for each in results if each.verdict == "not stored"}
    assert lacking == {
        "sqlite does not allow these names of columns",
        "sqlite has no NaN",
        *(f"sqlite has no type for {type}" for type in ("struct", "list", "float", "decimal128", "duration[us]")),
    }


def test_the_named_columns_of_the_selected_rows_are_fetched_once(url, tmp_path):
    statements = []
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.set_trace_callback(statements.append)
        suite = {"key": "id", "where": "day = :ds", "rules": [POSITIVE, {"rule": "unique", "column": "id"}]}
        report = dq.check(dq.SqlTable("orders", connection), suite, params={"ds": "2026-01-05"})
    assert (report.row_count, report.results[0].failed, report.results[0].samples) == (2, 1, [{"id": 2, "amount": -1}])
    assert report.notes == ["2 rows were fetched from sqlite, with 3 of 6 columns, and checked outside it"]
    assert report.dataset == f"sqlite://{tmp_path}/shop.db.orders"
    assert len([sql for sql in statements if "amount" in sql]) == 1


@pytest.mark.parametrize(
    ("rule", "columns"),
    [
        ({"rule": "row_count", "min": 1}, 0),
        ({"rule": "not_null", "for_each": "a*"}, 2),
        ({"rule": "not_null", "column": "THE NOTE", "group_by": "day"}, 2),
        ({"rule": "expression", "sql": "amount * 2 > id"}, 2),
        ({"rule": "query", "sql": "SELECT * FROM data WHERE id > 9"}, 6),
        ({"rule": "query", "sql": "FROM data WHERE id > 9"}, 6),
        ({"rule": "query", "sql": "WITH w(a, b) AS (FROM data) SELECT a FROM w WHERE b IS NULL"}, 6),
        ({"rule": "query", "sql": "SELECT count(*) FROM data HAVING sum(id * amount) < 0"}, 2),
        ({"rule": "equals_ref", "ref": "same"}, 6),
    ],
)
def test_a_rule_gets_the_columns_that_it_reads(url, rule, columns):
    report = dq.check(dq.SqlTable("orders", url), {"rules": [rule]}, refs={"same": dq.SqlTable("orders", url)})
    assert report.results[0].status != "error"
    assert report.row_count == 4
    assert (f"with {columns} of 6" if columns else "none was fetched") in report.notes[0]


@pytest.mark.parametrize(
    ("declared", "values", "where", "selected", "fetched"),
    [
        ("INTEGER", "(1), (2), (3)", "x > 2", 1, 1),
        ("INTEGER", "(1), (1.5), (3)", "x > 1", 2, 3),
        ("INTEGER", "(1), (2)", "x < 99999999999999999999", 2, 2),
        ("TEXT COLLATE NOCASE", "('a'), ('B'), ('b')", "x = 'b'", 1, 1),
        ("TEXT COLLATE NOCASE", "('a'), ('B'), ('b')", "CAST(x AS VARCHAR) < 'a'", 1, 2),
        ("TEXT", "('2026-01-05'), ('2026-01-05 00:00:00'), ('2026-01-06')", "x = DATE '2026-01-05'", 2, 2),
        ("DATE", "('2026-01-05'), ('2026-01-06'), (NULL)", "x = DATE '2026-01-05'", 1, 1),
        ("DATE", "('2026-01-05'), ('2026-02-30'), ('2026-01-06')", "x = DATE '2026-01-05'", 2, 3),
        ("DATETIME", "('2026-01-05T01:00:00'), ('2026-01-05 03:00:00'), ('2026-01-06 01:00:00')",
         "x < TIMESTAMP '2026-01-05 02:00:00'", 1, 2),
        ("DATETIME", "('2026-01-06 01:00:00+05:00'), ('2026-01-06 01:00:00Z')",
         "x < TIMESTAMP '2026-01-05 23:00:00'", 1, 2),
        ("BOOLEAN", "(0), (2)", "x IN (2)", 1, 2),
    ],
)  # fmt: skip
def test_loose_types_lose_no_row_to_pruning(stored, declared, values, where, selected, fetched):
    url = stored(f"CREATE TABLE t (x {declared}); INSERT INTO t VALUES {values}")
    report = dq.check(dq.SqlTable("t", url), {**HAS_X, "where": where})
    assert (report.row_count, int(report.notes[0].split()[0])) == (selected, fetched)


@pytest.mark.parametrize(
    ("declared", "values", "arrives"),
    [
        ("INTEGER", "(9223372036854775807), (NULL)", [2**63 - 1, None]),
        ("INTEGER", "(1), (1.5)", [1.0, 1.5]),
        ("NUMERIC", "(9007199254740993)", [2**53 + 1]),
        ("BOOLEAN", "(0), (1)", [False, True]),
        ("BOOLEAN", "(0), (2)", [0, 2]),
        ("DATE", "('2026-01-05')", [date(2026, 1, 5)]),
        ("DATE", "('2026-01-05'), ('soon')", ["2026-01-05", "soon"]),
        ("DATETIME", "('2026-01-05 01:00:00+05:30')", [datetime(2026, 1, 4, 19, 30, tzinfo=UTC)]),
        ("DATETIME", "('2026-01-05 01:00:00Z'), ('2026-01-05')", ["2026-01-05 01:00:00Z", "2026-01-05"]),
        ("", "(x'00ff')", [b"\0\xff"]),
    ],
)
def test_values_arrive_unchanged(stored, tmp_path, declared, values, arrives):
    url = stored(f"CREATE TABLE t (x {declared}); INSERT INTO t VALUES {values}")
    dq.publish(dq.SqlTable("t", url), {"rules": [{"rule": "row_count", "min": 1}]}, tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet")["x"].to_pylist()
    assert (found, list(map(type, found))) == (arrives, list(map(type, arrives)))


@pytest.mark.parametrize("values", ["(1), ('CANARY')", "('CANARY'), (x'61')", "(9007199254740993), (0.5)"])
@pytest.mark.parametrize("cells", [20_000, 1], ids=["one batch", "two batches"])
def test_a_column_of_mixed_types_is_an_error_for_its_own_rules(stored, tmp_path, monkeypatch, values, cells):
    monkeypatch.setattr("dq_ops.backends.database.database.CELLS_AT_ONCE", cells)
    monkeypatch.setattr("dq_ops.backends.database.database.FEWEST_ROWS", 1)
    table = dq.SqlTable("t", stored(f"CREATE TABLE t (x, y DEFAULT 1); INSERT INTO t (x) VALUES {values}"))
    suite = {"rules": [{"rule": "not_null", "for_each": ["x", "y"]}]}
    report = dq.check(table, suite)
    assert [result.status for result in report.results[:2]] == ["error", "pass"]
    assert report.results[0].message.startswith("x holds values of several types")
    assert report.blocked and "CANARY" not in report.to_json()
    assert len(dq.failing_rows(table, {"rules": [{"rule": "in_range", "column": "y", "min": 2}]})) == 2
    assert len(dq.profile(table).columns) == 2
    with pytest.raises(dq.DataError, match="x holds values of several types"):
        dq.publish(table, {"rules": [{"rule": "not_null", "column": "y"}]}, tmp_path / "out.parquet")


def test_many_rows_are_spooled_and_read_again(stored, monkeypatch):
    monkeypatch.setattr("dq_ops.backends.local.shelf.IN_MEMORY", 0)
    url = stored(
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 260000) "
        "SELECT i % 259999 AS id, CASE WHEN i > 200000 THEN i + 0.5 WHEN i > 50000 THEN i END AS x FROM n"
    )
    rules = [{"rule": "unique", "column": "id"}, *HAS_X["rules"], {"rule": "sum", "column": "x", "min": 0}]
    unique, not_null, total, _ = dq.check(dq.SqlTable("t", url), {"rules": rules}).results
    assert (unique.failed, not_null.failed, total.value) == (2, 50_000, sum(range(50_001, 260_001)) + 30_000)


def test_past_the_limit_nothing_is_fetched(url, tmp_path):
    statements = []
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.set_trace_callback(statements.append)
        with pytest.raises(dq.DataError, match=r"over 3 rows .* raise `max_fetched_rows`"):
            dq.check(dq.SqlTable("orders", connection), {"rules": [POSITIVE]}, max_fetched_rows=3)
    assert not [sql for sql in statements if "amount" in sql]
    with pytest.raises(dq.DataError, match="the query has over 3 rows"):
        dq.check(dq.SqlQuery("SELECT * FROM orders", url), {"rules": [POSITIVE]}, max_fetched_rows=3)
    assert dq.check(dq.SqlTable("orders", url), {"rules": [POSITIVE]}, max_fetched_rows="4").row_count == 4
    one_day = {"where": "day = '2026-01-05'", "rules": [POSITIVE]}
    assert dq.check(dq.SqlTable("orders", url), one_day, max_fetched_rows=2).row_count == 2


def test_split_and_publish_have_every_column(url, tmp_path):
    good, bad, _ = dq.split(dq.SqlTable("orders", url), {"rules": [POSITIVE]})
    assert (list(good["id"]), list(bad["id"]), list(good["the note"])) == ([1, 3, 4], [2], ["a", "c", "d"])
    one_day = {"where": "day = '2026-01-06'", "rules": [POSITIVE]}
    with pytest.raises(dq.SuiteError, match="outside the suite's `where`"):
        dq.publish(dq.SqlTable("orders", url), one_day, tmp_path / "out.parquet")
    dq.publish(dq.SqlTable("orders", url), {**one_day, "unselected": "drop"}, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["at"].to_pylist() == [datetime(2026, 1, 6)]
    with pytest.raises(dq.SuiteError, match="a table in sqlite cannot be a target"):
        dq.publish(good, {"rules": [POSITIVE]}, dq.SqlTable("orders", url))


def test_a_query_binds_its_own_params_and_the_runs(url):
    sql = "SELECT id, amount, ':day' AS x FROM orders WHERE day = :day AND id IN :ids AND amount < :most; -- :none"
    query = dq.SqlQuery(sql, url, {"ids": [1, 2], "most": Decimal("0.5")})
    report = dq.check(query, {"rules": [POSITIVE]}, params={"day": date(2026, 1, 5), "ids": [3]})
    assert (report.row_count, report.results[0].failed, report.dataset) == (1, 1, "suite")
    hostile = dq.SqlQuery("SELECT amount FROM orders WHERE status = :status", url, {"status": "x' OR 1 = 1 --"})
    assert dq.check(hostile, {"rules": [POSITIVE]}).row_count == 0


@pytest.mark.parametrize(
    ("sql", "error", "says"),
    [
        ("DELETE FROM orders", dq.SuiteError, "must be a SELECT"),
        ("", dq.SuiteError, "must be a SELECT"),
        ("SELECT 1; DROP TABLE orders", dq.SuiteError, "more than one statement"),
        ("WITH a AS (SELECT 1) DELETE FROM orders", dq.SuiteError, "must only read"),
        ("SELECT * INTO other FROM orders", dq.SuiteError, "must only read"),
        ("SELECT 1) t, (SELECT 2", dq.SuiteError, "brackets do not match"),
        ("SELECT 'CANARY", dq.SuiteError, "never closed"),
        ("SELECT :missing", dq.SuiteError, "has :missing"),
        ("SELECT 1 FROM orders 'CANARY' 'CANARY'", dq.DataError, "a syntax error"),
        ("SELECT nope FROM orders", dq.DataError, "no such column: nope"),
        ("SELECT * FROM nope", dq.DataNotFoundError, "no such table: nope"),
        ("SELECT CAST(x'ff43414e415259' AS TEXT) AS x", dq.DataError, "not UTF-8"),
    ],
)
def test_a_bad_query_says_why(url, sql, error, says):
    with pytest.raises(error, match=says) as raised:
        dq.check(dq.SqlQuery(sql, url), HAS_X)
    assert "CANARY" not in str(raised.value)


def test_a_bad_file_or_table_says_which(url, tmp_path):
    with pytest.raises(dq.DataNotFoundError, match="no table nope"):
        dq.check(dq.SqlTable("nope", url), HAS_X)
    with pytest.raises(dq.DataNotFoundError, match="there is no SQLite file"):
        dq.check(dq.SqlTable("t", f"sqlite:///{tmp_path}/absent.db"), HAS_X)
    assert not (tmp_path / "absent.db").exists()
    (tmp_path / "text.db").write_text("no database " * 20)
    with pytest.raises(dq.DataError, match="not an SQLite database"):
        dq.check(dq.SqlTable("t", f"sqlite:///{tmp_path}/text.db"), HAS_X)


def test_a_lock_or_a_timeout_is_an_outage(url, tmp_path):
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) AS x FROM n"
    with pytest.raises(dq.OutageError, match="past the timeout"):
        dq.check(dq.SqlQuery(endless, url), HAS_X, timeout=0.1)
    file = tmp_path / "shop.db"
    with closing(sqlite3.connect(file)) as writer, closing(sqlite3.connect(file, timeout=0)) as reader:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(dq.OutageError, match="SQLITE_BUSY"):
            dq.check(dq.SqlTable("orders", reader), HAS_X)


def test_the_callers_connection_is_shared_and_left_as_it_was(url, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db", detect_types=sqlite3.PARSE_DECLTYPES)) as connection:
        connection.row_factory = lambda cursor, row: {"row": row}
        connection.execute("INSERT INTO orders (id, day) VALUES (5, 'soon')")
        assert (
            dq.check(dq.SqlTable("orders", connection), {"rules": [{"rule": "not_null", "column": "day"}]}).row_count
            == 5
        )
        connection.execute("INSERT INTO orders (id) VALUES (6)")
        connection.rollback()
    assert dq.check(dq.SqlTable("orders", sqlalchemy.create_engine(url)), {"rules": [POSITIVE]}).row_count == 4


def test_the_history_may_be_in_the_checked_file(url, tmp_path):
    report = dq.check(dq.SqlTable("orders", url), {"rules": [POSITIVE]}, history=tmp_path / "shop.db")
    assert report.row_count == 4


def test_an_adbc_connection_gives_arrow(stored, url, tmp_path):
    from adbc_driver_sqlite import dbapi

    stored("ALTER TABLE orders ADD COLUMN x; UPDATE orders SET x = iif(id = 1, 'one', id)")
    with dbapi.connect(str(tmp_path / "shop.db")) as connection:
        report = dq.check(dq.SqlTable("orders", connection), {"rules": [POSITIVE, *HAS_X["rules"]]})
        query = dq.SqlQuery("SELECT amount FROM orders WHERE id > :id", connection, {"id": 2})
        assert dq.check(query, {"rules": [POSITIVE]}).row_count == 2
    assert [(each.status, each.failed) for each in report.results[:2]] == [("fail", 1), ("error", None)]


@pytest.mark.slow
def test_the_command_line_takes_a_query_and_refs(url, tmp_path):
    (tmp_path / "suite.yml").write_text(
        "rules:\n- {rule: foreign_key, column: status, ref: a}\n- {rule: foreign_key, column: status, ref: b, name: b}"
    )
    command = [sys.executable, "-c", "from dq_ops.cli import main; main()", "check", url, "--format", "json"]
    command += ["--query", "SELECT status FROM orders WHERE day = :ds", "--param", "ds=2026-01-05"]
    command += ["--suite", tmp_path / "suite.yml", "--ref", "a=table:statuses", "--ref", f"b={url}#statuses"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert [result["failed"] for result in json.loads(done.stdout)["results"][:2]] == [1, 1]


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("sql", ['SELECT "statsu" AS x FROM orders', 'SELECT id AS x FROM orders WHERE "statsu" != 1'])
def test_a_mistyped_name_in_double_quotes_is_not_read_as_text(url, sql, is_open):
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        query = dq.SqlQuery(sql, connection if is_open else url)
        with pytest.raises(dq.DataError, match="no such column: statsu; double quotes name a column"):
            dq.check(query, HAS_X)


def test_double_quotes_still_name_columns_and_a_view_keeps_its_own(stored):
    url = stored(ORDERS + 'CREATE VIEW paid AS SELECT *, 1 AS "a`""b" FROM orders WHERE status = "paid";')
    sql = """SELECT "the note" AS "x", p."a`""b" + 1 FROM "paid" p WHERE "id" > :id AND status != '"' -- "a" """
    report = dq.check(dq.SqlQuery(sql, url, {"id": 1}), HAS_X)
    assert (report.row_count, report.blocked) == (1, False)
