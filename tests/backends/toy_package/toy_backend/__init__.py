"""A third party's backend: `toy:FOLDER` holds an Arrow stream for each partition."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

import dq_ops as dq
from dq_ops.backends import Backend, ScratchSchema, Source, Target, earlier_load, portable_type
from dq_ops.backends.scratch_schema import scratch_name


def folder_of(given):
    is_ours = isinstance(given, str) and given.startswith("toy:")
    return Path(given.removeprefix("toy:")).resolve() if is_ours else None


class ToySource(Source):
    def __init__(self, folder, files, schema):
        self.folder, self.files, self.schema = folder, files, schema
        self.dataset, self.names = f"toy:{folder}", schema.names

    def type_of(self, position):
        return portable_type(self.schema.types[position])

    def read(self):
        batches = (batch for file in self.files for batch in pa.ipc.open_stream(file))
        return pa.RecordBatchReader.from_batches(self.schema, batches)

    def places(self):
        return frozenset([str(self.folder)])


class ToyTarget(Target):
    def __init__(self, folder, load):
        self.folder, self.load, self.name = folder, load, f"toy:{folder}"
        self.file = folder / f"{load.label}.arrows"

    def places(self):
        return frozenset([str(self.folder)])

    def quarantine(self):
        return f"{self.name}_bad"

    def holds_partition(self):
        return self.file.exists()

    @contextmanager
    def staged(self, rows):
        if self.load.needs_empty_target and any(self.folder.glob("*.arrows")):
            raise earlier_load(self.name)
        self.folder.mkdir(exist_ok=True)
        draft, batches = self.file.with_suffix(".draft"), rows.batches()
        with pa.ipc.new_stream(draft, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        yield
        draft.replace(self.file)


class ToyScratch(ScratchSchema):
    def __init__(self, folder):
        self.folder = folder

    def load(self, table):
        folder = self.folder / scratch_name()
        folder.mkdir()
        with pa.ipc.new_stream(folder / "all.arrows", table.schema) as writer:
            writer.write_table(table)
        return f"toy:{folder}"


@contextmanager
def scratch_in(parent):
    folder = parent / scratch_name()
    folder.mkdir()
    try:
        yield ToyScratch(folder)
    finally:
        shutil.rmtree(folder)


class ToyBackend(Backend):
    def scratch_schema(self, connection):
        folder = folder_of(connection)
        return folder and scratch_in(folder)

    def source(self, given, session, csv):
        if (folder := folder_of(given)) is None:
            return None
        if not (files := sorted(folder.glob("*.arrows"))):
            raise dq.DataNotFoundError(f"{given}: no such table")
        return ToySource(folder, files, pa.ipc.open_stream(files[0]).schema)

    def target(self, given, session, load):
        folder = folder_of(given)
        return folder and ToyTarget(folder, load)
