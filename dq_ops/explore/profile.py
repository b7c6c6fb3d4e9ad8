"""The profile of a table, in three passes: a count, a sample, and the exact figures that the sample calls for."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dq_ops.explore.sample import Sample, basic_figures, draw
from dq_ops.keywords import ProfileKeywords
from dq_ops.learning import across
from dq_ops.learning.sampled import Array, Values
from dq_ops.model.errors import RuleError
from dq_ops.model.profile import Bin, ColumnProfile, Frequency
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import plain
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.reporters.delivery import files_only
from dq_ops.reporters.views import Profile
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if, deviation, greatest, least, total
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, concat
from dq_ops.sql.operators import cast
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, decode

PERCENTS = (1, 5, 25, 50, 75, 95, 99)
BINS, MOST_FREQUENT, LONGEST_FORMAT = 20, 10, 40
FEWEST_PRIVATE = 5  # a format or a length that fewer different values have says too much of each
ESTIMATED = ["data_class", "quantiles", "histogram", "frequent", "formats", "dependencies", "correlations"]


@showing_progress()
def profile(
    data: Any,
    settings: TableSettings | Mapping[str, Any] | None = None,
    sample: int | None = None,
    predictability: bool = False,
    **keywords: Unpack[ProfileKeywords],
) -> Profile:
    """What each column holds, and how the columns relate.

    `settings` is a Suite, or those of its keys that say how to read a table. `sample` is about how many rows to draw
    for the costly figures.
    """
    options = Options.parse(keywords, "profile")
    files = files_only(options)
    with Workspace(data, TableSettings.model_validate(settings or {}), options) as workspace:
        workspace.open()
        drawn = draw(workspace, sample)
        columns, keys = drawn.columns, across.find_keys(drawn.columns)
        wanted = {(values, name): each for values in columns for name, each in _figures(values).items()}
        tasks: dict[Any, Any] = drawn.totals(wanted)
        found = drawn.run(tasks | drawn.totals({key: _distinct_rows(key) for key in keys}))
    announce(f"describing {len(columns):,} columns")
    figures: dict[Values, dict[str, Any]] = {values: {} for values in columns}
    for values, name in wanted:
        if not isinstance(figure := found[values, name], RuleError):
            figures[values][name] = figure
        elif name not in ("mean", "stddev"):  # these can overflow
            raise RuleError(f"{values.name}: {figure}")
    described = [_describe(drawn, values, figures[values]) for values in columns]
    if predictability:
        announce("predicting each column from the others")
        for column, outcome in zip(described, across.predictability(columns), strict=True):
            column.predictability = outcome
    announce("relating the columns")
    dependencies = sorted((each for _, _, each in across.find_dependencies(columns)), key=lambda each: -each.strength)
    result = Profile(
        dataset=workspace.dataset,
        engine=workspace.engine.dialect.name,
        row_count=drawn.row_count,
        sample_rows=drawn.rows,
        estimated=ESTIMATED if drawn.rows < drawn.row_count else [],
        columns=described
        + [ColumnProfile(name=n, stored_type="other", inferred_type="unknown") for n in drawn.refused],
        keys=[
            tuple(values.name for values in sorted(key, key=columns.index))
            for key in keys
            if found[key] == drawn.row_count
        ],
        dependencies=dependencies[: across.MOST_LISTED],
        correlations=across.find_correlations(columns),
    )
    for file in files:
        result.write(file)
    return result


def _distinct_rows(key: Sequence[Values]) -> Expr:
    """Of the rows with a whole key. It is one value, so that it shares the pass of the other figures."""
    if len(key) == 1:
        return Expr("count_distinct", INTEGER, key[0].column.key)
    parts = [part for values in key for part in (Expr("cast", TEXT, values.column.key), "\x1f")]
    whole = all_of(~values.column.missing for values in key)
    return Expr("count_distinct", INTEGER, concat(*parts).only(whole))


def _figures(values: Values) -> dict[str, Expr]:
    column = values.column
    figures = basic_figures(values) | {"distinct": _distinct_rows([values])}
    if column.written is not None and column.written is not column.value:
        written = Column(column.table, column.written)
        figures["null"] = count_if(written.missing)
        for spelling in values.missing_values:
            figures[f"={spelling}"] = count_if(written.is_in([spelling], lenient=True))
    if values.numeric:
        real = cast(values.typed, DOUBLE)
        figures |= {"mean": total(real) / count_if(real.is_present()), "stddev": deviation(real)}
    if values.type in ("text", "json", "array"):
        figures |= {"min_length": least(column.length), "max_length": greatest(column.length)}
    return figures


def _describe(sample: Sample, values: Values, figures: dict[str, Any]) -> ColumnProfile:
    column, missing = values.column, figures["missing"]
    spellings = {"(null)": figures.get("null", missing)} | {k[1:]: n for k, n in figures.items() if k[0] == "="}
    spellings["(pattern)"] = missing - sum(spellings.values())
    described = ColumnProfile(
        name=values.name,
        stored_type=column.type.kind,
        inferred_type="number" if figures.get("fractions") else values.type,
        data_class=values.data_class and values.data_class.name,
        sensitive=values.sensitive,
        missing=missing,
        missing_share=missing / max(sample.row_count, 1),
        missing_spellings={spelling: count for spelling, count in spellings.items() if count > 0},
        time_format=values.reading.format,
        **{name: figures[name] for name in ("unreadable", "distinct") if name in figures},
        min_length=_shown_length(values, figures.get("min_length")),
        max_length=_shown_length(values, figures.get("max_length")),
    )
    scale = (sample.row_count - missing) / max(values.present, 1)
    if column.is_text and values.present and not (values.numeric or values.is_secret_category):
        described.formats = _formats(values, scale)
    if values.sensitive:
        return described
    if not (column.type.nested or column.type.kind == "binary"):
        described.frequent = _commonest(values, values.counts, lambda place: _cell(values, place), scale, fewest=2)
    if figures.get("min") is not None:
        described.min, described.max = plain(figures["min"]), plain(figures["max"])
        described.mean, described.stddev = (_finite(figures.get(name)) for name in ("mean", "stddev"))
        if len(numbers := values.numbers[~np.isnan(values.numbers)]):
            quantiles = np.percentile(numbers, PERCENTS)
            described.quantiles = {f"{p}%": _shown(values, q) for p, q in zip(PERCENTS, quantiles, strict=True)}
            described.histogram = _histogram(values, numbers, scale)
    return described


def _formats(values: Values, scale: float) -> list[Frequency]:
    by_format = pd.Series(values.counts).groupby([shape[:LONGEST_FORMAT] for shape in values.shapes.tolist()])
    rows = by_format.sum()
    if values.sensitive:
        rows = rows[by_format.size() >= FEWEST_PRIVATE]
    return _commonest(values, rows.to_numpy(), rows.index.__getitem__, scale)


def _shown_length(values: Values, length: int | None) -> int | None:
    if length is None or not (values.sensitive and values.column.is_text):
        return length
    if values.is_secret_category:
        return None
    alike = np.asarray(pc.utf8_length(values.distinct)) == length
    return length if alike.sum() >= FEWEST_PRIVATE else None


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _cell(values: Values, place: int) -> Any:
    return plain(decode(values.distinct[place].as_py(), values.column.type))


def _shown(values: Values, number: float) -> Any:
    return plain(float(number) if values.numeric else decode(int(number), values.typed.type))


def _commonest(values: Values, counts: Array, label: Any, scale: float, fewest: int = 1) -> list[Frequency]:
    return [
        Frequency(value=label(int(place)), count=round(counts[place] * scale), share=counts[place] / values.present)
        for place in np.argsort(-counts, kind="stable")[:MOST_FREQUENT]
        if counts[place] >= fewest
    ]


def _histogram(values: Values, numbers: Array, scale: float) -> list[Bin]:
    """Equal ranges. Whole numbers get whole ranges, or some bins would span more of them than others."""
    low, high = numbers.min(), numbers.max()
    if values.type in ("integer", "date") and high - low < 2**53:
        edges = low + np.arange(BINS + 1) * math.ceil((high - low + 1) / BINS)
        edges = edges[: np.searchsorted(edges, high, "right") + 1]
    else:
        edges = np.unique(np.append(low + np.arange(BINS) * (high / BINS - low / BINS), high))
    edges = edges if len(edges) > 1 else np.array([low, high])
    return [
        Bin(low=_shown(values, start), high=_shown(values, end), count=round(count * scale))
        for start, end, count in zip(edges, edges[1:], np.histogram(numbers, edges)[0], strict=False)
    ]
