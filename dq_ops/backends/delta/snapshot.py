"""One version of a table, as its log describes it."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from dq_ops.backends.arrow import in_one_array, portable_type
from dq_ops.backends.delta.columns import ColumnMapping
from dq_ops.backends.delta.errors import delta_errors
from dq_ops.backends.delta.location import Location
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.extents import Extent, may_meet
from dq_ops.sql.types import DOUBLE
from dq_ops.storage.stores import is_local

READ_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}
WHOLE_TEXT = 31
"""Writers cut longer text in their statistics."""
LAST_CHARACTER = chr(0x10FFFF)


class Snapshot:
    """Its files go by number."""

    def __init__(self, location: Location, table: DeltaTable) -> None:
        self.location = location
        self.table = table
        with delta_errors(location.name, "read"):
            self.features = set(table.protocol().reader_features or ())
            self._refuse_unknown_features()
            self.version = table.version()
            self.schema = pa.schema(table.schema().to_arrow())
            metadata = table.metadata()
            self.partition_columns = metadata.partition_columns
            self.mapping = ColumnMapping(location.name, metadata.configuration.get("delta.columnMapping.mode"))
            self.is_append_only = metadata.configuration.get("delta.appendOnly", "").lower() == "true"
            self._files = pa.table(table.get_add_actions())
        self._extents: dict[int, list[Extent]] = {}

    @classmethod
    def latest(cls, location: Location) -> Self | None:
        """None if nothing was ever committed there."""
        if is_local(location.store) and location.store.isfile(location.root):
            raise DataError(f"{location.name} is a file, and a Delta table is a folder")
        options = location.options()
        with delta_errors(location.name, "read"):
            try:
                table = DeltaTable(location.uri, storage_options=options or None)
            except TableNotFoundError:
                return None
        return cls(location, table)

    def _refuse_unknown_features(self) -> None:
        unknown = self.features - READ_FEATURES
        if unknown:
            raise DataError(
                f"{self.location.name} uses the Delta feature {show_all(sorted(unknown))}, which dq-ops cannot read; "
                "read it with Spark, and pass the frame"
            )

    @property
    def files(self) -> list[int]:
        """The oldest first, so that a table's rows always come in one order."""
        if not len(self._files):
            return []
        keys = list(zip(self._files["modification_time"].to_pylist(), self.paths, strict=True))
        return sorted(range(len(keys)), key=keys.__getitem__)

    @cached_property
    def paths(self) -> list[str]:
        """As the log has them."""
        return list(self._files["path"].to_pylist())

    @cached_property
    def stored_rows(self) -> list[int | None]:
        """With those that a deletion vector hides."""
        return self._listed("num_records")

    @cached_property
    def deleted_rows(self) -> list[int]:
        return [count or 0 for count in self._listed("deletion_vector", "cardinality")]

    def row_count(self, files: Sequence[int]) -> int | None:
        """None if the log does not say."""
        counts = [self.stored_rows[file] for file in files]
        if None in counts:
            return None
        return sum(count or 0 for count in counts) - sum(self.deleted_rows[file] for file in files)

    def _column(self, name: str, member: str | None = None) -> pa.Array | None:
        if name not in self._files.column_names:
            return None
        values = in_one_array(self._files[name])
        if member is None:
            return values
        return values.flatten()[values.type.names.index(member)] if member in values.type.names else None

    def _listed(self, name: str, member: str | None = None) -> list[Any]:
        """None for each file of which that is not known."""
        values = self._column(name, member)
        try:
            return [None] * len(self._files) if values is None else list(values.to_pylist())
        except (OverflowError, ValueError):  # a time outside the years 1 to 9999
            return [None] * len(self._files)

    def partition_values(self, name: str) -> pa.Array:
        """For each file."""
        values = self._column("partition", name)
        if values is None:
            raise DataError(f"{self.location.name}: its log does not give the partition column {name!r}")
        return values

    def kept_rows(self, file: int, stored: int) -> pa.BooleanArray | None:
        """For each row in the file, whether it is still in the table. None if all are."""
        if not self.deleted_rows[file]:
            return None
        kept = self._deletion_vectors.get(self.location.path_of(self.paths[file]).lstrip("/"))
        if kept is None or len(kept) > stored or kept.false_count != self.deleted_rows[file]:
            raise DataError(f"{self.location.name}: the deletion vector of {unquote(self.paths[file])} is damaged")
        return pa.concat_arrays([kept, pa.repeat(True, stored - len(kept))])

    @cached_property
    def _deletion_vectors(self) -> dict[str, pa.BooleanArray]:
        with delta_errors(self.location.name, "read"):
            vectors = pa.table(self.table.deletion_vectors())
        paths = [self.location.path_of(uri).lstrip("/") for uri in vectors["filepath"].to_pylist()]
        return {path: kept.values for path, kept in zip(paths, vectors["selection_vector"], strict=True)}

    def files_within(self, bounds: Bounds, files: Sequence[int]) -> list[int]:
        return [file for file in files if self._may_meet(bounds, file)]

    def _may_meet(self, bounds: Bounds, file: int) -> bool:
        return may_meet(bounds, lambda position: self.extents(position)[file])

    def extents(self, position: int) -> list[Extent]:
        """Of a column, in each file."""
        if position not in self._extents:
            field = self.schema.field(position)
            is_partition = field.name in self.partition_columns
            self._extents[position] = self._of_partitions(field) if is_partition else self._of_statistics(field)
        return self._extents[position]

    def _of_partitions(self, field: pa.Field) -> list[Extent]:
        try:
            return list(map(Extent.of_constant, self.partition_values(field.name).to_pylist()))
        except (OverflowError, ValueError):
            return [Extent()] * len(self._files)

    def _of_statistics(self, field: pa.Field) -> list[Extent]:
        name = self.mapping.physical_name(field)
        type = portable_type(field.type)
        lows = self._listed("min", name)
        highs = self._listed("max", name)
        if type.kind == "decimal" and type.digits > DOUBLE.digits:  # some writers round them to doubles
            lows = highs = [None] * len(lows)
        return [
            Extent(low, _surely_above(high, type.kind), nulls != 0, nulls is None or nulls != rows)
            for low, high, nulls, rows in zip(
                lows, highs, self._listed("null_count", name), self.stored_rows, strict=True
            )
        ]


def _surely_above(high: Any, kind: str) -> Any:
    """A highest value is cut to milliseconds, or to its first characters."""
    if high is None:
        return None
    if kind == "timestamp":
        return high + timedelta(microseconds=999) if high.year < 9999 else None
    if kind == "text" and len(high) > WHOLE_TEXT:
        return high[:WHOLE_TEXT] + LAST_CHARACTER
    return high
