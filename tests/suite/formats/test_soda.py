"""SodaCL. benchmarks/differential/soda.py holds every mapping to Soda's own verdict."""

import random
import re
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import dq_ops as dq

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
ORDERS = pa.table(
    {
        "id": [1, 2, 2, 2],
        "status": ["open", "lost", "N/A", None],
        "amount": [1, 2, 10, None],
        "code": ["7", " +12", "1,5", None],
        "Order Note": ["a", "b", "c", "d"],
        "ordered": [datetime(2026, 3, 9, 12)] * 4,
    }
)
CUSTOMERS = pa.table({"id": [1, 2, 10], "state": ["open", "lost", "N/A"]})


@pytest.fixture
def imported(tmp_path):
    def read(text, dialect=None):
        (tmp_path / "checks.yml").write_text(text)
        return dq.import_suites(tmp_path, dialect)

    return read


def status_of(result, data=ORDERS, **options):
    assert not result.left_out
    report = dq.check(data, result.suites["orders"], refs={"customers": CUSTOMERS}, now=NOW, **options)
    return report.status


def rules_of(result):
    return [rule.model_dump(mode="json", exclude_defaults=True) for rule in result.suites["orders"].rules]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("row_count between 4 and 5", "pass"),
        ("row_count between (4 and 5]", "fail"),
        ("row_count not between 1 and 4", "fail"),
        ("row_count not between [1 and 4)", "pass"),
        ("row_count: {warn: when < 5, fail: when = 0}", "warn"),
        ("row_count: {fail: when not between 1 and 3}", "fail"),
        ("missing_count(status) < 2", "pass"),
        ("missing_count(status) < 2: {missing values: [N/A]}", "fail"),
        ("missing_count(status) = 2: {missing regex: /}", "pass"),
        ('missing_count("Order Note") = 0', "pass"),
        ("missing_percent(status) < 25%", "fail"),
        ("missing_percent(status) <= 25 %", "pass"),
        ("missing_percent(status) <= 33.33: {filter: id = 2}", "pass"),  # a third is rounded first
        ("invalid_percent(status) <= 50: {valid values: [open]}", "pass"),  # 2 of 4 rows, not of 3 values
        ("invalid_count(status) <= 1: {invalid values: [lost], valid length: 4}", "fail"),  # one row each
        ("invalid_count(amount) = 0: {valid min: 1, include null: true}", "fail"),
        ("invalid_count(status) = 0: {valid regex: '[oA]'}", "pass"),
        ("invalid_count(code) = 0: {valid format: decimal, valid min: 1.5}", "pass"),
        ("invalid_count(code) = 0: {valid format: integer}", "fail"),
        ("valid_count(status) = 1: {valid values: [open]}", "pass"),
        ("duplicate_count(id) = 1", "pass"),  # values that repeat, not rows
        ("duplicate_count(id, status) = 0", "pass"),
        ("duplicate_percent(id) = 25", "pass"),
        ("min(amount) > 1", "fail"),
        ("max_length(status) < 5", "pass"),
        ("avg(amount) = 1.5: {valid max: 9}", "pass"),
        ("sum(code) = 20.5: {valid format: decimal}", "pass"),
        ("percentile(amount, 0.75) = 10", "pass"),
        ("freshness(ordered) < 1d", "pass"),
        ("freshness(ordered): {warn: when > 23h59m, fail: when > 2d}", "warn"),
        ("values in (amount, status) must exist in customers (id, state)", "pass"),
        ("values in (id) must not exist in customers (id)", "fail"),
        ("row_count same as customers", "fail"),
        ("failed rows: {fail condition: amount > 10}", "pass"),
        ("failed rows: {fail query: select id from shop.orders group by id having count(*) > 1}", "fail"),
        ("spread = 9: {spread expression: max(amount) - min(amount)}", "pass"),
        ("total > 0: {total query: select sum(amount) from orders where id > 9}", "fail"),
        ("total = 13: {total query: select sum(orders.amount) as total from orders}", "pass"),
        ("schema: {fail: {when forbidden column present: [stat]}}", "fail"),
        ("schema: {warn: {when wrong column type: {id: varchar}}}", "warn"),
    ],
)
def test_verdicts(imported, check, status):
    assert status_of(imported(f"checks for orders:\n  - {check}")) == status


@pytest.mark.parametrize(
    ("check", "blocked"),
    [
        ("missing_count(id) = 0", False),
        ("avg(amount) > 1", False),
        ("missing_count(id) > 0", True),
        ("row_count not between 0 and 2", True),
        ("freshness(ordered): {warn: when > 1d}", True),
        ("kinds > 1: {kinds expression: count(distinct status)}", True),
        ("lost < 1: {lost query: select count(distinct status) from orders}", False),
        ("failed rows: {fail query: select o.id from customers c join orders o on o.id = c.id}", False),
        ("failed rows: {fail query: select c.id from customers c left join orders o on o.id = c.id}", True),
    ],
)
def test_an_empty_table_blocks_only_where_it_does_in_soda(imported, check, blocked):
    assert (status_of(imported(f"checks for orders:\n  - {check}"), ORDERS[:0]) == "fail") == blocked


def test_checks_of_rows_become_row_rules_with_readable_names(imported):
    result = imported("""
checks for orders:
  - invalid_count(amount) = 0: {valid min: 1, valid max: 9, name: Sane amounts}
  - missing_count(status): {warn: when > 0, fail: when > 5}
  - failed rows: {fail query: select * from orders o where o.amount < 0}
""")
    assert rules_of(result) == [
        {"rule": "in_range", "columns": ["amount"], "name": "sane_amounts", "description": "Sane amounts"}
        | {"min": 1, "max": 9},
        {"rule": "not_null", "columns": ["status"], "name": "missing_count_status", "max_failed": 5},
        {"rule": "not_null", "columns": ["status"], "name": "missing_count_status_warn", "severity": "warn"},
        {"rule": "expression", "name": "failed_rows", "sql": "(amount < 0) IS NOT TRUE"},
    ]


