"""What a table promises besides its tests: a contract's columns and constraints, and a source's freshness."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from dq_ops.suite.formats.dbt.arguments import interval
from dq_ops.suite.formats.dbt.checks import Rule, each_group, each_row
from dq_ops.suite.formats.dbt.converting import Converter
from dq_ops.suite.formats.dbt.fragments import ref_name, term
from dq_ops.suite.formats.dbt.jinja import Relation, resolved
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.format import Equivalent
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.sql import written
from dq_ops.suite.formats.type_names import family_of

# Our rules on the constraint's columns.
CONSTRAINTS = {"not_null": ["not_null"], "unique": ["unique"], "primary_key": ["not_null", "unique"]}
PARENT = re.compile(r"(.+?)\s*\(([^()]+)\)\s*", re.DOTALL)  # such as {{ ref('customers') }} (id)
LEVELS = {"error_after": "error", "warn_after": "warn"}
EQUIVALENTS = [
    Equivalent("contract: enforced", "schema", "The columns, and the families of their types."),
    *(Equivalent(f"constraint: {kind}", rules[-1]) for kind, rules in CONSTRAINTS.items()),
    Equivalent("constraint: check", "expression"),
    Equivalent("constraint: foreign_key", "foreign_key"),
    Equivalent("freshness of a source", "query", "Not with `loaded_at_query`, or from the warehouse's metadata."),
]


def contract(converter: Converter, table: str, place: str, columns: Sequence[Mapping[str, Any]]) -> None:
    with converter.drafts.check(table, f"{place} (contract)") as rules:
        rules.append({"rule": "schema", "name": "contract", "required": [c["name"] for c in columns], "exact": True})
        types = {column["name"]: family_of(str(column.get("data_type")), converter.dialect) for column in columns}
        known = {name: type for name, type in types.items() if type}
        if known:
            rules.append({"rule": "schema", "name": "contract_types", "types": known})
        for name in (name for name in types if name not in known):
            converter.drafts.leave_out(table, f"{place} (contract)", f"the type of {name} is of none of our families")


def constraint(converter: Converter, table: str, place: str, given: Mapping[str, Any], column: str | None) -> None:
    with converter.drafts.check(table, f"{place} (constraint)") as rules:
        kind = given["type"]
        if kind == "check":
            rules.extend(each_row(written(converter.arguments(given).tree("expression"))).rules)
            return
        columns = [column] if column else [_column(converter, name) for name in given["columns"]]
        # In SQL, a key with a missing part breaks no constraint.
        whole = " AND ".join(f"{column_sql(name)} IS NOT NULL" for name in columns)
        where = whole if len(columns) > 1 and kind in ("unique", "foreign_key") else None
        if kind == "foreign_key":
            rules.append({"rule": kind, "columns": columns, "where": where, **_parent(converter, given)})
        elif kind in CONSTRAINTS:
            rules.extend({"rule": rule, "columns": columns, "where": where} for rule in CONSTRAINTS[kind])
        else:
            raise NotImportedError(f"no rule of ours stands for a constraint of the type {kind}")


def _column(converter: Converter, given: str) -> str:
    name = term(given, converter.dialect).column
    if name is None:
        raise NotImportedError(f"{given!r} is no column")
    return name


def _parent(converter: Converter, given: Mapping[str, Any]) -> Rule:
    parent = given.get("to")
    columns = given.get("to_columns")
    found = PARENT.fullmatch(given.get("expression") or "")
    if found and not parent:
        parent = found[1]
        columns = found[2].split(",")
    relation = resolved(parent, converter.scope)
    if not isinstance(relation, Relation) or not columns:
        raise NotImportedError("it needs `to`, with a ref() or a source(), and `to_columns`")
    return {"ref": ref_name(relation), "ref_columns": [_column(converter, name) for name in columns]}


def freshness(converter: Converter, table: str, place: str, given: Mapping[str, Any]) -> None:
    """`given` has `freshness` and `loaded_at_field`. dbt takes a table with no value for very old."""
    settings = given.get("freshness") or {}
    limits = {key: settings[key] for key in LEVELS if (settings.get(key) or {}).get("count") is not None}
    if not limits:
        return
    with converter.drafts.check(table, f"{place} (freshness)") as rules:
        if given.get("loaded_at_query") or not given.get("loaded_at_field"):
            raise NotImportedError("it has no `loaded_at_field`; write a `freshness` rule on a column")
        newest = f"max({converter.arguments(given).column('loaded_at_field').sql})"
        where = converter.arguments(settings).condition("filter")
        for key, limit in limits.items():
            age = converter.arguments({"count": limit["count"], "datepart": limit["period"]})
            stale = f"coalesce({newest} < now() - {interval(age.number('count'), age.date_part())}, TRUE)"
            [rule] = each_group([], stale, fails_empty=True).rules
            keys = {"name": f"freshness_{LEVELS[key]}", "severity": LEVELS[key], "dimension": "timeliness"}
            rules.append({**rule, **keys, "where": where})
