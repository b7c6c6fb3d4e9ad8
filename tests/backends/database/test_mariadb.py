"""A real MariaDB, whose zone is +05:30, and whose collation ignores case, accents and trailing spaces."""

import traceback
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
import sqlalchemy
from support import free_port

import dq_ops as dq
from dq_ops.conformance.running import run_cases
from dq_ops.lineage.datasets import identity

HAS_X = {"rules": [{"rule": "not_null", "column": "x"}]}
HAS_ROWS = {"rules": [{"rule": "row_count", "min": 1}]}


def connect(url, **keywords):
    parts = sqlalchemy.make_url(url).translate_connect_args(username="user")
    return closing(pymysql.connect(**parts, **keywords))


def run(url, *statements):
    with connect(url, autocommit=True, sql_mode="") as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall()


@pytest.fixture
def table(mariadb):
    def create(columns, values):
        name = f"t{uuid.uuid4().hex}"
        run(mariadb, f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {values}")
        return dq.SqlTable(name, mariadb)

    return create


def test_every_case_that_mariadb_can_store_agrees(mariadb):
    before = run(mariadb, "SHOW DATABASES")
    results = list(run_cases(mariadb))
    assert [each for each in results if each.verdict not in ("agrees", "not stored")] == []
    assert {each.why.split("<")[0] for each in results if each.verdict == "not stored"} == {
        "a value is out of the range of its type in mysql",
        "mysql does not allow these names of columns",
        *(
            f"mysql has no {what}"
            for what in ("NaN", "infinity", "type for struct", "type for list", "type for duration[us]")
        ),
    }
    assert run(mariadb, "SHOW DATABASES") == before


VALUES = [
    ("BIGINT UNSIGNED", "18446744073709551615", 2**64 - 1),
    ("BIGINT", "-9223372036854775808", -(2**63)),
    ("INT(5) ZEROFILL", "42", 42),
    ("DECIMAL(38, 10)", "1234567890123456789012345678.0123456789", Decimal("1234567890123456789012345678.0123456789")),
    ("DECIMAL(65, 30)", f"{'9' * 35}.{'1' * 30}", Decimal(f"{'9' * 35}.{'1' * 30}")),
    ("DECIMAL(6, 2) ZEROFILL", "1.5", Decimal("1.50")),
    ("FLOAT", "1.2345678", float(np.float32(1.2345678))),
    ("DOUBLE", "0.1e0 + 0.2e0", 0.1 + 0.2),
    ("BOOLEAN", "TRUE", True),
    ("TINYINT(1)", "2", 2),
    ("BIT(1)", "1", True),
    ("BIT(64)", "18446744073709551615", 2**64 - 1),
    ("YEAR", "2026", 2026),
    ("DATE", "'9999-12-31'", date(9999, 12, 31)),
    ("DATETIME(6)", "'2026-01-05 01:00:00.000001'", datetime(2026, 1, 5, 1, 0, 0, 1)),
    ("TIMESTAMP(3) NULL", "'2026-01-05 01:00:00.5'", datetime(2026, 1, 4, 19, 30, 0, 500_000, UTC)),
    ("TIME(6)", "'23:59:59.999999'", time(23, 59, 59, 999_999)),
    ("TIME(1)", "'-30:00:00.5'", -timedelta(hours=30, seconds=0.5)),
    ("VARCHAR(9)", "'🙂 '", "🙂 "),
    ("VARCHAR(9) CHARACTER SET latin1", "'é'", "é"),
    ("VARBINARY(9)", "x'ff00'", b"\xff\0"),
    ("ENUM('a', 'b')", "'b'", "b"),
    ("JSON", "'{\"a\": 1.10}'", '{"a": 1.10}'),
    ("UUID", "'123e4567-e89b-12d3-a456-426614174000'", "123e4567-e89b-12d3-a456-426614174000"),
]


@pytest.mark.parametrize("given", ["table", "query", "utf8mb3"])
def test_values_arrive_unchanged(mariadb, table, tmp_path, given):
    columns = ", ".join(f"c{number} {type}" for number, (type, _, _) in enumerate(VALUES))
    data = table(columns, f"({', '.join(sql for _, sql, _ in VALUES)}), ({', '.join(['NULL'] * len(VALUES))})")
    if given == "query":
        data = dq.SqlQuery(f"SELECT * FROM {data.table}", mariadb)
    elif given == "utf8mb3":
        data = dq.SqlTable(data.table, f"{mariadb}?charset=utf8")
    dq.publish(data, HAS_ROWS, tmp_path / "out.parquet")
    found, empty = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(value, type(value)) for value in found.values()] == [(value, type(value)) for _, _, value in VALUES]
    assert set(empty.values()) == {None}


