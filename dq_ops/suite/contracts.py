"""How a data contract is told from a suite, without loading anything that reads one."""

import re
from collections.abc import Sequence

from ruamel.yaml.nodes import MappingNode, Node

from dq_ops.model.errors import SuiteError

SUFFIX = r"(?i:\.(?:ya?ml|json))"
TABLE_CHOICE = re.compile(rf"(.+{SUFFIX}(?:\?[^#]*)?)#(.+)")


class SeveralTablesError(SuiteError):
    """A contract was given for a suite, and none of its tables was chosen."""

    tables: Sequence[str] = ()


def split_table(path: object) -> tuple[object, str | None]:
    """`shop.odcs.yaml#orders` is one table of a contract."""
    chosen = TABLE_CHOICE.fullmatch(str(path))
    if chosen is None or re.search(SUFFIX + "$", chosen[2]):  # a file may have # in its name
        return path, None
    file, table = chosen.groups()
    if hasattr(path, "fs") and hasattr(path, "with_name"):  # it keeps its file system
        return path.with_name(file.rpartition("/")[2]), table
    return file, table


def is_contract(root: Node | None) -> bool:
    """No suite has either key."""
    if not isinstance(root, MappingNode):
        return False
    return any(key.value in ("apiVersion", "kind") for key, _ in root.value)
