"""How DuckDB is to read some files, and what was learnt of them on the way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dq_ops.backends.files.header import Header
from dq_ops.backends.files.listing import File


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