@pytest.mark.parametrize(
    ("type", "value"), [("DATE", "0000-00-00"), ("DATETIME", "2026-01-00"), ("TIMESTAMP", "0000-00-00")]
)
def test_a_zero_date_is_an_error_for_its_own_rules(table, type, value):
    data = table(f"x {type}, y INT", f"('{value}', 1), ('2026-01-05', 2)")
    on_x, on_y, _ = dq.check(data, {"rules": [{"rule": "not_null", "for_each": ["x", "y"]}]}).results
    assert (on_x.status, on_y.status) == ("error", "pass")
    assert on_x.message.startswith("x holds zero dates")


WHERES = [
    "word = 'a'", "word IN ('A', 'e')", "word > 'Z'", "word != 'a'", "word = 'é'", "word = '🙂'", "word = ''",
    "word = 'back\\slash'", "word = '100%'", "n > 1", "n IN (1, 18446744073709551615)", "n < -1", "n IS NULL",
    "price >= 0.015", "price = 0.01", "ratio = 0.1", "ratio > 0.1", "day = '2026-01-05'", "day < '2026-01-05' OR n = 3",
    "at >= '2026-01-05 00:00:00.000001'", "CAST(stamp AS DATE) = '2026-01-05'", "stamp > '1900-01-01'",
    "stamp < '2100-01-01'", "stamp < '2026-01-04T20:00:00Z'", "flag AND n = 1", "year > 26", "size = 'l'",
]  # fmt: skip


def test_what_is_sent_down_changes_no_result(table):
    rows = {
        "word VARCHAR(20) CHARACTER SET latin1": ["a", "A", "a ", "é", "", "back\\slash", "100%"],
        "n BIGINT UNSIGNED": [1, 2, 3, 2**64 - 1, None, 0, 1],
        "price DECIMAL(5, 2)": [Decimal(n) / 100 for n in range(7)],
        "ratio FLOAT": pa.array([0.1, 0.2, 0, None, 0.1, 1, 2], pa.float32()),
        "day DATE": [date(2026, 1, 1 + n) for n in range(7)],
        "at DATETIME(6)": [datetime(2026, 1, 5) + timedelta(microseconds=n - 3) for n in range(7)],
        "stamp TIMESTAMP NULL": [datetime(2026, 1, 4, 17 + n, tzinfo=UTC) for n in range(7)],
        "flag BOOLEAN": [True, False, None, True, True, False, False],
        "year YEAR": [2020 + n for n in range(7)],
        "size ENUM('s', 'l')": ["s", "l", "s", "s", None, "l", "s"],
    }
    rows["n BIGINT UNSIGNED"] = pa.array(rows["n BIGINT UNSIGNED"], pa.uint64())
    in_memory = pa.table({column.split()[0]: values for column, values in rows.items()})
    data = table(", ".join([*rows, "INDEX (stamp)", "INDEX (word)"]), "()")
    with connect(data.connection, autocommit=True, init_command="SET time_zone = '+00:00'") as connection:
        connection.query(f"DELETE FROM {data.table}")
        insert = f"INSERT INTO {data.table} VALUES ({', '.join(['%s'] * len(rows))})"
        connection.cursor().executemany(insert, [tuple(row.values()) for row in in_memory.to_pylist()])
    fetched = {}
    for where in WHERES:
        suite = {"where": where, "timezone": "Asia/Kolkata", "rules": [{"rule": "sum", "column": "price", "min": 0}]}
        ours, expected = dq.check(data, suite), dq.check(in_memory, suite)
        assert expected.row_count is not None, where
        assert (ours.row_count, ours.results[0].value) == (expected.row_count, expected.results[0].value), where
        fetched[where] = int(ours.notes[0].split()[0])
    assert [fetched[where] for where in ("day = '2026-01-05'", "word = 'a'", "flag AND n = 1")] == [1, 3, 2]


