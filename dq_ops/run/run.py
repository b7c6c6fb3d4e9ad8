"""The order of things in a run. Every verb that gives a verdict comes through here."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from dq_ops.engine.bad_rows import BadRows
from dq_ops.engine.check import Check
from dq_ops.engine.options import Options
from dq_ops.engine.split import divide
from dq_ops.engine.workspace import Workspace
from dq_ops.incremental.check import MergedBadRows, WholeTable
from dq_ops.lineage.emit import emit
from dq_ops.model.job import Job
from dq_ops.model.progress import announce, showing_progress
from dq_ops.model.report import Report
from dq_ops.model.waiver import Waiver
from dq_ops.publishing.publish import Destinations, open_targets, write
from dq_ops.reporters.delivery import delivering
from dq_ops.run.recorder import Recorder
from dq_ops.run.waivers import Waivers, memories
from dq_ops.suite.model import SuiteLike, as_suite

NOWHERE = Destinations()


@dataclass(frozen=True)
class Finished:
    report: Report
    frames: tuple[Any, Any] | None
    """The good rows and the bad, if they were asked for and every row could be judged."""


def run(
    data: object,
    given_suite: SuiteLike,
    options: Options,
    to: Destinations = NOWHERE,
    watching: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Finished:
    """`watching` surrounds the reading of the data, and may raise DataChangedError."""
    with delivering(data, given_suite, options, [to.good_to, to.bad_to]) as delivery:
        suite = as_suite(given_suite)
        given_waivers = Waiver.listed(options.get("waivers") or ())
        recorder = Recorder(data, suite, options)
        workspace = Workspace(options, writable=to.stay_in_database(data), merges=not to.want_rows)

        with recorder.recording_errors():
            with showing_progress(), workspace:
                with watching():
                    # Open
                    workspace.load(data, suite, budgeted=suite.max_bad_rate is not None, frozen=to.want_rows)
                    recorder.open(workspace)
                    whole = None if options.get("states") is None else WholeTable.open(workspace, suite)
                    targets = open_targets(to, workspace)

                    # Check
                    check = Check(workspace, suite, recorder.timeline, MergedBadRows if whole else BadRows)
                    check.run()

                # Waive
                report = Waivers(given_waivers, check, to.keep_bad_rows).apply(check.report(recorder.partition))
                report = recorder.annotate(report)
                if whole:
                    report = whole.annotate(report, check)

                frames = None
                if to.want_rows:
                    # Divide
                    announce("dividing the rows")
                    division = divide(check, wants_good=to.hand_back is not None or not report.blocked)
                    if to.hand_back and check.every_row_judged:
                        frames = division.frames()

                    # Publish
                    announce("writing the rows")
                    recorder.before_publishing()
                    report = write(report, division, targets)

            # Record, now that a database has committed too
            if whole:
                whole.record(report)
            recorder.record(report, memories(check, report))

            # Deliver. Lineage comes first, since it never raises.
            job = options.get("lineage", True)
            if job is not False:
                emit(report, job if isinstance(job, Job) else Job(f"dq-ops.{report.suite}"))
            return Finished(delivery.send(report), frames)
