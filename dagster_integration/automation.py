"""A blocking check stops only its own run. These conditions hold the block across runs."""

from typing import Any

from dagster import AutomationCondition


def no_dep_blocked() -> AutomationCondition[Any]:
    """A condition that holds while every blocking check has passed on every upstream partition, or is about to run.

    Dagster's own `all_deps_blocking_checks_passed` is content with one good partition among several.
    """
    cleared = AutomationCondition.check_passed() | AutomationCondition.will_be_requested()
    blocked = AutomationCondition.any_checks_match(~cleared, blocking_only=True)
    return (~AutomationCondition.any_deps_match(blocked)).with_label("no_dep_blocked")


def eager_unless_blocked() -> AutomationCondition[Any]:
    """Like `AutomationCondition.eager()`, but it waits while anything upstream is blocked or not yet checked."""
    return AutomationCondition.eager() & no_dep_blocked()
