"""The way for a database of which we know nothing. PostgreSQL plays one, under another dialect's name."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
import sqlalchemy
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from support import free_port, query

import dq_ops as dq

HAS_N = {"rules": [{"rule": "not_null", "column": "n"}]}
COLUMNS = """
n bigint, price numeric(30, 4), free numeric, day date, at timestamptz, "100%" varchar(9), id uuid, body jsonb,
odd numeric
"""
ROWS = """
(9223372036854775807, 12345678901234567890.1234, 1e-30, '2026-01-05', '2026-01-05 01:00+05:30', 'a',
 '123e4567-e89b-12d3-a456-426614174000', '{"a": 1}', 1),
(NULL, 1, 10, '2026-01-06', '2026-02-05 01:00Z', 'b', NULL, NULL, 'NaN')
"""


class Warehouse(PGDialect_psycopg):
    name = "warehouse"
    supports_statement_cache = True


@pytest.fixture(scope="module")
def url(postgres):
    sqlalchemy.dialects.registry.impls["warehouse"] = lambda: Warehouse
    yield postgres.replace("postgresql:", "warehouse:")
    del sqlalchemy.dialects.registry.impls["warehouse"]


@pytest.fixture(scope="module")
def name(postgres):
    name = f"t{uuid.uuid4().hex}"
    query(postgres, f"CREATE TABLE {name} ({COLUMNS}); INSERT INTO {name} VALUES {ROWS}")
    query(postgres, f"CREATE VIEW v{name} AS SELECT n, price, free, day, at, id, body FROM {name}")
    return name


@pytest.mark.parametrize("given", ["view", "query"])
def test_values_arrive_unchanged(url, name, tmp_path, given):
    data = dq.SqlTable(f"v{name}", url) if given == "view" else dq.SqlQuery(f"SELECT * FROM v{name}", url)
    dq.publish(data, {"rules": [{"rule": "row_count", "min": 1}]}, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist()[0] == {
        "n": 2**63 - 1,
        "price": Decimal("12345678901234567890.1234"),
        "free": Decimal("1e-30"),
        "day": date(2026, 1, 5),
        "at": datetime(2026, 1, 4, 19, 30, tzinfo=UTC),
        "id": "123e4567-e89b-12d3-a456-426614174000",
        "body": '{"a": 1}',
    }


@pytest.mark.parametrize("where", ["day = '2026-01-05'", "at < '2026-01-05'", "\"100%\" = 'a'", "n > 5"])
def test_only_the_selected_rows_are_fetched(url, name, where):
    report = dq.check(dq.SqlTable(name, url), {**HAS_N, "where": where})
    assert (report.status, report.row_count) == ("pass", 1)
    assert report.notes[0].startswith("1 row was fetched from warehouse")
    assert report.dataset.endswith(f"/postgres.public.{name}")


def test_a_value_that_arrow_cannot_hold_is_an_error(url, name):
    report = dq.check(dq.SqlTable(name, url), {"rules": [{"rule": "not_null", "for_each": ["odd", "100%"]}]})
    assert [result.status for result in report.results[:2]] == ["error", "pass"]


def test_an_engine_is_read_through_a_cursor_on_the_server(url, name):
    cursors = dq.SqlQuery("SELECT 1 AS n FROM pg_cursors", sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool))
    assert dq.check(cursors, HAS_N).row_count == 1
    autocommit = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    assert dq.check(dq.SqlQuery(cursors.sql, autocommit), HAS_N).row_count == 1


def test_a_ref_serves_a_table_in_postgresql(postgres, url, name):
    suite = {"rules": [{"rule": "foreign_key", "column": "day", "ref": "ref"}]}
    report = dq.check(dq.SqlTable(name, postgres), suite, refs={"ref": dq.SqlTable(f"v{name}", url)})
    assert (report.status, report.engine) == ("pass", "postgresql")
    assert report.notes[0].startswith("ref: 2 rows were fetched")


def test_mishaps(postgres, url, name):
    query(postgres, f"CREATE SEQUENCE s{name}; CREATE ROLE r{name} LOGIN")
    mishaps = [
        (dq.SqlTable("nope", url), dq.DataNotFoundError, "has no table nope"),
        (dq.SqlTable(name, url.replace("//dq:", f"//r{name}:")), dq.DataError, "lacks the SELECT privilege"),
        (dq.SqlQuery(f"SELECT nextval('s{name}') AS n", url), dq.DataError, "must only read"),
        (dq.SqlQuery("SELECT CAST('CANARY' AS int) AS n", url), dq.DataError, "SQLSTATE 22P02"),
        (dq.SqlTable(name, f"warehouse://dq:CANARY@127.0.0.1:{free_port()}/db"), dq.OutageError, "warehouse failed"),
    ]
    for data, error, says in mishaps:
        with pytest.raises(error, match=says) as raised:
            dq.check(data, HAS_N)
        assert "CANARY" not in str(raised.value)
