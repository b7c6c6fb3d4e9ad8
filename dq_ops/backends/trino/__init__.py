"""Trino: checks inside the cluster."""

from dq_ops.backends import Backend


class TrinoBackend(Backend):
    pass
