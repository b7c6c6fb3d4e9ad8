"""Custom entries for Soda and Great Expectations, which go to the readers of those tools' own files."""

import re
from collections.abc import Mapping
from typing import Any

from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.format import Format
from dq_ops.suite.formats.odcs.queries import dialects_of
from dq_ops.suite.formats.odcs.scope import Given, Scope

SODA_OPERATORS = {
    "must_be": "=",
    "must_not_be": "!=",
    "must_be_greater_than": ">",
    "must_be_greater_than_or_equal": ">=",
    "must_be_less_than": "<",
    "must_be_less_than_or_equal": "<=",
}


def _read_by(format: Format, scope: Scope, data: Mapping[str, Any]) -> list[Given]:
    """All of the entry comes over, or none."""
    dialects = dialects_of(scope)
    drafts = Drafts(dialects[0] if len(dialects) == 1 else None)
    file = scope.table.file
    format.read([ForeignFile(file.path, file.name, data)], drafts)
    if drafts.left_out:
        raise NotImportedError(drafts.left_out[0].why)
    if len(drafts.tables) != 1:
        raise NotImportedError("its `implementation` must check this table, and no other")
    [draft] = drafts.tables.values()
    if draft.keys.keys() - {"params"}:
        raise NotImportedError("its `implementation` needs settings for the whole table")
    for name, value in draft.keys.get("params", {}).items():
        if scope.keys.setdefault("params", {}).setdefault(name, value) != value:
            raise NotImportedError(f"another entry gives the param {name!r} another value")
    return [rule.model_dump(exclude_defaults=True, warnings=False) for rule in draft.rules]


def _sodacl_line(given: Mapping[str, Any], column: str | None) -> str:
    """From the form in the standard's own example, with `type`, `columns` and a `must_be` key."""
    limits = [key for key in given if key not in ("type", "column", "columns")]
    if len(limits) != 1 or limits[0] not in SODA_OPERATORS:
        raise NotImportedError("write its `implementation` as SodaCL")
    columns = given.get("columns") or list(filter(None, [given.get("column", column)]))
    metric = f"{given['type']}({', '.join(columns)})" if columns else given["type"]
    return f"{metric} {SODA_OPERATORS[limits[0]]} {given[limits[0]]}"


def soda_rules(scope: Scope, given: Any, column: str | None) -> list[Given]:
    from dq_ops.suite.formats.soda.sodacl import SodaCl

    table = scope.table
    if isinstance(given, Mapping) and "type" in given:
        given = _sodacl_line(given, column)
    if isinstance(given, Mapping) and len(given) == 1:
        [(header, checks)] = given.items()
        if header in ("checks", f"checks for {table.name}", f"checks for {table.physical_name}"):
            given = checks
    checks = given if isinstance(given, list) else [given]
    return _read_by(SodaCl(), scope, {f'checks for "{table.physical_name}"': checks})


def great_expectations_rules(scope: Scope, given: Any, column: str | None) -> list[Given]:
    from dq_ops.suite.formats.great_expectations import GreatExpectations

    # The standard's own example writes the arguments in camel case.
    kwargs = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in given.get("kwargs", {}).items()}
    type = str(given.get("type") or given.get("expectation_type"))
    if column and type.startswith("expect_column_") and not type.startswith("expect_column_pair"):
        kwargs.setdefault("column", column)
    suite = {"name": scope.table.name, "expectations": [{**given, "kwargs": kwargs}]}
    return _read_by(GreatExpectations(), scope, suite)
