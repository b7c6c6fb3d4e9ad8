"""The kinds of check in SodaCL, and the line by which each is known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.sql.table import DATA
from dq_ops.suite.formats.drafts import HAS_ROWS, NotImportedError
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.soda import measures
from dq_ops.suite.formats.soda import sodacl_syntax as syntax
from dq_ops.suite.formats.soda.check import Check, Kind
from dq_ops.suite.formats.soda.sodacl_metrics import METRICS, VALIDITY_KEYS, Call
from dq_ops.suite.formats.soda.sodacl_syntax import NAME, SEVERITIES
from dq_ops.suite.formats.soda.thresholds import NONE, Levels
from dq_ops.suite.formats.soda.user_sql import UserSql, both, ref_name
from dq_ops.suite.formats.soda.variables import CLOCKS

# They change what is reported, and never a verdict.
COMMON_KEYS = (
    *("name", "description", "identity", "attributes", "samples limit", "samples columns"),
    *("collect failed rows", "failed rows query", "failed rows sql_file"),
)
METRIC_LINE = re.compile(rf"([\w$]+)\s*(?:\(((?:{syntax.QUOTED}|[^()\"`\[])*)\))?(.*)", re.DOTALL)
ONLY_IN_SODA = {
    r"anomaly (score|detection) for ": "Soda's model of the past is not ours; write an `anomaly` rule",
    r"change( .*)? for ": "it compares with Soda Cloud's earlier scans; write an `anomaly` rule",
    r"distribution_difference\b": "its reference file is not read; write a `distribution` rule",
    r"group by$": "it judges the rows of a query; write a rule with `group_by`",
    r"group evolution$": "it judges the groups of a query; write a `distinct_values` rule",
    r"\$(?!\{)": "templates of checks are not read; write the check out",
}


@dataclass(frozen=True)
class Surroundings:
    """What other sections say."""

    columns: Mapping[str, Mapping[str, Any]]
    """The table's `configurations for`, by column."""
    filters: Mapping[tuple[str, str], Any]
    """The file's conditions, by their table and name."""

    def filter(self, table: str, name: str | None) -> str | None:
        if name is None:
            return None
        condition = self.filters.get((table, name))
        if not isinstance(condition, str):
            raise NotImportedError(f"this file has no `filter {table} [{name}]` with a `where`")
        return condition

    def settings(self, column: str, keys: Mapping[str, Any]) -> dict[str, Any]:
        """A check's own keys win, but its lists are added to."""
        settings = dict(self.columns.get(column, {}))
        for key in VALIDITY_KEYS:
            if isinstance(settings.get(key), list) and key in keys:
                settings[key] = keys[key] + settings[key]
            elif key in keys:
                settings[key] = keys[key]
        return settings


def _names(check: Check, text: str | None) -> list[str]:
    return syntax.names_in(str(check.sql.variables.filled(text or "")))


def _levels(check: Check, inline: str, bound: Any = None) -> Levels:
    levels = syntax.levels_of(inline, check.keys, bound or check.sql.variables.bound)
    if not levels:
        raise NotImportedError("it has no threshold")
    if inline.strip() and check.keys.keys() & SEVERITIES.keys():
        check.omitted.append("Soda ignores `warn` and `fail` beside a threshold in the line")
    return levels


def _metric(check: Check, line: re.Match[str], around: Surroundings) -> None:
    name, arguments, threshold = line.groups()
    if name not in METRICS:
        hint = did_you_mean(name, METRICS) or f"; give it a `{name} query` or a `{name} expression`"
        raise NotImportedError(f"Soda Core has no metric `{name}`{hint}")
    names = _names(check, arguments)
    settings = around.settings(names[0], check.keys) if names else {}
    measure = METRICS[name].measure(Call(names, settings, check.sql))
    check.judge(measure, _levels(check, threshold), check.where())


def _user_metric(check: Check, line: re.Match[str]) -> None:
    name, _, threshold = line.groups()
    if f"{name} sql_file" in check.keys:
        raise NotImportedError(f"its SQL is in another file; paste it under `{name} query`")
    if f"{name} query" in check.keys:
        check.refuse_other_keys([*COMMON_KEYS, *SEVERITIES, f"{name} query"])
        query = check.sql.query(check.keys[f"{name} query"])
        check.judge(measures.ReturnedValue(query), _levels(check, threshold), None)
        return
    check.refuse_other_keys([*COMMON_KEYS, *SEVERITIES, f"{name} expression"])
    aggregate = check.sql.expression_tree(check.keys[f"{name} expression"])
    check.judge(measures.UserAggregate(aggregate), _levels(check, threshold), check.where())


