"""The rows that one version of a table holds in a partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.lake.source import LakeSource
from dq_ops.sql.bounds import OneOf


@dataclass(frozen=True)
class HeldRows:
    table: LakeSource[Any]
    partition: Partition | None
    """None for the whole table."""

    @cached_property
    def source(self) -> LakeSource[Any]:
        """The files that may hold some."""
        if self.partition is None:
            return self.table
        column = self.table.names.index(self.partition.column)
        return self.table.within(OneOf(column, (self.partition.value.as_py(),)))

    def read(self, names: Sequence[str]) -> pa.RecordBatchReader:
        partition = self.partition
        wanted = list(names) if partition is None else list(dict.fromkeys([*names, partition.column]))
        reader = self.source.batches([self.source.names.index(name) for name in wanted])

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
        listed = self.source.listed_rows(self.partition)
        if listed is not None:
            return listed
        name = self.table.names[0] if self.partition is None else self.partition.column
        return sum(map(len, self.read([name])))

    def fingerprint(self, names: Sequence[str]) -> str:
        return fingerprint_of(self.read(names))

    def is_same(self, other: "HeldRows") -> bool:
        """Files change without their rows when they are compacted, or when they also hold another partition."""
        if self.source.file_marks() == other.source.file_marks():
            return True
        if self.count != other.count:
            return False
        return self.fingerprint(self.table.names) == other.fingerprint(other.table.names)
