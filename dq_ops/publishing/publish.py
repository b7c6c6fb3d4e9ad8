"""The order of things when publishing."""

import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dq_ops.engine.split import Division
from dq_ops.engine.workspace import Workspace, needs_extra
from dq_ops.model.errors import SuiteError
from dq_ops.model.report import Report
from dq_ops.publishing.targets import Load, SparkTable, Target
from dq_ops.sources.sql_table import SqlTable


def stays_in_database(data: object, targets: Iterable[object]) -> bool:
    given = [target for target in targets if target is not None]
    return isinstance(data, SqlTable) and all(
        isinstance(t, SqlTable) and t.connection == data.connection for t in given
    )


def _open(given: Any, workspace: Workspace, load: Load) -> Target:
    partition, overwrite = load.label, load.overwrite
    if isinstance(given, SqlTable):
        with needs_extra("postgres"):
            from dq_ops.publishing.postgresql import TableTarget
        return TableTarget(given, load, workspace)
    if isinstance(given, SparkTable):
        from dq_ops.publishing.spark import SparkTableTarget

        return SparkTableTarget(given.table, partition, overwrite, workspace)
    executor = workspace.executor
    if executor.dialect.name == "spark":
        from dq_ops.publishing.spark import SparkFolderTarget, only_spark_can_write

        if only_spark_can_write(given, executor):
            return SparkFolderTarget(str(given), partition)
    from dq_ops.publishing.files import FileTarget

    return FileTarget(given, partition, overwrite, workspace.scratch)


def open_targets(given: Mapping[str, Any], workspace: Workspace, overwrite: bool) -> dict[str, Target]:
    targets = {
        kind: _open(target, workspace, Load(workspace.partition, overwrite, kind == "bad"))
        for kind, target in given.items()
        if target is not None
    }
    names = {target.name for target in targets.values()}
    if len(names) < len(targets) or any(map(workspace.is_report_target, names)):
        raise SuiteError("`good_to`, `bad_to` and `report_to` must differ")
    return targets


def quarantine_beside(good_to: Any) -> Any:
    """Where bad rows go if the good ones are published and no `bad_to` was given. Readers pass over names with _."""
    if isinstance(good_to, SqlTable | SparkTable):
        return replace(good_to, table=re.sub('(["`]?)$', r"_dq_bad\1", good_to.table, count=1))
    if not isinstance(good_to, str):
        return good_to.parent / "_dq_bad" / good_to.name
    is_bucket = re.fullmatch(r"\w+://[^/]+/*", good_to)
    return f"{good_to.rstrip('/')}/_dq_bad" if is_bucket else re.sub(r"([^/]+/*)$", r"_dq_bad/\1", good_to)


def write(report: Report, division: Division, targets: Mapping[str, Target]) -> Report:
    """Both are staged before either appears. The bad rows appear first, so good ones never stand without them."""
    due = {kind: target for kind, target in targets.items() if kind == "bad" or not report.blocked}
    parts = {kind: division.good if kind == "good" else division.bad for kind in ("good", "bad") if kind in due}
    division.workspace.end_reads()
    with ExitStack() as commits:
        for kind, rows in parts.items():
            commits.enter_context(due[kind].staged(rows))
    return report.model_copy(update={"outputs": {kind: target.name for kind, target in due.items()}})
