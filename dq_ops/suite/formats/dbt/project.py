"""What dbt_project.yml says about the tests in its folder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_ops.model.errors import SuiteError
from dq_ops.suite import yaml
from dq_ops.suite.formats.dbt.config import KEYS
from dq_ops.suite.formats.files import ForeignFile

FILE_NAME = "dbt_project.yml"
# Each key for folders, its name before dbt 1.0, and its default.
FOLDERS = {
    "model-paths": ("source-paths", "models"),
    "seed-paths": ("data-paths", "seeds"),
    "snapshot-paths": (None, "snapshots"),
    "test-paths": (None, "tests"),
    "macro-paths": (None, "macros"),
}
DEFINITION = re.compile(r"\{%-?\s*(?:test\s+|macro\s+(?:default__)?test_)(\w+)")


def read_sql(path: Path) -> str:
    try:
        return yaml.read_bytes(path, yaml.MOST_BYTES).decode("utf-8-sig")
    except UnicodeError:
        raise SuiteError("it is not UTF-8 text; save it as UTF-8") from None


@dataclass
class Project:
    file: ForeignFile

    @cached_property
    def root(self) -> Path:
        return self.file.path.parent.resolve()

    @property
    def name(self) -> str:
        return str(self.file.data["name"])

    @property
    def variables(self) -> dict[str, Any]:
        """Those under the project's own name come first."""
        given = dict(self.file.data.get("vars") or {})
        own = given.get(self.name)
        return given | own if isinstance(own, dict) else given

    @property
    def warnings_block(self) -> bool:
        flags = self.file.data.get("flags") or {}
        options = flags.get("warn_error_options") or {}
        errors = options.get("error") or options.get("include") or []
        spared = [*options.get("warn", []), *options.get("exclude", []), *options.get("silence", [])]
        is_listed = errors in ("all", "*") or "LogTestResult" in errors
        return bool(flags.get("warn_error")) or (is_listed and "LogTestResult" not in spared)

    def folders(self, key: str) -> list[Path]:
        old_key, default = FOLDERS[key]
        given = self.file.data.get(key) or self.file.data.get(old_key) or [default]
        if not isinstance(given, list):
            raise SuiteError(f"`{key}` must be a list")
        return [(self.root / name).resolve() for name in given]

    @cached_property
    def model_files(self) -> dict[str, Path]:
        """A model's config goes by the folder of its SQL, which need not be that of its YAML."""
        paths = (path for folder in self.folders("model-paths") for path in folder.rglob("*.sql"))
        return {path.stem: path for path in paths if path.is_file()}

    def subfolders(self, path: Path) -> tuple[str, ...]:
        """Those between a file and the folder of models, or of tests, that holds it."""
        parent = path.parent.resolve()
        for key in FOLDERS:
            for folder in self.folders(key):
                if parent.is_relative_to(folder):
                    return parent.relative_to(folder).parts
        return ()

    def defaults(self, sections: Sequence[str], path: Path, *names: str, keys: Sequence[str] = KEYS) -> dict[str, Any]:
        """The config for what a file declares. Each level, from the project down to the name, overrides the last."""
        level: Any = next((self.file.data[key] for key in sections if self.file.data.get(key)), {})
        config = _own_config(level, keys)
        for step in (self.name, *self.subfolders(path), *names):
            level = level.get(step)
            if not isinstance(level, dict):
                break
            config |= _own_config(level, keys)
        return config

    def test_defaults(self, path: Path, name: str) -> dict[str, Any]:
        return self.defaults(("data_tests", "tests"), path, name)

    def singular_tests(self) -> Iterator[Path]:
        for folder in self.folders("test-paths"):
            for path in sorted(folder.rglob("*.sql")):
                if path.relative_to(folder).parts[0] not in ("generic", "fixtures") and not path.name.startswith("."):
                    yield path

    def own_tests(self) -> frozenset[str]:
        folders = [*self.folders("macro-paths"), *(folder / "generic" for folder in self.folders("test-paths"))]
        texts = (
            path.read_text("utf-8", "replace") for folder in folders for path in folder.rglob("*.sql") if path.is_file()
        )
        return frozenset(name for text in texts for name in DEFINITION.findall(text))


def _own_config(level: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """With no `+`, a mapping is a folder of that name."""
    plain = {key: level[key] for key in keys if key in level and not isinstance(level[key], dict)}
    return plain | {key: level[f"+{key}"] for key in keys if f"+{key}" in level}
