"""What a run of an imported suite must be given: the other tables, and the params that have no default."""

from collections.abc import Iterator

from sqlglot import exp

from dq_ops.model.params import param_names
from dq_ops.sql.table import DATA
from dq_ops.sql.user.syntax import parse
from dq_ops.suite.formats.sql import stored_tables
from dq_ops.suite.lint import SQL_KEYS
from dq_ops.suite.model import Suite


def _trees(suite: Suite) -> Iterator[exp.Expr]:
    for rule in suite.rules:
        yield from (parse(sql) for key in SQL_KEYS if (sql := getattr(rule, key, None)))


def options_needed(suite: Suite) -> str:
    """As `dq-ops check` takes them."""
    refs = [ref for rule in suite.rules if (ref := getattr(rule, "ref", None))]
    params = [name for owner in (suite, *suite.rules) for name in param_names(owner)]
    for tree in _trees(suite):
        refs += [table.name for table in stored_tables(tree) if table.name.casefold() != DATA]
        params += [placeholder.name for placeholder in tree.find_all(exp.Placeholder)]
    options = [f"--ref {name}=DATA" for name in sorted(set(refs))]
    options += [f"--param {name}=VALUE" for name in sorted(set(params)) if suite.params.get(name) is None]
    return " ".join(options)
