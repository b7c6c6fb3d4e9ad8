"""A suite for a table, from a sample of it. What may block is first held to every row."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, get_args

from dq_ops.explore.sample import Sample, basic_figures, draw
from dq_ops.explore.suggesting import table_rules
from dq_ops.explore.suggesting.batches import ENOUGH, Batches, Suggestion, floor_share, percent, suggestion, wilson_low
from dq_ops.explore.suggesting.number_rules import number_rules
from dq_ops.explore.suggesting.text_rules import text_rules
from dq_ops.keywords import SuggestKeywords
from dq_ops.learning.sampled import Values
from dq_ops.model.errors import DataError, RuleError, SuiteError
from dq_ops.model.settings import ColumnType, TableSettings
from dq_ops.model.values import show_all
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.rules.base import Rule
from dq_ops.rules.row import RowRule
from dq_ops.rules.schema import Family
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.table import Context, is_wildcard
from dq_ops.suite.model import Suite

READABLE = ("integer", "number", "boolean", "date", "timestamp")


@showing_progress()
def suggest(
    data: Any,
    settings: TableSettings | Mapping[str, Any] | None = None,
    name: str = "suggested",
    batch_rows: int | None = None,
    sample: int | None = None,
    **keywords: Unpack[SuggestKeywords],
) -> Suite:
    """A suite that later batches of this data should pass. Its `to_yaml` gives the evidence for each rule.

    `batch_rows` is the size of the smallest batch to be checked. `settings` and `sample` are as for `profile`.
    """
    if batch_rows is not None and batch_rows < 1:
        raise SuiteError("`batch_rows` is a number of rows, at least 1")
    options = Options.parse(keywords, "suggest")
    with Workspace(data, TableSettings.model_validate(settings or {}), options) as workspace:
        workspace.open()
        drawn = draw(workspace, sample)
        table, batches = drawn.table, Batches.of(drawn, batch_rows)
        columns = named = [values for values in drawn.columns if table.has(values.name)]
        if not named:
            raise DataError("there is no column that a rule could name")
        if workspace.given.omits_empty_columns:
            columns = [v for v in named if v.present == drawn.rows or _is_dense(v, batches)] or named
        formats = {v.name: ColumnType(type=v.type, format=v.reading.format) for v in columns if v.reading.format}
        found, key = _suggestions(drawn, columns, formats, batches) if drawn.rows else ([], [])
        given = table.context.settings
        found.insert(0, _schema(drawn, columns, batches))
    rules, evidence = _named(_gathered(found))
    own = {
        "key": given.key or key,
        "sensitive": [*given.sensitive, *(v.name for v in named if v.sensitive and not v.column.sensitive)],
        "columns": formats | given.columns,
    }
    kept = given.model_dump(include=set(TableSettings.model_fields), exclude_defaults=True)
    sampled = f" (a sample of {drawn.rows:,} where a comment says so)" * batches.sampled
    heading = f"Suggested from {drawn.row_count:,} rows{sampled}, for batches of {batches.rows:,} rows or more."
    if rare := [values.name for values in named if values not in columns]:
        heading += f" No rule names a field so rare that a batch may lack it: {show_all(rare)}."
    return Suite(**(kept | own), name=name, rules=rules).annotated(heading, evidence)


def _suggestions(
    sample: Sample, columns: list[Values], formats: dict[str, ColumnType], batches: Batches
) -> tuple[list[Suggestion], list[str]]:
    """The rules, and the key. One pass gives the exact figures, and tries the rules that came from the sample."""
    announce(f"looking for rules in {len(columns):,} columns")
    dense = {values for values in columns if _is_dense(values, batches)}
    spared = partial(_sparing, {v.name: v for v in columns if v.column.table.missing_values is not None})
    texts = {v: [*map(spared, text_rules(v, batches, v in dense))] for v in columns if _is_label(v)}
    ordered = [*map(spared, table_rules.order_rules(columns, dense, batches))]
    key, is_key = table_rules.fingerprint(columns)
    settings = sample.table.context.settings
    context = replace(
        sample.table.context, settings=settings.model_copy(update={"columns": formats | settings.columns})
    )
    wanted = {(values, name): each for values in columns for name, each in basic_figures(values).items()}
    tasks: dict[Any, Any] = sample.totals(wanted)
    tried = [each for group in (ordered, *texts.values()) for each in group]
    tasks |= {id(each): partial(_failures, each.rule, context) for each in tried if not each.proven}
    if key:
        uniqueness: Any = spared(suggestion("uniqueness", "", columns=[values.name for values in key], min=1)).rule
        tasks["once"] = lambda: uniqueness.value(uniqueness.table(context))[0]
    done = sample.run(tasks)
    figures: defaultdict[Values, dict[str, Any]] = defaultdict(dict)
    for values, name in wanted:
        if isinstance(figure := done[values, name], RuleError):
            raise RuleError(f"{values.name}: {figure}")
        figures[values][name] = figure
    once = 0 if isinstance(done.get("once"), RuleError | None) else float(done["once"])
    found = list(table_rules.duplicate_rules(key, is_key, once, sample.row_count, batches))
    for values in columns:
        own = figures[values]
        found += _presence(values, own["missing"], sample.row_count, batches, values in dense)
        if values in texts:
            found += _until_sure([held for each in texts[values] for held in _held(each, done.get(id(each), 0))])
            continue
        found += _readability(values, own, sample.row_count, batches)
        if values.numeric and own["min"] is not None:
            found += number_rules(values, own["min"], own["max"], batches, values in dense, not own.get("unreadable"))
    # Declared, a format would make bad rows of the very data that it came from; undeclared, its dates have no order.
    unfit = {values.name for values in columns if figures[values].get("unreadable") and formats.pop(values.name, None)}
    ordered = [each for each in ordered if not unfit.intersection(each.rule.checked_columns)]
    found += [held for each in ordered for held in _held(each, done[id(each)])]
    found += table_rules.dependency_rules(columns, batches)
    # Amounts that hardly repeat are a key by chance.
    meant = all(v.is_named_identifier or v.dated or len(v.counts) < v.present / 2 for v in key)
    return [*map(spared, found)], [values.name for values in key if is_key and once == 1 and meant]


def _sparing(columns: Mapping[str, Values], found: Suggestion) -> Suggestion:
    """In these columns one of the suite's `missing_values` is a value, so their rules have a list of their own."""
    if not (lists := [columns[name].missing_values for name in found.rule.checked_columns if name in columns]):
        return found
    shared = tuple(each for each in lists[0] if all(each in other for other in lists))
    return replace(found, rule=found.rule.model_copy(update={"missing_values": shared}))


