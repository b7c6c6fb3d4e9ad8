"""Whether a load may write its file: nothing is replaced that its partition did not write."""

import posixpath
from dataclasses import dataclass
from typing import Any

from dq_ops.backends.engine import REASONS
from dq_ops.backends.files.hive import refuse_hive_layout
from dq_ops.backends.files.partition_file import PartitionFile
from dq_ops.backends.quarantine import not_a_quarantine
from dq_ops.backends.target import PART, PARTITION_COLUMN, Load, earlier_load, other_layout
from dq_ops.model.errors import DataError
from dq_ops.storage.places import is_hidden


def names_in(target: str, store: Any, folder: str) -> list[str]:
    """Sorted. It refuses what cannot be a folder with a file for each partition."""
    store.invalidate_cache()
    try:
        entries = store.ls(folder, detail=True)
    except FileNotFoundError:
        return []
    except NotADirectoryError:
        raise DataError(f"{target} cannot be a folder, since a file is in its way") from None
    if any(entry["name"] == folder and entry["type"] == "file" and entry["size"] for entry in entries):
        raise DataError(f"{target} is a file, so it cannot be a folder of partitions; move it away first")
    names = sorted(posixpath.basename(entry["name"].rstrip("/")) for entry in entries)
    if any(name.startswith(f"{PARTITION_COLUMN}=") for name in names):
        raise other_layout(target)
    refuse_hive_layout(target, entries)
    return names


@dataclass(frozen=True)
class Claim:
    target: str
    file: PartitionFile
    is_folder: bool
    load: Load
    was_read: bool
    """Whether the new rows were made from the file as it is now, so that edits to it are not lost."""

    def make(self) -> str | None:
        """Raises if it may not. Returns a file that the new one will be read beside."""
        others = []
        if self.is_folder:
            others = self._on_folder()
        else:
            self.on_single_file()
        self._on_quarantine()
        return others[-1] if others else None

    def on_single_file(self) -> None:
        file = self.file
        load = self.load
        if load.overwrite or not file.exists():
            return
        is_ours = file.label() == load.label if self.was_read else file.is_as_written_by(load.label)
        if is_ours:
            return
        advice = "publish into a folder"
        if load.mode == "replace" and not self.was_read:
            advice += ", or pass overwrite=True (--overwrite) to replace them"
        raise DataError(f"{self.target} holds rows that this partition did not publish; {advice}")

    def _on_folder(self) -> list[str]:
        """Returns the folder's other files of this format, ours first."""
        folder, own_name = posixpath.split(self.file.path)
        suffix = posixpath.splitext(own_name)[1]
        names = [name for name in names_in(self.target, self.file.store, folder) if name.endswith(suffix)]
        ours = [name for name in names if name.startswith(PART)]
        if ours and self.load.needs_empty_target and not self._awaits_rerun():
            raise earlier_load(self.target)
        others = ours or [name for name in names if not is_hidden(name)]
        return [f"{folder}/{name}" for name in others if name != own_name]

    def _awaits_rerun(self) -> bool:
        if self.load.owner is None or not self.file.exists():
            return False
        earlier = self.file.owner()
        return earlier is not None and earlier.awaits_rerun

    def _on_quarantine(self) -> None:
        if not self.load.is_quarantine or not self.file.exists():
            return
        if self.load.overwrite and not self.is_folder:  # the user named this very file
            return
        names = [] if self.was_read else self.file.names()
        if names and REASONS not in names:
            raise not_a_quarantine(self.target)
        if self.load.owner:
            self.load.owner.refuse_other(self.target, self.file.owner())
