"""One run, top to bottom. Every verb that gives a verdict comes through here."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from dq_ops.backends.session import HandedBack
from dq_ops.lineage.emit import emit
from dq_ops.model.origin import Origin
from dq_ops.options import Options, Verb
from dq_ops.progress import announce, showing_progress
from dq_ops.reporters.delivery import delivering
from dq_ops.reporters.views import Report
from dq_ops.run.bad_rows import BadRows
from dq_ops.run.check import Check
from dq_ops.run.divide import divide, foresee_typing
from dq_ops.run.failing_to import FailingTo
from dq_ops.run.publish import open_targets, publish
from dq_ops.run.recorder import Recorder
from dq_ops.run.reporting import report_of
from dq_ops.run.waivers import Waivers, memories
from dq_ops.run.whole_table import MergedBadRows, WholeTable
from dq_ops.run.workspace import Workspace
from dq_ops.suite.model import SuiteLike


@dataclass(frozen=True)
class Finished:
    report: Report
    frames: tuple[Any, Any] | None
    """The good rows and the bad, if they were asked for and every row could be judged."""
    checked: object
    """The data, or for a lazy frame or a stream, an object like it with the rows that were checked."""
    withdraw: Callable[[str], None]
    """Records why rows that passed were not stored, and puts back the earlier baseline and state."""


def verb_for(keywords: Mapping[str, Any]) -> Verb:
    """`publish` if there is a target, and otherwise `check`."""
    has_target = keywords.get("good_to") is not None or keywords.get("bad_to") is not None
    return "publish" if has_target else "check"


def _handed_back(verb: Verb, caller_takes: str) -> HandedBack:
    if verb == "split":
        return "rows"
    return "data" if caller_takes == "data" else None


def run(
    verb: Verb,
    data: object,
    given_suite: SuiteLike,
    keywords: Mapping[str, Any],
    caller_takes: Literal["both", "good", "data"] = "both",
    watching: Callable[[], AbstractContextManager[object]] = nullcontext,
    origin: Origin | None = None,
    holds_back: bool = False,
) -> Finished:
    """`watching` may raise DataChangedError.

    `caller_takes` says which of a split's frames are used. For another verb, `data` says that `checked` is.

    With `holds_back`, a run that passes writes no rows, since others must pass first. It is run again to publish.
    """
    options, wrong_keyword = Options.read(keywords, verb)
    failing_to = FailingTo(data, given_suite, options)
    recorder = Recorder(data, given_suite, options, origin)
    with (
        recorder.recording_errors(),
        delivering(data, given_suite, options, recorder.gate) as delivery,
        failing_to.saying_why_not(),
    ):
        suite = recorder.load_suite()
        delivery.suite = suite
        if wrong_keyword:
            raise wrong_keyword
        suite.refuse_misspelt_params(options.params)

        with showing_progress(), Workspace(data, suite, options, _handed_back(verb, caller_takes)) as workspace:
            with watching():
                # Open
                workspace.open()
                failing_to.keep_clear_of(workspace)
                recorder.open(workspace)
                whole = None if options.states is None else WholeTable.open(workspace)
                targets = open_targets(workspace, suite)
                failing_to.keep_clear_of(workspace, targets)

                # Check
                check = Check(workspace, suite, recorder.timeline, MergedBadRows if whole else BadRows)
                check.run(foresee_typing if workspace.wants_rows else None)

            # Waive
            keeps_bad_rows = caller_takes != "good" or options.bad_to is not None
            report = report_of(check, recorder.partition)
            report = Waivers(options.waivers, check, keeps_bad_rows).apply(report)
            report = report.noting(recorder.notes())
            if whole:
                report = whole.annotate(report, check)
            report = failing_to.save(check, report)

            is_held_back = holds_back and verb == "publish" and not report.blocked
            if not is_held_back:
                recorder.log_waivers(report)

            checked = workspace.given.as_checked()
            frames = None
            if workspace.wants_rows:
                # Divide
                announce("dividing the rows")
                divided = divide(check, wants_good=verb == "split" or not report.blocked)
                if verb == "split" and check.every_row_judged:
                    frames = divided.rows.frames()
                workspace.reads.close()

                # Publish
                report = report.noting(divided.notes)
                if report.blocked or not holds_back:
                    announce("writing the rows")
                    recorder.before_publishing()
                    report = publish(report, divided.rows, targets)

        # Record, now that a database has committed too
        if whole:
            whole.record(report)
        recorder.record(report, memories(check, report))

        def withdraw(why: str) -> None:
            if whole:
                whole.withdraw()
            recorder.save_error(why)

        # Deliver. Lineage comes first, since it never raises.
        emit(report, options.lineage)
        return Finished(delivery.send(report), frames, data if checked is None else checked, withdraw)
