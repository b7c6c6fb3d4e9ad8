"""Trino's SQL, which means the same in any session time zone."""

from decimal import Decimal
from typing import Any, ClassVar

from dq_ops.backends.table_names import identifier
from dq_ops.backends.trino import spelling, times, zones
from dq_ops.backends.trino.errors import TOO_LARGE
from dq_ops.backends.trino.json_text import to_json
from dq_ops.backends.trino.spelling import once
from dq_ops.model.patterns import Syntax
from dq_ops.sql.dialect import Dialect, Methods, Templates
from dq_ops.sql.expr import Expr
from dq_ops.sql.types import FLOAT32, Type

SORTED = "array_sort(array_agg(CAST({0} AS DOUBLE)) FILTER (WHERE {0} IS NOT NULL))"
PLACE = "(CAST({1} AS DOUBLE) * (cardinality(sorted) - 1))"
BELOW = f"sorted[CAST(floor({PLACE}) AS BIGINT) + 1]"
ABOVE = f"sorted[CAST(ceil({PLACE}) AS BIGINT) + 1]"
BETWEEN = f"{BELOW} * (ceil({PLACE}) - {PLACE}) + {ABOVE} * ({PLACE} - floor({PLACE}))"
MEMBERS = "TRY_CAST({0} AS MAP(VARCHAR, JSON))"
# Trino would read a number beyond every double as the string "Infinity". A string is matched only to pass over it.
ONLY_FINITE = (
    r"""regexp_replace({0}, '("(?:[^"\\]|\\.)*")|([0-9.]+[eE][+]?[0-9]+)', found -> COALESCE(found[1], """
    f"IF(is_finite(CAST(found[2] AS DOUBLE)), found[2], fail('{TOO_LARGE}'))))"
)

# These name an operand more than once, and are filled in by `once`.
REPEATING: Templates = {
    "nan_to_null": "IF(NOT is_nan({0}), {0})",
    "greatest": "COALESCE(greatest({0}, {1}), {0}, {1})",
    "least": "COALESCE(least({0}, {1}), {0}, {1})",
    "json_parse": f"json_parse(IF(regexp_like({{0}}, '[eE][+]?[0-9][0-9][0-9]'), {ONLY_FINITE}, {{0}}))",
}


class Joni(Syntax):
    """Trino's default library of patterns, which has no escape for a code point beyond U+FFFF."""

    def character(self, code: int) -> str:
        return chr(code) if code > 127 or chr(code).isalnum() else rf"\x{code:02x}"


