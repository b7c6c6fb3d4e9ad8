"""The formats, in the order in which they are asked about a file."""

from dq_ops.suite.formats.dbt import Dbt
from dq_ops.suite.formats.format import Format
from dq_ops.suite.formats.great_expectations import GreatExpectations
from dq_ops.suite.formats.odcs.reading import Odcs
from dq_ops.suite.formats.soda.contracts import SodaContracts
from dq_ops.suite.formats.soda.sodacl import SodaCl

FORMATS: list[Format] = [Odcs(), Dbt(), GreatExpectations(), SodaCl(), SodaContracts()]
