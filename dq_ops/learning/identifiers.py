"""Whether a single column names its rows, going by its name and by how seldom its values repeat."""

import re

from dq_ops.learning.census import FEWEST_VALUES, Census
from dq_ops.learning.data_classes import name_words
from dq_ops.learning.placeholders import real_values
from dq_ops.sql.column import Column

IDENTIFIER = r"\b(?:\w*uid|id|key|no|nr|number|ref|reference|sku|serial|account|token|hash|rownames|index)$|^id\b"


def is_named_as_identifier(name: str) -> bool:
    return bool(re.search(IDENTIFIER, name_words(name)))


def is_first(column: Column) -> bool:
    return column.name == column.table.schema.names[0]


def is_meant_as_key(column: Column, type: str, census: Census, distinct: int, present: int) -> bool:
    """Whether the few values that repeat, if any do, are faults. `type` is what the values read as."""
    if present < FEWEST_VALUES or type not in ("text", "integer"):
        return False
    # Placeholders are no keys, and must not hide that the rest are.
    values = real_values(census)
    distinct_share = distinct / present / (census.share(values.counts) or 1)
    if name_words(column.name) == "id":
        return distinct_share >= 0.9
    if is_named_as_identifier(column.name):
        return distinct_share >= 0.95
    if distinct_share < 0.99:
        return False
    if type == "text":
        return values.share_matching(r"\S+") > 0.9  # codes, and no sentences
    return is_first(column)  # elsewhere, whole numbers that never repeat are as likely to be amounts
