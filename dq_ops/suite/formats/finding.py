"""Which files of a folder are read, and which of those that no format knows seem to hold checks all the same."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dq_ops.model.errors import SuiteError
from dq_ops.suite.formats.drafts import Drafts
from dq_ops.suite.formats.files import ForeignFile, read_foreign

SUFFIXES = (".yml", ".yaml", ".json")
# What tools download, which holds someone else's checks.
DOWNLOADED = {"dbt_packages", "dbt_modules", "node_modules", "site-packages"}
# What a tool builds beside its project's file. Anywhere else, a folder of that name is the user's own.
BUILT_BESIDE = {"dbt_project.yml": "target", "great_expectations.yml": "uncommitted"}
# By a key that lists checks, what a file with such a list must have to be known.
NEEDED = {
    "tests": "dbt's `models`, `seeds`, `snapshots` or `sources`",
    "data_tests": "dbt's `models`, `seeds`, `snapshots` or `sources`",
    "checks": "Soda's `dataset`, or `checks for` and a table",
    "quality": "the `kind: DataContract` of ODCS",
}
SODA_HEADER = re.compile(r"ch\w+[\s_-]+for[\s_-]", re.IGNORECASE)


def files_in(root: Path, drafts: Drafts) -> Iterator[ForeignFile]:
    """A file or a folder that cannot be read may hold checks, so it is listed as left out."""
    for path in _paths_in(root, drafts):
        shown = os.fsencode(path.relative_to(root).as_posix()).decode("utf-8", "replace")  # whatever the locale
        try:
            yield read_foreign(path, shown)
        except SuiteError as error:
            placed = re.fullmatch(rf"({re.escape(shown)}, line \d+): (.*)", str(error), re.DOTALL)
            where, why = placed.groups() if placed else (shown, str(error).replace(f"{shown} ", "it ", 1))
            drafts.leave_out(None, where, f"{why}; nothing in the file came over")


def _paths_in(root: Path, drafts: Drafts) -> Iterator[Path]:
    def unlisted(error: OSError) -> None:
        drafts.leave_out(None, str(error.filename), f"it cannot be listed: {error.strerror}")

    visited: set[str] = set()
    for folder, folders, names in os.walk(root, onerror=unlisted, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        skipped = DOWNLOADED | {built for project, built in BUILT_BESIDE.items() if project in names}
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in skipped)
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                yield Path(folder, name)


def mappings_in(data: Any) -> Iterator[Mapping[Any, Any]]:
    """At any depth."""
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping):
            yield value
            waiting.extend(value.values())
        elif isinstance(value, list):
            waiting.extend(value)


def stray_checks(file: ForeignFile) -> str | None:
    """Why a file that seems to hold checks was not read. One slip in a key at its top is enough to hide it."""
    top = file.data if isinstance(file.data, Mapping) else {}
    if "dataContractSpecification" in top:
        return "it follows the Data Contract Specification; convert it to ODCS first"
    if top.keys() & {"results", "run_results"}:  # a validation's result repeats its suite
        return None
    needed = next(filter(None, map(_needed_by, mappings_in(file.data))), None)
    return needed and f"it seems to hold checks, but at its top it lacks {needed}"


def _needed_by(part: Mapping[Any, Any]) -> str | None:
    if "kwargs" in part and "expect" in str(part.get("type", part.get("expectation_type"))):
        return "the `expectations` of Great Expectations"
    for key, value in part.items():
        if not value or not isinstance(value, list):
            continue
        if SODA_HEADER.match(str(key)):
            return NEEDED["checks"]
        if key in NEEDED and (key == "checks" or "name" in part):
            return NEEDED[key]
    return None
