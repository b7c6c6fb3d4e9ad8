"""A file's next content, kept out of sight until it appears all at once. Each kind of store has its own way."""

import errno
import hashlib
import os
import posixpath
import shutil
import stat
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from dq_ops.storage.scratch import scratch_folder, temporary

OBJECT_STORES = {"s3", "gcs", "gs", "abfs", "az", "oss", "oci", "memory"}
RENAMING_STORES = {"file", "sftp", "ftp", "smb", "hdfs", "webhdfs", "dbfs"}
CONDITIONAL_STORES = {"s3", "gcs", "gs", "abfs", "memory"}  # they can refuse an upload to a name that is taken


def protocols_of(store: Any) -> set[str]:
    return {store.protocol} if isinstance(store.protocol, str) else set(store.protocol)


def can_rename(store: Any) -> bool:
    return bool(protocols_of(store) & RENAMING_STORES)


def can_commit(store: Any) -> bool:
    return can_rename(store) or bool(protocols_of(store) & OBJECT_STORES)


def _drafts_of(path: str) -> str:
    """How the path of each of its drafts starts, and that of no other file's."""
    folder, name = posixpath.split(path)
    digest = hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:12]
    return posixpath.join(folder, f".{name[:100]}.{digest}")


def _hidden_beside(path: str) -> str:
    return f"{_drafts_of(path)}{uuid.uuid4().hex[:20]}.tmp"


class Draft(ABC):
    """Write to `local`, then `stage`, then `commit`."""

    local: Path

    def __init__(self, store: Any, path: str, like: str) -> None:
        self.store = store
        self.path = path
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

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Around a look at the file and the commit, so that no other draft of it is committed between the two."""
        yield

    def commit_over(self, version: Mapping[str, Any]) -> None:
        """For a store that has no turns: it raises FileExistsError if it can tell that the file has changed."""
        self.commit()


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

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A lock on the folder, which the system lifts when its holder is killed."""
        with ExitStack() as lock:
            with suppress(ImportError, OSError):  # Windows and some mounts have none
                import fcntl

                folder = os.open(self.local.parent, os.O_RDONLY)
                lock.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
                lock.callback(fcntl.flock, folder, fcntl.LOCK_UN)  # a forked child may share the descriptor
            yield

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
        is_conditional = only_if_new and protocols_of(self.store) & CONDITIONAL_STORES
        self.store.put_file(str(self.local), self.path, **{"mode": "create"} if is_conditional else {})

    def commit_over(self, version: Mapping[str, Any]) -> None:
        if "s3" not in protocols_of(self.store):
            self.commit()
            return
        # In one request, since s3fs drops the condition from an upload in parts.
        size = max(self.local.stat().st_size, 5 * 2**20)
        try:
            self.store.put_file(str(self.local), self.path, chunksize=size, IfMatch=version["ETag"])
        except OSError as error:
            if error.errno == errno.EINVAL and self.store.info(self.path, refresh=True)["ETag"] != version["ETag"]:
                raise FileExistsError(self.path) from None
            raise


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

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A lock would outlive a killed holder. So it removes the file's other drafts, whose commits then fail."""
        prefix = posixpath.basename(_drafts_of(self.path))
        own_name = posixpath.basename(self._remote)
        folder = posixpath.dirname(self._remote)
        self.store.invalidate_cache()
        for name in map(posixpath.basename, self.store.ls(folder, detail=False)):
            if name.startswith(prefix) and name.endswith(".tmp") and name != own_name:
                with suppress(FileNotFoundError):
                    self.store.rm_file(f"{folder}/{name}")
        yield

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
    protocols = protocols_of(store)
    kind: type[Draft] = RenamedDraft if can_rename(store) else UploadedDraft
    if "file" in protocols:
        kind = LocalDraft
    elif "sftp" in protocols:
        kind = SftpDraft
    draft = kind(store, path, like or path)
    with ExitStack() as cleanup:
        draft.begin(cleanup)
        yield draft
