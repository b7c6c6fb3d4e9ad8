"""A table means the same in the database and out of it, and none of its rows is hidden."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import frame
from support.scratch_database import ANY_ROWS, BUDGET, HAS_ID, emptied_database, new_database

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")
TYPES = """
CREATE EXTENSION citext; CREATE DOMAIN code AS char(5); CREATE DOMAIN part AS code; CREATE DOMAIN parts AS part[];
CREATE DOMAIN amount AS numeric(6, 2); CREATE DOMAIN price AS amount; CREATE TYPE pair AS (a int, b bytea, c date);
"""
ODD_SESSION = "?options=" + "%20".join(
    f"-c{setting}"
    for setting in (
        "DateStyle%3DGerman",
        "IntervalStyle%3Diso_8601",
        "bytea_output%3Descape",
        "extra_float_digits%3D-3",
    )
)
WIDE = 10**37 + 1


@pytest.fixture
def db(postgres):
    return emptied_database(postgres)


@pytest.mark.parametrize(
    ("stored", "value", "rule"),
    [
        ("'ab'::char(5)", "ab", dq.NotInSet(column="x", values=["ab"])),
        ("'ab'::part", "ab", dq.NotInSet(column="x", values=["ab"])),
        ("'{ab,NULL}'::char(5)[]", ["ab", None], dq.NotInSet(column="x[*]", values=["ab"])),
        ("'{ab}'::parts", ["ab"], dq.Matches(column="x", pattern=".* .*")),
        ("'Ab'::citext", "Ab", dq.InSet(column="x", values=["ab"])),
        ("'{Ab}'::citext[]", ["Ab"], dq.InSet(column="x[*]", values=["ab"])),
        ("'{10.0.0.1}'::inet[]", ["10.0.0.1"], dq.NotInSet(column="x[*]", values=["10.0.0.1"])),
        ("1234.5::money", Decimal("1234.50"), dq.InRange(column="x", max=1234)),
        ("'{3}'::money[]", [Decimal(3)], dq.InRange(column="x[*]", max=2)),
        ("1.5::price", Decimal("1.50"), dq.InRange(column="x", max=1)),
        ("'{1.5}'::price[]", [Decimal("1.50")], dq.InRange(column="x[*]", max=1)),
        (f"{WIDE}", Decimal(WIDE), dq.InRange(column="x", max=10**30)),
        ("0.1::float8 + 0.2", 0.1 + 0.2, dq.InRange(column="x", max=0.3)),
        ("date '0001-01-01'", date(1, 1, 1), dq.InRange(column="x", min="0001-01-02")),
        (
            "timestamptz '9999-12-31 23:00Z'",
            datetime(9999, 12, 31, 23, tzinfo=UTC),
            dq.InRange(column="x", max="9999-01-01"),
        ),
        ("interval '1 day -1 hour'", timedelta(hours=23), dq.RowCount(min=2)),
        ("(1, 'a', '2026-01-05')::pair", r'(1,"\\x61",2026-01-05)', dq.Matches(column="x", pattern=".*05.01.*")),
    ],
)
def test_a_value_is_the_same_to_check_and_publish(db, stored, value, rule):
    db(f"{TYPES} CREATE TABLE t AS SELECT {stored} AS x")
    table = dq.SqlTable("t", db.url + ODD_SESSION)
    assert dq.check(table, [rule]).results[0].status == "fail"
    assert dq.publish(table, [rule], "blocked.parquet").results[0].status == "fail"
    dq.publish(table, ANY_ROWS, "out.parquet")
    assert pq.read_table("out.parquet")["x"].to_pylist() == [value]


@pytest.mark.parametrize(
    ("stored", "why"),
    [
        ("'{{1},{2}}'::int[]", "several dimensions"),
        ("'[0:1]={1,2}'::int[]", "does not start at 1"),
        ("time '24:00'", "24:00"),
        ("date '0044-03-15 BC'", "year before 1"),
        ("timestamp '10000-01-01'", "after 9999"),
        ("'{infinity}'::timestamptz[]", "infinity"),
        ("'{1 month}'::interval[]", "months"),
        ("'{NaN}'::numeric[]", "NaN"),
        ("'Infinity'::numeric", "infinity"),
        ("1e80", "over 38 digits"),
        ("1 + 1e-45", "over 38 digits"),
    ],
)
def test_a_value_that_would_change_stays_in_the_database(db, stored, why):
    db(f"CREATE TABLE t AS SELECT {stored} AS x")
    with pytest.raises(dq.DataError, match=f"x holds .*{why}"):
        dq.split(db.table(), ANY_ROWS)
    dq.publish(db.table(), ANY_ROWS, db.table("copy"))
    assert db("SELECT x::text FROM copy") == db("SELECT x::text FROM t")


def test_a_decimal_keeps_its_declared_type_whatever_its_values(db):
    db("CREATE TABLE t AS SELECT 1::numeric(9, 2) AS x, NULL::numeric(5, 1) AS y")
    dq.publish(db.table(), ANY_ROWS, "out.parquet")
    assert pq.read_schema("out.parquet").types == [pa.decimal128(9, 2), pa.decimal128(5, 1)]


@pytest.fixture
def policies(db):
    """`gate` sees one good row of t and of u, and not the bad one."""
    for name in "tu":
        db(f"""
            CREATE TABLE {name}(region text, v int); INSERT INTO {name} VALUES ('eu', 5), ('us', -9);
            ALTER TABLE {name} ENABLE ROW LEVEL SECURITY; CREATE POLICY eu ON {name} USING (region = 'eu')
        """)
    db("""
        CREATE FUNCTION all_u() RETURNS SETOF u LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE u; END';
        CREATE VIEW invoked WITH (security_invoker) AS TABLE t;
        CREATE VIEW owned AS TABLE t; ALTER VIEW owned OWNER TO gate;
        CREATE VIEW two WITH (security_invoker) AS TABLE invoked UNION ALL TABLE u;
        CREATE VIEW called WITH (security_invoker) AS TABLE t UNION ALL SELECT * FROM all_u();
        CREATE VIEW only_called AS SELECT * FROM all_u();
        CREATE VIEW whole AS TABLE t;
        GRANT ALL ON ALL TABLES IN SCHEMA public TO gate
    """)
    return db


@pytest.mark.parametrize(
    ("name", "not_enough", "enough", "rows"),
    [
        ("t", ["u"], ["public.T"], 1),
        ("invoked", [], ["t"], 1),
        ("owned", ["u"], ["owned"], 1),
        ("two", ["t"], ["t", "u"], 2),
        ("called", ["t"], ["called"], 2),
        ("only_called", [], ["only_called"], 1),
    ],
)
def test_rows_hidden_by_a_policy_are_no_pass(policies, name, not_enough, enough, rows):
    table = policies.table(name, role="gate")
    for verb in (dq.check, dq.split):
        with pytest.raises(dq.DataError, match=r"row-level security.*accept_row_security"):
            verb(table, BUDGET | {"accept_row_security": not_enough})
    assert dq.check(table, BUDGET | {"accept_row_security": enough}).row_count == rows


def test_a_role_or_a_view_that_sees_every_row_needs_no_acceptance(policies):
    for table in (policies.table("t"), policies.table("whole", role="gate")):
        assert dq.check(table, BUDGET).bad_row_count == 1


def test_accepting_the_data_does_not_accept_a_ref(policies):
    suite = BUDGET | {"accept_row_security": "t"}
    for data in (policies.table("t", role="gate"), frame(v=[1])):
        with pytest.raises(dq.DataError, match=r"public\.u"):
            dq.check(data, suite, refs={"r": policies.table("u", role="gate")})


def test_a_role_with_column_grants_can_check_its_columns(db):
    db("CREATE TABLE t(secret text, id int); INSERT INTO t VALUES ('x', 1), ('y', NULL)")
    table = db.table(role="gate")
    with pytest.raises(dq.DataError, match="lacks the SELECT privilege"):
        dq.check(table, HAS_ID)

    db("GRANT SELECT (id) ON t TO gate")
    granted, denied = dq.check(table, [*HAS_ID, dq.NotNull(column="secret")]).results[:2]
    assert (granted.failed, denied.status) == (1, "error")
    assert "SELECT privilege on secret" in denied.message
    assert dq.check(frame(id=[1, 2]), [dq.ForeignKey(column="id", ref="r")], refs={"r": table}).results[0].failed == 1
    for target in ("out.parquet", db.table("copy", role="gate")):
        with pytest.raises(dq.DataError, match="SELECT privilege on 'secret'"):
            dq.publish(table, HAS_ID, target)


def test_sql_ascii_is_read_as_utf8_or_refused(postgres):
    db = new_database(postgres, "ENCODING SQL_ASCII LOCALE_PROVIDER libc TEMPLATE template0")
    rules = [dq.Length(column="é", max=1), dq.Expression(sql="upper(é) = 'Ø'")]
    for _ in range(2):
        dq.publish(frame(é=["ø"]), rules, db.table(), partition="å", history=db.url)
    assert db("TABLE t") == [("ø", "å")]
    with psycopg.connect(db.url) as connection:
        connection.execute("SELECT 1")
        dq.publish(dq.SqlTable("t", connection), rules, "out.parquet").raise_if_blocked()
        dq.publish(frame(é=["ø"]), rules, dq.SqlTable("t", connection), partition="å")
        assert connection.execute("SHOW client_encoding").fetchall() == [(b"SQL_ASCII",)]

    db(r"UPDATE t SET é = convert_from('\xf8', 'SQL_ASCII')")
    with pytest.raises(dq.DataError, match="not UTF-8"):
        dq.check(db.table(), rules)
