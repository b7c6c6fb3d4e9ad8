"""Gathers the rules that a sample suggests. What may block is first held to every row."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from dq_ops.explore.sample import Sample, basic_figures
from dq_ops.explore.suggesting import table_rules
from dq_ops.explore.suggesting.batches import (
    Batches,
    Suggestion,
    suggestion,
)
from dq_ops.explore.suggesting.date_rules import date_rules
from dq_ops.explore.suggesting.load_rules import Loads, load_rules
from dq_ops.explore.suggesting.number_rules import Numbers, levels
from dq_ops.explore.suggesting.schema_rules import is_dense, presence_rules, type_rules
from dq_ops.explore.suggesting.text_rules import text_rules
from dq_ops.explore.suggesting.text_shares import json_share, text_shares
from dq_ops.learning.sampled import SampledColumn
from dq_ops.model.errors import RuleError
from dq_ops.model.settings import ColumnType
from dq_ops.progress import announce
from dq_ops.rules.base import Rule
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.row import RowRule
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.table import Context


class Proposal(NamedTuple):
    suggestions: list[Suggestion]
    key: list[str]
    time_formats: dict[str, ColumnType]
    """To be declared, for the dates that are not ISO 8601."""


class _WholeTable(NamedTuple):
    """What all the rows say, where the suggestions came from a sample."""

    figures: dict[SampledColumn, dict[str, Any]]
    failures: dict[int, int | RuleError]
    """By the `id` of each suggestion that was tried."""
    unique_share: float
    """Of the rows, those that no other equals in the distinguishing columns."""

    def hold(self, suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
        """Each as it is if the whole table passes it, and as a warning if some rows do not."""
        for found in suggestions:
            failures = self.failures.get(id(found), 0)
            if not failures:
                yield found
            elif isinstance(failures, int) and isinstance(found.rule, RowRule):
                evidence = f"it fits the sample, but {failures:,} of all the rows fail it"
                yield Suggestion(found.rule.model_copy(update={"severity": "warn"}), evidence)


def propose(sample: Sample, columns: list[SampledColumn], batches: Batches, loads: Loads | None) -> Proposal:
    announce(f"looking for rules in {len(columns):,} columns")
    dense = {values for values in columns if is_dense(values, batches)}
    with_own_missing = {values.name: values for values in columns if values.column.table.missing_values is not None}
    spare = partial(_sparing, with_own_missing)
    formats = {values.name: values.reads_as for values in columns if values.reads_as and values.time_format}
    of_rows = {values: list(map(spare, _row_rules(values, batches))) for values in columns}
    of_order = list(map(spare, table_rules.order_rules(columns, dense, batches)))
    key, is_key = table_rules.distinguishing_columns(columns)
    key_names = [values.name for values in key]
    uniqueness = spare(suggestion("uniqueness", "", columns=key_names, min=1)).rule if key else None

    whole = _measure(sample, columns, formats, [*of_order, *chain(*of_rows.values())], uniqueness)

    found = list(table_rules.duplicate_rules(key, is_key, whole.unique_share, sample.row_count, batches))
    on_the_key = found.copy() if len(key) == 1 else []
    # Declared, a format would make bad rows of the very data that it came from; undeclared, its dates have no order.
    unfit = {values.name for values in columns if values.name in formats and whole.figures[values].get("unreadable")}
    formats = {name: type for name, type in formats.items() if name not in unfit}
    for values in columns:
        figures = whole.figures[values]
        found += presence_rules(values, figures["missing"], sample.row_count, batches, values in dense)
        if not _is_label(values):
            found += type_rules(values, figures, sample.row_count, batches)
        exact = list(_until_sure(whole.hold(of_rows[values])))
        found += exact
        own = [*exact, *on_the_key] if values in key else exact
        blocking = {each.rule.kind() for each in own if each.rule.severity == "error"}
        if values.name not in unfit:
            found += _batch_rules(values, figures, batches, values in dense, blocking)
    found += whole.hold(each for each in of_order if not unfit.intersection(each.rule.checked_columns))
    found += table_rules.dependency_rules(columns, batches)
    if loads:
        clocks = [each for each in columns if each.dated and each in dense and not each.sensitive]
        clocks = [each for each in clocks if not whole.figures[each].get("unreadable")]
        found += load_rules(loads, sample, clocks, batches)

    # Amounts that hardly repeat are a key by chance.
    is_meant = all(each.is_named_identifier or each.dated or len(each.counts) < each.present / 2 for each in key)
    has_key = is_key and whole.unique_share == 1 and is_meant
    return Proposal(list(map(spare, found)), key_names if has_key else [], formats)


def _row_rules(values: SampledColumn, batches: Batches) -> Iterator[Suggestion]:
    """Those that the whole table must be held to."""
    return text_rules(values, batches) if _is_label(values) else levels(values, batches)


def _batch_rules(
    values: SampledColumn, figures: dict[str, Any], batches: Batches, dense: bool, blocking: set[str]
) -> Iterator[Suggestion]:
    """What a column needs beside the kinds of rule that are `blocking` already, so that nonsense in it blocks."""
    if _is_label(values):
        yield from text_shares(values, batches, blocking)
    elif values.type == "json":
        yield from json_share(values)
    elif values.dated:
        yield from date_rules(values)
    elif values.numeric and figures["min"] is not None and "in_set" not in blocking:
        clean = not figures.get("unreadable")
        for found in Numbers(values, batches, float(figures["min"]), float(figures["max"]), dense, clean).rules():
            if not (found.rule.kind() == "not_constant" and "unique" in blocking):
                yield found


def _measure(
    sample: Sample,
    columns: list[SampledColumn],
    formats: dict[str, ColumnType],
    suggestions: list[Suggestion],
    uniqueness: Rule | None,
) -> _WholeTable:
    """One pass gives the exact figures and tries the suggestions, and one more is for the key."""
    settings = sample.table.context.settings
    settings = settings.model_copy(update={"columns": formats | settings.columns})
    context = replace(sample.table.context, settings=settings)
    wanted = {(values, name): each for values in columns for name, each in basic_figures(values).items()}
    trials = {id(each): partial(_failures, each.rule, context) for each in suggestions if not each.proven}
    tasks: dict[Any, Any] = sample.totals(wanted)
    tasks |= trials
    if isinstance(uniqueness, MetricRule):
        tasks["uniqueness"] = lambda: uniqueness.value(uniqueness.table(context))[0]
    done = sample.run(tasks)

    figures: dict[SampledColumn, dict[str, Any]] = {values: {} for values in columns}
    for values, name in wanted:
        figure = done[values, name]
        if isinstance(figure, RuleError):
            raise RuleError(f"{values.name}: {figure}")
        figures[values][name] = figure
    share = done.get("uniqueness")
    unique_share = 0 if isinstance(share, RuleError | None) else float(share)
    return _WholeTable(figures, {trial: done[trial] for trial in trials}, unique_share)


def _sparing(columns: Mapping[str, SampledColumn], found: Suggestion) -> Suggestion:
    """In these columns one of the suite's `missing_values` is a value, so their rules have a list of their own."""
    lists = [columns[name].missing_values for name in found.rule.checked_columns if name in columns]
    if not lists:
        return found
    shared = tuple(each for each in lists[0] if all(each in other for other in lists))
    return replace(found, rule=found.rule.model_copy(update={"missing_values": shared}))


def _is_label(values: SampledColumn) -> bool:
    """Text, or digits that are a phone number or a postcode."""
    found = values.data_class
    return values.type == "text" or bool(values.column.is_text and found and found.judges_values)


def _until_sure(suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
    """The rules after the first that may block were only there to stand in for it."""
    for found in suggestions:
        yield found
        if found.rule.severity == "error":
            return


def _failures(rule: Rule, context: Context) -> int:
    """Counted without the samples that a failed rule would fetch."""
    if not isinstance(rule, RowRule):
        return int(rule.run(context).status != "pass")
    table = rule.table(context)
    return int(table.totals(count_if(rule.test(table).failing))[0])
