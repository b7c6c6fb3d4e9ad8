"""A file's next content, kept out of sight until it appears all at once. Each kind of store has its own way."""

import os
import posixpath
import shutil
import stat
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dq_ops.storage.scratch import scratch_folder, temporary

OBJECT_STORES = {"s3", "gcs", "gs", "abfs", "az", "oss", "oci", "memory"}
RENAMING_STORES = {"file", "sftp", "ftp", "smb", "hdfs", "webhdfs", "dbfs"}
CONDITIONAL_STORES = {"s3", "gcs", "gs", "abfs", "memory"}  # they can refuse an upload to a name that is taken


def _protocols(store: Any) -> set[str]:
    return {store.protocol} if isinstance(store.protocol, str) else set(store.protocol)


def can_rename(store: Any) -> bool:
    return bool(_protocols(store) & RENAMING_STORES)


def can_commit(store: Any) -> bool:
    return can_rename(store) or bool(_protocols(store) & OBJECT_STORES)


def _hidden_beside(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, f".{name[:100]}.{uuid.uuid4().hex}.tmp")


class Draft(ABC):
    """Write to `local`, then `stage`, then `commit`."""

    local: Path

    def __init__(self, store: Any, path: str, like: str) -> None:
        self.store, self.path = store, path
        self.like = like
        """The file whose permissions it takes, if there is one."""

    def begin(self, cleanup: ExitStack) -> None:
        self.local = cleanup.enter_context(scratch_folder()) / "draft"

    @abstractmethod
    def stage(self) -> None:
        """Do all that may fail for want of space."""

    @abstractmethod
    def commit(self, only_if_new: bool = False) -> None:
        """With `only_if_new` it raises FileExistsError in place of replacing a file, where the store can tell."""


class LocalDraft(Draft):
    def begin(self, cleanup: ExitStack) -> None:
        self.path = os.path.realpath(self.path)  # a link stays a link
        self.local = cleanup.enter_context(temporary(Path(_hidden_beside(self.path))))
        self.local.parent.mkdir(parents=True, exist_ok=True)
        self.local.touch()
        if Path(self.like).is_file():
            copy_permissions(Path(self.like), self.local)
        # Until it is written, its owner must be able to write it.
        self._mode = stat.S_IMODE(self.local.stat().st_mode)
        if not self._mode & stat.S_IWUSR:
            self.local.chmod(self._mode | stat.S_IWUSR)

    def stage(self) -> None:
        with self.local.open("ab") as file:
            os.fsync(file.fileno())
        if not self._mode & stat.S_IWUSR:
            self.local.chmod(self._mode)

    def commit(self, only_if_new: bool = False) -> None:
        if only_if_new:
            try:
                Path(self.path).hardlink_to(self.local)
            except FileExistsError:
                raise
            except OSError:  # some mounts have no links
                self.local.replace(self.path)
        else:
            self.local.replace(self.path)


class UploadedDraft(Draft):
    """An object appears only when its upload is complete."""

    def stage(self) -> None:
        return

    def commit(self, only_if_new: bool = False) -> None:
        is_conditional = only_if_new and _protocols(self.store) & CONDITIONAL_STORES
        self.store.put_file(str(self.local), self.path, **{"mode": "create"} if is_conditional else {})


class RenamedDraft(Draft):
    """An upload shows as it grows, so it goes to a hidden name first."""

    def begin(self, cleanup: ExitStack) -> None:
        super().begin(cleanup)
        self._remote = _hidden_beside(self.path)
        cleanup.callback(self._discard)

    def _discard(self) -> None:
        with suppress(Exception):  # it was renamed, or the server is gone
            self.store.rm(self._remote)

    def stage(self) -> None:
        self.store.makedirs(posixpath.dirname(self.path), exist_ok=True)
        self._prepare()
        self.store.put_file(str(self.local), self._remote)

    def _prepare(self) -> None:
        return

    def commit(self, only_if_new: bool = False) -> None:
        self.store.mv(self._remote, self.path)


class SftpDraft(RenamedDraft):
    def _prepare(self) -> None:
        with suppress(FileNotFoundError):
            mode = self.store.ftp.stat(self.like).st_mode
            if stat.S_ISREG(mode):
                self.store.touch(self._remote)
                self.store.ftp.chmod(self._remote, stat.S_IMODE(mode) | stat.S_IWUSR)

    def commit(self, only_if_new: bool = False) -> None:
        if not only_if_new:
            super().commit()
            return
        try:
            self.store.ftp.rename(self._remote, self.path)  # SFTP's own rename never replaces a file
        except OSError:
            if self.store.exists(self.path):
                raise FileExistsError(self.path) from None
            raise


def copy_permissions(model: Path, path: Path) -> None:
    """The mode and the access lists, and the owner and the group as far as this user may give them."""
    found = model.stat()
    with suppress(OSError, AttributeError):  # Windows has no chown
        os.chown(path, -1, found.st_gid)
        os.chown(path, found.st_uid, -1)
    with suppress(OSError):  # some mounts have one mode for all their files
        shutil.copystat(model, path)
        os.utime(path)


@contextmanager
def drafted(store: Any, path: str, like: str | None = None) -> Iterator[Draft]:
    """Nothing is left of a draft that was not committed."""
    protocols = _protocols(store)
    kind: type[Draft] = RenamedDraft if can_rename(store) else UploadedDraft
    if "file" in protocols:
        kind = LocalDraft
    elif "sftp" in protocols:
        kind = SftpDraft
    draft = kind(store, path, like or path)
    with ExitStack() as cleanup:
        draft.begin(cleanup)
        yield draft
