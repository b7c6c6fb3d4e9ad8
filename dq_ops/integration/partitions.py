"""For a gate whose data holds several partitions, or is read by several runs."""

from dq_ops.run.partitions import Held, Member, Partition, Portion, divide_frame, is_frame, joined, select_stored

__all__ = ["Held", "Member", "Partition", "Portion", "divide_frame", "is_frame", "joined", "select_stored"]
