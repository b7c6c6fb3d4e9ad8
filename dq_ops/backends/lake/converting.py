"""Values of another kind than their column, such as a CSV file's text. Each loads only if it keeps its one meaning."""

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, converted, portable_type
from dq_ops.backends.lake.clocks import as_moments
from dq_ops.backends.plain_text import CLOCK, FALSE, MOMENT, NO_EXPONENT, NOT_FINITE, OFFSET, TRUE, WHOLE
from dq_ops.backends.target import Load, Spelling

NUMBER = f"{NO_EXPONENT}(e[+-]?[0-9]{{1,3}})?"
SURE_DIGITS = {pa.float32(): 6, pa.float64(): 15}
"""Any number with so many comes back from the type as it was."""


def convert(load: Load, values: pa.Array, type: pa.DataType) -> pa.Array | None:
    """For a type that is not nested. None if a value would change."""
    given = portable_type(values.type)
    if given.dated and portable_type(type).dated:
        return as_moments(values, type, load.timezone)
    if given.numeric and type in SURE_DIGITS:  # 0.1 is another binary fraction in each type, but prints alike in all
        return _floats(converted(values, pa.string()), type)
    if given.kind != "text":
        return None
    texts = converted(values, pa.string())
    stored = _read(texts, type, load)
    if stored is not None:
        return stored
    markers = [text for text in _markers(texts, load.hints.spelling) if _read(pa.array([text]), type, load) is None]
    if not markers:
        return None
    return _read(_only(texts, pc.invert(pc.is_in(texts, pa.array(markers)))), type, load)


def _markers(texts: pa.Array, spelling: Spelling) -> list[str]:
    """The distinct texts that stand for a missing value."""
    distinct = texts.unique()
    is_marker = pc.is_in(distinct, pa.array(spelling.missing_values, pa.string()))
    if spelling.missing_pattern:
        is_marker = pc.or_(is_marker, pc.match_substring_regex(distinct, f"^(?:{spelling.missing_pattern})$"))
    return list(distinct.filter(is_marker).to_pylist())


def _read(texts: pa.Array, type: pa.DataType, load: Load) -> pa.Array | None:
    wanted = portable_type(type)
    texts = pc.utf8_trim(texts, " ")
    try:
        if wanted.numeric:
            return _numbers(texts, type, load.hints.spelling)
        if wanted.dated:
            return _moments(texts, type, load.timezone)
        if wanted.kind == "time" and _all_match(texts, CLOCK):
            on_a_day = pc.binary_join_element_wise("1970-01-01", texts, " ")
            return _in_iso_8601(on_a_day).cast(WALL_CLOCK).cast(type)
        if wanted.kind == "boolean" and _all_match(texts, f"{TRUE}|{FALSE}"):
            return _matches(texts, TRUE)
    except pa.ArrowInvalid:  # too large a number, or a day that the month lacks
        return None
    return None


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"(?i)^(?:{pattern})$")


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return not _matches(texts, pattern).false_count


def _only(texts: pa.Array, is_kept: pa.Array) -> pa.Array:
    """The others become NULL."""
    return pc.if_else(is_kept, texts, None)


def _numbers(texts: pa.Array, type: pa.DataType, spelling: Spelling) -> pa.Array | None:
    if spelling.thousands:
        grouped = rf"-?[1-9]\d{{0,2}}(\Q{spelling.thousands}\E\d{{3}})+({re.escape(spelling.decimal)}\d*)?"
        texts = pc.if_else(_matches(texts, grouped), pc.replace_substring(texts, spelling.thousands, ""), texts)
    if spelling.decimal != ".":
        if pc.match_substring(texts, ".").true_count:
            return None
        texts = pc.replace_substring(texts, spelling.decimal, ".")
    if pa.types.is_integer(type):
        return texts.cast(type) if _all_match(texts, WHOLE) else None
    if pa.types.is_decimal(type):
        return _decimals(texts, type) if _all_match(texts, NUMBER) else None
    return _floats(texts, type) if _all_match(texts, f"{NUMBER}|{NOT_FINITE}") else None


def _decimals(texts: pa.Array, type: pa.DataType) -> pa.Array | None:
    """Arrow lets long numbers and large exponents overflow, so it gets only those whose digits have room."""
    if pc.match_substring(texts, "e", ignore_case=True).true_count:
        texts = pa.array([text and f"{Decimal(text):f}" for text in texts.to_pylist()], pa.string())
    if not _all_match(texts, rf"[+-]?(0|\d{{0,{type.precision - type.scale}}})(\.\d{{0,{type.scale}}}0*)?"):
        return None
    # Zeros beyond the scale count towards that overflow.
    return pc.replace_substring_regex(texts, rf"(\.\d{{{type.scale}}})0+$", r"\1").cast(type)


def _floats(texts: pa.Array, type: pa.DataType) -> pa.Array | None:
    """Each must print as the number that it was read from."""
    stored = texts.cast(type)
    is_sure = _matches(texts, rf"[+-]?[\d.]{{1,{SURE_DIGITS[type]}}}|{NOT_FINITE}")
    doubtful = texts.filter(pc.invert(is_sure))
    printed = doubtful.cast(type).cast(pa.string())
    is_respelt = pc.not_equal(doubtful, printed)
    pairs = zip(doubtful.filter(is_respelt).to_pylist(), printed.filter(is_respelt).to_pylist(), strict=True)
    return stored if all(Decimal(before) == Decimal(after) for before, after in pairs) else None


def _moments(texts: pa.Array, type: pa.DataType, zone: str) -> pa.Array | None:
    if not _all_match(texts, MOMENT):
        return None
    texts = _in_iso_8601(texts)
    has_offset = _matches(texts, f".*:.*{OFFSET}")
    instants = as_moments(_only(texts, has_offset).cast(INSTANT), type, zone)
    wall_clocks = as_moments(_only(texts, pc.invert(has_offset)).cast(WALL_CLOCK), type, zone)
    if instants is None or wall_clocks is None:
        return None
    return pc.coalesce(instants, wall_clocks)


def _in_iso_8601(moments: pa.Array) -> pa.Array:
    """As strictly as Arrow wants it."""
    moments = pc.replace_substring(pc.ascii_upper(moments), "UTC", "Z")
    moments = pc.replace_substring(moments, "T", " ")
    for loose, strict in ((r" +([Z+-])", r"\1"), (r"([- ])(\d)\b", r"\10\2"), (r"(\.\d{6})0+", r"\1")):
        moments = pc.replace_substring_regex(moments, loose, strict)
    return moments
