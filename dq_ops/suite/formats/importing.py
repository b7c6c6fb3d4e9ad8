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
from dq_ops.suite.formats.known import FORMATS
from dq_ops.suite.model import Suite

SUFFIXES = (".yml", ".yaml", ".json")
# What tools build or download, which repeats a project's checks or holds someone else's.
GENERATED = ("target", "dbt_packages", "dbt_modules", "uncommitted", "node_modules", "site-packages")


@dataclass(frozen=True)
class Imported:
    """It unpacks as `suites, left_out`."""

    suites: Mapping[str, Suite]
    """By the name of the table."""
    left_out: Sequence[LeftOut]
    imported: int
    """How many of their checks came over. One may have become several rules."""

    @property
    def checks(self) -> int:
        return self.imported + len(self.left_out)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.suites, self.left_out))


def import_suites(path: "str | os.PathLike[str]", dialect: str | None = None) -> Imported:
    """From the files of Great Expectations, dbt, Soda or ODCS. `dialect` is that of the SQL in them."""
    drafts = Drafts(_known_dialect(dialect))
    root = Path(path).expanduser()
    files = list(_files_in(root, drafts)) if root.is_dir() else [read_foreign(root, str(path))]
    for format in FORMATS:
        own = [file for file in files if format.recognises(file)]
        files = [file for file in files if not any(file is taken for taken in own)]
        if own:
            with drafts.guarding(None, str(path)):
                format.read(own, drafts)
    if not drafts.imported and not drafts.left_out:
        raise SuiteError(f"{path} has no checks of {', '.join(format.tool for format in FORMATS)}")
    return finished(drafts)


def finished(drafts: Drafts) -> Imported:
    suites = {}
    for table, draft in drafts.tables.items():
        if not draft.rules:
            continue
        notes = [printable(each) for each in drafts.left_out if each.table == table]
        suites[table] = drafts.suite(table).annotated("\n".join(notes), {})
    return Imported(suites, drafts.left_out, drafts.imported)


def _known_dialect(given: str | None) -> str | None:
    if given is None:
        return None
    name = given.strip().lower().replace("postgresql", "postgres")
    known = [dialect.value for dialect in sqlglot.Dialects if dialect.value]
    if name not in known:
        raise SuiteError(f"there is no dialect {given!r}{did_you_mean(name, known) or '; try ' + ', '.join(known)}")
    return name


def _files_in(root: Path, drafts: Drafts) -> Iterator[ForeignFile]:
    """A file or a folder that cannot be read may hold checks, so it is listed as left out."""

    def unlisted(error: OSError) -> None:
        drafts.leave_out(None, str(error.filename), f"it cannot be listed: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in GENERATED)
        for name in sorted(names):
            if name.startswith(".") or not name.lower().endswith(SUFFIXES):
                continue
            path = Path(folder, name)
            shown = path.relative_to(root).as_posix()
            with drafts.guarding(None, shown):
                yield read_foreign(path, shown)
