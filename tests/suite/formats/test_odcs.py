"""ODCS contracts, imported and used in the place of a suite."""

import copy
import json
import random
from datetime import date, datetime, time
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest
import yaml
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

NOW = "2026-01-10T00:00:00"
ORDERS = pa.table(
    {
        "id": [1, 2, 3, 4, 5],
        "parent": [None, 1, 1, 2, 4],
        "code": ["AB1", "AB1", "AB1", "x", None],
        "price": [0.3, 0.7, 1.1, 2.0, None],
        "note": ["N/A", "", "a", None, "b"],
        "part": [1, 1, None, None, 2],
        "mail": ["a@b.no", None, None, None, "c@d"],
        "day": [date(2026, 1, day) for day in range(1, 6)],
        "seen": [datetime(2026, 1, 9, 18)] * 5,
        "clock": [time(9), None, None, None, None],
        "due": ["31/01/2026", "01/02/2026", None, None, None],
        "address": [{"zip": "0501", "city": None}, None, None, None, {"zip": "7010", "city": "T"}],
        "lines": [[{"sku": "a", "n": 1}, None], [], None, [{"sku": "b", "n": None}], [{"sku": "c", "n": 9}]],
        "tags": [["a"], ["a", "b"], None, None, None],
        "pair": [[0.5, 1.0]] * 5,
        "wide": [0, 255, 1, 1, 1],
        "ip": ["::1", "2001:db8:0:0:0:0:0:1", "::ffff:10.0.0.1", "fe80::", None],
        "scores": pa.array([[("a", 3)], [], None, None, None], pa.map_(pa.string(), pa.int64())),
        'odd "name". x': [1, 2, None, None, None],
    }
)
CUSTOMERS = pa.table({"customer_id": [1, 2, 3, 4], "part": [1, 1, 1, 1]})
CUSTOMERS_TABLE = {"name": "customers", "properties": [{"name": "id", "id": "c1", "physicalName": "customer_id"}]}


def contract(table, version="v3.1.0", **keys):
    tables = [{"name": "orders", "physicalName": "orders_v2", **table}, CUSTOMERS_TABLE]
    return {"apiVersion": version, "kind": "DataContract", "id": "shop", "version": "1.0.0", "schema": tables, **keys}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(document, name="shop.yaml"):
    Path(name).write_text(yaml.safe_dump(document, sort_keys=False))
    return name


def checked(document, data=ORDERS):
    return dq.check(data, saved(document) + "#orders", refs={"customers": CUSTOMERS}, now=NOW)


def statuses(table, **keys):
    return checked(contract(table, **keys)).status


def options(name, type, **given):
    return {"name": name, "logicalType": type, "logicalTypeOptions": given}


def quality(name, **entry):
    return {"name": name, "quality": [entry]}


def nested(name, /, **field):
    return {"name": name, "logicalType": "object", "properties": [field]}


def lines(**field):
    return {"name": "lines", "logicalType": "array", "items": {"logicalType": "object", "properties": [field]}}


def scores(**given):
    value = {"logicalType": "integer", "logicalTypeOptions": given}
    return {"name": "scores", "logicalType": "map", "map": {"key": {"logicalType": "string"}, "value": value}}


def invalid(name, arguments, **limit):
    return quality(name, metric="invalidValues", arguments=arguments, **limit)


def custom(engine, implementation):
    return {"type": "custom", "engine": engine, "implementation": implementation}


