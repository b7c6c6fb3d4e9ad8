"""How most values of a text column are written: their type, case and format, and how they spell missing."""

import re
from collections import Counter, defaultdict
from typing import Literal

from dq_ops.learning.batch_summary import text_format
from dq_ops.learning.census import Census
from dq_ops.model.formats import OFFSET, compile_format
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.column import Column
from dq_ops.sql.parsing import ISO_DATE, ISO_TIME, WHOLE_NUMBER

MOST = 0.6
"""The share of a column that makes a convention. So up to 40% can be found at fault."""
NEARLY_ALL = 0.97
ESTABLISHED = 5
"""A value in so many rows, and never spelt another way, is a category and no slip."""

BLANK = r"[\s\x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]*"
PLACEHOLDER = (
    rf"{BLANK}|\s*(?:[-?.*_/#\u2013\u2014]+|\\N|(?i:#?n[/.]a\.?|[<(\[]?(?:null|nan|undefined|blank|empty)[>)\]]?"
    r"|<na>|nat|tb[adc]|x{3,12}|#(?:value|ref|div/0|num|null)!|#name\?))\s*"
)
DOUBTFUL_WORD = r"\s*(?i:na|none|nil|unknown|unk|missing|not (?:available|applicable|known|specified)|no data)\s*"
TIME_FORMATS = [
    day + clock
    for day in (
        "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d %b %Y",
        "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%d %B %Y",
    )
    for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]  # fmt: skip

Style = Literal["upper", "lower", "title", "sentence", "capitalized"]
_LETTERS = [chr(code) for span in ((0xC0, 0x180), (0x386, 0x3CF)) for code in range(*span) if code != 0xDF]
_BIG = "A-Z\u0400-\u042f" + "".join(filter(str.isupper, _LETTERS))
_SMALL = "a-z\u0430-\u045f" + "".join(filter(str.islower, _LETTERS))
_LEAD = rf"[^{_BIG}{_SMALL}\d]*"
_PARTICLE = "(?:a|an|and|as|at|by|for|from|in|of|on|or|the|to|with|d[aeiou]|de[lnr]|l[ae]|v[ao]n)"
_WORD = rf"(?:[^ {_SMALL}][^ ]*)?"
_MARK = f"[^ {_BIG}{_SMALL}]"
_ABBREVIATION = rf"[{_BIG}]{{0,4}}(?:{_MARK}[{_BIG}]{{0,4}})*"
_NOT_SHOUTED = rf"(?s:.*[{_SMALL}\d].*)|[^{_BIG}]*|{_ABBREVIATION}"  # digits make it a code
STYLES: dict[Style, tuple[str, ...]] = {
    "upper": (f"[^{_SMALL}]*",),
    "lower": (f"[^{_BIG}]*",),
    "title": (rf"{_WORD}(?: (?:{_WORD}|{_PARTICLE}))*", _NOT_SHOUTED),
    "sentence": (rf"{_LEAD}(?:[{_BIG}\d][^{_BIG}]*(?:[.!?] +[{_BIG}][^{_BIG}]*)*)?|{_ABBREVIATION}",),
    "capitalized": (rf"{_LEAD}(?:[{_BIG}\d](?s:.*))?", _NOT_SHOUTED),
}
"""Patterns that must all match, for Latin, Greek and Cyrillic letters."""


def placeholders(census: Census) -> list[str]:
    """The values that stand for a missing one. Among words, `None` may be a category, and among codes, `NA`."""
    sure, doubtful = census.matching(PLACEHOLDER), census.matching(DOUBTFUL_WORD)
    rest = census.counts.keys() - {*sure, *doubtful}
    if census.share(text for text in rest if re.fullmatch("[A-Z]{2}", text)) > census.share(rest) / 2:
        doubtful = [text for text in doubtful if text != "NA"]
    if census.share(text for text in rest if re.search(r"\d|@", text)) <= census.share(rest) / 2 and not sure:
        doubtful = [text for text in doubtful if text.strip() == "NA"]
    if census.share(sure) > MOST and len(sure) > 1 and not rest:
        return []  # a column of marks, such as * and **
    return sure + doubtful


def real_values(census: Census) -> Census:
    return census.without(placeholders(census))


