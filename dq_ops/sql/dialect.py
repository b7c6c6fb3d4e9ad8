"""What the engines spell alike. A template gets the operands as {0}, {1}..., and `type` and `detail` by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar

from dq_ops.model.errors import RuleError
from dq_ops.model.patterns import Syntax, translate
from dq_ops.sql.expr import Expr
from dq_ops.sql.primitives import PRIMITIVES, Op, Primitive
from dq_ops.sql.types import FLOAT32, INTEGER, Type

Templates = dict[Primitive, str]
Methods = dict[Primitive, Callable[..., str]]

INFIX: dict[Op, str] = {"and": " AND ", "or": " OR ", "concat": " || ", "add_all": " + "}
OPERATORS: tuple[Primitive, ...] = ("=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%")
READ_AS_STORED: tuple[Primitive, ...] = (
    "read_integer", "read_decimal", "read_boolean", "read_binary", "read_array", "read_struct", "read_map",
)  # fmt: skip
CALLED_BY_NAME: tuple[Primitive, ...] = (
    "abs", "coalesce", "exp", "floor", "greatest", "least", "length", "ln", "log10", "lower", "ltrim", "md5",
    "power", "replace", "round", "rtrim", "sqrt", "upper",
    "corr", "max", "min", "var_pop", "var_samp", "lag", "row_number",
)  # fmt: skip
COMMON: Templates = {
    **{op: f"({{0}} {op} {{1}})" for op in OPERATORS},
    **{op: f"{op}({{all}})" for op in CALLED_BY_NAME},
    **dict.fromkeys(READ_AS_STORED, "{0}"),
    "exact+": "({0} + {1})",
    "exact-": "({0} - {1})",
    "exact*": "({0} * {1})",
    "exact%": "({0} % {1})",
    "same": "{0}",
    "shared": "{0}",
    "fence": "{0}",
    "not": "(NOT {0})",
    "is_null": "({0} IS NULL)",
    "is_true": "COALESCE({0}, FALSE)",
    "cast": "CAST({0} AS {type})",
    "parse": "CAST({0} AS {type})",
    "float%": "({0} % {1})",
    "float_floor": "floor({0})",
    "read_text": "CAST({0} AS {type})",
    "read_other": "CAST({0} AS {type})",
    "read_float": "CASE WHEN NOT isnan({0}) THEN {0} END",
    "nan_to_null": "NULLIF({0}, CAST('NaN' AS {type}))",
    "substring": "substr({0}, CAST({1} AS INTEGER), CAST({2} AS INTEGER))",
    "split_part": "split_part({0}, {1}, CAST({2} AS INTEGER))",
    "left_pad": "lpad({0}, {1}, {2})",
    "right_pad": "rpad({0}, {1}, {2})",
    "position": "position({1} IN {0})",
    "first_present": "first_value({0}) IGNORE NULLS {1}",
    "last_present": "last_value({0}) IGNORE NULLS {1}",
    "variable": "x{detail}",
    "explode": "unnest({0})",
    "array": "ARRAY[{all}]",
    "count_rows": "count(*)",
    "count_if": "count(CASE WHEN {0} THEN 1 END)",
    "count_distinct": "count(DISTINCT {0})",
    "sum_counts": "CAST(COALESCE(sum({0}), 0) AS BIGINT)",
    "exact_sum": "sum({0})",
    "float_sum": "sum({0})",
    "all": "bool_and({0})",
    "any": "bool_or({0})",
}


def unless_infinite(finite: str, far: int) -> str:
    infinite = f"WHEN {{0}} > 'epoch' THEN {far} WHEN {{0}} < 'epoch' THEN -{far}"
    return f"CASE WHEN isfinite({{0}}) THEN {finite} {infinite} END"


class Dialect(ABC):
    name: ClassVar[str]
    templates: ClassVar[Templates]
    """They add to the common ones, or replace them."""
    lacks: ClassVar[frozenset[Primitive]] = frozenset()
    """A rule that needs one of these ends in an error that says so."""
    type_names: ClassVar[dict[str, str]]
    patterns: ClassVar[Syntax] = Syntax()
    most_columns: ClassVar[int] = 10**6
    """How many values one SELECT may have."""
    computed_once: ClassVar[str] = ""
    """Ends a subquery whose values the engine would otherwise compute again for each use."""
    unnest_join: ClassVar[str] = ""
    """For an engine that unnests only in FROM: what follows the rows `t`, to give one for each item of the array {0}.

    The template `explode` is then the item, in terms of that join.
    """

    @abstractmethod
    def string(self, text: str) -> str: ...

    def type_name(self, type: Type) -> str:
        if type.kind == "decimal" or (type.kind == "integer" and type.digits > INTEGER.digits):
            return f"DECIMAL({type.digits}, {type.scale})"
        if type.kind in ("timestamp", "duration") and type.scale:
            return f"DECIMAL(22, {type.scale})"
        if type.kind == "array" and type.item:
            return self.type_names["array"].format(self.type_name(type.item))
        common = {"boolean": "BOOLEAN", "null": self.type_names["text"]}
        return "REAL" if type == FLOAT32 else (common | self.type_names).get(type.kind, "BIGINT")

    def literal(self, value: Any, type: Type) -> str:
        match value:
            case None:
                return "NULL" if type.nested and type.kind != "array" else f"CAST(NULL AS {self.type_name(type)})"
            case bool():
                return str(value).upper()
            case str():
                return self.string(value)
            case float():
                return f"CAST('{repr(value).replace('inf', 'Infinity')}' AS {self.type_name(type)})"
        digits = f"{Decimal(value):f}"
        return f"({digits})" if value < 0 else digits

    def methods(self) -> Methods:
        """What no template can spell. Each method gets the expression, and then the SQL of each operand."""
        return {
            "and": self._infix,
            "or": self._infix,
            "concat": self._infix,
            "add_all": self._infix,
            "literal": self._literal,
            "pattern": self._pattern,
            "sql": self._sql,
            "case": self._case,
            "in": self._in,
            "read_timestamp": self._read_timestamp,
            "sorted_json": self._sorted_json,
            "window": self._window,
        }

    @cached_property
    def _methods(self) -> dict[Op, Callable[..., str]]:
        return {op: method for op, method in self.methods().items() if op not in self.lacks}

    @cached_property
    def _templates(self) -> dict[Op, str]:
        return {op: template for op, template in (COMMON | self.templates).items() if op not in self.lacks}

    def forgotten(self) -> set[Primitive]:
        """The primitives that it neither spells nor lists under `lacks`."""
        return set(PRIMITIVES.difference(self._methods, self._templates, self.lacks))

    def spell(self, expr: Expr, args: Sequence[str]) -> str:
        if expr.op in self._methods:
            return self._methods[expr.op](expr, *args)
        return self.fill(expr.op, expr, *args)

    def fill(self, op: Op, expr: Expr, *args: str) -> str:
        template = self._templates.get(op)
        if template is None:
            raise RuleError(f"{op.replace('_', ' ')} is not available on {self.name}")
        return template.format(*args, all=", ".join(args), type=self.type_name(expr.type), detail=expr.detail)

    def _infix(self, expr: Expr, *args: str) -> str:
        return f"({INFIX[expr.op].join(args)})"

    def _literal(self, expr: Expr) -> str:
        return self.literal(expr.detail, expr.type)

    def _pattern(self, expr: Expr) -> str:
        return self.string(translate(expr.detail[0], self.patterns, expr.detail[1]))

    def _sql(self, expr: Expr, *args: str) -> str:
        return str(expr.detail.format(*args))

    def _case(self, expr: Expr, *args: str) -> str:
        branches = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(args[::2], args[1::2], strict=False))
        ends_in_null = expr.args[-1].is_literal and expr.args[-1].detail is None
        if ends_in_null:
            return f"CASE {branches} END"
        return f"CASE {branches} ELSE {args[-1]} END"

    def _in(self, expr: Expr, value: str) -> str:
        return f"({value} IN ({', '.join(self.literal(member, expr.args[0].type) for member in expr.detail)}))"

    def _read_timestamp(self, expr: Expr, value: str) -> str:
        if expr.type.scale:
            return self.fill("read_nanos", expr, value)
        return self.fill("read_instant" if expr.type.zoned else "micros", expr, value)

    def _sorted_json(self, expr: Expr, value: str) -> str:
        return self.fill("to_json", expr, self._with_sorted_keys(expr, value, expr.args[0].type, 0))

    def _with_sorted_keys(self, expr: Expr, value: str, type: Type, depth: int) -> str:
        """The same value, with the fields of each struct and the keys of each map in order."""
        if not type.has_keys:
            return value
        if type.item is None:
            fields = {}
            for name, inner in sorted(type.fields, key=lambda field: field[0]):
                member = self.spell(Expr("field", inner, detail=name), [value])
                fields[name] = self._with_sorted_keys(expr, member, inner, depth)
            return f"CASE WHEN {value} IS NOT NULL THEN {self.struct(fields)} END"
        variable = f"k{depth}"
        if type.kind == "array":
            item = self._with_sorted_keys(expr, variable, type.item, depth + 1)
            return self.fill("transform", expr, value, variable, item)
        item = self._with_sorted_keys(expr, self.fill("map_get", expr, value, variable), type.item, depth + 1)
        keys = self.fill("sorted_keys", expr, value)
        entries = self.fill("transform", expr, keys, variable, self.struct({"key": variable, "value": item}))
        return f"map_from_entries({entries})"

    def struct(self, fields: Mapping[str, str]) -> str:
        raise RuleError(f"structs are not available on {self.name}")

    def _window(self, expr: Expr, function: str, *keys: str) -> str:
        width, descending, frame = expr.detail
        order = [
            f"{key} {'DESC' if down else 'ASC'} NULLS LAST" for key, down in zip(keys[width:], descending, strict=True)
        ]
        clauses = {"PARTITION BY": ", ".join(keys[:width]), "ORDER BY": ", ".join(order)}
        return f"{function} OVER ({''.join(f'{word} {items} ' for word, items in clauses.items() if items)}{frame})"

    def exploded(self, rows: str, element: Expr, array: str, label: str) -> str:
        """A SELECT of the rows `t`, each once for each item of its array, with the item under this label."""
        item = self.fill("explode", element, array)
        source = f"{rows} {self.unnest_join.format(array)}" if self.unnest_join else rows
        return f"SELECT t.*, {item} AS {label} FROM {source}"

    def mostly_unique(self, rows: str, keys: str) -> str:
        """Rows made ready to be grouped by columns in which few values repeat."""
        return rows

    def same_key(self, ours: str, theirs: str) -> str:
        """Equality under which missing equals missing, in a form that the engine can hash."""
        return f"{ours} IS NOT DISTINCT FROM {theirs}"
