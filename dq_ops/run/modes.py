"""What a mode of loading asks of a run and of its rows."""

from dq_ops.model.errors import SuiteError, did_you_mean
from dq_ops.model.report import KEY_PRESENT, KEY_UNIQUE
from dq_ops.model.values import parse_number
from dq_ops.options import Options
from dq_ops.rules.across_rows import Unique
from dq_ops.rules.base import Rule
from dq_ops.rules.missing import NotNull
from dq_ops.sql.expr import Expr
from dq_ops.sql.names import find_name
from dq_ops.sql.table import Table
from dq_ops.suite.model import Suite


def refuse_unsound(options: Options, suite: Suite) -> None:
    mode = options.mode
    if options.good_to is None and (mode != "replace" or options.partition_column or options.new_columns):
        raise SuiteError("`mode`, `partition_column` and `new_columns` say how the good rows load, so give `good_to`")
    if options.overwrite and mode != "replace":
        raise SuiteError(f"`overwrite` replaces what a target holds, so it does not go with the mode {mode}")
    if options.partition is None and options.partition_column:
        raise SuiteError("`partition_column` needs the `partition` (--partition) that it is to hold")
    if options.partition is None and mode == "append":
        raise SuiteError("an append needs a `partition` (--partition), by which a retry is told from the next load")
    if mode != "upsert":
        return
    if not suite.key:
        raise SuiteError("an upsert goes by the suite's `key`; add one, such as key: [id]")
    if suite.where is not None and suite.unselected == "keep":
        raise SuiteError("an upsert checks every key that it loads, so it does not go with `unselected: keep`")
    if taken := {KEY_PRESENT, KEY_UNIQUE}.intersection(rule.label for rule in suite.rules):
        raise SuiteError(f"an upsert adds a rule named {taken.pop()}; give the suite's rule another name")


def own_name(name: str, names: list[str], keyword: str) -> str:
    """A top-level column, as the data spells it."""
    if not names:  # JSON with no record has no column either
        return name
    position = find_name(name, names)
    if position is None:
        raise SuiteError(f"`{keyword}` names {name!r}, which is no top-level column{did_you_mean(name, names)}")
    return names[position]


def key_rules(options: Options, suite: Suite) -> list[Rule]:
    """Which of two rows with one key won an upsert would depend on their order, so neither is loaded."""
    if options.mode != "upsert":
        return []
    return [NotNull(name=KEY_PRESENT, columns=suite.key), Unique(name=KEY_UNIQUE, columns=suite.key)]


def is_in_partition(table: Table, name: str, partition: str) -> Expr:
    """Never NULL."""
    column = table.column(name)
    number = parse_number(partition) if column.kind in ("integer", "decimal") else None
    return column.is_in([partition if number is None else number])
