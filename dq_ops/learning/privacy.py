"""Signs of personal data that no data class sees: in a column's name, and inside its text."""

import re

from dq_ops.learning.data_classes import DATA_CLASSES, name_words

PERSONAL = (
    r"\b(?:e ?mail|\w*phone|mobile|ssn|passport|password|passwd|secret|token|salary|income|wage|gender|sex|race|"
    r"ethnicity|religion|diagnosis|iban|birth\w*|born|licen[cs]e|(?:tax|national) id|(?:card|account) (?:no|number)|"
    r"nationality|citizenship|marital|disability|post ?code|postal code|zip ?code|zip$|card last|cvv|pwd|"
    r"(?:api|access|private) ?key|vorname|nachname|pr[eé]nom|apellidos?)\b"
)
PERSON = (
    r"^(?:\w ?)?name$|\b(?:first|last|addr|login|by|"
    r"(?:user|author|owner|manager|assignee|agent|rep|driver|customer|client|employee|"
    r"patient|person|contact|doctor|student|member|passenger|buyer|seller|sender|recipient|guest|cashier|teacher|"
    r"nurse|technician|reviewer|approver|salesperson|account|acct|\w*holder)(?: ?name)?)$"
)
CLUES = ("@", r"\d{3}[ -]?\d\d", r"\d\.\d+\.\d")
"""Only text with one of these can mention a person."""
SPACED_NUMBER = r"\+\d[\d ()-]{7,}\d|\b\d{4}(?:[ -]\d{3,4}){3}\b"


def looks_personal(name: str, is_text: bool = True) -> bool:
    """By the column's name alone. Only as text is a `customer` or an `owner` somebody's name."""
    return bool(re.search(f"{PERSONAL}|{PERSON}" if is_text else PERSONAL, name_words(name)))


def mentions_a_person(text: str) -> bool:
    """Whether it holds an address or a number that could be nothing but personal."""
    parts = {text, *re.findall(SPACED_NUMBER, text), *(p.strip(".") for p in re.split(r"[\s\"'<>(),;=]+|: ", text))}
    return any(
        each.accepts(part)
        for each in DATA_CLASSES.values()
        if each.personal and each.judges_values and (each.telling or not each.named)
        for part in parts
        if not each.telling or re.fullmatch(each.telling, part)
    )
