"""A check as a run: START, then COMPLETE, or FAIL if it was blocked."""

import os
import uuid
from contextlib import suppress
from datetime import UTC, datetime

from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.event_v2 import RunEvent, RunState
from openlineage.client.generated import parent_run
from openlineage.client.generated.base import RunFacet
from openlineage.client.generated.error_message_run import ErrorMessageRunFacet

from dq_ops.lineage.datasets import PRODUCER, default_namespace, inputs, outputs
from dq_ops.model.job import Job
from dq_ops.model.report import Report


def _parent_from_environment() -> Job | None:
    """namespace/job/run id, as Airflow's lineage_parent_id macro gives it."""
    with suppress(ValueError):
        namespace, name, run_id = os.environ.get("OPENLINEAGE_PARENT_ID", "").rsplit("/", 2)
        return Job(name, namespace, str(uuid.UUID(run_id)))
    return None


def events(report: Report, job: Job) -> list[RunEvent]:
    namespace, run_id = job.namespace or default_namespace(), job.run_id or str(uuid.uuid4())
    facets: dict[str, RunFacet] = {}
    if (parent := job.parent or _parent_from_environment()) and parent.run_id:
        parent_job = parent_run.Job(parent.namespace or namespace, parent.name)
        facets["parent"] = parent_run.ParentRunFacet(parent_run.Run(parent.run_id), parent_job, producer=PRODUCER)
    why = (
        {"errorMessage": ErrorMessageRunFacet(report.explain(), "python", producer=PRODUCER)} if report.blocked else {}
    )
    checked = inputs(report, namespace)

    def event(state: RunState, at: datetime, more: dict[str, RunFacet]) -> RunEvent:
        ended = state != RunState.START
        return RunEvent(
            eventType=state,
            eventTime=at.isoformat(),
            run=event_v2.Run(run_id, facets | more),
            job=event_v2.Job(namespace, job.name),
            inputs=checked if ended else [event_v2.InputDataset(each.namespace, each.name) for each in checked],
            outputs=outputs(report, namespace) if ended else [],
            producer=PRODUCER,
        )

    end = RunState.FAIL if report.blocked else RunState.COMPLETE
    return [event(RunState.START, report.checked_at, {}), event(end, datetime.now(UTC), {**why})]


def send(report: Report, job: Job, patience: float) -> None:
    client = OpenLineageClient()
    if client.config.transport or client.transport.kind != "console":
        for event in events(report, job):
            client.emit(event)
    client.close(patience)
