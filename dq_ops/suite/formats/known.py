"""The formats, in the order in which they are asked about a file."""

from dq_ops.suite.formats.dbt import Dbt
from dq_ops.suite.formats.format import Format

FORMATS: list[Format] = [Dbt()]
