"""Whether a column is not there at all, which is the only thing that `optional` excuses."""

from dq_ops.model.errors import RuleError
from dq_ops.sql.names import find_name, matching
from dq_ops.sql.stored import STEP
from dq_ops.sql.table import Table


def is_absent(table: Table, name: str) -> bool:
    """False for a name that is ambiguous, or a path that does not fit its column's shape. Those are errors."""
    if table.has(name) or matching(name, table.schema.names):
        return False
    try:
        return _lacks_a_step(table, name)
    except RuleError:
        return False


def _lacks_a_step(table: Table, name: str) -> bool:
    ends = [*(step.start() for step in STEP.finditer(name)), len(name)]
    found = [end for end in ends if table.has(name[:end])]
    if not found:
        return all(find_name(name[:end], table.schema.names) is None for end in ends)

    holder, _ = table.locate(name[: found[-1]])
    if holder.type.kind != "struct" or name[found[-1]] != ".":
        return False
    fields = [field for field, _ in holder.type.fields]
    start = found[-1] + 1
    return all(find_name(name[start:end], fields) is None for end in ends if end > start)
