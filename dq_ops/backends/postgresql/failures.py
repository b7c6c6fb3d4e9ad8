"""The failing rows of a check. Its transaction can create no table, but they cannot change within it."""

import pyarrow as pa

from dq_ops.backends.engine import Marking
from dq_ops.backends.postgresql.fetching import fetch, fetch_in_batches
from dq_ops.backends.postgresql.source import TableSource, portable_type
from dq_ops.backends.source import Source, positional
from dq_ops.sql.types import Type


class Failures(Source):
    """Each reading works them out again."""

    def __init__(self, table: TableSource, marked: str, marking: Marking) -> None:
        self._database = table.database
        self.names = marking.bad_names
        reasons = table.columns[0].as_reasons()
        columns = [*(table.columns[position] for position in marking.kept_in_bad), reasons]
        self._columns = dict(enumerate(columns))
        selected = f"SELECT {', '.join(marking.bad_columns)} FROM ({marked}) AS marked"
        self._sql = f"(SELECT * FROM ({selected}) AS s({', '.join(positional(len(columns)))}))"

    def type_of(self, position: int) -> Type:
        return portable_type(self._columns[position])

    def read(self) -> pa.RecordBatchReader:
        return fetch_in_batches(self._database, self._sql, self._columns, self.type_of)

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return fetch(self._database, self._sql, self._columns, self.type_of, limit)
