"""The tests of dbt_expectations that match text against patterns."""

import re

from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.checks import (
    Check,
    Rule,
    each_row,
    on,
)
from dq_ops.suite.formats.dbt.fragments import Term, text_literal
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import literal_sql

# Elsewhere a backslash in text is only a backslash, so `is_raw` changes nothing.
HAS_RAW_TEXT = ("snowflake", "bigquery")
SPARK = ("spark", "databricks")
WHOLE_VALUE = re.compile(r"\^[^|]*\$")


def _patterns(arguments: Arguments, key: str) -> tuple[list[str], str]:
    """The patterns as written, and whether the test wants `any` or `all` of them to hold."""
    if not key.endswith("_list"):
        return [str(arguments.required(key))], "all"
    return [str(pattern) for pattern in arguments.listed(key)], arguments.choice("match_on", ["any", "all"])


def _regexes(arguments: Arguments, patterns: list[str]) -> list[str]:
    dialect = arguments.dialect
    is_raw = arguments.flag("is_raw")
    flags = arguments.get("flags", "")
    if flags not in ("", "c", "i") or (flags and dialect in SPARK):
        raise NotImportedError(f"the flags {flags!r} do not come over; write a `matches` rule")
    if dialect is None and not is_raw and any("\\\\" in pattern for pattern in patterns):
        raise NotImportedError("warehouses differ on a doubled backslash in a pattern; give its dialect")
    if not (is_raw and dialect in HAS_RAW_TEXT):
        patterns = [text_literal(pattern, dialect) for pattern in patterns]
    return [f"(?i){pattern}" if flags == "i" else pattern for pattern in patterns]


def _fitting(
    column: Term, kind: str, test: str, patterns: list[str], require: str, **keys: object
) -> tuple[str, list[Rule]]:
    """The condition and the rule. Our negative rules forbid every pattern, which is `all`."""
    connective = " AND " if require == "all" else " OR "
    condition = connective.join(test.format(column.sql, literal_sql(pattern)) for pattern in patterns)
    if len(patterns) == 1:
        return condition, on(kind, column, pattern=patterns[0], **keys)
    if not kind.startswith("not_"):
        return condition, on(kind, column, pattern=patterns, require=require, **keys)
    return condition, on(kind, column, pattern=patterns) if require == "all" else []


def _misses_empty_text(arguments: Arguments, patterns: list[str]) -> bool:
    """On Spark the macros measure the first match, so a match of no characters is none."""
    if arguments.dialect not in SPARK:
        return False
    try:
        fitting = [pattern for pattern in patterns if re.search(pattern, "")]
    except re.error:  # our rule refuses it too, and says why
        return False
    for pattern in fitting:
        if not WHOLE_VALUE.fullmatch(pattern):
            raise NotImportedError("on Spark, a match of no characters counts as none; write a `matches` rule")
    return bool(fitting)


def matches(arguments: Arguments, key: str) -> Check:
    column = arguments.column()
    patterns, require = _patterns(arguments, key)
    patterns = _regexes(arguments, patterns)
    condition, rules = _fitting(column, "matches", "regexp_matches({}, {})", patterns, require, partial=True)
    if arguments.dialect == "postgres":  # there the macro takes a missing value for one that does not match
        return each_row(f"{column.sql} IS NOT NULL AND ({condition})", rules + on("not_null", column))
    if _misses_empty_text(arguments, patterns):
        return each_row(f"{column.sql} <> '' AND ({condition})")
    return each_row(condition, rules)


def not_matches(arguments: Arguments, key: str) -> Check:
    column = arguments.column()
    patterns, require = _patterns(arguments, key)
    patterns = _regexes(arguments, patterns)
    condition, rules = _fitting(column, "not_matches", "NOT regexp_matches({}, {})", patterns, require)
    if _misses_empty_text(arguments, patterns):
        return each_row(f"{column.sql} = '' OR ({condition})")
    return each_row(condition, rules)


def like(arguments: Arguments, key: str, kind: str) -> Check:
    patterns, require = _patterns(arguments, key)
    if any("\\" in pattern for pattern in patterns):
        raise NotImportedError(f"warehouses differ on a backslash in LIKE; write a `{kind}` rule")
    patterns = [text_literal(pattern, arguments.dialect) for pattern in patterns]
    test = "{} LIKE {}" if kind == "like" else "{} NOT LIKE {}"
    return each_row(*_fitting(arguments.column(), kind, test, patterns, require))
