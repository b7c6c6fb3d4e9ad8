"""The profile of a table, in three passes: a count, a sample, and the exact figures that the sample calls for."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow.compute as pc

from dq_ops.explore.sample import Sample, basic_figures, draw_sample
from dq_ops.keywords import ProfileKeywords
from dq_ops.learning.correlations import find_correlations, find_predictability
from dq_ops.learning.dependence_search import find_dependences
from dq_ops.learning.formats import text_format
from dq_ops.learning.histograms import bins_of_sample, shown_number
from dq_ops.learning.keys import Key, find_keys
from dq_ops.learning.sampled import Array, SampledColumn
from dq_ops.model.errors import RuleError
from dq_ops.model.profile import ColumnProfile, Dependency, Frequency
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
MOST_FREQUENT = 10
MOST_RELATIONS = 100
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
    for the costly figures: by default 1.5 million cells, but from 10,000 to 100,000 rows. With `predictability`, each
    column is also predicted from the others.
    """
    options = Options.parse(keywords, "profile")
    files = files_only(options)
    with Workspace(data, TableSettings.model_validate(settings or {}), options) as workspace:
        workspace.open()
        drawn = draw_sample(workspace, sample)
        columns = drawn.columns
        figures, keys = _measure(drawn, find_keys(columns))
    announce(f"describing {len(columns):,} columns")
    described = [_describe(drawn, values, figures[values]) for values in columns]
    if predictability:
        announce("predicting each column from the others")
        for column, outcome in zip(described, find_predictability(columns), strict=True):
            column.predictability = outcome
    described += [ColumnProfile(name=name, stored_type="other", inferred_type="unknown") for name in drawn.refused]
    announce("relating the columns")
    result = Profile(
        dataset=workspace.dataset,
        engine=workspace.engine.dialect.name,
        row_count=drawn.row_count,
        sample_rows=drawn.rows,
        estimated=ESTIMATED if drawn.rows < drawn.row_count else [],
        columns=described,
        keys=[tuple(values.name for values in sorted(key, key=columns.index)) for key in keys],
        dependencies=_dependencies(columns)[:MOST_RELATIONS],
        correlations=find_correlations(columns)[:MOST_RELATIONS],
    )
    for file in files:
        result.write(file)
    return result


def _measure(sample: Sample, keys: list[Key]) -> tuple[dict[SampledColumn, dict[str, Any]], list[Key]]:
    """In one pass over all the rows: the figures of each column, and which keys of the sample hold for the table."""
    wanted = {(values, name): each for values in sample.columns for name, each in _figures(values).items()}
    known = _known_from(sample, keys)
    aggregates: dict[Any, Expr] = {**wanted, **{key: _distinct_rows(key) for key in keys}}
    found = known | sample.run(sample.totals({key: each for key, each in aggregates.items() if key not in known}))
    figures: dict[SampledColumn, dict[str, Any]] = {values: {} for values in sample.columns}
    for values, name in wanted:
        figure = found[values, name]
        if not isinstance(figure, RuleError):
            figures[values][name] = figure
        elif name not in ("mean", "stddev"):  # these can overflow
            raise RuleError(f"{values.name}: {figure}")
    return figures, [key for key in keys if found[key] == sample.row_count]


def _known_from(sample: Sample, keys: list[Key]) -> dict[Any, int]:
    """A sample of all the rows has the counts of distinct values, which are the engine's slowest figures."""
    if sample.rows < sample.row_count:
        return {}
    known: dict[Any, int] = {key: sample.rows for key in keys if not any(map(_is_rounded, key))}
    for values in sample.columns:
        if values.column.type.kind == "float" and values.present:
            known[values, "distinct"] = len(np.unique(values.distinct))  # to Arrow, -0.0 is not 0.0
        elif not _is_rounded(values):
            known[values, "distinct"] = len(values.distinct)
    return known


def _is_rounded(values: SampledColumn) -> bool:
    """Decimals are sampled as doubles."""
    return values.column.type.kind == "decimal"


def _dependencies(columns: Sequence[SampledColumn]) -> list[Dependency]:
    """The strongest first."""
    found = []
    for key, value, dependence in find_dependences([values.codes for values in columns]):
        if dependence.holds:
            strength = 1 - dependence.exceptions / (dependence.rows - dependence.keys)
            found.append(Dependency(column=columns[key].name, determines=columns[value].name, strength=strength))
    return sorted(found, key=lambda each: -each.strength)


