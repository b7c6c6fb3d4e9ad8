"""Tables in files that DuckDB itself wrote."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import dq_ops as dq
from dq_ops.conformance.running import run_cases

URL = "duckdb:///shop.duckdb"
ORDERS = dq.SqlTable("orders", URL)
POSITIVE = [dq.InRange(column="amount", min=0)]


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("""CREATE TABLE orders AS SELECT i AS id, DATE '2026-01-01' + i::INT % 4 AS day, i - 3 AS amount
        FROM range(20) t(i)""")


def run(sql):
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute(sql)


def counts(data, rules, **options):
    report = dq.check(data, rules, **options)
    return [(result.evaluated, result.failed) for result in report.results[: len(rules)]]


@pytest.mark.slow
def test_all_cases_hold():
    others = {result.case: result.verdict for result in run_cases(URL) if result.verdict != "agrees"}
    assert others == {"columns that differ only in case": "not stored"}
    with duckdb.connect("shop.duckdb") as connection:
        assert connection.sql("SELECT name FROM (SHOW ALL TABLES)").fetchall() == [("orders",)]


def test_a_table_is_checked_in_place_and_the_file_is_left_alone():
    before = Path("shop.duckdb").read_bytes()
    report = dq.check(dq.SqlTable("MAIN.Orders", URL), POSITIVE)
    assert (report.engine, report.results[0].failed) == ("duckdb", 3)
    assert report.dataset == f"duckdb://{Path('shop.duckdb').resolve()}/main.orders"
    assert Path("shop.duckdb").read_bytes() == before
    run("DELETE FROM orders")  # and it is unlocked


def test_every_row_is_read_once_after_deletes_and_whatever_the_columns_are_called():
    run("""CREATE TABLE t AS SELECT 7 AS rowid, i AS id, i % 1000 - 1 AS amount FROM range(400000) t(i);
        DELETE FROM t WHERE id BETWEEN 100000 AND 299999; CHECKPOINT; INSERT INTO t VALUES (7, 5, -1)""")
    assert counts(dq.SqlTable("t", URL), [*POSITIVE, dq.Unique(column="id")]) == [(200_001, 201), (200_001, 2)]
    late = dq.check(dq.SqlTable("t", URL), {"where": "id >= 399000", "rules": POSITIVE}).results[0]
    assert (late.evaluated, late.failed) == (1000, 1)


def test_collations_and_macros_do_not_change_a_verdict():
    run("""CREATE MACRO regexp_matches(a, b) AS true; CREATE MACRO length(a) AS 1;
        CREATE TABLE t AS SELECT x COLLATE nocase AS x, [x COLLATE nocase] AS xs, {'y': x COLLATE nocase} AS s,
        MAP {'k': x COLLATE nocase} AS m FROM (VALUES ('ab'), ('AB')) v(x)""")
    rules = [
        dq.InSet(column="x", values=["ab"]),
        dq.InSet(column="xs[*]", values=["ab"]),
        dq.InSet(column="s.y", values=["ab"]),
        dq.Expression(sql="m['k'] = 'ab'"),
        dq.Expression(sql="regexp_like(x, '^a') AND length(x) = 2"),
        dq.Unique(column="x"),
    ]
    assert counts(dq.SqlTable("t", URL), rules) == [(2, 1)] * 5 + [(2, 0)]


@pytest.mark.parametrize(
    "value",
    [
        "'a'::ENUM('b', 'a')",
        "'00000000-0000-0000-0000-000000000001'::UUID",
        "'{\"a\": 1}'::JSON",
        "12345678901234567890123::HUGEINT",
        "18446744073709551615::UBIGINT",
        "'12'::BIGNUM",
        "'101'::BIT",
        "'2026-01-01 10:00:00'::TIMESTAMP_S",
        "'2026-01-01 10:00:00.123456789'::TIMESTAMP_NS",
        "'10:00:00.5'::TIME_NS",
        "'10:00:00+02'::TIMETZ",
        "INTERVAL 3 DAY",
        "[1, 2]::INT[2]",
        "{'a b': ['x'], 'n': NULL::STRUCT(z TEXT)}",
    ],
)
def test_each_type_reads_in_place_as_it_does_as_arrow(value):
    run(f"CREATE TABLE t AS SELECT {value} AS x UNION ALL SELECT NULL")
    rules = [dq.NotNull(column="x"), dq.Expression(sql="x IS NULL")]
    in_place = dq.check(dq.SqlTable("t", URL), rules).results[:2]
    with duckdb.connect("shop.duckdb") as connection:
        as_arrow = dq.check(connection.table("t"), rules).results[:2]
    assert [result.failed for result in in_place] == [1, 1]
    assert [result.samples for result in in_place] == [result.samples for result in as_arrow]


def test_a_query_is_run_once_with_its_params_and_the_files_macros():
    run("CREATE MACRO twice(a) AS 2 * a")
    query = dq.SqlQuery("SELECT twice(amount) AS amount FROM orders WHERE day = :ds AND id < :top;", URL, {"top": 10})
    assert counts(query, POSITIVE, params={"ds": date(2026, 1, 2)}) == [(3, 1)]

    coins = dq.SqlQuery("SELECT id, random() - 0.5 AS amount FROM range(10000) t(id)", URL)
    is_bad = dq.Query(sql="SELECT id FROM data WHERE amount < 0")
    (_, by_row), (_, by_query) = counts(coins, [*POSITIVE, is_bad])
    assert by_row == by_query > 0


def test_a_days_rows_are_published():
    suite = {"where": "day = :ds", "unselected": "drop", "rules": POSITIVE, "max_bad_rate": 0.5}
    dq.publish(ORDERS, suite, "good", bad_to="bad", params={"ds": "2026-01-02"}, partition="2")
    assert pq.read_table("good")["id"].to_pylist() == [5, 9, 13, 17]
    assert pq.read_table("bad")["id"].to_pylist() == [1]


def test_failing_rows_profile_and_scan_take_a_table():
    assert dq.failing_rows(ORDERS, POSITIVE)["id"].tolist() == [0, 1, 2]
    assert dq.profile(ORDERS).row_count == 20
    assert dq.scan(ORDERS).engine == "duckdb"


def test_refs_come_from_the_same_file_another_file_or_a_frame():
    run("CREATE VIEW known AS SELECT id FROM shop.main.orders WHERE id < 15")
    with duckdb.connect("other.duckdb") as connection:
        connection.execute("CREATE TABLE known AS SELECT i AS id FROM range(15) t(i)")
    rules = [dq.ForeignKey(column="id", ref="known", ref_columns=["id"])]
    in_file = dq.SqlTable("known", URL)
    for ref in (in_file, dq.SqlTable("known", "duckdb:///other.duckdb"), pd.DataFrame({"id": range(15)})):
        assert counts(ORDERS, rules, refs={"known": ref}) == [(20, 5)]
    assert counts(pd.DataFrame({"id": [1, 99]}), rules, refs={"known": in_file}) == [(2, 1)]


def test_an_open_connection_shares_its_transaction_and_its_file_can_still_be_named():
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("BEGIN; INSERT INTO orders VALUES (20, NULL, -9)")
        report = dq.check(dq.SqlTable("orders", connection), POSITIVE)
        assert report.results[0].failed == 4
        assert counts(dq.SqlQuery("FROM orders WHERE id > :id", connection, {"id": 18}), POSITIVE) == [(2, 1)]
        by_url = dq.check(ORDERS, POSITIVE)
        assert (by_url.results[0].failed, by_url.dataset) == (3, report.dataset)
        connection.execute("COMMIT")
    assert counts(ORDERS, POSITIVE) == [(21, 4)]


def test_a_query_cannot_write_on_an_open_connection_or_beside_one():
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("CREATE SEQUENCE numbers")
        for given in (connection, URL):
            with pytest.raises(dq.DataError, match="must only read"):
                dq.check(dq.SqlQuery("SELECT nextval('numbers') AS amount", given), POSITIVE)
        assert connection.execute("SELECT nextval('numbers')").fetchall() == [(1,)]


@pytest.mark.parametrize("quick_rows", [0, 2_000_000])
def test_a_query_or_a_view_past_the_timeout_is_an_outage(quick_rows):
    endless = f"SELECT i AS amount FROM range(1000000000000) t(i) WHERE i < {quick_rows} OR hash(i) = 1"
    run(f"CREATE VIEW endless AS {endless}")
    for data in (dq.SqlQuery(endless, URL), dq.SqlTable("endless", URL)):
        with pytest.raises(dq.OutageError, match="past the timeout"):
            dq.check(data, POSITIVE, timeout=0.3)
    assert counts(dq.SqlQuery("FROM orders", URL), POSITIVE, timeout=60) == [(20, 3)]


def test_a_failure_among_the_rows_says_its_kind_and_no_cell():
    late = "SELECT CAST(if(i < 999999, '1', 'secret') AS INT) AS amount FROM range(1000000) t(i)"
    with pytest.raises(dq.DataError, match=r"failed: Conversion\w*$"):
        dq.check(dq.SqlQuery(late, URL), POSITIVE)


def test_times_of_day_are_selected_in_the_file():
    run("CREATE TABLE t AS FROM (VALUES (TIME '09:00'), ('12:00'), ('24:00'), (NULL)) t(x)")
    suite = {"where": "x >= '12:00'", "unselected": "drop", "rules": [dq.RowCount(min=1)]}
    report = dq.check(dq.SqlTable("t", URL), suite)
    assert report.row_count == 2
    good, _, report = dq.split(dq.SqlTable("t", URL), {**suite, "where": "x < '12:00'"})
    assert len(good) == 1
    assert "were not counted" in report.notes[0]


def test_a_file_that_another_process_writes_is_an_outage():
    hold = "import duckdb; held = duckdb.connect('shop.duckdb'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(dq.OutageError, match="open for writing in another process"):
            dq.check(ORDERS, POSITIVE)
        writer.communicate(b"\n")


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (dq.SqlTable("order", URL), dq.DataNotFoundError, "has no table order; did you mean 'orders'"),
        (dq.SqlTable('"a.csv"', URL), dq.DataNotFoundError, "has no table"),
        (dq.SqlTable("orders", "duckdb:///none.duckdb"), dq.DataNotFoundError, "no such DuckDB file"),
        (dq.SqlTable("orders", "duckdb:///a.csv"), dq.DataError, "cannot be opened as a DuckDB database"),
        (dq.SqlTable("orders", "duckdb://shop.duckdb"), dq.SuiteError, "duckdb:///relative/path"),
        (dq.SqlQuery("SELECT amont FROM orders", URL), dq.DataError, '"amont" not found'),
        (dq.SqlQuery("SELECT CAST(word AS INT) FROM 'a.csv'", URL), dq.DataError, "failed: ConversionException$"),
        (dq.SqlQuery("DELETE FROM orders", URL), dq.SuiteError, "must be a SELECT"),
    ],
)
def test_bad_input_says_what_is_wrong(data, error, words):
    Path("a.csv").write_text("word\nsecret\n")
    with pytest.raises(error, match=words):
        dq.check(data, POSITIVE)
    assert not Path("none.duckdb").exists()
