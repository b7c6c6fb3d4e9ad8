"""What expressions stand for, said in the suite's own terms. Stored states are found by this, however it is spelled."""

from collections import defaultdict
from collections.abc import Hashable

from dq_ops.sql.expr import Expr

Meaning = tuple[Hashable, ...]
"""Plain data, and the expressions that it is about. It must hold all that the value depends on."""


class Meanings:
    """Of expressions over the checked table."""

    def __init__(self) -> None:
        self.readings: dict[Expr, Meaning] = {}
        """A column read as a type, a `where`, and what is counted to choose a reading."""
        self.answers: defaultdict[Expr, set[Meaning]] = defaultdict(set)
        """The aggregates that rules ask for. Several rules may ask for the same one."""
        self.failures: defaultdict[Expr, set[Meaning]] = defaultdict(set)
        """Whether a row fails a rule."""
