"""A suite for a table, from a sample of it. What may block is first held to every row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Unpack, get_args

from dq_ops.explore.sample import Sample, basic_figures, draw_sample
from dq_ops.explore.suggesting import table_rules
from dq_ops.explore.suggesting.batches import (
    ENOUGH,
    MOST_ROWS,
    Batches,
    Suggestion,
    floor_share,
    percent,
    suggestion,
    wilson_low,
)
from dq_ops.explore.suggesting.date_rules import date_rules
from dq_ops.explore.suggesting.load_rules import Loads, load_rules
from dq_ops.explore.suggesting.number_rules import Numbers, levels
from dq_ops.explore.suggesting.text_rules import text_rules
from dq_ops.explore.suggesting.text_shares import json_share, text_shares
from dq_ops.keywords import SuggestKeywords
from dq_ops.learning.sampled import SampledColumn
from dq_ops.model.errors import DataError, RuleError, SuiteError, did_you_mean
from dq_ops.model.settings import ColumnType, TableSettings
from dq_ops.model.values import show_all
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.rules.base import Rule
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.row import RowRule
from dq_ops.rules.schema import Family
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.table import Context, is_wildcard
from dq_ops.suite.model import Suite

READABLE = ("integer", "number", "boolean", "date", "timestamp")
GATHERED = ("not_null", "has_values", "parses_as", "not_constant", "in_range")


@showing_progress()
def suggest(
    data: Any,
    settings: TableSettings | Mapping[str, Any] | None = None,
    name: str = "suggested",
    batch_rows: int | None = None,
    sample: int | None = None,
    *,
    not_sensitive: str | Sequence[str] = (),
    history: Any = None,
    dataset: str | None = None,
    **keywords: Unpack[SuggestKeywords],
) -> Suite:
    """A suite that later batches of this data should pass. Its `to_yaml` gives the evidence for each rule.

    `batch_rows` is the size of the smallest batch to be checked. `settings` and `sample` are as for `profile`.
    The columns under `not_sensitive` are not guessed to be personal, and with `sensitive: []` none is. From the runs
    of `dataset` in a `history`, it also suggests a volume and a freshness.
    """
    if batch_rows is not None and batch_rows < 1:
        raise SuiteError("`batch_rows` is a number of rows, at least 1")
    if dataset is not None and history is None:
        raise SuiteError("`dataset` names the runs to read from a `history`; give that too")
    options = Options.parse(keywords, "suggest")
    with Workspace(data, TableSettings.model_validate(settings or {}), options) as workspace:
        workspace.open()
        loads = None if history is None else Loads.in_history(history, name, dataset, workspace.given.dataset)
        drawn = _without_guesses(draw_sample(workspace, sample), workspace.settings, not_sensitive)
        if loads and batch_rows is None:
            batch_rows = min(*loads.rows, MOST_ROWS)
        batches = Batches.of(drawn, batch_rows)
        if loads is None and batch_rows is None:
            loads = Loads.in_table(batches)
        named = [values for values in drawn.columns if drawn.table.has(values.name)]
        if not named:
            raise DataError("there is no column that a rule could name")
        columns = named
        if workspace.given.omits_empty_columns:
            columns = [each for each in named if each.present == drawn.rows or _is_dense(each, batches)] or named
        found = _propose(drawn, columns, batches, loads) if drawn.rows else _Proposal([], [], {})
    rules, evidence = _named(_gathered([_schema(drawn, columns, batches), *found.suggestions]))

    given = drawn.table.context.settings
    personal = [values.name for values in named if values.sensitive and not values.column.sensitive]
    keys = given.model_dump(include=set(TableSettings.model_fields), exclude_defaults=True)
    keys["key"] = given.key or found.key
    if personal:
        keys["sensitive"] = [*given.sensitive, *personal]
    keys["columns"] = found.time_formats | given.columns
    rare = [values.name for values in named if values not in columns]
    return Suite(**keys, name=name, rules=rules).annotated(_heading(drawn, batches, rare, personal), evidence)


def _without_guesses(sample: Sample, settings: TableSettings, not_sensitive: str | Sequence[str]) -> Sample:
    """What is declared sensitive stays so."""
    known = [values.name for values in sample.columns]
    names = [not_sensitive] if isinstance(not_sensitive, str) else not_sensitive
    for name in names:
        if name not in known:
            raise SuiteError(f"`not_sensitive` names {name!r}, which is no column{did_you_mean(name, known)}")
    if "sensitive" in settings.model_fields_set and not settings.sensitive:
        names = known
    columns = [replace(values, may_be_personal=False) if values.name in names else values for values in sample.columns]
    return replace(sample, columns=columns)


def _heading(sample: Sample, batches: Batches, rare: list[str], personal: list[str]) -> str:
    heading = f"Suggested from {sample.row_count:,} rows"
    if batches.sampled:
        heading += f" (a sample of {sample.rows:,} where a comment says so)"
    heading += f", for batches of {batches.rows:,} rows or more."
    if rare:
        heading += f" No rule names a field so rare that a batch may lack it: {show_all(rare)}."
    if personal:
        heading += f" These look personal, so no rule shows their values: {show_all(personal)}."
        heading += " If one is not, suggest again with it under `not_sensitive`."
    return heading


class _Proposal(NamedTuple):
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


def _propose(sample: Sample, columns: list[SampledColumn], batches: Batches, loads: Loads | None) -> _Proposal:
    announce(f"looking for rules in {len(columns):,} columns")
    dense = {values for values in columns if _is_dense(values, batches)}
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
        found += _presence(values, figures["missing"], sample.row_count, batches, values in dense)
        if not _is_label(values):
            found += _readability(values, figures, sample.row_count, batches)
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
    return _Proposal(list(map(spare, found)), key_names if has_key else [], formats)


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


def _is_dense(values: SampledColumn, batches: Batches) -> bool:
    """Whether every batch should have enough values for a metric, which fails when there are none."""
    if values.present == len(values.codes):
        return wilson_low(1, min(batches.rows, values.present)) * batches.rows >= 2 and values.present > 0
    return bool(values.present) and batches.least_share(1.0 * (values.codes >= 0)) * batches.rows >= 2


def _schema(sample: Sample, columns: list[SampledColumn], batches: Batches) -> Suggestion:
    """A frame turns integers into floats when one is missing, and guesses the type of a column with no values."""
    stored = {v.name: "number" if v.column.type.numeric else v.column.type.kind for v in columns}
    types = {
        values.name: stored[values.name]
        for values in columns
        if stored[values.name] in get_args(Family)
        and (values.type == "text" or not values.column.is_text)
        and not sample.table.schema.all_text
        and _is_dense(values, batches)
    }
    required = [values.name for values in columns if values.name not in types]
    return suggestion("schema", "the columns that there are now; more may be added", required=required, types=types)


def _presence(values: SampledColumn, missing: int, rows: int, batches: Batches, dense: bool) -> Iterator[Suggestion]:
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


def _readability(values: SampledColumn, figures: dict[str, Any], rows: int, batches: Batches) -> Iterator[Suggestion]:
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
    if _is_dense(values, batches):
        yield suggestion("type_share", evidence, min=least / 2, **keys)


def _gathered(found: Sequence[Suggestion]) -> list[Suggestion]:
    """Rules that differ only in their column become one, with `for_each`, and come before those of one column."""
    groups: defaultdict[object, list[Suggestion]] = defaultdict(list)
    for place, each in enumerate(found):
        rule = each.rule
        if rule.kind() in GATHERED and not is_wildcard(rule.columns[0]):
            groups[rule.model_dump_json(exclude={"columns"}), each.evidence].append(each)
        else:
            groups[place].append(each)
    gathered = []
    for group in groups.values():
        first = group[0]
        if len(group) > 1:
            names = tuple(each.rule.columns[0] for each in group)
            first = replace(first, rule=first.rule.model_copy(update={"columns": (), "for_each": names}))
        gathered.append(first)
    return sorted(gathered, key=lambda each: (each.rule.kind() != "schema", not each.rule.for_each))


def _named(found: Sequence[Suggestion]) -> tuple[list[Rule], dict[str, str]]:
    """With no two of one name, and the evidence by those names."""
    rules = []
    evidence = {}
    for each in found:
        rule = each.rule
        number = 1
        while rule.label in evidence:
            number += 1
            rule = rule.model_copy(update={"name": f"{each.rule.label}_{number}"})
        rules.append(rule)
        evidence[rule.label] = each.evidence
    return rules, evidence
