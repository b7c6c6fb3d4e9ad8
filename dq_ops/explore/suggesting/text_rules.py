"""Rules for a column of text: its allowed values, or else its class, its pattern or its letter case."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dq_ops.explore.suggesting.batches import (
    ENOUGH,
    Batches,
    Suggestion,
    floor_share,
    percent,
    quoted,
    rule_name,
    suggestion,
)
from dq_ops.learning.data_classes import ValueClass
from dq_ops.learning.formats import character_classes
from dq_ops.learning.sampled import Array, SampledColumn, matches

MOST_LISTED, LONGEST_LISTED = 30, 60
FEWEST_CODES = 10
MOST_SHAPES = 500
GROWING = r"\b(?:version|release|build|campaign|promo|promotion|coupon|experiment|batch|file|period|season|sprint)\b"
NUMBERED = r".*(?:(?:19|20)\d\d|\d{5}).*"
CALENDAR = (
    r"(?i:v?\d+(?:\.\d+){2}.*|v\d[\d.]*|(?:fy|q|h|k?w)[ -]?\d\d?(?:\W.*)?|"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|[ey]|ust|t?ember|ober)?(?:\W*\d+)?)"
)
"""2026-Q1, FY26, March and 4.1.0 are dates by another name."""
CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9"}


def text_rules(values: SampledColumn, batches: Batches, dense: bool) -> Iterator[Suggestion]:
    """Each of these is tried on the whole table, and the first that may block makes the later ones needless."""
    yield from _listed(values, batches)
    found = values.data_class
    if found and found.judges_values:
        yield _of_class(values, found)
    elif not values.is_secret_category:
        yield from _pattern(values, batches)
    if dense and values.present >= ENOUGH and not values.is_secret_category:
        yield from _letter_case(values, batches)


def _of_class(values: SampledColumn, data_class: ValueClass) -> Suggestion:
    share = values.census.share(filter(data_class.accepts, values.census.counts))
    keys: dict[str, Any] = {"column": values.name, "class": data_class.name}
    if share < 1:
        keys["min_pass_rate"] = floor_share(share * 0.95)
    evidence = f"{percent(share)} of the values tried are of this class"
    return suggestion("data_class", evidence, share == 1 and values.present >= ENOUGH, **keys)


def _listed(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    counts = values.counts
    if values.sensitive or values.is_identifier or not 2 <= len(counts) <= min(MOST_LISTED, values.present / 10):
        return
    listed = values.distinct.tolist()
    dated = matches(values.distinct, NUMBERED).any() or matches(values.distinct, CALENDAR).mean() > 0.5
    if dated or max(map(len, listed)) > LONGEST_LISTED:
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
    evidence = f"{len(counts)} values, the rarest in {counts.min():,} of {batches.counted(values.present)}"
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
    pattern = _layout_pattern(shapes, gains_digits) or _alphabet_pattern(shapes, gains_digits)
    if pattern:
        evidence = f"all {batches.counted(values.present)} fit, of which {len(values.counts):,} differ"
        yield suggestion("matches", evidence, values.present >= ENOUGH, column=values.name, pattern=pattern)


def _layout_pattern(shapes: Counter[str], gains_digits: bool) -> str | None:
    """If all have one format: that format, with the length of each run where it never varies."""
    if len(shapes) > MOST_SHAPES:
        return None
    runs = [[(mark, len(list(run))) for mark, run in groupby(shape)] for shape in shapes]
    if len({tuple(mark for mark, _ in each) for each in runs}) > 1:
        return None
    pattern = ""
    for alike in zip(*runs, strict=True):
        mark, length = alike[0]
        if mark in CLASSES:
            pattern += f"[{CLASSES[mark]}]"
        else:
            pattern += mark if mark == "-" else re.escape(mark)
        if len(set(alike)) > 1 or (mark == "9" and gains_digits):
            pattern += "+"
        elif length > 1:
            pattern += f"{{{length}}}"
    return pattern


def _alphabet_pattern(shapes: Counter[str], gains_digits: bool) -> str | None:
    marks = sorted(set("".join(shapes)))
    rarest = min(sum(count for shape, count in shapes.items() if mark in shape) for mark in marks)
    if rarest < 0.02 * shapes.total():  # where there is one stray character, there will be others
        return None
    alphabet = "[" + "".join(CLASSES.get(mark) or re.escape(mark) for mark in marks) + "]"
    lengths = set(map(len, shapes))
    if len(lengths) > 1 or gains_digits:
        return f"{alphabet}+"
    return f"{alphabet}{{{lengths.pop()}}}"


def _letter_case(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """With a few odd values it is a share, so that they are no bad rows, but a column in another case blocks."""
    capitals = np.asarray(pc.not_equal(values.distinct, pc.utf8_lower(values.distinct)))
    small = np.asarray(pc.not_equal(values.distinct, pc.utf8_upper(values.distinct)))
    name = quoted(values)
    has_capitals = f"{name} != lower({name})"
    has_small = f"{name} != upper({name})"
    styles: dict[str, tuple[Array, str]] = {
        "upper": (capitals & ~small, f"{has_capitals} AND {name} = upper({name})"),
        "lower": (small & ~capitals, f"{has_small} AND {name} = lower({name})"),
        "mixed": (capitals & small, f"{has_capitals} AND {has_small}"),
    }
    style = max(styles, key=lambda style: values.share(styles[style][0]))
    fits, condition = styles[style]
    if style != "mixed" and fits.all() and len(fits) >= 2 * FEWEST_CODES:
        evidence = f"so in all {batches.counted(values.present)}, of which {len(fits):,} differ"
        yield suggestion("capitalization", evidence, column=values.name, style=style)
    least = batches.least_share(np.append(fits, np.nan)[values.codes], values.present / len(values.codes))
    if least > 0.1:
        yield suggestion(
            "aggregate",
            f"{percent(values.share(fits))} of {batches.counted(values.present)} are in {style} case",
            proven=True,
            name=rule_name(style, "case", values.name),
            sql=f"count_if({condition}) / count({name})",
            min=floor_share(least * 0.8),
        )
