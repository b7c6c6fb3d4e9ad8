"""Rows as Parquet and as CSV, with no value changed."""

import io
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.files.fitting import arranged, conformed, positions_in
from dq_ops.backends.files.reading_back import parquet_file
from dq_ops.backends.retyping import NO_PLAIN_TEXT, printed
from dq_ops.backends.source import BATCH
from dq_ops.backends.target import Load

PANDAS = b"pandas"
LARGEST_DICTIONARY = 2**17  # in bytes; to fill a larger one with values that never repeat takes a quarter of the time


@dataclass(frozen=True)
class Writing:
    """Each method returns the number of `rows`."""

    target: str
    load: Load
    rows: pa.RecordBatchReader
    path: Path
    earlier: IO[bytes] | None
    """A file whose rows come first."""

    def as_parquet(self, wanted: pa.Schema | None, metadata: dict[bytes, bytes]) -> int:
        """`wanted` is the schema that the file must have, if it is to be read beside other files."""
        given = self.rows.schema
        hints = self.load.hints
        if wanted is None:
            # A column with no values has no type, and a file that says so cannot be read beside the next one.
            fields = [field.with_type(pa.large_string()) if field.type == pa.null() else field for field in given]
        else:
            fields = [field.with_nullable(True) for field in wanted]
        schema = pa.schema(fields)
        positions = positions_in(self.target, given.names, schema.names, hints)
        schema = schema.with_metadata(_notes_to_keep(given, schema) | metadata)
        count = 0
        with (
            self.path.open("wb") as file,
            pq.ParquetWriter(file, schema, dictionary_pagesize_limit=LARGEST_DICTIONARY) as writer,
        ):
            if self.earlier is not None:
                for batch in parquet_file(self.earlier).iter_batches(BATCH):
                    writer.write_batch(conformed(self.target, batch, schema, hints))
            for batch in self.rows:
                writer.write_batch(conformed(self.target, arranged(batch, positions, schema.names), schema, hints))
                count += len(batch)
        return count

    def as_csv(self, wanted: list[str] | None) -> int:
        """`wanted` is the header that the file must have. A quarantine has its binary values in hex."""
        given = self.rows.schema
        names = given.names if wanted is None else wanted
        positions = positions_in(self.target, given.names, names, self.load.hints)

        def shaped(batch: pa.RecordBatch) -> pa.RecordBatch:
            return _as_text(arranged(batch, positions, names), any_bytes=self.load.is_quarantine)

        schema = shaped(pa.RecordBatch.from_pylist([], given)).schema
        options = pyarrow.csv.WriteOptions(include_header=self.earlier is None)
        count = 0
        with self.path.open("w+b") as file:
            if self.earlier is not None:
                _copy_lines(self.earlier, file)
            with pyarrow.csv.CSVWriter(file, schema, write_options=options) as writer:
                for batch in self.rows:
                    writer.write_batch(shaped(batch))
                    count += len(batch)
        return count


def _copy_lines(source: IO[bytes], file: IO[bytes]) -> None:
    """An editor may have left the last one without its end."""
    shutil.copyfileobj(source, file)
    file.seek(-1, io.SEEK_END)
    if file.read(1) != b"\n":
        file.write(b"\n")


def _notes_to_keep(given: pa.Schema, written: pa.Schema) -> dict[bytes, bytes]:
    """Those of pandas, while they are true. Others, such as Spark's, describe the file that the rows came from."""
    types = {field.name: portable_type(field.type) for field in written}
    if any(field.type != pa.null() and types.get(field.name) != portable_type(field.type) for field in given):
        return {}
    return {key: value for key, value in (given.metadata or {}).items() if key == PANDAS}


def _as_text(batch: pa.RecordBatch, any_bytes: bool) -> pa.RecordBatch:
    """What Arrow's writer would refuse, or write as a bare count."""
    unfit = NO_PLAIN_TEXT if any_bytes else NO_PLAIN_TEXT - {"binary"}
    for position, field in enumerate(batch.schema):
        if portable_type(field.type).kind not in unfit:
            continue
        values = batch.column(position)
        if field.name == REASONS:
            values = pc.binary_join(values.cast(pa.list_(pa.string())), ",")
        batch = batch.set_column(position, field.name, printed(values))
    if batch.num_columns == 1:  # a missing value would be an empty line, which most readers pass over
        texts = batch.column(0).cast(pa.string())
        batch = batch.set_column(0, batch.schema.names[0], texts.fill_null(""))
    return batch
