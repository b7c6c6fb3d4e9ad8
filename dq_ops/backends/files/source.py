"""Files as a source."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

import numpy as np
import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.files.formats import common_format, open_reader
from dq_ops.backends.files.header import is_confirmed
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.listing import File, Listing
from dq_ops.backends.files.origins import RunIndex
from dq_ops.backends.files.packing import unpacked
from dq_ops.backends.files.reader import FilePiece, Reader, Run
from dq_ops.backends.pieced import PiecedSource
from dq_ops.backends.source import Origins, ParquetFiles, Piece, Source, first_text
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions, TableSettings
from dq_ops.model.values import show_all
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import TEXT, Type
from dq_ops.storage.places import place_of
from dq_ops.storage.scratch import is_out_of_room, no_room
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name

MOST_NOTES = 20


class FileSource(PiecedSource):
    """What a reader finds in the files, and a column for each key of the folders named key=value."""

    skips_whole_files = False
    """Whether `within` leaves no file in part, so that an engine can still read them by itself."""

    def __init__(self, listing: Listing, files: Sequence[File], reader: Reader) -> None:
        """The files are those of the listing that were opened."""
        self._listing = listing
        self._url = listing.url
        self.files = files
        self.reader = reader
        self._examples: dict[str, str] = {}
        self._runs: dict[int, Sequence[Run]] = {}
        """By the number of each piece that was read."""

        self.dataset = dataset_name(listing.url)
        # A column of the files themselves comes before a key of that name.
        self.partition_keys = [key for key in listing.keys if key not in reader.schema.names]
        self.names = [*reader.schema.names, *self.partition_keys]
        self.omits_empty_columns = reader.omits_empty_columns
        self.parses_whole_rows = reader.parses_whole_rows
        self.file_count = len(listing.partitions)
        self.can_skip_rows = reader.can_skip_rows
        self.skipped_rows = reader.skipped_rows if len(files) == self.file_count else None
        self.has_lines = reader.has_lines
        self.all_text = reader.all_text
        self.decimal = reader.decimal
        self.thousands = reader.thousands

    @classmethod
    def open(
        cls,
        listing: Listing,
        settings: TableSettings,
        options: CsvOptions,
        scratch: Path,
        places: Sequence[int] | None = None,
    ) -> Self:
        """The files at these places in the listing, or all."""
        url = listing.url
        scratch = Path(mkdtemp(dir=scratch))
        listed = listing.local_files(scratch, places)
        with _explaining(url):
            files, unpacking = unpacked(listed, scratch)
            format = common_format(without_secrets(url), files, settings.format)
            reader = open_reader(format, files, options, settings.columns, scratch, unpacking)
        return cls(listing, files, reader)

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return [*_notes_on(self.reader.files), *self.reader.notes, *self._listing.notes]

    @property
    def hints(self) -> Mapping[str, str]:  # type: ignore[override]
        return self.reader.hints

    @cached_property
    def schema(self) -> pa.Schema:
        added = [pa.field(key, pa.string()) for key in self.partition_keys]
        return pa.schema([*self.reader.schema, *added], self.reader.schema.metadata)

    def type_of(self, position: int) -> Type:
        if position < len(self.reader.schema):
            return self.reader.type_of(position)
        return TEXT

    def type_names(self) -> dict[str, str]:
        if self.header_in_doubt:
            return {}
        return {field.name: portable_type(field.type).kind for field in self.schema}

    def confirm_header(self, suite: TableSettings) -> None:
        if self.reader.header:
            self.header_in_doubt = not is_confirmed(self.files[0], self.reader.header, suite, self.partition_keys)

    def example(self, name: str) -> str:
        if name not in self.names:
            return ""
        if name in self.partition_keys:
            return self.files[0].partition.get(name) or ""
        if name not in self._examples:
            self._examples[name] = ""
            with suppress(ValueError, DataError), _explaining(self._url):  # the pass that meets damage reports it
                self._examples[name] = first_text(self.reader.first_values(self.names.index(name)))
        return self._examples[name]

    def places(self) -> frozenset[str]:
        """A folder's files may be links to anywhere."""
        paths = {*self._listing.local_paths(), *(str(file.local) for file in self.files)}
        return frozenset([place_of(self._url), *map(place_of, paths)])

    def within(self, bounds: Bounds) -> Source:
        with _explaining(self._url):
            return self._with_reader(self.reader.within(bounds, self.skips_whole_files))

    def parquet_files(self) -> ParquetFiles | None:
        return None if self.partition_keys else self.reader.parquet_files()

    def frozen(self) -> Source | None:
        with _explaining(self._url):
            reader = self.reader.frozen()
        return None if reader is None else self._with_reader(reader)

    def _with_reader(self, reader: Reader) -> Source:
        source = FileSource(self._listing, self.files, reader)
        source.header_in_doubt = self.header_in_doubt
        return source

    def pieces(self) -> Iterator[Piece]:
        with _explaining(self._url):
            for number, piece in enumerate(self.reader.pieces()):
                note_runs = partial(self._runs.__setitem__, number)
                yield _WithPartitions(self._url, piece, self.schema, len(self.reader.schema), note_runs)

    @cached_property
    def _index(self) -> RunIndex:
        runs: list[Run] = []
        for number, piece in enumerate(self.pieces()):
            if number not in self._runs:  # an engine has read the files by itself
                piece.read([])
            runs += self._runs[number]
        return RunIndex(runs)

    def origins(self, positions: Numbers) -> Origins:
        with _explaining(self._url):
            return self._index.origins(positions)


