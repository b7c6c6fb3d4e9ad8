"""For commands that work on suites and on results, not on data."""

from dq_ops.reporters.console import print_table
from dq_ops.reporters.exports import spreadsheet_cell
from dq_ops.reporters.reference import reference, rule_list, rule_page
from dq_ops.suite.json_schema import suite_schema
from dq_ops.suite.lint import lint, suite_files
from dq_ops.suite.model import read_settings, read_suite

__all__ = [
    "lint",
    "print_table",
    "read_settings",
    "read_suite",
    "reference",
    "rule_list",
    "rule_page",
    "spreadsheet_cell",
    "suite_files",
    "suite_schema",
]
