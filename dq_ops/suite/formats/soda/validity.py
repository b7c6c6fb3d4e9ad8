"""Which values of a column are missing, and which are valid. Both versions of Soda say it with much the same keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dq_ops.model.patterns import check_pattern
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.format import Equivalent
from dq_ops.suite.formats.quoting import column_sql, literal_sql
from dq_ops.suite.formats.soda.user_sql import UserSql, both
from dq_ops.suite.formats.soda.variables import as_key

Keys = dict[str, Any]
"""A rule, as a mapping."""


@dataclass(frozen=True)
class Subject:
    """What a check is about: a column, or an expression over the row."""

    sql: str
    column: str | None = None

    @classmethod
    def of(cls, column: str) -> "Subject":
        return cls(column_sql(column), column)


@dataclass(frozen=True)
class Condition:
    """What a value must meet if it is not missing."""

    sql: str
    rule: Keys | None
    """The rule that says the same, less its column."""


@dataclass(frozen=True)
class Validity:
    subject: Subject
    missing_values: Sequence[Any] = ()
    missing_tests: Sequence[str] = ()
    """SQL for what else is missing."""
    conditions: Sequence[Condition] = field(default=())

    def also_missing(self) -> list[str]:
        """Besides NULL."""
        listed = [f"{self.subject.sql} IN {_list_sql(self.missing_values)}"] if self.missing_values else []
        return [*listed, *self.missing_tests]

    def missing(self) -> str:
        return " OR ".join([f"{self.subject.sql} IS NULL", *self.also_missing()])

    def present(self) -> str:
        return " AND ".join([f"{self.subject.sql} IS NOT NULL", *(f"NOT ({test})" for test in self.also_missing())])

    def valid(self) -> str | None:
        return both(*(condition.sql for condition in self.conditions))

    def named(self, rules: Sequence[Keys | None]) -> list[Keys]:
        """These rules on the column, or none if one of them cannot be written without SQL."""
        if self.subject.column is None or self.missing_tests or None in rules:
            return []
        common = {"column": self.subject.column, "missing_values": list(self.missing_values) or None}
        return [{**rule, **common} for rule in rules if rule]


def _list_sql(values: Sequence[Any]) -> str:
    return f"({', '.join(map(literal_sql, values))})"


def listed_values(given: object, sql: UserSql) -> list[Any]:
    if not isinstance(given, list) or any(isinstance(value, list | dict) for value in given):
        raise NotImportedError("its values are not a list of single values")
    return [sql.variables.filled(value) for value in given if value is not None]


def found(value: str, given: object, sql: UserSql) -> Condition:
    """Soda leaves the pattern to the database. Snowflake matches the whole value, and the others search it."""
    if sql.dialect in ("tsql", "fabric"):
        raise NotImportedError("on SQL Server its pattern is no regular expression; write a `like` or `matches` rule")
    pattern = sql.variables.filled(given)
    if not isinstance(pattern, str):
        raise NotImportedError("its pattern is not text")
    try:
        check_pattern(pattern)
    except ValueError as error:
        raise NotImportedError(str(error)) from None
    if sql.dialect == "snowflake":
        return Condition(f"regexp_full_match({value}, {literal_sql(pattern)})", {"rule": "matches", "pattern": pattern})
    rule = {"rule": "matches", "pattern": pattern, "partial": True}
    return Condition(f"regexp_matches({value}, {literal_sql(pattern)})", rule)


def _not_found(value: str, given: object, sql: UserSql) -> Condition:
    match = found(value, given, sql)
    searches = match.rule and match.rule.get("partial")
    rule = {"rule": "not_matches", "pattern": sql.variables.filled(given)} if searches else None
    return Condition(f"NOT {match.sql}", rule)


Builder = Callable[[str, Any, UserSql], Condition]


def _among(rule: str, operator: str) -> Builder:
    def build(value: str, given: object, sql: UserSql) -> Condition:
        values = listed_values(given, sql)
        if not values:
            raise NotImportedError("its list of values is empty")
        return Condition(f"{value} {operator} {_list_sql(values)}", {"rule": rule, "values": values})

    return build


def _bounded(rule: str, test: str, *keys: str) -> Builder:
    def build(value: str, given: object, sql: UserSql) -> Condition:
        bound = sql.variables.bound(given)
        return Condition(test.format(value, bound), {"rule": rule} | dict.fromkeys(keys, as_key(bound)))

    return build


@dataclass(frozen=True)
class Setting:
    ours: str
    build: Builder
    note: str = ""


SETTINGS = {
    "valid values": Setting("`in_set`", _among("in_set", "IN")),
    "invalid values": Setting("`not_in_set`", _among("not_in_set", "NOT IN")),
    "valid min": Setting("`in_range`", _bounded("in_range", "{} >= {}", "min")),
    "valid max": Setting("`in_range`", _bounded("in_range", "{} <= {}", "max")),
    "valid length": Setting("`length`", _bounded("length", "length({}) = {}", "min", "max")),
    "valid min length": Setting("`length`", _bounded("length", "length({}) >= {}", "min")),
    "valid max length": Setting("`length`", _bounded("length", "length({}) <= {}", "max")),
    "valid regex": Setting("`matches`", found, "It may match anywhere in the value, unless the dialect is Snowflake."),
    "invalid regex": Setting("`not_matches`", _not_found),
}
"""By SodaCL's keys."""


def conditions_of(value: str, settings: Mapping[str, Any], sql: UserSql) -> list[Condition]:
    """The two ends of a range make one condition."""
    conditions: list[Condition] = []
    for key, setting in SETTINGS.items():
        if settings.get(key) is None:
            continue
        new = setting.build(value, settings[key], sql)
        last = conditions[-1] if conditions else None
        if last and last.rule and new.rule and _are_ends(last.rule, new.rule):
            conditions[-1] = Condition(f"{last.sql} AND {new.sql}", last.rule | new.rule)
        else:
            conditions.append(new)
    return conditions


def _are_ends(low: Keys, high: Keys) -> bool:
    return low["rule"] == high["rule"] and low.keys() == {"rule", "min"} and high.keys() == {"rule", "max"}


def setting_equivalents(names: Mapping[str, str]) -> list[Equivalent]:
    """`names` gives SodaCL's key for each of theirs."""
    return [Equivalent(f"`{theirs}`", SETTINGS[key].ours, SETTINGS[key].note) for theirs, key in names.items()]
