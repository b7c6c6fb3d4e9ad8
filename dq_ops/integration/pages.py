"""For a caller that shows our pages inside its own."""

from dq_ops.model.report import MOST_IN_BRIEF
from dq_ops.reporters.formats import format_of

__all__ = ["MOST_IN_BRIEF", "format_of"]
