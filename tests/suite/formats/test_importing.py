"""What an import does whatever the format: it finds the files, loses no check in silence, and saves the suites."""

import json
import os
import subprocess
import sys
from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app
from dq_ops.suite.formats.saving import save_suites

GOOD = "checks for orders:\n  - row_count > 0\n"
COLUMN = "{name: id, tests: [unique]}"
MODELS = f"models: [{{name: orders, columns: [{COLUMN}]}}]"
EXPECTATION = {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "id"}}
CONTRACT = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: '1'\nschema:\n- name: orders\n"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return root


def labels(imported):
    return {table: [rule.label for rule in suite.rules] for table, suite in imported.suites.items()}


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.yml", MODELS.replace("models", "model"), "lacks dbt's `models`"),
        ("a.json", json.dumps({"name": "a", "expectatons": [EXPECTATION]}), "lacks the `expectations`"),
        ("a.json", json.dumps([EXPECTATION]), "lacks the `expectations`"),
        ("a.yml", "Checks for a: [row_count > 0]", "`checks for`"),
        ("a.yml", "datset: a/b\ncolumns: [{name: id, checks: [missing: {}]}]", "`dataset`"),
        ("a.yml", "schema: [{name: a, quality: [{metric: rowCount}]}]", "`kind: DataContract`"),
        ("a.yml", "dataContractSpecification: 1.1.0", "convert it to ODCS"),
        ("a.yml", "a: [", "nothing in the file came over"),
        ("a.yml", "models: [{name: a, columns: [{name: id, test: [unique]}]}]", "did you mean `tests`"),
        ("a.yml", f"models: [{{name: a, colums: [{COLUMN}]}}]", "did you mean `columns`"),
        ("a.yml", f"models: [{{name: a, fields: [{COLUMN}]}}]", "no tests under this `fields`"),
        ("a.yml", "models: [{name: a, config: {tests: [unique]}}]", "no tests under this `config`"),
        ("a.yml", f"models: [{{name: a}}]\nseed: [{COLUMN}]", "did you mean `seeds`"),
        ("a.yml", f"sources: [{{name: a, table: [{COLUMN}]}}]", "did you mean `tables`"),
        ("a.yml", "sources: [{name: a, tables: [{name: b, freshness: {eror_after: {count: 1}}}]}]", "`error_after`"),
    ],
)
def test_checks_that_a_slip_hides_are_listed(tmp_path, name, text, why):
    _, [left_out] = dq.import_suites(write(tmp_path, {"good.yml": GOOD, name: text}))
    assert left_out.where.startswith(name)
    assert why in left_out.why
    assert name not in left_out.why


def test_files_and_keys_without_checks_are_no_loss(tmp_path):
    files = {
        "schema.yml": "version: 2\nmetrics: [{name: a}]\n" + MODELS.replace("tests", "meta: {tests: [a]}, tests"),
        "packages.yml": "packages: [{package: a}]",
        "result.json": json.dumps({"results": [{"expectation_config": EXPECTATION}]}),
    }
    imported = dq.import_suites(write(tmp_path, files))
    assert (imported.imported, imported.left_out) == (1, [])
    assert imported.passed_over == ["packages.yml", "result.json"]


def test_only_what_a_tool_built_is_not_read(tmp_path):
    names = ["shop/target", "shop/dbt_packages", "shop/models/target", "uncommitted", "../elsewhere"]
    root = tmp_path / "root"
    root.mkdir()
    write(root, {f"{name}/a.yml": GOOD.replace("orders", f"t{number}") for number, name in enumerate(names)})
    write(root, {"shop/dbt_project.yml": "name: shop", "shop/schema.yml": "models: []"})
    (root / "link").symlink_to(tmp_path / "elsewhere")
    (root / "loop").symlink_to(root)
    imported = dq.import_suites(root)
    assert (sorted(imported.suites), imported.imported) == (["t2", "t3", "t4"], 3)


def test_the_last_of_a_repeated_key_counts_and_a_lost_value_is_listed(tmp_path):
    text = """\
models:
  - name: orders
    description: a
    description: b
    columns:
      - name: id
        tests: [unique]
        name: id
        tests: [not_null]
"""
    twice = f'{{"name": "gx", "expectations": [{{}}], "expectations": [{json.dumps(EXPECTATION)}]}}'
    imported = dq.import_suites(write(tmp_path, {"a.yml": text, "b.json": twice}))
    assert labels(imported) == {"orders": ["not_null_id"], "gx": ["not_null_id"]}
    assert [each.where for each in imported.left_out] == ["a.yml, line 7", "b.json"]


