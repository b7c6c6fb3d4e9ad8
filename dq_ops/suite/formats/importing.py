"""Finds other tools' checks in a file or a folder, and makes a suite for each table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlglot

from dq_ops.model.errors import SuiteError, did_you_mean
from dq_ops.model.text import printable
from dq_ops.suite.formats.drafts import Drafts, LeftOut
from dq_ops.suite.formats.files import ForeignFile, read_foreign
from dq_ops.suite.formats.finding import files_in, stray_checks
from dq_ops.suite.formats.known import FORMATS
from dq_ops.suite.formats.needs import options_needed
from dq_ops.suite.model import Suite


@dataclass(frozen=True)
class Imported:
    """It unpacks as `suites, left_out`."""

    suites: Mapping[str, Suite]
    """By the name of the table."""
    left_out: Sequence[LeftOut]
    imported: int
    """How many of their checks came over. One may have become several rules."""
    passed_over: Sequence[str] = ()
    """The YAML and JSON files that are of no format, and show no sign of checks."""

    @property
    def checks(self) -> int:
        """A file or a section that was left out counts as one."""
        return self.imported + len(self.left_out)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.suites, self.left_out))


def import_suites(path: "str | os.PathLike[str]", dialect: str | None = None) -> Imported:
    """From the files of Great Expectations, dbt, Soda or ODCS. `dialect` is that of the SQL in them."""
    drafts = Drafts(_known_dialect(dialect))
    root = Path(path).expanduser()
    files = list(files_in(root, drafts)) if root.is_dir() else [read_foreign(root, str(path))]
    for format in FORMATS:
        own = [file for file in files if format.recognises(file)]
        files = [file for file in files if not any(file is taken for taken in own)]
        for file in own:
            _list_overridden(file, drafts)
        if own:
            with drafts.guarding(None, str(path)):
                format.read(own, drafts)

    passed_over = []
    for file in files:
        why = stray_checks(file)
        if why:
            drafts.leave_out(None, file.name, why)
        else:
            passed_over.append(file.name)
    if not drafts.imported and not drafts.left_out:
        raise SuiteError(f"{path} has no checks of {', '.join(format.tool for format in FORMATS)}")
    suites = {table: _annotated(drafts, table) for table, draft in drafts.tables.items() if draft.rules}
    return Imported(suites, drafts.left_out, drafts.imported, passed_over)


def _list_overridden(file: ForeignFile, drafts: Drafts) -> None:
    for place, key in file.overridden:
        if key != "description":
            drafts.leave_out(None, place, f"`{key}` is repeated further on, and only the last counts; merge them")


def _annotated(drafts: Drafts, table: str) -> Suite:
    suite = drafts.suite(table)
    notes = [printable(each) for each in drafts.left_out if each.table == table]
    options = options_needed(suite)
    if options:
        notes.insert(0, printable(f"Check with: {options}"))
    return suite.annotated("\n".join(notes), {})


def _known_dialect(given: str | None) -> str | None:
    if given is None:
        return None
    name = given.strip().lower().replace("postgresql", "postgres")
    known = [dialect.value for dialect in sqlglot.Dialects if dialect.value]
    if name not in known:
        raise SuiteError(f"there is no dialect {given!r}{did_you_mean(name, known) or '; try ' + ', '.join(known)}")
    return name
