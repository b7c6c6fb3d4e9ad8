from datetime import datetime
from typing import ClassVar

from dq_ops.model.errors import RuleError
from dq_ops.model.patterns import Syntax
from dq_ops.sql.dialect import Dialect, Methods, Templates, unless_infinite
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.types import DAY, FAR_AWAY, INTEGER, Type


def _micros(moment: str) -> str:
    return f"CAST(extract(epoch FROM {moment}) * 1000000 AS BIGINT)"


# An interval is multiplied in floating point, so whole days are added apart.
WALL = (
    f"(DATE '1970-01-01' + CAST(CAST({{0}} AS BIGINT) / {DAY} AS INTEGER)"
    f" + CAST({{0}} AS BIGINT) % {DAY} * INTERVAL '1 microsecond')"
)
# What ISO 8601 and the other engines call the year 0 is 1 BC here, or -1.
YEAR = f"(CAST(extract(year FROM {WALL}) AS BIGINT) + CAST({{0}} < {lit(datetime.min).detail} AS INTEGER))"
YEAR_TEXT = f"to_char({YEAR}, 'FM990000')"
PRESENT = "(array_agg({0}) FILTER (WHERE {0} IS NOT NULL) {1})"  # there is no IGNORE NULLS


def _binary_parts(double: str) -> tuple[str, str]:
    """A finite double's size is the first of these integers, times two to the power of the second."""
    bits = f"CAST(CAST('x' || encode(float8send(abs({double})), 'hex') AS BIT(64)) AS BIGINT)"
    biased = f"greatest({bits} >> 52, 1)"
    return f"({bits} - (({biased} - 1) << 52))", f"({biased} - 1075)"


def _remainder() -> str:
    """There is no % for doubles, and a cast to numeric rounds. So it is worked out on their bits, as IEEE 754 says."""
    x, x_power = _binary_parts("{0}")
    y, y_power = _binary_parts("{1}")
    whole = f"mod({x} * power(CAST(2 AS NUMERIC), {x_power} - {y_power}), {y})"
    size = f"CAST({whole} AS DOUBLE PRECISION) * power(CAST(2 AS DOUBLE PRECISION), {y_power})"
    return (
        "CASE WHEN {1} = 1 THEN {0} - trunc({0}) WHEN abs({0}) < abs({1}) THEN {0} "
        f"WHEN abs({{0}}) < 'Infinity' THEN sign({{0}}) * {size} END"
    )


