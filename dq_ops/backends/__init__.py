"""The contract that a backend meets, and ours, each in a folder. Nothing outside a folder knows its name."""

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.backend import Backend, Login
from dq_ops.backends.engine import Division, Engine, Marking
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load, Target, earlier_load

__all__ = [
    "Backend",
    "Division",
    "Engine",
    "Load",
    "Login",
    "Marking",
    "Session",
    "Source",
    "Target",
    "earlier_load",
    "portable_type",
]
