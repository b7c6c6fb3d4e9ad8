"""Which files a load adds and removes. A file that loses or changes only some of its rows is written anew."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.manifest import DataFile

from dq_ops.backends.arrow import in_one_array, portable_type
from dq_ops.backends.iceberg.snapshot import Entry
from dq_ops.backends.iceberg.source import IcebergSource
from dq_ops.backends.iceberg.staging import Staged
from dq_ops.backends.lake.held import HeldRows
from dq_ops.backends.lake.keys import comparable
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.source import BATCH, positional
from dq_ops.model.report import Written
from dq_ops.sql.bounds import Between, all_of


@dataclass(frozen=True)
class Change:
    written: Written
    added: Sequence[DataFile]
    removed: Sequence[Entry] = ()
    replaces_all: bool = False


def addition(rows: Staged) -> Change:
    return Change(Written(added=sum(file.record_count for file in rows.files)), rows.files)


def replacement(rows: Staged, table: IcebergSource, held: HeldRows) -> Change:
    new = addition(rows)
    added = list(new.added)
    removed = []
    count = 0
    for entry in held.source.files:
        file = table.of_file(entry)
        replaced = HeldRows(file, held.partition).count
        count += replaced
        if held.partition is None or table.is_all_in(entry, held.partition):
            removed.append(entry)
        elif replaced:
            removed.append(entry)
            if replaced < entry.file.record_count:
                added += rows.writer.write(_outside(file, held.partition))
    return Change(Written(added=new.written.added, removed=count), added, removed, held.partition is None)


def _outside(file: IcebergSource, partition: Partition) -> Iterator[pa.RecordBatch]:
    for batch in file.batches():
        yield batch.filter(pc.not_equal(batch.column(partition.column), partition.value).fill_null(True))


def upsert(rows: Staged, table: IcebergSource) -> Change | None:
    """Keys are matched by a join, a file at a time. The load's own rows are held in memory."""
    with rows.read() as reader:
        new = reader.read_all().combine_chunks()
    if not len(new):
        return None
    keys = new.select(rows.fitted.key)
    is_matched = np.zeros(len(new), bool)
    added = []
    removed = []
    updated = 0
    for entry in _candidates(table, keys):
        file = table.of_file(entry)
        matches = _matches(file, keys)
        found = matches[matches >= 0]
        if len(found):
            is_matched[found] = True
            updated += len(found)
            removed.append(entry)
            added += rows.writer.write(_updated(file, matches, new))
    added += rows.writer.write(_unmatched(new, is_matched))
    return Change(Written(added=len(new) - int(is_matched.sum()), updated=updated), added, removed)


def _candidates(table: IcebergSource, keys: pa.Table) -> Sequence[Entry]:
    """The files that may hold some of the keys."""
    names = table.names
    if not set(keys.column_names) <= set(names):  # the load adds a column of its key
        return []
    bounds = []
    for name, values in zip(keys.column_names, keys.columns, strict=True):
        type = portable_type(values.type)
        if type.exact or type.dated or values.type == pa.string():
            ends = pc.min_max(values)
            bounds.append(Between(names.index(name), ends["min"].as_py(), ends["max"].as_py()))
    return table.within(all_of(bounds)).files


def _matches(file: IcebergSource, keys: pa.Table) -> np.ndarray:
    """For each row of the file, the number of the row of `keys` that equals it, or else -1."""
    held = file.batches([file.names.index(name) for name in keys.column_names]).read_all()
    # The join builds its hash table from the second.
    larger, smaller = sorted([_numbered(held, "held"), _numbered(keys, "new")], key=len, reverse=True)
    pairs = larger.join(smaller, positional(keys.num_columns), join_type="inner", use_threads=False)
    matches = np.full(len(held), -1)
    matches[pairs["held"].to_numpy()] = pairs["new"].to_numpy()
    return matches


def _numbered(keys: pa.Table, name: str) -> pa.Table:
    columns = list(map(comparable, keys.columns))
    return pa.table([*columns, np.arange(len(keys))], names=[*positional(len(columns)), name])


def _updated(file: IcebergSource, matches: np.ndarray, new: pa.Table) -> Iterator[pa.RecordBatch]:
    """The file's rows in their order, so that it stays as well sorted as it was."""
    start = 0
    for batch in file.batches():
        own = matches[start : start + len(batch)]
        start += len(batch)
        is_matched = own >= 0
        changed = new.take(own[is_matched])
        # Into the old rows followed by the changed ones.
        picks = np.where(is_matched, len(batch) + np.cumsum(is_matched) - 1, np.arange(len(batch)))
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        for name, values in zip(changed.column_names, changed.columns, strict=True):
            old = columns[name] if name in columns else pa.nulls(len(batch), values.type)
            columns[name] = pa.concat_arrays([old, in_one_array(values)]).take(picks)
        yield pa.record_batch(columns)


def _unmatched(new: pa.Table, is_matched: np.ndarray) -> Iterator[pa.RecordBatch]:
    for start in range(0, len(new), BATCH):
        yield from new.slice(start, BATCH).filter(~is_matched[start : start + BATCH]).to_batches()
