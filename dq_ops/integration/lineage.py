"""A report as OpenLineage datasets, for a caller that sends the events itself."""

from dq_ops.lineage.datasets import inputs, outputs

__all__ = ["inputs", "outputs"]
