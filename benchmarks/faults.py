"""Faults of the kinds that spoil real loads, each put into some rows of one column (or two, for a swap)."""

import re
from collections.abc import Callable
from random import Random
from typing import Any

import pandas as pd

KEYBOARD = ("1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm")
NEIGHBOURS = {key: row[max(n - 1, 0) : n] + row[n + 1 : n + 2] for row in KEYBOARD for n, key in enumerate(row)}
LEAST_SHARE, MOST_SHARE = 0.05, 0.5
Change = Callable[[Any], Any]


def explicit_missing(random: Random, numeric: bool) -> Change:
    return lambda value: None


def implicit_missing(random: Random, numeric: bool) -> Change:
    token = random.choice([-999, -1, 0, 9999, 99999] if numeric else ["", "NONE", "N/A", "null", "-", "?"])
    return lambda value: token


def wrong_units(random: Random, numeric: bool) -> Change | None:
    factor = random.choice([1000, 100, 60, 0.01, 0.001, 1.609, 2.205])
    return (lambda value: value * factor) if numeric else None


def typos(random: Random, numeric: bool) -> Change | None:
    """One key in ten, and at least one, gives way to its neighbour."""

    def change(value: str) -> str:
        letters, places = list(value), [n for n, letter in enumerate(value) if letter.lower() in NEIGHBOURS]
        for n in random.sample(places, -(-len(places) // 10)):
            hit = random.choice(NEIGHBOURS[value[n].lower()])
            letters[n] = hit.upper() if value[n].isupper() else hit
        return "".join(letters)

    return None if numeric else change


def changed_format(random: Random, numeric: bool) -> Change | None:
    changes: list[Change] = [
        str.upper,
        str.lower,
        lambda value: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", value),
        lambda value: re.sub(r"[-:/ ]", "_", value),
        lambda value: f"{value}  ",
        lambda value: f'"{value}"',
    ]
    return None if numeric else random.choice(changes)


def garbled_encoding(random: Random, numeric: bool) -> Change | None:
    """Most of this text is ASCII, which survives a wrong codec, so its first vowel gets an accent beforehand."""
    written, read = random.choice([("utf-8", "latin-1"), ("utf-8", "cp1252"), ("latin-1", "utf-8")])

    def change(value: str) -> str:
        accented = re.sub("[aeiouAEIOU]", lambda v: "áéíóúÁÉÍÓÚ"["aeiouAEIOU".index(v[0])], value, count=1)
        return accented.encode(written, "replace").decode(read, "replace")

    return None if numeric else change


def placeholder_text(random: Random, numeric: bool) -> Change | None:
    token = random.choice(["Lorem ipsum dolor sit amet", "test", "TODO", "xxx", "John Doe", "to be confirmed"])
    return None if numeric else lambda value: token


CHANGES = (explicit_missing, implicit_missing, wrong_units, typos, changed_format, garbled_encoding, placeholder_text)
FAULTS = {change.__name__: change for change in CHANGES} | {"swapped_columns": None}


def inject(batch: pd.DataFrame, fault: str, random: Random) -> tuple[pd.DataFrame, list[str], float]:
    """The spoilt batch, the columns hit, and the share of rows that really changed. Columns keep their types."""
    numeric = {name: batch[name].dtype.kind == "f" for name in batch}
    for _ in range(1000):
        name, spoilt = random.choice(list(batch)), batch.copy()
        rows = random.sample(list(batch.index), round(random.uniform(LEAST_SHARE, MOST_SHARE) * len(batch)))
        if (make := FAULTS[fault]) is None:
            names = [name, random.choice([other for other in batch if numeric[other] == numeric[name]])]
            for target, source in (names, names[::-1]):
                spoilt.loc[rows, target] = batch.loc[rows, source]
        elif change := make(random, numeric[name]):
            names = [name]
            spoilt.loc[rows, name] = batch.loc[rows, name].map(change, na_action="ignore").astype(batch[name].dtype)
        changed = (spoilt[name].ne(batch[name]) & (spoilt[name].notna() | batch[name].notna())).mean()
        if LEAST_SHARE <= changed <= MOST_SHARE:
            return spoilt, names, float(changed)
    raise ValueError(f"no column can take the fault {fault}")
