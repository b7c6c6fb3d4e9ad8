"""The expectations on which columns there are, and of what types."""

import re
from collections.abc import Iterable

from dq_ops.sql.names import is_wildcard
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.great_expectations.expectation import Expectation, column_exists
from dq_ops.suite.formats.great_expectations.values import Rules

# The names of Python, NumPy, pandas, Spark and SQL, in small letters and without a size, a unit, `Type` or `Dtype`.
FAMILIES = {
    "integer": r"u?int(8|16|32|64|_)?|int[24]|integer|(tiny|small|medium|big|byte)int(eger)?|long|short|byte|integral",
    "float": r"float(4|8|16|32|64|_)?|double([ _]precision)?|real",
    "decimal": r"(big)?(decimal|numeric)|number",
    "boolean": r"bool(ean|_)?",
    "text": (
        r"str(_|ing|ing_types)?|unicode(_|text)?|object_?|o|categor(y|ical)|enum|uuid|n?(var)?char2?|n?clob"
        r"|(n|tiny|medium|long)?text|character( varying)?"
    ),
    "binary": r"bytes_?|(var|large)?binary|bytea|blob",
    "date": r"date",
    "timestamp": r"(small)?datetime(2|64|tz|offset)?|timestamp(_?[nl]?tz| with(out)? time zone)?",
    "array": r"array|list",
    "struct": r"struct|record|dict",
    "map": r"map|dict",
}
NO_VALUE = ("none", "null")


def _refuse_wildcards(names: Iterable[str]) -> None:
    for name in names:
        if is_wildcard(name):
            raise NotImportedError(f"`schema` would take the column {name!r} for a wildcard; write the rule yourself")


def exists(given: Expectation) -> Rules:
    _refuse_wildcards([given.column])
    if given.take("column_index", None) is not None:
        raise NotImportedError("no rule holds a column to a position; use `schema` with `required` and `ordered`")
    return column_exists(given)


def _listed(given: Expectation, key: str, **keys: bool) -> Rules:
    names = given.typed(key, list[str])
    _refuse_wildcards(names)
    return [{"rule": "schema", "name": "columns", "required": names, **keys}]


def ordered_list(given: Expectation) -> Rules:
    return _listed(given, "column_list", exact=True, ordered=True)


def column_set(given: Expectation) -> Rules:
    # A null is not the default here: they take it for false.
    return _listed(given, "column_set", exact=given.flag("exact_match", "exact_match" not in given.arguments))


def _families(name: str) -> list[str]:
    bare = re.sub(r"[(\[<].*", "", name).strip()
    bare = re.sub(r"(?:Dtype|Type)$", "", bare).rpartition(".")[2].lower()
    families = [family for family, spellings in FAMILIES.items() if re.fullmatch(spellings, bare)]
    if not families and bare not in NO_VALUE:
        raise NotImportedError(f"the type {name!r} has no equivalent among those of `schema`")
    return families


def of_type(given: Expectation) -> Rules:
    _refuse_wildcards([given.column])
    given.take("mostly", None)  # a column has one type, so all its values have it or none
    if "type_" in given.arguments:
        name = given.typed("type_", str, None)
        names = None if name is None else [name]
    else:
        names = given.typed("type_list", list[str], None)
    if names is None:
        return column_exists(given)

    families = list(dict.fromkeys(family for name in names for family in _families(name)))
    rules: Rules = [{"rule": "schema", "name": f"type_of_{given.column}", "types": {given.column: families}}]
    # The profilers' list of integer types has DECIMAL for Snowflake's sake, which in a text file would let 1.5 pass.
    if set(families) == {"integer", "decimal"} and "int64" in names:
        rules.append({"rule": "parses_as", "column": given.column, "type": "integer"})
    return rules