def test_a_contract_with_a_repeated_key_is_not_used(tmp_path):
    write(tmp_path, {"a.yml": CONTRACT + "  properties: [{name: id, required: true, required: false}]"})
    with pytest.raises(dq.SuiteError, match="line 7: the key 'required' is repeated"):
        dq.as_suite(tmp_path / "a.yml")


def test_the_keys_of_a_contract_do_not_weaken_the_rules_of_another_tool(tmp_path):
    ours = "{where: id > 5, rules: [{rule: not_null, column: id}]}"
    contract = CONTRACT + f"  quality: [{{type: custom, engine: dq-ops, implementation: {ours}}}]"
    suites, left_out = dq.import_suites(write(tmp_path, {"a.yml": contract, "b.yml": MODELS}))
    assert left_out == []
    assert suites["orders of a.yml"].where == "id > 5"
    assert dq.check(pa.table({"id": [1, 1, 6]}), suites["orders"]).blocked


UNSERVED = "FROM customers c LEFT JOIN {} o ON o.id = c.id WHERE o.id IS NULL"
QUERIES = {
    "odcs.yml": CONTRACT + f"  quality: [{{type: sql, query: SELECT count(*) {UNSERVED.format('orders')}, mustBe: 0}}]",
    "soda.yml": f"checks for orders:\n- failed rows: {{fail query: SELECT c.id {UNSERVED.format('orders')}}}",
    "gx.yml": "name: orders\nexpectations:\n- type: unexpected_rows_expectation\n"
    f"  kwargs: {{unexpected_rows_query: 'SELECT c.id {UNSERVED.format('{batch}')}'}}",
}


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_gives_its_own_verdict_on_an_empty_table(tmp_path, name):
    suite = dq.import_suites(write(tmp_path, {name: QUERIES[name]})).suites["orders"]
    one = pa.table({"id": [1]})
    assert dq.check(one[:0], suite, refs={"customers": one}).status == "fail"
    assert not dq.check(one[:0], suite, refs={"customers": one[:0]}).blocked


def test_the_command_says_what_to_give_and_keeps_a_changed_suite(tmp_path, monkeypatch):
    checks = """\
variables: {known: 1}
checks for orders:
  - row_count between ${known} and ${most}
  - values in (id) must exist in customers (id)
  - failed rows:
      fail query: WITH a AS (SELECT * FROM refunds) SELECT 1 FROM a, orders WHERE at = '10:30' AND day = '${day}'
"""
    monkeypatch.chdir(write(tmp_path, {"in/checks.yml": checks, "in/other.yml": "a: 1"}))
    options = "--ref customers=DATA --ref refunds=DATA --param day=VALUE --param most=VALUE"
    command = ["import", "in", "-o", "out"]
    done = CliRunner().invoke(app, command)
    assert done.exit_code == 0
    assert done.output.splitlines() == [
        f"out/orders.yml: 3 rules; check with {options}",
        "No checks were found in 'other.yml'.",
        "Checks that came over: 3. Checks, keys or files left out: 0.",
    ]
    saved = tmp_path / "out/orders.yml"
    assert saved.read_text().startswith(f"# Check with: {options}\n")

    write(tmp_path, {"in/checks.yml": checks + "  - nonsense\n"})
    assert "pass --force" in str(CliRunner().invoke(app, command).exception)
    assert "Left out" not in saved.read_text()
    forced = CliRunner().invoke(app, [*command, "--force", "--format", "json"])
    summary = json.loads(forced.output)
    assert (forced.exit_code, summary["checks"], summary["imported"]) == (1, 4, 3)
    assert "# Left out: checks.yml, line 7" in saved.read_text()


def test_each_table_gets_a_file_of_its_own_in_the_folder(tmp_path):
    names = {"cafe\u0301": "café", "CAFÉ": "CAFÉ_2", "बिक्री": "बिक्री", "../a b": "a_b", "?": "suite"}
    paths = save_suites(dict.fromkeys(names, dq.Suite(rules=[dq.RowCount(min=1)])), tmp_path, overwrite=False)
    assert paths == [tmp_path / f"{stem}.yml" for stem in names.values()]


