"""Every function that users' SQL may call gives, on every engine, what DuckDB's own gives."""

import re
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from support import ROOT

import dq_ops as dq
from dq_ops.sql.user import functions
from dq_ops.sql.user.syntax import function_name, parse

TABLE = pa.table(
    {
        "i": [7, -7, 0, 2],
        "f": [2.5, -1.25, 0.5, 1e6 / 3],
        "m": pa.array(map(Decimal, ["1.25", "-1.25", "0.05", "19.99"]), pa.decimal128(10, 2)),
        "s": ["  Éa,b ", "", "abc,d,e", "x😀y"],
        "d": [date(2024, 1, 31), date(1969, 12, 31), date(2026, 3, 1), date(2021, 1, 3)],
        "t": [datetime(2024, 3, 1, 0, 0, 1), datetime(1969, 12, 31, 23, 59, 59), *[datetime(2026, 3, 8, 2, 30)] * 2],
        "b": [True, False, True, False],
    }
)
SCALARS = """
abs(i); abs(f); -m; sign(f); floor(f); floor(m); ceil(f); ceil(m); trunc(f); trunc(m); round(f); round(f, 1)
round(m, 1); round(i, -1); i // 2; i % 3; m % 1; f % 2; i / 2; m * m - i; f * m; sqrt(abs(f)); ln(abs(f)); log(abs(m))
exp(i); pow(i, 2); 2 ** i; pi() * i; isfinite(f); isinf(f); greatest(i, f, NULL); least(i, m); nullif(i, 0) IS NULL
coalesce(nullif(i, 0), m); if(b, i, f); CASE i WHEN 7 THEN 'a' ELSE s END; i BETWEEN 0 AND 2; i NOT IN (7, 2)
i IS NOT DISTINCT FROM 7; b IS NOT TRUE; NOT b AND i < 0 OR f > 2; b::INT; m::INT; i::BOOLEAN; m::DECIMAL(5, 1)
i::VARCHAR; m::VARCHAR; d::VARCHAR; b::VARCHAR; i::DOUBLE; try_cast(s AS INT) IS NULL; '12'::INT + i
upper(s); lower(s); trim(s); ltrim(s); rtrim(s, 'e ,'); length(s); substr(s, 2); substr(s, 2, 2); substr(s, -2, 1)
substr(s, 0, 2); left(s, 2); left(s, -1); right(s, 2); right(s, -1); replace(s, ',', '$1'); split_part(s, ',', 2)
s || i; concat(s, NULL, i); strpos(s, 'b'); contains(s, ','); starts_with(s, 'a'); ends_with(s, 'y'); s ILIKE '%éA%'
s NOT LIKE '_😀_'; regexp_matches(s, 'A', 'i'); regexp_full_match(s, '[a-e,]*'); s SIMILAR TO 'a.*'; s ~ 'b'
year(d); quarter(d); month(t); day(t); dayofmonth(d); hour(t); minute(t); second(t); week(d); dayofyear(d)
dayofweek(d); isodow(d); extract(year FROM t); date_part('dow', t); epoch(t); date(t); t::DATE; d + 1; d - t::DATE
date_trunc('month', t); date_trunc('week', t); date_trunc('hour', t); date_trunc('year', DATE '2020-05-05')
date_diff('day', d, t); date_diff('month', d, t); date_diff('year', t, d); date_diff('hour', d, t); d < t
d + INTERVAL 1 MONTH; t - INTERVAL '1 year 2 hours'; t + INTERVAL (i) DAY; t - d::TIMESTAMP > INTERVAL 1 HOUR
log10(abs(m)); log(2, abs(f)); lpad(s, 4, '*'); rpad(s, 4, 'ab'); concat_ws('-', s, NULL, i)
strftime(t, '%d/%m/%y %H')
regexp_replace(s, '[^a-z]+', '_', 'g'); regexp_extract(s, '[a-z],([a-z])'); regexp_extract(s, ',([a-z])', 1)
t::VARCHAR
extract(epoch FROM t); (i, b) IN ((7, true), (2, true)); try_cast(f AS SMALLINT) IS NULL
try_cast(i AS UTINYINT) IS NULL; try_cast(m AS DECIMAL(3, 2)) IS NULL; data.i
t > '2024-03-01'; t::TIME < TIME '02:00:00'; strptime('3.2.2026', '%d.%m.%Y'); try_strptime(s, '%Y') IS NULL
"""
AGGREGATES = """
count(*); count(s); count(f / 1e9); count(DISTINCT f * 1e30)
count(DISTINCT t); count_if(b); count(*) FILTER (WHERE i > 0); sum(i); sum(m) / sum(f); avg(m)
mean(f); min(f); max(m); bool_and(b)::INT; bool_or(b)::INT; median(i); quantile_cont(f, 0.3); variance(i); var_pop(f)
stddev(m); stddev_samp(i); stddev_pop(i); corr(i, f); sum(i) FILTER (WHERE b); max(d) - min(d)
"""


@pytest.fixture(params=["pandas", "file", "spark", "postgresql", "trino"])
def engine(request, engines):
    return engines(request.param)


def listed(text):
    return [sql for line in text.strip().splitlines() for sql in line.split("; ")]


def natively(sql):
    return duckdb.from_arrow(TABLE).query("data", f"SELECT {sql} FROM data")


@pytest.mark.slow
def test_scalars(engine):
    wanted = natively(", ".join(f"{sql} AS want{n}" for n, sql in enumerate(listed(SCALARS)))).to_arrow_table()
    table, rules = TABLE, []
    for n, (sql, column) in enumerate(zip(listed(SCALARS), wanted.columns, strict=True)):
        table = table.append_column(f"want{n}", pa.array(column.to_pylist()))
        same = f"abs(({sql}) - want{n}) < 1e-9" if pa.types.is_floating(column.type) else f"({sql}) = want{n}"
        rules.append(dq.Expression(name=sql, sql=f"coalesce({same}, false)"))
    report = dq.check(engine.load(table), rules)
    assert [(result.explain(), result.samples) for result in report.problems()] == []
    assert {result.evaluated for result in report.results[:-1]} == {4}


def test_aggregates(engine):
    wanted = {sql: pytest.approx(float(natively(sql).fetchall()[0][0])) for sql in listed(AGGREGATES)}
    assert dq.measure(engine.load(TABLE), [dq.Aggregate(name=sql, sql=sql) for sql in wanted]) == wanted


def test_every_function_is_tested_here():
    """Those left over are parsed under another name."""
    tested = {function_name(node) for sql in listed(SCALARS) + listed(AGGREGATES) for node in parse(sql).walk()}
    assert {*functions.SCALARS, *functions.AGGREGATES} - tested == {
        "arraysize",
        "count_distinct",
        "ltrim",
        "rtrim",
        "lpad",
        "rpad",
    }


def test_every_function_is_documented():
    page = (ROOT / "docs/sql.md").read_text()
    called = {name for sql in listed(SCALARS) + listed(AGGREGATES) for name in re.findall(r"\b([a-z_]+)\(", sql)}
    assert [name for name in sorted(called) if f"`{name}`" not in page] == []
