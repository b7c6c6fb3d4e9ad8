"""How numbers and dates are written in text columns. What is in doubt stays unreadable, and gets a hint."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from dq_ops.backends.local.connection import quote
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions

SAMPLE_CELLS = 50_000
ENOUGH_TO_SETTLE = 3
"""One mistyped 1,5 must not turn every 1,250 into 1.25."""
DATE_HINT = (
    "some dates are not ISO 8601, and the order of day and month is never guessed; "
    "give the column a `format` under `columns`, such as {type: date, format: '%d/%m/%Y'}"
)
EXPONENT = r"(?:[eE][+-]?\d+)?"
GROUPS = r"\d{1,3}(?:%s\d{3})+"
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The first that matches names a value's shape. ".?" and ",?" are marks that may be decimal or thousands.
NUMBERS = {
    "whole": r"\d+",
    ".?": r"[1-9]\d{0,2}\.\d{3}",
    ",?": r"[1-9]\d{0,2},\d{3}",
    ".": rf"\d*\.\d+{EXPONENT}",
    ",": rf"\d*,\d+{EXPONENT}",
    "grouped.": GROUPS % "[, '\xa0\u202f]" + r"\.\d+",
    "grouped,": GROUPS % "[. '\xa0\u202f]" + r",\d+",
    "grouped": GROUPS % "[., '\xa0\u202f]",
}
SHAPES = {shape: f"[+-]?{pattern}" for shape, pattern in NUMBERS.items()} | {
    "iso": r"\d{4}-\d\d-\d\d.*",
    "date": rf"(?:\d{{1,4}}[-/. ](?:\d\d?|{MONTH})[-/. ]|{MONTH} \d\d?,? )\d{{1,4}}(?:[T ,].*)?",
}
MARKED_CELL = r"(?:^|;) *[+-]?\d+(?:[.,]\d{3})*[.,]\d+ *(?:;|$)"
Shapes = Counter[str]


def shapes_of(connection: DuckDBPyConnection, rows: str, values: Sequence[str], where: str = "true") -> list[Shapes]:
    """For each column, how many of its first values have each shape."""
    tests = " ".join(f"WHEN regexp_full_match(cell, {quote(test)}) THEN '{shape}'" for shape, test in SHAPES.items())
    limit = f"WHERE {where} LIMIT {max(SAMPLE_CELLS // len(values), 10)}"
    cells = f"SELECT trim(unnest(cells)) AS cell, unnest(range({len(values)})) AS position"
    query = (
        f"SELECT position, CASE {tests} ELSE 'text' END, count(*) "
        f"FROM ({cells} FROM (SELECT [{', '.join(values)}] AS cells FROM {rows} {limit})) WHERE cell <> '' GROUP BY ALL"
    )
    found: defaultdict[int, Shapes] = defaultdict(Counter)
    for position, shape, count in connection.execute(query).fetchall():
        found[position][shape] = count
    return [found[position] for position in range(len(values))]


def marked_shapes(connection: DuckDBPyConnection, rows: str, values: Sequence[str]) -> list[Shapes]:
    """Of the first rows that have a number with a point or a comma, however late they come."""
    where = f"regexp_matches(concat_ws(';', {', '.join(values)}), {quote(MARKED_CELL)})"
    return shapes_of(connection, rows, values, where)


def has_marks(columns: Sequence[Shapes]) -> bool:
    return any(column[mark] or column[f"{mark}?"] for column in columns for mark in ".,")


def _shows(column: Shapes, mark: str) -> int:
    """How many values can only have this decimal mark."""
    return column[mark] + column[f"grouped{mark}"]


def decimal_mark(name: str, columns: Sequence[Shapes], semicolons: bool) -> str:
    """Semicolons are what spreadsheets write where the comma is decimal. Without them, a stray comma is a bad value."""
    numeric = [each for each in columns if 2 * sum(each[shape] for shape in NUMBERS) >= each.total()]
    points = any(_shows(each, ".") for each in numeric)
    commas = sum(_shows(each, ",") for each in numeric)
    usual = semicolons or any(_shows(each, ",") > max(1, each.total() / 2) for each in numeric)
    doubtful_commas = sum(each[",?"] for each in numeric)
    doubtful_points = any(each[".?"] and not _shows(each, ".") for each in numeric)
    if commas and usual and not points and commas >= min(doubtful_commas, ENOUGH_TO_SETTLE):
        return ","
    if doubtful_points and (commas or (semicolons and not points)):
        if commas or doubtful_commas:
            raise DataError(f"{name} has both points and commas in its numbers; set csv.decimal and csv.thousands")
        return ","  # under which the doubtful points are unreadable, so that only the rules on them fail
    return "."


def hints_for(column: Shapes, decimal: str, options: CsvOptions) -> list[str]:
    other, word = (",", "comma") if decimal == "." else (".", "point")
    found = []
    if _shows(column, other):
        found.append(f"some numbers have a decimal {word}; if that is meant, set csv.decimal: '{other}'")
    if column[f"{other}?"] and options.thousands != other:
        found.append(
            f"a {word} before three digits may mark decimals or thousands; "
            f"set csv.decimal: '{other}', or csv.decimal: '{decimal}' and csv.thousands: '{other}'"
        )
    if (column["grouped"] or column[f"grouped{decimal}"]) and not options.thousands:
        found.append("some numbers have their thousands marked; set csv.thousands to that mark")
    return [*found, DATE_HINT] if column["date"] else found