def test_an_ascii_locale_stops_nothing(tmp_path):
    write(tmp_path, {"in/größe.yml": "checks for größe:\n  - row_count > 0\n  - größe(a) > 1\n"})
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-c", "from dq_ops.cli import main; main()", "import", "in", "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=ascii_only, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (1, b"")
    assert dq.Suite.from_yaml(tmp_path / "out/größe.yml").name == "größe"


def failing_where(tmp_path, condition, dialect):
    checks = {"checks for orders": [{"failed rows": {"fail condition": condition}}]}
    return dq.import_suites(write(tmp_path, {"checks.json": json.dumps(checks)}), dialect)


@pytest.mark.parametrize(
    ("dialect", "condition"),
    [
        ("snowflake", "doc:name::string = 'a'"),
        ("databricks", "doc:name::string = 'a'"),
        ("snowflake", "to_char(day::date, 'YYYY-MM') = '2026-01'"),
        ("postgres", "to_char(day, 'YYYY-MM-DD HH24:MI:SS') = '2026-01-02 00:00:00'"),
    ],
)
def test_another_dialect_finds_the_same_row(tmp_path, dialect, condition):
    data = pa.table({"doc": ['{"name": "a"}', '{"name": "b"}'], "day": [date(2026, 1, 2), date(2026, 2, 2)]})
    suite = failing_where(tmp_path, condition, dialect).suites["orders"]
    assert dq.check(data, suite).results[0].failed == 1


@pytest.mark.parametrize("format", ["Day", "SS.MS"])
def test_a_format_that_is_only_half_translated_is_left_out(tmp_path, format):
    _, [left_out] = failing_where(tmp_path, f"to_char(day, '{format}') = 'x'", "postgres")
    assert "formats a date" in left_out.why


@pytest.mark.parametrize(
    ("dialect", "condition", "failed"),
    [
        ("postgres", "total::numeric < 0", 1),
        ("postgres", "total::numeric > 1e15", 1),
        ("postgres", "round(total::numeric, 4) = 1.4004", 1),
        ("postgres", "2 * cast('-' || digits AS numeric) = -0.0002", 1),
        ("postgres", "items::numeric / 2 = '0.5'::numeric", 1),
        ("postgres", "total::numeric(20, 1) < 0", 0),
        ("bigquery", "cast(total AS numeric) < 0", 1),
        ("bigquery", "cast(digits AS bignumeric) = 0.0000001", 1),
        ("trino", "cast(total AS decimal) = 1", 1),
        ("spark", "cast(total AS decimal) = 1", 1),
        ("duckdb", "digits::numeric = 0", 2),
    ],
)
def test_a_decimal_with_no_size_rounds_as_in_its_dialect(tmp_path, dialect, condition, failed):
    data = pa.table({"total": [-0.0001, 1.4004, 1e16], "digits": ["0.0001", "0.0000001", "2"], "items": [1, 2, 3]})
    suite = failing_where(tmp_path, condition, dialect).suites["orders"]
    assert dq.check(data, suite).results[0].failed == failed


@pytest.mark.parametrize(
    ("dialect", "cast"),
    [(None, "total::NUMERIC"), (None, "cast(total as decimal)"), ("oracle", "cast(total as number)")],
)
def test_a_decimal_whose_size_is_not_known_is_left_out(tmp_path, dialect, cast):
    _, [left_out] = failing_where(tmp_path, f"{cast} < 0", dialect)
    assert "a decimal with no size" in left_out.why


@pytest.mark.parametrize(
    ("dialect", "clock", "zone", "failed"),
    [
        ("snowflake", "sysdate()", "UTC", 1),
        ("snowflake", "sysdate()", "Asia/Tokyo", 1),
        ("redshift", "sysdate", "UTC", 1),
        ("oracle", "sysdate", "Asia/Tokyo", 2),
    ],
)
def test_sysdate_is_the_time_of_the_run(tmp_path, dialect, clock, zone, failed):
    data = pa.table({"seen": [datetime.fromisoformat(f"2026-03-10T{hour}:30") for hour in (10, 11)]})
    suite = failing_where(tmp_path, f"seen < {clock} - INTERVAL '1' HOUR", dialect).suites["orders"]
    suite = suite.model_copy(update={"timezone": zone})
    assert dq.check(data, suite, now=datetime(2026, 3, 10, 12, tzinfo=UTC)).results[0].failed == failed