def _distinct_rows(key: Sequence[SampledColumn]) -> Expr:
    """Of the rows with a whole key. It is one value, so that it shares the pass of the other figures."""
    if len(key) == 1:
        return Expr("count_distinct", INTEGER, key[0].column.key)
    parts = [part for values in key for part in (Expr("cast", TEXT, values.column.key), "\x1f")]
    whole = all_of(~values.column.missing for values in key)
    return Expr("count_distinct", INTEGER, concat(*parts).only(whole))


def _figures(values: SampledColumn) -> dict[str, Expr]:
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


def _describe(sample: Sample, values: SampledColumn, figures: dict[str, Any]) -> ColumnProfile:
    column = values.column
    missing = figures["missing"]
    described = ColumnProfile(
        name=values.name,
        stored_type=column.type.kind,
        inferred_type=values.type,
        data_class=values.data_class.name if values.data_class else None,
        sensitive=values.sensitive,
        missing=missing,
        missing_share=missing / max(sample.row_count, 1),
        missing_spellings=_missing_spellings(figures),
        unreadable=figures.get("unreadable", 0) + figures.get("fractions", 0),
        time_format=values.time_format,
        distinct=figures["distinct"],
        min_length=_shown_length(values, figures.get("min_length")),
        max_length=_shown_length(values, figures.get("max_length")),
    )
    scale = (sample.row_count - missing) / max(values.present, 1)  # from the sample's counts to the table's
    if column.is_text and values.present and not (values.numeric or values.is_secret_category):
        described.formats = _formats(values, scale)
    if values.sensitive:
        return described
    if not (column.type.nested or column.type.kind == "binary"):
        described.frequent = _commonest(values, values.counts, lambda place: _cell(values, place), scale, fewest=2)
    if figures.get("min") is not None:
        described.min = plain(figures["min"])
        described.max = plain(figures["max"])
        described.mean = _finite(figures.get("mean"))
        described.stddev = _finite(figures.get("stddev"))
        _add_distribution(described, values, scale)
    return described


def _missing_spellings(figures: dict[str, Any]) -> dict[str, int]:
    spellings = {"(null)": figures.get("null", figures["missing"])}
    spellings |= {name.removeprefix("="): count for name, count in figures.items() if name.startswith("=")}
    spellings["(pattern)"] = figures["missing"] - sum(spellings.values())
    return {spelling: count for spelling, count in spellings.items() if count > 0}


def _add_distribution(described: ColumnProfile, values: SampledColumn, scale: float) -> None:
    numbers = values.numbers[~np.isnan(values.numbers)]
    if not len(numbers):
        return
    type = values.typed.type
    for percent, quantile in zip(PERCENTS, np.percentile(numbers, PERCENTS), strict=True):
        described.quantiles[f"{percent}%"] = shown_number(quantile, type)
    described.histogram = bins_of_sample(numbers, values.is_whole, type, scale)


def _formats(values: SampledColumn, scale: float) -> list[Frequency]:
    rows: Counter[str] = Counter()
    different_values: Counter[str] = Counter()
    for format, count in zip(map(text_format, values.distinct.tolist()), values.counts.tolist(), strict=True):
        rows[format] += count
        different_values[format] += 1
    shown = sorted(rows)
    if values.sensitive:  # letters outside ASCII stand for themselves in a format
        shown = [format for format in shown if different_values[format] >= FEWEST_PRIVATE and format.isascii()]
    return _commonest(values, np.array([rows[format] for format in shown]), shown.__getitem__, scale)


def _shown_length(values: SampledColumn, length: int | None) -> int | None:
    if length is None or not (values.sensitive and values.column.is_text):
        return length
    if values.is_secret_category:
        return None
    alike = np.asarray(pc.utf8_length(values.distinct)) == length
    return length if alike.sum() >= FEWEST_PRIVATE else None


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _cell(values: SampledColumn, place: int) -> Any:
    return plain(decode(values.distinct[place].as_py(), values.column.type))


def _commonest(
    values: SampledColumn, counts: Array, label: Callable[[int], Any], scale: float, fewest: int = 1
) -> list[Frequency]:
    return [
        Frequency(value=label(int(place)), count=round(counts[place] * scale), share=counts[place] / values.present)
        for place in np.argsort(-counts, kind="stable")[:MOST_FREQUENT]
        if counts[place] >= fewest
    ]
