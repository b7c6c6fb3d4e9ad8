"""strptime formats, compiled to a pattern because no two engines read them alike."""

import re
from typing import Annotated

from pydantic import AfterValidator

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
OFFSET = r"Z|[+-](?:0\d|1[0-5])(?::?[0-5]\d)?"
DIRECTIVES = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "m": r"1[0-2]|0?[1-9]",
    "b": "|".join(month[:3] for month in MONTHS),
    "B": "|".join(MONTHS),
    "d": r"3[01]|[12]\d|0?[1-9]",
    "a": "|".join(day[:3] for day in DAYS),
    "A": "|".join(DAYS),
    "H": r"2[0-3]|[01]?\d",
    "I": r"1[0-2]|0?[1-9]",
    "p": "am|pm",
    "M": r"[0-5]?\d",
    "S": r"[0-5]?\d",
    "f": r"\d{1,6}",
    "z": OFFSET,
}


def compile_format(format: str) -> tuple[str, list[str]]:
    """A pattern with a group for each directive, and the directives in order."""
    pattern, directives = "", []
    for token in re.findall(r"%-?.?| +|.", format, re.DOTALL):
        if token[0] != "%" or token == "%%":
            pattern += " +" if token[0] == " " else re.escape(token[0])
        elif token[-1] in DIRECTIVES and token[-1] not in directives:
            pattern += f"({DIRECTIVES[token[-1]]})"
            directives.append(token[-1])
        else:
            raise ValueError(f"{token} is unknown or repeated; a format may use %{' %'.join(DIRECTIVES)}")
    if not directives:
        raise ValueError(f"{format!r} has no directive; write a strptime format such as %d/%m/%Y")
    return f"(?i:{pattern})", directives


def _check_format(format: str) -> str:
    compile_format(format)
    return format


TimeFormat = Annotated[str, AfterValidator(_check_format)]