class _WithPartitions(Piece):
    def __init__(
        self, url: object, piece: FilePiece, schema: pa.Schema, width: int, note_runs: Callable[[Sequence[Run]], None]
    ) -> None:
        self._url = url
        self._piece = piece
        self._schema = schema
        self._width = width
        """How many of the columns are in the files."""
        self._note_runs = note_runs

    def read(self, columns: Sequence[int]) -> pa.Table:
        stored = [position for position in dict.fromkeys(columns) if position < self._width]
        with _explaining(self._url):
            table, runs = self._piece.read(stored)
        self._note_runs(runs)
        if not columns:
            return pa.table({"rows": pa.nulls(sum(run.rows for run in runs))}).select([])
        found = dict(zip(stored, table.columns, strict=True))
        names = [self._schema.field(position).name for position in columns]
        for position, name in zip(columns, names, strict=True):
            if position not in found:
                found[position] = _partition_column(runs, name)
        return pa.table([found[position] for position in columns], names=names)


@contextmanager
def _explaining(url: object) -> Iterator[None]:
    """What a reader has not explained itself. A library's own message may quote a value."""
    try:
        yield
    except OSError as error:
        if is_out_of_room(error):
            raise no_room(error) from None
        raise DataError(f"{without_secrets(url)}: {error.strerror or 'the file is damaged'}") from None
    except pa.ArrowException as error:
        raise DataError(f"{without_secrets(url)} cannot be read: {type(error).__name__}") from None


def _partition_column(runs: Sequence[Run], key: str) -> pa.Array:
    by_run = pa.array([run.file.partition.get(key) for run in runs], pa.string())
    return by_run.take(np.repeat(np.arange(len(runs)), [run.rows for run in runs]))


def _notes_on(files: Sequence[File]) -> list[str]:
    """Each once, with the first of the files that it is about unless it is about them all."""
    about = defaultdict(list)
    for file in files:
        for note in file.notes:
            about[note].append(file.name)
    notes = []
    for note, names in about.items():
        is_about_all = len(names) == len(files)
        notes.append(note if is_about_all else f"{show_all(names, 1)}: {note}")
    if len(notes) > MOST_NOTES:
        notes = [*notes[:MOST_NOTES], f"and {len(notes) - MOST_NOTES:,} more notes on single files"]
    return notes
