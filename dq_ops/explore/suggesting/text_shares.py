"""For text that no list holds to its values: what most of a batch must be like."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow.compute as pc

from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, percent, suggestion
from dq_ops.explore.suggesting.fingerprints import usual_fingerprints
from dq_ops.explore.suggesting.last_resort import FEWEST_VALUES, always_varies, may_change, mostly, on_empty, variety
from dq_ops.explore.suggesting.patterns import alphabet, layout_pattern
from dq_ops.explore.suggesting.text_rules import LONGEST_LISTED, MOST_LISTED, are_dated
from dq_ops.learning.capitals import STYLES, Style
from dq_ops.learning.census import ESTABLISHED, LONGEST
from dq_ops.learning.formats import character_classes, text_format
from dq_ops.learning.sampled import Array, SampledColumn, matches

LEAST_SHARE, LEAST_SHAPED = 0.05, 0.2
MOST_FORMATS = 3
MOST_LABELS = 500
LONGEST_SHAPE = 40
EXAMPLES = 300
LABELS = {
    "names a month": r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(\W*[0-9]+)?",
    "names a day of the week": "(?i)(mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}",
}
PLAIN_ALPHABETS = ("[A-Z _-]", "[a-z _-]", "[A-Za-z _-]", "[ -/:-~]", "[ -~]", "(?s:.)")
PLAIN_LENGTHS = ("{1,30}", "{1,100}", "+")
"""All that is said of a private category. So many lists of words fit each that a guess cannot be confirmed."""


def text_shares(values: SampledColumn, batches: Batches, blocking: Collection[str]) -> Iterator[Suggestion]:
    """`blocking` has the kinds of the rules that the column already has."""
    if "in_set" in blocking or values.present < FEWEST_VALUES:
        return
    common = usual_fingerprints(values, batches) if values.sensitive else _common_values(values, batches)
    if common:
        yield common
    if values.is_secret_category:
        if not common:
            yield from _plain_shape(values, "it is sensitive, so only its alphabet and a generous length are held")
        yield from _private_count(values, batches)
        return
    if common:
        return
    label = _dated_label(values)
    if label:
        yield label
        return
    examples = _examples(values)
    # A pattern for several formats is only an alphabet.
    has_layout = "matches" in blocking and len(set(map(text_format, examples))) == 1
    if not has_layout and "data_class" not in blocking:
        yield from _shape(values, batches, examples, has_case="capitalization" in blocking)
    if "unique" not in blocking:
        yield from variety(values, batches)


def json_share(values: SampledColumn) -> Iterator[Suggestion]:
    opening = r"(?s)\s*[\[{].*"
    if values.present >= FEWEST_VALUES and values.share(matches(values.distinct, opening)) > 0.9:
        yield mostly(values, "matches", "it holds JSON objects or arrays", pattern=opening)


def _common_values(values: SampledColumn, batches: Batches) -> Suggestion | None:
    if values.is_identifier or may_change(values):
        return None
    is_listed = batches.commonest_early(values, MOST_LISTED, ESTABLISHED)
    is_listed &= np.asarray(pc.utf8_length(values.distinct)) <= LONGEST_LISTED
    listed = values.distinct.filter(is_listed)
    if not len(listed) or are_dated(listed):
        return None
    least = batches.safe_share(values, is_listed)
    if least < LEAST_SHARE:
        return None
    evidence = f"{percent(values.share(is_listed))} of {batches.counted(values.present)} are among these"
    evidence += "; others may come, but not in place of them"
    keys = {"values": listed.tolist(), "min": least, "on_empty": on_empty(values)}
    return suggestion("value_share", evidence, proven=True, column=values.name, **keys)


def _dated_label(values: SampledColumn) -> Suggestion | None:
    """`Mar-2018` gives way to values that no list foresees, but they are of the same sort."""
    if values.sensitive or len(values.counts) > MOST_LABELS:
        return None
    for sort, pattern in LABELS.items():
        if matches(values.distinct, pattern).all():
            return mostly(values, "matches", f"its values give way to new ones, but each {sort}", pattern=pattern)
    return None


def _private_count(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    least = 2 if always_varies(values, batches) else None
    most = None
    if values.present >= ENOUGH and values.counts.min() > 1 and not batches.is_new_late(values.codes):
        most = 2 * len(values.counts) + 2
    if least or most:
        evidence = "it is sensitive, so its few values are counted and not listed"
        yield suggestion("distinct_count", evidence, proven=True, column=values.name, min=least, max=most)


def _plain_shape(values: SampledColumn, evidence: str) -> Iterator[Suggestion]:
    """Every value passes the pattern, so that no result tells one row from another."""
    letters = next(each for each in PLAIN_ALPHABETS if matches(values.distinct, each + "*").all())
    longest = pc.max(pc.utf8_length(values.distinct)).as_py()
    length = PLAIN_LENGTHS[(longest > 25) + (longest > 80)]
    pattern = letters + length
    if pattern != "(?s:.)+" and matches(values.distinct, pattern).all():
        yield mostly(values, "matches", evidence, pattern=pattern)


def _shape(values: SampledColumn, batches: Batches, examples: Counter[str], has_case: bool) -> Iterator[Suggestion]:
    """The usual formats if there are few, and otherwise an alphabet, a length and a style of capitals."""
    found = _share_matching(values, batches, _usual_formats(values, examples))
    if found:
        yield found
        return
    found = _share_matching(values, batches, _usual_alphabet(examples))
    if found:
        yield found
    else:
        yield from _plain_shape(values, "all have this alphabet")
    if not has_case:
        yield from _usual_case(values, batches, examples)


def _examples(values: SampledColumn) -> Counter[str]:
    """The values of some rows, evenly spaced in the order of the values."""
    rows = (np.arange(EXAMPLES) + 0.5) * values.present / EXAMPLES
    return Counter(values.distinct.take(np.searchsorted(np.cumsum(values.counts), rows)).tolist())


def _share_matching(values: SampledColumn, batches: Batches, patterns: list[str]) -> Suggestion | None:
    if not patterns:
        return None
    fits = matches(values.distinct, "|".join(patterns))
    least = batches.safe_share(values, fits)
    if least < LEAST_SHAPED:
        return None
    evidence = f"{percent(values.share(fits))} of {batches.counted(values.present)} look like this"
    return mostly(values, "matches", evidence, least, pattern=patterns)


def _usual_formats(values: SampledColumn, examples: Counter[str]) -> list[str]:
    """None has so few values that it would describe one of them, or say nothing of the next."""
    by_format: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in examples.items():
        if 0 < len(text) <= LONGEST_SHAPE and text.isascii() and text.isprintable():
            by_format[text_format(text)][text] = count
    varied = [texts for texts in by_format.values() if len(texts) >= ESTABLISHED]
    usual = sorted(varied, key=Counter.total, reverse=True)[:MOST_FORMATS]
    if sum(texts.total() for texts in usual) < 0.8 * EXAMPLES:
        return []
    patterns = (layout_pattern(Counter(map(character_classes, texts)), gains_digits=True) for texts in usual)
    return [pattern for pattern in patterns if pattern]


def _usual_alphabet(examples: Counter[str]) -> list[str]:
    lengths = np.sort([len(text) for text in examples.elements()])
    shortest = max(int(lengths[EXAMPLES // 10]) // 2, 1)
    longest = 10 * math.ceil(lengths[-EXAMPLES // 10] * 0.15)
    spaced = sum(count for text, count in examples.items() if " " in text.strip())
    if longest > LONGEST_LISTED and spaced > 0.8 * EXAMPLES:
        return [r"(?s).*\S \S.*"]  # prose, in which any character may turn up
    marks: Counter[str] = Counter()
    for text, count in examples.items():
        marks.update(dict.fromkeys(character_classes(text), count))
    usual = [mark for mark, count in marks.items() if count >= 0.02 * EXAMPLES and " " <= mark <= "~"]
    if not usual:
        return []
    if marks["9"] == EXAMPLES and len(usual) > 1 and len(examples) < MOST_LISTED:
        # A version or a period, which will grow. Its alphabet alone would let any word pass.
        return [f"{alphabet(usual)}*[0-9]{alphabet(usual)}*"]
    if len(examples) < ESTABLISHED and "9" in usual:
        return [alphabet(usual) + "+"]
    return [f"{alphabet(usual)}{{{shortest},{longest if longest < LONGEST else ''}}}"]


def _usual_case(values: SampledColumn, batches: Batches, examples: Counter[str]) -> Iterator[Suggestion]:
    """An alphabet with both cases would let either pass alone."""
    is_mixed = sum(count for text, count in examples.items() if text not in (text.lower(), text.upper()))
    if is_mixed < 0.6 * EXAMPLES:
        return
    style: Style = "capitalized"
    fits: Array = np.logical_and.reduce([matches(values.distinct, pattern) for pattern in STYLES[style]])
    least = batches.safe_share(values, fits)
    if least >= LEAST_SHAPED:
        evidence = f"{percent(values.share(fits))} of {batches.counted(values.present)} are written so"
        yield mostly(values, "capitalization", evidence, least, style=style)
