"""Rules for each row of a column of text: its allowed values, or else its class, its pattern or its letter case."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, floor_share, percent, suggestion
from dq_ops.explore.suggesting.patterns import alphabet_pattern, layout_pattern
from dq_ops.learning.data_classes import ValueClass
from dq_ops.learning.formats import character_classes
from dq_ops.learning.sampled import SampledColumn, matches

MOST_LISTED, LONGEST_LISTED = 30, 60
FEWEST_CODES = 10
GROWING = r"\b(?:version|release|build|campaign|promo|promotion|coupon|experiment|batch|file|period|season|sprint)\b"
NUMBERED = r".*(?:(?:19|20)\d\d|\d{5}).*"
CALENDAR = (
    r"(?i:v?\d+(?:\.\d+){2}.*|v\d[\d.]*|(?:fy|q|h|k?w)[ -]?\d\d?(?:\W.*)?|"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|[ey]|ust|t?ember|ober)?(?:\W*\d+)?)"
)
"""2026-Q1, FY26, March and 4.1.0 are dates by another name."""


def text_rules(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """Each of these is tried on the whole table, and the first that may block makes the later ones needless."""
    yield from _listed(values, batches)
    found = values.data_class
    if found and found.judges_values:
        yield _of_class(values, found)
    elif not values.is_secret_category:
        yield from _pattern(values, batches)
    if values.present >= ENOUGH and not values.is_secret_category:
        yield from _letter_case(values, batches)


def _of_class(values: SampledColumn, data_class: ValueClass) -> Suggestion:
    share = values.census.share(filter(data_class.accepts, values.census.counts))
    keys: dict[str, Any] = {"column": values.name, "class": data_class.name}
    if share < 1:
        keys["min_pass_rate"] = floor_share(share * 0.95)
    evidence = f"{percent(share)} of the values tried are of this class"
    return suggestion("data_class", evidence, share == 1 and values.present >= ENOUGH, **keys)


def are_dated(texts: pa.Array) -> bool:
    return bool(matches(texts, NUMBERED).any() or matches(texts, CALENDAR).mean() > 0.5)


def _listed(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    counts = values.counts
    if values.sensitive or values.is_identifier or not 2 <= len(counts) <= min(MOST_LISTED, values.present / 10):
        return
    listed = values.distinct.tolist()
    if are_dated(values.distinct) or max(map(len, listed)) > LONGEST_LISTED:
        return
    if (counts == 1).sum() > 0.005 * values.present:  # the share seen once is about the chance of a new one
        return
    rarest = counts.min() / values.present
    comes_and_goes = batches.comes_and_goes(values)
    if comes_and_goes and batches.unit != "stretches":
        return  # it follows the calendar
    doubt = None
    if batches.is_new_late(values.codes):
        doubt = "the held-out rows bring a new one"
    elif comes_and_goes or re.search(GROWING, values.words):
        doubt = "such a list tends to grow"
    elif rarest < min(0.02, 0.3 / len(counts)) or counts.min() < 20:
        doubt = "others as rare may yet turn up"
    evidence = f"{len(counts)} values, the rarest in {counts.min():,} of {batches.counted(values.present, 'rows')}"
    evidence += f"; {doubt or 'the held-out rows bring no other'}"
    yield suggestion("in_set", evidence, not doubt, column=values.name, values=listed)


def _pattern(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """For codes: one layout if they have one, or else their alphabet. It holds no letter or digit of any value."""
    if len(values.counts) < FEWEST_CODES or not matches(values.distinct, r"[!-~]{1,40}").all():
        return
    shapes: Counter[str] = Counter()
    for text, count in zip(values.distinct.tolist(), values.counts.tolist(), strict=True):
        shapes[character_classes(text)] += count
    marks = set("".join(shapes))
    if "a" in marks and "9" not in marks and len(shapes) > 1:
        return  # words, which will bring spaces, hyphens and accents
    gains_digits = values.is_identifier or batches.comes_and_goes(values)  # as a counter does
    pattern = layout_pattern(shapes, gains_digits) or alphabet_pattern(shapes, gains_digits)
    if pattern:
        evidence = f"all {batches.counted(values.present)} fit, of which {len(values.counts):,} differ"
        yield suggestion("matches", evidence, values.present >= ENOUGH, column=values.name, pattern=pattern)


def _letter_case(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    texts = values.distinct
    if len(texts) < 2 * FEWEST_CODES:
        return
    for style, same, opposite in (("upper", pc.utf8_upper, pc.utf8_lower), ("lower", pc.utf8_lower, pc.utf8_upper)):
        if same(texts).equals(texts) and not pc.equal(opposite(texts), texts).true_count:
            evidence = f"so in all {batches.counted(values.present)}, of which {len(texts):,} differ"
            yield suggestion("capitalization", evidence, column=values.name, style=style)
