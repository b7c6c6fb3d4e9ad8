"""One table of a contract, while its checks are read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from dq_ops.suite.formats.drafts import HAS_ROWS, Drafts, LeftOut, NotImportedError
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.formats.odcs.contract import Contract, Part

Given = dict[str, Any]
"""One of our rules, as a mapping."""

LISTS = ("schema", "properties", "quality", "relationships", "slaProperties")


@dataclass(frozen=True)
class LeftOutWarning(LeftOut):
    """A check that would only have warned."""


@dataclass(frozen=True)
class Prose(LeftOut):
    """A promise in words, which no program can check."""


@dataclass(frozen=True)
class Scope:
    contract: Contract
    table: Part
    drafts: Drafts
    suite_name: str
    passes_empty: bool
    """Whether the suite will have `allow_empty`, so that a check that fails on no rows has to say so."""

    @property
    def keys(self) -> dict[str, Any]:
        return self.drafts.of(self.suite_name).keys

    def check(self, place: str) -> AbstractContextManager[list[Mapping[str, Any]]]:
        return self.drafts.check(self.suite_name, place)

    def guarding(self, place: str) -> AbstractContextManager[None]:
        return self.drafts.guarding(self.suite_name, place)

    def needs_rows(self) -> list[Given]:
        return [dict(HAS_ROWS)] if self.passes_empty else []

    def mask(self, column: str) -> None:
        masked = self.keys.setdefault("sensitive", [])
        if column not in masked:
            masked.append(column)

    @contextmanager
    def only_warning(self, warns: bool) -> Iterator[None]:
        left_out = self.drafts.left_out
        before = len(left_out)
        yield
        if warns:
            left_out[before:] = map(_as_warning, left_out[before:])


def _as_warning(left_out: LeftOut) -> LeftOut:
    return left_out if isinstance(left_out, Prose) else LeftOutWarning(left_out.where, left_out.why, left_out.table)


def check_keys(part: Part, keys: standard.Keys, drafts: Drafts, table: str | None) -> None:
    """Lists each key that is unknown, and each list of checks that is no list."""
    if not isinstance(part.data, Mapping):
        drafts.leave_out(table, part.place(), "the standard expects keys and values here")
    for key, value in part.given.items():
        with drafts.guarding(table, part.place(key)):
            standard.refuse_unknown(key, keys)
            if key in LISTS and not isinstance(value, list | None):
                raise NotImportedError(f"`{key}` is a list, with each entry after a dash")


def in_sql(column: str) -> str:
    """A column or a path. In our SQL a quoted name with dots is looked up as a rule's `column` is."""
    steps = re.split(r"(\[\*\])\.?", column)
    quoted = [step if step == "[*]" else '."' + step.replace('"', '""') + '"' for step in steps if step]
    return "".join(quoted).removeprefix(".")


def all_present(columns: list[str]) -> str | None:
    """As in SQL, a key of which a part is missing is passed over. Our rules do that for a single column anyway."""
    if len(columns) == 1:
        return None
    return " AND ".join(f"{in_sql(column)} IS NOT NULL" for column in columns)
