"""Who runs a check, for lineage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    name: str
    namespace: str | None = None
    """By default OPENLINEAGE_NAMESPACE, or else `default`."""
    run_id: str | None = None
    """A UUID. By default a new one."""
    parent: "Job | None" = None
    """By default the one in OPENLINEAGE_PARENT_ID."""
