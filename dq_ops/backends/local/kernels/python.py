"""A rule in Python, in this process. One thread at a time calls its function, which may not be safe in more."""

import os
import threading

import pyarrow as pa

from dq_ops.backends.arrow import Array, in_one_array
from dq_ops.sql.python_calls import Call

_lock = threading.Lock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def python_verdicts(call: Call, *arrays: Array) -> pa.Array:
    with _lock:
        return call.verdicts(*map(in_one_array, arrays))
