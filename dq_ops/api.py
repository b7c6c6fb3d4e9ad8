"""The functions that users call. docs/reference/api.md lists the keywords that they share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from dq_ops.keywords import (
    CheckKeywords,
    FailingRowsKeywords,
    MeasureKeywords,
    PublishKeywords,
    ReplayKeywords,
    SplitKeywords,
    StoreStateKeywords,
    SuggestKeywords,
)
from dq_ops.model.errors import SuiteError
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.progress import showing_progress
from dq_ops.reporters.views import BlockedError, Report
from dq_ops.rules.base import Rule
from dq_ops.run import measure as measuring
from dq_ops.run import replay as replaying
from dq_ops.run import whole_table
from dq_ops.run.failing import failing_frame
from dq_ops.run.flatten import flattened
from dq_ops.run.recorder import Recorder
from dq_ops.run.run import run
from dq_ops.run.summaries import SnapshotOf
from dq_ops.run.workspace import Workspace
from dq_ops.suite.model import GivenRules, SuiteLike, as_suite

Settings = TableSettings | Mapping[str, Any] | None


def check(data: Any, suite: SuiteLike, **keywords: Unpack[CheckKeywords]) -> Report:
    """Check data against a suite. Bad data gives a blocked report, and data that cannot be read raises."""
    return run("check", data, suite, keywords).report


def split(
    data: Any, suite: SuiteLike, bad_to: Any = None, overwrite: bool = False, **keywords: Unpack[SplitKeywords]
) -> tuple[Any, Any, Report]:
    """Give the good rows, the bad rows and the report, whether or not the report is blocked.

    The bad rows have the column `dq_failed_rules`. If a blocking row rule could not run, no row can be called good,
    and this raises `BlockedError`.
    """
    finished = run("split", data, suite, {**keywords, "bad_to": bad_to, "overwrite": overwrite})
    if finished.frames is None:
        raise BlockedError(finished.report)
    return *finished.frames, finished.report


def publish(
    data: Any,
    suite: SuiteLike,
    good_to: Any = None,
    bad_to: Any = None,
    overwrite: bool = False,
    **keywords: Unpack[PublishKeywords],
) -> Report:
    """Check the data, write its bad rows and, unless the run is blocked, make its good rows appear all at once.

    A rerun replaces its own partition. With `overwrite` it may also replace a file or a table that holds other rows,
    or an earlier load that had no partition.
    """
    if good_to is None and bad_to is None:
        raise SuiteError("publish needs `good_to` or `bad_to`")
    return run(
        "publish", data, suite, {**keywords, "good_to": good_to, "bad_to": bad_to, "overwrite": overwrite}
    ).report


def replay(suite: SuiteLike, *, good_to: Any, bad_from: Any = None, **keywords: Unpack[ReplayKeywords]) -> Report:
    """Check a `partition`'s quarantined rows again, and move those that now pass to `good_to`.

    The others stay, with fresh reasons. If a row rule cannot run, or the load itself was blocked, nothing moves and
    the report is blocked.
    """
    return replaying.replay(suite, {**keywords, "good_to": good_to, "bad_from": bad_from})


def failing_rows(
    data: Any, suite: SuiteLike, rules: Iterable[str] | str | None = None, **keywords: Unpack[FailingRowsKeywords]
) -> Any:
    """Give a frame of every row that fails a row rule, warnings included. `rules` narrows that to the rules named.

    Each row has its values as written and `dq_failed_rules`; one from a file also has `dq_file` and `dq_line`. If one
    of the rules cannot run, this raises `RuleError`.
    """
    suite = as_suite(suite)
    options = Options.parse(keywords, "failing_rows")
    suite.refuse_misspelt_params(options.params)
    if isinstance(rules, str):
        rules = [rules]
    with showing_progress(), Workspace(data, suite, options, hands_back="failures") as workspace:
        workspace.open()
        return failing_frame(workspace, suite, None if rules is None else list(rules))


def foreach_batch(
    suite: SuiteLike,
    good_to: Any = None,
    bad_to: Any = None,
    stream: str | None = None,
    overwrite: bool = False,
    **keywords: Unpack[PublishKeywords],
) -> Callable[[Any, int], None]:
    """Give a function for Spark's `foreachBatch` that publishes each batch, and stops the stream at a blocked one.

    Each batch is a partition, so a repeated batch replaces its own rows. The stream is known by the id in its
    checkpoint. Spark Connect hides that id, so there name it with `stream`.
    """
    suite = as_suite(suite)
    if Options.parse(keywords, "publish").partition is not None:
        raise SuiteError("each batch is a partition of its own; name the stream with `stream`")

    def publish_batch(batch: Any, batch_id: int) -> None:
        from dq_ops.backends.spark.sessions import stream_id

        if not batch.isEmpty():
            own = keywords.copy()
            own["partition"] = f"{stream or stream_id(batch) or suite.name}-{batch_id}"
            publish(batch, suite, good_to, bad_to, overwrite, **own).raise_if_blocked()

    return publish_batch


def store_state(data: Any, suite: SuiteLike, **keywords: Unpack[StoreStateKeywords]) -> None:
    """Store the state of a `partition` that is already loaded, under `states`. It gives no verdict."""
    suite = as_suite(suite)
    options = Options.parse(keywords, "store_state")
    suite.refuse_misspelt_params(options.params)
    with showing_progress(), Workspace(data, suite, options) as workspace:
        workspace.open()
        recorder = Recorder(data, suite, options)  # rules that go by the past need it, but nothing is recorded
        recorder.open(workspace)
        whole_table.store_state(workspace, suite, recorder.timeline)


def measure(
    data: Any,
    metrics: GivenRules | measuring.MetricLike,
    settings: Settings = None,
    **keywords: Unpack[MeasureKeywords],
) -> dict[str, Any]:
    """Give the value of each metric rule by its name, with no verdict.

    `settings` is a `Suite`, or those of its keys that say how to read a table.
    """
    listed: Iterable[Any] = [metrics] if isinstance(metrics, Rule | Mapping) else metrics
    options = Options.parse(keywords, "measure")
    if options.states is None and (options.partition or options.dataset):
        raise SuiteError("without `states`, a measure has no use for `partition` and `dataset`")
    with showing_progress(), Workspace(data, TableSettings.model_validate(settings or {}), options) as workspace:
        workspace.open()
        attempt = measuring.attempt if options.states is None else whole_table.measure
        return measuring.or_raise(attempt(workspace, listed))


def snapshot(data: Any, column: str, settings: Settings = None, **keywords: Unpack[MeasureKeywords]) -> dict[str, Any]:
    """Give a column's distribution as plain JSON, for the `snapshot` of a `distribution` rule."""
    (taken,) = measure(data, SnapshotOf(columns=(column,)), settings, **keywords).values()
    return dict(taken)


def flatten(data: Any, paths: Sequence[str], **keywords: Unpack[SuggestKeywords]) -> Any:
    """Give the rows that rules on nested paths count: a column for each path, and a row for each array element."""
    paths = [paths] if isinstance(paths, str) else list(paths)
    with Workspace(data, TableSettings(), Options.parse(keywords, "suggest")) as workspace:
        workspace.open()
        return flattened(workspace, paths)
