"""Small assets, and a Dagster instance that keeps what they store."""

import dagster as dg
import pandas as pd

GOOD = pd.DataFrame({"id": [1, 2, 3, 4], "amount": [10, 20, 30, 40]})
BAD = pd.DataFrame({"id": [1, 2, 3, 4], "amount": [10, -20, 30, 40]})
POSITIVE = {"rule": "in_range", "column": "amount", "min": 0, "name": "positive"}
UNIQUE = {"rule": "unique", "column": "id"}
SUITE = {"name": "orders", "rules": [POSITIVE, UNIQUE]}
DAYS = dg.DailyPartitionsDefinition(start_date="2024-03-01", end_date="2024-03-03", timezone="Europe/Oslo")
FIRST, SECOND = "2024-03-01", "2024-03-02"


class Store(dg.IOManager):
    """Like a database's IO manager, it notes the type that each load asks for."""

    def __init__(self):
        self.values, self.loads = {}, []

    def handle_output(self, context, obj):
        self.values[self._place(context)] = obj

    def load_input(self, context):
        self.loads.append((self._place(context), context.dagster_type.typing_type))
        return self.values[self._place(context)]

    def _place(self, context):
        name = context.asset_key.to_user_string()
        if not context.has_asset_partitions:
            return name
        first, last = context.asset_partition_keys[0], context.asset_partition_keys[-1]
        return f"{name}@{first}" if first == last else f"{name}@{first}...{last}"


class Deployment:
    def __init__(self, instance):
        self.instance, self.store = instance, Store()
        self.stored = self.store.values

    def run(self, *assets, resources=None, **options):
        resources = {"io_manager": self.store, **(resources or {})}
        return dg.materialize(assets, instance=self.instance, resources=resources, raise_on_error=False, **options)

    def everything_recorded(self, run):
        return "".join(dg.serialize_value(entry) for entry in self.instance.all_logs(run.run_id))


def source(value, name="orders", **keywords):
    """An asset with a fixed value, or one for each partition."""

    @dg.asset(name=name, **keywords)
    def compute(context):
        return value[context.partition_key] if isinstance(value, dict) else value

    return compute


@dg.asset
def report(orders):
    return len(orders)


def checks(run):
    return {evaluation.check_name: evaluation for evaluation in run.get_asset_check_evaluations()}


def over(first, last):
    """The tags of one run over a range of partitions."""
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def by_partition(run, check):
    return {each.partition: each.passed for each in run.get_asset_check_evaluations() if each.check_name == check}


def verdicts(run):
    return {name: evaluation.passed for name, evaluation in checks(run).items()}


def metadata(event):
    return {key: entry.value for key, entry in event.metadata.items()}


def failure(run):
    (event,) = run.get_step_failure_events()
    return event.step_failure_data.error.to_string()