# A property that holds of ORDERS, and one that just does not.
PROPERTIES = [
    ({"name": "key", "physicalName": "id", "required": True}, {"name": "id", "physicalName": "code", "required": True}),
    ({"name": "mail", "unique": True}, {"name": "code", "unique": True}),
    ({"name": "id", "primaryKey": True}, {"name": "mail", "primaryKey": True}),
    ({"name": "id"}, {"name": "absent"}),
    ({"name": "code", "logicalType": "string"}, {"name": "id", "logicalType": "string"}),
    ({"name": "id", "logicalType": "integer"}, {"name": "price", "logicalType": "integer"}),
    ({"name": "id", "logicalType": "number"}, {"name": "due", "logicalType": "number"}),
    ({"name": "day", "logicalType": "date"}, {"name": "seen", "logicalType": "date"}),
    ({"name": "clock", "logicalType": "time"}, {"name": "code", "logicalType": "time"}),
    ({"name": "address", "logicalType": "object"}, {"name": "tags", "logicalType": "object"}),
    ({"name": "part", "enum": [{"value": 1}, {"value": 2}]}, {"name": "part", "enum": [{"value": 1}, {"value": None}]}),
    (options("id", "integer", minimum=1, maximum=5), options("id", "integer", exclusiveMinimum=1)),
    (
        options("id", "integer", maximum=5, exclusiveMaximum=False),
        options("id", "integer", maximum=5, exclusiveMaximum=True),
    ),
    (options("id", "integer", minimum=1, exclusiveMinimum=0), options("id", "integer", minimum=0, exclusiveMinimum=1)),
    (options("day", "date", minimum=date(2026, 1, 1)), options("day", "date", minimum="2026-01-02")),
    (
        options("due", "date", format="dd/MM/yyyy", maximum="2026-02-01"),
        options("due", "date", format="dd/MM/yyyy", maximum="2026-01-31"),
    ),
    (options("seen", "timestamp", format="yyyy-MM-dd'T'HH:mm:ssXXX"), options("due", "date", format="MM/dd/yyyy")),
    (options("price", "number", multipleOf=0.1), options("price", "number", multipleOf=0.2)),
    (options("code", "string", minLength=1, maxLength=3), options("code", "string", minLength=2)),
    (options("code", "string", pattern="B|x"), options("code", "string", pattern="^B|x")),
    (options("mail", "string", format="email"), options("code", "string", format="uuid")),
    (options("pair", "vector", dimensions=2), options("pair", "vector", dimensions=3)),
    (options("wide", "integer", format="u8"), options("wide", "integer", format="i8")),
    (options("wide", "integer", format="i128"), options("wide", "integer", format="u128", minimum=1)),
    (options("ip", "string", format="ipv6"), options("ip", "string", format="ipv4")),
    (scores(maximum=3), scores(maximum=2)),
    (options("tags", "array", maxItems=2), options("tags", "array", minItems=2)),
    (options("address", "object", required=["zip"]), options("address", "object", required=["city"])),
    (nested("address", name="zip", required=True), nested("address", name="city", required=True)),
    (lines(name="sku", required=True), lines(name="n", required=True)),
    (lines(**options("n", "integer", maximum=9)), lines(**options("n", "integer", multipleOf=3))),
    (
        {"name": "parent", "relationships": [{"to": "customers.id"}]},
        {"name": "id", "relationships": [{"to": "customers.id"}]},
    ),
    (
        {"name": "parent", "relationships": [{"to": "orders.id"}]},
        {"name": "id", "relationships": [{"to": "schema/customers/properties/c1"}]},
    ),
    (quality("part", metric="nullValues", mustBeLessThan=3), quality("part", metric="nullValues", mustBeLessThan=2)),
    (quality("part", metric="nullValues", mustBe=2), quality("part", metric="nullValues", mustBe=3)),
    (quality("id", rule="nullCheck"), quality("part", rule="nullCheck")),
    (
        quality("part", metric="nullValues", mustBeLessOrEqualTo=40, unit="percent"),
        quality("part", metric="nullValues", mustBeLessThan=40, unit="percent"),
    ),
    (
        quality('odd "name". x', metric="nullValues", mustNotBeBetween=[0, 2]),
        quality('odd "name". x', metric="nullValues", mustNotBeBetween=[0, 3]),
    ),
    (
        quality("note", metric="missingValues", arguments={"missingValues": ["", "N/A"]}, mustBe=3),
        quality("note", metric="missingValues", arguments={"missingValues": ["", "N/A"]}, mustBeLessThan=3),
    ),
    (  # one of five rows, though it is one of four values
        invalid("code", {"validValues": ["AB1"]}, mustBeLessOrEqualTo=20, unit="percent"),
        invalid("code", {"validValues": ["AB1"]}, mustBeLessOrEqualTo=19.9, unit="percent"),
    ),
    (
        invalid("code", {"pattern": r"\d"}, mustBe=1),
        invalid("code", {"pattern": "A", "validValues": ["x"]}, mustBeLessThan=4),
    ),
    (
        quality("code", rule="validValues", validValues=["AB1", "x"]),
        quality("code", rule="validValues", validValues=["x"]),
    ),
    (quality("code", metric="duplicateValues", mustBeLessThan=2), quality("code", metric="duplicateValues", mustBe=2)),
    (
        quality("code", metric="duplicateValues", mustBe=40, unit="percent"),
        quality("code", metric="duplicateValues", mustBeLessThan=40, unit="percent"),
    ),
    (
        quality("price", type="sql", query="SELECT max({property}) FROM {object}", mustBe=2),
        quality("price", type="sql", query='SELECT count(*) FROM ${table} WHERE "${column}" > 1', mustBeLessThan=2),
    ),
    (
        quality("id", **custom("dq-ops", {"rule": "mean", "equals": 3})),
        quality("id", **custom("dq-ops", "{rule: mean, gt: 3}")),
    ),
    (
        quality("id", **custom("soda", "- missing_count(id) = 0\n- row_count > 4")),
        quality("code", **custom("soda", {"type": "duplicate_count", "must_be": 0})),
    ),
    (
        quality("id", **custom("greatExpectations", "type: expect_column_values_to_be_between\nkwargs: {maxValue: 5}")),
        quality(
            "id",
            **custom("great-expectations", {"type": "expect_column_max_to_be_between", "kwargs": {"max_value": 4}}),
        ),
    ),
]


