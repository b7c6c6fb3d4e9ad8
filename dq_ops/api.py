"""The functions that users call. The CLI and both integrations are thin callers of these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from dq_ops.engine import measure as measuring
from dq_ops.engine.flatten import flattened
from dq_ops.engine.options import Options
from dq_ops.engine.summaries import SnapshotOf
from dq_ops.engine.workspace import Workspace
from dq_ops.incremental import check as incremental
from dq_ops.model.errors import BlockedError, SuiteError
from dq_ops.model.progress import showing_progress
from dq_ops.model.report import Report
from dq_ops.model.settings import TableSettings
from dq_ops.publishing.publish import Destinations
from dq_ops.rules.base import Rule
from dq_ops.run.run import run
from dq_ops.suite.model import SuiteLike, as_suite


def check(data: Any, suite: SuiteLike, **options: Unpack[Options]) -> Report:
    """Judge a frame, a path, a URL or a SqlTable. Bad data gives a blocked report; data that cannot be read raises."""
    return run(data, suite, options).report


@showing_progress()
def store_state(data: Any, suite: SuiteLike, **options: Unpack[Options]) -> None:
    """Store the state of a `partition` that is already loaded under `states`, with no verdict."""
    incremental.store_state(data, as_suite(suite), options)


def split(
    data: Any, suite: SuiteLike, bad_to: Any = None, overwrite: bool = False, **options: Unpack[Options]
) -> tuple[Any, Any, Report]:
    """The good rows, the bad rows and the report. `bad` has the column dq_failed_rules, and is written to `bad_to`.

    It raises BlockedError if a row rule could not run, since no row can then be called good.
    """
    finished = run(data, suite, options, Destinations(bad_to=bad_to, overwrite=overwrite, hand_back="both"))
    if finished.frames is None:
        raise BlockedError(finished.report)
    return *finished.frames, finished.report


def publish(
    data: Any,
    suite: SuiteLike,
    good_to: Any = None,
    bad_to: Any = None,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> Report:
    """Check, write the bad rows, and unless the run is blocked make the good rows appear all at once.

    A target is a file, a folder, a URL, a SqlTable or a SparkTable. A rerun replaces its own partition; `overwrite`
    lets it also replace a file or a table that holds other rows, or an earlier load that had no partition.
    """
    if good_to is None and bad_to is None:
        raise SuiteError("publish needs `good_to` or `bad_to`")
    return run(data, suite, options, Destinations(good_to, bad_to, overwrite)).report


def gate(
    data: Any,
    suite: SuiteLike,
    good_to: Any = None,
    bad_to: Any = None,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> Report:
    """`publish` if there is a target, and otherwise `check`."""
    return run(data, suite, options, Destinations(good_to, bad_to, overwrite)).report


def foreach_batch(
    suite: SuiteLike, good_to: Any = None, bad_to: Any = None, stream: str | None = None, **options: Unpack[Options]
) -> Callable[[Any, int], None]:
    """A function for Spark's `foreachBatch` that publishes each batch, and stops the stream at one that is blocked.

    Each batch is a partition named for the stream and the batch, so a replay replaces its own rows. The stream is
    known by the id in its checkpoint; under Spark Connect, which hides that, name it with `stream`.
    """
    suite = as_suite(suite)

    def publish_batch(batch: Any, batch_id: int) -> None:
        from dq_ops.executors.spark import stream_id

        if not batch.isEmpty():
            own = options.copy()
            own["partition"] = f"{stream or stream_id(batch) or suite.name}-{batch_id}"
            publish(batch, suite, good_to, bad_to, **own).raise_if_blocked()

    return publish_batch


@showing_progress()
def measure(
    data: Any,
    metrics: Iterable[measuring.MetricLike] | measuring.MetricLike,
    settings: TableSettings | Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Metrics by name, with no verdict. `settings` is a Suite, or those of its keys that say how to read a table."""
    listed = [metrics] if isinstance(metrics, Rule | Mapping) else metrics
    settings = TableSettings.model_validate(settings or {})
    if options.get("states") is not None:
        return incremental.measure(data, listed, settings, options)
    with Workspace(options) as workspace:
        workspace.load(data, settings)
        return measuring.or_raise(measuring.attempt(workspace, listed))


def snapshot(
    data: Any, column: str, settings: TableSettings | Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """A column's distribution as plain JSON, for the `snapshot` of a `distribution` rule."""
    (taken,) = measure(data, SnapshotOf(columns=(column,)), settings, **options).values()
    return dict(taken)


def flatten(data: Any, paths: Sequence[str], **options: Unpack[Options]) -> Any:
    """A frame with a column for each path and a row for each array element: what rules on those paths count."""
    paths = [paths] if isinstance(paths, str) else list(paths)
    with Workspace(options) as workspace:
        workspace.load(data, TableSettings())
        return flattened(workspace, paths)
