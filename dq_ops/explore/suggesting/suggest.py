"""A suite for a table, from a sample of it: its settings, its heading, and the proposed rules in a readable order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from dq_ops.explore.sample import Sample, draw_sample
from dq_ops.explore.suggesting.batches import (
    MOST_ROWS,
    Batches,
    Suggestion,
)
from dq_ops.explore.suggesting.load_rules import Loads
from dq_ops.explore.suggesting.proposal import Proposal, propose
from dq_ops.explore.suggesting.schema_rules import is_dense, schema_rule
from dq_ops.keywords import SuggestKeywords
from dq_ops.model.errors import DataError, SuiteError, did_you_mean
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import show_all
from dq_ops.options import Options
from dq_ops.progress import showing_progress
from dq_ops.rules.base import Rule
from dq_ops.run.workspace import Workspace
from dq_ops.sql.names import is_wildcard
from dq_ops.suite.model import Suite

GATHERED = ("not_null", "has_values", "parses_as", "not_constant", "in_range", "median")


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

    `settings` and `sample` are as for `profile`, and the suite keeps the settings. `name` is the suite's name.

    `batch_rows` is the size of the smallest batch to be checked. By default it is a day's rows or a 28th of the table,
    whichever is less, but from 30 to 500. With a `history`, it is the smallest load there, up to 500.

    The columns under `not_sensitive` are not guessed to be personal, and with `sensitive: []` in the settings none is.

    From the last 90 accepted runs in a `history`, it also suggests a volume and a freshness. It takes the runs of
    `dataset`, or else those of the data's address, of the suite's name, or of the only dataset that there is.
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
            columns = [each for each in named if each.present == drawn.rows or is_dense(each, batches)] or named
        found = propose(drawn, columns, batches, loads) if drawn.rows else Proposal([], [], {})
    rules, evidence = _named(_gathered([schema_rule(drawn, columns, batches), *found.suggestions]))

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
