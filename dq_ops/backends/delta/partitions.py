"""The rows that one version of a table holds in a partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.delta.source import DeltaSource
from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.lake.partitions import Partition
from dq_ops.sql.bounds import OneOf


@dataclass(frozen=True)
class HeldRows:
    snapshot: Snapshot
    partition: Partition | None
    """None for the whole table."""
    scratch: Path

    @cached_property
    def _source(self) -> DeltaSource:
        whole = DeltaSource(self.snapshot, self.snapshot.files, self.scratch)
        if self.partition is None:
            return whole
        return whole.within(OneOf(whole.names.index(self.partition.column), (self.partition.value.as_py(),)))

    def read(self, names: Sequence[str]) -> pa.RecordBatchReader:
        partition = self.partition
        wanted = list(names) if partition is None else list(dict.fromkeys([*names, partition.column]))
        reader = self._source.batches([self._source.names.index(name) for name in wanted])

        def each_batch() -> Iterator[pa.RecordBatch]:
            for batch in reader:
                if partition is not None:
                    batch = batch.filter(pc.equal(batch.column(partition.column), partition.value))
                yield batch.select(names)

        return pa.RecordBatchReader.from_batches(pa.schema([reader.schema.field(name) for name in names]), each_batch())

    def distinct(self, name: str) -> set[str | None]:
        return {value for batch in self.read([name]) for value in batch.column(0).unique().to_pylist()}

    @cached_property
    def count(self) -> int:
        is_whole_files = self.partition is None or self.partition.column in self.snapshot.partition_columns
        logged = self.snapshot.row_count(self._source.files) if is_whole_files else None
        if logged is not None:
            return logged
        name = self.snapshot.schema.names[0] if self.partition is None else self.partition.column
        return sum(map(len, self.read([name])))

    def fingerprint(self, names: Sequence[str]) -> str:
        return fingerprint_of(self.read(names))

    def is_same(self, other: "HeldRows") -> bool:
        """Files change without their rows when they are compacted, or when they also hold another partition."""
        if self._files() == other._files():
            return True
        if self.count != other.count:
            return False
        return self.fingerprint(self.snapshot.schema.names) == other.fingerprint(other.snapshot.schema.names)

    def _files(self) -> set[tuple[str, int]]:
        return {(self.snapshot.paths[file], self.snapshot.deleted_rows[file]) for file in self._source.files}
