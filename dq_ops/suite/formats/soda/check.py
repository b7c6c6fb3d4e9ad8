"""One check as it is being read, and how its rules are entered in the drafts."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import HAS_ROWS, Drafts, NotImportedError, as_name, without_nones
from dq_ops.suite.formats.soda.measures import Measure
from dq_ops.suite.formats.soda.thresholds import Levels
from dq_ops.suite.formats.soda.user_sql import UserSql, both
from dq_ops.suite.formats.soda.validity import Keys
from dq_ops.suite.formats.type_names import family_of
from dq_ops.suite.model import as_suite

LONGEST_NAME = 60
IN_SQL = ("expression", "aggregate", "query")


@dataclass
class Check:
    sql: UserSql
    keys: Mapping[str, Any] = field(default_factory=dict)
    dataset_filter: str | None = None
    """In the user's SQL."""
    title: str = ""
    """What it measures, to name a rule whose own name would be made of SQL."""
    rules: list[Keys] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)
    """Why parts of it do not come over, if the rest can do without them."""

    def refuse_other_keys(self, known: Collection[str]) -> None:
        for key in self.keys:
            if key not in known:
                hint = did_you_mean(str(key), known) or "; remove it, or write the rule yourself"
                raise NotImportedError(f"the key `{key}` is not read for this check{hint}")

    def where(self) -> str | None:
        filters = [self.dataset_filter, self.keys.get("filter")]
        return both(*(self.sql.expression(text) for text in filters if text is not None))

    def judge(self, measure: Measure, levels: Levels, where: str | None) -> None:
        for severity, threshold in levels.items():
            self.add(severity, *measure.rules(threshold, where))

    def add(self, severity: str, *rules: Keys) -> None:
        for rule in rules:
            self.rules.append({**rule, "severity": "warn"} if severity == "warn" else rule)

    def families(self, types: Mapping[str, str]) -> dict[str, str]:
        families = {}
        for column, name in types.items():
            if family := family_of(name, self.sql.dialect):
                families[column] = family
            else:
                self.omitted.append(f"the type of `{column}` is not checked, since `schema` has no type for `{name}`")
        return families

    def named_rules(self) -> list[Keys]:
        """Soda's `name` is prose, so it is the description, and the rule's name is made from it."""
        given = self.keys.get("name")
        own = [rule for rule in self.rules if not _is_guard(rule)]
        has_both_levels = len({rule.get("severity") for rule in own}) > 1
        named = []
        for rule in own:
            name = _slug(given or "")
            if not name and (rule["rule"] in IN_SQL or has_both_levels):
                name = _slug(self.title)
            if name and sum(other.get("severity") == rule.get("severity") for other in own) > 1:
                name += f"_{rule['rule']}"
            if name and has_both_levels and rule.get("severity"):
                name += "_warn"
            named.append({**rule, "name": name or None, "description": str(given) if given else None})
        return [*named, *filter(_is_guard, self.rules)]


def _is_guard(rule: Keys) -> bool:
    return rule in (HAS_ROWS, {**HAS_ROWS, "severity": "warn"})


def _slug(text: object) -> str:
    return as_name(text).lower()[:LONGEST_NAME].rstrip("_")


@dataclass(frozen=True)
class Kind:
    """A row of a table of mappings."""

    ours: str
    read: Callable[..., None]
    keys: Collection[str] = ()
    """Those that it takes, besides the keys of every check."""
    note: str = ""


@contextmanager
def entering(drafts: Drafts, table: str, place: str, sql: UserSql) -> Iterator[Check]:
    """Around the reading of one check."""
    if not table.strip():
        raise NotImportedError("the name of its table is empty")
    check = Check(sql)
    imported = drafts.imported
    params = {}
    with drafts.check(table, place) as rules:
        yield check
        if check.omitted and not check.rules:
            raise NotImportedError("; ".join(check.omitted))
        rules.extend(check.named_rules())
        params = _params(drafts, table, check)
    if drafts.imported == imported:
        return
    if params:
        drafts.of(table).keys["params"] = params
    for why in check.omitted:
        drafts.leave_out(table, place, f"{why}; the rest of the check came over")


def _params(drafts: Drafts, table: str, check: Check) -> dict[str, Any]:
    """The suite's defaults, with those that this check needs."""
    used = re.findall(r"(?::|'param': ')(\w+)", repr(check.rules))
    own = {name: default for name, default in check.sql.variables.defaults.items() if name in used}
    earlier = drafts.of(table).keys.get("params", {})
    for name, default in own.items():
        if earlier.get(name, default) != default:
            raise NotImportedError(f"another file gives the variable `{name}` a different default; rename one")
    if own:
        for rule in map(without_nones, check.named_rules()):
            as_suite({"params": own, "rules": [rule]})  # a default that does not fit would stop the whole import
    return {**earlier, **own}
