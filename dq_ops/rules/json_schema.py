"""A subset of JSON Schema, compiled to expressions."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from dq_ops.model.errors import did_you_mean
from dq_ops.model.patterns import check_pattern
from dq_ops.model.values import as_number, as_scalar
from dq_ops.rules.base import register
from dq_ops.rules.row import RowRule
from dq_ops.sql import parsing
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, any_of, lit
from dq_ops.sql.operators import compare
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.types import BOOLEAN, DOUBLE, JSON, TEXT, Type

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
NOTES = ("$schema", "$id", "$comment", "title", "description", "default", "examples")
LIMITS: dict[str, tuple[str, Comparison]] = {
    "minimum": ("number", ">="),
    "maximum": ("number", "<="),
    "exclusiveMinimum": ("number", ">"),
    "exclusiveMaximum": ("number", "<"),
    "minLength": ("string", ">="),
    "maxLength": ("string", "<="),
    "minItems": ("array", ">="),
    "maxItems": ("array", "<="),
}
KEYWORDS = (
    *LIMITS, "type", "enum", "const", "pattern", "required", "properties", "additionalProperties", "items",
    "allOf", "anyOf", "not",
)  # fmt: skip


class _Node:
    """A JSON value. `depth` counts the arrays around it, each of which needs a variable of its own."""

    def __init__(self, json: Expr, depth: int = 0) -> None:
        self.json, self.depth = json, depth
        self.kind = Expr("json_kind", TEXT, json).shared()
        self.text = Expr("json_text", TEXT, json).shared()
        self.number = parsing.read_number(self.text, DOUBLE)
        self.items = Expr("json_items", Type("array", item=JSON), json)

    def field(self, name: str) -> "_Node":
        return _Node(Expr("json_field", JSON, self.json, name).shared(), self.depth)

    def is_a(self, type: str) -> Expr:
        if type not in TYPES:
            raise ValueError(f"unknown type {type!r}{did_you_mean(type, TYPES)}")
        return self.kind.eq("number") & (self.number % 1).eq(0) if type == "integer" else self.kind.eq(type)

    def equals(self, given: object) -> Expr:
        if (value := as_scalar(given)) is None:
            return self.is_a("null")
        if isinstance(value, bool):
            return self.is_a("boolean") & self.text.eq(str(value).lower())
        if isinstance(value, str):
            return self.is_a("string") & self.text.eq(value)
        return self.is_a("number") & self.number.eq(value)

    def valid(self, schema: object) -> Expr:
        if isinstance(schema, bool):
            return lit(schema)
        if not isinstance(schema, dict):
            raise ValueError("a schema is a mapping, true or false")
        tests = (
            (kind, test.is_true()) for key in schema if key not in NOTES for kind, test in self._tests(key, schema)
        )
        return all_of(test if kind is None else ~self.is_a(kind).is_true() | test for kind, test in tests)

    def _tests(self, keyword: str, schema: dict[str, Any]) -> Iterator[tuple[str | None, Expr]]:
        """Each test, with the type of value that it applies to."""
        match keyword, schema[keyword]:
            case "type", str() | list() as types:
                yield None, any_of(map(self.is_a, [types] if isinstance(types, str) else types))
            case "enum", list() as members:
                yield None, any_of(map(self.equals, members))
            case "const", value:
                yield None, self.equals(value)
            case _, bound if keyword in LIMITS:
                kind, op = LIMITS[keyword]
                size = {"number": self.number, "string": self.text.length(), "array": self.items.length()}[kind]
                yield kind, compare(size, op, lit(as_number(bound)))
            case "pattern", str() as pattern:
                yield "string", self.text.matches(check_pattern(pattern), whole=False)
            case "required", list() as names:
                yield "object", all_of(self.field(str(name)).kind.is_present() for name in names)
            case "properties", dict() as properties:
                for name, inner in properties.items():
                    member = self.field(str(name))
                    yield "object", member.kind.is_null() | member.valid(inner)
            case "additionalProperties", bool() as allowed:
                key = Expr("variable", TEXT, detail=self.depth)
                keys = Expr("json_keys", Type("array", item=TEXT), self.json)
                known = any_of(key.eq(str(name)) for name in schema.get("properties", {}))
                yield "object", lit(allowed) | Expr("every", BOOLEAN, keys, key, known)
            case "items", inner:
                item = Expr("variable", JSON, detail=self.depth)
                yield "array", Expr("every", BOOLEAN, self.items, item, _Node(item, self.depth + 1).valid(inner))
            case "allOf" | "anyOf", list() as options:
                yield None, (all_of if keyword == "allOf" else any_of)(map(self.valid, options))
            case "not", inner:
                yield None, ~self.valid(inner)
            case _ if keyword in KEYWORDS:
                raise ValueError(f"this form of `{keyword}` is not supported")
            case _:
                raise ValueError(f"the keyword `{keyword}` is not supported; these are: {', '.join(KEYWORDS)}")


def _supported(schema: dict[str, Any]) -> dict[str, Any]:
    _Node(Expr("variable", JSON, detail=-1)).valid(schema)
    return schema


@register("json_schema")
class JsonSchema(RowRule):
    """The value is JSON that fits a schema. A struct, map or array is judged as JSON, less its missing fields.

    The keywords are `type`, `enum`, `const`, `minimum`, `maximum`, `exclusiveMinimum`, `exclusiveMaximum`, `minLength`,
    `maxLength`, `pattern`, `items`, `minItems`, `maxItems`, `properties`, `required`, `additionalProperties` (true or
    false), `allOf`, `anyOf` and `not`. Any other is refused.

    Example: {rule: json_schema, column: extra, schema: {type: object, required: [gift]}}
    """

    definition: Annotated[dict[str, Any], AfterValidator(_supported)] = Field(alias="schema", min_length=1)
    """The JSON Schema."""

    def good(self, column: Column) -> Expr:
        text = column.text
        if column.type.nested:  # an absent field and a null one are stored alike, and Spark writes neither
            text = parsing.without_null_fields(text)
        is_json = parsing.is_json(text)
        return is_json & _Node(Expr("json_parse", JSON, text.only(is_json)).shared()).valid(self.definition)

    def requirement(self) -> str:
        return "JSON that fits the schema"
