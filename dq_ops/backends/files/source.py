"""Files as a source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

import duckdb
import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.files import avro, delimited, excel, json_lines
from dq_ops.backends.files.damage import kind_of_damage
from dq_ops.backends.files.formats import common_format
from dq_ops.backends.files.header import is_confirmed
from dq_ops.backends.files.listing import File, local_files
from dq_ops.backends.files.packing import unpacked
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.parquet_view import ParquetView
from dq_ops.backends.files.read_plan import ReadPlan
from dq_ops.backends.local.connection import quote
from dq_ops.backends.source import BATCH, FIRST_ROWS, ParquetFiles, Source, first_text, positional
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions, FileFormat, TableSettings
from dq_ops.model.values import show_all
from dq_ops.sql.types import Type
from dq_ops.storage.places import place_of
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name

MOST_NOTES = 20


class FileSource(Source):
    def __init__(
        self,
        url: object,
        files: Sequence[File],
        format: str,
        plan: ReadPlan,
        view: ParquetView | None,
        connection: duckdb.DuckDBPyConnection,
    ) -> None:
        self._url = url
        self.files = files
        self.format = format
        self._plan = plan
        self._view = view
        """For Parquet and Avro, whose values Arrow decodes. DuckDB decodes the other formats."""
        self._connection = connection
        self._types: Sequence[pa.DataType] = ()
        self._examples: dict[str, str] = {}

        self.dataset = dataset_name(url)
        self.partition_keys = _partition_keys(files, plan)
        self.names = [*plan.names, *self.partition_keys]
        self.sql = _rows_sql(files, plan, self.partition_keys)
        self.knows_its_size = view is not None
        self.omits_empty_columns = format == "json"
        self.all_text = plan.all_text
        self.decimal = plan.decimal
        self.thousands = plan.thousands
        self.hints = plan.hints

    @classmethod
    def open(
        cls,
        url: object,
        stated_format: FileFormat | None,
        options: CsvOptions,
        connection: duckdb.DuckDBPyConnection,
        scratch: Path,
    ) -> Self:
        address = without_secrets(url)
        scratch = Path(mkdtemp(dir=scratch))
        listed, left_out = local_files(url, scratch)
        plan = ReadPlan("", [], [])  # until there is one, an error can name no file
        view = None
        try:
            files = [inner for file in listed for inner in unpacked(file, scratch)]
            format = common_format(address, files, stated_format)
            if format == "csv":
                plan = delimited.read(files, options, scratch)
            elif format == "excel":
                plan = excel.read(files, options, scratch)
            elif format == "json":
                plan = json_lines.read(files, options, scratch, connection)
            else:
                as_parquet = [avro.as_parquet(file, scratch) for file in files] if format == "avro" else files
                view = ParquetView.open(ParquetTable.open(as_parquet), connection, scratch)
                plan = view.plan()
            if plan.all_text:
                plan = delimited.with_notation(plan, options, connection)
            source = cls(url, files, format, plan, view, connection)
            source.notes = [*_notes(plan), *left_out]
            source._types = connection.sql(f"SELECT * FROM {source.sql} LIMIT 0").to_arrow_table().schema.types
        except duckdb.Error as error:
            raise _unreadable(address, plan, error) from None
        except OSError as error:
            raise DataError(f"{address}: {error.strerror}") from None
        return source

    def type_of(self, position: int) -> Type:
        if self._view and position < len(self._plan.names):
            return self._view.type_of(position)
        return portable_type(self._types[position])

    def type_names(self) -> dict[str, str]:
        if self.header_in_doubt:
            return {}
        if self._view is None:
            return super().type_names()
        stored = {field.name: portable_type(field.type).kind for field in self._view.table.schema}
        return stored | dict.fromkeys(self.partition_keys, "text")

    def confirm_header(self, suite: TableSettings) -> None:
        if self._plan.header:
            self.header_in_doubt = not is_confirmed(self.files[0], self._plan.header, suite, self.partition_keys)

    def example(self, name: str) -> str:
        if name not in self.names:
            return ""
        if name not in self._examples:
            self._examples[name] = ""
            first_rows = f"SELECT c{self.names.index(name)} FROM {self.sql} LIMIT {FIRST_ROWS}"
            with suppress(ValueError, duckdb.Error):  # damage is reported by the query that meets it
                self._examples[name] = first_text(self._connection.sql(first_rows).to_arrow_table()[0])
        return self._examples[name]

    def named_in(self, error: Exception) -> str | None:
        return _file_named_in(self._plan, error)

    def damage(self, error: Exception) -> DataError | None:
        return _damage(without_secrets(self._url), self._plan, error)

    def places(self) -> frozenset[str]:
        """A folder's files may be links to anywhere."""
        return frozenset([place_of(self._url), *(place_of(file.local) for file in self.files)])

    def parquet_files(self) -> ParquetFiles | None:
        if self._view is None or self.format != "parquet" or self.partition_keys:
            return None
        table = self._view.table
        if not table.is_uniform or any(part.interval_columns for part in table.parts):
            return None
        return ParquetFiles([file.local for file in self.files], table.schema)

    def read(self) -> pa.RecordBatchReader:
        if self._view:
            table = self._view.table
            added = [pa.field(key, pa.string()) for key in self.partition_keys]
            schema = pa.schema([*table.schema, *added], table.schema.metadata)
            batches = self._decoded(table, schema)
        else:
            schema = pa.schema(zip(self.names, self._types, strict=False))
            batches = self._parsed()
        return pa.RecordBatchReader.from_batches(schema, self._explaining_damage(batches))

    def _explaining_damage(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            yield from batches
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise _unreadable(without_secrets(self._url), self._plan, error) from None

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


def _partition_keys(files: Sequence[File], plan: ReadPlan) -> list[str]:
    """Those of the folders named key=value, unless the files have such a column themselves."""
    keys = [key for file in files for key in file.partition if key not in plan.names]
    return list(dict.fromkeys(keys))


def _partition_value(files: Sequence[File], key: str) -> str:
    values = [file.partition.get(key) for file in files]
    by_file = ", ".join("NULL" if value is None else quote(value) for value in values)
    return f"CAST([{by_file}][CAST(file_index AS BIGINT) + 1] AS VARCHAR)"


def _rows_sql(files: Sequence[File], plan: ReadPlan, partition_keys: Sequence[str]) -> str:
    values = [*plan.values, *(_partition_value(files, key) for key in partition_keys)]
    width = len(plan.names) + len(partition_keys)
    aliases = positional(max(width, 1))
    return f"(SELECT * FROM (SELECT {', '.join(values)} FROM {plan.sql}) AS f({', '.join(aliases)}))"


def _notes(plan: ReadPlan) -> list[str]:
    """Each once, with the first of the files that it is about unless it is about them all."""
    about = defaultdict(list)
    for file in plan.files:
        for note in file.notes:
            about[note].append(file.name)
    notes = []
    for note, names in about.items():
        is_about_all = len(names) == len(plan.files)
        notes.append(note if is_about_all else f"{show_all(names, 1)}: {note}")
    if len(notes) > MOST_NOTES:
        notes = [*notes[:MOST_NOTES], f"and {len(notes) - MOST_NOTES:,} more notes on single files"]
    return [*notes, *plan.notes]


def _file_named_in(plan: ReadPlan, error: Exception) -> str | None:
    return next((file.name for file in plan.files if str(file.local) in str(error)), None)


def _damage(address: str, plan: ReadPlan, error: Exception) -> DataError | None:
    problem = kind_of_damage(error)
    if problem is None:
        return None
    try:
        plan.find_damage()
    except DataError as found:
        return found
    return DataError(f"{_file_named_in(plan, error) or address}: {problem}")


def _unreadable(address: str, plan: ReadPlan, error: Exception) -> DataError:
    return _damage(address, plan, error) or DataError(f"{address} cannot be read: {type(error).__name__}")
