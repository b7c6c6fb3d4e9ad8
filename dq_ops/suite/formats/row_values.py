"""The rules for one of Pydantic's types that holds a single value, from its core schema."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from typing import Any, Self

from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import column_sql, literal_sql
from dq_ops.suite.formats.row_patterns import members, portable

Node = Mapping[str, Any]
Rules = Iterator[dict[str, Any]]
BOUNDS = {"ge": "min", "gt": "gt", "le": "max", "lt": "lt"}
LENGTHS = {"min_length": "min", "max_length": "max"}
WHOLE_NUMBER = r" *[+-]?[0-9]+(\.0+)? *"
TRUTH = "(?i)0|1|t|f|y|n|true|false|yes|no|on|off"
TOO_FINE = "[.][0-9]{18}0*[1-9]|[eE]-0*(19|[2-9][0-9]|[1-9][0-9][0-9])"  # for 18 decimal places
FLOAT_TOLERANCE = 1e-9  # of Pydantic's `multiple_of`


@dataclass(frozen=True)
class Place:
    """Where a value is in the row."""

    field: str
    """As the model names it."""
    path: str = ""
    sql: str = ""
    holder: str | None = None
    """The SQL of the object that it is a field of."""
    may_lack: str | None = None
    """The nearest path at or above it that may be absent."""

    def inside(self, key: str) -> Self:
        if not self.path:
            return replace(self, path=key, sql=column_sql(key))
        return replace(self, path=f"{self.path}.{key}", sql=f"{self.sql}.{column_sql(key)}", holder=self.sql)

    def elements(self) -> Self:
        return replace(self, path=f"{self.path}[*]", sql=f"{self.sql}[*]", holder=None)

    def named(self, what: str) -> dict[str, Any]:
        words = re.findall(r"\w+", self.path)
        return {"name": "_".join([*words, what]), "optional": self.may_lack and [self.may_lack]}

    def rule(self, what: str, kind: str, **keys: Any) -> dict[str, Any]:
        rule = {"rule": kind, "column": self.path, **self.named(what), **keys}
        if self.may_lack == self.path:
            rule["optional"] = True
        return rule

    def expression(self, what: str, sql: str) -> dict[str, Any]:
        return {"rule": "expression", "sql": sql, **self.named(what)}

    def stored_as(self, *families: str) -> dict[str, Any]:
        return {"rule": "schema", "types": {self.path: families}, **self.named("type")}


def lengths(place: Place, node: Node) -> Rules:
    limits = {ours: node[theirs] for theirs, ours in LENGTHS.items() if theirs in node}
    if limits:
        yield place.rule("length", "length", **limits)


def _bounds(place: Place, node: Node) -> Rules:
    """A model may have both `ge` and `gt`, which one rule may not."""
    limits = {ours: node[theirs] for theirs, ours in BOUNDS.items() if theirs in node}
    limits = {
        key: bound for key, bound in limits.items() if (key, bound) not in (("min", -math.inf), ("max", math.inf))
    }
    if {"min", "gt"} <= limits.keys() or {"max", "lt"} <= limits.keys():
        yield from (place.rule(key, "in_range", **{key: bound}) for key, bound in limits.items())
    elif limits:
        yield place.rule("range", "in_range", **limits)


def _integer(place: Place, node: Node) -> Rules:
    if node.get("strict"):
        yield place.stored_as("integer")
    else:  # `parses_as` would refuse the text 7.0
        yield place.rule("is_integer", "matches", pattern=WHOLE_NUMBER)
    yield from _bounds(place, node)
    if "multiple_of" in node:
        yield place.expression("multiple", f"{place.sql} % {literal_sql(node['multiple_of'])} = 0")


def _float(place: Place, node: Node) -> Rules:
    if node.get("strict"):
        yield place.stored_as("number")
    finite = f"NOT isinf({place.sql})" if node.get("allow_inf_nan", True) else None
    yield place.rule("is_number", "parses_as", type="number", where=finite)
    yield from _bounds(place, node)
    if "multiple_of" in node:
        value = f"CAST({place.sql} AS DOUBLE)"
        step = f"CAST({literal_sql(node['multiple_of'])} AS DOUBLE)"
        near = f"abs({value} - round({value} / {step}) * {step}) <= {FLOAT_TOLERANCE}"
        yield place.expression("multiple", f"isinf({value}) OR {near}")


def _decimal(place: Place, node: Node) -> Rules:
    if node.get("strict"):
        yield place.stored_as("decimal")
    finite = f"NOT isinf({place.sql})" if node.get("allow_inf_nan") else None
    yield place.rule("is_number", "parses_as", type="number", where=finite)
    yield from _bounds(place, node)
    # By way of text, since Pydantic takes a float for the decimal that it prints as.
    text = f"CAST({place.sql} AS VARCHAR)"
    exact = f"CAST(if(regexp_matches({text}, '{TOO_FINE}'), NULL, {text}) AS DECIMAL(38, 18))"
    if "multiple_of" in node:
        step = format(Decimal(str(node["multiple_of"])), "f")
        yield place.expression("multiple", f"{exact} % {step} = 0")
    if "max_digits" in node or "decimal_places" in node:
        plain = f"if(regexp_matches({text}, '[1-9].*[eE]'), CAST({exact} AS VARCHAR), {text})"
        pattern = _digits(node.get("max_digits"), node.get("decimal_places"))
        yield place.expression("digits", f"regexp_full_match({plain}, '{pattern}')")


def _digits(most: int | None, places: int | None) -> str:
    """Zeros before the number and at the end of its fraction do not count."""
    if most is None:
        shapes = [("*", places)]
    elif places is None:
        shapes = [(f"{{0,{whole}}}", most - whole) for whole in range(most + 1)]
    else:
        shapes = [(f"{{0,{max(most - places, 0)}}}", min(places, most))]
    options = (rf"[0-9]{whole}(\.[0-9]{{0,{fraction}}}0*)?" for whole, fraction in shapes)
    return f" *[+-]?0*({'|'.join(options)}) *"


def _boolean(place: Place, node: Node) -> Rules:
    if node.get("strict"):
        yield place.stored_as("boolean")
    else:
        yield place.rule("is_boolean", "matches", pattern=TRUTH)


def _text(place: Place, node: Node) -> Rules:
    takes_numbers = node.get("coerce_numbers_to_str") and not node.get("strict")
    yield place.stored_as("text", "number") if takes_numbers else place.stored_as("text")
    pattern = None
    if node.get("pattern"):
        pattern = portable(node["pattern"], node.get("regex_engine", "rust-regex"))
    if not node.get("strip_whitespace"):
        yield from lengths(place, node)
        if pattern:
            yield place.rule("pattern", "matches", pattern=pattern, partial=True)
        return

    spaces = "[" + members(r"\s", "rust-regex") + "]+"
    stripped = f"regexp_replace(regexp_replace({place.sql}, '^{spaces}', '', 'g'), '{spaces}$', '', 'g')"
    limits = [
        f"length({stripped}) {op} {node[key]}" for key, op in zip(LENGTHS, (">=", "<="), strict=True) if key in node
    ]
    if limits:
        yield place.expression("length", " AND ".join(limits))
    if pattern:
        yield place.expression("pattern", f"regexp_matches({stripped}, {literal_sql(pattern)})")


def _bytes(place: Place, node: Node) -> Rules:
    yield place.stored_as("binary") if node.get("strict") else place.stored_as("binary", "text")


def _moment(place: Place, node: Node) -> Rules:
    is_date = node["type"] == "date"
    type = "date" if is_date else "timestamp"
    if node.get("strict"):
        yield place.stored_as(type)
    else:
        yield place.rule(f"is_{type}", "parses_as", type=type)
    yield from _bounds(place, node)
    if "now_op" in node:
        op = "<" if node["now_op"] == "past" else ">"
        yield place.expression(node["now_op"], f"{place.sql} {op} {'current_date' if is_date else 'now()'}")


def _uuid(place: Place, node: Node) -> Rules:
    _refuse_strict(node, "UUID")
    third, fourth = "h{4}", "h{4}"
    if "version" in node:
        third, fourth = f"{node['version']}h{{3}}", "[89abAB]h{3}"
    groups = [group.replace("h", "[0-9a-fA-F]") for group in ("h{8}", "h{4}", third, fourth, "h{12}")]
    dashed = "-".join(groups)
    yield place.rule("is_uuid", "matches", pattern=[f"(urn:uuid:)?{dashed}", "".join(groups), rf"\{{{dashed}\}}"])


def _refuse_strict(node: Node, what: str) -> None:
    if node.get("strict"):
        raise NotImportedError(f"a strict {what} must be a Python object, which no table holds")


def _enum(place: Place, node: Node) -> Rules:
    _refuse_strict(node, "enum")
    values = [member.value for member in node["members"]]
    if node.get("sub_type") in ("int", "float"):  # these read text
        yield place.rule("choice", "in_set", values=values)
    else:
        yield from _literal(place, {"expected": values})


def _literal(place: Place, node: Node) -> Rules:
    values = [value.value if isinstance(value, Enum) else value for value in node["expected"] if value is not None]
    if not values:
        yield place.rule("is_null", "is_null")
        return
    if all(isinstance(value, str) for value in values):
        yield place.stored_as("text")
    elif all(isinstance(value, int | float) for value in values):
        yield place.stored_as("number", "boolean")
    else:
        raise NotImportedError("its choices are not all text or all numbers")
    yield place.rule("choice", "in_set", values=values)


def _none(place: Place, node: Node) -> Rules:
    yield place.rule("is_null", "is_null")


@dataclass(frozen=True)
class ValueType:
    rules: Callable[[Place, Node], Rules]
    keys: tuple[str, ...] = ()
    """Those of the core schema that `rules` answers for."""


NUMERIC = (*BOUNDS, "multiple_of", "allow_inf_nan")
# Pydantic changes the case after it has checked the value.
TEXTUAL = (*LENGTHS, "pattern", "regex_engine", "strip_whitespace", "coerce_numbers_to_str", "to_lower", "to_upper")
VALUE_TYPES = {
    "int": ValueType(_integer, NUMERIC),
    "float": ValueType(_float, NUMERIC),
    "decimal": ValueType(_decimal, (*NUMERIC, "max_digits", "decimal_places")),
    "bool": ValueType(_boolean),
    "str": ValueType(_text, TEXTUAL),
    "bytes": ValueType(_bytes),
    "date": ValueType(_moment, (*BOUNDS, "now_op")),
    "datetime": ValueType(_moment, (*BOUNDS, "now_op")),
    "uuid": ValueType(_uuid, ("version",)),
    "enum": ValueType(_enum, ("cls", "members", "sub_type")),
    "literal": ValueType(_literal, ("expected",)),
    "none": ValueType(_none),
}
