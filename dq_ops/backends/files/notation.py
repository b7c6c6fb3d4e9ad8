"""How numbers and dates are written in text columns. What is in doubt stays unreadable, and gets a hint."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import portable_type
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.sql.types import TEXT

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
SHAPE = re.compile("|".join(f"({pattern})" for pattern in SHAPES.values()), re.ASCII)
SHAPE_NAMES = tuple(SHAPES)
SPACES = " \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
MAY_HAVE_A_SHAPE = f"^(?:[-+.,0-9][-+.,0-9eE' \xa0\u202f]*$|[0-9]{{1,4}}[-/. ]|{MONTH} [0-9])"
ONES = bytes.maketrans(b"23456789", b"11111111")
MARKED_CELL = r"(?:^|;) *[+-]?\d+(?:[.,]\d{3})*[.,]\d+ *(?:;|$)"
Shapes = Counter[str]


def sample_rows(width: int) -> int:
    """How many of a table's first rows show its notation."""
    return max(SAMPLE_CELLS // max(width, 1), 10)


def _with_ones(texts: pa.Array) -> pa.Array:
    """No shape tells the digits 1 to 9 apart, and without them few values are distinct."""
    validity, offsets, data = texts.buffers()
    ones = pa.py_buffer(data.to_pybytes().translate(ONES))
    return pa.Array.from_buffers(texts.type, len(texts), [validity, offsets, ones], offset=texts.offset)


def shapes_of(table: pa.Table) -> list[Shapes]:
    """For each column of text, how many of its first values have each shape."""
    first = table.slice(0, sample_rows(table.num_columns))
    if not first.num_columns or not first.num_rows:
        return [Counter() for _ in first.columns]
    cells = pa.concat_arrays([chunk.cast(pa.string()) for column in first.columns for chunk in column.chunks])
    encoded = _with_ones(cells).dictionary_encode(null_encoding="encode")
    texts = pc.utf8_trim(encoded.dictionary.fill_null(""), SPACES)

    names = ["", "text", *SHAPE_NAMES]
    numbers = pc.not_equal(texts, "").to_numpy(zero_copy_only=False).astype(np.intp)
    candidates = pc.indices_nonzero(pc.match_substring_regex(texts, MAY_HAVE_A_SHAPE))
    matches = map(SHAPE.fullmatch, texts.take(candidates).to_pylist())
    numbers[candidates.to_numpy()] = [1 + (match.lastindex or 0) if match else 1 for match in matches]

    found = []
    for column in numbers[encoded.indices.to_numpy()].reshape(first.num_columns, -1):
        counts = zip(names, np.bincount(column).tolist(), strict=False)
        found.append(Counter({name: count for name, count in counts if name and count}))
    return found


def _may_have_marks(column: pa.ChunkedArray) -> bool:
    contents = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    return any(b"." in content or b"," in content for content in contents)


def marked_rows(table: pa.Table) -> pa.Table:
    """Those that have a number with a point or a comma."""
    marks = [pc.match_substring_regex(column, MARKED_CELL) for column in table.columns if _may_have_marks(column)]
    return table.filter(reduce(pc.or_kleene, marks)) if marks else table.slice(0, 0)


def date_hints(table: pa.Table) -> dict[str, str]:
    """For the columns of text among a typed table's first rows."""
    texts = table.select([position for position, type in enumerate(table.schema.types) if portable_type(type) == TEXT])
    return {
        name: DATE_HINT for name, shapes in zip(texts.column_names, shapes_of(texts), strict=True) if shapes["date"]
    }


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
