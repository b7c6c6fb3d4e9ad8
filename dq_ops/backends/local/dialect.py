import json
from collections.abc import Mapping
from typing import ClassVar

from dq_ops.sql.dialect import Dialect, Methods, Templates, unless_infinite
from dq_ops.sql.expr import Expr
from dq_ops.sql.types import FAR_AWAY

WALL = "make_timestamp(CAST({0} AS BIGINT))"
MICROS = unless_infinite("epoch_us({0})", FAR_AWAY)
LONG_LIST = 200


class DuckDb(Dialect):
    name = "pandas"
    type_names: ClassVar = {"text": "VARCHAR", "float": "DOUBLE", "binary": "BLOB", "json": "JSON", "array": "{}[]"}
    templates: ClassVar[Templates] = {
        "micros": MICROS,
        "read_instant": MICROS,
        "read_nanos": "(CAST(epoch_ns({0}) AS DECIMAL(19, 0)) * 0.001)",
        "read_date": "CAST({0} - DATE '1970-01-01' AS BIGINT)",
        "read_time": "epoch_us(CAST({0} AS TIME))",
        "read_duration": "epoch_us({0})",
        "parse_date": "CAST(CAST({0} AS DATE) - DATE '1970-01-01' AS BIGINT)",
        "parse_wall_clock": "epoch_us(CAST({0} AS TIMESTAMP))",
        "parse_instant": "epoch_us(CAST({0} AS TIMESTAMPTZ))",
        "to_instant": f"epoch_us(timezone({{1}}, {WALL}))",
        "to_wall_clock": f"epoch_us(timezone({{1}}, timezone('UTC', {WALL})))",
        "extract": f"date_part('{{detail}}', {WALL})",
        "truncate": f"epoch_us(date_trunc('{{detail}}', {WALL}))",
        "add_months": f"epoch_us({WALL} + to_months(CAST({{1}} AS INTEGER)))",
        "date_text": f"strftime({WALL}, '%Y-%m-%d')",
        "timestamp_text": f"strftime({WALL}, '%Y-%m-%d %H:%M:%S')",
        "float_text": "CAST({0} AS VARCHAR)",
        "trim": "trim({0}, {1})",
        "ends_with": "ends_with({0}, {1})",
        "matches": "regexp_matches({0}, {1})",
        "regex_replace": "regexp_replace({0}, {1}, {2}, 'g')",
        "regex_extract": "regexp_extract({0}, {1}, {2})",
        "store_date": "(DATE '1970-01-01' + CAST({0} AS INTEGER))",
        "store_instant": f"timezone('UTC', {WALL})",
        "compact": "list_filter({0}, lambda item: item IS NOT NULL)",
        "size": "len({0})",
        "item": "{0}[CAST({1} AS BIGINT)]",
        "map_get": "map_extract_value({0}, {1})",
        "map_values": "map_values({0})",
        "sorted_keys": "list_sort(map_keys({0}))",
        "transform": "list_transform({0}, lambda {1}: {2})",
        "every": "(len(list_filter({0}, lambda {1}: NOT {2})) = 0)",
        "to_json": "CAST(to_json({0}) AS VARCHAR)",
        "json_parse": "CAST({0} AS JSON)",
        "json_kind": "CASE WHEN json_type({0}) IN ('BIGINT', 'UBIGINT', 'DOUBLE') THEN 'number' "
        "WHEN json_type({0}) = 'VARCHAR' THEN 'string' ELSE lower(json_type({0})) END",
        # Of a name that is repeated, a path would give the first value, and other readers give the last.
        "json_field": "json_extract({0}, '$.*')[-list_position(list_reverse(json_keys({0})), {1})]",
        "json_text": "json_extract_string({0}, '$')",
        "json_items": "json_extract({0}, '$[*]')",
        "json_keys": "json_keys({0})",
        "first_present": "first_value({0} IGNORE NULLS) {1}",
        "last_present": "last_value({0} IGNORE NULLS) {1}",
        "draw": "(hash(row_number() OVER ()) / 18446744073709551616.0)",
        "count_if": "CAST(COALESCE(count_if({0}), 0) AS BIGINT)",
        "hash": "CAST(hash({all}) >> 1 AS BIGINT)",
        "float_sum": "fsum({0})",
        "quantile": "quantile_cont({0}, {1})",
        "approx_quantile": "approx_quantile({0}, {1})",
        "approx_distinct": "approx_count_distinct({0})",
    }

    def methods(self) -> Methods:
        return {**super().methods(), "widen": self._widen, "floor_divide": self._floor_divide, "field": self._field}

    def string(self, text: str) -> str:
        quoted = "'" + text.replace("'", "''") + "'"
        return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted

    def struct(self, fields: Mapping[str, str]) -> str:
        return "{" + ", ".join(f"{self.string(name)}: {value}" for name, value in fields.items()) + "}"

    def _widen(self, expr: Expr, value: str) -> str:
        # Narrow decimals stay narrow through arithmetic, and overflow.
        return f"CAST({value} AS DECIMAL(38, {expr.type.scale}))"

    def _floor_divide(self, expr: Expr, value: str, unit: str) -> str:
        # The floor of an integer would go through a double.
        whole = f"CAST({f'floor({value})' if expr.args[0].type.scale else value} AS BIGINT)"
        return f"(({whole} - ({whole} % {unit} + {unit}) % {unit}) // {unit})"

    def _field(self, expr: Expr, value: str) -> str:
        return f"struct_extract({value}, {self.string(expr.detail)})"

    def _in(self, expr: Expr, value: str) -> str:
        if len(expr.detail) < LONG_LIST or expr.args[0].type.kind == "boolean":
            return super()._in(expr, value)
        # One literal, because binding each member of a long list takes seconds.
        members = self.string(json.dumps([str(member) for member in expr.detail]))
        rows = f"""unnest(from_json({members}, '["VARCHAR"]'))"""
        return f"({value} IN (SELECT CAST({rows} AS {self.type_name(expr.args[0].type)})))"
