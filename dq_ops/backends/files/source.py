"""Files as a source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.files import avro, delimited, excel, json_lines
from dq_ops.backends.files.header import is_confirmed
from dq_ops.backends.files.json_records import TOO_LARGE
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.listing import File, local_files
from dq_ops.backends.files.packing import ZIP, first_bytes, unpacked
from dq_ops.backends.files.parquet import ParquetTable, ParquetView
from dq_ops.backends.files.scan import Scan
from dq_ops.backends.local.connection import quote
from dq_ops.backends.local.scanned import ScannedSource
from dq_ops.backends.source import BATCH, FIRST_ROWS, ParquetFiles, first_text, positional
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions, FileFormat, TableSettings
from dq_ops.model.values import show_all
from dq_ops.sql.types import Type
from dq_ops.storage.places import place_of
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name

SIGNATURES = {b"PAR1": "parquet", b"Obj\x01": "avro", ZIP: "excel", b"\xd0\xcf\x11\xe0": "excel"}
SUFFIXES = {
    "csv": ("csv", "tsv", "tab", "psv"),
    "excel": ("xlsx", "xlsm", "xls", "xlsb", "ods"),
    "json": ("json", "jsonl", "ndjson"),
    "parquet": ("parquet", "pq"),
    "avro": ("avro",),
}
VAGUE_SUFFIXES = ("txt", "dat")
DAMAGE = {
    "(?i)maximum.line.size|Parallel CSV Reader": f"a row is longer than {LONGEST_LINE:,} bytes",
    "maximum_object_size": TOO_LARGE,
    "Malformed JSON|JSON transform": "it cannot be read as JSON",
    "CSV": "it cannot be read as CSV",
    "(?i)parquet|thrift|decompress|gzip|snappy|corrupt": "the file is damaged",
}
READ_ERRORS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException, pa.ArrowException)
MOST_NOTES = 20


def _format(file: File, stated: FileFormat | None) -> str:
    """By its first bytes, or else by its name, or else as the suite says."""
    suffix = file.local.suffix.lower().removeprefix(".")
    by_suffix = next((format for format, suffixes in SUFFIXES.items() if suffix in suffixes), None)
    if found := SIGNATURES.get(first_bytes(file)[:4]) or by_suffix or stated:
        return found
    if suffix in VAGUE_SUFFIXES:
        return "csv"
    known = ", .".join(chain(*SUFFIXES.values(), VAGUE_SUFFIXES))
    raise DataError(
        f"{file.name} is of no format that can be read; expected .{known}, or the suite's `format`, as in format: csv"
    )


def _notes(scan: Scan) -> list[str]:
    """Each once, with the first of the files that it is about unless it is about them all."""
    about = defaultdict(list)
    for file in scan.files:
        for note in file.notes:
            about[note].append(file.name)
    notes = [
        note if len(names) == len(scan.files) else f"{show_all(names, 1)}: {note}" for note, names in about.items()
    ]
    more = [f"and {len(notes) - MOST_NOTES:,} more notes on single files"] if len(notes) > MOST_NOTES else []
    return [*notes[:MOST_NOTES], *more, *scan.notes]


class FileSource(ScannedSource):
    def __init__(
        self,
        url: object,
        format: FileFormat | None,
        options: CsvOptions,
        connection: duckdb.DuckDBPyConnection,
        scratch: Path,
    ) -> None:
        scratch = Path(mkdtemp(dir=scratch))
        self.dataset, self._url, self._connection = dataset_name(url), without_secrets(url), connection
        self._place = place_of(url)
        self._scan = Scan("", [], [])
        self._examples: dict[str, str] = {}
        self.parquet: ParquetTable | None = None
        """For Parquet and Avro, whose values Arrow decodes. DuckDB decodes the other formats."""
        self._view: ParquetView | None = None
        listed, left_out = local_files(url, scratch)
        try:
            self.files = [inner for file in listed for inner in unpacked(file, scratch)]
            if len(formats := {_format(file, format) for file in self.files}) > 1:
                raise DataError(f"{self._url} holds files of several formats; choose with a glob such as *.csv")
            self.format = formats.pop()
            self.knows_its_size = self.format in ("parquet", "avro")
            self.omits_empty_columns = self.format == "json"
            self._scan = self._read(options, scratch)
            if self._scan.all_text:
                self._scan, self.thousands = delimited.with_notation(self._scan, options, connection), options.thousands
            self._describe(self._scan)
            self.notes = [*self.notes, *left_out]
        except duckdb.Error as error:
            raise self._unreadable(error) from None
        except OSError as error:
            raise DataError(f"{self._url}: {error.strerror}") from None

    def _read(self, options: CsvOptions, scratch: Path) -> Scan:
        match self.format:
            case "csv":
                return delimited.scan(self.files, options, scratch)
            case "excel":
                return excel.scan(self.files, options, scratch)
            case "json":
                return json_lines.scan(self.files, options, scratch, self._connection)
        files = self.files
        if self.format == "avro":
            files = [avro.as_parquet(file, scratch) for file in files]
        self.parquet = ParquetTable(files)
        self._view = ParquetView(self.parquet, self._connection, scratch)
        return self._view.scan()

    def _describe(self, scan: Scan) -> None:
        self.all_text, self.decimal, self.notes, self.hints = scan.all_text, scan.decimal, _notes(scan), scan.hints
        keys = (key for file in self.files for key in file.partition if key not in scan.names)
        self.partition_keys = list(dict.fromkeys(keys))
        self.names = [*scan.names, *self.partition_keys]
        values = ", ".join([*scan.values, *map(self._partition_value, self.partition_keys)])
        aliases = ", ".join(positional(len(self.names) or 1))
        self.sql = f"(SELECT * FROM (SELECT {values} FROM {scan.sql}) AS f({aliases}))"
        self._types = self._connection.sql(f"SELECT * FROM {self.sql} LIMIT 0").to_arrow_table().schema.types

    def _partition_value(self, key: str) -> str:
        values = (file.partition.get(key) for file in self.files)
        by_file = ", ".join("NULL" if value is None else quote(value) for value in values)
        return f"CAST([{by_file}][CAST(file_index AS BIGINT) + 1] AS VARCHAR)"

    def type_of(self, position: int) -> Type:
        if self._view and position < len(self._scan.names):
            return self._view.type_of(position)
        return portable_type(self._types[position])

    def type_names(self) -> dict[str, str]:
        if self.header_in_doubt:
            return {}
        if self.parquet is None:
            return super().type_names()
        stored = {field.name: portable_type(field.type).kind for field in self.parquet.schema}
        return stored | dict.fromkeys(self.partition_keys, "text")

    def confirm_header(self, suite: TableSettings) -> None:
        if self._scan.header:
            self.header_in_doubt = not is_confirmed(self.files[0], self._scan.header, suite, self.partition_keys)

    def example(self, name: str) -> str:
        with suppress(ValueError, duckdb.Error):  # damage is reported by the query that meets it
            first = f"SELECT c{self.names.index(name)} FROM {self.sql} LIMIT {FIRST_ROWS}"
            if name not in self._examples:
                self._examples[name] = first_text(self._connection.sql(first).to_arrow_table()[0])
        return self._examples.setdefault(name, "")

    def named_in(self, error: Exception) -> str | None:
        return next((file.name for file in self._scan.files if str(file.local) in str(error)), None)

    def damage(self, error: Exception) -> DataError | None:
        """DuckDB's message quotes the line, so only its kind is passed on."""
        problem = next((problem for clue, problem in DAMAGE.items() if re.search(clue, str(error))), None)
        if problem is None or not isinstance(error, (*READ_ERRORS, OSError)):
            return None
        try:
            self._scan.find_damage()
        except DataError as found:
            return found
        return DataError(f"{self.named_in(error) or self._url}: {problem}")

    def _unreadable(self, error: Exception) -> DataError:
        return self.damage(error) or DataError(f"{self._url} cannot be read: {type(error).__name__}")

    def places(self) -> frozenset[str]:
        """A folder's files may be links to anywhere."""
        return frozenset([self._place, *(place_of(file.local) for file in self.files)])

    def parquet_files(self) -> ParquetFiles | None:
        table = self.parquet
        if table is None or self.format != "parquet" or not table.is_uniform or self.partition_keys:
            return None
        if any(part.interval_columns for part in table.parts):
            return None
        return ParquetFiles([file.local for file in self.files], table.schema)

    def read(self) -> pa.RecordBatchReader:
        if self.parquet:
            added = [pa.field(key, pa.string()) for key in self.partition_keys]
            schema = pa.schema([*self.parquet.schema, *added], self.parquet.schema.metadata)
            batches = self._decoded(self.parquet, schema)
        else:
            schema = pa.schema(zip(self.names, self._types, strict=False))
            batches = self._parsed()
        return pa.RecordBatchReader.from_batches(schema, self._explaining_damage(batches))

    def _explaining_damage(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            yield from batches
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise self._unreadable(error) from None

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        self._connection.execute("RESET max_streaming_buffer_size")
        with self._connection.sql(f"FROM {self.sql}").to_arrow_reader(BATCH) as reader:
            for batch in reader:
                yield batch.select(range(len(self.names))).rename_columns(self.names)

    def _decoded(self, parquet: ParquetTable, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for part in parquet.parts:
            keys = [pa.scalar(part.file.partition.get(key), pa.string()) for key in self.partition_keys]
            for table in parquet.tables(part):
                added = [pa.repeat(key, len(table)) for key in keys]
                yield from pa.table([*table.columns, *added], schema=schema).to_batches()
