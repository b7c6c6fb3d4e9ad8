"""Files as a source."""

import re
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.storage import without_secrets
from dq_ops.sources.arrow import portable_type
from dq_ops.sources.base import Source, positional
from dq_ops.sources.duck import quote
from dq_ops.sources.files import delimited, json_lines, parquet
from dq_ops.sources.files.listing import File, dataset_name, local_files
from dq_ops.sql.types import Type

FORMATS = {"parquet": "parquet", "pq": "parquet", "jsonl": "json", "ndjson": "json", "json": "json"}
FORMATS |= dict.fromkeys(("csv", "tsv", "txt", "psv", "dat"), "csv")
DAMAGE = {
    "Expected Number of Columns": "this row has more or fewer fields than the header",
    "unterminated quote": "a quote is not closed, or text follows a closing quote",
    "Invalid unicode": "this is not UTF-8 text; set csv.encoding",
    "Maximum line size": "the line is too long; is a quote left open?",
    "Malformed JSON": "this is not valid JSON",
    "JSON transform": "this is not a JSON object like the others",
    "CSV": "it cannot be read as CSV; are its line ends mixed?",
    "(?i)parquet|thrift|decompress|gzip|snappy|corrupt": "the file is damaged",
}


def _format(file: File) -> str:
    suffix = file.local.name.lower().removesuffix(".gz").rpartition(".")[2]
    try:
        with file.local.open("rb") as content:
            found = "parquet" if content.read(4) == b"PAR1" else FORMATS.get(suffix)
    except OSError as error:
        raise DataError(f"{file.name}: {error.strerror}") from None
    if found is None:
        raise DataError(f"{file.name} is of no format that can be read; expected .{', .'.join(FORMATS)}")
    return found


class FileSource(Source):
    def __init__(self, url: object, options: CsvOptions, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        scratch = Path(mkdtemp(dir=scratch))
        self.files = local_files(url, scratch)
        self.dataset, self._url, self._connection = dataset_name(url), without_secrets(url), connection
        if len(formats := {_format(file) for file in self.files}) > 1:
            raise DataError(f"{self._url} holds files of several formats; choose with a glob such as *.csv")
        self.format = formats.pop()
        try:
            if self.format == "csv":
                scan = delimited.scan(self.files, options, scratch)
                self.decimal, self.thousands = options.decimal or ".", options.thousands
            else:
                scan = parquet.scan(self.files) if self.format == "parquet" else json_lines.scan(self.files, connection)
            self.all_text, self.notes = scan.all_text, scan.notes
            self.partition_keys = list(
                dict.fromkeys(k for file in self.files for k in file.partition if k not in scan.names)
            )
            self.names = [*scan.names, *self.partition_keys]
            values = ", ".join(["*", *(self._partition_value(key) for key in self.partition_keys)])
            self.sql = (
                f"(SELECT * FROM (SELECT {values} FROM {scan.sql}) AS f({', '.join(positional(len(self.names) or 1))}))"
            )
            self._types = connection.sql(f"SELECT * FROM {self.sql} LIMIT 0").to_arrow_table().schema.types
        except duckdb.Error as error:
            raise self.damage(error) or DataError(f"{self._url} cannot be read: {type(error).__name__}") from None

    def _partition_value(self, key: str) -> str:
        values = (file.partition.get(key) for file in self.files)
        by_file = ", ".join("NULL" if value is None else quote(value) for value in values)
        return f"CAST([{by_file}][CAST(file_index AS BIGINT) + 1] AS VARCHAR)"

    def type_of(self, position: int) -> Type:
        return portable_type(self._types[position])

    def named_in(self, error: Exception) -> str | None:
        return next((file.name for file in self.files if str(file.local) in str(error)), None)

    def damage(self, error: Exception) -> DataError | None:
        """DuckDB's message quotes the line, so only its kind and its place are passed on."""
        text = str(error)
        problem = next((problem for clue, problem in DAMAGE.items() if re.search(clue, text)), None)
        if problem is None or not isinstance(
            error, duckdb.InvalidInputException | duckdb.IOException | pa.ArrowException | OSError
        ):
            return None
        name = self.named_in(error) or self._url
        line = re.search(r"(?i)\bline:? (\d+)", text)
        return DataError(f"{name}{f', line {line[1]}' if line else ''}: {problem}")

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        try:
            if self.format == "parquet" and limit is None:  # Arrow's own reader keeps every type as it was stored
                return pa.concat_tables(map(self._read_parquet, self.files), promote_options="permissive")
            table = self._connection.sql(f"FROM {self.sql} {f'LIMIT {limit}' if limit else ''}").to_arrow_table()
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise self.damage(error) or DataError(f"{self._url} cannot be read: {type(error).__name__}") from None
        return table.select(range(len(self.names))).rename_columns(self.names)

    def _read_parquet(self, file: File) -> pa.Table:
        table = pq.ParquetFile(file.local).read()
        for key in self.partition_keys:
            table = table.append_column(key, pa.repeat(pa.scalar(file.partition.get(key), pa.string()), len(table)))
        return table
