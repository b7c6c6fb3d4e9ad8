"""Faults as they come in a small batch: in a few cells, scattered over several columns, or in a burst of rows."""

from collections.abc import Sequence
from random import Random

import pandas as pd
from faults import CHANGES, Change


def another_type(random: Random, numeric: bool) -> Change | None:
    """A number, a date or a flag among text."""
    token = random.choice(["0", "17", "4021.5", "2019-03-04", "True"])
    return None if numeric else lambda value: token


KINDS = {make.__name__: make for make in (*CHANGES, another_type)}


def _spoil(batch: pd.DataFrame, name: str, rows: Sequence[int], kind: str, random: Random) -> bool:
    """Changes these cells in place, if the fault fits the column and changes every one of them."""
    change = KINDS[kind](random, batch[name].dtype.kind == "f")
    before = batch[name].iloc[list(rows)]
    if change is None or before.isna().any():
        return False
    after = [change(value) for value in before]
    if any(old == new for old, new in zip(before, after, strict=True)):
        return False
    batch.loc[before.index, name] = pd.Series(after, before.index, dtype=before.dtype)
    return True


def _few_cells(size: int, random: Random) -> list[list[int]]:
    """One to three cells of one column."""
    return [random.sample(range(size), random.randint(1, 3))]


def _several_columns(size: int, random: Random) -> list[list[int]]:
    """One or two cells in each of three to five columns."""
    return [random.sample(range(size), random.randint(1, 2)) for _ in range(random.randint(3, 5))]


def _burst(size: int, random: Random) -> list[list[int]]:
    """The same three to eight rows on end, in one to three columns."""
    length = random.randint(3, 8)
    start = random.randrange(size - length + 1)
    return [list(range(start, start + length))] * random.randint(1, 3)


SHAPES = {"few cells": _few_cells, "several columns": _several_columns, "burst": _burst}


def inject_small(batch: pd.DataFrame, shape: str, random: Random) -> tuple[pd.DataFrame, dict[str, str]]:
    """The spoilt batch, and the kind of fault in each column hit. Nothing ensures that a fault can be told."""
    spoilt = batch.copy()
    hit: dict[str, str] = {}
    for rows in SHAPES[shape](len(batch), random):
        for _ in range(200):
            name = random.choice(list(batch))
            kind = random.choice(list(KINDS))
            if name not in hit and _spoil(spoilt, name, rows, kind, random):
                hit[name] = kind
                break
    if not hit:
        raise ValueError(f"no column can take a fault of the shape {shape}")
    return spoilt, hit
