"""Holds a private category to its common values without naming them.

A fingerprint is two digits of a value's MD5. One text in 256 has the same, so no value can be read from it. A guess
can be tried against it, as against any rule that could tell other words from these. So it is taken only of a value
that many rows share, and never of one that names a person or unlocks something.
"""

import hashlib
import re

import numpy as np

from dq_ops.explore.suggesting.batches import Batches, Suggestion, suggestion
from dq_ops.explore.suggesting.last_resort import may_change, on_empty
from dq_ops.explore.suggesting.text_rules import LONGEST_LISTED, are_dated
from dq_ops.learning.privacy import FULL_NAME, PERSON
from dq_ops.learning.sampled import SampledColumn, matches

DIGITS = 2
MOST_VALUES, FEWEST_ROWS = 6, 20
LEAST_SHARE = 0.1
"""Far above the share of any other texts that has these fingerprints by chance."""
SECRET = r"\b(?:pass\w+|pwd|pin|secret|token|key|name|vorname|nachname|pr[eé]nom|apellidos?)\b"


def usual_fingerprints(values: SampledColumn, batches: Batches) -> Suggestion | None:
    if not _is_a_category(values):
        return None
    commonest = batches.commonest_early(values, MOST_VALUES, fewest=1)
    commonest &= values.counts >= FEWEST_ROWS
    texts = values.distinct.filter(commonest)
    if not len(texts) or are_dated(texts) or not matches(texts, rf"[^@\n]{{1,{LONGEST_LISTED}}}").all():
        return None
    least = batches.safe_share(values, commonest)
    if least < LEAST_SHARE:
        return None
    # Sorted, so that they do not say which value is the commonest.
    fingerprints = sorted({hashlib.md5(text.encode()).hexdigest()[:DIGITS] for text in texts.tolist()})
    listed = ", ".join(f"'{each}'" for each in fingerprints)
    sql = f"left(md5({_quoted(values)}::text), {DIGITS}) in ({listed})"
    return suggestion(
        "pass_rate",
        "it is sensitive, so its common values are known only by two digits of their hashes",
        proven=True,
        name=f"usual_values_{values.name}",
        of={"rule": "expression", "sql": sql},
        min=least,
        on_empty=on_empty(values),
        missing_values=values.column.table.missing_values,
    )


def _is_a_category(values: SampledColumn) -> bool:
    """The fingerprint of a constant would speak for every row."""
    if len(values.counts) < 2 or not values.column.is_text or values.is_identifier or may_change(values):
        return False
    if re.search(PERSON, values.words) or re.search(SECRET, values.words):
        return False
    if values.data_class and values.data_class.personal and values.data_class.judges_values:
        return False
    return bool(np.mean(matches(values.distinct, FULL_NAME)) <= 0.8)


def _quoted(values: SampledColumn) -> str:
    _, path = values.column.table.locate(values.name)
    return ".".join('"' + part.replace('"', '""') + '"' for part in path)
