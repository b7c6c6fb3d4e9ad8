"""The contract that a backend meets, and ours, each in a folder. Nothing outside a folder knows its name."""

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.backend import Backend, Login
from dq_ops.backends.engine import Division, Engine, Marking
from dq_ops.backends.scratch_schema import CannotStoreError, ScratchSchema
from dq_ops.backends.session import Session
from dq_ops.backends.source import Piece, Source
from dq_ops.backends.target import Load, Target, earlier_load, other_rows_appended
from dq_ops.model.report import Written
from dq_ops.model.settings import CsvOptions
from dq_ops.sql.types import Type

__all__ = [
    "Backend",
    "CannotStoreError",
    "CsvOptions",
    "Division",
    "Engine",
    "Load",
    "Login",
    "Marking",
    "Piece",
    "ScratchSchema",
    "Session",
    "Source",
    "Target",
    "Type",
    "Written",
    "earlier_load",
    "other_rows_appended",
    "portable_type",
]
