"""dbt's tests come over with dbt's verdicts. benchmarks/differential/dbt.py holds every mapping to dbt itself."""

import copy
import json
import random
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from ruamel.yaml import YAML

import dq_ops as dq

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
ORDERS = pa.table(
    {
        "id": [1, 1, 1, 2, None, None],
        "status": ["open", "open", "lost", "lost", "lost", None],
        "total": [5, 10, 0, None, 20, 25],
        "note": pa.array([None] * 6, pa.int64()),
        "day": [date(2026, 3, 9)] * 6,
    }
)
EMPTY = ORDERS.slice(0, 0)
CUSTOMERS = pa.table({"id": [1, 2, 3]})


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def imported_test(tmp_path, test, dialect=None):
    text = f"models:\n- name: orders\n  data_tests:\n  - {test}\n"
    return dq.import_suites(write(tmp_path, {"schema.yml": text}), dialect)


def verdict(suite, data=ORDERS):
    refs = {name: CUSTOMERS for name in ("customers", "shop.customers") if name in suite.to_yaml()}
    results = dq.check(data, suite, refs=refs, now=NOW).results
    assert [result.message for result in results if result.status == "error"] == []
    failed = {result.severity for result in results if result.status == "fail"}
    return min(failed, default="pass")


def rules_of(imported):
    return {
        table: [rule.model_dump(mode="json", exclude_defaults=True) for rule in suite.rules]
        for table, suite in imported.suites.items()
    }


# Each test, and the severity that it reaches on ORDERS and on no rows.
VERDICTS = [
    ("unique: {column_name: ID}", "error", "pass"),
    ("unique: {column_name: id, config: {error_if: '>1'}}", "warn", "pass"),  # three rows, but one value
    ("unique: {column_name: \"id || '-' || total\"}", "pass", "pass"),
    ("not_null: {column_name: id, config: {error_if: '>=2'}}", "error", "pass"),
    ("not_null: {column_name: id, config: {error_if: '>2', warn_if: '>2'}}", "pass", "pass"),
    ("not_null: {column_name: id, severity: warn, error_if: '>1'}", "warn", "pass"),
    ("{test_name: not_null, column_name: id, config: {where: total < 20}}", "pass", "pass"),
    ("accepted_values: {column_name: status, arguments: {values: [open, lost]}}", "pass", "pass"),
    ("accepted_values: {column_name: status, values: [open], error_if: '>1'}", "warn", "pass"),
    ("relationships: {column_name: id, to: \"source('shop', 'customers')\", field: id}", "pass", "pass"),
    ("relationships: {column_name: total, to: ref('customers'), field: id}", "error", "pass"),
    ("dbt_utils.accepted_range: {column_name: total, min_value: 0, inclusive: no}", "error", "pass"),
    ("dbt_utils.expression_is_true: {expression: '1 / nullif(total, 0) > 0'}", "pass", "pass"),
    ("dbt_utils.unique_combination_of_columns: {combination_of_columns: [id, note], where: total>10}", "error", "pass"),
    ("dbt_utils.at_least_one: {column_name: id}", "pass", "error"),
    ("dbt_utils.not_constant: {column_name: note}", "pass", "pass"),
    ("dbt_utils.recency: {field: day, datepart: day, interval: 1}", "error", "pass"),
    ("dbt_utils.recency: {field: day, datepart: hours, interval: 35}", "error", "pass"),
    ("dbt_utils.recency: {field: day, datepart: HOURS, interval: 37}", "pass", "pass"),
    ("dbt_expectations.expect_column_values_to_be_in_type_list: {column_name: id, column_type_list: [int, null]}",
     "pass", "pass"),
    ("dbt_expectations.expect_column_values_to_be_in_type_list: {column_name: id, column_type_list: [text, null]}",
     "error", "error"),
    ("dbt_utils.equal_rowcount: {compare_model: ref('customers'), error_if: '>3'}", "warn", "warn"),
    ("dbt_expectations.expect_column_values_to_be_in_set: {column_name: id, value_set: [1, 2]}", "error", "pass"),
    ("dbt_expectations.expect_column_values_to_match_regex: {column_name: status, regex: O, flags: i}", "pass", "pass"),
    ("dbt_expectations.expect_column_mean_to_be_between: {column_name: note, min_value: 1}", "pass", "pass"),
    ("dbt_expectations.expect_column_distinct_count_to_equal: {column_name: status, value: 2}", "pass", "error"),
    ("dbt_expectations.expect_table_column_count_to_be_between: {min_value: 5, max_value: 0}", "pass", "pass"),
    # The three lost orders count twice.
    ("dbt_expectations.expect_column_values_to_not_be_in_set: {column_name: status, value_set: [lost, lost], "
     "error_if: '>5'}", "error", "pass"),
    # A macro's AND binds to one side of an OR, so the other side's missing values are judged.
    ("dbt_expectations.expect_column_values_to_be_unique: {column_name: id, row_condition: total > 10 or id = 2}",
     "error", "pass"),
    ("dbt_expectations.expect_column_values_to_be_unique: {column_name: id, row_condition: id = 2 or total > 10}",
     "pass", "pass"),
    ("dbt_expectations.expect_column_values_to_be_unique: {column_name: id, row_condition: (total > 10 or id = 2)}",
     "pass", "pass"),
    ("dbt_expectations.expect_compound_columns_to_be_unique: {column_list: [id, note], "
     "row_condition: total > 10 or id = 2}", "error", "pass"),
    ("dbt_utils.relationships_where: {column_name: id, to: ref('customers'), field: id, "
     "from_condition: id = 2 or total > 10}", "error", "pass"),
    ("dbt_utils.relationships_where: {column_name: id, to: ref('customers'), field: id, "
     "from_condition: total > 10 or id = 2}", "pass", "pass"),
]  # fmt: skip


