"""The numbers that Soda judges. Each gives the rules that hold it to a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from dq_ops.sql.table import DATA
from dq_ops.suite.formats.drafts import HAS_ROWS, NotImportedError
from dq_ops.suite.formats.soda import empty
from dq_ops.suite.formats.soda.thresholds import Threshold
from dq_ops.suite.formats.soda.user_sql import both, unqualified
from dq_ops.suite.formats.soda.validity import Keys, Subject, Validity
from dq_ops.suite.formats.sql import written


class Measure(Protocol):
    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]: ...


@dataclass(frozen=True)
class Unit:
    """A number of rows, or their percentage."""

    is_percent: bool = False
    rounded: bool = False

    def sql(self, count: str, total: str) -> str:
        if not self.is_percent:
            return count
        percent = f"100 * {count} / nullif({total}, 0)"
        return f"coalesce(round({percent}, 2), 0)" if self.rounded else f"coalesce({percent}, 0)"

    def allowance(self, threshold: Threshold) -> Keys | None:
        """The threshold as the keys of a row rule, if it only says how many rows may be bad."""
        if self.is_percent:
            rate = threshold.pass_rate(self.rounded)
            if rate is None:
                return None
            return {} if rate == 1 else {"min_pass_rate": rate}
        most = threshold.most_rows()
        if most is None:
            return None
        return {"max_failed": most} if most else {}


COUNT = Unit()


def aggregate_rule(sql: str, threshold: Threshold, where: str | None) -> Keys:
    if threshold.outside:
        return {"rule": "aggregate", "sql": threshold.sql(f"({sql})"), "equals": 1, "where": where}
    return {"rule": "aggregate", "sql": sql, **threshold.keys(), "where": where}


def query_rule(select: str, threshold: Threshold, where: str | None) -> Keys:
    """The SELECT gives one column, named `measured`."""
    sql = f"SELECT measured FROM ({select}) AS metric WHERE {threshold.negated().sql('measured')}"
    return {"rule": "query", "sql": sql, "where": where}


def unless(passes_when_empty: bool) -> list[Keys]:
    return [] if passes_when_empty else [HAS_ROWS]


class RowCount:
    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        if threshold.outside:
            return [aggregate_rule("count(*)", threshold, where), *unless(threshold.passes(0))]
        return [{"rule": "row_count", **threshold.keys(), "where": where}]


@dataclass(frozen=True)
class BadRows:
    good: str
    """SQL that is never NULL, so that a share is of all the rows."""
    unit: Unit = COUNT
    named: Sequence[Keys] = ()
    """Rules that between them fail the same rows."""
    has_subquery: bool = False

    @classmethod
    def missing(cls, validity: Validity, unit: Unit) -> "BadRows":
        return cls(validity.present(), unit, validity.named([{"rule": "not_null"}]))

    @classmethod
    def invalid(cls, validity: Validity, unit: Unit) -> "BadRows":
        if not validity.conditions:
            raise NotImportedError("it does not say what is valid, so no value can fail it")
        rules = [condition.rule for condition in validity.conditions]
        has_subquery = any(rule and rule["rule"] == "foreign_key" for rule in rules)
        return cls(f"{validity.missing()} OR {validity.valid()}", unit, validity.named(rules), has_subquery)

    @classmethod
    def meeting(cls, condition: exp.Expr, unit: Unit) -> "BadRows":
        return cls(f"({written(condition)}) IS NOT TRUE", unit, has_subquery=bool(condition.find(exp.Select)))

    def _named_rules_take(self, allowance: Keys) -> bool:
        """Each rule has an allowance of its own, and all but `not_null` leave missing values out of a share."""
        if not allowance or not self.named:
            return bool(self.named)
        return len(self.named) == 1 and ("max_failed" in allowance or self.named[0]["rule"] == "not_null")

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        allowance = self.unit.allowance(threshold)
        if allowance is not None and self._named_rules_take(allowance):
            return [{**rule, **allowance, "where": where} for rule in self.named]
        if allowance is not None and not self.has_subquery:
            return [{"rule": "expression", "sql": self.good, **allowance, "where": where}]
        if not self.has_subquery:
            rule = aggregate_rule(self.unit.sql(f"count_if(NOT ({self.good}))", "count(*)"), threshold, where)
            return [rule, *unless(threshold.passes(0))]
        if where:
            # A query's own `where` would also hold for a subquery that reads the table.
            rows = f"{DATA} WHERE {both(where, f'NOT ({self.good})')}"
            total = f"(SELECT count(*) FROM {DATA} WHERE {where})"
        else:
            rows = f"{DATA} WHERE NOT ({self.good})"
            total = f"(SELECT count(*) FROM {DATA})"
        select = f"SELECT {self.unit.sql('count(*)', total)} AS measured FROM {rows}"
        return [query_rule(select, threshold, None), *unless(threshold.passes(0))]


@dataclass(frozen=True)
class Function:
    """An aggregate of one column."""

    sql: str
    rule: str | None = None
    population: bool | None = None
    row_rule: str | None = None
    """It says the same of each row when the threshold has only `row_keys`, and can then quarantine."""
    row_keys: tuple[str, ...] = ()

    @property
    def ours(self) -> str:
        whole = f"`{self.rule or 'aggregate'}`"
        return f"`{self.row_rule}` or {whole}" if self.row_rule else whole

    @property
    def note(self) -> str:
        return "A bound that every row must keep becomes the row rule." if self.row_rule else ""


FUNCTIONS = {
    "min": Function("min({})", "min_value", row_rule="in_range", row_keys=("min", "gt")),
    "max": Function("max({})", "max_value", row_rule="in_range", row_keys=("max", "lt")),
    "avg": Function("avg({})", "mean"),
    "sum": Function("sum({})", "sum"),
    "min_length": Function("min(length({}))", row_rule="length", row_keys=("min", "gt")),
    "max_length": Function("max(length({}))", row_rule="length", row_keys=("max", "lt")),
    "avg_length": Function("avg(length({}))", "avg_length"),
    "stddev": Function("stddev({})", "stddev"),
    "stddev_samp": Function("stddev({})", "stddev"),
    "stddev_pop": Function("stddev_pop({})", "stddev", population=True),
    "variance": Function("variance({})", "variance"),
    "var_samp": Function("variance({})", "variance"),
    "var_pop": Function("var_pop({})", "variance", population=True),
}


@dataclass(frozen=True)
class Statistic:
    function: Function
    subject: Subject
    counted: str | None = None
    """Which values count, if not all."""

    def _for_each_row(self, threshold: Threshold) -> Keys | None:
        if not threshold.is_only(*self.function.row_keys):
            return None
        [(key, bound)] = threshold.keys().items()
        if self.function.row_rule == "in_range" or (key in ("min", "max") and not isinstance(bound, float)):
            return {"rule": self.function.row_rule, key: bound}
        if not isinstance(bound, int):
            return None
        return {"rule": "length", "min": bound + 1} if key == "gt" else {"rule": "length", "max": bound - 1}

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        where = both(where, self.counted)
        column = self.subject.column
        if column and (rule := self._for_each_row(threshold)):
            return [{**rule, "column": column, "where": where}]
        if column and self.function.rule and not threshold.outside:
            rule = {"rule": self.function.rule, "column": column, "population": self.function.population}
            return [{**rule, **threshold.keys(), "where": where}]
        return [aggregate_rule(self.function.sql.format(self.subject.sql), threshold, where)]


@dataclass(frozen=True)
class Percentile:
    """The least value that has this share of the values at or below it. Our `quantile` would interpolate."""

    subject: Subject
    share: float
    counted: str | None = None

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        value = self.subject.sql
        ranked = (
            f"SELECT {value} AS amount, row_number() OVER (ORDER BY {value}) AS place, count(*) OVER () AS total"
            f" FROM {DATA} WHERE {value} IS NOT NULL"
        )
        select = f"SELECT min(amount) AS measured FROM ({ranked}) AS ranked WHERE place >= {self.share} * total"
        return [query_rule(select, threshold, both(where, self.counted))]


@dataclass(frozen=True)
class Duplicates:
    key: Sequence[str]
    """As SQL."""
    counted: str
    """Which rows can be duplicates."""
    count: str
    """An aggregate over the keys, each of which has its `copies` that are counted and its `total` of rows."""
    total: str
    unit: Unit
    named: Sequence[Keys]
    """The rules for no duplicates at all."""

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        if self.named and self.unit.allowance(threshold) == {}:
            return [{**rule, "where": both(where, rule.get("where"))} for rule in self.named]
        keys = (
            f"SELECT count_if({self.counted}) AS copies, count(*) AS total FROM {DATA} GROUP BY {', '.join(self.key)}"
        )
        select = f"SELECT {self.unit.sql(self.count, self.total)} AS measured FROM ({keys}) AS per_key"
        return [query_rule(select, threshold, where), *unless(threshold.passes(0))]


@dataclass(frozen=True)
class UserAggregate:
    tree: exp.Expr

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        guard = unless(empty.aggregate_passes(self.tree, threshold))
        if not self.tree.find(exp.Select):
            return [aggregate_rule(written(self.tree), threshold, where), *guard]
        rows = f"{DATA} WHERE {where}" if where else DATA
        return [query_rule(f"SELECT {written(self.tree)} AS measured FROM {rows}", threshold, None), *guard]


@dataclass(frozen=True)
class ReturnedRows:
    """The number of rows of a query. No filter applies to a query."""

    query: exp.Query

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        condition = _row_condition(self.query)
        if condition is not None and not self.query.find(exp.AggFunc):
            return BadRows.meeting(condition, COUNT).rules(threshold, None)
        allowance = COUNT.allowance(threshold)
        if allowance is not None:
            return [{"rule": "query", "sql": written(self.query), **allowance, "on_empty": "run"}]
        select = f"SELECT count(*) AS measured FROM ({written(self.query)}) AS failed"
        return [{**query_rule(select, threshold, None), "on_empty": "run"}]


@dataclass(frozen=True)
class ReturnedValue:
    """The number that a query gives."""

    query: exp.Query

    def rules(self, threshold: Threshold, where: str | None) -> list[Keys]:
        query = self.query.copy()
        if len(query.selects) != 1 or query.is_star:
            raise NotImportedError("its query must select one column, the number to judge")
        value = query.selects[0].unalias()
        condition = _row_condition(query)
        if condition is not None and isinstance(value, exp.Count) and isinstance(value.this, exp.Star):
            return BadRows.meeting(condition, COUNT).rules(threshold, None)
        if not query.selects[0].alias:
            query.selects[0].replace(exp.alias_(value.copy(), "measured"))
        name = written(query.selects[0].args["alias"])
        # A query that gives NULL, or no row, does not pass in Soda.
        passes = f"bool_and(coalesce({threshold.sql(f'metric.{name}')}, false))"
        sql = f"SELECT min({name}) AS measured FROM ({written(query)}) AS metric HAVING {passes} IS NOT TRUE"
        return [{"rule": "query", "sql": sql, "on_empty": "run"}]


def _row_condition(query: exp.Query) -> exp.Expr | None:
    """The WHERE of a query that only picks rows of the table. A row rule can say that, and quarantine them."""
    clauses = {key for key, value in query.args.items() if value} - {"order"}
    if clauses != {"expressions", "from_", "where"}:
        return None
    table = query.args["from_"].this
    condition = query.args["where"].this
    if not isinstance(table, exp.Table) or table.name != DATA or condition.find(exp.Select):
        return None
    aliases = {each.alias.casefold() for each in query.selects}
    if any(column.name.casefold() in aliases for column in condition.find_all(exp.Column)):
        return None
    return unqualified(condition.copy(), table.alias_or_name)
