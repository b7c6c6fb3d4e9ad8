"""From a table, with or without a suite, to its problems and its score."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, TypeVar, Unpack, get_args

from dq_ops.explore.scanning import correlated, histograms, scoring
from dq_ops.explore.scanning.cells import flagged_cells
from dq_ops.explore.scanning.result import Scan
from dq_ops.explore.scanning.survey import Surveyed, readable_columns, survey
from dq_ops.keywords import ScanKeywords
from dq_ops.learning.census import sizes_of
from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.scan import ColumnScan, Finding, Issue
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import show_all
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.reporters.delivery import files_only
from dq_ops.rules.across_rows import Unique
from dq_ops.rules.base import Rule
from dq_ops.rules.learned import FEWEST_VALUES, ConsistentMissing
from dq_ops.rules.row import RowRule
from dq_ops.rules.suspects import NotSuspect, Sign, magnitude
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.table import DATA, Table
from dq_ops.suite.model import Suite, SuiteLike, as_suite, read_suite

TWO_PASS: tuple[Issue, ...] = ("suspect", "suspect_combination")
MOST_KEYS, MOST_PAIRS = 8, 16  # each costs a pass over its own columns
Answer = TypeVar("Answer")


@showing_progress()
def scan(
    data: Any,
    suite: SuiteLike | TableSettings | None = None,
    *,
    ranges: Mapping[str, tuple[Any, Any]] | None = None,
    missing_threshold: float = 0.01,
    two_pass: bool = True,
    skip: Collection[Issue] = (),
    **keywords: Unpack[ScanKeywords],
) -> Scan:
    """Find problems with no rules given, and score the table and its columns.

    `suite` adds rules, which replace the scan's own of their kind, or it holds only the keys that say how to read the
    table. `ranges` gives a column's least and greatest value, or None. A missing value is a problem where less than
    `missing_threshold` of a column is missing. `skip` names issues not to look for; so does `two_pass=False`, for the
    suspect values.
    """
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for unknown in skipped - set(get_args(Issue)):
        hint = did_you_mean(unknown, get_args(Issue)) or f"; there are {', '.join(get_args(Issue))}"
        raise SuiteError(f"unknown issue {unknown!r}{hint}")
    if not 0 <= missing_threshold <= 1:
        raise SuiteError("`missing_threshold` is a share from 0 to 1")
    options = Options.parse(keywords, "scan")
    files = files_only(options)
    settings = read_suite(suite)
    given = [*getattr(settings, "rules", ()), *_range_rules(ranges or {})]
    with Workspace(data, settings, options) as workspace:
        workspace.open()
        scanner = _Scanner(workspace, given)
        scanner.choose(missing_threshold, skipped | set(() if two_pass else TWO_PASS))
        found, failed = scanner.judge()
    found._suite = scanner.suite()
    names = list(scanner.table.schema.names)
    found._cells = partial(flagged_cells, data, options, scanner.context, names, failed)
    for file in files:
        found.write(file)
    return found


def _range_rules(ranges: Mapping[str, tuple[Any, Any]]) -> Sequence[Rule]:
    if not all(isinstance(ends, tuple | list) and len(ends) == 2 for ends in ranges.values()):
        raise SuiteError("write each of `ranges` as (least, greatest), with None for an open end")
    bounds = [{"rule": "in_range", "column": name, "min": low, "max": high} for name, (low, high) in ranges.items()]
    try:
        return as_suite(bounds).rules if bounds else ()
    except SuiteError as error:
        raise SuiteError(f"a range: {str(error).partition(': ')[2]}") from None


class _Scanner:
    def __init__(self, workspace: Workspace, given: list[Rule]) -> None:
        self.workspace, self.context, self.rules = workspace, workspace.context, given
        self.findings: list[Finding] = []
        announce(f"surveying {len(self.table.schema.names):,} columns")
        columns, self.notes = readable_columns(self.table)
        self.surveyed = self._ask(lambda table: survey(table, columns))
        self.rows: int = self._ask(lambda table: table.totals(count_if())[0])
        personal = [found.name for found in self.surveyed if found.sensitive and not found.column.sensitive]
        settings = self.context.settings
        settings = settings.model_copy(update={"sensitive": (*settings.sensitive, *personal)})
        self.context = replace(self.context, settings=settings)

    @property
    def table(self) -> Table:
        return Table(self.context)

    def _run(self, tasks: Mapping[Any, Callable[[], Any]]) -> dict[Any, Any]:
        self.workspace.planner.run(tasks, done := dict[Any, Any]())
        return done

    def _ask(self, question: Callable[[Table], Answer]) -> Answer:
        if isinstance(answer := self._run({None: lambda: question(self.table)})[None], RuleError):
            raise answer
        return answer  # type: ignore[no-any-return]

    def _expanded(self, rules: Sequence[Rule]) -> Iterator[Rule]:
        for rule in rules:
            try:
                yield from rule.expand(self.table.schema.names)
            except RuleError as error:
                self.findings += filter(None, [scoring.finding(self.table, rule.label, rule, error, None, self.rows)])

    def _topic(self, rule: Rule) -> tuple[Issue, tuple[str, ...]]:
        return scoring.issue_of(rule), tuple(scoring.blamed(self.table, rule, None))

    def choose(self, missing_threshold: float, skipped: Collection[str]) -> None:
        """Add the scan's own rules to those given."""
        self.rules = [rule for rule in self.rules if scoring.issue_of(rule) not in skipped]
        given = {self._topic(rule) for rule in self._expanded(self.rules) if not rule.where}
        self.findings = []

        def is_wanted(rule: Rule) -> bool:
            return scoring.issue_of(rule) not in skipped and self._topic(rule) not in given

        key = self.context.settings.key
        own: list[Rule] = [rule for rule in ([Unique(columns=key)] if key else []) if is_wanted(rule)]
        given |= set(map(self._topic, own))
        own += [rule for found in self.surveyed for rule in found.rules(missing_threshold) if is_wanted(rule)]
        own = self._few_keys(own)
        if any(issue not in skipped for issue in TWO_PASS):
            announce("learning what each column looks like")
            self._ask(_learn_sizes(self.surveyed))
            own += self._suspects(is_wanted, given | set(map(self._topic, own)))
        if "suspect_combination" not in skipped:
            own += self._combinations(is_wanted)
        if spelt := tuple(rule.columns[0] for rule in own if isinstance(rule, ConsistentMissing)):
            own = [*(r for r in own if not isinstance(r, ConsistentMissing)), ConsistentMissing(for_each=spelt)]
        self.rules = _named_apart([*self.rules, *own])
        if empty := [found.name for found in self.surveyed if found.rows and not found.present]:
            self.notes.append(f"wholly missing, which the score does not count against them: {show_all(empty)}")
        if few := sum(0 < found.present < FEWEST_VALUES for found in self.surveyed):
            self.notes.append(f"{few:,} of the columns have under {FEWEST_VALUES} values, too few to learn much from")

    def _few_keys(self, rules: list[Rule]) -> list[Rule]:
        """Beyond the first few keys, duplicates are only counted."""
        for rule in [rule for rule in rules if isinstance(rule, Unique)][MOST_KEYS:]:
            rules.remove(rule)
            (found,) = (found for found in self.surveyed if found.name == rule.columns[0])
            if found.repeats:
                told = {"message": f"{found.repeats:,} values repeat an earlier one", "expected": rule.expected()}
                share = found.repeats / self.rows
                self.findings.append(
                    Finding(issue="duplicate", rule=rule.label, columns=[found.name], share=share, **told)
                )
        return rules

    def _suspects(self, is_wanted: Callable[[Rule], bool], topics: Collection[Any]) -> list[Rule]:
        """With `for_each`, so that in a suite too they learn in one pass. They leave out what other rules see."""
        covered: dict[Sign, tuple[Issue, ...]] = {"type": ("data_type", "data_class"), "format": ("format",)}
        alike: defaultdict[tuple[Sign, ...], list[str]] = defaultdict(list)
        for found in self.surveyed:
            rule = NotSuspect(columns=(found.name,))
            has_signs = magnitude(found.column) is not None or (found.column.is_text and not found.reading)
            if has_signs and found.present >= FEWEST_VALUES and is_wanted(rule):
                seen = [sign for sign, issues in covered.items() if any((i, rule.columns) in topics for i in issues)]
                alike[tuple(seen)].append(found.name)
        return [NotSuspect(for_each=tuple(names), ignore=ignored) for ignored, names in alike.items()]

    def _combinations(self, is_wanted: Callable[[Rule], bool]) -> list[Rule]:
        announce("looking for columns that determine others")
        columns, sample = self._ask(lambda table: correlated.sample_rows(table, self.surveyed))
        if len(columns) == correlated.MOST_COLUMNS:
            self.notes.append(f"only the first {len(columns)} columns with repeated values were compared")
        pairs = correlated.find_pairs(columns, sample)
        rules = [rule for pair in pairs if is_wanted(rule := NotSuspect(columns=pair))]
        if len(rules) > MOST_PAIRS:
            self.notes.append(f"of {len(rules)} related pairs of columns, the {MOST_PAIRS} least regular were checked")
        tasks = {rule: lambda rule=rule: rule.lesson(self.table) for rule in rules[:MOST_PAIRS]}
        lessons = self._run(tasks)
        return [rule for rule in tasks if not isinstance(lessons[rule], str)]

    def suite(self) -> Suite | None:
        settings = self.context.settings
        keys = {name: getattr(settings, name) for name in settings.model_fields_set}
        return Suite.model_validate({"name": "scan", **keys, "rules": self.rules}) if self.rules else None

    def judge(self) -> tuple[Scan, dict[str, Rule]]:
        """And the rules that flag cells."""
        rules = {rule.label: rule for rule in _named_apart(list(self._expanded(self.rules)))}
        announce(f"judging every cell by {len(rules):,} rules")
        self._run({name: partial(_prepare, rule, self) for name, rule in rules.items()})
        tasks: dict[Any, Any] = {name: partial(rule.run, self.context) for name, rule in rules.items()}
        outcomes = self._run(tasks | {None: lambda: _count_cells(self.table, rules)})
        sound = {name: rule for name, rule in rules.items() if not isinstance(outcomes[name], RuleError)}
        cells, flagged = self._ask(lambda table: _count_cells(table, sound))
        for name, rule in rules.items():
            found = scoring.finding(self.table, name, rule, outcomes[name], cells.get(name), self.rows)
            self.findings += [found] if found else []
        failed = {name: rules[name] for name, (_, count) in cells.items() if count}
        announce("drawing the histograms")
        drawn = self._ask(lambda t: histograms.histograms(t, self.surveyed, scoring.flags_by_column(t, failed)))
        columns = [self._column(found, flagged.get(found.name, 0), drawn) for found in self.surveyed]
        scores = [column.score for column in columns if column.score is not None]
        source = self.workspace.sources[DATA]
        result = Scan(
            dataset=self.workspace.dataset,
            engine=self.workspace.engine.dialect.name,
            row_count=self.rows,
            score=fmean(scores) * scoring.left_by(self.findings, None) if scores else None,
            flagged=sum(flagged.values()),
            columns=columns,
            findings=sorted(self.findings, key=lambda each: -(2 if each.share is None else each.share)),
            notes=[*source.notes, *self.notes],
        )
        return result, failed

    def _column(self, found: Surveyed, flagged: int, drawn: Mapping[str, Any]) -> ColumnScan:
        return ColumnScan(
            name=found.name,
            type=found.reading.type if found.reading else found.column.type.kind,
            data_class=found.data_class.name if found.data_class else None,
            sensitive=found.sensitive,
            missing=found.missing,
            flagged=flagged,
            score=(1 - flagged / self.rows) * scoring.left_by(self.findings, found.name) if self.rows else None,
            histogram=drawn.get(found.name, []),
            frequent=histograms.frequent(found),
        )


