"""Which rows belong to each part of a step."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from dagster_integration.gate import for_run
from dagster_integration.partitions import Columns
from dagster_integration.parts import Part
from dq_ops import Suite, SuiteError
from dq_ops.integration.partitions import Member, Partition, Portion, divide_frame, is_frame, select_stored


class StrayRowsError(SuiteError):
    """Some rows are of none of the run's partitions, so no part would check them."""


def _members(parts: Sequence[Part], columns: Columns) -> list[Partition]:
    partitions: list[Partition] = []
    for part in parts:
        if part.partition is None:
            raise SuiteError(f"{part.name} has no partitions, so `partition_column` needs a `partition` and `good_to`")
        named = part.partition.columns(columns)
        partitions.append([Member(column, dimension.key, dimension.window) for column, dimension in named])
    return partitions


def _declared_columns(part: Part, key: dg.AssetKey) -> Columns | None:
    """Those by which Dagster's database IO managers store an asset."""
    declared = part.context.op_execution_context.job_def.asset_layer.get(key).metadata.get("partition_expr")
    columns: Columns | None = getattr(declared, "value", declared)
    return columns


def by_partition(value: Any, parts: Sequence[Part], name: str) -> list[Any] | None:
    """A range may come as a dict with a value for each key, as Dagster's IO managers for files load it."""
    if not isinstance(value, Mapping) or parts[0].partition is None:
        return None
    keys = [part.partition.key for part in parts if part.partition]
    if missing := [key for key in keys if key not in value]:
        raise SuiteError(f"the value of {name} is a dict with no entry for the partition {missing[0]}")
    if len(value) > len(keys):
        raise StrayRowsError(f"the value of {name} is a dict with keys that are not partitions of this run")
    return [value[key] for key in keys]


def needs_dividing(parts: Sequence[Part]) -> bool:
    """A single load with a `partition_column` finds the rows of other partitions by itself."""
    if len(parts) > 1:
        return True
    columns = for_run(parts[0].gate.partition_column, parts[0].context)
    return columns is not None and not loads_by_column(parts[0])


def loads_by_column(part: Part) -> bool:
    """Whether `partition_column` also says which of the target's rows the part replaces."""
    columns = for_run(part.gate.partition_column, part.context)
    return isinstance(columns, str) and part.options.get("good_to") is not None


def portions(data: Any, parts: Sequence[Part], is_stored_asset: bool) -> list[Portion]:
    """For each of these parts of one asset. `is_stored_asset` says that the data is where all its partitions are."""
    first = parts[0]
    suite = first.gate.suite
    columns = for_run(first.gate.partition_column, first.context)
    if columns is None:
        if not is_frame(data) and _is_selected_by_params(parts):
            return [Portion(data, suite)] * len(parts)
        columns = _declared_columns(first, first.key)
    if columns is None:
        raise SuiteError(
            f"{first.key.to_user_string()} is checked one partition at a time; "
            "give its gate the `partition_column` that holds each row's partition, or launch a run for each"
        )

    if is_frame(data):
        frames, strays = divide_frame(data, suite, _members(parts, columns), first.options)
        found = [Portion(frame, suite) for frame in frames]
    else:
        holds_others = _holds_others(first, is_stored_asset)
        found, strays = select_stored(data, suite, _members(parts, columns), first.options, holds_others)
    if strays:
        raise StrayRowsError(_describe_strays(strays, parts, columns, is_frame(data)))
    return found


def _is_selected_by_params(parts: Sequence[Part]) -> bool:
    params = {repr(part.options.get("params")) for part in parts}
    return parts[0].gate.suite.where is not None and len(params) == len(parts)


def _holds_others(part: Part, is_stored_asset: bool) -> bool:
    """Whether a file or a table is meant to have rows of other partitions. A load would lose them."""
    gate, suite = part.gate, part.gate.suite
    if not (gate.has_target or gate.good_rows_only):
        return is_stored_asset or suite.where is not None or suite.unselected is not None
    if suite.unselected == "keep" or (suite.where is not None and suite.unselected is None):
        raise SuiteError(
            "each partition of a file or a table loads only the rows that were checked; "
            "give the suite `unselected: drop`, or launch a run for each partition"
        )
    return suite.unselected == "drop"


def _describe_strays(count: int, parts: Sequence[Part], columns: Columns, in_frame: bool) -> str:
    keys = [part.partition.key for part in parts if part.partition]
    span = f"the partition {keys[0]}" if len(keys) == 1 else f"the partitions {keys[0]} to {keys[-1]}"
    names = columns if isinstance(columns, str) else " and ".join(columns.values())
    rows = "1 row" if count == 1 else f"{count:,} rows"
    advice = "leave them out, or correct them"
    if not in_frame:
        advice += ". If the data is meant to hold other partitions too, give the suite `unselected: drop`"
    return f"{parts[0].key.to_user_string()} has {rows} outside {span}, going by {names}; {advice}"


def ref_portions(value: Any, key: dg.AssetKey, parts: Sequence[Part], loaded_keys: Sequence[str]) -> list[Any]:
    """Of a partitioned ref in a range: what each part would have been given in a run of its own."""
    first, name = parts[0], key.to_user_string()
    if list(map(str, loaded_keys)) != [part.partition.key for part in parts if part.partition]:
        raise SuiteError(
            f"the ref {name} has other partitions than {first.key.to_user_string()}; launch a run for each"
        )
    if (entries := by_partition(value, parts, name)) is not None:
        return entries
    if not is_frame(value):  # a run of one partition would get the same address
        return [value] * len(parts)
    columns = _declared_columns(first, key) or for_run(first.gate.partition_column, first.context)
    columns = columns or _declared_columns(first, first.key)
    if columns is None:
        raise SuiteError(f"the ref {name} holds several partitions; name their column in its metadata `partition_expr`")
    reading = Suite(rules=first.gate.suite.rules, timezone=first.gate.suite.timezone)
    try:
        frames, _ = divide_frame(value, reading, _members(parts, columns), {})
    except SuiteError as error:
        raise SuiteError(f"the ref {name}: {error}; name its own column in its metadata `partition_expr`") from None
    return frames
