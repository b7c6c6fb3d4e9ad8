"""Enters a test in the drafts, wherever it was declared."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.built_in import BUILT_IN
from dq_ops.suite.formats.dbt.checks import Check, Mapped, Rule, query
from dq_ops.suite.formats.dbt.config import graded, verdict_keys
from dq_ops.suite.formats.dbt.expectations import DBT_EXPECTATIONS
from dq_ops.suite.formats.dbt.fragments import NO_TABLE, first_relation, tree_of
from dq_ops.suite.formats.dbt.jinja import Reader, Scope, Template
from dq_ops.suite.formats.dbt.utils import DBT_UTILS
from dq_ops.suite.formats.drafts import HAS_ROWS, Drafts, NotImportedError, as_name
from dq_ops.suite.formats.sql import written

TESTS: dict[str, Mapped] = {
    **BUILT_IN,
    **{f"dbt_utils.{name}": mapped for name, mapped in DBT_UTILS.items()},
    **{f"dbt_expectations.{name}": mapped for name, mapped in DBT_EXPECTATIONS.items()},
}
# Our default names for these hold their SQL or only their kind, so they take the test's.
NAMED_AFTER_THE_TEST = ("query", "expression", "schema")
# What dbt's manual has a project put in `where`, and replace in its own get_where_subquery.
PLACEHOLDER = re.compile(r"\b__\w+__\b")


@dataclass(frozen=True)
class GenericTest:
    kind: str
    """Such as `unique` or `dbt_utils.recency`."""
    arguments: Mapping[str, Any]
    config: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    description: str | None = None


@dataclass
class Converter:
    """For the tests of one project."""

    drafts: Drafts
    scope: Scope
    dialect: str | None
    own_tests: frozenset[str] = frozenset()
    """The generic tests that the project defines, which hide dbt's of the same name."""
    warnings_block: bool = False

    def arguments(self, given: Mapping[str, Any]) -> Arguments:
        return Arguments(given, self.scope, self.dialect)

    def generic(self, table: str, place: str, test: GenericTest) -> None:
        place = f"{place} ({test.kind})"
        with self.drafts.guarding(table, place):
            config = self.arguments(verdict_keys(test.config))
            if config.flag("enabled", True):
                with self.drafts.check(table, place) as rules:
                    rules.extend(self._generic_rules(test, config))

    def _generic_rules(self, test: GenericTest, config: Arguments) -> list[Rule]:
        kind = test.kind.removeprefix("dbt.")
        if test.kind in self.own_tests or (kind not in TESTS and "." not in kind):
            raise NotImportedError("it is a macro of the project, and Jinja is never run; write its SQL as a rule")
        if kind not in TESTS:
            raise NotImportedError("no rule of ours stands for this test; write its compiled SQL as a `query` rule")
        placeholder = PLACEHOLDER.search(str(test.config.get("where")))
        if placeholder:
            raise NotImportedError(f"a macro of the project fills in {placeholder[0]}; write the rule with that SQL")
        mapped = TESTS[kind]
        arguments = self.arguments(test.arguments)
        check = mapped.build(arguments)
        conditions = [config.condition("where"), mapped.condition and arguments.condition(mapped.condition)]
        if arguments.unread:
            raise NotImportedError(f"its `{arguments.unread[0]}` does not come over; write the rule yourself")
        rules = list(graded(check, config, mapped.counts, self.warnings_block))
        short_kind = re.sub(r".*\.(expect_)?(column_|table_)?(values_)?(to_)?(be_)?", "", kind)
        default_name = f"{short_kind}_{test.arguments.get('column_name') or ''}"
        rules = [_selecting(rule, conditions) for rule in _named(rules, test.name, default_name)]
        if test.description:
            rules[0]["description"] = test.description
        return rules + _on_empty(check, rules)

    def singular(self, place: str, name: str, code: str, config: Callable[[dict[str, Any]], Mapping[str, Any]]) -> None:
        """`config` gives the whole config, from what the file passes to `config()`. The first relation is `data`."""
        with self.drafts.guarding(None, place):
            if not self.arguments(config({})).flag("enabled", True) and "enabled" not in code:
                return
            reader = Reader(self.scope)
            template = reader.read(code)
            settings = self.arguments(verdict_keys(config(reader.config)))
            if not settings.flag("enabled", True):
                return
            if not isinstance(template, Template):
                raise NotImportedError(NO_TABLE)
            tested = first_relation(template, self.dialect)
            with self.drafts.check(tested.name, place) as rules:
                tree = tree_of(template, self.dialect, tested)
                if not isinstance(tree, exp.Query):
                    raise NotImportedError("it is no SELECT")
                check = query(written(tree.unnest()), on_empty=True)
                rules.extend(_named(list(graded(check, settings, None, self.warnings_block)), name, name))


def _selecting(rule: Rule, conditions: list[str | None]) -> Rule:
    given = [condition for condition in (*conditions, rule.get("where")) if condition]
    if len(given) > 1:
        given = [f"({condition})" for condition in given]
    return {**rule, "where": " AND ".join(given) or None}


def _named(rules: list[Rule], name: str | None, default: str) -> list[Rule]:
    """The test's own name goes to its first rule. Names are kept valid in Dagster."""
    named: list[Rule] = []
    for rule in rules:
        chosen = rule.get("name")
        if name and not named:
            chosen = name
        elif rule["rule"] in NAMED_AFTER_THE_TEST:
            chosen = name or default
        if chosen:
            chosen = as_name(chosen) or None
        named.append({**rule, "name": chosen})
    return named


def _on_empty(check: Check, rules: list[Rule]) -> list[Rule]:
    """An empty table is one failure or more, so it reaches the severity that allows none: the last."""
    last = rules[-1]
    if not check.needs_rows or last.get("max_failed"):
        return []
    return [{**HAS_ROWS, "severity": last["severity"]}]
