"""dbt's tests, from a project's files or from its manifest. dbt need not be installed."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dq_ops.suite.formats.dbt import profiles, promises
from dq_ops.suite.formats.dbt.converting import TESTS, Converter
from dq_ops.suite.formats.dbt.jinja import Scope
from dq_ops.suite.formats.dbt.manifest import is_manifest, read_manifest
from dq_ops.suite.formats.dbt.project import FILE_NAME, Project, read_sql
from dq_ops.suite.formats.dbt.properties import SECTIONS, Properties, latest_versions
from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile, read_foreign
from dq_ops.suite.formats.format import Equivalent, Format

SINGULAR = Equivalent("singular test", "query", "Its first ref() or source() is `data`, and the others are refs.")
# Files of other tools that have `models` or `sources` too.
FOREIGN_KEYS = ("dataContractSpecification", "apiVersion", "rules")


class Dbt(Format):
    tool = "dbt"

    def recognises(self, file: ForeignFile) -> bool:
        if file.path.name == FILE_NAME:
            return True
        if not isinstance(file.data, dict):
            return False
        return is_manifest(file.data) or file.path.name == profiles.FILE_NAME or _has_properties(file)

    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        by_project: dict[Path | None, list[ForeignFile]] = defaultdict(list)
        for file in files:
            if file.path.name != FILE_NAME and is_manifest(file.data):
                with drafts.guarding(None, file.name):
                    read_manifest(file, drafts)
            elif file.path.name != profiles.FILE_NAME:
                by_project[_project_file(file.path)].append(file)
        known_profiles = [file for file in files if file.path.name == profiles.FILE_NAME]
        for path, own in by_project.items():
            given = next((file for file in own if file.path.name == FILE_NAME), None)
            with drafts.guarding(None, given.name if given else str(path or own[0].name)):
                project = Project(given or read_foreign(path, str(path))) if path else None
                _read_project(project, own, known_profiles, drafts)

    def equivalents(self) -> list[Equivalent]:
        tests = [Equivalent(name, mapped.ours, mapped.note) for name, mapped in TESTS.items()]
        return [*tests, SINGULAR, *promises.EQUIVALENTS]


def _has_properties(file: ForeignFile) -> bool:
    """dbt no longer needs `version: 2`. With it, a file whose sections are misshapen is known too."""
    data = file.data
    if file.path.suffix.lower() == ".json" or any(key in data for key in FOREIGN_KEYS):
        return False
    sections = [data[key] for key in (*SECTIONS, "data_tests") if key in data]
    if sections and str(data.get("version")) == "2":
        return True
    entries = [entry for section in sections if isinstance(section, list) for entry in section]
    return any(isinstance(entry, dict) for entry in entries) or (bool(sections) and bool(_project_file(file.path)))


def _project_file(path: Path) -> Path | None:
    """Its defaults hold even if only a part of the project is imported."""
    candidates = (folder / FILE_NAME for folder in (path.parent.resolve() / path.name).parents)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _read_project(
    project: Project | None, files: list[ForeignFile], known_profiles: list[ForeignFile], drafts: Drafts
) -> None:
    properties = [file for file in files if file.path.name != FILE_NAME]
    scope = Scope(latest_versions=dict(pair for file in properties for pair in latest_versions(file)))
    converter = Converter(drafts, scope, drafts.dialect)
    if project:
        if not isinstance(project.file.data, dict) or "name" not in project.file.data:
            raise NotImportedError("it has no `name`, so none of the project's tests was read")
        scope.variables = project.variables
        dialect = drafts.dialect or profiles.stated_dialect(project.file.data.get("profile"), known_profiles)
        converter = Converter(drafts, scope, dialect, project.own_tests(), project.warnings_block)
    for file in properties:
        Properties(file, project, converter).read()
    if project and len(properties) < len(files):
        _read_singular_tests(project, properties, converter)
        if not properties and any(any(folder.rglob("*.y*ml")) for folder in project.folders("model-paths")):
            raise NotImportedError("no YAML file of its models was read; import the project's folder")


def _read_singular_tests(project: Project, properties: list[ForeignFile], converter: Converter) -> None:
    """A YAML file may configure a singular test too, by its name."""
    described: dict[str, Any] = {}
    for file in properties:
        with converter.drafts.guarding(None, file.place("data_tests")):
            described |= {entry["name"]: entry.get("config") or {} for entry in file.data.get("data_tests") or []}

    def config(path: Path, in_the_file: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**project.test_defaults(path, path.stem), **described.get(path.stem, {}), **in_the_file}

    for path in project.singular_tests():
        place = (Path(project.file.name).parent / os.path.relpath(path, project.root)).as_posix()
        with converter.drafts.guarding(None, place):
            converter.singular(place, path.stem, read_sql(path), partial(config, path))
