"""Suites that extend others, and `dq-ops validate` on many."""

import copy
import json
import pickle
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app
from dq_ops.suite.model import read_settings, read_suite

AUDIT = """\
name: audit
description: For every table
owner: platform
sensitive: [email]
columns: {due: {type: date}}
csv: {delimiter: ";"}
params: {least: 1, top: 9}
rules:
  - {rule: not_null, column: id}
  - {rule: row_count, min: {param: least}}
"""
ORDERS = """\
extends: [../common/audit.yml]
sensitive: [phone]
columns: {n: {type: integer}}
csv: {encoding: cp1252}
params: {least: 2}
rules:
  - {rule: in_set, column: email, values: [x]}
  - {rule: not_null, column: id, severity: warn}
"""
IN_FULL = {
    "name": "orders",
    "owner": "platform",
    "sensitive": ["email", "phone"],
    "columns": {"due": {"type": "date"}, "n": {"type": "integer"}},
    "csv": {"delimiter": ";", "encoding": "cp1252"},
    "params": {"least": 2, "top": 9},
    "rules": [
        {"rule": "not_null", "column": "id", "severity": "warn"},
        {"rule": "row_count", "min": {"param": "least"}},
        {"rule": "in_set", "column": "email", "values": ["x"]},
    ],
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files, root=""):
    for name, text in files.items():
        with fsspec.open(root + name, "w") as file:
            file.write(text)


@pytest.mark.parametrize("store", ["", "memory"])
def test_a_suite_is_what_it_would_be_written_in_full(store, tmp_path):
    root = f"memory://{tmp_path.name}/" if store else ""
    write({"common/audit.yml": AUDIT, "tables/orders.yml": ORDERS}, root)
    suite = dq.Suite.from_yaml(root + "tables/orders.yml")
    assert suite == dq.as_suite(IN_FULL) == pickle.loads(pickle.dumps(suite)) == copy.deepcopy(suite)
    assert suite.hash == dq.as_suite(IN_FULL).hash
    assert read_settings(root + "tables/orders.yml").sensitive == ("email", "phone")

    data = pd.DataFrame({"id": [1, 2], "email": "ana@example.com", "phone": "1", "due": "2026-01-01", "n": 1})
    report = dq.check(data, suite)
    assert report["in_set_email"].failed == 2
    assert "ana@" not in report.to_json()


def test_a_base_and_its_snapshot_are_read_through_the_store_of_the_path_object(tmp_path):
    class InStore:
        fs = fsspec.filesystem("dir", path=str(tmp_path / "bucket"), target_protocol="file")
        path = "tables/orders.yml"

        def __str__(self):
            return "closed://tables/orders.yml"

    data = pd.DataFrame({"x": list("aab")})
    base = "rules: [{rule: distribution, column: x, snapshot: saved/x.json, max: 0.01}]"
    saved = json.dumps(dq.snapshot(data, "x"))
    write(
        {"common/a.yml": base, "common/saved/x.json": saved, "tables/orders.yml": "extends: ../common/a.yml"}, "bucket/"
    )
    for path in (InStore(), "bucket/tables/orders.yml"):
        assert dq.check(data, dq.Suite.from_yaml(path)).status == "pass"


def test_a_base_that_is_reached_twice_does_not_undo_what_replaced_its_rule():
    write(
        {
            "a.yml": "timezone: Europe/Oslo\nrules: [{rule: row_count, min: 1}]",
            "strict.yml": "extends: a.yml\ntimezone: Asia/Tokyo\nrules: [{rule: row_count, min: 100}]",
            "sub/keys.yml": "extends: ../link.yml\nkey: id",
            "both.yml": "extends: [strict.yml, sub/keys.yml]",
        }
    )
    Path("link.yml").symlink_to("a.yml")
    expected = dq.Suite(name="both", timezone="Asia/Tokyo", key="id", rules=[dq.RowCount(min=100)])
    assert dq.Suite.from_yaml("both.yml") == expected

    base = dq.Suite(timezone="Europe/Oslo", rules=[dq.RowCount(min=1)])
    strict = dq.Suite(extends=base, timezone="Asia/Tokyo", rules=[dq.RowCount(min=100)])
    assert dq.Suite(name="both", extends=[strict, dq.Suite(extends=base, key="id")]) == expected
    mixed = [dq.Suite.from_yaml("strict.yml"), Path("a.yml"), {"key": "id"}]
    assert dq.as_suite({"name": "both", "extends": mixed}) == expected


def test_a_suite_that_restores_a_rule_is_not_taken_for_the_base_that_first_had_it():
    strict = dq.Suite(rules=[dq.RowCount(min=100)])
    restored = dq.Suite(extends=dq.Suite(extends=strict, rules=[dq.RowCount(min=1)]), rules=strict.rules)
    assert dq.Suite(extends=[strict, restored]).rules == strict.rules


def test_a_changed_copy_of_a_suite_is_extended_as_it_now_is():
    write({"a.yml": "rules: [{rule: row_count, min: 1}]"})
    changed = dq.Suite.from_yaml("a.yml").model_copy(update={"sensitive": ("email",)})
    assert dq.Suite(extends=changed).sensitive == ("email",)


def test_keys_alone_serve_a_scan():
    write({"a.yml": "sensitive: email", "b.yml": "extends: a.yml\nkey: id"})
    assert read_suite("b.yml").sensitive == read_suite({"extends": "b.yml"}).sensitive == ("email",)


