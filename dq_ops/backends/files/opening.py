"""Opens only the files that a run needs, where the names of their folders say which those are."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from dq_ops.backends.files.folders import Folders
from dq_ops.backends.files.listing import Listing
from dq_ops.backends.files.source import FileSource
from dq_ops.backends.local import LocalBackend
from dq_ops.backends.session import Session
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions

Opener = Callable[[Sequence[int] | None], FileSource]


def open_needed(url: object, session: Session, csv: CsvOptions) -> FileSource:
    listing = Listing(url)
    open_files = partial(FileSource.open, listing, session.settings, csv, session.scratch)
    if session.needed_bounds is None or not listing.keys:
        source = open_files(None)
    else:
        source = _open_some(listing, Folders(listing.partitions, session.needed_bounds, session), open_files)
    source.skips_whole_files = session.options.engine not in (None, LocalBackend.engine_name)
    return source


def _open_some(listing: Listing, folders: Folders, open_files: Opener) -> FileSource:
    """What a `where` means depends on the files' own columns. So the choice is a guess until they confirm it."""
    count = len(listing.partitions)
    last = [count - 1]
    chosen = folders.needed_by_keys(listing.keys)
    if len(chosen) == count:  # the `where` may name other columns too
        with suppress(DataError):  # if that file is needed, it raises again
            sample = open_files(last)
            chosen = folders.needed(sample, sample.partition_keys)
    if len(chosen) == count:
        return open_files(None)

    source = open_files(chosen or last)  # even with no rows to check, there are columns
    if set(folders.needed(source, source.partition_keys)) <= set(chosen):
        return source
    return open_files(None)
