"""The kinds of check in a Soda 4 contract."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import HAS_ROWS, NotImportedError
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.soda import measures
from dq_ops.suite.formats.soda.check import Check, Kind
from dq_ops.suite.formats.soda.contract_thresholds import levels_of
from dq_ops.suite.formats.soda.measures import BadRows, Unit
from dq_ops.suite.formats.soda.thresholds import NONE, Levels, Threshold
from dq_ops.suite.formats.soda.user_sql import ref_name
from dq_ops.suite.formats.soda.validity import (
    SETTINGS,
    Condition,
    Subject,
    Validity,
    conditions_of,
    found,
    listed_values,
)
from dq_ops.suite.formats.soda.variables import CLOCKS
from dq_ops.suite.formats.type_names import family_of

COMMON_KEYS = ("name", "description", "qualifier", "attributes", "store_failed_rows")
SETTING_NAMES = {key.replace("regex", "format").replace(" ", "_"): key for key in SETTINGS}
MISSING_KEYS = ("missing_values", "missing_format")
VALID_KEYS = (*SETTING_NAMES, "valid_reference_data")
MEASURE_KEYS = ("threshold", "filter")
COLUMN_KEYS = (*MEASURE_KEYS, *MISSING_KEYS, *VALID_KEYS, "column_expression")
SIZES = ("character_maximum_length", "numeric_precision", "numeric_scale", "datetime_precision")
FUNCTIONS = ("min", "max", "avg", "sum", "min_length", "max_length", "avg_length")
UNITS = {"minute": 60, "hour": 3600, "day": 86400}
SURPLUS = "coalesce(sum(greatest(copies - 1, 0)), 0)"


@dataclass(frozen=True)
class Surroundings:
    columns: Sequence[Mapping[str, Any]]
    column: Mapping[str, Any] | None
    """The one that the check is under."""
    table_of: Callable[[str], str]
    """The name that we give to a dataset."""


def _threshold_key(check: Check, key: str, allowed: Sequence[str]) -> str:
    """The first that is allowed is the default."""
    given = (check.keys.get("threshold") or {}).get(key) or allowed[0]
    if given not in allowed:
        raise NotImportedError(f"its `{key}` is not one of {', '.join(allowed)}")
    return str(given)


def _unit(check: Check) -> Unit:
    return Unit(is_percent=_threshold_key(check, "metric", ["count", "percent"]) == "percent")


def _levels(check: Check, default: Threshold | None = None) -> Levels:
    return levels_of(check.keys.get("threshold") or {}, default, check.sql.variables)


def _subject(check: Check, column: Mapping[str, Any] | None) -> Subject:
    if column is None:
        raise NotImportedError("this check belongs under a column")
    expression = check.keys.get("column_expression") or column.get("column_expression")
    if expression:
        return Subject(f"({check.sql.expression(expression)})")
    return Subject.of(check.sql.variables.filled(column["name"]))


def _group(check: Check, column: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """A check that has any key of a group takes none of that group from its column."""
    own = {key: check.keys[key] for key in keys if check.keys.get(key) is not None}
    given = own or {key: column[key] for key in keys if column.get(key) is not None}
    for key in given:
        if key.endswith("_format"):
            if not isinstance(given[key], dict) or "regex" not in given[key]:
                raise NotImportedError(f"its `{key}` has no `regex`")
            given[key] = given[key]["regex"]
    return given


def _validity(check: Check, around: Surroundings, with_conditions: bool = False) -> Validity:
    subject = _subject(check, around.column)
    missing = _group(check, around.column or {}, MISSING_KEYS)
    values = listed_values(missing.get("missing_values", []), check.sql)
    tests = [found(subject.sql, missing["missing_format"], check.sql).sql] if "missing_format" in missing else []
    if not with_conditions:
        return Validity(subject, values, tests)
    valid = _group(check, around.column or {}, VALID_KEYS)
    reference = valid.pop("valid_reference_data", None)
    conditions = conditions_of(subject.sql, {SETTING_NAMES[key]: value for key, value in valid.items()}, check.sql)
    if reference:
        ref = ref_name(around.table_of(check.sql.variables.filled(reference["dataset"])).replace(".", "_"))
        column = column_sql(reference["column"])
        sql = f"{subject.sql} IN (SELECT {column} FROM {column_sql(ref)} WHERE {column} IS NOT NULL)"
        conditions.append(Condition(sql, {"rule": "foreign_key", "ref": ref, "ref_columns": [reference["column"]]}))
    return Validity(subject, values, tests, conditions)


def _row_count(check: Check, around: Surroundings) -> None:
    check.judge(measures.RowCount(), _levels(check, Threshold({"gt": 0})), check.where())


def _missing(check: Check, around: Surroundings) -> None:
    check.judge(BadRows.missing(_validity(check, around), _unit(check)), _levels(check, NONE), check.where())


def _invalid(check: Check, around: Surroundings) -> None:
    validity = _validity(check, around, with_conditions=True)
    check.judge(BadRows.invalid(validity, _unit(check)), _levels(check, NONE), check.where())


def _duplicate(check: Check, around: Surroundings) -> None:
    if around.column is not None:
        if "columns" in check.keys:
            raise NotImportedError("Soda ignores `columns` under a column; move the check to the dataset's")
        validity = _validity(check, around)
        key = [validity.subject.sql]
        counted = validity.present()
        named = validity.named([{"rule": "unique"}])
    else:
        names = listed_values(check.keys.get("columns"), check.sql)
        key = [column_sql(name) for name in names]
        counted = "true"
        # To Soda, rows whose whole key is missing are copies too.
        no_key = " AND ".join(f"{column} IS NULL" for column in key)
        named = [{"rule": "unique", "columns": names}, {"rule": "row_count", "max": 1, "where": no_key}]
    measure = measures.Duplicates(key, counted, SURPLUS, "sum(copies)", _unit(check), named)
    check.judge(measure, _levels(check, NONE), check.where())


def _aggregate(check: Check, around: Surroundings) -> None:
    name = check.keys.get("function")
    if name not in FUNCTIONS:
        raise NotImportedError(f"its `function` is not one of {', '.join(FUNCTIONS)}; write an `aggregate` rule")
    validity = _validity(check, around)
    counted = None
    if validity.also_missing():
        # Where validity is set too, Soda drops only the values that are both missing and invalid.
        valid = _validity(check, around, with_conditions=True).valid()
        counted = f"{validity.present()} OR {valid}" if valid else validity.present()
    check.title = f"{name} {check.title}"
    check.judge(measures.Statistic(measures.FUNCTIONS[name], validity.subject, counted), _levels(check), check.where())


def _metric(check: Check, around: Surroundings) -> None:
    if "filter" in check.keys:
        check.omitted.append("Soda ignores the `filter` of a `metric` check")
        check.keys = {key: value for key, value in check.keys.items() if key != "filter"}
    if check.keys.get("expression"):
        aggregate = check.sql.expression_tree(check.keys["expression"])
        check.judge(measures.UserAggregate(aggregate), _levels(check), check.where())
    else:
        check.judge(measures.ReturnedValue(check.sql.query(check.keys.get("query", ""))), _levels(check), None)


def _failed_rows(check: Check, around: Surroundings) -> None:
    forms = [key for key in ("expression", "query", "keys_query") if check.keys.get(key)]
    if len(forms) != 1:
        raise NotImportedError("it needs just one of `expression`, `query` and `keys_query`")
    if forms == ["expression"]:
        condition = check.sql.expression_tree(check.keys["expression"])
        check.judge(BadRows.meeting(condition, _unit(check)), _levels(check, NONE), check.where())
        return
    if _unit(check).is_percent:
        raise NotImportedError("it is a percentage of another query's rows; write an `expression` with `min_pass_rate`")
    check.judge(measures.ReturnedRows(check.sql.query(check.keys[forms[0]])), _levels(check, NONE), None)


def _freshness(check: Check, around: Surroundings) -> None:
    if check.keys.get("now_variable") not in (None, *CLOCKS):
        raise NotImportedError("it takes the time from a variable; remove that, and give the run its `now`")
    subject = _subject(check, {"name": check.keys.get("column")})
    unit = _threshold_key(check, "unit", ["hour", "minute", "day"])
    types = [column.get("data_type") for column in around.columns if column.get("name") == subject.column]
    # Soda reads a date as its midnight, and our `freshness` as the end of that day.
    has_times = any(name and family_of(name, check.sql.dialect) == "timestamp" for name in types)
    levels = _levels(check)
    for severity, threshold in levels.items():
        age, *_ = threshold.keys().values()
        if has_times and threshold.is_only("max", "lt") and isinstance(age, int):
            rule = {"rule": "freshness", "column": subject.column, "max_age": f"{age}{unit[0]}", "where": check.where()}
        else:
            sql = f"(epoch(now()) - epoch(max({subject.sql}))) / {UNITS[unit]}"
            rule = measures.aggregate_rule(sql, threshold, check.where())
        check.add(severity, rule)
    # With no value at all Soda fails, even if the check only warns.
    if "error" not in levels:
        check.add("error", measures.aggregate_rule(f"count({subject.sql})", Threshold({"gt": 0}), check.where()))
    check.add("error", HAS_ROWS)


def _schema(check: Check, around: Surroundings) -> None:
    filled = check.sql.variables.filled
    names = [filled(column["name"]) for column in around.columns]
    types = {filled(each["name"]): filled(each["data_type"]) for each in around.columns if each.get("data_type")}
    if sizes := [f"`{key}`" for key in SIZES if any(column.get(key) is not None for column in around.columns)]:
        check.omitted.append(f"`schema` does not compare {' or '.join(sizes)}; a `length` or `in_range` rule can")
    rule: dict[str, Any] = {"rule": "schema", "required": names, "types": check.families(types) or None}
    for ours, theirs in (("exact", "allow_extra_columns"), ("ordered", "allow_other_column_order")):
        if not isinstance(check.keys.get(theirs), bool | None):
            raise NotImportedError(f"its `{theirs}` is neither true nor false")
        rule[ours] = None if check.keys.get(theirs) else True
    check.add("error", rule)


KINDS = {
    "row_count": Kind("`row_count`", _row_count, MEASURE_KEYS),
    "missing": Kind("`not_null`", _missing, COLUMN_KEYS),
    "invalid": Kind(
        "a rule for each key below",
        _invalid,
        COLUMN_KEYS,
        "A percentage, or keys that share an allowance of bad rows, make one `expression`.",
    ),
    "duplicate": Kind(
        "`unique` or `query`",
        _duplicate,
        (*COLUMN_KEYS, "columns"),
        "If some are allowed, the query counts the copies after the first.",
    ),
    "aggregate": Kind(
        "`min_value`, `max_value`, `mean`, `sum`, `avg_length` or `aggregate`",
        _aggregate,
        (*COLUMN_KEYS, "function"),
        "A bound that every row must keep becomes `in_range` or `length`.",
    ),
    "metric": Kind("`aggregate` or `query`", _metric, (*MEASURE_KEYS, "expression", "query")),
    "failed_rows": Kind(
        "`expression` or `query`",
        _failed_rows,
        (*MEASURE_KEYS, "expression", "query", "keys_query", "key_column_mapping", "rows_tested_query"),
        "A percentage of `rows_tested_query` is left out.",
    ),
    "freshness": Kind(
        "`freshness` or `aggregate`",
        _freshness,
        (*MEASURE_KEYS, "column", "column_expression", "now_variable"),
        "It is `freshness` if the column's `data_type` is a timestamp.",
    ),
    "schema": Kind(
        "`schema`",
        _schema,
        ("allow_extra_columns", "allow_other_column_order"),
        "Names ignore case, and types are compared by family, so `int` is `bigint`. Sizes are left out.",
    ),
}


def read_check(check: Check, item: object, around: Surroundings) -> None:
    if isinstance(item, dict) and "type" in item:
        raise NotImportedError("it is in the experimental contracts of Soda Core 3; write it for Soda 4")
    if not isinstance(item, dict) or len(item) != 1:
        raise NotImportedError("it is not one key, such as `missing:`, with its settings indented under it")
    [(name, keys)] = item.items()
    if name not in KINDS:
        hint = did_you_mean(str(name), KINDS) or "; write the rule yourself"
        raise NotImportedError(f"Soda Core 4 has no check `{name}`{hint}")
    check.keys = keys or {}
    check.refuse_other_keys([*COMMON_KEYS, *KINDS[name].keys])
    column = around.column["name"] if around.column else ""
    check.title = f"{name} {column} {check.keys.get('qualifier') or ''}"
    KINDS[name].read(check, around)