@pytest.mark.parametrize(("holds", "broken"), PROPERTIES)
def test_a_property(holds, broken):
    report = checked(contract({"properties": [holds]}))
    assert report.status == "pass", [result.explain() for result in report.problems()]
    report = checked(contract({"properties": [broken]}))
    assert {result.status for result in report.problems()} == {"fail"}, [result.explain() for result in report.results]


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("SELECT count(*) FROM sales.orders_v2 o WHERE o.part > 1", 1),
        ("SELECT count(*) FROM {schema}.{table} WHERE id::int / 2 = 1", 2),
        ("SELECT count(part) * 100 / count(*) / 7 FROM orders", 8),
        ("SELECT sum(id) * 1.0 / 2 FROM orders", 7.5),
        ("SELECT count(DISTINCT code) FROM ORDERS WHERE id < 5;", 2),
        ("SELECT count(*) FROM orders WHERE code ~ 'B'", 3),
        ("SELECT count(*) AS n FROM orders LEFT JOIN customers c ON orders.id = c.customer_id WHERE c.part IS NULL", 1),
        ("WITH c AS (SELECT count(*) AS n FROM {object} GROUP BY code) SELECT max(n) FROM c", 3),
        ("SELECT id FROM orders ORDER BY id DESC LIMIT 1", 5),
        ("SELECT (SELECT count(*) FROM orders) - (SELECT count(*) FROM customers)", 1),
        ("SELECT min(id) > 0 FROM orders", True),
        ("SELECT EXISTS (SELECT 1 FROM orders WHERE id > 9)", False),
    ],
)
def test_sql_in_the_servers_dialect(query, value):
    entries = [{"type": "sql", "query": query, "id": key, key: value} for key in ("mustBe", "mustNotBe")]
    report = checked(contract({"quality": entries}, servers=[{"type": "postgres", "schema": "sales"}]))
    assert [result.status for result in report.results[:2]] == ["pass", "fail"], report.results[0].message


def test_a_division_that_depends_on_unknown_types_cannot_run():
    table = {"quality": [{"type": "sql", "query": "SELECT sum(id) / 2 FROM orders", "mustBe": 7.5}]}
    assert statuses(table, servers=[{"type": "snowflake"}]) == "pass"
    assert statuses(table, servers=[{"type": "postgres"}]) == "error"


def test_a_query_with_no_value_fails():
    for query in ("SELECT id FROM orders WHERE id > 9", "SELECT max(id) FROM orders WHERE id > 9"):
        assert statuses({"quality": [{"type": "sql", "query": query, "mustBeLessThan": 1}]}) == "fail"


def test_a_table_of_the_same_name_in_another_schema_is_a_ref():
    entry = {"type": "sql", "query": "SELECT count(*) FROM archive.orders", "mustBe": 5}
    report = checked(contract({"quality": [entry]}, servers=[{"type": "postgres", "schema": "sales"}]))
    assert report.status == "error"
    assert "archive_orders" in report.results[0].message


def test_a_key_with_a_missing_part_is_passed_over():
    link = {"from": ["orders.parent", "orders.part"], "to": ["customers.id", "customers.part"]}
    assert checked(contract({"relationships": [link]})).results[0].failed == 1
    entry = {"metric": "duplicateValues", "mustBe": 0, "arguments": {"properties": ["part", "seen"]}}
    assert checked(contract({"quality": [entry]})).results[0].failed == 2


