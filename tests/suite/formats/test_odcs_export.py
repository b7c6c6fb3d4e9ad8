"""Suites as contracts, read back by the standard's own package and by us."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from open_data_contract_standard.model import OpenDataContractStandard
from support.manual import EXAMPLES
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app
from dq_ops.reporters.reference import described
from dq_ops.rules.base import RULES

OPTIONS = {"refs": {"customers": EXAMPLES / "customers.csv", "source": EXAMPLES / "orders.csv"}, "now": "2026-01-06"}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(suite):
    Path("orders.yml").write_text(suite)
    done = CliRunner().invoke(app, ["export", "orders.yml", "--to", "odcs"], catch_exceptions=False)
    Path("orders.odcs.yaml").write_text(done.stdout)
    contract = yaml.safe_load(done.stdout)
    jsonschema.Draft201909Validator(json.loads(OpenDataContractStandard.json_schema())).validate(contract)
    OpenDataContractStandard.from_string(done.stdout)
    return contract


def verdicts(data, suite):
    return {result.name: (result.status, result.failed) for result in dq.check(data, suite, **OPTIONS).results}


def test_every_rules_example_gives_the_same_verdicts_after_a_round_trip():
    examples = [described(cls)[1] for name, cls in RULES.items() if "." not in name]
    exported("rules:\n" + "".join(f"- {example}\n" for example in examples))
    header, first, *rows = (EXAMPLES / "orders.csv").read_text().splitlines()
    spoilt = first.replace("c1,NO,shipped,2", "c9,NOR,lost,99")
    Path("bad.csv").write_text("\n".join([header, first, spoilt, *rows]) + "\n")
    before = verdicts("bad.csv", "orders.yml")
    assert {"pass", "fail"} <= {status for status, _ in before.values()}
    assert verdicts("bad.csv", "orders.odcs.yaml") == before
    imported = dq.import_suites("orders.odcs.yaml")
    assert not imported.left_out
    assert imported.suites["orders"].rules == dq.as_suite("orders.odcs.yaml").rules


def test_the_standards_words_are_used_where_they_mean_the_same():
    contract = exported("""
        owner: sales
        key: [id]
        sensitive: [email]
        rules:
          - {rule: not_null, column: id}
          - {rule: unique, column: id}
          - {rule: in_set, column: country, values: [NO, SE, "010"]}
          - {rule: matches, column: country, pattern: "NO|S"}
          - {rule: in_range, column: total, gt: 0, max: 50}
          - {rule: in_range, column: ordered, min: 2026-01-02}
          - {rule: not_null, column: email, min_pass_rate: 0.93, severity: warn, name: reachable}
          - {rule: foreign_key, column: customer, ref: customers, ref_columns: [id]}
          - {rule: freshness, column: ordered, max_age: 2d}
          - {rule: row_count, min: 1, max: 6}
          - {rule: unique, columns: [customer, email]}
    """)
    [table] = contract["schema"]
    columns = {each["name"]: each for each in table["properties"]}
    assert [columns["id"][key] for key in ("required", "unique", "primaryKey")] == [True] * 3
    assert columns["country"]["enum"] == [{"value": "NO"}, {"value": "SE"}, {"value": "010"}]
    assert columns["country"]["logicalTypeOptions"] == {"pattern": "^(?:NO|S)$"}
    assert columns["total"]["logicalTypeOptions"] == {"exclusiveMinimum": 0, "maximum": 50}
    assert columns["customer"]["relationships"] == [{"to": "customers.id"}]
    assert columns["email"]["classification"] == "confidential"
    limit = {"metric": "nullValues", "mustBeLessOrEqualTo": 7, "unit": "percent"}
    assert columns["email"]["quality"] == [{"name": "reachable", "severity": "warning", **limit}]
    assert [entry.get("metric") or entry["engine"] for entry in table["quality"]] == ["rowCount", "dq-ops"]
    assert contract["slaProperties"] == [
        {"property": "freshness", "value": 48, "unit": "h", "element": "orders.ordered"}
    ]
    assert contract["team"] == {"name": "sales"}
    assert verdicts(EXAMPLES / "orders.csv", "orders.odcs.yaml") == verdicts(EXAMPLES / "orders.csv", "orders.yml")


@pytest.mark.parametrize("allow_empty", ["true", "false"])
def test_every_key_of_a_suite_comes_back(allow_empty):
    exported(f"""
        description: All orders.
        allow_empty: {allow_empty}
        runbook: Call sales.
        key: [id, line]
        where: country = 'NO'
        missing_values: [N/A, 1900-01-01]
        timezone: Europe/Oslo
        max_bad_rate: 0.1
        sensitive: ["*mail", phone]
        params: {{least: 3}}
        metadata: {{contract: shop, contract_version: 2.0.0}}
        columns: {{due: {{type: date, format: "%d/%m/%Y"}}}}
        csv: {{delimiter: ;}}
        rules:
          - {{rule: not_null, column: id}}
          - {{rule: row_count, min: {{param: least}}}}
          - {{rule: sum, column: total, max: 0.1000000000000000000001}}
          - {{rule: distribution, column: quantity, expected: {{1: 0.5, 2: 0.5}}, max: 1}}
    """)
    before = dq.as_suite("orders.yml")
    for after in (dq.as_suite("orders.odcs.yaml"), dq.import_suites("orders.odcs.yaml").suites["orders"]):
        assert set(after.sensitive) == set(before.sensitive)
        assert after.model_dump(exclude={"sensitive"}) == before.model_dump(exclude={"sensitive"})


def test_a_type_is_checked_once_someone_states_it():
    contract = exported("rules: [{rule: not_null, column: country}]")
    contract["schema"][0]["properties"][0]["logicalType"] = "integer"
    Path("edited.yaml").write_text(yaml.safe_dump(contract))
    assert dq.check(EXAMPLES / "orders.csv", "edited.yaml").status == "fail"


def test_what_only_looks_like_the_standards_words_stays_ours():
    contract = exported("""
        allow_empty: true
        rules:
          - {rule: freshness, column: ordered, max_age: 2d}
          - {rule: foreign_key, column: id, ref: orders, ref_columns: [id]}
          - {rule: not_null, column: id, min_pass_rate: {param: share}}
          - {rule: unique, column: id, optional: true}
          - {rule: matches, column: country, pattern: "(?i)no"}
    """)
    assert [entry["engine"] for entry in contract["schema"][0]["quality"]] == ["dq-ops"] * 5
    assert dq.as_suite("orders.odcs.yaml").rules == dq.as_suite("orders.yml").rules


def test_the_types_that_a_suite_states_are_given():
    contract = exported("""
        columns: {due: {type: date}}
        rules: [{rule: schema, types: {id: integer, total: decimal, code: [text, integer]}}]
    """)
    types = {each["name"]: each["logicalType"] for each in contract["schema"][0]["properties"]}
    assert types == {"id": "integer", "total": "number", "due": "date"}