@pytest.mark.parametrize(("test", "on_orders", "on_empty"), VERDICTS)
def test_a_test_keeps_its_verdict(tmp_path, test, on_orders, on_empty):
    suites, left_out = imported_test(tmp_path, test)
    assert left_out == []
    assert (verdict(suites["orders"]), verdict(suites["orders"], EMPTY)) == (on_orders, on_empty)


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("is_even: {column_name: id}", "a macro of the project"),
        ("elementary.volume_anomalies", "no rule of ours"),
        ("unique: {column_name: id, ignoring: [1]}", "`ignoring` does not come over"),
        ("unique: {column_name: id, config: {fail_calc: sum(n_records)}}", "`fail_calc`"),
        ("unique: {column_name: id, config: {error_if: '=0'}}", "`error_if`"),
        ("unique: {column_name: id, config: {where: 'day > {{ cutoff() }}'}}", "cutoff()"),
        ("unique: {column_name: id, config: {enabled: \"{{ target.name == 'prod' }}\"}}", "never run"),
        ("unique: {column_name: id, where: \"id > {{ var('least', 1) }}\"}", "needs dbt_project.yml"),
        ("unique: {column_name: id, where: day > __yesterday__}", "fills in __yesterday__"),
        ("dbt_expectations.expect_row_values_to_have_recent_data: {column_name: day, datepart: day}", "time_zone"),
        ("dbt_expectations.expect_column_values_to_be_in_type_list: {column_name: a, column_type_list: [~]}", "schema"),
        ("unique: {column_name: first name}", "`quote: true`"),
        ("relationships: {column_name: id, to: shop.customers, field: id}", "must be a ref()"),
        ("dbt_utils.equality: {compare_model: ref('customers'), error_if: '>1'}", "does not count"),
        ("dbt_utils.expression_is_true: {expression: id in (select id from shop.customers)}", "without ref()"),
        (r"dbt_expectations.expect_column_values_to_match_regex: {column_name: id, regex: '\\d'}", "give its dialect"),
    ],
)
def test_what_cannot_come_over_is_listed(tmp_path, test, reason):
    suites, [left_out] = imported_test(tmp_path, test)
    assert not suites
    assert left_out.where.startswith("schema.yml, line 4")
    assert reason in left_out.why


@pytest.mark.parametrize(
    ("dialect", "arguments", "expected"),
    [
        ("snowflake", r"regex: '\\d'", "pass"),
        ("bigquery", r"regex: '\d', is_raw: true", "pass"),
        ("duckdb", r"regex: '\\d'", "error"),
        ("postgres", r"regex: '\d'", "error"),  # a missing value does not match there
    ],
)
def test_a_pattern_is_read_as_its_warehouse_reads_it(tmp_path, dialect, arguments, expected):
    test = f"dbt_expectations.expect_column_values_to_match_regex: {{column_name: code, {arguments}}}"
    suites, _ = imported_test(tmp_path, test, dialect)
    assert verdict(suites["orders"], pa.table({"code": ["a1", None]})) == expected


