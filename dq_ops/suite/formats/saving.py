"""Imported suites, as files in a folder."""

import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from dq_ops.model.errors import SuiteError
from dq_ops.model.values import show_all
from dq_ops.suite.model import Suite

LONGEST_NAME = 60


def _stem(table: str) -> str:
    """Letters keep their marks, which in some scripts are the vowels."""
    composed = unicodedata.normalize("NFC", table)
    kept = [each if unicodedata.category(each)[0] in "LMN" or each in "._-" else " " for each in composed]
    return re.sub(" +", "_", "".join(kept))[:LONGEST_NAME].strip("._-") or "suite"


def _file_names(tables: list[str]) -> list[str]:
    """A table's name may hold anything, and some file systems ignore case."""
    taken: set[str] = set()
    names = []
    for table in tables:
        stem = _stem(table)
        name = stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names.append(os.fsdecode(f"{name}.yml".encode()))  # in UTF-8, whatever the locale can spell
    return names


def save_suites(suites: Mapping[str, Suite], folder: Path, overwrite: bool) -> list[Path]:
    paths = [folder / name for name in _file_names(list(suites))]
    contents = {path: suite.to_yaml().encode() for path, suite in zip(paths, suites.values(), strict=True)}
    try:
        changed = [str(path) for path in paths if path.exists() and path.read_bytes() != contents[path]]
        if changed and not overwrite:
            raise SuiteError(f"nothing was written, since {show_all(changed)} would be overwritten; pass --force")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
    except OSError as error:
        raise SuiteError(f"{error.filename} cannot be written: {error.strerror}") from None
    return paths
