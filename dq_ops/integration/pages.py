"""For a caller that shows our pages inside its own."""

from dq_ops.model.overview import DatasetState, Point
from dq_ops.model.report import MOST_IN_BRIEF
from dq_ops.reporters.formats import format_of
from dq_ops.reporters.pages import templates, variables
from dq_ops.reporters.views import Overview

__all__ = ["MOST_IN_BRIEF", "DatasetState", "Overview", "Point", "format_of", "templates", "variables"]
