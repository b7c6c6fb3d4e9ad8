"""A name or a value, as it is written in our SQL."""

import math
import re
from datetime import date, time
from decimal import Decimal

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB


def column_sql(name: str) -> str:
    """In quotes only where it needs them."""
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in DuckDB.Tokenizer.KEYWORDS
    is_plain = is_plain and name.upper() not in DuckDB.parser_class.NO_PAREN_FUNCTION_PARSERS
    return exp.to_identifier(name, quoted=not is_plain).sql(dialect="duckdb")


def literal_sql(value: object) -> str:
    """A date or a time is text, which is read as whatever it is compared with."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float | Decimal) and math.isfinite(value)):
        return str(value)
    if isinstance(value, date | time):
        value = value.isoformat()
    if not isinstance(value, str):
        raise ValueError("SQL has no such value")
    return "'" + value.replace("'", "''") + "'"
