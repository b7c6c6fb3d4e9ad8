"""Nested data as the rows that rules on its paths count."""

from collections.abc import Sequence
from typing import Any

from dq_ops.run.workspace import Workspace
from dq_ops.sql.relations import exploded
from dq_ops.sql.table import Table


def flattened(workspace: Workspace, paths: Sequence[str]) -> Any:
    """The stored values at these paths, with a row for each element of the arrays along them."""
    table = Table(workspace.context)
    values = [table.locate(path)[0] for path in paths]
    return workspace.engine.to_frame(workspace.planner.compiler.select(exploded(table.rows, values), values), paths)
