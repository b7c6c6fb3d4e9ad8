"""Whether a column looks personal: by its data class, by its name, or by what its text holds."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.learning.data_classes import DATA_CLASSES, ValueClass, name_words
from dq_ops.sql.column import Column

PERSONAL = (
    r"\b(?:e ?mail|\w*phone|mobile|ssn|passport|password|passwd|secret|token|gender|sex|race|"
    r"ethnicity|religion|diagnosis|iban|birth\w*|born|licen[cs]e|(?:tax|national) id|(?:card|account) (?:no|number)|"
    r"nationality|citizenship|marital|disability|post ?code|postal code|zip ?code|zip$|card last|cvv|pwd|"
    r"(?:api|access|private) ?key|vorname|nachname|pr[eé]nom|apellidos?)\b"
)
PAY = r"\b(?:salary|income|wage)\b"
ABOUT_PAY = r"\b(?:verif\w+|status|type|source|flag|is|has|currency|period|frequency|basis)\b"
"""Beside a word for pay, these name a fact about it, and not how much it is."""
PERSON = (
    r"^(?:\w ?)?name$|\b(?:first|last|addr|login|by|"
    r"(?:user|author|owner|manager|assignee|agent|rep|driver|customer|client|employee|"
    r"patient|person|contact|doctor|student|member|passenger|buyer|seller|sender|recipient|guest|cashier|teacher|"
    r"nurse|technician|reviewer|approver|salesperson|account|acct|\w*holder)(?: ?name)?)$"
)
CLUES = ("@", r"\d{3}[ -]?\d\d", r"\d\.\d+\.\d")
"""Only text with one of these can mention a person."""
SPACED_NUMBER = r"\+\d[\d ()-]{7,}\d|\b\d{4}(?:[ -]\d{3,4}){3}\b"
FULL_NAME = r"^\p{Lu}\p{Ll}+,?(?: \p{Lu}\.?)? \p{Lu}[\p{L}'-]*\p{Ll}$"
MOST_SEARCHED = 200
MOST_LABELS = 10


def is_sensitive(column: Column, data_class: ValueClass | None, texts: pa.Array | None) -> bool:
    """Declared so, or personal. `texts` are the distinct values of a column that is not numbers or dates."""
    words = name_words(column.name)
    if column.sensitive or (data_class and data_class.personal) or re.search(PERSONAL, words):
        return True
    if re.search(PAY, words) and not _is_only_about_pay(words, texts):
        return True
    if texts is None:
        return False
    if re.search(PERSON, words):  # only as text is a `customer` or an `owner` somebody's name
        return True
    if len(texts) > 2 and pc.match_substring_regex(texts, FULL_NAME).true_count > 0.8 * len(texts):
        return True
    for clue in CLUES:
        likely = texts.filter(pc.match_substring_regex(texts, clue))
        if _mention_a_person(likely[:: len(likely) // MOST_SEARCHED + 1].tolist()):
            return True
    return False


def _is_only_about_pay(words: str, texts: pa.Array | None) -> bool:
    """`verified_income` could be an amount, so there the values must be a few words."""
    if texts is None:
        return bool(re.search(r"\b(?:flag|type|status)$|^(?:is|has)\b", words))
    has_digits = pc.match_substring_regex(texts, r"\d").true_count > 0
    return bool(re.search(ABOUT_PAY, words)) and len(texts) <= MOST_LABELS and not has_digits


def _mention_a_person(texts: list[str]) -> bool:
    """Whether any holds an address or a number that could be nothing but personal."""
    if not texts:
        return False
    parts = set(texts)
    for text in texts:
        parts.update(re.findall(SPACED_NUMBER, text))
        parts.update(word.strip(".") for word in re.split(r"[\s\"'<>(),;=]+|: ", text))
    for each in DATA_CLASSES.values():
        needs_the_name = each.named and not each.telling
        if not each.personal or not each.judges_values or needs_the_name:
            continue
        telling = filter(re.compile(each.telling).fullmatch, parts) if each.telling else parts
        if any(map(each.accepts, telling)):
            return True
    return False