def test_the_data_and_its_refs_are_of_one_snapshot(mariadb, table):
    data, ref = table("x INT", "(1)"), table("x INT", "(1)")
    with connect(mariadb) as connection:
        send = connection.query

        def query(sql, *more, **keywords):
            if ref.table in sql:
                run(mariadb, f"DELETE FROM {ref.table}")
            return send(sql, *more, **keywords)

        connection.query = query
        suite = {"rules": [{"rule": "foreign_key", "column": "x", "ref": "ref"}]}
        report = dq.check(dq.SqlTable(data.table, connection), suite, refs={"ref": dq.SqlTable(ref.table, connection)})
    assert report.status == "pass"
    assert run(mariadb, f"SELECT count(*) FROM {ref.table}") == ((0,),)


def test_a_query_cannot_write(mariadb, table):
    name = table("x INT", "(1)").table
    run(mariadb, f"CREATE FUNCTION f{name}() RETURNS INT BEGIN DELETE FROM {name}; RETURN 1; END")
    with pytest.raises(dq.DataError, match="must only read"):
        dq.check(dq.SqlQuery(f"SELECT f{name}() AS x", mariadb), HAS_X)
    with pytest.raises(dq.SuiteError, match="the server would run"):
        dq.check(dq.SqlQuery("SELECT 1 /*! , 2 */ AS x", mariadb), HAS_X)
    assert run(mariadb, f"SELECT count(*) FROM {name}") == ((1,),)


def test_a_query_keeps_its_own_syntax_and_binds_params(mariadb, table):
    name = table("at TIMESTAMP, `a%b` TEXT", "('2026-01-05 05:30:00', '5%'), ('2026-01-06', '6%')").table
    sql = (
        f"WITH a AS (SELECT * FROM {name}) SELECT INSERT(`a%b`, 1, 0, ':x') x FROM a WHERE at = :at AND `a%b` LIKE '5%'"
    )
    at = datetime.fromisoformat("2026-01-05T01:00:00+01:00")
    suite = {"rules": [{"rule": "in_set", "column": "x", "values": [":x5%"]}]}
    report = dq.check(dq.SqlQuery(sql, mariadb, {"at": at}), suite)
    assert (report.status, report.row_count) == ("pass", 1)


def test_the_callers_transaction_is_shared_and_left_as_it_was(mariadb, table):
    name = table("x INT", "(1)").table
    engine = sqlalchemy.create_engine(mariadb.replace("mysql:", "mariadb+pymysql:"))
    with engine.connect() as connection:
        connection.exec_driver_sql(f"INSERT INTO {name} VALUES (2)")
        assert dq.check(dq.SqlTable(name, connection), HAS_X, timeout=60).row_count == 2
        settings = connection.exec_driver_sql(f"SELECT @@time_zone, @@max_statement_time, count(*) FROM {name}")
        assert settings.one() == ("+05:30", 0, 2)
        connection.rollback()
    report = dq.check(dq.SqlTable(name, engine), HAS_X)
    assert report.row_count == 1
    assert identity(report.dataset) == (f"mysql://127.0.0.1:{engine.url.port}", f"shop.{name}")
    with engine.begin() as connection:
        connection.exec_driver_sql(f"INSERT INTO {name} VALUES (3)")
    engine.dispose()