class Trino(Dialect):
    name = "trino"
    most_columns = 600
    patterns = Joni()
    # Each item is wrapped, since UNNEST would spread a struct over several columns.
    unnest_join = "CROSS JOIN UNNEST(transform({0}, item -> ROW(item))) AS unnested(item)"
    type_names: ClassVar = {
        "text": "VARCHAR",
        "float": "DOUBLE",
        "binary": "VARBINARY",
        "json": "JSON",
        "array": "ARRAY({})",
    }
    lacks = frozenset(["hash", "store_date", "store_instant"])  # rows that are published are checked in process
    templates: ClassVar[Templates] = {
        "read_integer": "CAST({0} AS {type})",
        "read_date": times.days("{0}"),
        "read_time": times.time_of_day("{0}"),
        "read_duration": "(to_milliseconds({0}) * 1000)",
        "micros": times.micros("{0}"),
        "read_nanos": times.micros_with_nanos("{0}"),
        "read_instant": times.micros(times.in_utc("{0}", 6)),
        "parse_date": times.days("CAST(trim({0}) AS DATE)"),
        "trim": "ltrim(rtrim({0}, {1}), {1})",
        "left_pad": "lpad({0}, greatest({1}, 0), {2})",
        "right_pad": "rpad({0}, greatest({1}, 0), {2})",
        "position": "strpos({0}, {1})",
        "ends_with": "starts_with(reverse(CAST({0} AS VARCHAR)), reverse(CAST({1} AS VARCHAR)))",
        "matches": "regexp_like({0}, {1})",
        "regex_replace": "regexp_replace({0}, {1}, {2})",
        "regex_extract": "regexp_extract({0}, {1}, {2})",
        "md5": "lower(to_hex(md5({0})))",
        "explode": "unnested.item",
        "compact": "filter({0}, item -> item IS NOT NULL)",
        "size": "cardinality({0})",
        "item": "element_at({0}, NULLIF(CAST({1} AS BIGINT), 0))",
        "map_get": "element_at({0}, {1})",
        "map_values": "map_values({0})",
        "sorted_keys": "array_sort(map_keys({0}))",
        "transform": "transform({0}, {1} -> {2})",
        "every": "all_match({0}, {1} -> COALESCE({2}, TRUE))",
        "json_kind": "CASE translate(substr(json_format({0}), 1, 1), 'f-123456789', 't0000000000') "
        "WHEN '{{' THEN 'object' WHEN '[' THEN 'array' WHEN '\"' THEN 'string' WHEN 't' THEN 'boolean' "
        "WHEN 'n' THEN 'null' WHEN '0' THEN 'number' END",
        "json_field": f"element_at({MEMBERS}, {{1}})",
        "json_text": "json_extract_scalar({0}, '$')",
        "json_items": "TRY_CAST({0} AS ARRAY(JSON))",
        "json_keys": f"map_keys({MEMBERS})",
        "draw": "random()",
        "exact_sum": "sum(CAST({0} AS {type}))",
        "corr": "(covar_pop({0}, {1}) / NULLIF(stddev_pop({0}), 0) / NULLIF(stddev_pop({1}), 0))",
        "quantile": f"transform(ARRAY[{SORTED}], sorted -> IF({BELOW} = {ABOVE}, {BELOW}, {BETWEEN}))[1]",
        # Its approx_percentile raises on infinity.
        "approx_quantile": "value_at_quantile(qdigest_agg(CAST({0} AS DOUBLE), 1, 1e-3), CAST({1} AS DOUBLE))",
        "approx_distinct": "approx_distinct({0}, 0.01)",
    }

    def methods(self) -> Methods:
        return {
            **super().methods(),
            **dict.fromkeys(REPEATING, lambda expr, *args: once(REPEATING[expr.op], *args)),
            "read_float": self._read_float,
            "cast": self._cast,
            "parse": self._parse,
            "widen": self._as_decimal,
            "round": self._round,
            "replace": self._replace,
            "md5": self._md5,
            "split_part": self._split_part,
            "float_text": lambda _, value: spelling.without_exponent(value),
            "floor_divide": lambda _, count, unit: times.floor_divide(count, unit),
            "parse_wall_clock": lambda _, text: times.parse_wall_clock(text),
            "parse_instant": lambda _, text: times.parse_instant(text),
            "to_instant": lambda expr, wall, _: zones.to_instant(wall, expr.args[1].detail),
            "to_wall_clock": lambda expr, instant, _: zones.to_wall_clock(instant, expr.args[1].detail),
            "extract": lambda expr, wall: f"extract({expr.detail} FROM {times.calendar(wall)})",
            "truncate": lambda expr, wall: times.truncate(wall, expr.detail),
            "add_months": lambda _, wall, months: times.add_months(wall, months),
            "date_text": lambda _, wall: f"split_part({self._timestamp_text(wall)}, ' ', 1)",
            "timestamp_text": lambda _, wall: self._timestamp_text(wall),
            "array": lambda _, *items: spelling.array(items),
            "field": lambda expr, value: f"({value}).{identifier(expr.detail)}",
            "to_json": lambda expr, value: to_json(value, expr.args[0].type, sort_fields=False),
            "sorted_json": lambda expr, value: to_json(value, expr.args[0].type, sort_fields=True),
        }

    def string(self, text: str) -> str:
        return spelling.string(text)

    def literal(self, value: Any, type: Type) -> str:
        if isinstance(value, float) and value == 0:
            value = 0.0  # and not -0.0, as in `_read_float`
        if isinstance(value, bool) or not isinstance(value, int | Decimal):
            return super().literal(value, type)
        # A bare integer would have 32 bits, and overflow in arithmetic.
        is_bigint = isinstance(value, int) and abs(value) < 2**63
        return f"BIGINT '{value}'" if is_bigint else f"DECIMAL '{Decimal(value):f}'"

    def same_key(self, ours: str, theirs: str) -> str:
        # IS NOT DISTINCT FROM would compare each row with every other.
        return " = ".join(f"filter(ARRAY[{key}], item -> item IS NOT NULL)" for key in (ours, theirs))

    def _read_float(self, expr: Expr, value: str) -> str:
        # Its IN compares REALs by their bits, so -0.0 is made 0.0.
        read = f"{value} + 0" if expr.type == FLOAT32 else value
        return f"IF(NOT is_nan({value}), {read})"

    def _cast(self, expr: Expr, value: str) -> str:
        if expr.type.kind == "text" and expr.args[0].type.kind == "float":
            return spelling.shortest_digits(value, self.type_name(expr.args[0].type))
        return self.fill("cast", expr, value)

    def _parse(self, expr: Expr, text: str) -> str:
        number = f"trim({text})"
        if expr.type.kind == "integer":  # it may end in a point
            number = f"rtrim({number}, '.')"
        return self.fill("parse", expr, number)

    def _as_decimal(self, expr: Expr, value: str) -> str:
        return f"CAST({value} AS DECIMAL({expr.type.digits}, {expr.type.scale}))"

    def _round(self, expr: Expr, value: str, places: str = "") -> str:
        """Its own round keeps a decimal's scale, which shows in the text."""
        return self._as_decimal(expr, value) if places else f"round({value})"

    def _replace(self, expr: Expr, text: str, old: str, new: str) -> str:
        if expr.args[1].is_literal and expr.args[1].detail:
            return self.fill("replace", expr, text, old, new)
        # It finds the empty text between all characters.
        return once("replace({0}, {1}, IF({1} = '', substr({2}, 1, 0), {2}))", text, old, new)

    def _md5(self, expr: Expr, value: str) -> str:
        return self.fill("md5", expr, value if expr.args[0].type.kind == "binary" else f"to_utf8({value})")

    def _split_part(self, expr: Expr, text: str, separator: str, number: str) -> str:
        """Its own counts only from the start, and gives NULL past the end."""
        place = expr.args[2]
        piece = "element_at(split({0}, {1}), CAST({2} AS BIGINT))"
        if place.is_literal and (place.detail or 0) > 0:
            piece = "split_part({0}, {1}, {2})"
        complete = "{0} IS NOT NULL AND {1} IS NOT NULL AND {2} IS NOT NULL"
        return once(f"IF({complete}, COALESCE({piece}, ''))", text, separator, number)

    def _read_timestamp(self, expr: Expr, value: str) -> str:
        if expr.type.scale and expr.type.zoned:
            value = times.in_utc(value, 9)
        return super()._read_timestamp(expr, value)

    def _timestamp_text(self, wall: str) -> str:
        return f"ltrim(CAST({times.calendar(wall)} AS VARCHAR), '+')"  # it gives the year 10000 a sign
