"""What a column of text reads as. Profiles, suggestions, scans and the learned rules all take it from here."""

import json
import re
from dataclasses import replace

from dq_ops.learning.census import LONGEST, MOST, NEARLY_ALL, Census, census_of
from dq_ops.learning.memo import learn_once
from dq_ops.learning.placeholders import real_values
from dq_ops.model.formats import OFFSET, compile_format
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.operators import is_finite
from dq_ops.sql.parsing import ISO_DATE, ISO_TIME, WHOLE_NUMBER
from dq_ops.sql.types import DOUBLE

DATE = f" *{ISO_DATE} *"
TIMESTAMP = f" *{ISO_DATE}[T ]{ISO_TIME}(?: ?(?:{OFFSET}))? *"
DAY_FORMATS = (
    "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y",
    "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%d %B %Y",
)  # fmt: skip
CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DIGITS_OF_A_CODE = r" *(?:0\d+|\+?\d{19,}) *"
"""A leading zero, or more digits than a number holds."""
START_OF_JSON = r'(?s)[\[{\s]+(?:"|-?\d[\d.]*\s*[,\]]).*'


def find_type(column: Column, census: Census) -> ColumnType | None:
    """What is declared, or else what most of the values read as. None for plain text."""
    if column.declared:
        return None if column.declared.type == "text" else column.declared
    values = real_values(census)
    numbers = _numbers(column, values)
    if values.share(numbers) >= MOST:
        return _number_type(values, numbers)
    if values.share_matching(" *(?i:true|false) *") >= MOST:
        return ColumnType(type="boolean")
    if values.share(filter(_is_json, values.matching(r"(?s) *[\[{].*"))) >= MOST:
        return ColumnType(type="json")
    return _iso_time_type(values) or _formatted_time_type(values)


def type_of(column: Column) -> ColumnType | None:
    """`find_type`, from a census of the whole table."""
    census = census_of(column.table, column.text)
    return learn_once(column.table, (find_type, column.value), lambda: find_type(column, census))


def number_pattern(column: Column) -> str:
    """A number in the table's notation. The marks must be in their places, as in 31.01.2026 they are not."""
    notation = column.table.schema
    if not notation.thousands and notation.decimal == ".":
        return PLAIN_NUMBER
    point = f"[{notation.decimal}]"
    groups = rf"(?:[{notation.thousands}]\d{{3}})*" if notation.thousands else ""
    return rf" *[+-]?(?:\d+{groups}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)? *"


def time_pattern(type: ColumnType) -> str:
    """The texts that read as this date or timestamp."""
    if type.format:
        return f" *{compile_format(type.format)[0]} *"
    return DATE if type.type == "date" else f"{DATE}|{TIMESTAMP}"


def _numbers(column: Column, values: Census) -> dict[str, str]:
    """The values that are numbers, each with its digits in plain notation."""
    notation = column.table.schema
    return {
        text: text.replace(notation.thousands or "", "").replace(notation.decimal, ".")
        for text in values.matching(number_pattern(column))
    }


def _number_type(values: Census, numbers: dict[str, str]) -> ColumnType | None:
    if _are_categories(values, numbers) or values.share_matching(DIGITS_OF_A_CODE) > 0.01:
        return None
    is_whole = re.compile(WHOLE_NUMBER).fullmatch
    whole = [text for text, digits in numbers.items() if is_whole(digits)]
    if values.share(whole) >= 0.99 * values.share(numbers) and len(whole) >= 0.9 * len(numbers):
        return ColumnType(type="integer")
    return ColumnType(type="number")


def _are_categories(values: Census, numbers: dict[str, str]) -> bool:
    """`<1`, 1, 2 and `2+` are categories, but `2 kg` beside `2` is a number with a stray unit."""
    share = values.share(numbers)
    if len(numbers) >= 10 or share >= NEARLY_ALL:
        return False
    others = values.counts.keys() - numbers.keys()
    with_units = [text for text in others if re.sub(r"^[^\d<>≤≥-]+|[^\d+]+$", "", text) in numbers]
    return values.share(with_units) < (1 - share) / 2


def _is_json(text: str) -> bool:
    if len(text) >= LONGEST:  # its end was not fetched
        return bool(re.fullmatch(START_OF_JSON, text))
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _iso_time_type(values: Census) -> ColumnType | None:
    dates = values.share_matching(DATE)
    timestamps = values.share_matching(TIMESTAMP)
    if dates + timestamps < MOST:
        return None
    return ColumnType(type="date" if dates > 4 * timestamps else "timestamp")


def _formatted_time_type(values: Census) -> ColumnType | None:
    """The format that fits best, if the values show that it does. The order of day and month is never guessed."""
    if values.share_matching(r" *\w+[ ./-]\w+,?[ ./-]\d+(?: .*)?") < MOST:
        return None
    fitting: dict[ColumnType, set[str]] = {}
    for day in DAY_FORMATS:
        for clock in CLOCK_FORMATS:
            type = ColumnType(type="timestamp" if clock else "date", format=day + clock)
            fitting[type] = set(values.matching(time_pattern(type)))
    best = max(fitting, key=lambda type: values.share(fitting[type]))
    fits_best = fitting.pop(best)
    if values.share(fits_best) < MOST:
        return None
    for fits_rival in fitting.values():
        # Only a value that fits just one of the two formats says which it is.
        telling = fits_best ^ fits_rival
        if not telling or values.share(telling & fits_best) < MOST * values.share(telling):
            return None
    return best


def typed_value(column: Column, type: ColumnType | None) -> Expr:
    """In the engine, the value as the type that its text reads as: NULL where it is unreadable or infinite."""
    if column.type.kind == "float":
        return column.value.only(is_finite(column.value)).shared()
    if type is None or not column.is_text:
        return column.value
    match type.type:
        case "date" | "timestamp":
            return replace(column, declared=type).moment
        case "integer" | "number":
            return column.real
        case "boolean":
            return column.boolean
    return column.value


def with_learned_type(column: Column) -> Column:
    """A column of text, as if what it reads as had been declared."""
    type = type_of(column) if column.is_text else None
    return replace(column, declared=type) if type else column


def magnitude(column: Column) -> Expr | None:
    """The number, or the time in microseconds, as a double; None for a column of anything else."""
    column = with_learned_type(column)
    if column.kind in ("date", "timestamp"):
        return Expr("cast", DOUBLE, column.instant).shared()
    if column.kind in ("integer", "decimal", "float"):
        return column.real
    return None
