"""What the CLI and an orchestrator's integration may import, beside `dq_ops` itself.

This module is light enough for parsing a DAG. Those below it are for the time when a task runs.
"""

from dq_ops.model.origin import Origin
from dq_ops.model.retries import without_useless_retries
from dq_ops.model.text import counted, printable, prose
from dq_ops.options import Keyword, Options, Verb, keywords_of, listed, saved_to
from dq_ops.progress import listening
from dq_ops.reporters.links import is_on_the_web, link_to
from dq_ops.storage.places import DELTA_PREFIX, DeltaFolder, Folder, is_path
from dq_ops.storage.scratch import remove_temporary_files
from dq_ops.storage.secrets import without_secrets

__all__ = [
    "DELTA_PREFIX",
    "DeltaFolder",
    "Folder",
    "Keyword",
    "Options",
    "Origin",
    "Verb",
    "counted",
    "is_on_the_web",
    "is_path",
    "keywords_of",
    "link_to",
    "listed",
    "listening",
    "printable",
    "prose",
    "remove_temporary_files",
    "saved_to",
    "without_secrets",
    "without_useless_retries",
]
