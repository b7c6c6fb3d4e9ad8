"""Formats of dates, which the standard writes as Java does."""

import re

from dq_ops.suite.formats.drafts import NotImportedError

ISO_NAMES = ("date", "datetime", "date-time", "iso8601", "iso-8601", "iso 8601", "rfc3339")
DIRECTIVES = {
    "yyyy": "%Y", "uuuu": "%Y", "YYYY": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m",
    "dd": "%d", "DD": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I",
    "a": "%p", "mm": "%M", "ss": "%S", "S": "%f", "SS": "%f", "SSS": "%f", "SSSSSS": "%f",
    "X": "%z", "XX": "%z", "XXX": "%z", "xxx": "%z", "Z": "%z", "T": "T",
}  # fmt: skip
TOKEN = re.compile(r"'(?P<quoted>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*|.")


def as_strptime(written: str) -> str | None:
    """None for ISO 8601, which is read by default."""
    if written.lower() in ISO_NAMES:
        return None
    format = ""
    for token in TOKEN.finditer(written):
        if token["quoted"] == "Z":  # the time is then in UTC, whatever the suite's zone
            format += "%z"
        elif token["quoted"] is not None:
            format += token["quoted"].replace("%", "%%") or "'"
        elif token[0] in DIRECTIVES:
            format += DIRECTIVES[token[0]]
        elif token["letter"] or token[0] in "[]":
            raise NotImportedError(f"its `format` has {token[0]!r}, which cannot be read")
        else:
            format += token[0].replace("%", "%%")
    return format
