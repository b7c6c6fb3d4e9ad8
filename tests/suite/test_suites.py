"""A doubtful suite does not load, and the message gives the line and the likely fix."""

import json
import re
from datetime import date
from decimal import Decimal

import jsonschema
import pytest

import dq_ops as dq
from dq_ops.conformance.case import all_cases
from dq_ops.suite.json_schema import suite_schema

HEAD = "name: orders\nrules:\n  - {rule: not_null, column: id}\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (path := tmp_path / "orders.yml").write_bytes(text.encode(encoding))
        return dq.Suite.from_yaml(path)

    return from_text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{rule: not_nul, column: x}", "unknown rule 'not_nul'; did you mean 'not_null'"),
        ("{column: x}", "needs the key `rule`"),
        ("not_null", "a rule is a mapping"),
        ("{rule: in_range, colum: x, min: 1}", "unknown key 'colum'; did you mean 'column'"),
        ("{rule: in_set, column: x, value: [1]}", "did you mean 'values'"),
        ("{rule: in_range, column: x, min: 1, min: 2}", "'min' is repeated"),
        ("{rule: in_range, column: x}", "needs a bound"),
        ("{rule: mean, column: x}", "needs a bound"),
        ("{rule: length, column: x}", "needs a bound"),
        ("{rule: in_range, column: x, min: 5, max: 1}", "swapped"),
        ("{rule: length, column: x, min: 5, max: 1}", "swapped"),
        ("{rule: mean, column: x, gt: 1, max: 1}", "no value can be"),
        ("{rule: mean, column: x, equals: 3, not_equals: 3}", "no value can be"),
        ("{rule: in_range, column: x, min: 1, max: 2026-01-01}", "all be numbers"),
        ("{rule: in_range, column: x, max: 1,000}", "write the number without one"),
        ("{rule: in_range, column: x, max: .nan}", "not a number"),
        ("{rule: in_range, column: x, max: 31/01/2026}", "2026-01-31"),
        ("{rule: in_range, columns: [x, y], max: 1}", "for_each"),
        ("{rule: not_null}", "needs a `column`"),
        ("{rule: not_null, column: id, max_failed: 3}", "two rules are named 'not_null_id'"),
        ("{rule: not_null, column: x, name: not_empty}", "two rules are named"),
        ("{rule: not_null, column: x, min_pass_rate: 95}", "0.95 for 95%"),
        ("{rule: not_null, column: x, min_pass_rate: 0.9, max_failed: 1}", "not both"),
        ("{rule: not_null, column: x, severity: warning}", "did you mean 'warn'"),
        ("{rule: not_null, column: x, expected_groups: [a]}", "needs `group_by`"),
        ("{rule: not_null, column: x, where: }", "`where` has no value"),
        ("{rule: in_range, column: x, min: 1, max: }", "`max` has no value"),
        ("{rule: in_set, column: x, values: []}", "cannot be empty"),
        ("{rule: in_set, column: x, values: [null]}", "only nulls"),
        ("{rule: in_set, columns: [x, y], values: [a]}", "a list of 2"),
        ("{rule: matches, column: x, pattern: a, partial: yes}", "write true or false"),
        ("{rule: matches, column: x, pattern: '(a'}", "not a valid pattern"),
        ("{rule: matches, column: x, pattern: '(?=a)b'}", "lookahead"),
        (r"{rule: matches, column: x, pattern: '(a)\1'}", "backreferences"),
        (r"{rule: matches, column: x, pattern: '\bword'}", "cannot mean the same"),
        ("{rule: matches, column: x, pattern: '[[:alpha:]]'}", "POSIX"),
        (r'{rule: matches, column: x, pattern: "\d+"}', "single quotes"),
        ("{rule: compare, column: x, op: !=, other: y}", "put quotes"),
        ("{rule: freshness, column: x, max_age: 6}", "90m, 6h, 2d"),
        ("{rule: freshness, column: x, max_age: P1M}", "not a duration"),
        ("{rule: freshness, column: x, max_age: -1h}", "max_age"),
        ("{rule: parses_as, column: x, type: date, format: DD/MM/YYYY}", "strptime"),
        ("{rule: json_schema, column: x, schema: {oneOf: []}}", "`oneOf` is not supported"),
        ("{rule: reconcile, ref: r, metric: {rule: not_null, column: x}, min: 1}", "a metric rule without bounds"),
        ("{rule: not_null, for_each: [*_id]}", "put quotes"),
    ],
)
def test_a_doubtful_rule(load, line, message):
    with pytest.raises(dq.SuiteError, match=rf"orders.yml, line 4: .*{re.escape(message)}"):
        load(f"{HEAD}  - {line}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: a suite is a mapping"),
        ("name: x\n", "line 1: the key `rules` is needed"),
        ("name: x\nrules: []\n", "line 2: a suite needs at least one rule"),
        (HEAD + "sensitiv: [x]\n", "line 4: unknown key 'sensitiv'; did you mean 'sensitive'"),
        (HEAD + "rules:\n  - {rule: unique, column: id}\n", "line 4: the key 'rules' is repeated"),
        (HEAD + "timezone: Europe/Pariss\n", "line 4: .* did you mean 'Europe/Paris'"),
        (HEAD + "csv:\n  delimeter: ';'\n", "line 5: .* did you mean 'delimiter'"),
        (HEAD + "---\n" + HEAD, "line 4"),
        ("rules:\n\t- rule: unique\n column: x\n", "line 2: .*indent with spaces"),
        (HEAD + "missing_values: [“NA”]\n", "line 4: curly quotes"),
        (HEAD + "Name: again\n", "line 4: the key 'name' is repeated"),
        (HEAD + "csv: {delimiter: ';;'}\n", "line 4: .*one character"),
        (HEAD + "csv: {encoding: base64}\n", "line 4: .*not an encoding"),
        ("rules:\n  - rule: in_range\n    column: x\n    min: one\n", "line 4: `min`"),
        ("rules: &all [*all]\n", "nested at most"),
        ("rules: " + "[" * 2000, "nested"),
        (HEAD + "columns: {x: number}\n", "line 4: `x`: write a mapping, as in {type: number}"),
        (HEAD + "columns: {x: {type: datetime}}\n", "line 4: .*did you mean 'timestamp'"),
        (HEAD + "columns: {x: {type: string}}\n", "line 4: .*did you mean 'text'"),
        (HEAD + "csv: semicolon\n", "line 4: `csv`: expected a mapping"),
        (HEAD + "max_bad_rate: 5%\n", "line 4: .*0.05 for 5%"),
        (HEAD + "  - {rule: acme.barcode, column: x}\n", "line 4: .*import its module first"),
    ],
    ids=range(22),
)
def test_a_doubtful_file(load, text, message):
    with pytest.raises(dq.SuiteError, match=message):
        load(text)