@pytest.mark.parametrize(
    ("dialect", "kind", "expected"),
    [
        ("duckdb", "match", "pass"),
        ("spark", "match", "error"),
        ("duckdb", "not_match", "error"),
        ("databricks", "not_match", "pass"),
    ],
)
def test_on_spark_a_match_of_no_characters_is_none(tmp_path, dialect, kind, expected):
    test = f"dbt_expectations.expect_column_values_to_{kind}_regex: {{column_name: code, regex: '^[a-z]*$'}}"
    suites, _ = imported_test(tmp_path, test, dialect)
    assert verdict(suites["orders"], pa.table({"code": ["", None]})) == expected


def test_on_spark_a_pattern_that_may_match_nothing_inside_a_value_is_listed(tmp_path):
    test = "dbt_expectations.expect_column_values_to_match_regex: {column_name: code, regex: '[0-9]*'}"
    _, [left_out] = imported_test(tmp_path, test, "spark")
    assert "no characters" in left_out.why


@pytest.mark.parametrize(
    ("zone", "condition", "hour", "expected"),
    [
        ("UTC", "id > 0", 11, "pass"),
        ("Asia/Tokyo", "id > 0", 11, "error"),  # clocks there show 21:00
        ("Asia/Tokyo", "id > 0", 20, "pass"),
        ("America/Los_Angeles", "id > 0", 4, "pass"),  # 05:00, in summer time
        ("America/Los_Angeles", "id > 0", 2, "error"),
        ("UTC", "id = 1 or id = 2", 20, "error"),
        ("UTC", "id = 2 or id = 1", 20, "pass"),  # only the first side's future times are passed over
    ],
)
def test_recent_data_is_judged_by_the_clocks_of_the_projects_zone(tmp_path, zone, condition, hour, expected):
    arguments = f"column_name: seen, datepart: hour, interval: 2, row_condition: {condition}"
    test = f"dbt_expectations.expect_row_values_to_have_recent_data: {{{arguments}}}"
    files = {
        "dbt_project.yml": f"name: shop\nvars: {{'dbt_date:time_zone': {zone}}}",
        "models/schema.yml": f"models:\n- name: orders\n  data_tests:\n  - {test}\n",
    }
    suites, _ = dq.import_suites(write(tmp_path, files))
    assert verdict(suites["orders"], pa.table({"id": [1], "seen": [datetime(2026, 3, 10, hour)]})) == expected


PROJECT = """
name: shop
profile: shop
vars: {most: 5, shop: {most: 7}}
data_tests:
  shop:
    staging:
      +severity: warn
      not_null_orders_total: {+enabled: false}
"""
PROPERTIES = """
models:
- name: orders
  columns:
  - name: id
    tests: [unique, {not_null: {name: has an id, config: {severity: error}}}]
  - name: total
    data_tests:
    - not_null
    - dbt_utils.accepted_range: {arguments: {max_value: "{{ var('most') }}"}}
  - name: Buyer Id
    quote: true
    data_tests: [relationships: {to: ref('customers'), field: id}]
- name: customers
  latest_version: 1
  columns: [{name: id, tests: [not_null]}, {name: fax, tests: [unique]}]
  versions: [{v: 1}, {v: 2, columns: [{include: all, exclude: [fax]}]}]
- name: retired
  config: {enabled: false}
  tests: [unique: {column_name: id}]
seeds: [{name: countries, columns: [{name: code, tests: [unique]}]}]
snapshots: [{name: history, tests: [not_null: {column_name: '`from`'}]}]
sources: [{name: web, tables: [{name: clicks, columns: [{name: at, tests: [not_null]}]}]}]
"""


