"""Which rows a run leaves unread: those that the suite's `where`, or every `ref_where` on a ref, rules out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from dq_ops.backends import Session, Source
from dq_ops.rules.base import Rule, is_ours
from dq_ops.sql.bounds import EVERY_ROW, Bounds, any_of
from dq_ops.sql.pruning import KnownValues, bounds_of_selection, bounds_of_suite
from dq_ops.sql.table import DATA, Context, Schema, Table


@dataclass(frozen=True)
class Pruner:
    session: Session
    now: datetime
    clock: datetime
    is_on: bool

    def opened(self, name: str, open_source: Callable[[], Source]) -> Source:
        """While it opens, a source may leave out whole files, which it then cannot count."""
        if self._may_prune(name) and not self._must_find_other_rows(name):
            self.session.needed_bounds = partial(self._bounds, name)
        try:
            return open_source()
        finally:
            self.session.needed_bounds = None

    def narrowed(self, name: str, source: Source) -> Source:
        if not source.can_skip_rows or not self._may_prune(name):
            return source
        bounds = self._bounds(name, source)
        if bounds == EVERY_ROW:
            return source
        narrowed = source.within(bounds)
        if self._must_find_other_rows(name) and narrowed.skipped_rows is None and not narrowed.skips_any():
            return source
        return narrowed

    def _may_prune(self, name: str) -> bool:
        session = self.session
        if not self.is_on or session.options.states is not None:  # a state is of all the rows that it was given
            return False
        if name != DATA:
            return bool(self._readers(name))
        passes_others_on = session.wants_rows and self._unselected == "keep"
        return session.settings.where is not None and not passes_others_on

    def _must_find_other_rows(self, name: str) -> bool:
        """Whether a row outside `where` is an error, since the suite does not say what becomes of it."""
        return name == DATA and self.session.wants_rows and self._unselected is None

    @property
    def _unselected(self) -> str | None:
        return getattr(self.session.settings, "unselected", None)

    def _bounds(self, name: str, schema: Schema, known: KnownValues | None = None) -> Bounds:
        context = Context({name: schema}, self.session.settings, self.session.options.params, self.now, self.clock)
        if name == DATA:
            return bounds_of_suite(context, known)
        views = [view for rule in self._readers(name) for view in _views(rule, context, name)]
        return any_of(bounds_of_selection(view, known) for view in views)

    def _readers(self, name: str) -> list[Rule]:
        """The rules that read a ref, if each has a `ref_where`. Otherwise none."""
        readers = []
        for rule in getattr(self.session.settings, "all_rules", ()):
            parts = list(_with_inner_rules(rule))
            if any(_may_read_freely(part, name) for part in parts):
                return []
            naming = [part for part in parts if getattr(part, "ref", None) == name]
            if not all(getattr(part, "ref_where", None) for part in naming):
                return []
            if naming:
                readers.append(rule)
        return readers


def _with_inner_rules(rule: Rule) -> Iterator[Rule]:
    """The rule, and the metrics that it is about."""
    yield rule
    for _, value in rule:
        if isinstance(value, Rule):
            yield from _with_inner_rules(value)


def _may_read_freely(rule: Rule, ref: str) -> bool:
    """A query may read the refs that it names, and a user's own class of rule may read any."""
    if rule.kind() == "query":
        return ref.casefold() in getattr(rule, "sql", "").casefold().replace('""', '"')
    return not is_ours(rule)


def _views(rule: Rule, context: Context, name: str) -> Iterator[Table]:
    """Each way in which the rule may see the ref. A metric inside it has its own `where` and `missing_values`."""
    parts = list(_with_inner_rules(rule))
    for reader in parts:
        if getattr(reader, "ref", None) != name:
            continue
        metric_wheres = [inner.where for inner in _with_inner_rules(reader) if inner is not reader]
        for missing_values in dict.fromkeys(part.missing_values for part in parts):
            ref = Table(context, missing_values=missing_values).ref(name, getattr(reader, "ref_where", None))
            yield from (ref.narrowed(where, None) for where in dict.fromkeys([None, *metric_wheres]))
