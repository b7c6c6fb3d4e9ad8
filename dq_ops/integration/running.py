"""A run, and the addresses and connections that it takes."""

from dq_ops.backends import Login
from dq_ops.backends.registry import connect, locate
from dq_ops.model.values import as_duration
from dq_ops.run.replay import replay
from dq_ops.run.run import run, verb_for

__all__ = ["Login", "as_duration", "connect", "locate", "replay", "run", "verb_for"]