def test_a_project_gives_a_suite_for_each_table(tmp_path):
    write(tmp_path, {"dbt_project.yml": PROJECT, "models/staging/schema.yml": PROPERTIES})
    imported = dq.import_suites(tmp_path)

    def warning(rule, column, **keys):
        return {"rule": rule, "columns": [column], "severity": "warn", **keys}

    assert imported.left_out == []
    assert rules_of(imported) == {
        "orders": [
            warning("unique", "id"),
            {"rule": "not_null", "columns": ["id"], "name": "has_an_id"},
            warning("in_range", "total", max=7),
            warning("foreign_key", "Buyer Id", ref="customers_v1", ref_columns=["id"]),
        ],
        "customers_v1": [warning("not_null", "id"), warning("unique", "fax")],
        "customers_v2": [warning("not_null", "id")],
        "countries": [warning("unique", "code")],
        "history": [warning("not_null", "from")],
        "web.clicks": [warning("not_null", "at")],
    }
    assert rules_of(dq.import_suites(tmp_path / "models/staging/schema.yml")) == rules_of(imported)


def test_warnings_block_where_the_project_says_so(tmp_path):
    write(tmp_path, {"dbt_project.yml": "name: shop\nflags: {warn_error: true}"})
    suites, _ = imported_test(tmp_path, "unique: {column_name: id, severity: warn}")
    assert verdict(suites["orders"]) == "error"


def test_a_macro_of_the_project_hides_the_built_in_test(tmp_path):
    write(tmp_path, {"dbt_project.yml": "name: shop", "macros/own.sql": "{% test unique(model, column_name) %}"})
    _, [left_out] = imported_test(tmp_path, "unique: {column_name: id}")
    assert "a macro of the project" in left_out.why


def test_the_project_file_alone_does_not_pass_for_the_project(tmp_path):
    write(tmp_path, {"dbt_project.yml": PROJECT, "models/schema.yml": PROPERTIES})
    _, [left_out] = dq.import_suites(tmp_path / "dbt_project.yml")
    assert "import the project's folder" in left_out.why


SINGULAR = """
{{ config(error_if='>1') }}
{# Every customer has ordered. #}
-- depends_on: {{ ref('calendar') }}
with data as (select * from {{ ref('orders') }}), customers as (select * from {{ ref('customers') }})
select customers.id from customers left join data on data.id = customers.id where iff(data.id is null, true, false)
"""


def test_singular_tests_are_read_and_never_run(tmp_path):
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop",
        "profiles.yml": "shop: {outputs: {dev: {type: snowflake}}}",
        "tests/all_have_ordered.sql": SINGULAR,
        "tests/looping.sql": "{% for n in range(10**12) %}select 1{% endfor %}",
        "tests/off.sql": "{{ config(enabled=false) }} select * from {{ ref('orders') }}",
        "tests/generic/own.sql": "{% test own(model) %}{% endtest %}",
    }
    suites, [left_out] = dq.import_suites(write(tmp_path, files))
    assert (left_out.where, "never run" in left_out.why) == ("tests/looping.sql", True)
    assert (verdict(suites["orders"]), verdict(suites["orders"], EMPTY)) == ("warn", "error")


CONTRACT = """
models:
- name: orders
  config: {contract: {enforced: true}}
  constraints: [{type: unique, columns: [id, kind]}, {type: check, expression: id > 0}]
  columns:
  - {name: id, data_type: int64, constraints: [{type: foreign_key, expression: "{{ ref('customers') }} (id)"}]}
  - {name: kind, data_type: string}
"""


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": [1, 1, 1], "kind": ["a", None, None]}, "pass"),
        ({"id": [1, 1], "kind": ["a", "a"]}, "error"),
        ({"id": [4], "kind": ["a"]}, "error"),
        ({"id": [1], "kind": [1]}, "error"),
        ({"id": [1], "kind": ["a"], "more": [1]}, "error"),
    ],
)
def test_a_contract_comes_over(tmp_path, columns, expected):
    suites, left_out = dq.import_suites(write(tmp_path, {"schema.yml": CONTRACT}))
    assert (left_out, verdict(suites["orders"], pa.table(columns))) == ([], expected)


FRESHNESS = """
sources:
- name: shop
  loaded_at_field: day::timestamp
  freshness: {warn_after: {count: 1, period: day}, error_after: {count: 1, period: hour}}
  tables:
  - {name: orders, config: {freshness: {error_after: {count: 2, period: day}}}}
  - {name: countries, freshness: null}
"""


def test_a_table_overrides_the_freshness_of_its_source(tmp_path):
    suites, left_out = dq.import_suites(write(tmp_path, {"sources.yml": FRESHNESS}))
    assert (list(suites), left_out) == (["shop.orders"], [])
    assert (verdict(suites["shop.orders"]), verdict(suites["shop.orders"], EMPTY)) == ("warn", "error")