def _failed_rows(check: Check, line: re.Match[str], around: Surroundings) -> None:
    levels = syntax.levels_of("", check.keys, check.sql.variables.bound) or {"error": NONE}
    if check.keys.get("fail condition"):
        condition = check.sql.expression_tree(check.keys["fail condition"])
        check.judge(measures.BadRows.meeting(condition, measures.COUNT), levels, check.where())
    elif check.keys.get("fail query"):
        check.judge(measures.ReturnedRows(check.sql.query(check.keys["fail query"])), levels, None)
    else:
        raise NotImportedError("it has neither a `fail condition` nor a `fail query`")


def _freshness(check: Check, line: re.Match[str], around: Surroundings) -> None:
    column, *clock = _names(check, line["column"])
    if {*clock, line.groupdict().get("clock")} - {None, *CLOCKS}:
        raise NotImportedError("it takes the time from a variable; remove that, and give the run its `now`")
    levels = _levels(check, line["threshold"], lambda text: syntax.seconds_of(str(check.sql.variables.filled(text))))
    for severity, threshold in levels.items():
        if not threshold.is_only("max", "lt"):
            raise NotImportedError("its threshold is not a greatest age, so Soda does not judge it")
        [seconds] = threshold.limits.values()
        check.add(severity, {"rule": "freshness", "column": column, "max_age": f"{seconds}s", "where": check.where()})
    # With no value at all Soda fails, even if the check only warns.
    if "error" not in levels:
        check.add("error", {"rule": "has_values", "column": column, "where": check.where()})
    check.add("error", HAS_ROWS)


def _reference(check: Check, line: re.Match[str], around: Surroundings) -> None:
    columns = _names(check, line["columns"])
    ref_columns = _names(check, line["ref_columns"])
    ref = ref_name(_names(check, line["ref"])[0])
    if len(columns) != len(ref_columns):
        raise NotImportedError("its two lists of columns differ in length")
    ours = [column_sql(name) for name in columns]
    if line["negation"]:
        equal = " AND ".join(f"other.{column_sql(b)} = {DATA}.{a}" for a, b in zip(ours, ref_columns, strict=True))
        sql = f"SELECT {', '.join(ours)} FROM {DATA} SEMI JOIN {column_sql(ref)} AS other ON {equal}"
        check.add("error", {"rule": "query", "sql": sql, "where": check.where()})
        return
    rule = {"rule": "foreign_key", "columns": columns, "ref": ref, "ref_columns": ref_columns, "where": check.where()}
    check.add("error", rule)
    if len(columns) > 1:  # a key that is partly missing is found nowhere
        any_part = " OR ".join(f"{column} IS NOT NULL" for column in ours)
        check.add("error", {"rule": "not_null", "columns": columns, "where": both(check.where(), any_part)})


def _cross(check: Check, line: re.Match[str], around: Surroundings) -> None:
    [table] = _names(check, line["ref"])
    ref = ref_name(table)
    if line["source"]:
        ref = f"{_names(check, line['source'])[0]}_{ref}"
    condition = around.filter(table, line["filter"])
    ref_where = condition and UserSql(table, check.sql.dialect, check.sql.variables).expression(condition)
    rule = {"rule": "reconcile", "ref": ref, "metric": {"rule": "row_count"}, "as": "difference", "equals": 0}
    check.add("error", {**rule, "where": check.where(), "ref_where": ref_where})


def _schema(check: Check, line: re.Match[str], around: Surroundings) -> None:
    for key, severity in SEVERITIES.items():
        if rule := _schema_keys(check, dict(check.keys.get(key) or {})):
            check.add(severity, {"rule": "schema", **rule})


