"""What every kind of column shares: loose rules on the whole batch, which block it when a column is nonsense.

They stand in where an exact rule on each row would raise false alarms, or would give private values away.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dq_ops.explore.suggesting.batches import Batches, Suggestion, suggestion
from dq_ops.learning.sampled import SampledColumn

FEWEST_VALUES = 20
MOST = 0.5
UNLIKELY = 1e-5
CHANGING = (
    r"\b(?:version|release|build|campaign|promo|promotion|coupon|experiment|batch|file|period|season|sprint|run|load|"
    r"partition|month|week|day|weekday|quarter|year)\b"
)
"""Names of what may have one value in this batch, and a new one in the next."""


def may_change(values: SampledColumn) -> bool:
    return bool(re.search(CHANGING, values.words))


def on_empty(values: SampledColumn) -> str | None:
    """Whether a batch must have values is for the rules on presence to say."""
    return "skip" if values.present < len(values.codes) else None


def mostly(values: SampledColumn, kind: str, evidence: str, least: float = MOST, **keys: Any) -> Suggestion:
    """At least this share of the values pass a row rule. The others are no bad rows."""
    of = suggestion(kind, "", column=values.name, **keys).rule
    return suggestion("pass_rate", evidence, proven=True, of=of, min=least, on_empty=on_empty(values))


def always_varies(values: SampledColumn, batches: Batches) -> bool:
    """Whether neither chance nor the order of the rows could fill a batch with one value."""
    if len(values.counts) < 2 or may_change(values):
        return False
    fewest = batches.fewest_values(values)
    if (values.counts.max() / values.present) ** fewest > UNLIKELY:
        return False
    codes = values.codes[batches.order]
    codes = codes[codes >= 0]
    starts_of_runs = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    longest_run = np.diff(starts_of_runs).max()
    # In a sample, each repeat stands for many rows.
    return bool(1 + (longest_run - 1) / batches.drawn <= fewest / 2)


def variety(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    if always_varies(values, batches):
        evidence = "no long run of rows has just one value, as a default or a placeholder would"
        yield suggestion("not_constant", evidence, proven=True, column=values.name)
