"""Dates as people write them, in partitions and in paths: with English names, or with the year last."""

import re
from contextlib import suppress
from datetime import UTC, datetime


def _word(choices: str) -> str:
    """In any case, and not as part of a longer word, unless a capital sets it off, as in ordersDec."""
    return rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{choices})(?![a-z])(?!(?<=[A-Z])[A-Z])"


YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"
MONTH = _word(
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = _word(
    "mon(?:day)?|tue(?:s|sday)?|wed(?:nesday)?|thu(?:rs?|rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?",
)
_ORDINAL = r"(?<=\d)(?:st|nd|rd|th)"
_GAP = r"[-_./, ]{0,2}(?:(?:year|month|day)=)?"
_PERIOD = _word(r"q[1-4]|(?:w|week[-_=]?)\d\d?") + r"(?!\d)"
_PART = rf"(?:\{{(?:year|month|weekday)\}}|(?<!\d)\d\d?(?!\d)(?:{_ORDINAL})?)"
_TAIL = r"[-_T]?\*|[-_T]\d{3,6}(?!\d)"  # a time of day or a counter, which may have been left open with the year

_HEX = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{12,}"  # dec and feb are hexadecimal
_YEAR_FIRST = rf"(?<!\d[-_./]){YEAR}(?:[-_./ T:]\d\d?(?!\d))+"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_UNORDERED = "|".join(
    [
        rf"(?<!\d){_DAY}[-_./ ]{_DAY}[-_./ ]{YEAR}",
        rf"^(?=\d\d\D\d\d\D){_DAY}[-./]{_DAY}[-./]\d\d$|^\d\d?/\d\d?/\d\d$",
        rf"^(?=\d{{8}}$){_DAY}{_DAY}20[1-3]\d$",
        rf"^(?:{_PERIOD}|{_DAY})[-_./ ]{YEAR}$",
        rf"(?:^|(?<!\w)\d{{1,4}}{_GAP}|_\d{{1,4}}{_GAP})(?:{MONTH}|{WEEKDAY})(?![^\W_])",
        rf"{MONTH}{_GAP}\d",
    ]
)


def written_time(text: str) -> datetime | None:
    """Where there is only one reading: 31.12.2025, 31Dec2025, Wed, December 31st 2025, or Dec-2025."""
    formats = ["%d.%m.%Y"]
    if re.search(MONTH, text):
        bare = re.sub(f"{WEEKDAY}|{_ORDINAL}", " ", text)
        shortened = re.sub(MONTH, lambda month: f" {month[0][:3]} ", bare)
        text = " ".join(re.findall(r"[^\W_]+", shortened))
        formats = ["%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b"]
    if re.search(YEAR, text):
        for format in formats:
            with suppress(ValueError):
                return datetime.strptime(text, format).replace(tzinfo=UTC)
    return None


def is_unordered_date(text: str) -> bool:
    """Whether it looks like a date that would not sort as text, such as 01/02/2026 or Dec31."""
    without_ids = re.sub(_HEX, "#", text)
    return re.search(_UNORDERED, re.sub(_YEAR_FIRST, "#", without_ids)) is not None


def calendar_opened(name: str, year: int) -> list[str]:
    """A name with its written dates left open, and then with their days kept, in case those are no days.

    A folder that is only a number is taken for a year if it is next to `year`.
    """
    name = re.sub(MONTH, "{month}", name)
    name = re.sub(WEEKDAY, "{weekday}", name)
    name = re.sub(rf"({YEAR}{_GAP}){_PERIOD}", r"\1{month}", name)
    name = re.sub(rf"{_PERIOD}(?={_GAP}{YEAR})", "{month}", name)
    name = re.sub(rf"(\{{month\}}(?:{_GAP}{_PART})?{_GAP}){YEAR}", r"\1{year}", name)
    name = re.sub(rf"{YEAR}(?={_GAP}(?:{_PART}{_GAP})?\{{month\}})", "{year}", name)
    name = re.sub(rf"(/|year=)(?:{year - 1}|{year}|{year + 1})(?=/)", r"\1{year}", name)
    whole = re.sub(rf"(?:{_PART}{_GAP})*\{{month\}}(?:{_GAP}{_PART}|{_TAIL})*", "{date}", name)
    return [whole, name]
