"""DuckDB's files, checked inside DuckDB."""

from dq_ops.backends import Backend


class DuckDbBackend(Backend):
    pass
