"""Any other database: its rows are fetched, and checked in this process."""

from dq_ops.backends import Backend


class DatabaseBackend(Backend):
    is_default = True
