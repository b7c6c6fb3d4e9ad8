"""Signs of personal data that no data class sees: in a column's name, and inside its text."""

import re

from dq_ops.rules.data_classes import DATA_CLASSES

PERSONAL = (
    r"\b(?:e ?mail|\w*phone|mobile|ssn|passport|password|passwd|secret|token|salary|income|wage|gender|sex|race|"
    r"ethnicity|religion|diagnosis|iban|birth\w*|born|licen[cs]e|(?:tax|national) id|(?:card|account) (?:no|number))\b"
)
PERSON = (
    r"^(?:\w ?)?name$|\b(?:login|by|(?:user|author|owner|manager|assignee|agent|rep|driver|customer|client|employee|"
    r"patient|person|contact|doctor|student|member|passenger)(?: ?name)?)$"
)
CLUES = ("@", r"\d{3}[ -]?\d\d", r"\d\.\d+\.\d")
"""Only text with one of these can mention a person."""
SPACED_NUMBER = r"\+\d[\d ()-]{7,}\d|\b\d{4}(?:[ -]\d{3,4}){3}\b"


def words_of(name: str) -> str:
    """`shipTo.zip_4` as `ship to zip`."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])|\d+", " ", name)).strip().lower()


def looks_personal(name: str, is_text: bool = True) -> bool:
    """By the column's name alone. Only as text is a `customer` or an `owner` somebody's name."""
    return bool(re.search(f"{PERSONAL}|{PERSON}" if is_text else PERSONAL, words_of(name)))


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
