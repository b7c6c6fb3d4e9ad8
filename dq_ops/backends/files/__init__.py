"""Files, folders and globs, local or behind fsspec."""

from dq_ops.backends import Backend, Load, Session, Source, Target
from dq_ops.model.settings import CsvOptions
from dq_ops.storage.places import is_path


class FilesBackend(Backend):
    is_default = True

    def source(self, given: object, session: Session, csv: CsvOptions) -> Source | None:
        if not is_path(given):
            return None
        from dq_ops.backends.files.opening import open_needed

        return open_needed(given, session, csv)

    def target(self, given: object, session: Session, load: Load) -> Target | None:
        if not is_path(given):
            return None
        from dq_ops.backends.files.target import FileTarget

        return FileTarget.open(given, load)
