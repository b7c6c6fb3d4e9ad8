"""The suites that an import is building, and the checks that it leaves out."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pydantic import ValidationError

from dq_ops.model.errors import DqError, SuiteError
from dq_ops.model.report import BUILT_IN
from dq_ops.rules.base import Rule
from dq_ops.suite.lint import sql_problems
from dq_ops.suite.model import Suite, as_suite

# What a value of an unforeseen shape raises in a mapping. The check is then listed, and the others still come over.
MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)
# An empty table skips most of our rules, so this one stands beside each check that such a table fails.
HAS_ROWS: dict[str, Any] = {"rule": "row_count", "name": "has_rows", "min": 1}


class NotImportedError(DqError):
    """A check cannot come over. The message says why, in words that follow its place."""


@dataclass(frozen=True)
class LeftOut:
    where: str
    why: str
    table: str | None = None

    def __str__(self) -> str:
        return f"Left out: {self.where}: {self.why}"


@dataclass
class Draft:
    """One table's suite."""

    keys: dict[str, Any] = field(default_factory=dict)
    """The suite's keys, but for `name` and `rules`."""
    rules: list[Rule] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)
    """By the label of a rule: where the check is that it stands for."""
    _seen: set[str] = field(default_factory=set)
    _labels: set[str] = field(default_factory=lambda: set(BUILT_IN))

    def add(self, rule: Rule, where: str) -> None:
        """A rule that is there already is added once. Another of the same name gets a number."""
        if repr(rule) in self._seen:
            return
        self._seen.add(repr(rule))
        if rule.label in self._labels:
            names = (f"{rule.label}_{number}" for number in count(2))
            rule = rule.model_copy(update={"name": next(name for name in names if name not in self._labels)})
        self._labels.add(rule.label)
        self.rules.append(rule)
        self.places[rule.label] = where


class Drafts:
    def __init__(self, dialect: str | None = None) -> None:
        self.dialect = dialect
        """SQLGlot's name for that of users' SQL, if the user gave one."""
        self.tables: dict[str, Draft] = {}
        self.left_out: list[LeftOut] = []
        self.imported = 0

    def of(self, table: str) -> Draft:
        return self.tables.setdefault(table, Draft())

    def leave_out(self, table: str | None, where: str, why: str) -> None:
        self.left_out.append(LeftOut(where, why, table))

    @contextmanager
    def guarding(self, table: str | None, where: str) -> Iterator[None]:
        """Around the reading of a part of a file. If that fails, the part is listed as left out."""
        try:
            yield
        except (NotImportedError, SuiteError) as error:
            self.leave_out(table, where, str(error))
        except ValidationError as error:
            first = error.errors()[0]
            self.leave_out(table, where, f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}")
        except MISSHAPEN:
            self.leave_out(table, where, "it is not written as its tool expects")

    @contextmanager
    def check(self, table: str, where: str) -> Iterator[list[Mapping[str, Any]]]:
        """One check of theirs. Put our rules in the list, or raise NotImportedError. All of them come over, or none."""
        given: list[Mapping[str, Any]] = []
        with self.guarding(table, where):
            yield given
            rules = [_loaded(rule) for rule in given]
            if not rules:
                raise NotImportedError("it checks nothing")
            for rule in rules:
                self.of(table).add(rule, where)
            self.imported += 1

    def suite(self, table: str) -> Suite:
        """The other tools pass an empty table, unless a check says otherwise."""
        draft = self.tables[table]
        return as_suite({"name": table, "allow_empty": True, **draft.keys, "rules": draft.rules})


def as_name(text: object) -> str:
    """For a rule, and valid in Dagster."""
    return re.sub(r"[\W_]+", "_", str(text), flags=re.ASCII).strip("_")


def without_nones(rule: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in rule.items() if value is not None}


def _loaded(given: Mapping[str, Any]) -> Rule:
    """Keys that are None are not given."""
    try:
        [rule] = as_suite(without_nones(given)).rules
    except SuiteError as error:
        problem = str(error).partition("\n")[0].partition(": ")[2]
        raise NotImportedError(f"it would be a `{given['rule']}` rule, but {problem}") from None
    for _, problem in sql_problems(rule):
        raise NotImportedError(problem)
    return rule