def find_type(column: Column, census: Census) -> ColumnType | None:
    """What most of a text column reads as. Digits with a leading zero are a code."""
    if column.declared:
        return None if column.declared.type in ("text", "json") else column.declared
    values, notation = real_values(census), column.table.schema
    plain = {
        text: text.replace(notation.thousands or "\0", "").replace(notation.decimal, ".") for text in values.counts
    }
    numbers = [text for text in plain if re.fullmatch(PLAIN_NUMBER, plain[text])]
    if (share := values.share(numbers)) >= MOST:
        others = plain.keys() - set(numbers)
        # `<1`, 1, 2 and `2+` are categories, but `2 kg` beside `2` is not.
        stray = [text for text in others if re.sub(r"^[^\d<>≤≥-]+|[^\d+]+$", "", text) in plain.keys() - others]
        is_coded = len(numbers) < 10 and share < NEARLY_ALL and values.share(stray) < (1 - share) / 2
        if is_coded or values.share(values.matching(r"0\d+")) > 0.01:
            return None
        whole = [text for text in numbers if re.fullmatch(WHOLE_NUMBER, plain[text])]
        is_whole = values.share(whole) >= 0.99 * share and len(whole) >= 0.9 * len(numbers)
        return ColumnType(type="integer" if is_whole else "number")
    if values.share(values.matching(" *(?i:true|false) *")) >= MOST:
        return ColumnType(type="boolean")
    if values.share(values.matching(r"(?s).*\d.*")) < MOST:
        return None
    dates = values.share(values.matching(f" *{ISO_DATE} *"))
    timestamps = values.share(values.matching(f" *{ISO_DATE}[T ]{ISO_TIME} ?(?:{OFFSET})? *"))
    if dates + timestamps >= MOST:
        return ColumnType(type="date" if dates > 4 * timestamps else "timestamp")
    if values.share(values.matching(r"\w+[ ./-]\w+,?[ ./-]\d+(?: .*)?")) < MOST:
        return None
    shares = {format: values.share(values.matching(compile_format(format)[0])) for format in TIME_FORMATS}
    best = max(shares, key=shares.__getitem__)
    return ColumnType(type="timestamp" if ":" in best else "date", format=best) if shares[best] >= MOST else None


def _fitting(census: Census, style: Style) -> set[str]:
    return set.intersection(*(set(census.matching(pattern)) for pattern in STYLES[style]))


def find_style(census: Census) -> Style | None:
    values = real_values(census)
    values = values.without(values.matching(f"[^{_BIG}{_SMALL}]*"))
    usual = {text.casefold(): text for text in reversed(values.counts)}  # the commonest spelling of each
    fitting = {style: _fitting(values, style) for style in STYLES}

    def kinds(style: Style) -> float:
        return sum(text in fitting[style] for text in usual.values()) / (len(usual) or 1)

    def is_plain(style: Style) -> bool:
        """Whether what departs from the style is a respelling, or is wholly in one case."""
        odd = values.counts.keys() - fitting[style] - fitting["upper"] - fitting["lower"]
        return values.share(text for text in odd if usual[text.casefold()] not in fitting[style]) <= 0.002

    for styles in (("upper", "lower"), ("title", "sentence"), ("capitalized",)):
        style: Style = max(styles, key=lambda style: values.share(fitting[style]))
        share = values.share(fitting[style])
        is_clear = is_plain(style) or (share >= 0.9 and style not in ("title", "sentence"))
        if share >= MOST and kinds(style) >= MOST and is_clear:
            return style
    return None


def established(census: Census, style: Style) -> set[str]:
    """The values whose own capitals depart from the column's style, as `MAZDA` beside `Ford`."""
    values = real_values(census)
    if values.share(fitting := _fitting(values, style)) < MOST:
        return set()
    spellings = Counter(text.strip().casefold() for text in values.counts)
    odd = {text: count for text, count in values.counts.items() if text not in fitting and not text.islower()}
    alone = {text for text in odd if spellings[text.strip().casefold()] == 1 and not re.fullmatch(DOUBTFUL_WORD, text)}
    # Slips would give the repeated values rivals. If those in capitals have none, the rare ones are no slips either.
    shouted = set(filter(str.isupper, odd))
    is_custom = sum(odd[text] >= 3 for text in shouted & alone) >= max(ESTABLISHED, 2 * len(shouted - alone))
    return {text for text in alone if odd[text] >= ESTABLISHED or (is_custom and text in shouted)}


def find_formats(census: Census) -> list[str]:
    """The few formats of a column of codes. One that only has other separators than a commoner one is left out."""
    values = real_values(census)
    if values.share(values.matching(r"[ -~]*\d[ -~]*")) < MOST:
        return []
    shares = values.shares_by(text_format)
    kinds = Counter(map(text_format, values.counts))
    # Formats are one code written two ways if their values have the same letters and digits in the same places.
    layouts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, weight in values.weights.items():
        layouts[text_format(text)][re.sub("[A-Za-z]", "A", re.sub(r"\d", "9", re.sub(r"[\W_]", "", text)))] += int(
            weight
        )
    usual: list[str] = []
    explained = 0.0
    for format, share in shares.items():
        layout = layouts[format].most_common(1)[0][0]
        is_respelt = any(layout in layouts[other] and shares[other] >= 1.5 * share for other in usual)
        if not is_respelt and share >= 0.02 and format.isascii():
            usual.append(format)
        explained += share if is_respelt or format in usual else 0
    is_code = len(values.counts) >= 10 * len(usual) and len(usual) <= 3 and all(kinds[format] > 1 for format in usual)
    return usual if is_code and explained >= NEARLY_ALL and sum(map(shares.__getitem__, usual)) >= MOST else []
