"""The columns that a run may read. They are fetched once, so this is settled beforehand, and errs towards more."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dq_ops.backends.session import Session
from dq_ops.model.errors import RuleError
from dq_ops.rules.base import Rule
from dq_ops.sql.names import is_wildcard, matching

# Keys whose text names no column, or one whose values are not read for that.
SUITE_KEYS_UNREAD = {"rules", "name", "description", "metadata", "sensitive", "params"}
RULE_KEYS_UNREAD = {"rule", "name", "description", "severity", "dimension", "required", "forbidden"}


def rules_of(session: Session) -> Sequence[Rule]:
    """A verb that takes no suite, such as `profile`, has none."""
    return getattr(session.settings, "all_rules", ())


def wanted_columns(session: Session, names: Sequence[str], is_data: bool) -> list[int] | None:
    """Their positions, or None if the run may read any column that there is."""
    rules = rules_of(session)
    if not rules or any(map(_chooses_its_columns, rules)):
        return None
    if is_data and (session.wants_rows or session.lists_failures):
        return None
    if is_data and getattr(session.settings, "breakdown", None) == "auto":
        return None

    texts = set(_texts_of(session.settings, SUITE_KEYS_UNREAD))
    texts.update(text for rule in rules for text in _texts_of(rule, RULE_KEYS_UNREAD))
    if "*" in texts:
        return None
    matched = {name for text in filter(is_wildcard, texts) for name in matching(text, names)}
    prose = "\n".join(texts)
    return [position for position, name in enumerate(names) if name in matched or _mentions(prose, name)]


def minds_other_columns(session: Session) -> bool:
    """Whether a verdict depends on which columns there are, beside those that the suite names."""
    rules = rules_of(session)
    has_wildcards = any(is_wildcard(name) for rule in rules for name in (*rule.columns, *rule.for_each))
    if any(rule.optional for rule in rules):  # a column that is hidden from the user is not absent
        return True
    return has_wildcards or any(rule.kind() in ("schema", "column_count") for rule in rules)


def _chooses_its_columns(rule: Rule) -> bool:
    """A user's own rule may read anything. One of ours that takes any number of columns takes all by default."""
    if not type(rule).__module__.startswith("dq_ops."):
        return True
    if any(isinstance(value, Rule) and _chooses_its_columns(value) for _, value in rule):
        return True
    if rule.kind() == "query":
        return _selects_every_column(getattr(rule, "sql", ""))
    return rule.column_range[1] is None and not rule.columns and not rule.for_each


def _texts_of(model: Any, left_out: set[str]) -> Iterator[str]:
    for key, value in model.model_dump(exclude=left_out, exclude_defaults=True, warnings=False).items():
        if key not in left_out:
            yield from _texts_in(value)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.casefold()
    elif isinstance(value, Mapping):
        yield from _texts_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)


def _selects_every_column(sql: str) -> bool:
    """By a star, which a query that starts with FROM implies, or by a natural join."""
    from sqlglot import exp  # it is slow to import, and most suites have no SQL

    from dq_ops.sql.user.syntax import parse

    try:
        query = parse(sql)
    except RuleError:  # the rule reports it
        return False
    has_star = any(not isinstance(star.parent, exp.Count) for star in query.find_all(exp.Star))
    return has_star or any(join.method == "NATURAL" for join in query.find_all(exp.Join))


def _mentions(prose: str, name: str) -> bool:
    folded = name.strip().casefold()
    spellings = "|".join(map(re.escape, {folded, folded.replace('"', '""')}))
    return re.search(rf"(?<!\w)(?:{spellings})(?!\w)", prose) is not None
