"""Looking for files and saving them, with no row parsed."""

from dq_ops.backends.files.listing import find
from dq_ops.storage.places import is_part_of
from dq_ops.storage.stores import open_store, put_whole, storage_errors

__all__ = ["find", "is_part_of", "open_store", "put_whole", "storage_errors"]
