"""From what an asset's function gave to what Dagster stores."""

import inspect
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

import dagster as dg

from dagster_integration.checks import summary
from dagster_integration.gate import final

if TYPE_CHECKING:
    from dagster_integration.judging import Judging

NO_VALUE: Any = dg.MaterializeResult().value
Made = dict[dg.AssetKey, dg.MaterializeResult[Any]]
"""By the key as defined."""


def judge_and_store(judging: "Judging", returned: Any) -> Iterator[Any]:
    made, events = _collected(judging, returned)
    _match_with_gates(judging, made)
    values = {key: None if result.value is NO_VALUE else result.value for key, result in made.items()}
    yield from judging.judge(values)
    if judging.blocked:
        yield from judging.evaluations()
        raise judging.failure()

    # All are made ready first, so that an error in one stores none.
    results = [_result(judging, key, made[key]) for key in _upstream_first(judging, made)]
    yield from events
    yield from results
    # After the materializations, or Dagster would tie the checks to the ones before them.
    yield from judging.evaluations()
    judging.announce_passes()


def _collected(judging: "Judging", returned: Any) -> tuple[Made, list[Any]]:
    """The selected assets, and any other events. A generator is run to its end, and nothing of it is stored yet."""
    outputs = judging.definition.outputs
    selected = [key for key in outputs if judging.keys[key] in judging.step.selected_asset_keys]
    made: Made = {}
    events = []
    for position, item in _items(returned, list(outputs), selected):
        if isinstance(item, dg.AssetCheckResult) or (isinstance(item, dg.MaterializeResult) and item.check_results):
            raise final("the suite gives the check results of a gated asset; add others with @asset_check")
        if position is None and not _is_wrapped(item):
            if isinstance(item, dg.AssetMaterialization) and item.asset_key in judging.step.selected_asset_keys:
                raise final("an AssetMaterialization would go around the gate; yield a MaterializeResult")
            events.append(item)
            continue
        key = _key_of(judging, item, position)
        if key in made:
            raise final(f"the function gave {key.to_user_string()} twice")
        if key in selected:
            made[key] = _as_result(item)
    return made, events


def _is_wrapped(item: Any) -> bool:
    return isinstance(item, dg.Output | dg.MaterializeResult)


def _items(returned: Any, keys: list[dg.AssetKey], selected: list[dg.AssetKey]) -> list[tuple[dg.AssetKey | None, Any]]:
    """Each with the asset that its position stands for, if any."""
    if inspect.isgenerator(returned):
        return [(None, item) for item in returned]
    if len(keys) == 1:
        return [(keys[0], returned)]
    if returned is None:
        return [(key, dg.MaterializeResult()) for key in selected]
    if _is_wrapped(returned):
        return [(None, returned)]
    if isinstance(returned, tuple | list):
        if len(returned) == len(keys):
            return list(zip(keys, returned, strict=True))
        if all(map(_is_wrapped, returned)):
            return [(None, item) for item in returned]
    raise final(f"the function must return a tuple of {len(keys)} values, in the order of its assets, or yield each")


def _key_of(judging: "Judging", item: Any, position: dg.AssetKey | None) -> dg.AssetKey:
    """The asset that an item names, or else that of its position."""
    outputs = judging.definition.outputs
    if isinstance(item, dg.MaterializeResult) and item.asset_key is not None:
        found = [key for key in outputs if judging.keys[key] == item.asset_key]
        found = found or [key for key in outputs if key == item.asset_key]
    elif isinstance(item, dg.Output) and (item.output_name != "result" or "result" in outputs.values()):
        found = [key for key, name in outputs.items() if name == item.output_name]
    else:
        found = list(outputs) if position is None else [position]
    if len(found) != 1:
        names = ", ".join(judging.keys[key].to_user_string() for key in outputs)
        raise final(f"the function gave a result whose `asset_key` or `output_name` is none of its assets: {names}")
    return found[0]


def _as_result(item: Any) -> dg.MaterializeResult[Any]:
    if not _is_wrapped(item):
        return dg.MaterializeResult(value=item)
    return dg.MaterializeResult(
        value=item.value, metadata=item.metadata, data_version=item.data_version, tags=item.tags
    )


def _match_with_gates(judging: "Judging", made: Made) -> None:
    """Dagster would report an asset that is left out as made, and would go on past a check that gave no result."""
    step = judging.step
    for check in step.selected_asset_check_keys:
        if check.asset_key not in step.selected_asset_keys:
            name = check.asset_key.to_user_string()
            raise final(f"the checks of {name} run before it is written, so select that asset with them")

    gates = {gate.asset.key: gate for gate in judging.parts}
    for key, name in judging.definition.outputs.items():
        gate = gates.get(key)
        if key not in made and judging.keys[key] in step.selected_asset_keys:
            if step.op_def.output_def_named(name).is_required:
                raise final(f"the function gave nothing for {judging.keys[key].to_user_string()}")
            if gate is not None:
                judging.skip(gate)
        elif gate is not None and gate.data is not None:
            if made[key].value is not None and made[key].value is not NO_VALUE:
                raise final("the function returned a value, which would be stored unchecked; leave out `data`")
            made[key] = made[key]._replace(value=NO_VALUE)


def _upstream_first(judging: "Judging", made: Made) -> list[dg.AssetKey]:
    """Dagster refuses another order, but only once it has stored some."""
    defined = {judging.keys[key]: key for key in made}
    needs = {}
    for key in made:
        deps = judging.step.assets_def.get_asset_spec(judging.keys[key]).deps
        needs[key] = [defined[dep.asset_key] for dep in deps if defined.get(dep.asset_key, key) != key]
    return list(TopologicalSorter(needs).static_order())


def _result(judging: "Judging", key: dg.AssetKey, made: dg.MaterializeResult[Any]) -> dg.MaterializeResult[Any]:
    metadata = dict(made.metadata or {})
    parts = [part for part in judging.all_parts if part.gate.asset.key == key]
    for part in parts:
        found = summary(part.report, part.link)
        if len(parts) > 1 and part.partition is not None:
            judging.context.add_asset_metadata(found, asset_key=part.key, partition_key=part.partition.key)
        else:
            metadata |= found
    return dg.MaterializeResult(
        asset_key=judging.keys[key],
        metadata=metadata,
        data_version=made.data_version,
        tags=made.tags,
        value=NO_VALUE if made.value is NO_VALUE else judging.to_store(key),
    )
