"""Which warehouse a project runs on, and so the dialect of its SQL."""

from collections.abc import Sequence

import sqlglot

from dq_ops.suite.formats.files import ForeignFile

FILE_NAME = "profiles.yml"
# The other adapters have the name of their dialect.
DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "mariadb": "mysql", "greenplum": "postgres"}


def dialect_of(adapter: object) -> str | None:
    name = DIALECTS.get(str(adapter), str(adapter))
    return name if name and name in [dialect.value for dialect in sqlglot.Dialects] else None


def stated_dialect(profile: object, files: Sequence[ForeignFile]) -> str | None:
    """If all the profile's targets agree. Nothing else is read from these files, which may hold passwords."""
    adapters = set()
    for file in files:
        match file.data.get(str(profile)):
            case {"outputs": dict(outputs)}:
                adapters |= {str(output.get("type")) for output in outputs.values() if isinstance(output, dict)}
    return dialect_of(adapters.pop()) if len(adapters) == 1 else None