def test_configurations_reach_other_files(imported, tmp_path):
    (tmp_path / "later.yml").write_text("configurations for orders: {valid values for status: [lost, N/A]}")
    assert status_of(imported("checks for orders: [invalid_count(status) = 0: {valid values: [open]}]")) == "pass"


def test_variables_become_params(imported):
    result = imported("""
variables: {LEAST: '1'}
filter orders [one]: {where: "status = '${STATE}' AND ordered < '${NOW}'"}
checks for orders [one]: ['row_count >= ${LEAST}']
""")
    assert status_of(result, params={"STATE": "lost"}) == "pass"
    assert status_of(result, params={"STATE": "lost", "LEAST": 2}) == "fail"
    assert status_of(result, params={"STATE": "x' OR 'a' = 'a"}) == "fail"


def test_for_each_dataset_takes_plain_names_and_lists_wildcards(imported):
    result = imported("""
for each dataset T:
  datasets: [orders, include customers, stock, exclude sto%, dim_%]
  checks:
    - failed rows: {fail query: "select * from ${T} where id < 0"}
""")
    assert list(result.suites) == ["orders", "customers"]
    [left_out] = result.left_out
    assert "line 3: only the database knows which tables are like `dim_%`" in str(left_out)


def test_snowflake_matches_the_whole_value(imported):
    text = "checks for orders: [invalid_count(status) = 0: {valid regex: '[oA]'}]"
    assert status_of(imported(text, "snowflake")) == "fail"


@pytest.mark.parametrize(
    ("check", "why"),
    [
        ("anomaly detection for row_count", "write an `anomaly` rule"),
        ("change avg last 7 for row_count < 5", "write an `anomaly` rule"),
        ("mising_count(id) = 0", "missing_count"),
        ("row_count", "no threshold"),
        ("row_count == 1", "not a threshold"),
        ("invalid_count(id) = 0", "does not say what is valid"),
        ("invalid_count(id) = 0: {valid_min: 1}", "`valid_min` is not read"),
        ("invalid_count(id) = 0: {valid regex: (?=a)}", "lookahead"),
        ("invalid_count(id) = 0: {valid format: emial}", "email"),
        ("freshness(ordered) > 1d", "greatest age"),
        ("failed rows: {fail condition: 'id > ${ 1 + 1 }'}", "never run"),
        ("failed rows: {fail condition: '${COLUMN} > 1'}", "no default"),
        ("failed rows: {fail query: drop table orders}", "not a SELECT"),
        ("failed rows: {fail query: 'select 1 from a.t, b.t'}", "two tables"),
        ("schema: {fail: {when schema changes: any}}", "earlier scans"),
        ("schema: {fail: {when wrong column type: {id: int, place: geometry}}}", "the rest of the check came over"),
    ],
)
def test_what_cannot_come_over_is_listed(imported, check, why):
    result = imported(f"checks for orders:\n  - row_count > 0\n  - {check}")
    [left_out] = result.left_out
    assert left_out.where == "checks.yml, line 3"
    assert why in left_out.why
    assert result.suites["orders"].rules[0].kind() == "row_count"


SODACL = """
variables: {DAY: '2026-03-09'}
configurations for orders: {missing values for status: [N/A]}
filter orders [daily]: {where: "ordered > '${DAY}'"}
checks for orders [daily]:
  - row_count between (1 and 5]
  - invalid_percent(status): {valid values: [open], valid format: email, warn: when > 1%, fail: when > 5%}
  - freshness(ordered) < 1d
  - values in (id) must exist in customers (id)
  - schema: {fail: {when required column missing: [id], when wrong column type: {id: int}}}
  - total > 0: {total query: select sum(amount) from orders}
for each dataset T: {datasets: [orders, exclude a%], checks: [duplicate_count(id) = 0]}
"""
CONTRACT = """
dataset: shop/main/orders
filter: id > ${var.FIRST}
variables: {FIRST: {default: 1}}
columns:
  - {name: id, data_type: int, valid_min: 1, checks: [missing: {}, invalid: {valid_format: {regex: a}}, duplicate: {}]}
checks:
  - schema: {allow_extra_columns: true}
  - row_count: {threshold: {must_be_between: {greater_than: 1, less_than: 5}, additional: {must_be: 2, level: warn}}}
  - freshness: {column: ordered, threshold: {unit: day, must_be_less_than: 1}}
  - failed_rows: {query: select id from orders group by id}
"""
SCRAPS = ["", "null", "[]", "{}", "[[1]]", "{a: b}", "-1", ".inf", "true", "2026-01-01", "'${X}'", "(", "'", ":", "\n"]


@pytest.mark.parametrize("text", [SODACL, CONTRACT], ids=["sodacl", "contract"])
def test_a_mangled_file_gets_a_message_with_its_place(imported, tmp_path, text):
    assert not imported(text).left_out
    chance = random.Random(19)
    for _ in range(60):
        pieces = re.split(r"(\[[^][]*\]|\{[^{}]*\}|\w+)", text)
        pieces[chance.randrange(1, len(pieces), 2)] = chance.choice(SCRAPS)
        try:
            result = imported("".join(pieces))
        except dq.SuiteError as error:
            assert str(error).startswith(f"{tmp_path} has no checks")
            continue
        assert all(each.where.startswith("checks.yml") and each.why for each in result.left_out)
        assert all(suite.to_yaml() for suite in result.suites.values())
