"""The partitions of a run, and its context as each of them sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from dq_ops import SuiteError

Columns = str | Mapping[str, str]
"""A `partition_column`: one name, or one for each dimension."""


@dataclass(frozen=True)
class Dimension:
    name: str
    definition: dg.PartitionsDefinition[Any]
    key: str

    @property
    def window(self) -> dg.TimeWindow | None:
        if isinstance(self.definition, dg.TimeWindowPartitionsDefinition):
            return self.definition.time_window_for_partition_key(self.key)
        return None


@dataclass(frozen=True)
class Partition:
    key: str
    dimensions: tuple[Dimension, ...]
    """A partition that is no multi-partition has one, with no name."""

    @property
    def window(self) -> dg.TimeWindow | None:
        """If just one dimension is a time."""
        windows = [dimension.window for dimension in self.dimensions if dimension.window]
        return windows[0] if len(windows) == 1 else None

    def columns(self, given: Columns) -> list[tuple[str, Dimension]]:
        """The column of each dimension."""
        if len(self.dimensions) == 1:
            if not isinstance(given, str):
                raise SuiteError("the partitions have one dimension, so `partition_column` is the name of one column")
            return [(given, self.dimensions[0])]
        names = [dimension.name for dimension in self.dimensions]
        if isinstance(given, str) or set(given) != set(names):
            example = dict.fromkeys(names, "...")
            raise SuiteError(f"`partition_column` needs a column for each dimension, as in {example}")
        return [(given[dimension.name], dimension) for dimension in self.dimensions]


def partitions_of(step: dg.OpExecutionContext, definition: dg.PartitionsDefinition[Any]) -> list[Partition]:
    """The run's one partition, or those of its range."""
    keys = [step.partition_key] if step.has_partition_key else step.partition_keys
    return [Partition(str(key), _dimensions(definition, key)) for key in keys]


def _dimensions(definition: dg.PartitionsDefinition[Any], key: str) -> tuple[Dimension, ...]:
    if not isinstance(definition, dg.MultiPartitionsDefinition):
        return (Dimension("", definition, key),)
    keys = definition.get_partition_key_from_str(key).keys_by_dimension
    return tuple(Dimension(each.name, each.partitions_def, keys[each.name]) for each in definition.partitions_defs)


class NarrowedContext:
    """The step's context, as it would be in a step of just one asset or one partition."""

    def __init__(self, context: Any, **own: Any) -> None:
        vars(self).update(own)
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def at_partition(context: Any, partition: Partition) -> NarrowedContext:
    key = partition.key
    own: dict[str, Any] = {}
    if len(partition.dimensions) > 1:
        key = dg.MultiPartitionKey({dimension.name: dimension.key for dimension in partition.dimensions})
        own["multi_partition_key"] = key
    if partition.window:
        own["partition_time_window"] = partition.window
    return NarrowedContext(
        context,
        has_partition_key=True,
        partition_key=key,
        partition_keys=[key],
        partition_key_range=dg.PartitionKeyRange(key, key),
        **own,
    )
