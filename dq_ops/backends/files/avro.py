"""Avro, with the types of its own schema."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.backends.files import parquet_reader
from dq_ops.backends.files.avro_native import NativeDecoder, UnsupportedError
from dq_ops.backends.files.avro_types import type_of
from dq_ops.backends.files.changes import changed, unchanging
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parsed import USUAL_ROWS, ParsedReader, ParsedRows
from dq_ops.backends.files.reader import Reader, Run
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError, DqError
from dq_ops.model.values import show_all

BATCH_BYTES = 2**21
BATCH_ROWS = 20_000


def open_reader(files: Sequence[File], scratch: Path) -> Reader:
    known: dict[str, _Decoder] = {}
    decoders = [_decoder_of(file, known) for file in files]
    files = [file.with_notes(*decoder.notes) for file, decoder in zip(files, decoders, strict=True)]
    schema = decoders[0].schema
    if any(decoder.schema != schema for decoder in known.values()):
        # The reader of Parquet finds the types that hold every file's values.
        copies = [_as_parquet(file, decoder, scratch) for file, decoder in zip(files, decoders, strict=True)]
        return parquet_reader.open_reader(copies, scratch)

    rows = ParsedRows(scratch)
    batches = (batch for file, decoder in zip(files, decoders, strict=True) for batch in _batches(file, decoder))
    for file, table in in_order(_Batch.decoded, batches):
        for start in range(0, len(table), USUAL_ROWS):  # some writers put all the rows in one block
            part = table.slice(start, USUAL_ROWS)
            rows.add(Run(file, len(part)), part)
    return ParsedReader(files, schema, rows)


class _Decoder:
    """For the files of one schema."""

    def __init__(self, spelling: str, writer_schema: Any) -> None:
        self.spelling = spelling
        parsed: Any = fastavro.parse_schema(writer_schema)
        named: dict[str, Any] = {}
        types = {field["name"]: type_of(field["type"], named) for field in parsed["fields"]}
        self._as_text = [name for name, type in types.items() if type is None]
        self.schema = pa.schema(types | dict.fromkeys(self._as_text, pa.string()))
        self.notes = [f"read as text: {show_all(self._as_text)}"] if self._as_text else []
        self._native = None
        with suppress(UnsupportedError):
            self._native = NativeDecoder(parsed, self.schema)

    def decode(self, blocks: Sequence[Any]) -> pa.Table:
        """Whatever the native decoder gives up on, fastavro either reads or refuses."""
        if self._native:
            table = self._native.decode([(block.num_records, block.bytes_.getvalue()) for block in blocks])
            if table is not None:
                return table
        records = self._records(blocks)
        tables = []
        while some := list(islice(records, BATCH_ROWS)):
            tables.append(pa.Table.from_pylist(some, self.schema))
        return pa.concat_tables(tables)

    def _records(self, blocks: Sequence[Any]) -> Iterator[dict[str, Any]]:
        for block in blocks:
            for record in block:
                for name in self._as_text:
                    record[name] = _text(record[name])
                yield record
            if block.bytes_.read(1):
                raise ValueError("a block holds more records than it says")


@dataclass(frozen=True)
class _Batch:
    file: File
    decoder: _Decoder
    blocks: Sequence[Any]

    def decoded(self) -> tuple[File, pa.Table]:
        with _explaining(self.file):
            return self.file, self.decoder.decode(self.blocks)


@contextmanager
def _explaining(file: File) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except Exception:  # each codec raises errors of its own, and their texts may quote values
        raise DataError(f"{file.name} is not a whole Avro file of records, or its codec is not installed") from None


def _decoder_of(file: File, known: dict[str, _Decoder]) -> _Decoder:
    with file.local.open("rb") as content, _explaining(file):
        reader = fastavro.block_reader(content)
        spelling = reader.metadata["avro.schema"]
        if spelling not in known:
            known[spelling] = _Decoder(spelling, reader.writer_schema)
    return known[spelling]


def _batches(file: File, decoder: _Decoder) -> Iterator[_Batch]:
    with unchanging(file.local, file.name) as content, _explaining(file):
        reader: Any = fastavro.block_reader(content)
        if reader.metadata["avro.schema"] != decoder.spelling:
            raise changed(file.name)
        blocks = []
        size = 0
        for block in reader:
            content_size = len(block.bytes_.getvalue())
            if block.num_records <= 0:
                if block.num_records or content_size:
                    raise ValueError("a block holds more records than it says")
                continue
            blocks.append(block)
            size += content_size
            if size >= BATCH_BYTES:
                yield _Batch(file, decoder, blocks)
                blocks = []
                size = 0
        if blocks:
            yield _Batch(file, decoder, blocks)


def _text(value: object) -> str | None:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def _as_parquet(file: File, decoder: _Decoder, scratch: Path) -> File:
    copy = file.copy_in(scratch)
    with pq.ParquetWriter(copy.local, decoder.schema) as writer:
        for _, table in in_order(_Batch.decoded, _batches(file, decoder)):
            writer.write_table(table)
    return copy
