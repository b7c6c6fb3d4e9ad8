"""Spark SQL that means the same with ANSI mode on or off, in any session time zone."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import ClassVar

from dq_ops.model.patterns import Syntax
from dq_ops.sql.dialect import Dialect, Methods, Templates
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.plain import PlainSql

ORIGIN = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
MICROSECOND = "INTERVAL '0.000001' SECOND"


def _wall(micros: str) -> str:
    return f"timestampadd(MICROSECOND, CAST({micros} AS BIGINT), {ORIGIN})"


def _micros(wall: str) -> str:
    return f"(({wall} - {ORIGIN}) DIV {MICROSECOND})"  # timestampdiff would apply the session's zone


def _convert(source: str, target: str, micros: str) -> str:
    return _micros(f"convert_timezone({source}, {target}, {_wall(micros)})")


# Java takes the first of an hour that occurs twice; the other engines take the second.
LATER = f"""({_convert("{1}", "'UTC'", "{0} + 10800000000")} - 10800000000)"""
TO_INSTANT = (
    f"""CASE WHEN {_convert("'UTC'", "{1}", LATER)} = {{0}} THEN {LATER} ELSE {_convert("{1}", "'UTC'", "{0}")} END"""
)
DAY_OF = f"CAST({_wall('{0}')} AS DATE)"
DAY_TEXT = f"trim(LEADING '+' FROM CAST({DAY_OF} AS STRING))"  # only Spark gives the year 10000 a sign
CLOCK = ", ".join(
    f"lpad(CAST(CAST(extract({unit} FROM {_wall('{0}')}) AS INT) AS STRING), 2, '0')"
    for unit in ("HOUR", "MINUTE", "SECOND")
)


class Spark(Dialect):
    name = "spark"
    patterns = Syntax(lists_ascii=True)
    type_names: ClassVar = {
        "text": "STRING",
        "float": "DOUBLE",
        "binary": "BINARY",
        "json": "VARIANT",
        "array": "ARRAY<{}>",
    }
    lacks = frozenset(["read_nanos"])
    templates: ClassVar[Templates] = {
        # This form also keeps a filter from being pushed into Parquet, whose statistics hide NaN.
        "is_true": "CASE WHEN {0} THEN TRUE ELSE FALSE END",
        # Spark inlines every chain of projections, and derives a constraint for every subset of renamed columns.
        # Both grow exponentially, and both stop at what it takes to be random.
        "fence": "CASE WHEN spark_partition_id() >= 0 THEN {0} END",
        "cast": "try_cast({0} AS {type})",
        "exact+": "try_add({0}, {1})",
        "exact-": "try_subtract({0}, {1})",
        "exact*": "try_multiply({0}, {1})",
        "float_floor": "CASE WHEN abs({0}) < 1e18 THEN CAST(floor({0}) AS DOUBLE) ELSE {0} END",
        "read_float": "nanvl({0}, NULL)",
        "read_integer": "CAST({0} AS {type})",
        "micros": _micros("{0}"),
        "read_instant": "unix_micros({0})",
        "read_date": "CAST(unix_date({0}) AS BIGINT)",
        "read_time": _micros("CAST('1970-01-01 ' || CAST({0} AS STRING) AS TIMESTAMP_NTZ)"),
        "read_duration": f"({{0}} DIV {MICROSECOND})",
        "parse_date": "CAST(unix_date(CAST({0} AS DATE)) AS BIGINT)",
        "parse_wall_clock": _micros("CAST({0} AS TIMESTAMP_NTZ)"),
        "parse_instant": "unix_micros(CAST({0} AS TIMESTAMP_LTZ))",
        "to_instant": TO_INSTANT,
        "to_wall_clock": _convert("'UTC'", "{1}", "{0}"),
        "extract": f"CAST(extract({{detail}} FROM {_wall('{0}')}) AS BIGINT)",
        "truncate": f"(CAST(unix_date(trunc({DAY_OF}, '{{detail}}')) AS BIGINT) * 86400000000)",
        "add_months": _micros(f"timestampadd(MONTH, CAST({{1}} AS INT), {_wall('{0}')})"),
        "date_text": DAY_TEXT,
        "timestamp_text": f"({DAY_TEXT} || ' ' || concat_ws(':', {CLOCK}))",
        "float_text": "trim(TRAILING '0' FROM CAST(try_cast(CAST({0} AS STRING) AS DECIMAL(38, 22)) AS STRING))",
        "floor_divide": "((CAST(floor({0}) AS BIGINT) - pmod(CAST(floor({0}) AS BIGINT), {1})) DIV {1})",
        "trim": "btrim({0}, {1})",
        "ltrim": "trim(LEADING {1} FROM {0})",
        "rtrim": "trim(TRAILING {1} FROM {0})",
        "ends_with": "endswith({0}, {1})",
        "matches": "regexp_like({0}, {1})",
        "regex_replace": "regexp_replace({0}, {1}, {2})",
        "regex_extract": "regexp_extract({0}, {1}, {2})",
        "explode": "explode({0})",
        "array": "array({all})",
        "store_date": "date_from_unix_date(CAST({0} AS INT))",
        "store_instant": "timestamp_micros({0})",
        "compact": "array_compact({0})",
        "size": "array_size({0})",
        "item": "try_element_at({0}, CAST({1} AS INT))",
        "map_get": "try_element_at({0}, {1})",
        "map_values": "map_values({0})",
        "sorted_keys": "sort_array(map_keys({0}))",
        "transform": "transform({0}, {1} -> {2})",
        "every": "forall({0}, {1} -> {2})",
        "to_json": "to_json({0}, map('timeZone', 'UTC', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX', "
        "'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))",
        "json_parse": "try_parse_json({0})",
        "json_kind": "CASE regexp_extract(schema_of_variant({0}), '^[A-Z]+', 0) WHEN 'OBJECT' THEN 'object' "
        "WHEN 'ARRAY' THEN 'array' WHEN 'STRING' THEN 'string' WHEN 'BOOLEAN' THEN 'boolean' WHEN 'VOID' THEN 'null' "
        "ELSE CASE WHEN {0} IS NOT NULL THEN 'number' END END",
        "json_field": "try_element_at(try_variant_get({0}, '$', 'map<string, variant>'), {1})",
        "json_text": "try_variant_get({0}, '$', 'string')",
        "json_items": "try_variant_get({0}, '$', 'array<variant>')",
        "json_keys": "map_keys(try_variant_get({0}, '$', 'map<string, variant>'))",
        "hash": "xxhash64({all})",
        "draw": "rand(7)",
        # In ANSI mode, the corr of Spark 4.0 raises on a constant.
        "corr": "try_divide(covar_pop({0}, {1}), stddev_pop({0}) * stddev_pop({1}))",
        "exact_sum": "try_sum(CAST({0} AS {type}))",
        "quantile": "percentile({0}, {1})",
        "approx_quantile": "approx_percentile({0}, {1})",
        "approx_distinct": "approx_count_distinct({0}, 0.02)",
    }

    def methods(self) -> Methods:
        return {**super().methods(), "widen": self._widen, "field": self._field}

    def string(self, text: str) -> str:
        # Spark expands ${...} in SQL text, and what a backslash means depends on the session.
        if re.fullmatch(r"[\w .,:/+-]*", text):
            return f"'{text}'"
        return f"CAST(X'{text.encode().hex()}' AS STRING)"

    def struct(self, fields: Mapping[str, str]) -> str:
        members = (f"{self.string(name)}, {value}" for name, value in fields.items())
        return f"named_struct({', '.join(members)})"

    def mostly_unique(self, rows: str, keys: str) -> str:
        # Grouping before the shuffle as well as after it would shrink nothing.
        return f"(SELECT /*+ REPARTITION({keys}) */ * FROM {rows}) t"

    def _widen(self, expr: Expr, value: str) -> str:
        return f"CAST({value} AS DECIMAL({expr.type.digits}, {expr.type.scale}))"

    def _field(self, expr: Expr, value: str) -> str:
        return f"{value}.`{expr.detail.replace('`', '``')}`"


class SparkPlainSql(PlainSql):
    """It has no ranges of text, since Spark may hand a filter on to a database with another collation."""

    def __init__(self, columns: Mapping[int, str]) -> None:
        super().__init__(columns, Spark().string)

    def double(self, value: float) -> str:
        return f"CAST('{value!r}' AS DOUBLE)"

    def wall_clock(self, value: datetime) -> str:
        return f"TIMESTAMP_NTZ '{value.isoformat(' ')}'"

    def instant(self, value: datetime) -> str:
        return f"timestamp_micros({lit(value).detail})"