def test_scalars_mean_what_they_say(load):
    values = "[NO, yes, on, true, False, 010, 1_000, 0x1F, 12:30, 2026-01-01, '1', 1, -1.50, 0.1000000000000000001, ~]"
    assert load(f"rules: [{{rule: in_set, column: 2026, values: {values}}}]").rules[0].values == (
        *("NO", "yes", "on", True, False, "010", "1_000", "0x1F", "12:30", "2026-01-01", "1", 1, -1.5),
        *(Decimal("0.1000000000000000001"), None),
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(load, encoding):
    assert load(HEAD.replace("\n", "\r\n").replace("not_null", "Not_Null"), encoding) == load(HEAD)


TYPED = "csv:\n  delimiter: '\t'\ncolumns:\n  Due: {type: date}\nrules:\n  - rule: not_null\n    column: Id\n"


@pytest.mark.parametrize(
    "text",
    [
        TYPED.replace("  ", "\t"),
        TYPED.replace("\n  ", "\n\t"),
        TYPED.replace("\n  ", "\n\t").replace("\n", "\t\r\n"),
        TYPED.replace(": ", ":\t"),
        TYPED.replace(" ", "\xa0"),
        TYPED.replace("'\t'", "TAB"),
        TYPED.replace("'\t'", r"\t"),
        TYPED.title().replace("Rule:", "RULE:"),
    ],
    ids=range(8),
)
def test_as_people_type_it(load, text):
    keys = {"csv": {"delimiter": "\t"}, "columns": {"Due": {"type": "date"}}}
    assert load(text) == dq.Suite(name="orders", rules=[dq.NotNull(column="Id")], **keys)


def test_names_of_the_users_own_keep_their_case(load):
    suite = load("Metadata: {Owner: Ann}\nRules: [{Rule: distribution, Column: c, Expected: {NO: 1}, Max: 1}]")
    assert (suite.metadata, suite.rules[0].model_dump()["expected"]) == ({"Owner": "Ann"}, {"NO": 1})


def test_anchors_and_merges(load):
    suite = load("rules:\n  - &base {rule: in_range, column: a, min: 0}\n  - {<<: *base, column: b}\n")
    assert suite.rules[1] == dq.InRange(column="b", min=0)
    assert suite.name == "orders"


def test_default_names():
    rules = [dq.NotNull(column=name) for name in ("a.b", "a_b", "a b", "é", "ü", "x" * 99, "x" * 100)]
    rules += [dq.NotNull(column="a_b", where="c"), dq.Quantile(column="a", q=0.999, min=0)]
    names = [rule.label for rule in rules]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z0-9_]{1,70}", name) for name in names)
    assert dq.InRange(column="x", min=1).label == dq.InRange(column="x", max=2, max_failed=3).label == "in_range_x"


def test_python_and_yaml_make_the_same_suite(load):
    rules = [
        dq.InRange(column="day", min=date(2026, 1, 1)),
        dq.InSet(column="c", values=["NO", "010", "true", "1", "null", 1, Decimal("0.1000000000000000001")]),
        dq.Freshness(column="day", max_age="PT90M"),
        dq.Reconcile(ref="r", metric=dq.Sum(column="x"), min=1),
        dq.Distribution(column="c", expected={1: 0.5, "a": 0.5}, max=1),
    ]
    suite = dq.Suite(name="orders", rules=rules, columns={"day": {"type": "date"}})
    assert load(suite.to_yaml()) == suite
    assert load(suite.to_yaml()).hash == suite.hash != suite.model_copy(update={"rules": tuple(rules[1:])}).hash


def test_a_mapping_names_the_place():
    with pytest.raises(dq.SuiteError, match=r"suite.rules\[1\].mx: unknown key 'mx'; did you mean 'max'"):
        dq.check("unread.csv", [{"rule": "unique", "column": "x"}, {"rule": "mean", "column": "x", "mx": 1}])


@pytest.mark.slow
def test_the_json_schema_accepts_our_suites_and_refuses_a_typo():
    jsonschema.Draft202012Validator.check_schema(schema := suite_schema())
    validator = jsonschema.Draft202012Validator(schema)
    for case in all_cases():
        validator.validate(json.loads(json.dumps(case.whole_suite, default=str)))  # to an editor, a date is text
    assert not validator.is_valid({"rules": [{"rule": "mean", "column": "x", "mx": 1}]})
