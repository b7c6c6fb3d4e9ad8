"""Soda 4 contracts. benchmarks/differential/soda.py holds every mapping to Soda's own verdict."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

import dq_ops as dq

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
ORDERS = pa.table(
    {
        "id": [1, 2, 2, 2],
        "status": ["open", "N/A", None, None],
        "amount": [1, 10, None, None],
        "due": [date(2026, 3, 9)] * 4,
    }
)
REFERENCE = "valid_reference_data: {dataset: shop/main/customers, column: id}"


@pytest.fixture
def imported(tmp_path):
    def read(text):
        (tmp_path / "orders.yml").write_text(f"dataset: shop/main/orders\n{text}")
        return dq.import_suites(tmp_path)

    return read


def status_of(result, **options):
    assert not result.left_out
    refs = {"customers": pa.table({"id": [1, None]})}
    return dq.check(ORDERS, result.suites["orders"], refs=refs, now=NOW, **options).status


@pytest.mark.parametrize(
    ("column", "check", "status"),
    [
        ("status", "missing: ", "fail"),
        ("status", "missing: {threshold: {level: warn}}", "warn"),
        ("status", "missing: {threshold: {metric: percent, must_be_less_than: 50}}", "fail"),
        ("status", "missing: {threshold: {metric: percent, must_be_less_than_or_equal: 50}}", "pass"),
        ("status", "missing: {column_expression: \"coalesce(status, '')\"}", "pass"),
        ("status, missing_values: [N/A]", "invalid: {valid_values: [open]}", "pass"),
        ("status, valid_values: [open]", "invalid: {valid_min_length: 3}", "pass"),  # the check's keys replace them
        ("amount", f"invalid: {{{REFERENCE}}}", "fail"),
        ("amount", f"invalid: {{{REFERENCE}, threshold: {{metric: percent, must_be: 25}}}}", "pass"),
        ("status", "duplicate: ", "pass"),
        ("id", "duplicate: {threshold: {must_be: 2}}", "pass"),  # the copies after the first
        ("amount", "aggregate: {function: avg, missing_values: [1], threshold: {must_be: 10}}", "pass"),
    ],
)
def test_verdicts_on_a_column(imported, column, check, status):
    assert status_of(imported(f"columns: [{{name: {column}, checks: [{{{check}}}]}}]")) == status


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("row_count: {threshold: {must_be_not_between: {less_than: 4, greater_than: 9}}}", "fail"),
        ("row_count: {threshold: {must_be_not_between: {less_than_or_equal: 4, greater_than: 9}}}", "pass"),
        ("row_count: {threshold: {must_be_less_than: 9, additional: {must_be_less_than: 4, level: warn}}}", "warn"),
        ("duplicate: {columns: [status, amount]}", "fail"),  # two rows have no key at all
        ("freshness: {column: due, threshold: {must_be_less_than: 24}}", "fail"),  # 36 hours, from midnight
        ("freshness: {column: due, threshold: {unit: day, must_be_less_than: 2}}", "pass"),
        ("failed_rows: {expression: amount > 1, threshold: {metric: percent, must_be_less_than: 26}}", "pass"),
        ("metric: {query: select max(id) from main.orders, threshold: {must_be: 2}}", "pass"),
        ("schema: ", "fail"),
        ("schema: {allow_extra_columns: true}", "fail"),
        ("schema: {allow_extra_columns: true, allow_other_column_order: true}", "pass"),
    ],
)
def test_verdicts_on_the_dataset(imported, check, status):
    columns = "columns: [{name: status, data_type: varchar}, {name: id}]"
    assert status_of(imported(f"{columns}\nchecks:\n  - {check}")) == status


def test_variables_become_params_with_their_defaults(imported):
    result = imported("""
variables: {FIRST: {default: 2}, ROWS: }
filter: id >= ${var.FIRST}
checks: [row_count: {threshold: {must_be: '${var.ROWS}'}}]
""")
    assert status_of(result, params={"ROWS": 3}) == "pass"
    assert status_of(result, params={"ROWS": 3, "FIRST": 1}) == "fail"
    assert status_of(result) == "error"


def test_tables_of_one_name_are_told_apart(imported, tmp_path):
    (tmp_path / "raw.yml").write_text("dataset: shop/raw/orders\nchecks: [row_count: {}]")
    assert set(imported("checks: [row_count: {}]").suites) == {"main.orders", "raw.orders"}


def test_a_dataset_with_no_table_is_listed(imported, tmp_path):
    (tmp_path / "raw.yml").write_text("dataset: shop/raw/\nchecks: [row_count: {}]")
    [left_out] = imported("checks: [row_count: {}]").left_out
    assert str(left_out) == "Left out: raw.yml, line 1: the name of its table is empty"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("checks: [row_count: {must_be: 1}]", "`must_be` is not read"),
        ("checks: [row_count: {threshold: {must_be_above: 1}}]", "no key `must_be_above`"),
        ("checks: [row_count: {threshold: {must_be_less_than: 9, must_be_greater_than: 1}}]", "just one comparison"),
        ("checks: [missing: {}]", "under a column"),
        ("checks: [group_by: {}]", "no check `group_by`"),
        ("checks: [{type: rows_exist}]", "Soda Core 3"),
        ("columns: [{name: id, check: [missing: {}]}]", "key `check`"),
        ("{columns}\nchecks: [schema: {}]", "does not compare `character_maximum_length`"),
    ],
)
def test_what_cannot_come_over_is_listed(imported, text, why):
    text = text.replace("{columns}", "columns: [{name: status, data_type: varchar, character_maximum_length: 9}]")
    [left_out] = imported(text).left_out
    assert left_out.where.startswith("orders.yml, line ")
    assert why in left_out.why
