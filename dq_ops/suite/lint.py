"""What `dq-ops validate` adds to loading: SQL that would give the status `error` whatever the data."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from dq_ops.model.errors import SqlError, SuiteError
from dq_ops.sql.user.vetting import vet
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import open_store, storage_errors
from dq_ops.suite.contracts import SeveralTablesError
from dq_ops.suite.extends import layers_of
from dq_ops.suite.model import Suite, as_part, read_settings
from dq_ops.suite.problems import Location

SQL_KEYS = ("where", "ref_where", "sql")


def sql_problems(owner: object) -> Iterator[tuple[str, str]]:
    """Of a suite or a rule: each key whose SQL cannot run, and why."""
    for key in SQL_KEYS:
        sql = getattr(owner, key, None)
        if sql is None:
            continue
        try:
            vet(sql, query=key == "sql" and getattr(owner, "rule", None) == "query")
        except SqlError as error:
            yield key, str(error)


def lint(path: str) -> int:
    """The number of its rules. With none, it is a base for other suites."""
    try:
        layers = layers_of(path)
    except SeveralTablesError as error:
        return _lint_tables(path, error.tables)
    problems = []
    for layer in layers:
        part = as_part(layer)
        owners: dict[Location, object] = {(): part}
        owners |= {("rules", position): rule for position, rule in enumerate(part.rules)}
        for location, owner in owners.items():
            problems += [f"{layer.place((*location, key))}: `{key}`: {why}" for key, why in sql_problems(owner)]
        problems += filter(None, (getattr(rule, "never_runs", None) for rule in part.rules))  # a contract's
    if problems:
        raise SuiteError("\n".join(problems))
    if not any("rules" in layer.data for layer in layers):
        read_settings(path)
        return 0
    return len(Suite.from_yaml(path).rules)


def _lint_tables(contract: str, tables: Iterable[str]) -> int:
    count = 0
    problems: list[str] = []
    for table in tables:
        try:
            count += lint(f"{contract}#{table}")
        except SuiteError as error:
            problems += str(error).splitlines()
    if problems:
        raise SuiteError("\n".join(dict.fromkeys(problems)))  # a fault of the whole contract repeats
    return count


def suite_files(path: str) -> list[str]:
    """The file itself, or the YAML files in a folder and below it, but for hidden ones."""
    with storage_errors(path):
        store, folder = open_store(path)
        if not store.isdir(folder):
            return [path]
        found = [PurePosixPath(file).relative_to(folder) for file in sorted(store.find(folder))]
    shown = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    files = [f"{path.rstrip('/')}/{file}" for file in shown if file.suffix.lower() in (".yml", ".yaml")]
    if not files:
        raise SuiteError(f"{without_secrets(path)} holds no .yml or .yaml file")
    return files
