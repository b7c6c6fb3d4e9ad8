"""Whether a block holds in the runs that automation would launch later."""

import json
from datetime import UTC, datetime

import dagster as dg
import pytest
from support.dagster_runs import BAD, DAYS, FIRST, GOOD, POSITIVE, SECOND, SUITE, source

from dagster_integration import build_asset_checks, checked_asset, eager_unless_blocked


class Daemon:
    def __init__(self, deployment, upstream, condition=None, **keywords):
        @dg.asset(deps=["orders"], automation_condition=condition or eager_unless_blocked(), **keywords)
        def summary(): ...

        self.defs, self.instance, self.cursor = [*upstream, summary], deployment.instance, None
        self.requests()

    def requests(self):
        at = datetime(2024, 3, 3, 12, tzinfo=UTC)
        tick = dg.evaluate_automation_conditions(self.defs, self.instance, cursor=self.cursor, evaluation_time=at)
        self.cursor = tick.cursor
        return tick.get_num_requested(dg.AssetKey("summary"))


def gated(value, suite=SUITE, **keywords):
    return [orders := source(value, **keywords), build_asset_checks(orders, suite)]


@pytest.mark.parametrize(("partitions", "key"), [(None, None), (DAYS, SECOND)], ids=["whole", "daily"])
def test_downstream_waits_until_the_checks_pass_or_are_waived(deployment, partitions, key):
    upstream = gated(BAD, partitions_def=partitions)
    ours = Daemon(deployment, upstream, partitions_def=partitions)
    plain = Daemon(deployment, upstream, dg.AutomationCondition.eager(), partitions_def=partitions)
    deployment.run(*upstream, partition_key=key)
    assert (ours.requests(), plain.requests()) == (0, 1)
    tags = {"dq_ops/waivers": json.dumps({"rule": "positive", "reason": "a refund", "by": "ada"})}
    tags |= {"dagster/partition": key} if key else {}  # Dagster refuses `partition_key` for checks alone
    deployment.run(*upstream, tags=tags, selection=dg.AssetSelection.all_asset_checks())
    assert ours.requests() == 1


@pytest.mark.parametrize(("partitions", "key"), [(None, None), (DAYS, SECOND)], ids=["whole", "daily"])
def test_an_earlier_pass_does_not_vouch_for_a_value_that_was_not_checked(deployment, partitions, key):
    upstream = gated(GOOD, partitions_def=partitions)
    deployment.run(*upstream, partition_key=key)
    daemon = Daemon(deployment, upstream, partitions_def=partitions)
    deployment.run(source(BAD, partitions_def=partitions), partition_key=key)
    assert daemon.requests() == 0


def test_one_blocked_partition_holds_an_asset_that_reads_them_all(deployment):
    upstream = gated({FIRST: BAD, SECOND: GOOD}, partitions_def=DAYS)
    built_in = dg.AutomationCondition.eager() & dg.AutomationCondition.all_deps_blocking_checks_passed()
    ours, theirs = Daemon(deployment, upstream), Daemon(deployment, upstream, built_in)
    for day in (FIRST, SECOND):
        deployment.run(*upstream, partition_key=day)
    assert (ours.requests(), theirs.requests()) == (0, 1)
    deployment.run(*gated(GOOD, partitions_def=DAYS), partition_key=FIRST)
    assert ours.requests() == 1


@pytest.mark.parametrize(("partitions", "key"), [(None, None), (DAYS, SECOND)], ids=["whole", "daily"])
def test_a_checked_asset_with_a_warning_lets_downstream_run(deployment, partitions, key):
    @checked_asset([POSITIVE | {"severity": "warn"}], partitions_def=partitions)
    def orders():
        return BAD

    daemon = Daemon(deployment, [orders], partitions_def=partitions)
    deployment.run(orders, partition_key=key)
    assert daemon.requests() == 1
