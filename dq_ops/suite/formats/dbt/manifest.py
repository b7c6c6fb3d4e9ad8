"""manifest.json, in which dbt has already worked out each test's config."""

from collections.abc import Mapping
from typing import Any

from dq_ops.suite.formats.dbt import promises
from dq_ops.suite.formats.dbt.converting import Converter, GenericTest
from dq_ops.suite.formats.dbt.jinja import Relation, Scope, resolved, source_table
from dq_ops.suite.formats.dbt.profiles import dialect_of
from dq_ops.suite.formats.dbt.properties import UNIT_TEST
from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile

Node = Mapping[str, Any]


def is_manifest(data: object) -> bool:
    match data:
        case {"metadata": {"dbt_schema_version": str(schema)}}:
            return "/manifest/" in schema
    return False


def read_manifest(file: ForeignFile, drafts: Drafts) -> None:
    nodes = file.data["nodes"]
    dialect = dialect_of(file.data["metadata"].get("adapter_type")) or drafts.dialect
    converter = Converter(drafts, Scope(), dialect, _own_tests(file.data))
    for key, node in nodes.items():
        with drafts.guarding(None, file.place("nodes", key)):
            if node.get("latest_version") is not None:
                converter.scope.latest_versions[node["name"]] = str(node["latest_version"])
    readers = {"nodes": _node, "sources": _source, "unit_tests": _unit_test}
    for section, read in readers.items():
        for key, node in (file.data.get(section) or {}).items():
            place = file.place(section, key)
            with drafts.guarding(None, place):
                read(converter, place, node)


def _own_tests(manifest: Node) -> frozenset[str]:
    """Those of a package other than dbt and its adapters, which a test with no package before its name may call."""
    packages = {node.get("package_name") for node in manifest["nodes"].values() if isinstance(node, dict)}
    macros = [key.split(".") for key in manifest.get("macros") or {}]
    names = [macro[-1].removeprefix("default__") for macro in macros if macro[1] in packages]
    return frozenset(name.removeprefix("test_") for name in names if name.startswith("test_"))


def _node(converter: Converter, place: str, node: Node) -> None:
    if node["resource_type"] == "model":
        _model(converter, place, node)
    elif node["resource_type"] == "test" and node.get("test_metadata"):
        _generic_test(converter, place, node)
    elif node["resource_type"] == "test":
        code = node.get("raw_code") or node["raw_sql"]
        converter.singular(place, node["name"], code, lambda _: node["config"])


def _generic_test(converter: Converter, place: str, node: Node) -> None:
    metadata = node["test_metadata"]
    arguments = dict(metadata["kwargs"])
    tested = resolved(arguments.pop("model"), converter.scope)
    if not isinstance(tested, Relation):
        raise NotImportedError("it names no model")
    kind = ".".join(filter(None, [metadata.get("namespace"), metadata["name"]]))
    # dbt makes up a name that holds the kind and the table, unless the project gave one.
    is_made_up = f"{metadata['name']}_{tested.name.replace('.', '_')}_" in node["name"]
    name = None if is_made_up else node["name"]
    converter.generic(tested.name, place, GenericTest(kind, arguments, node["config"], name, node.get("description")))


def _model(converter: Converter, place: str, node: Node) -> None:
    table = converter.scope.model(node["name"], node.get("version")).name
    columns = list((node.get("columns") or {}).values())
    for column in columns:
        for constraint in column.get("constraints") or []:
            promises.constraint(converter, table, place, constraint, column["name"])
    for constraint in node.get("constraints") or []:
        promises.constraint(converter, table, place, constraint, None)
    if (node["config"].get("contract") or {}).get("enforced"):
        promises.contract(converter, table, place, columns)


def _source(converter: Converter, place: str, node: Node) -> None:
    promises.freshness(converter, source_table(node["source_name"], node["name"]).name, place, node)


def _unit_test(converter: Converter, place: str, node: Node) -> None:
    raise NotImportedError(UNIT_TEST)
