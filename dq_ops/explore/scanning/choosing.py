"""Which rules a scan runs: those that were given, and its own on whatever they leave open."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from dq_ops.explore.scanning import related, scoring
from dq_ops.explore.scanning.hints import CONFIDENCE
from dq_ops.explore.scanning.survey import SurveyedColumn, SurveyedTable
from dq_ops.learning.census import FEWEST_VALUES
from dq_ops.learning.column_types import magnitude
from dq_ops.learning.histograms import spans_of
from dq_ops.learning.signs import Sign
from dq_ops.model.scan import Finding, Issue
from dq_ops.progress import announce
from dq_ops.rules.across_rows import Unique
from dq_ops.rules.base import Rule
from dq_ops.rules.learned import ConsistentMissing
from dq_ops.rules.suspects import NotSuspect
from dq_ops.sql.table import Table

TWO_PASS: tuple[Issue, ...] = ("suspect", "suspect_combination")
MOST_KEYS, MOST_PAIRS = 8, 16  # each costs a pass over its own columns
SEEN_BY_OTHERS: dict[Sign, tuple[Issue, ...]] = {
    "type": ("data_type", "data_class"),
    "format": ("format",),
}

Topic = tuple[Issue, tuple[str, ...]]
"""What a rule looks for, and in which columns."""


@dataclass
class Choice:
    rules: list[Rule]
    findings: list[Finding]
    """Of the keys whose duplicates were only counted."""
    notes: list[str]
    given: int
    """How many of the rules, once expanded, were given. They come first."""


@dataclass
class Chooser:
    surveyed: SurveyedTable
    skipped: Collection[str]
    _taken: set[Topic] = field(default_factory=set)
    """The topics of the given rules, on which the scan adds none."""
    _findings: list[Finding] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    def choose(self, given: list[Rule], missing_threshold: float) -> Choice:
        given = [rule for rule in given if scoring.issue_of(rule) not in self.skipped]
        expanded, _ = self.surveyed.expand(given)
        self._taken = {self._topic(rule) for rule in expanded if not rule.where}

        own: list[Rule] = []
        key = self.surveyed.context.settings.key
        if key and self._is_wanted(Unique(columns=key)):
            own.append(Unique(columns=key))
            self._taken.add(self._topic(own[0]))
        for column in self.surveyed.columns:
            own += filter(self._is_wanted, column.rules(missing_threshold))
        own = self._with_few_keys(own)
        if any(issue not in self.skipped for issue in TWO_PASS):
            announce("learning what each column looks like")
            self._learn_spans()
            own += self._suspect_values(own)
        if "suspect_combination" not in self.skipped:
            own += self._suspect_combinations()
        rules = scoring.named_apart([*given, *_with_one_consistent_missing(own)])
        return Choice(rules, self._findings, self._notes, len(expanded))

    def _topic(self, rule: Rule) -> Topic:
        return scoring.issue_of(rule), tuple(scoring.blamed(self.surveyed.table, rule, None))

    def _is_wanted(self, rule: Rule) -> bool:
        return scoring.issue_of(rule) not in self.skipped and self._topic(rule) not in self._taken

    def _with_few_keys(self, rules: list[Rule]) -> list[Rule]:
        """Beyond the first few keys, duplicates are only counted."""
        surplus = [rule for rule in rules if isinstance(rule, Unique)][MOST_KEYS:]
        by_name = {column.name: column for column in self.surveyed.columns}
        for rule in surplus:
            column = by_name[rule.columns[0]]
            if column.repeats:
                finding = Finding(
                    issue="duplicate",
                    rule=rule.label,
                    columns=[column.name],
                    share=column.repeats / self.surveyed.rows,
                    confidence=CONFIDENCE["duplicate"],
                    message=f"{column.repeats:,} values repeat an earlier one",
                    expected=rule.expected(),
                )
                self._findings.append(finding)
        return [rule for rule in rules if rule not in surplus]

    def _learn_spans(self) -> None:
        """Of all the numbers in one pass, ahead of the rules that want them."""
        magnitudes = (magnitude(found.column) for found in self.surveyed.columns)
        numbers = [number for number in magnitudes if number is not None]

        def learn(table: Table) -> None:
            for number in numbers:
                spans_of(table, number, lambda: numbers)

        self.surveyed.ask(learn)

    def _suspect_values(self, own: list[Rule]) -> list[Rule]:
        """With `for_each`, so that in a suite too they learn in one pass. They leave out what other rules see."""
        topics = self._taken | set(map(self._topic, own))
        by_ignored: defaultdict[tuple[Sign, ...], list[str]] = defaultdict(list)
        for column in filter(_can_show_signs, self.surveyed.columns):
            if self._is_wanted(NotSuspect(columns=(column.name,))):
                issues = {issue for issue, names in topics if names == (column.name,)}
                ignored = tuple(sign for sign, seen_by in SEEN_BY_OTHERS.items() if issues.intersection(seen_by))
                by_ignored[ignored].append(column.name)
        return [NotSuspect(for_each=tuple(names), ignore=ignored) for ignored, names in by_ignored.items()]

    def _suspect_combinations(self) -> list[Rule]:
        announce("looking for columns that determine others")
        sample = self.surveyed.ask(lambda table: related.sample_rows(table, self.surveyed.columns))
        if len(sample.columns) == related.MOST_COLUMNS:
            self._notes.append(f"only the first {related.MOST_COLUMNS} columns with repeated values were compared")
        rules = list(filter(self._is_wanted, related.find_pairs(sample)))
        if len(rules) > MOST_PAIRS:
            self._notes.append(f"of {len(rules)} related pairs of columns, the {MOST_PAIRS} least regular were checked")
            rules = rules[:MOST_PAIRS]
        rules += filter(self._is_wanted, related.find_neighbours(self.surveyed)[:MOST_PAIRS])

        def is_confirmed(rule: NotSuspect) -> bool:
            """By the whole table."""
            return not isinstance(rule.convention(self.surveyed.table), str)

        confirmed = self.surveyed.run({rule: partial(is_confirmed, rule) for rule in rules})
        return [rule for rule in rules if confirmed[rule]]


def _can_show_signs(found: SurveyedColumn) -> bool:
    return found.present >= FEWEST_VALUES and (found.is_words or magnitude(found.column) is not None)


def _with_one_consistent_missing(rules: list[Rule]) -> list[Rule]:
    """With `for_each`, so that in a suite too it learns in one pass."""
    names = tuple(rule.columns[0] for rule in rules if isinstance(rule, ConsistentMissing))
    if not names:
        return rules
    return [*(rule for rule in rules if not isinstance(rule, ConsistentMissing)), ConsistentMissing(for_each=names)]
