"""DuckDB runs in this process, so its tables need no engine but the one that is here."""

from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.local.engine import LocalEngine


class _Named(DuckDb):
    name = "duckdb"


class DuckDbEngine(LocalEngine):
    dialect = _Named()
