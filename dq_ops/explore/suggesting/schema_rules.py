"""Rules on what any column has, whatever its values say: a place in the schema, a type, and values at all."""

from collections.abc import Iterator
from typing import Any, get_args

from dq_ops.explore.sample import Sample
from dq_ops.explore.suggesting.batches import (
    ENOUGH,
    Batches,
    Suggestion,
    floor_share,
    percent,
    suggestion,
    wilson_low,
)
from dq_ops.learning.sampled import SampledColumn
from dq_ops.rules.schema import Family

READABLE = ("integer", "number", "boolean", "date", "timestamp")


def is_dense(values: SampledColumn, batches: Batches) -> bool:
    """Whether every batch should have enough values for a metric, which fails when there are none."""
    if values.present == len(values.codes):
        return wilson_low(1, min(batches.rows, values.present)) * batches.rows >= 2 and values.present > 0
    return bool(values.present) and batches.least_share(1.0 * (values.codes >= 0)) * batches.rows >= 2


def schema_rule(sample: Sample, columns: list[SampledColumn], batches: Batches) -> Suggestion:
    """A frame turns integers into floats when one is missing, and guesses the type of a column with no values."""
    stored = {v.name: "number" if v.column.type.numeric else v.column.type.kind for v in columns}
    types = {
        values.name: stored[values.name]
        for values in columns
        if stored[values.name] in get_args(Family)
        and (values.type == "text" or not values.column.is_text)
        and not sample.table.schema.all_text
        and is_dense(values, batches)
    }
    required = [values.name for values in columns if values.name not in types]
    return suggestion("schema", "the columns that there are now; more may be added", required=required, types=types)


def presence_rules(
    values: SampledColumn, missing: int, rows: int, batches: Batches, dense: bool
) -> Iterator[Suggestion]:
    """A row rule that blocks makes bad rows whatever its threshold, so where some are missing it only warns."""
    if not missing:
        yield suggestion("not_null", f"none is missing in {rows:,} rows", rows >= ENOUGH, column=values.name)
    if missing < rows and (missing or rows < ENOUGH):
        why = "a batch should have some values" if dense else "so few have a value that a batch may well have none"
        yield suggestion("has_values", why, dense, column=values.name)
    if missing and dense:
        least = floor_share(batches.least_share(1.0 * (values.codes >= 0)))
        if least >= 0.1:
            evidence = f"{percent(1 - missing / rows)} have a value; it is missing in {missing:,}"
            yield suggestion("not_null", evidence, sure=False, column=values.name, min_pass_rate=least)


def type_rules(values: SampledColumn, figures: dict[str, Any], rows: int, batches: Batches) -> Iterator[Suggestion]:
    if values.type not in READABLE or not (values.column.is_text or values.column.type.kind == "integer"):
        return
    present = rows - figures["missing"]
    unreadable = figures.get("unreadable", 0)
    keys: dict[str, Any] = {"column": values.name, "type": values.type}
    # With a gap in it, a frame's column of integers is written 7.0.
    stays_whole = not figures.get("fractions") and not figures["missing"] and present >= ENOUGH
    if values.type == "integer" and not stays_whole:
        keys["type"] = "number"
    if not unreadable:
        # `columns` declares a format, and `schema` holds a stored type.
        if not values.time_format and (stays_whole or values.column.is_text):
            yield suggestion("parses_as", "every value reads so", present >= ENOUGH / 5, **keys)
        return
    keys["format"] = values.time_format
    share = 1 - unreadable / present
    evidence = f"{percent(share)} read so, all but {unreadable:,}"
    least = floor_share(wilson_low(share, batches.rows))
    yield suggestion("parses_as", evidence, sure=False, min_pass_rate=least, **keys)
    if is_dense(values, batches):
        yield suggestion("type_share", evidence, min=least / 2, **keys)
