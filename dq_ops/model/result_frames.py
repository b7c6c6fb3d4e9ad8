"""A report's results as pandas frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd


def results_frame(rows: Sequence[dict[str, Any]], metadata: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(rows).astype({"evaluated": "Int64", "failed": "Int64"})
    table["value"] = pd.Series([row["value"] for row in rows], dtype=object)  # so that a count stays an integer
    table["pass_rate"] = _pass_rate(table)
    for key, value in metadata.items():
        name = f"metadata_{key}" if key in table else key
        table[name] = [value] * len(table)
    return table


def rolled_up(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A result counts under each of its columns, and each of its characteristics."""
    for key in {"column", "characteristic"}.intersection(keys):
        table = table.assign(**{key: table[f"{key}s"]}).explode(key)
    table = table.assign(rules=1, rules_failed=table["status"].isin(["fail", "error"]))
    table["failed"] = table["failed"].where(table["evaluated"].notna())  # a query has no rate
    totals = table.groupby(keys, dropna=False)[["rules", "rules_failed", "evaluated", "failed"]].sum()
    return totals.assign(pass_rate=_pass_rate(totals)).reset_index()


def _pass_rate(counts: pd.DataFrame) -> "pd.Series[float]":
    evaluated = counts["evaluated"].astype(float)
    return (evaluated - counts["failed"].astype(float)) / evaluated