MANIFEST = {
    "metadata": {"dbt_schema_version": "https://example.com/dbt/manifest/v12.json", "adapter_type": "bigquery"},
    "nodes": {
        "model.shop.orders": {"resource_type": "model", "name": "orders", "config": {}},
        "test.shop.one": {
            "resource_type": "test",
            "name": "not_null_orders__Id_",
            "config": {"severity": "WARN", "where": 'status = "open"', "warn_if": "!= 0", "fail_calc": "count(*)"},
            "test_metadata": {
                "name": "not_null",
                "kwargs": {"column_name": "`Id`", "model": "{{ get_where_subquery(ref('orders')) }}"},
            },
        },
        "test.shop.two": {
            "resource_type": "test",
            "name": "two",
            "config": {"severity": "ERROR"},
            "raw_code": "select id from {{ ref('orders') }} where orders.total < 0",
        },
    },
}


def test_a_manifest_states_its_dialect(tmp_path):
    imported = dq.import_suites(write(tmp_path, {"manifest.json": json.dumps(MANIFEST)}))
    sql = "SELECT id FROM data AS orders WHERE orders.total < 0"
    assert rules_of(imported)["orders"] == [
        {"rule": "not_null", "columns": ["Id"], "severity": "warn", "where": "status = 'open'"},
        {"rule": "query", "name": "two", "sql": sql, "on_empty": "run"},
    ]


JUNK = [None, True, -1, 1.5, "", "'", "{{", "ref()", "{{ ref('x') }}", "a b (", [], [None], [[1]], {}, {"name": []}]


def slots(value):
    keys = []
    if isinstance(value, dict | list):
        keys = list(value if isinstance(value, dict) else range(len(value)))
    for key in keys:
        yield value, key
        yield from slots(value[key])


def test_a_mangled_file_gets_a_message_with_its_place(tmp_path):
    load = YAML(typ="safe").load
    originals = [
        ("dbt_project.yml", load(PROJECT)),
        ("manifest.json", MANIFEST),
        *(("schema.yml", load(text)) for text in (PROPERTIES, CONTRACT, FRESHNESS)),
        *(("schema.yml", {"models": [{"name": "orders", "tests": [load(case[0])]}]}) for case in VERDICTS),
    ]
    chance = random.Random(19)
    listed = 0
    for number in range(250):
        name, data = copy.deepcopy(chance.choice(originals[:5] if number % 2 else originals))
        holder, key = chance.choice(list(slots(data)))
        holder[key] = chance.choice(JUNK)
        path = write(tmp_path / str(number), {name: json.dumps(data, indent=1)}) / name
        try:
            suites, left_out = dq.import_suites(path)
        except dq.SuiteError as error:
            messages = [str(error)]
        else:
            messages = [each.where for each in left_out]
            assert all(suite.to_yaml() for suite in suites.values())
        assert all(str(path) in message for message in messages)
        listed += bool(messages)
    assert listed > 100


@pytest.mark.parametrize(
    ("project", "sql"),
    [
        ("", "{{ config(materialized='table', contract={'enforced': true}) }} select 1"),
        ("models: {shop: {marts: {+contract: {enforced: true}}}}", "select 1"),
    ],
)
def test_a_contract_is_enforced_from_where_the_model_is(tmp_path, project, sql):
    files = {
        "dbt_project.yml": f"name: shop\n{project}",
        "models/marts/orders.sql": sql,
        "models/schema.yml": "models: [{name: orders, columns: [{name: id, data_type: 'numeric(9, 2)'}]}]",
    }
    suite = dq.import_suites(write(tmp_path, files)).suites["orders"]
    assert verdict(suite, pa.table({"id": pa.array([1], pa.decimal128(9, 2))})) == "pass"
    assert verdict(suite, pa.table({"id": [1.5]})) == "error"


def test_a_list_of_types_may_span_families(tmp_path):
    test = "dbt_expectations.expect_column_values_to_be_in_type_list: {column_name: a, column_type_list: [date, int]}"
    suite = imported_test(tmp_path, test).suites["orders"]
    values = [date(2026, 1, 1), 1, True]
    assert [verdict(suite, pa.table({"a": [value]})) for value in values] == ["pass", "pass", "error"]