class PostgreSql(Dialect):
    name = "postgresql"
    most_columns = 600  # of 1,664, which intermediate values count against too
    computed_once = " OFFSET '0'"  # a bare 0 needs a cast, which would rule out parallel workers
    patterns = Syntax(code_point=r"\U{:08x}", end=r"\Z")
    type_names: ClassVar = {
        "text": "TEXT",
        "float": "DOUBLE PRECISION",
        "binary": "BYTEA",
        "json": "JSONB",
        "array": "{}[]",
    }
    lacks = frozenset(["field", "hash", "map_get", "map_values", "read_nanos", "sorted_keys", "transform"])
    templates: ClassVar[Templates] = {
        "count_if": "count(*) FILTER (WHERE {0})",
        "widen": "CAST({0} AS NUMERIC)",
        "float%": _remainder(),
        "read_integer": "CAST({0} AS {type})",
        "read_decimal": "NULLIF(CAST({0} AS NUMERIC), 'NaN')",
        "read_other": '(CASE WHEN num_nonnulls({0}) = 1 THEN concat({0}) END COLLATE "C")',  # as psql prints it
        "read_float": "NULLIF({0}, 'NaN')",
        "read_text": '(CAST({0} AS TEXT) COLLATE "C")',
        "micros": unless_infinite(_micros("{0}"), FAR_AWAY),
        "read_instant": unless_infinite(_micros("{0}"), FAR_AWAY),
        "read_date": unless_infinite("CAST({0} - DATE '1970-01-01' AS BIGINT)", FAR_AWAY // DAY),
        "read_time": _micros("{0}"),
        "read_duration": _micros("{0}"),
        "parse_date": "CAST(CAST({0} AS DATE) - DATE '1970-01-01' AS BIGINT)",
        "parse_wall_clock": _micros("CAST({0} AS TIMESTAMP)"),
        "parse_instant": _micros("CAST({0} AS TIMESTAMPTZ)"),
        "to_instant": _micros(f"timezone({{1}}, {WALL})"),
        "to_wall_clock": _micros(f"timezone({{1}}, timezone('UTC', {WALL}))"),
        "extract": f"CAST(extract({{detail}} FROM {WALL}) AS BIGINT)",
        "truncate": _micros(f"date_trunc('{{detail}}', {WALL})"),
        "add_months": _micros(f"{WALL} + make_interval(months => CAST({{1}} AS INTEGER))"),
        "date_text": f"({YEAR_TEXT} || to_char({WALL}, '-MM-DD'))",
        "timestamp_text": f"({YEAR_TEXT} || to_char({WALL}, '-MM-DD HH24:MI:SS'))",
        "float_text": "CAST({0} AS TEXT)",
        "floor_divide": "((CAST({0} AS BIGINT) - (CAST({0} AS BIGINT) % {1} + {1}) % {1}) / {1})",
        "trim": "btrim({0}, {1})",
        "upper": '(upper({0} COLLATE "und-x-icu") COLLATE "C")',
        "lower": '(lower({0} COLLATE "und-x-icu") COLLATE "C")',
        "ends_with": "(right({0}, length({1})) = {1})",
        "matches": "({0} ~ {1})",
        "regex_replace": "regexp_replace({0}, {1}, {2}, 'g')",
        "regex_extract": "(regexp_match({0}, {1}))[{2}]",
        "store_date": "(DATE '1970-01-01' + CAST({0} AS INTEGER))",
        "store_instant": f"timezone('UTC', {WALL})",
        "compact": "array_remove({0}, NULL)",
        "size": "cardinality({0})",
        "item": "({0})[CAST({1} AS INTEGER)]",
        "every": "(NOT EXISTS (SELECT 1 FROM unnest({0}) AS {1}({1}) WHERE NOT {2}))",
        "to_json": "CAST(to_json({0}) AS TEXT)",
        "json_parse": "CAST({0} AS JSONB)",
        "json_kind": "jsonb_typeof({0})",
        "json_field": "({0} -> CAST({1} AS TEXT))",
        "json_text": "({0} #>> CAST(ARRAY[] AS TEXT[]))",
        "json_items": "ARRAY(SELECT jsonb_array_elements(CASE WHEN jsonb_typeof({0}) = 'array' THEN {0} END))",
        "json_keys": "ARRAY(SELECT jsonb_object_keys(CASE WHEN jsonb_typeof({0}) = 'object' THEN {0} END))",
        "first_present": f"{PRESENT}[1]",
        "last_present": f"{PRESENT}[CAST(count({{0}}) {{1}} AS INTEGER)]",
        "draw": "(hashint8(row_number() OVER ()) / 4294967296.0 + 0.5)",
        # Its own corr multiplies the two sums of squares, which overflows or underflows long before either does.
        "corr": "(covar_pop({0}, {1}) / NULLIF(stddev_pop({0}), 0) / NULLIF(stddev_pop({1}), 0))",
        "quantile": "percentile_cont({1}) WITHIN GROUP (ORDER BY {0})",
        "approx_quantile": "percentile_cont({1}) WITHIN GROUP (ORDER BY {0})",
        "approx_distinct": "count(DISTINCT {0})",
    }

    def methods(self) -> Methods:
        return {**super().methods(), "extract": self._extract, "parse": self._parse}

    def string(self, text: str) -> str:
        if "\0" in text:
            raise RuleError("PostgreSQL text cannot hold the character U+0000")
        # E'' means the same whatever standard_conforming_strings is.
        return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"

    def type_name(self, type: Type) -> str:
        wide = type.kind == "decimal" or (type.kind == "integer" and type.digits > INTEGER.digits)
        return "NUMERIC" if wide else super().type_name(type)

    def _extract(self, expr: Expr, wall: str) -> str:
        return YEAR.format(wall) if expr.detail == "year" else self.fill("extract", expr, wall)

    def _parse(self, expr: Expr, text: str) -> str:
        if expr.type.exact:
            return self.fill("parse", expr, text)
        # A cast out of range aborts the query, where the other engines give infinity or zero.
        size = f"abs(CAST({text} AS NUMERIC))"
        real = f"CAST({text} AS DOUBLE PRECISION)"
        return (
            f"CASE WHEN {text} !~ '[eE]' AND length({text}) < 300 THEN {real} "
            f"WHEN {text} ~ '[eE]-0*[1-9][0-9]{{3}}' THEN 0 WHEN {text} ~ '[eE][+]?0*[1-9][0-9]{{3}}' THEN NULL "
            f"WHEN {size} < 5e-324 THEN 0 WHEN {size} <= 1.7976931348623157e308 THEN {real} END"
        )

    def same_key(self, ours: str, theirs: str) -> str:
        # IS NOT DISTINCT FROM would join by nested loops.
        return f"ARRAY[{ours}] = ARRAY[{theirs}]"