def _prepare(rule: Rule, scanner: _Scanner) -> None:
    """Learn first, so that all the rules then count in one pass."""
    if isinstance(rule, RowRule):
        rule.test(rule.table(scanner.context))


def _learn_sizes(surveyed: Sequence[Surveyed]) -> Callable[[Table], object]:
    numbers = [number for found in surveyed if (number := magnitude(found.column)) is not None]
    return lambda table: [sizes_of(table, number, lambda: numbers) for number in numbers]


def _count_cells(table: Table, rules: Mapping[str, Rule]) -> tuple[dict[str, tuple[list[str], int]], dict[str, int]]:
    """For each rule its columns and how many rows fail it, and for each column how many cells fail any."""
    tests, flags = list(scoring.cell_tests(table, rules)), scoring.flags_by_column(table, rules)
    counts = table.totals(*(count_if(test.failing) for _, _, test in tests), *map(count_if, flags.values()))
    by_rule = {name: (columns, count) for (name, columns, _), count in zip(tests, counts, strict=False)}
    return by_rule, dict(zip(flags, counts[len(tests) :], strict=True))


def _named_apart(rules: Sequence[Rule]) -> list[Rule]:
    named: dict[str, Rule] = {}
    for rule in rules:
        while rule.label in named:
            rule = rule.model_copy(update={"name": f"{rule.label}_2"})
        named[rule.label] = rule
    return list(named.values())
