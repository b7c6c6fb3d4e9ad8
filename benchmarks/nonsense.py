"""Ways to replace a whole column with values that are nothing like its past."""

import hashlib
import string
from collections.abc import Iterator

import numpy as np
import pandas as pd

FRUIT = ["apple", "cherry", "fig", "guava", "kiwi", "lemon", "lychee", "mango", "melon", "papaya", "pear", "quince"]
ISO_DATE = r"\d{4}-\d\d-\d\d"
MOST_FAMILIAR = 0.2


def nonsense(name: str, batch: pd.DataFrame, past: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each kind that suits the column. Missing values stay missing, so they give nothing away."""
    random = np.random.default_rng(list(name.encode()))
    values = batch[name].dropna()
    known = past[name].dropna()
    if values.empty or known.empty:
        return
    if pd.api.types.is_numeric_dtype(known):
        kinds = _numbers(values.astype(float), random)
    elif known.astype(str).str.match(ISO_DATE).all():
        kinds = _dates(values, random)
    else:
        kinds = _texts(values.astype(str), batch.select_dtypes(exclude="number").drop(columns=name), random)
    for kind, made in kinds.items():
        spoilt = pd.Series(made, index=values.index).dropna()
        if len(spoilt) and _familiar(spoilt, known) <= MOST_FAMILIAR:
            yield kind, spoilt.reindex(batch.index)


def _familiar(spoilt: pd.Series, known: pd.Series) -> float:
    """The share of values that the past had, or of numbers among its middle 98%. Zeros are no nonsense in a flag."""
    if pd.api.types.is_numeric_dtype(known):
        return spoilt.between(*known.astype(float).quantile([0.01, 0.99])).mean()
    return spoilt.isin(known).mean()


def _numbers(values: pd.Series, random: np.random.Generator) -> dict[str, object]:
    rows = len(values)
    return {
        "number: 999999": 999_999,
        "number: -1": -1,
        "number: 0": 0,
        "number: negative": -values.abs() - 1,
        "number: times 1,000": values * 1000,
        "number: random": random.integers(0, 10**7, rows),
        "number: Unix times": random.integers(1_700_000_000, 1_800_000_000, rows),
    }


def _dates(values: pd.Series, random: np.random.Generator) -> dict[str, object]:
    rest = values.str[10:]
    return {
        "date: 1900-01-01": "1900-01-01" + rest,
        "date: 1970-01-01": "1970-01-01" + rest,
        "date: 9999-12-31": "9999-12-31" + rest,
        "date: a century on": (values.str[:4].astype(int) + 100).astype(str) + values.str[4:],
        "date: words": random.choice(FRUIT, len(values)),
    }


def _texts(values: pd.Series, others: pd.DataFrame, random: np.random.Generator) -> dict[str, object]:
    rows = len(values)
    words = pd.Series(random.choice(FRUIT, rows), index=values.index)
    if values.str.isupper().mean() > 0.5:
        words = words.str.upper()
    elif values.str.islower().mean() < 0.5:
        words = words.str.title()
    alphabets = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    shuffled = "".join("".join(random.permutation(list(alphabet))) for alphabet in alphabets)
    kinds = {
        "text: Banana": "Banana",
        "text: a placeholder": "undefined",
        "text: other words, in its case": words,
        "text: sentences": [" ".join(random.choice(FRUIT, 9)).capitalize() + "." for _ in range(rows)],
        "text: random letters": ["".join(random.choice(list(string.ascii_letters), 8)) for _ in range(rows)],
        "text: digits": random.integers(0, 10**5, rows).astype(str),
        "text: hashed": values.map(lambda text: hashlib.sha1(text.encode()).hexdigest()),
        "text: wrong encoding": values.map(lambda text: (text + " ").encode()[: len(text) // 2 * 2 + 2]).map(
            lambda raw: raw.decode("utf-16-le", "replace")
        ),
        "text: enciphered, in its shape": values.str.translate(str.maketrans("".join(alphabets), shuffled)),
    }
    if len(others.columns):
        kinds["text: another column"] = others[random.choice(others.columns)]
    return kinds
