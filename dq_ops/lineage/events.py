"""A check as a run: START, then COMPLETE, or FAIL if it was blocked."""

import os
import uuid
from datetime import UTC, datetime

from openlineage.client import event_v2
from openlineage.client.event_v2 import RunEvent, RunState
from openlineage.client.generated import parent_run
from openlineage.client.generated.base import RunFacet
from openlineage.client.generated.error_message_run import ErrorMessageRunFacet
from openlineage.client.generated.tags_run import TagsRunFacet, TagsRunFacetFields

from dq_ops.lineage.datasets import PRODUCER, default_namespace, inputs, outputs
from dq_ops.model.job import Job
from dq_ops.model.report import ReportData

TAGGED = ("suite", "suite_hash", "partition", "run_id", "engine", "status", "bad_row_count")


def _as_uuid(run_id: str) -> str:
    """OpenLineage takes nothing else, and orchestrators have other ids."""
    try:
        return str(uuid.UUID(run_id))
    except ValueError:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, run_id))


def _parent_from_environment() -> Job | None:
    """namespace/job/run id, as Airflow's lineage_parent_id macro gives it."""
    parts = os.environ.get("OPENLINEAGE_PARENT_ID", "").rsplit("/", 2)
    return Job(name=parts[1], namespace=parts[0], run_id=parts[2]) if len(parts) == 3 else None


def _run_facets(report: ReportData, job: Job, namespace: str, ended: bool) -> dict[str, RunFacet]:
    facets: dict[str, RunFacet] = {}
    parent = job.parent or _parent_from_environment()
    if parent and parent.run_id:
        its_job = parent_run.Job(parent.namespace or namespace, parent.name)
        facets["parent"] = parent_run.ParentRunFacet(
            parent_run.Run(_as_uuid(parent.run_id)), its_job, producer=PRODUCER
        )
    if ended:
        known = {key: value for key in TAGGED if (value := getattr(report, key)) is not None}
        tags = [TagsRunFacetFields(f"dq_{key}", str(value), "DQ_OPS") for key, value in known.items()]
        facets["tags"] = TagsRunFacet(tags=tags, producer=PRODUCER)
    if ended and report.blocked:
        facets["errorMessage"] = ErrorMessageRunFacet(report.explain(), "python", producer=PRODUCER)
    return facets


def events(report: ReportData, job: Job) -> list[RunEvent]:
    namespace = job.namespace or default_namespace()
    run_id = _as_uuid(job.run_id or str(uuid.uuid4()))
    read = inputs(report.model_copy(update={"refs": {**job.refs, **report.refs}}), namespace)

    def event(state: RunState, at: datetime) -> RunEvent:
        ended = state != RunState.START
        return RunEvent(
            eventType=state,
            eventTime=at.isoformat(),
            run=event_v2.Run(run_id, _run_facets(report, job, namespace, ended)),
            job=event_v2.Job(namespace, job.name),
            inputs=read if ended else [event_v2.InputDataset(each.namespace, each.name) for each in read],
            outputs=outputs(report, namespace) if ended else [],
            producer=PRODUCER,
        )

    end = RunState.FAIL if report.blocked else RunState.COMPLETE
    return [event(RunState.START, report.checked_at), event(end, datetime.now(UTC))]
