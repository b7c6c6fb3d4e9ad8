"""Every function that users' SQL may call gives, on every engine, what DuckDB's own gives."""

import re
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from support import ROOT

import dq_ops as dq
from dq_ops.sql.user import functions, json_access
from dq_ops.sql.user.syntax import function_name, parse
from dq_ops.sql.user.vetting import vet
from dq_ops.suite.lint import sql_problems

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
strftime(t, '%d/%m/%y %H'); strftime(d, '%a %A %b %B %h %j %-j %u %w %U %W %V %G %-d.%-m.%-y 100%%d')
strftime(t, '%c|%x|%X|%T|%I %-I %p %-H %-M %-S'); strftime(t + INTERVAL 45 MILLISECOND, '%f %g')
timezone('UTC', timezone('America/New_York', t)); timezone('Asia/Kolkata', timezone('UTC', t))
t AT TIME ZONE 'America/New_York' AT TIME ZONE 'Asia/Kolkata'
monthname(d); dayname(t); last_day(t); last_day(d); md5(s); f::DECIMAL(18, 2) % 0.03; f::DECIMAL(9, 1)::VARCHAR
i = ANY([7, 2]); i <> ALL(ARRAY[7, 2]); f > ALL([0, i]); m <= ANY([i, 0.05]); s = ANY(['', 'x'])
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


@pytest.mark.parametrize("listing", [SCALARS, AGGREGATES], ids=["scalars", "aggregates"])
def test_no_function_is_refused_beforehand(listing):
    rules = [dq.Expression(sql=sql) for sql in listed(listing)]
    assert [problem for rule in rules for problem in sql_problems(rule)] == []


def test_every_function_is_documented():
    page = (ROOT / "docs/reference/sql.md").read_text()
    called = {name for sql in listed(SCALARS) + listed(AGGREGATES) for name in re.findall(r"\b([a-z_]+)\(", sql)}
    called |= {*json_access.FUNCTIONS, *json_access.GIVING_JSON} - {"jsonextract", "jsonextractscalar"}
    called -= {"jsonbextract", "jsonbextractscalar"}
    assert [name for name in sorted(called) if f"`{name}`" not in page] == []


def values_are(engine, columns, wanted):
    """Each expression has these values, in the rows with the ids 0, 1 and so on. FAULT is for a row that fails."""
    rules = []
    for sql, values in wanted.items():
        branches = " ".join(f"WHEN {id} THEN {spelled(value)}" for id, value in enumerate(values))
        rules.append(dq.Expression(name=sql, sql=f"({sql})::VARCHAR IS NOT DISTINCT FROM CASE id {branches} END"))
    table = pa.table({"id": range(len(values)), **columns})
    report = dq.check(engine.load(table), {"key": "id", "rules": rules})
    assert [result.explain() for result in report.results if result.status == "error"] == []
    failing = {result.name: sorted(sample["id"] for sample in result.samples) for result in report.results[:-1]}
    assert failing == {sql: [id for id, value in enumerate(values) if value is FAULT] for sql, values in wanted.items()}


def spelled(value):
    return "NULL" if value in (None, FAULT) else f"'{value}'"


FAULT = object()
DOCUMENTS = [
    '{"a": "é\\u00e9\\"", "n": 1.50, "b": {"c": [10, null, {"d": true}]}, "a.b": 9007199254740993, "0": "zero"}',
    '{"a": null, "n": 1e2, "b": {"c": []}, "a.b": -0.0}',
    '["first", 123456789012345678901234567890, 1E-7]',
    "{oops}",
    None,
]


@pytest.mark.slow
def test_json(engine):
    wanted = {
        "j ->> 'a'": ['éé"', None, None, FAULT, None],
        "json_extract_string(j, '$.n')": ["1.5", "100", None, FAULT, None],
        "j ->> 'a.b'": ["9007199254740993", "0", None, FAULT, None],
        "upper(j -> 'b' -> 'c' -> -1 ->> 'd')": ["TRUE", None, None, FAULT, None],
        "j ->> '$.b.c[1]' IS NULL": ["true", "true", "true", FAULT, "true"],
        "j -> '$.b.c[1]' IS NULL": ["false", "true", "true", FAULT, "true"],
        "j ->> 'b'": [FAULT, FAULT, None, FAULT, None],
        "j ->> 'b' IS NULL": ["false", "false", "true", FAULT, "true"],
        "j ->> '/0'": ["zero", None, "first", FAULT, None],
        "concat(j ->> 0, j ->> 1, j ->> 2)": ["", "", "first1.2345678901234568e291e-7", FAULT, ""],
        "json_value(j, '$.b') ->> '$'": [None, None, None, FAULT, None],
        "(try_cast(j AS JSON) -> 'n')::DOUBLE + 1": ["2.5", "101", None, None, None],
        "json_array_length(j::JSON -> 'b', 'c')": ["3", "0", None, FAULT, None],
        "json_exists(j, '$.a')": ["true", "true", "false", FAULT, None],
        "jsonb_typeof(j -> 'a')": ["string", "null", None, FAULT, None],
        "json_valid(j) AND j ->> 'n' > 2": ["false", "true", None, "false", None],
    }
    values_are(engine, {"j": DOCUMENTS}, wanted)