def _is_label(values: Values) -> bool:
    """Text, or digits that are a phone number or a postcode."""
    found = values.data_class
    return values.type == "text" or bool(values.column.is_text and found and found.judges_values)


def _until_sure(ladder: Sequence[Suggestion]) -> list[Suggestion]:
    """The rules after the first that may block were only there to stand in for it."""
    sure = (place for place, each in enumerate(ladder) if each.rule.severity == "error")
    return list(ladder[: next(sure, len(ladder)) + 1])


def _failures(rule: Rule, context: Context) -> int:
    """Counted without the samples that a failed rule would fetch."""
    if not isinstance(rule, RowRule):
        return int(rule.run(context).status != "pass")
    table = rule.table(context)
    return int(table.totals(count_if(rule.test(table).failing))[0])


def _held(found: Suggestion, failures: int | RuleError) -> Iterator[Suggestion]:
    """As it is if the whole table passes it, and as a warning if some rows do not."""
    if not failures:
        yield found
    elif isinstance(failures, int) and isinstance(found.rule, RowRule):
        evidence = f"it fits the sample, but {failures:,} of all the rows fail it"
        yield Suggestion(found.rule.model_copy(update={"severity": "warn"}), evidence)


def _is_dense(values: Values, batches: Batches) -> bool:
    """Whether every batch should have enough values for a metric, which fails when there are none."""
    return bool(values.present) and batches.least_share(1.0 * (values.codes >= 0)) * batches.rows >= 2