def test_a_denied_column_is_named(mariadb, table, tmp_path):
    name = table("x INT, secret INT", "(1, 2)").table
    run(mariadb, f"GRANT SELECT (x) ON {name} TO narrow@'%' IDENTIFIED BY 'CANARY-PASSWORD'")
    data = dq.SqlTable(name, mariadb.replace("dq:", "narrow:"))
    on_x, on_secret, _ = dq.check(data, {"rules": [{"rule": "not_null", "for_each": ["x", "secret"]}]}).results
    assert (on_x.status, on_secret.status) == ("pass", "error")
    assert "lacks the SELECT privilege on secret" in on_secret.message
    for rule in ({"rule": "schema", "forbidden": ["secret"]}, {"rule": "not_null", "for_each": "s*"}):
        with pytest.raises(dq.DataError, match="needs every column"):
            dq.check(data, {"rules": [rule]})
    with pytest.raises(dq.DataError, match="needs every column"):
        dq.publish(data, HAS_X, tmp_path / "out.parquet")
    with pytest.raises(dq.DataError, match="for column 'secret'"):
        dq.check(dq.SqlQuery(f"SELECT secret FROM {name}", data.connection), HAS_X)


def test_a_connection_that_is_killed_among_the_rows_is_an_outage(mariadb, monkeypatch):
    from dq_ops.backends.database.mysql import MySql

    def kill_and_convert(database, values):
        run(
            mariadb, f"BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR 1094 DO 0; KILL {database.connection.thread_id()}; END"
        )
        return pa.array(values)

    monkeypatch.setattr(MySql, "as_array", kill_and_convert)
    with pytest.raises(dq.OutageError):
        dq.check(dq.SqlQuery("SELECT repeat('x', 100) AS x FROM seq_1_to_5000000", mariadb), HAS_X)


def test_each_mishap_says_which_and_shows_no_password(mariadb):
    nowhere = f"mysql://dq:CANARY@127.0.0.1:{free_port()}/shop"
    mishaps = [
        (dq.SqlTable("nope", mariadb), dq.DataNotFoundError, "has no table nope"),
        (dq.SqlQuery("SELECT nope", mariadb), dq.DataError, "Unknown column 'nope'"),
        (dq.SqlQuery("SELECT FROM :p", mariadb, {"p": "CANARY"}), dq.DataError, "a syntax error"),
        (dq.SqlQuery("SELECT count(*) x FROM seq_1_to_9999999999 WHERE seq % 2", mariadb), dq.OutageError, "timeout"),
        (dq.SqlTable("t", mariadb.replace("PASSWORD", "WRONG")), dq.DataError, "refused the login"),
        (dq.SqlTable("t", f"{mariadb}?charset=latin1"), dq.DataError, "charset=utf8mb4"),
        (dq.SqlTable("t", f"{mariadb}?nope=CANARY"), dq.DataError, "one of the connection's options"),
        (dq.SqlTable("t", nowhere), dq.OutageError, "cannot be reached"),
        (dq.SqlTable("t", nowhere.replace("CANARY", "a@CANARY")), dq.DataError, "write @ as %40"),
        (dq.SqlTable("t", nowhere.replace("mysql", "mysql+mysqldb")), dq.DataError, "package mysqlclient"),
        (dq.SqlTable("t", nowhere.replace("mysql", "mssql")), dq.DataError, "package pyodbc"),
        (dq.SqlTable("t", nowhere.replace("mysql", "redshift")), dq.DataError, "package sqlalchemy-redshift"),
        (dq.SqlTable("t", "host=x password=CANARY"), dq.DataError, "not a database URL"),
    ]
    for data, error, says in mishaps:
        with pytest.raises(error, match=says) as raised:
            dq.check(data, HAS_X, timeout=0.5 if says == "timeout" else None)
        assert "CANARY" not in "".join([repr(data), *traceback.format_exception(raised.value)])
