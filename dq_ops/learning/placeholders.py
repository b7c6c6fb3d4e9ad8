"""How a column of text spells a missing value."""

import re

from dq_ops.learning.census import MOST, Census

BLANK = r"[\s\x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]*"
PLACEHOLDER = (
    rf"{BLANK}|\s*(?:[-?.*_/#\u2013\u2014]+|\\N|(?i:#?n[/.]a\.?|[<({{\[]?(?:null|nan|undefined|blank|empty)[>)}}\]]?"
    r"|<na>|nat|tb[adc]|x{3,12}|#(?:value|ref|div/0|num|null)!|#name\?))\s*"
)
DOUBTFUL_WORD = (
    r"\s*(?i:na|none|nil|unknown|unk|missing|not (?:available|applicable|known|specified|provided|given)|no data)\s*"
)


def find_placeholders(census: Census) -> list[str]:
    """The values that stand for a missing one. Among words, `None` may be a category, and among codes, `NA`."""
    sure = census.matching(PLACEHOLDER)
    doubtful = census.matching(DOUBTFUL_WORD)
    if not sure and not doubtful:
        return []
    if not doubtful and census.share(sure) <= MOST:
        return sure
    rest = census.counts.keys() - {*sure, *doubtful}
    half_the_rest = census.share(rest) / 2
    among_codes = census.share(text for text in rest if re.fullmatch("[A-Z]{2}", text)) > half_the_rest
    among_words = census.share(text for text in rest if re.search(r"\d|@", text)) <= half_the_rest
    if among_codes:
        doubtful = [text for text in doubtful if text != "NA"]
    if among_words and not sure:
        doubtful = [text for text in doubtful if text.strip() == "NA"]
    if census.share(sure) > MOST and len(sure) > 1 and not rest:
        return []  # a column of marks, such as * and **
    return sure + doubtful


def real_values(census: Census) -> Census:
    return census.without(find_placeholders(census))
