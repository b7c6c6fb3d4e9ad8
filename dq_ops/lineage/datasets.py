"""A report as OpenLineage datasets, named by its conventions so that they meet those that other jobs report."""

import os
import re
from typing import Any

from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.generated.base import DatasetFacet
from openlineage.client.generated.data_quality_assertions_dataset import Assertion, DataQualityAssertionsDatasetFacet
from openlineage.client.generated.data_quality_metrics_input_dataset import (
    ColumnMetrics,
    DataQualityMetricsInputDatasetFacet,
)
from openlineage.client.generated.dataset_version_dataset import DatasetVersionDatasetFacet
from openlineage.client.generated.output_statistics_output_dataset import OutputStatisticsOutputDatasetFacet
from openlineage.client.generated.ownership_dataset import Owner, OwnershipDatasetFacet
from openlineage.client.generated.schema_dataset import SchemaDatasetFacet, SchemaDatasetFacetFields

from dq_ops.model.report import ReportData, Result, Written

PRODUCER = "urn:dq-ops"
ADDRESS = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]+):(?://(?P<authority>[^/]*)|(?=/))(?P<path>.*)", re.DOTALL)
SCHEMES = {
    "s3a": "s3", "s3n": "s3", "gcs": "gs", "postgresql": "postgres", "local": "file",
    "abfs": "abfss", "az": "abfss", "wasb": "wasbs",
}  # fmt: skip
NAMED_BY_PATH = ("file", "hdfs", "dbfs", "abfss")
"""Their names start with a slash. Those of object stores are keys, which do not."""
METRICS = {"min_value": "min", "max_value": "max", "sum": "sum", "distinct_count": "distinctCount"}


def default_namespace() -> str:
    return os.environ.get("OPENLINEAGE_NAMESPACE") or "default"


def identity(dataset: str, namespace: str | None = None) -> tuple[str, str]:
    """The namespace and the name. What has no address, such as a frame, is in the job's namespace."""
    if dataset.startswith("/"):
        return "file", dataset.rstrip("/") or "/"
    address = ADDRESS.fullmatch(dataset)
    if address is None:
        return namespace or default_namespace(), dataset
    scheme = address["scheme"].lower()
    scheme = SCHEMES.get(scheme, scheme)
    authority = address["authority"] or ""
    path = address["path"].strip("/")
    if scheme == "file" and authority in ("", "localhost"):
        return "file", f"/{path}"
    if not authority:  # Hadoop's dbfs:/mnt/orders names no workspace; OpenLineage's Java client does the same
        return scheme, f"/{path}"
    if scheme == "postgres" and not re.search(r":\d+$", authority):
        authority += ":5432"
    if scheme in NAMED_BY_PATH or not path:
        return f"{scheme}://{authority}", f"/{path}"
    return f"{scheme}://{authority}", path


def _assertions(result: Result) -> list[Assertion]:
    """One for each column, since that is what catalogues index them by."""
    columns: list[str | None] = [*result.columns]
    told = {"dimension", "value", "evaluated", "failed", "owner", "runbook"}
    params = result.model_dump(mode="json", include=told, exclude_none=True)
    if result.waived:
        params["waiver"] = result.waived.model_dump(mode="json", exclude_none=True)
    return [
        Assertion(
            assertion=result.rule,
            success=result.status == "pass",
            column=column,
            severity=result.severity,
            name=result.name,
            description=result.description,
            expected=result.expected,
            actual=result.message,
            status=result.status,
            params=params,
        )
        for column in columns or [None]
    ]


def _column_metrics(report: ReportData) -> dict[str, ColumnMetrics]:
    """Only what was measured over the whole column."""
    found: dict[str, dict[str, Any]] = {}
    for result in report.results:
        if len(result.columns) != 1 or result.where or result.group_by or not isinstance(result.value, int | float):
            continue
        metrics = found.setdefault(result.columns[0], {})
        if result.rule == "not_null":
            metrics |= {"nullCount": result.failed, "count": result.evaluated}
        elif result.rule in METRICS:
            metrics[METRICS[result.rule]] = result.value
    return {column: ColumnMetrics(**metrics) for column, metrics in found.items() if metrics}


def _versioned(version: str | None) -> dict[str, DatasetFacet]:
    return {"version": DatasetVersionDatasetFacet(version, producer=PRODUCER)} if version else {}


def _owned(report: ReportData) -> dict[str, DatasetFacet]:
    """The suite's owner comes first. With none there is no facet, since an empty one would erase a catalogue's."""
    names = dict.fromkeys([report.owner, *(result.owner for result in report.results)])
    owners = [Owner(name) for name in names if name]
    return {"ownership": OwnershipDatasetFacet(owners=owners, producer=PRODUCER)} if owners else {}


def inputs(report: ReportData, namespace: str | None = None) -> list[InputDataset]:
    """The checked dataset with its assertions, metrics and schema, and then the refs."""
    fields = [SchemaDatasetFacetFields(name=name, type=type) for name, type in report.column_types.items()]
    assertions = [assertion for result in report.results for assertion in _assertions(result)]
    checked = InputDataset(
        *identity(report.dataset, namespace),
        facets={
            "schema": SchemaDatasetFacet(fields=fields, producer=PRODUCER),
            **_versioned(report.version),
            **_owned(report),
        },
        inputFacets={
            "dataQualityAssertions": DataQualityAssertionsDatasetFacet(assertions=assertions, producer=PRODUCER),
            "dataQualityMetrics": DataQualityMetricsInputDatasetFacet(
                columnMetrics=_column_metrics(report), rowCount=report.row_count, producer=PRODUCER
            ),
        },
    )
    refs = {ref: report.ref_versions.get(name) for name, ref in report.refs.items() if ref != report.dataset}
    return [checked, *(InputDataset(*identity(ref, namespace), facets=_versioned(refs[ref])) for ref in refs)]


def _output(target: str, written: Written | None, namespace: str | None) -> OutputDataset:
    if written is None:
        return OutputDataset(*identity(target, namespace))
    statistics = OutputStatisticsOutputDatasetFacet(rowCount=written.added + written.updated, producer=PRODUCER)
    # OpenLineage has no place for what became of the rows, but lets any facet have more properties.
    counts: Any = statistics.with_additional_properties(**written.model_dump(exclude={"version"}))
    facets = _versioned(written.version)
    return OutputDataset(*identity(target, namespace), facets=facets, outputFacets={"outputStatistics": counts})


def outputs(report: ReportData, namespace: str | None = None) -> list[OutputDataset]:
    return [_output(target, report.written.get(kind), namespace) for kind, target in report.outputs.items()]
