"""Regular expressions from the shapes of some texts, such as `AA-999`. They hold no letter or digit of any value."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

MOST_SHAPES = 500
CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9"}


def alphabet(marks: Iterable[str]) -> str:
    """The letters and digits come first, and a hyphen last, where it needs no backslash."""
    present = set(marks)
    ranges = "".join(CLASSES[mark] for mark in CLASSES if mark in present)
    others = "".join(sorted(present - {*CLASSES, "-"}))
    escaped = re.sub(r"([][\\^&~|])", r"\\\1", others)
    return f"[{ranges}{escaped}{'-' * ('-' in present)}]"


def layout_pattern(shapes: Counter[str], gains_digits: bool) -> str | None:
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
            pattern += mark if mark in "- " else re.escape(mark)
        if len(set(alike)) > 1 or (mark == "9" and gains_digits):
            pattern += "+"
        elif length > 1:
            pattern += f"{{{length}}}"
    return pattern


def alphabet_pattern(shapes: Counter[str], gains_digits: bool) -> str | None:
    marks = sorted(set("".join(shapes)))
    rarest = min(sum(count for shape, count in shapes.items() if mark in shape) for mark in marks)
    if rarest < 0.02 * shapes.total():  # where there is one stray character, there will be others
        return None
    lengths = set(map(len, shapes))
    if len(lengths) > 1 or gains_digits:
        return f"{alphabet(marks)}+"
    return f"{alphabet(marks)}{{{lengths.pop()}}}"