def _schema(sample: Sample, columns: list[Values], batches: Batches) -> Suggestion:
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


def _presence(values: Values, missing: int, rows: int, batches: Batches, dense: bool) -> Iterator[Suggestion]:
    """A row rule that blocks makes bad rows whatever its threshold, so where some are missing it only warns."""
    if not missing:
        yield suggestion("not_null", f"none is missing in {rows:,} rows", rows >= ENOUGH, column=values.name)
    if missing < rows and (missing or rows < ENOUGH):
        why = "a batch should have some values" if dense else "so few have a value that a batch may well have none"
        yield suggestion("has_values", why, dense, column=values.name)
    if missing and dense and (least := floor_share(batches.least_share(1.0 * (values.codes >= 0)))) >= 0.1:
        evidence = f"{percent(1 - missing / rows)} have a value; it is missing in {missing:,}"
        yield suggestion("not_null", evidence, sure=False, column=values.name, min_pass_rate=least)


def _readability(values: Values, figures: dict[str, Any], rows: int, batches: Batches) -> Iterator[Suggestion]:
    if values.type not in READABLE or not (values.column.is_text or values.column.type.kind == "integer"):
        return
    present, unreadable = rows - figures["missing"], figures.get("unreadable", 0)
    # With a gap in it, a frame's column of integers is written 7.0.
    whole = not figures.get("fractions") and not figures["missing"] and present >= ENOUGH
    keys = {"column": values.name, "type": "number" if values.type == "integer" and not whole else values.type}
    if not unreadable:
        # `columns` declares a format, and `schema` holds a stored type.
        if not values.reading.format and (whole or values.column.is_text):
            yield suggestion("parses_as", "every value reads so", present >= ENOUGH / 5, **keys)  # type: ignore[arg-type]
        return
    share, keys["format"] = 1 - unreadable / present, values.reading.format  # type: ignore[assignment]
    evidence = f"{percent(share)} read so, all but {unreadable:,}"
    least = floor_share(wilson_low(share, batches.rows))
    yield suggestion("parses_as", evidence, False, min_pass_rate=least, **keys)  # type: ignore[arg-type]
    if _is_dense(values, batches):
        yield suggestion("type_share", evidence, min=least / 2, **keys)  # type: ignore[arg-type]


def _gathered(found: Sequence[Suggestion]) -> list[Suggestion]:
    """Rules that differ only in their column become one, with `for_each`, and come before those of one column."""
    groups: defaultdict[object, list[Suggestion]] = defaultdict(list)
    for place, each in enumerate(found):
        rule = each.rule
        plain = rule.kind() in ("not_null", "has_values", "parses_as") and not is_wildcard(rule.columns[0])
        groups[(rule.model_dump_json(exclude={"columns"}), each.evidence) if plain else place].append(each)
    gathered = []
    for first, *others in groups.values():
        names = tuple(each.rule.columns[0] for each in (first, *others)) if others else ()
        gathered.append(
            replace(first, rule=first.rule.model_copy(update={"columns": (), "for_each": names})) if others else first
        )
    return sorted(gathered, key=lambda each: (each.rule.kind() != "schema", not each.rule.for_each))


def _named(found: Sequence[Suggestion]) -> tuple[list[Rule], dict[str, str]]:
    """With no two of one name, and the evidence by those names."""
    rules, evidence = [], {}
    for each in found:
        rule, number = each.rule, 1
        while rule.label in evidence:
            rule = rule.model_copy(update={"name": f"{each.rule.label}_{(number := number + 1)}"})
        rules.append(rule)
        evidence[rule.label] = each.evidence
    return rules, evidence