@pytest.mark.parametrize(("value", "unit", "status"), [(6, "h", "pass"), (359, "min", "fail"), ("PT5H", None, "fail")])
def test_freshness(value, unit, status):
    levels = [{"property": "latency", "value": value, "unit": unit}, {"property": "retention", "value": 1, "unit": "s"}]
    table = {"properties": [{"name": "at", "physicalName": "seen"}]}
    assert statuses(table, slaProperties=levels, slaDefaultElement="orders.at") == status


@pytest.mark.parametrize(
    ("property", "reason"),
    [
        ({"name": "code", "requird": True}, "did you mean 'required'"),
        ({"name": "code", "required": "yes please"}, "boolean"),
        ({"name": "code", "logicalType": "strng"}, "'strng' is not one of"),
        ({"name": "code", "quality": {"metric": "nullValues"}}, "is a list"),
        ({"required": True}, "needs a `name`"),
        (options("code", "string", maxLenght=1), "did you mean 'maxLength'"),
        (options("code", "string", pattern="(?=a)"), "`matches`"),
        (options("tags", "array", uniqueItems=True), "uniqueItems"),
        (quality("code", metric="nullValues", mustBee=0), "did you mean 'mustBe'"),
        (quality("code", metric="nullValues"), "nothing to compare"),
        (quality("code", metric="nulValues", mustBe=0), "did you mean 'nullValues'"),
        (quality("code", metric="nullValues", mustBe=0, unit="furlongs"), "rows or percent"),
        (quality("code", type="text", query="SELECT 1", mustBe=0), "does not go with"),
        (invalid("code", {"validValue": ["x"]}, mustBe=0), "did you mean 'validValues'"),
        (quality("code", type="sql", query="DROP TABLE orders", mustBe=0), "SELECT of one value"),
        (quality("code", type="sql", query="SELECT ${LIMIT} FROM orders", mustBe=0), "variable"),
        (quality("code", **custom("montecarlo", "anything")), "'montecarlo'"),
        (quality("code", **custom("dq-ops", {"extends": "other.yml"})), "extends nothing"),
    ],
)
def test_a_check_that_cannot_run_blocks_and_the_others_run(property, reason):
    report = checked(contract({"properties": [{"name": "id", "unique": True}, property]}))
    [problem] = report.problems()
    assert (report.status, report.blocked, report["unique_id"].status) == ("error", True, "pass")
    assert reason in problem.message
    assert problem.message.startswith("shop.yaml, line ")
    [left_out] = dq.import_suites("shop.yaml").left_out
    assert reason in left_out.why


def test_a_misspelt_key_of_the_contract_blocks_every_table():
    assert statuses({"properties": [{"name": "id"}]}, slaPropertys=[]) == "error"


def test_what_would_only_warn_does_not_block_and_words_are_shown_as_unchecked():
    words = {"type": "text", "description": "Orders are real."}
    rows = {"metric": "rowCount", "mustBeBetween": [1, 5]}
    report = checked(contract({"quality": [words, rows]}))
    assert (report.status, report["orders_unchecked_1"].status) == ("pass", "skip")
    for entry in (custom("montecarlo", "x"), {"metric": "rowCount", "mustBe": 0}):
        assert statuses({"quality": [rows, entry | {"severity": "Warning"}]}) == "warn"
        assert checked(contract({"quality": [rows, entry | {"severity": "critical"}]})).blocked


def test_classified_values_are_masked_and_the_team_owns_the_failure():
    properties = [{"name": "code", "unique": True, "classification": "PII"}, {"name": "id", "primaryKey": True}]
    team = [{"username": "kim", "role": "Owner", "dateOut": "2020-01-01"}, {"username": "ada", "role": "Owner"}]
    report = checked(contract({"properties": properties}, team=team))
    assert "AB1" not in report.model_dump_json()
    assert {sample["id"] for sample in report["unique_code"].samples} == {1, 2, 3}
    assert report["unique_code"].owner == "ada"
    misspelt = {"name": "code", "unique": True, "clasification": "PII"}
    assert "AB1" not in checked(contract({"properties": [misspelt]})).model_dump_json()


def test_an_empty_table_blocks_a_contract_but_not_its_imported_suite():
    empty = ORDERS.slice(0, 0)
    assert checked(contract({"properties": [{"name": "id", "required": True}]}), empty).blocked
    assert not dq.check(empty, dq.import_suites("shop.yaml").suites["orders"]).blocked
    saved(contract({"quality": [{"type": "sql", "query": "SELECT max(id) FROM orders", "mustBeGreaterThan": 0}]}))
    assert dq.check(empty, dq.import_suites("shop.yaml").suites["orders"]).blocked