@pytest.mark.parametrize(
    ("child", "base", "message"),
    [
        (
            "extends: b.yml",
            "key: id\nextends: [a.yml]",
            "b.yml, line 2: `extends` makes a cycle: a.yml extends b.yml extends a.yml",
        ),
        ("extends: ./a.yml", "", "a.yml, line 1: `extends` makes a cycle: a.yml extends a.yml"),
        ("extends:\n- b.yml\n- c.yml", "key: id", "a.yml, line 3: `extends`: c.yml: no such file"),
        ("extends: [{key: id}]", "", "a.yml, line 1: `extends` takes the paths of suite files"),
        ('extends: "a\\0"', "", "a.yml, line 1: `extends` takes the paths of suite files"),
        ("extends: [3]", "", "a.yml, line 1: `extends` takes the paths of suite files"),
        ("extend: b.yml", "", "a.yml, line 1: unknown key 'extend'; did you mean 'extends'?"),
        (
            "extends: b.yml",
            "rules:\n- {rule: unique, column: id}\n- {rule: uniq}",
            "b.yml, line 3: unknown rule 'uniq'",
        ),
        ("extends: b.yml\nrules:\n- {rule: unique}", "key: id", "a.yml, line 3: unique needs a `column`"),
        ("extends: b.yml", "key: id", "a.yml, line 1: a suite needs at least one rule"),
        (
            "extends: b.yml\nrules:\n- {rule: row_count, min: 1}\n- {rule: row_count, max: 5}",
            "key: id",
            "a.yml, line 4: two rules are named",
        ),
        (
            "extends: b.yml\nparams: {p: x}",
            "rules:\n\n- {rule: row_count, min: {param: p}}",
            "b.yml, line 3: with the suite's own `params`",
        ),
        ("extends: b.yml\ncsv: {quote: ';'}", "csv: {delimiter: ';'}", "a.yml, line 2: `csv`: `delimiter` must differ"),
    ],
)
def test_a_message_names_the_file_and_the_line_at_fault(child, base, message):
    write({"a.yml": child, "b.yml": base})
    with pytest.raises(dq.SuiteError) as raised:
        dq.Suite.from_yaml("a.yml")
    assert str(raised.value).startswith(message)


def test_validate_reports_every_bad_file_in_a_folder():
    write(
        {
            "all/bad_base.yml": "rules:\n- {rule: expression, sql: 'a >'}",
            "all/child.yml": "extends: bad_base.yml",
            "all/keys.yml": "key: id",
            "all/sub/good.yaml": "extends: ../keys.yml\nrules: [{rule: unique, column: id}]",
            "all/typo.yml": "rulez: []",
            "all/.hidden/other.yml": "jobs: []",
            "all/notes.txt": "",
        }
    )
    result = CliRunner().invoke(app, ["validate", "absent.yml", "all"])
    assert result.stdout.splitlines() == [
        "all/keys.yml: valid, as a base for others, with no rules",
        "all/sub/good.yaml: valid, with 1 rule",
    ]
    assert isinstance(result.exception, dq.SuiteError)
    starts = [
        "absent.yml: no such",
        "all/bad_base.yml, line 2: `sql`",
        "that also stops all/child.yml",
        "all/typo.yml, line 1",
    ]
    lines = str(result.exception).splitlines()
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("earlier", "later", "lost"),
    [
        ("in_range, column: a, min: 0", "in_range, column: a, max: 9", "min"),
        ("schema, required: [a]", "schema, forbidden: [b]", "required"),
        ("schema, required: [a]", "schema, required: [b]", "required"),
    ],
)
def test_a_rule_without_a_name_drops_no_check_of_its_base(earlier, later, lost):
    write({"a.yml": f"rules: [{{rule: {earlier}}}]", "b.yml": f"extends: a.yml\nrules: [{{rule: {later}}}]"})
    with pytest.raises(dq.SuiteError, match=rf"b.yml, line 2: .* a.yml, line 1, and its `{lost}` would no longer"):
        dq.Suite.from_yaml("b.yml")

    name = dq.Suite.from_yaml("a.yml").rules[0].label
    write({"b.yml": f"extends: a.yml\nrules: [{{rule: {later}, name: {name}}}]"})
    assert [rule.name for rule in dq.Suite.from_yaml("b.yml").rules] == [name]


def test_a_base_does_not_replace_the_rule_of_another_by_accident():
    first, second = ({"rules": [dq.Matches(column="a", pattern=pattern)]} for pattern in "xy")
    with pytest.raises(dq.SuiteError, match="neither suite extends the other"):
        dq.as_suite({"extends": [first, second]})

    settled = dq.Matches(column="a", pattern="z", name="matches_a")
    assert dq.as_suite({"extends": [first, second], "rules": [settled]}).rules == (settled,)
    assert len(dq.as_suite({"extends": [first, {**first, "key": "a"}]}).rules) == 1
    descendant = dq.as_suite({"extends": {"extends": first, "key": "a"}, **second})
    assert dq.Suite(extends=descendant).rules == tuple(second["rules"])


BOUNDED = {"params": {"min_rows": 1}, "rules": [{"rule": "row_count", "min": {"param": "min_rows"}}]}


@pytest.mark.parametrize("slip", ["min_row", "min_rwos", "MIN_ROWS"])
def test_a_misspelt_param_does_not_leave_the_default_of_the_base(slip):
    with pytest.raises(dq.SuiteError, match=f"no rule uses the param '{slip}'; did you mean 'min_rows'"):
        dq.check(pd.DataFrame({"id": [1]}), {"extends": [BOUNDED], "params": {slip: 300}})


def test_a_base_may_have_a_param_that_only_later_suites_use():
    middle = dq.Suite(extends=[BOUNDED], params={"max_rows": 1})
    suite = dq.Suite(extends=[middle], rules=[dq.RowCount(name="cap", max=dq.Param("max_rows"))])
    assert dq.check(pd.DataFrame({"id": [1, 2]}), suite)["cap"].status == "fail"
