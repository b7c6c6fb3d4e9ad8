"""The formats, in the order in which they are asked about a file."""

from dq_ops.suite.formats.dbt import Dbt
from dq_ops.suite.formats.format import Format
from dq_ops.suite.formats.great_expectations import GreatExpectations
from dq_ops.suite.formats.odcs.reading import Odcs
from dq_ops.suite.formats.soda.contracts import SodaContracts
from dq_ops.suite.formats.soda.sodacl import SodaCl

# A contract comes last, and so keeps a suite of its own. Its keys, such as `where`, would weaken another tool's rules.
FORMATS: list[Format] = [Dbt(), GreatExpectations(), SodaCl(), SodaContracts(), Odcs()]
