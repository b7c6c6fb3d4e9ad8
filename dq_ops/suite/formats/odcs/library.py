"""The standard's own metrics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import NotImportedError, as_name
from dq_ops.suite.formats.odcs.contract import Part, column_in
from dq_ops.suite.formats.odcs.queries import judged_query
from dq_ops.suite.formats.odcs.scope import Given, Scope, all_present, in_sql
from dq_ops.suite.formats.odcs.thresholds import Threshold, threshold_of

ROWS = ("rows", "row", "count", "records")
PERCENT = ("percent", "percentage", "%")
# Version 3.0 had a free `rule`. Each is given with its metric, and the unit that its name states.
OLDER_RULES = {
    "nullCheck": ("nullValues", None),
    "duplicateCount": ("duplicateValues", None),
    "duplicatePercent": ("duplicateValues", "percent"),
    "validValues": ("invalidValues", None),
}
NONE_ALLOWED = Threshold({"equals": 0})


@dataclass(frozen=True)
class Measured:
    table: Part
    column: str | None
    arguments: Mapping[str, Any]
    threshold: Threshold
    in_percent: bool

    @property
    def own_column(self) -> str:
        if self.column is None:
            raise NotImportedError("this metric is of a column; put it under a property")
        return self.column

    def values(self, key: str) -> list[Any]:
        values = self.arguments.get(key, [])
        if not isinstance(values, list):
            raise NotImportedError(f"`{key}` is a list")
        return [value for value in values if value is not None]


def _literals(values: list[Any]) -> str:
    return ", ".join(exp.convert(value).sql(dialect="duckdb") for value in values)


def _counted(measured: Measured, rule: Given, is_counted: str, of_all_rows: bool) -> Given:
    """The row rule, if its threshold can say the same. A percentage is of all rows, the missing ones too."""
    threshold = measured.threshold
    if threshold.accepts_only_zero:
        return rule
    if not measured.in_percent and threshold.is_ceiling:
        return rule | {"max_failed": threshold.most or None}
    if not measured.in_percent:
        return threshold.on_aggregate(f"count_if({is_counted})")
    if threshold.pass_rate is None:
        return threshold.on_aggregate(f"100 * count_if({is_counted}) / count(*)")
    if not of_all_rows:
        rule = {"rule": "expression", "sql": f"({is_counted}) IS NOT TRUE"}
    return rule | {"min_pass_rate": threshold.pass_rate}


def _missing(measured: Measured) -> Given:
    column = measured.own_column
    rule = _counted(measured, {"rule": "not_null", "column": column}, f"{in_sql(column)} IS NULL", of_all_rows=True)
    return rule | {"missing_values": measured.values("missingValues") or None}


def _invalid(measured: Measured) -> Given:
    column = measured.own_column
    tests: list[tuple[Given, str]] = []
    if "validValues" in measured.arguments:
        values = measured.values("validValues")
        if not values:
            raise NotImportedError("`validValues` has no values")
        tests.append(
            ({"rule": "in_set", "column": column, "values": values}, f"{in_sql(column)} IN ({_literals(values)})")
        )
    if "pattern" in measured.arguments:
        pattern = measured.arguments["pattern"]
        if not isinstance(pattern, str):
            raise NotImportedError("`pattern` is text")
        rule = {"rule": "matches", "column": column, "pattern": pattern, "partial": True}
        tests.append((rule, f"regexp_matches({in_sql(column)}, {_literals([pattern])})"))
    if not tests:
        raise NotImportedError("it needs `validValues` or `pattern` under `arguments`")

    is_valid = " AND ".join(sql for _, sql in tests)
    rule = tests[0][0] if len(tests) == 1 else {"rule": "expression", "sql": is_valid}
    return _counted(measured, rule, f"NOT ({is_valid})", of_all_rows=False)


def _duplicates(measured: Measured) -> Given:
    names = measured.values("properties")
    if bool(names) == bool(measured.column):
        raise NotImportedError("put it under a property, or under the table with `properties` in its `arguments`")
    columns = [column_in(measured.table, str(name).split(".")) for name in names] or [measured.own_column]
    if any("[*]" in column for column in columns):
        raise NotImportedError("no rule finds duplicates inside each array")

    threshold = measured.threshold
    if threshold.accepts_only_zero or (threshold.is_ceiling and not measured.in_percent and threshold.most == 0):
        return {"rule": "unique", "columns": columns, "where": all_present(columns)}
    key = ", ".join(map(in_sql, columns))
    present = all_present(columns) or f"{key} IS NOT NULL"
    repeated = f"SELECT count(*) AS copies FROM data WHERE {present} GROUP BY {key} HAVING count(*) > 1"
    if measured.in_percent:
        value = "100 * coalesce(sum(copies - 1), 0) / (SELECT count(*) FROM data)"
    elif threshold.is_ceiling:
        return {"rule": "query", "sql": repeated, "max_failed": threshold.most}
    else:
        value = "count(*)"
    return judged_query(f"SELECT {value} AS result FROM ({repeated}) AS repeated", threshold)


def _row_count(measured: Measured) -> Given:
    if measured.in_percent:
        raise NotImportedError("a number of rows has no percent")
    if measured.threshold.outside:
        return measured.threshold.on_aggregate("count(*)")
    return {"rule": "row_count", **measured.threshold.bounds}


@dataclass(frozen=True)
class Metric:
    rule: Callable[[Measured], Given]
    arguments: tuple[str, ...]
    ours: str
    note: str


METRICS = {
    "nullValues": Metric(_missing, (), "not_null", "An `aggregate` if `max_failed` or `min_pass_rate` cannot say it."),
    "missingValues": Metric(_missing, ("missingValues",), "not_null", "With `missing_values`. Null always counts."),
    "invalidValues": Metric(
        _invalid, ("validValues", "pattern"), "in_set, matches", "Null is not invalid. A percentage is of all rows."
    ),
    "duplicateValues": Metric(
        _duplicates,
        ("properties",),
        "unique, query",
        "It counts the values that are repeated, and in percent the surplus rows.",
    ),
    "rowCount": Metric(_row_count, (), "row_count", ""),
}


def _in_percent(unit: object) -> bool:
    word = str(unit or "rows").strip().lower()
    if word not in (*ROWS, *PERCENT):
        raise NotImportedError(f"its `unit` is {unit!r}; write rows or percent")
    return word in PERCENT


def library_rules(scope: Scope, entry: Part, column: str | None) -> list[Given]:
    written = str(entry.get("metric") or entry.get("rule") or "")
    name, unit = OLDER_RULES.get(written, (written, None))
    if name not in METRICS:
        hint = did_you_mean(name, METRICS) or f"; its metrics are {', '.join(METRICS)}"
        raise NotImportedError(f"the standard has no metric {name!r}{hint}")
    metric = METRICS[name]

    arguments = dict(entry.valid("arguments", "DataQuality") or {})
    if "validValues" in entry.given:
        arguments["validValues"] = entry.get("validValues")
    for key in arguments:
        if key not in metric.arguments:
            raise NotImportedError(f"{name} takes no argument {key!r}{did_you_mean(key, metric.arguments)}")

    threshold = threshold_of(entry, NONE_ALLOWED if written in OLDER_RULES else None)
    rule = metric.rule(Measured(scope.table, column, arguments, threshold, _in_percent(entry.get("unit") or unit)))
    if rule["rule"] in ("aggregate", "query", "expression"):  # whose default names are made of their SQL
        rule["name"] = as_name(f"{name} {column or ''}")
    if threshold.accepts(0) or rule["rule"] == "row_count":
        return [rule]
    return [rule, *scope.needs_rows()]
