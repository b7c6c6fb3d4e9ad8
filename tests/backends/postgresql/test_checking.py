"""Checks inside PostgreSQL: connections, transactions and faults."""

import uuid
from datetime import date
from decimal import Decimal

import pandas as pd
import psycopg
import pytest
import sqlalchemy
from support import free_port

import dq_ops as dq
from dq_ops.backends import source as base


@pytest.fixture
def sql(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def table(sql):
    sql(f"CREATE TABLE {(name := f't{uuid.uuid4().hex}')} AS SELECT -1 AS x")
    return name


@pytest.fixture
def alchemy(postgres):
    engine = sqlalchemy.create_engine(postgres.replace("postgresql:", "postgresql+psycopg:"))
    yield engine
    engine.dispose()


def test_an_engine_gets_its_connection_back_unchanged(alchemy, table):
    assert dq.check(dq.SqlTable(table, alchemy), [dq.InRange(column="x", min=0)], timeout="5s").blocked
    with alchemy.begin() as connection:
        connection.exec_driver_sql(f"DELETE FROM {table}")
        assert connection.exec_driver_sql("SHOW statement_timeout").scalar() == "0"


@pytest.mark.parametrize("kind", ["sqlalchemy", "psycopg"])
def test_a_check_and_a_swap_share_a_transaction(kind, alchemy, postgres, table, sql):
    broken = dq.Expression(sql="substr('a', x * 1e10) = 'a'")
    with alchemy.connect() if kind == "sqlalchemy" else psycopg.connect(postgres) as connection:
        run = connection.exec_driver_sql if kind == "sqlalchemy" else connection.execute
        run(f"UPDATE {table} SET x = 5")
        report = dq.check(dq.SqlTable(table, connection), [broken, dq.InRange(column="x", min=0)])
        assert [result.status for result in report.results] == ["error", "pass", "pass"]
        run(f"ALTER TABLE {table} RENAME TO {table}_live")
        assert sql(f"SELECT to_regclass('{table}_live')").fetchone() == (None,)
        connection.commit()
    assert sql(f"SELECT x FROM {table}_live").fetchall() == [(5,)]


def test_a_publish_on_the_callers_connection_is_theirs_to_commit(alchemy, table, sql):
    with alchemy.connect() as connection, connection.begin() as transaction:
        dq.publish(dq.SqlTable(table, connection), [dq.NotNull(column="x")], dq.SqlTable(f"{table}_live", connection))
        assert connection.exec_driver_sql(f"SELECT x FROM {table}_live").all() == [(-1,)]
        transaction.rollback()
    assert sql(f"SELECT to_regclass('{table}_live')").fetchone() == (None,)


def test_all_queries_see_one_snapshot(postgres, table, sql):
    meddler = dq.RowCount(assertion=lambda _: sql(f"UPDATE {table} SET x = -2") is not None)
    report = dq.check(dq.SqlTable(table, postgres), [meddler, dq.InRange(column="x", min=0)])
    assert report.results[1].samples == [{"x": -1}]


def test_in_a_read_committed_transaction_writers_wait(postgres, table, sql):
    sql("SET lock_timeout = '50ms'")

    def writer_is_held_off(_):
        with pytest.raises(psycopg.errors.LockNotAvailable):
            sql(f"UPDATE {table} SET x = -2")
        return True

    with psycopg.connect(postgres) as connection:
        connection.execute("SELECT 1")
        assert dq.check(dq.SqlTable(table, connection), [dq.RowCount(assertion=writer_is_held_off)]).status == "pass"
        assert sql(f"UPDATE {table} SET x = -2").rowcount == 1


def test_a_check_cannot_write(postgres, table, sql):
    sql(f"CREATE SEQUENCE {table}_s; CREATE VIEW {table}_v AS SELECT nextval('{table}_s') AS x")
    with pytest.raises(dq.DqError, match="ReadOnly"):
        dq.check(dq.SqlTable(f"{table}_v", postgres), [dq.NotNull(column="x")])


def test_a_timeout_raises(postgres, table, sql):
    sql(f"CREATE VIEW {table}_v AS SELECT 1 AS x FROM pg_sleep(60)")
    with pytest.raises(dq.OutageError, match="timeout"):
        dq.check(dq.SqlTable(f"{table}_v", postgres), [dq.NotNull(column="x", severity="warn")], timeout=0.5)


def test_a_dropped_connection_raises_and_publishes_nothing(postgres, table, sql):
    def drop(_):
        return sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = '{table}'")

    url = f"{postgres}?application_name={table}"
    with pytest.raises(dq.OutageError):
        dq.publish(dq.SqlTable(table, url), [dq.RowCount(assertion=drop)], dq.SqlTable(f"{table}_live", url))
    assert sql(f"SELECT to_regclass('{table}_live')").fetchone() == (None,)


def test_its_own_types_and_names(postgres, sql):
    sql("""
        CREATE SCHEMA "Odd.One"; CREATE TYPE mood AS ENUM ('up'); CREATE DOMAIN price AS numeric(6, 2);
        CREATE TABLE "Odd.One"."100% ""t"
            (u uuid, e mood, p price, n numeric, j jsonb, c char(3), t timestamptz, d date);
        INSERT INTO "Odd.One"."100% ""t" VALUES
            (gen_random_uuid(), 'up', 1.5, 'NaN', '{"a": 1}', 'a', 'infinity', '-infinity'),
            (NULL, NULL, 2, 1e-50, '[]', NULL, '2026-01-01', '2026-01-01')
    """)
    rules = [
        dq.Length(column="u", min=36),
        dq.InSet(column="e", values=["up"]),
        dq.InSet(column="c", values=["a"]),
        dq.InRange(column="p", max=1.5),
        dq.NotNull(column="n"),
        dq.InRange(column="n", max=0),
        dq.JsonSchema(column="j", schema={"type": "object"}),
        dq.InRange(column="t", max="9999-01-01"),
        dq.InRange(column="d", min="0001-01-01"),
    ]
    report = dq.check(dq.SqlTable('"Odd.One"."100% ""t"', postgres), rules)
    assert [result.failed for result in report.results[:-1]] == [0, 0, 0, 1, 1, 1, 1, 1, 1]


def test_refs_on_other_engines(postgres, table, spark, monkeypatch):
    ref = pd.DataFrame(
        {"x": [-1, None], "d": [date(2026, 1, 1), None], "m": [Decimal("0.5")] * 2, "s": ['a"\\,', "NULL"]}
    )
    rules = [
        dq.ForeignKey(column="x", ref="r"),
        dq.Query(sql="SELECT 1 FROM r WHERE d = '2026-01-01' AND m = 0.5 AND s = 'a\"\\,' OR s = 'NULL'"),
        dq.ForeignKey(column="x", ref="s"),
    ]
    in_spark, in_database = spark.range(1).toDF("x"), dq.SqlTable(table, postgres)
    for data in (in_database, pd.DataFrame({"x": [-1]}), spark.range(-1, 0).toDF("x")):
        assert [result.failed for result in dq.check(data, rules, refs={"r": ref, "s": in_spark}).results[:3]] == [
            0,
            2,
            1,
        ]
        assert not dq.check(data, rules[:1], refs={"r": in_database}).blocked
    monkeypatch.setattr(base, "MOST_MOVED", 1)
    with pytest.raises(dq.DataError, match="r is on another engine and has over 1 rows"):
        dq.check(in_database, rules[:1], refs={"r": ref})


@pytest.mark.parametrize(
    ("connection", "error", "message"),
    [
        ("password=CANARY", dq.DataError, "not a database URL"),
        ("postgresql://me:a@CANARY@127.0.0.1/db", dq.DataError, "%40"),
        (f"postgresql://me:CANARY@127.0.0.1:{free_port()}/db", dq.OutageError, "Connection refused"),
    ],
    ids=range(3),
)
def test_what_cannot_be_reached_is_named_without_its_password(connection, error, message):
    with pytest.raises(error, match=message) as raised:
        dq.check(table := dq.SqlTable("t", connection), [dq.RowCount(min=0)])
    assert "CANARY" not in f"{raised.value} {table}"


def test_an_absent_table(postgres):
    with pytest.raises(dq.DataNotFoundError, match="has no table absent"):
        dq.check(dq.SqlTable("absent", postgres), [dq.RowCount(min=0)])


def test_values_leave_the_database_unchanged_or_not_at_all(postgres, table, sql):
    sql(f"ALTER TABLE {table} ADD ip inet DEFAULT '10.0.0.1', ADD cost money DEFAULT 3")
    rules = [dq.Matches(column="ip", pattern=r"[\d.]+"), dq.InRange(column="cost", min=0)]
    assert dq.check(dq.SqlTable(table, postgres), rules).status == "pass"
    assert dq.split(dq.SqlTable(table, postgres), rules)[0].values.tolist() == [[-1, "10.0.0.1", 3]]
    sql(f"ALTER TABLE {table} ADD term interval DEFAULT '1 month'")
    with pytest.raises(dq.DataError, match="term holds"):
        dq.split(dq.SqlTable(table, postgres), rules)
