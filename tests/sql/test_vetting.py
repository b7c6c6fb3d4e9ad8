"""With no data, `validate` refuses the SQL that a run would, and never any that a run can use."""

from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest

import dq_ops as dq
from dq_ops.conformance.case import all_cases
from dq_ops.suite.lint import sql_problems
from dq_ops.suite.model import as_suite

TABLE = pa.table({"n": [1], "s": ["a"], "t": [datetime(2026, 1, 1)], "xs": [[1]], "box": [{"size": 1}]})
PARAMS = {"day": date(2026, 1, 1), "zone": "UTC", "places": 1, "pattern": "a", "age": timedelta(1), "few": [1, 2]}
PARAMS["span"] = "1 day"


def as_rule(sql):
    return dq.Query(sql=sql) if sql.startswith(("SELECT", "WITH")) else dq.Expression(sql=sql)


def result_of(rule):
    return dq.check(TABLE, [rule], refs={"other": TABLE.select(["n"])}, params=PARAMS).results[0]


@pytest.mark.parametrize(
    "sql",
    [
        "t::DATE = :day AND n & 1 = 1",
        "box.size << 1 = 2",
        "s GLOB 'a*'",
        "s::UUID IS NOT NULL",
        "s LIKE s",
        "substr(s) = 'a'",
        "sum(DISTINCT n) > 0",
        "sum(sum(n)) > 0",
        "isnan(n)",
        "t < now() - INTERVAL 1 DECADE",
        "date_trunc('decade', t) IS NULL",
        "strftime(t, '%Z') = 'a'",
        "t AT TIME ZONE 'Mars' IS NULL",
        "regexp_matches(s, '(?=a)')",
        "s -> 'a' = 1",
        "SELECT n FROM data GROUP BY ROLLUP(n)",
        "SELECT DISTINCT ON (n) n FROM data",
        "SELECT * FROM shop.data",
        "SELECT d.n FROM data d JOIN other o USING (n) WHERE d.n | o.n > 0",
        "SELECT s FROM data WHERE n IN (SELECT n FROM other LIMIT 1 OFFSET 1)",
        "WITH RECURSIVE r AS (SELECT 1 AS n) SELECT * FROM r",
    ],
)
def test_what_a_run_refuses_is_refused_in_the_same_words(sql):
    result = result_of(as_rule(sql))
    assert result.status == "error"
    assert list(sql_problems(as_rule(sql))) == [("sql", result.message)]


@pytest.mark.parametrize(
    "sql",
    [
        "t AT TIME ZONE :zone < now()",
        "round(n, :places) IN (:few)",
        "regexp_matches(s, :pattern) AND s LIKE :pattern",
        "t > now() - :age AND t - t < INTERVAL 1 HOUR",
        "t < :day + INTERVAL (:places) DAY",
        "t < :day + INTERVAL :span",
        "xs[1] = ANY(xs) AND xs[*] > 0 AND n = ANY(:few)",
        "SELECT * FROM data JOIN other ON data.n = other.n WHERE s = 'b'",
        "SELECT * FROM other UNION ALL SELECT n FROM data",
    ],
)
def test_what_hangs_on_a_type_or_a_param_is_let_through(sql):
    assert result_of(as_rule(sql)).status != "error"
    assert list(sql_problems(as_rule(sql))) == []


def test_no_case_that_runs_is_refused():
    rules = []
    for case in all_cases():
        expected = zip(case.rules, case.expect, strict=False)
        running = [rule for rule, result in expected if result.get("status", "error") != "error" or "failed" in result]
        rules += [as_suite(rule).rules[0] for rule in running if "sql" in rule or "where" in rule]
    assert len(rules) > 50
    assert [problem for rule in rules for problem in sql_problems(rule)] == []
