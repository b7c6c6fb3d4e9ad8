"""Casts to NUMERIC or DECIMAL with no size. Ours keeps three decimals, and each database has a size of its own."""

import re

from sqlglot import exp

from dq_ops.suite.formats.drafts import NotImportedError

Type = exp.DataType.Type
# SQLGlot fills in the sizes of DuckDB and Snowflake.
SIZES = {
    "athena": (38, 0),
    "bigquery": (38, 9),
    "databricks": (10, 0),
    "hive": (10, 0),
    "mysql": (10, 0),
    "presto": (38, 0),
    "redshift": (18, 0),
    "spark": (10, 0),
    "trino": (38, 0),
    "tsql": (18, 0),
}
KEEPING_EVERY_DIGIT = {("postgres", Type.DECIMAL), ("bigquery", Type.BIGDECIMAL)}
UNSIZED = re.compile(r"::\s*(numeric|decimal)\b(?!\s*\()|\bas\s+(numeric|decimal)\s*\)", re.IGNORECASE)
HAS_NO_SIZE = "its SQL casts to a decimal with no size, which databases round in different ways"


def refuse_unsized(text: str) -> None:
    """For SQL of no known dialect. Once it is parsed, it has DuckDB's size."""
    if UNSIZED.search(text):
        raise NotImportedError(f"{HAS_NO_SIZE}; give its dialect, or a size such as DECIMAL(18, 6)")


def with_sized_decimals(tree: exp.Expr, dialect: str | None) -> exp.Expr:
    for cast in reversed(list(tree.find_all(exp.Cast))):  # the inner ones first
        if cast.to.this not in (Type.DECIMAL, Type.BIGDECIMAL) or cast.to.expressions:
            continue
        sized = _sized(cast, dialect)
        if cast is tree:
            return sized
        cast.replace(sized)
    return tree


def _sized(cast: exp.Cast, dialect: str | None) -> exp.Expr:
    if (dialect, cast.to.this) in KEEPING_EVERY_DIGIT:
        return exp.paren(cast.this + 0)  # a sum reads text as a number, and rounds nothing
    if dialect not in SIZES:
        raise NotImportedError(f"{HAS_NO_SIZE}; give a size such as DECIMAL(18, 6)")
    digits, scale = SIZES[dialect]
    return type(cast)(this=cast.this, to=exp.DataType.build(f"DECIMAL({digits}, {scale})"))
