"""Row conditions, as our SQL. They are parsed, and never evaluated."""

import re
from typing import Any

from dq_ops.model.values import parse_number
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.great_expectations.expectation import Expectation
from dq_ops.suite.formats.great_expectations.pandas_query import COMPARISONS, query_sql
from dq_ops.suite.formats.great_expectations.values import among_sql, value_sql
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.sql import translated

OWN_PARSERS = ("great_expectations", "great_expectations__experimental__")
OWN_SYNTAX = re.compile(
    r"""col\("(?P<column>[^"]+)"\)\s*(?:
        (?i:\.notnull\(\))
        | (?P<operator>[<>]=?|[=!]=) \s* (?:
            (?P<number>[+-]?\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)
            | (?P<date>date\(\s*)? (?P<quote>["']) \s* (?P<text>[^"']+) (?P=quote) (?(date)\s*\))
        )
    )""",
    re.VERBOSE,
)


def row_condition(given: Expectation) -> str | None:
    condition = given.fixed("row_condition", None)
    parser = given.fixed("condition_parser", None)
    if not condition:
        return None
    if isinstance(condition, str) and parser in OWN_PARSERS:
        condition = _as_object(condition)
    if isinstance(condition, str):
        return _engines_own(condition, parser, given.dialect)
    # Only pandas selects a missing value by `!=`, and before 1.0 it could not run these conditions.
    on_pandas = not given.is_legacy and given.dialect is None
    return _of_object(condition, parser, given.dialect, on_pandas)


def _as_object(text: str) -> dict[str, Any]:
    found = OWN_SYNTAX.fullmatch(text.strip())
    if not found:
        raise NotImportedError('its `row_condition` is not one test, such as col("x") > 1; write it as `where`')
    column = {"name": found["column"]}
    if not found["operator"]:
        return {"type": "nullity", "column": column, "is_null": False}
    value = found["text"] or parse_number(found["number"])
    return {"type": "comparison", "column": column, "operator": found["operator"], "parameter": value}


def _engines_own(text: str, parser: str | None, dialect: str | None) -> str:
    """1.x does not always store whose syntax it is."""
    if parser == "spark" or (parser is None and dialect in ("spark", "databricks")):
        return translated(text, "spark")
    if parser in ("pandas", "python", None):
        return query_sql(text)
    raise NotImportedError(f"its `condition_parser` {parser!r} is not known; write the condition as `where`")


def _of_object(condition: dict[str, Any], parser: str | None, dialect: str | None, on_pandas: bool) -> str:
    kind = condition["type"]
    if kind == "pass_through":
        return _engines_own(condition["pass_through_filter"], parser, dialect)
    if kind in ("and", "or"):
        parts = [_of_object(part, parser, dialect, on_pandas) for part in condition["conditions"]]
        return f" {kind.upper()} ".join(f"({part})" for part in parts) or "()"
    if kind not in ("nullity", "comparison", "column_comparison"):
        raise NotImportedError(f"its `row_condition` is of the unknown type {kind!r}; write it as `where`")

    column = column_sql(condition["column"]["name"])
    if kind == "nullity":
        return f"{column} IS NULL" if condition["is_null"] else f"{column} IS NOT NULL"
    operator = condition["operator"]
    if kind == "column_comparison":
        return f"{column} {COMPARISONS[operator]} {column_sql(condition['other_column']['name'])}"
    return _comparison(column, operator, condition["parameter"], on_pandas)


def _comparison(column: str, operator: str, value: Any, on_pandas: bool) -> str:
    if value is None or isinstance(value, list) != (operator in ("IN", "NOT_IN")):
        raise NotImportedError(f"its `row_condition` has no fitting value for {operator}")
    if operator == "IN":
        return among_sql(column, value)
    if operator == "NOT_IN":
        test = f"NOT {among_sql(column, value)}"
    else:
        test = f"{column} {COMPARISONS[operator]} {value_sql(value)}"
    if on_pandas and operator in ("!=", "NOT_IN"):
        return f"{column} IS NULL OR {test}"
    return test
