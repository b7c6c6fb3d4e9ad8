"""Which step of an orchestrator made a run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    pipeline: str
    """An Airflow DAG, or a Dagster asset."""
    step: str
    map_index: int = -1
    """Of a mapped Airflow task."""
    is_partitioned: bool = True
    """False if the run's partition is only the time at which it started, so that no later run has the same."""
