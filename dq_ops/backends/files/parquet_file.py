"""What one Parquet file holds. Every verb and engine takes its types and its values from here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

from dq_ops.backends.arrow import Array
from dq_ops.backends.files.listing import MOST_DOWNLOADS, File
from dq_ops.backends.files.parquet_bytes import OpenParquet, StoredParquet
from dq_ops.backends.files.parquet_pages import entry_size
from dq_ops.backends.files.parquet_types import Layout, refuse_early_dates

FILES_IN_TASK = 32
FEW_ROWS = 4096
USUAL_VALUE = 8
LEAST_PLAIN_TEXT = 4
"""In a plain page, each value takes this many bytes for its length alone."""


@dataclass(frozen=True, eq=False)
class ParquetFile:
    stored: StoredParquet
    layout: Layout

    @property
    def file(self) -> File:
        return self.stored.file

    @property
    def schema(self) -> pa.Schema:
        return self.layout.schema

    def values(self, name: str) -> Iterator[Array]:
        """One column, a part at a time."""
        column = self.layout.columns[self.schema.names.index(name)]
        return map(column.decoded, self.stored.values(column.leaves, column.int96_unit))

    def leaves(self, positions: Sequence[int]) -> list[int]:
        return [leaf for position in positions for leaf in self.layout.columns[position].leaves]

    def read(self, groups: Sequence[int], positions: Sequence[int], dictionaries: Sequence[int]) -> pa.Table:
        """Some columns of whole row groups. In a small file, what Python does for each column counts."""
        columns = [self.layout.columns[position] for position in positions]
        leaves = self.leaves(positions)
        self.stored.fetch(groups, leaves)
        rows = sum(self.stored.metadata.row_group(group).num_rows for group in groups)
        with closing(OpenParquet(self.stored, self.leaves(dictionaries))) as opened, opened.reading():
            table = opened.reader("us").read_row_groups(groups, leaves, use_threads=False)
            if len(table) != rows:
                raise pa.ArrowInvalid("the pages and the footer disagree on the number of rows")
            for place, column in enumerate(columns):
                if column.is_corrected:
                    stored = table.column(place)
                    if column.int96_unit == "ns":
                        stored = opened.reader("ns").read_row_groups(groups, column.leaves, use_threads=False).column(0)
                    table = table.set_column(place, column.field, column.decoded(stored))
            unchecked = [place for place, column in enumerate(columns) if column.must_be_validated]
            table.select(unchecked).validate(full=True)
        return table

    def has_dictionary(self, group: int, position: int) -> bool:
        """Whether a text column is stored as one throughout. The footer does not say if the writer gave up halfway."""
        chunk = self.stored.metadata.row_group(group).column(self.layout.columns[position].leaves[0])
        is_encoded = any("DICTIONARY" in encoding for encoding in chunk.encodings)
        return is_encoded and bool(chunk.total_uncompressed_size < LEAST_PLAIN_TEXT * chunk.num_values)

    def decoded_size(self, group: int) -> int:
        """About the bytes that all the columns of a row group take in memory."""
        described = self.stored.metadata.row_group(group)
        if described.num_rows <= FEW_ROWS:
            return int(described.total_byte_size + described.num_rows * described.num_columns * USUAL_VALUE)
        chunks = [described.column(leaf) for leaf in range(described.num_columns)]
        size = sum(chunk.total_uncompressed_size + chunk.num_values * USUAL_VALUE for chunk in chunks)
        # A long text that is repeated takes almost no room in the file.
        texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        mirror = self.file.mirror
        if texts and (mirror is None or mirror.is_whole):
            try:
                with self.file.local.open("rb") as content:
                    size += sum(chunk.num_values * entry_size(content, chunk) for chunk in texts)
            finally:
                self.stored.require_unchanged()
        return int(size)


def open_files(files: Sequence[File]) -> list[ParquetFile]:
    """Side by side. The files that are described like the first share its layout, which is slow to work out."""
    first = _opened(files[0], None)
    is_remote = any(file.mirror for file in files)
    step = 1 if is_remote else min(len(files) // FILES_IN_TASK + 1, FILES_IN_TASK)

    def open_some(start: int) -> list[ParquetFile]:
        return [_opened(file, first) for file in files[start : start + step]]

    with ThreadPoolExecutor(MOST_DOWNLOADS if is_remote else pa.cpu_count()) as pool:
        others = [part for some in pool.map(open_some, range(1, len(files), step)) for part in some]
    return [first, *others]


def _opened(file: File, first: ParquetFile | None) -> ParquetFile:
    stored = StoredParquet.open(file)
    if first and not first.layout.depends_on_values and stored.is_described_like(first.stored):
        layout = first.layout
    else:
        layout = Layout.of(stored)
    refuse_early_dates(stored, layout)
    return ParquetFile(stored, layout)