@pytest.mark.parametrize(
    "case",
    [
        "postgres: (j::jsonb -> 'a' -> 0 ->> 'b')::int",
        "postgres: (j #>> '{a,0,b}')::int",
        "postgres: jsonb_extract_path_text(j, 'a', '0', 'b')::int",
        "snowflake: try_parse_json(j):a[0].b::int",
        "snowflake: parse_json(j):a[0].b::int",
        "bigquery: CAST(json_value(j, '$.a[0].b') AS INT64)",
        "spark: get_json_object(j, '$.a[0].b')",
        "trino: json_extract_scalar(j, '$.a[0].b')",
        "mysql: json_unquote(json_extract(j, '$.a[0].b'))",
    ],
)
def test_json_as_sqlglot_writes_it_for_other_dialects(case):
    dialect, sql = case.split(": ")
    (ours,) = sqlglot.transpile(f"sum({sql})", read=dialect, write="duckdb")
    vet(ours, query=False)
    table = pa.table({"j": ['{"a": [{"b": 7}]}', '{"a": [{"b": "2"}]}', "{}"]})
    assert dq.measure(table, [dq.Aggregate(name="sum", sql=ours)]) == {"sum": 9}


def test_any_and_all_pass_over_a_null_member(engine):
    wanted = {
        "x = ANY([1, NULL])": ["true", "false", None],
        "x <> ALL([1, NULL])": ["false", "true", None],
        "x = ANY(xs)": ["false", "true", None],
        "x < ALL(xs)": ["true", "false", None],
    }
    values_are(engine, {"x": [1, 2, None], "xs": [[3, None], [2, 3], [1]]}, wanted)


ROWS = {
    "id": [1, 2, 3, 4, 5, 6],
    "g": [1, 1, 1, 1, 2, 2],
    "x": [None, 5, None, 7, None, None],
    "j": ['{"k": "a", "n": 9}', '{"k": "a", "n": 10}', '{"k": "b", "n": 2.5}', '{"k": null}', None, "[]"],
    "broken": ["{}", "{", None, None, None, None],
}
IN_ORDER = "OVER (PARTITION BY g ORDER BY id"
WHOLE_FRAME = "BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
ROW_BEFORE = "BETWEEN 1 PRECEDING AND 1 PRECEDING"
QUERIES = [
    f"SELECT id FROM data QUALIFY first_value(x) {IN_ORDER} DESC) = 7",
    f"SELECT id FROM data QUALIFY last_value(x) {IN_ORDER}) = 7",
    f"SELECT id FROM data QUALIFY last_value(x) {IN_ORDER} RANGE {WHOLE_FRAME}) = 7",
    "SELECT id FROM data QUALIFY last_value(g) OVER (ORDER BY g) = 1",
    f"SELECT id FROM data QUALIFY first_value(x IGNORE NULLS) {IN_ORDER}) = 5",
    f"SELECT id FROM data QUALIFY last_value(x IGNORE NULLS) {IN_ORDER}) = 5",
    f"SELECT id FROM data QUALIFY last_value(j IGNORE NULLS) {IN_ORDER} ROWS {WHOLE_FRAME}) = '[]'",
    f"SELECT id FROM data QUALIFY last_value(x IGNORE NULLS) {IN_ORDER} ROWS {ROW_BEFORE}) IS NULL",
    "SELECT id FROM data WHERE id = ANY (SELECT x FROM data)",
    "SELECT id FROM data WHERE id >= ALL (SELECT x - 2 FROM data WHERE x IS NOT NULL)",
    "SELECT id FROM data WHERE id > ALL (SELECT x FROM data WHERE id > 9) AND id < SOME (SELECT x - 3 FROM data)",
    "SELECT id FROM data WHERE (j ->> 'n')::DOUBLE > 9",
    "SELECT a.id FROM data a LEFT JOIN data b ON a.id = b.id + 1 WHERE (b.j ->> 'k') IS NULL",
    "SELECT min(id) AS id FROM data GROUP BY j ->> 'k' HAVING (j ->> 'k') = 'a'",
    "WITH t AS (SELECT id, trim(j) AS j FROM data) SELECT id FROM t WHERE (j ->> 'k') = 'b'",
]


@pytest.mark.slow
def test_queries(engine):
    data = pa.table(ROWS)
    wanted = {sql: sorted(id for (id,) in duckdb.from_arrow(data).query("data", sql).fetchall()) for sql in QUERIES}
    wanted["SELECT id FROM data WHERE id <> ALL (SELECT x FROM data)"] = [1, 2, 3, 4, 6]
    wanted["SELECT id FROM data WHERE j ->> 'n' >= 9"] = [1, 2]
    for sql in wanted:
        vet(sql, query=True)
    rules = [dq.Query(name=sql, sql=sql) for sql in wanted]
    rules.append(dq.Query(name="broken", sql="SELECT id FROM data WHERE broken ->> 'k' = 'a'"))
    *results, broken, _ = dq.check(engine.load(data), rules).results
    assert [result.explain() for result in results if result.status == "error"] == []
    assert {result.name: sorted(sample["id"] for sample in result.samples) for result in results} == wanted
    assert (broken.status, broken.message) == ("fail", "broken has 1 unreadable value")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("j -> 'k' = 'a'", "use ->>"),
        ("(j -> 'k')::VARCHAR = 'a'", "use ->>"),
        ("j ->> '$.k[*]' = 'a'", "only names and positions"),
        ("j ->> broken = 'a'", "must be a constant"),
        ("id = ANY('{1,2}')", "ANY and ALL take a list"),
        ("strftime(now(), '%Q') = ''", "strftime has no %Q"),
    ],
)
def test_what_could_mean_several_things_is_refused(sql, message):
    result = dq.check(pa.table(ROWS), [dq.Expression(sql=sql)]).results[0]
    assert result.status == "error"
    assert message in result.message


def test_a_repeated_name_has_its_last_value_or_fails_the_row(engine):
    """Spark cannot read such an object at all."""
    values_are(engine, {"j": ['{"k": 1, "k": 2}']}, {"j ->> 'k'": [FAULT if engine.name == "spark" else "2"]})
