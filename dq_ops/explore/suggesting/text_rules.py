"""Rules for a column of text: its allowed values, or else its class, its pattern or its letter case."""

import re
from collections.abc import Iterator
from itertools import groupby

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
from dq_ops.learning.sampled import Array, Values, matches

MOST_LISTED, LONGEST_LISTED = 30, 60
FEWEST_CODES = 10
GROWING = r"\b(?:version|release|build|campaign|promo|promotion|coupon|experiment|batch|file|period|season|sprint)\b"
NUMBERED = r".*(?:(?:19|20)\d\d|\d{5}).*"
CALENDAR = (
    r"(?i:v?\d+(?:\.\d+){2}.*|v\d[\d.]*|(?:fy|q|h|k?w)[ -]?\d\d?(?:\W.*)?|"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|[ey]|ust|t?ember|ober)?(?:\W*\d+)?)"
)
"""2026-Q1, FY26, March and 4.1.0 are dates by another name."""
CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9"}


def text_rules(values: Values, batches: Batches, dense: bool) -> Iterator[Suggestion]:
    """Each of these is tried on the whole table, and the first that may block makes the later ones needless."""
    yield from _listed(values, batches)
    found = values.data_class
    if found and found.judges_values:
        share = sum(count for text, count in values.texts.items() if found.accepts(text)) / values.texts.total()
        evidence = f"{percent(share)} of the values tried are of this class"
        rate = None if share == 1 else floor_share(share * 0.95)
        sure = share == 1 and values.present >= ENOUGH
        keys = {"column": values.name, "class": found.name, "min_pass_rate": rate}
        yield suggestion("data_class", evidence, sure, **keys)  # type: ignore[arg-type]
    elif not values.is_secret_category:
        yield from _pattern(values, batches)
    if dense and values.present >= ENOUGH and not values.is_secret_category:
        yield from _letter_case(values, batches)


def _listed(values: Values, batches: Batches) -> Iterator[Suggestion]:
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
    if (passing := batches.comes_and_goes(values)) and batches.unit != "stretches":
        return  # it follows the calendar
    doubt = (
        "the held-out rows bring a new one"
        if batches.is_new_late(values.codes)
        else "such a list tends to grow"
        if passing or re.search(GROWING, values.words)
        else "others as rare may yet turn up"
        if rarest < min(0.02, 0.3 / len(counts)) or counts.min() < 20
        else None
    )
    evidence = f"{len(counts)} values, the rarest in {counts.min():,} of {batches.counted(values)}"
    evidence += f"; {doubt or 'the held-out rows bring no other'}"
    yield suggestion("in_set", evidence, not doubt, column=values.name, values=listed)


def _pattern(values: Values, batches: Batches) -> Iterator[Suggestion]:
    """For codes: one layout if they have one, or else their alphabet. It holds no letter or digit of any value."""
    if len(values.counts) < FEWEST_CODES or not matches(values.distinct, r"[!-~]{1,40}").all():
        return
    shapes = pc.unique(values.shapes).tolist()
    runs = [[(mark, len(list(run))) for mark, run in groupby(shape)] for shape in shapes[:500]]
    marks = sorted(set("".join(shapes)))
    if set(marks) >= {"a"} and "9" not in marks and len(shapes) > 1:
        return  # words, which will bring spaces, hyphens and accents
    counts = values.is_identifier or batches.comes_and_goes(values)  # a counter gains digits
    if len(shapes) <= len(runs) and len({tuple(mark for mark, _ in each) for each in runs}) == 1:
        pattern = ""
        for alike in zip(*runs, strict=True):
            mark, length = alike[0]
            fixed = len(set(alike)) == 1 and not (mark == "9" and counts)
            pattern += f"[{CLASSES[mark]}]" if mark in CLASSES else mark if mark == "-" else re.escape(mark)
            pattern += "+" if not fixed else f"{{{length}}}" if length > 1 else ""
    else:
        rarest = min(values.share(np.asarray(pc.match_substring(values.shapes, mark))) for mark in marks)
        if rarest < 0.02:  # where there is one stray character, there will be others
            return
        pattern = "[" + "".join(CLASSES.get(mark) or re.escape(mark) for mark in marks) + "]"
        pattern += f"{{{len(shapes[0])}}}" if len(set(map(len, shapes))) == 1 and not counts else "+"
    evidence = f"all {batches.counted(values)} fit, of which {len(values.counts):,} differ"
    yield suggestion("matches", evidence, values.present >= ENOUGH, column=values.name, pattern=pattern)


def _letter_case(values: Values, batches: Batches) -> Iterator[Suggestion]:
    """With a few odd values it is a share, so that they are no bad rows, but a column in another case blocks."""
    capitals, small = (
        np.asarray(pc.not_equal(values.distinct, to(values.distinct))) for to in (pc.utf8_lower, pc.utf8_upper)
    )
    name = quoted(values)
    has_capitals, has_small = f"{name} != lower({name})", f"{name} != upper({name})"
    styles: dict[str, tuple[Array, str]] = {
        "upper": (capitals & ~small, f"{has_capitals} AND {name} = upper({name})"),
        "lower": (small & ~capitals, f"{has_small} AND {name} = lower({name})"),
        "mixed": (capitals & small, f"{has_capitals} AND {has_small}"),
    }
    style = max(styles, key=lambda style: values.share(styles[style][0]))
    fits, condition = styles[style]
    if style != "mixed" and fits.all() and len(fits) >= 2 * FEWEST_CODES:
        evidence = f"so in all {batches.counted(values)}, of which {len(fits):,} differ"
        yield suggestion("capitalization", evidence, column=values.name, style=style)
    least = batches.least_share(np.append(fits, np.nan)[values.codes], values.present / len(values.codes))
    if least > 0.1:
        yield suggestion(
            "aggregate",
            f"{percent(values.share(fits))} of {batches.counted(values)} are in {style} case",
            proven=True,
            name=rule_name(style, "case", values.name),
            sql=f"count_if({condition}) / count({name})",
            min=floor_share(least * 0.8),
        )