def test_a_bad_value_in_a_text_file_makes_its_row_bad():
    Path("orders.csv").write_text("id,price\n1,2.5\ntwo,3\n3,-1\n")
    properties = [{"name": "id", "logicalType": "integer"}, options("price", "number", minimum=0)]
    assert checked(contract({"properties": properties}), "orders.csv").bad_row_count == 2


def test_choosing_a_table():
    name = saved(contract({"properties": [{"name": "id"}]}))
    assert dq.as_suite(f"{name}#orders_v2").name == "orders"
    assert dq.as_suite(Path(f"{name}#customers")).name == "customers"
    with pytest.raises(dq.SuiteError, match=r"orders, customers; choose one, as in shop.yaml#orders"):
        dq.as_suite(name)
    with pytest.raises(dq.SuiteError, match="did you mean 'orders'"):
        dq.as_suite(f"{name}#ordrs")


def test_a_contract_on_a_store_in_json_and_under_a_suite(request):
    document = contract({"properties": [{"name": "code", "unique": True}]})
    store = fsspec.filesystem("memory")
    store.pipe_file("/odcs/shop.json", json.dumps(document, indent="\t").encode())
    request.addfinalizer(lambda: store.rm("/odcs", recursive=True))
    assert dq.check(ORDERS, "memory://odcs/shop.json#orders")["unique_code"].failed == 3
    saved(document)
    Path("own.yml").write_text("extends: shop.yaml#orders\nrules:\n- {rule: unique, column: code, severity: warn}\n")
    assert dq.check(ORDERS, "own.yml").status == "warn"


def test_a_message_about_an_inherited_rule_has_the_line_of_its_check():
    lines = Path(saved(contract({"properties": [{"name": "id"}, {"name": "code", "unique": True}]}))).read_text()
    [line] = [number for number, text in enumerate(lines.splitlines(), 1) if "unique" in text]
    Path("other.yml").write_text("rules:\n- {rule: unique, column: code, max_failed: 1}\n")
    Path("own.yml").write_text("extends: [shop.yaml#orders, other.yml]\n")
    assert line > 1
    with pytest.raises(dq.SuiteError, match=rf"would replace the one at shop.yaml, line {line}\b"):
        dq.check(ORDERS, "own.yml")


def test_validate_reads_every_table():
    name = saved(contract({"properties": [{"name": "id"}]}))
    assert CliRunner().invoke(app, ["validate", name]).exit_code == 0
    document = contract({"properties": [{"name": "id"}]})
    document["schema"].append({"name": "more", "properties": [{"name": "id", "uniq": True}]})
    done = CliRunner().invoke(app, ["validate", saved(document)])
    assert done.exit_code != 0
    assert "did you mean 'unique'" in done.output + str(done.exception)


def test_two_contracts_with_a_table_of_one_name_stay_apart():
    saved(contract({"properties": [{"name": "id"}]}), "a.yaml")
    saved(contract({"properties": [{"name": "code"}]}, kind="Datacontract"), "b.yaml")
    assert {"orders", "orders of b.yaml"} < dq.import_suites(".").suites.keys()


def _places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from _places(inner)


def test_a_mangled_contract_gives_its_place_and_never_a_traceback():
    chance = random.Random(19)
    junk = [
        None,
        "",
        "x",
        -1,
        1.5,
        float("inf"),
        True,
        [],
        [None],
        [[1]],
        {},
        {"a": {"b": 1}},
        {1: 2},
        date(2020, 1, 1),
    ]
    for _ in range(120):
        properties = [holds for holds, _ in chance.sample(PROPERTIES, 2)]
        levels = [{"property": "freshness", "value": 1, "unit": "d", "element": "orders.seen"}]
        document = copy.deepcopy(contract({"properties": properties}, slaProperties=levels, team={"name": "sales"}))
        for holder, key in chance.sample(list(_places(document)), 2):
            holder[key] = copy.deepcopy(chance.choice(junk))
        name = saved(document)
        for read in (lambda: dq.import_suites(name).left_out, lambda: dq.as_suite(f"{name}#orders").rules):  # noqa: B023
            try:
                messages = [
                    getattr(each, "where", None) or getattr(each, "why", name)
                    for each in read()
                    if hasattr(each, "why")
                ]
            except dq.SuiteError as error:
                messages = [str(error)]
            assert all(message.startswith(name) for message in messages), document
