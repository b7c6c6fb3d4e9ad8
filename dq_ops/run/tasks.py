"""Asking the engine from outside a rule. A task is run again until the planner has fetched all that it needs."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from dq_ops.model.errors import RuleError
from dq_ops.run.workspace import Workspace

Key = TypeVar("Key")
Answer = TypeVar("Answer")


def run_tasks(workspace: Workspace, tasks: Mapping[Key, Callable[[], Any]]) -> dict[Key, Any]:
    """What each task returns, or the RuleError that it raises. They share their passes."""
    done: dict[Key, Any] = {}
    workspace.planner.run(tasks, done)
    return done


def ask(workspace: Workspace, task: Callable[[], Answer]) -> Answer:
    answer: Answer | RuleError = run_tasks(workspace, {None: task})[None]
    if isinstance(answer, RuleError):
        raise answer
    return answer
