"""How DuckDB is to read some files, and what was learnt of them on the way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa

from dq_ops.backends.files.damage import kind_of_damage
from dq_ops.backends.files.header import Header
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.reader import Decoded, FilePiece, Reader, Run
from dq_ops.model.errors import DataError


@dataclass(frozen=True)
class ReadPlan:
    sql: str
    """A DuckDB table function or view, which also has the column `file_index`."""
    names: Sequence[str]
    files: Sequence[File]
    """As DuckDB reads them: in place, or copies."""
    values: Sequence[str] = ("*",)
    """What to select from the table function."""
    all_text: bool = False
    header: Header | None = None
    """Of the first text file."""
    delimiter: str | None = None
    """Of the CSV files as they came."""
    decimal: str = "."
    thousands: str | None = None
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = field(default_factory=dict)
    find_damage: Callable[[], object] = lambda: None
    """Reads the files again slowly and raises at the damage, since DuckDB counts rows and not lines."""


class SqlReader(Reader, FilePiece):
    """All the rows of a plan as one piece."""

    parses_whole_rows = True

    def __init__(self, plan: ReadPlan, connection: duckdb.DuckDBPyConnection) -> None:
        self._plan = plan
        self._connection = connection
        self.files, self.notes, self.hints, self.header = plan.files, plan.notes, plan.hints, plan.header
        self.all_text, self.decimal, self.thousands = plan.all_text, plan.decimal, plan.thousands
        self.omits_empty_columns = not plan.all_text
        self._sql = f"SELECT {', '.join(plan.values)}, {'file_index' if plan.names else 0} FROM {plan.sql}"
        self.schema = pa.schema(zip(plan.names, self._table(f"{self._sql} LIMIT 0").schema.types, strict=False))

    def _table(self, sql: str) -> pa.Table:
        try:
            return self._connection.cursor().sql(sql).to_arrow_table()
        except duckdb.Error as error:
            self._plan.find_damage()
            raise DataError(f"{self.files[0].name}: {kind_of_damage(error) or 'it cannot be read'}") from None

    def pieces(self) -> Iterator[FilePiece]:
        yield self

    def read(self, columns: Sequence[int]) -> Decoded:
        table = self._table(self._sql)
        counts = table.columns[-1].value_counts().to_pylist()
        return Decoded(table.select(columns), [Run(self.files[each["values"]], each["counts"]) for each in counts])