def _schema_keys(check: Check, given: dict[str, Any]) -> dict[str, Any]:
    required = _texts(given.pop("when required column missing", None))
    forbidden = [_forbidden(name) for name in _texts(given.pop("when forbidden column present", None))]
    types = given.pop("when wrong column type", None) or {}
    exactly = given.pop("when mismatching columns", None)
    if given.pop("with optional columns", None):
        raise NotImportedError("`schema` has no optional columns; write a rule with `optional` for each")
    if given.pop("when schema changes", None):
        check.omitted.append("`when schema changes` needs Soda Cloud's earlier scans; list the columns under `exact`")
    if indexes := given.pop("when wrong column index", None):
        check.omitted.append("`when wrong column index` names positions; use `ordered` and `exact`")
        required += _texts(list(indexes))
    for key in given:
        raise NotImportedError(f"Soda's `schema` has no `{key}`")
    types = exactly or types
    families = check.families({column: name for column, name in types.items() if name is not None})
    required += [column for column in _texts(list(types)) if column not in families and column not in required]
    keys = {"required": required, "forbidden": forbidden, "types": families, "exact": bool(exactly)}
    if any("${" in name for name in (*required, *forbidden, *families)):
        raise NotImportedError("a variable stands for a column's name; write the name there")
    return {key: value for key, value in keys.items() if value}


def _texts(given: object) -> list[str]:
    if given is None:
        return []
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        raise NotImportedError("its columns are not a list of names")
    return list(given)


def _forbidden(name: str) -> str:
    """Soda reads it as a regular expression that must match the start of a column's name."""
    if re.search(r"[][\\^$+?(){}|]", name):
        raise NotImportedError(f"the forbidden name `{name}` is a regular expression; write it with `*` and `?`")
    return re.sub(r"[*%]+", "*", f"{name}*").replace(".", "?")


THRESHOLD = r"(?P<threshold>.*)"
KINDS = {
    "freshness": Kind(
        "`freshness`",
        _freshness,
        (*SEVERITIES, "filter"),
        "A time well in the future does not count as the newest.",
    ),
    "values in (a) must exist in t (b)": Kind(
        "`foreign_key`", _reference, note="A key of several columns also fails if only a part of it is missing."
    ),
    "values in (a) must not exist in t (b)": Kind("`query`", _reference),
    "row_count same as t": Kind("`reconcile`", _cross, note="With `in source`, the ref is `source_t`."),
    "failed rows": Kind(
        "`expression` or `query`",
        _failed_rows,
        (*SEVERITIES, "fail condition", "fail query"),
        "A query that only picks rows of the table becomes an `expression`, which can quarantine them.",
    ),
    "schema": Kind(
        "`schema`",
        _schema,
        SEVERITIES,
        "Names ignore case, and types are compared by family, so `int` is `bigint`. Indexes and changes are left out.",
    ),
}
COLUMNS = r"values in\s*\(?(?P<columns>.+?)\)?"
IN_REF = rf"exist in\s+(?P<ref>{NAME})(\s*\(|\s+)(?P<ref_columns>.+?)\)?"
OTHER_TABLE = rf"(?P<ref>{NAME})(\s*\[(?P<filter>[^\]]+)\])?(\s+in\s+(?P<source>\S+))?"
LINES = {
    rf"freshness\s*\((?P<column>[^)]+)\){THRESHOLD}": "freshness",
    rf"freshness using (?P<column>{NAME})(?: with (?P<clock>\w+))?(?P<threshold>\s.*|)": "freshness",
    rf"{COLUMNS}\s+must (?P<negation>){IN_REF}": "values in (a) must exist in t (b)",
    rf"{COLUMNS}\s+must (?P<negation>not ){IN_REF}": "values in (a) must not exist in t (b)",
    rf"row_count same as\s+{OTHER_TABLE}": "row_count same as t",
    "failed rows": "failed rows",
    "schema": "schema",
}


def read_check(check: Check, text: str, around: Surroundings) -> None:
    check.title = re.split(r"[<>=!]| (?:not )?between\b", text)[0]
    for pattern, why in ONLY_IN_SODA.items():
        if re.match(pattern, text):
            raise NotImportedError(why)
    for pattern, name in LINES.items():
        if line := re.fullmatch(pattern, text):
            check.refuse_other_keys([*COMMON_KEYS, *KINDS[name].keys])
            KINDS[name].read(check, line, around)
            return
    line = METRIC_LINE.fullmatch(text)
    if line is None:
        raise NotImportedError("its line is not a check of SodaCL")
    if any(f"{line[1]} {source}" in check.keys for source in ("query", "expression", "sql_file")):
        _user_metric(check, line)
        return
    if line[1] in METRICS:
        check.refuse_other_keys([*COMMON_KEYS, *SEVERITIES, *VALIDITY_KEYS, "filter"])
    _metric(check, line, around)
