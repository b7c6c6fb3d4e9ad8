"""For the commands that read and write other tools' formats."""

from dq_ops.model.values import show_all
from dq_ops.suite.formats.needs import options_needed
from dq_ops.suite.formats.odcs.exporting import contract_of
from dq_ops.suite.formats.saving import save_suites

__all__ = ["contract_of", "options_needed", "save_suites", "show_all"]
