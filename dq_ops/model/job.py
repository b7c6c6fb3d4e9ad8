"""Who runs a check, for lineage."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Job:
    name: str
    namespace: str | None = None
    """By default OPENLINEAGE_NAMESPACE, or else `default`."""
    run_id: str | None = None
    """A UUID, or text from which one is derived. By default a new one."""
    parent: "Job | None" = None
    """By default the one in OPENLINEAGE_PARENT_ID. It needs a `run_id`."""
    refs: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The dataset of each ref that has no address of its own, such as a frame."""
