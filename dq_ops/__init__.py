"""dq-ops: the gate that keeps bad data from being published.

Names are imported on first use, so that parsing a DAG file loads no engine.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dq_ops.api import check as check
    from dq_ops.api import flatten as flatten
    from dq_ops.api import measure as measure
    from dq_ops.api import publish as publish
    from dq_ops.api import split as split
    from dq_ops.model.report import Report as Report
    from dq_ops.suite.model import Suite as Suite

_HOMES = {
    "api": ("check", "split", "publish", "foreach_batch", "measure", "snapshot", "flatten", "store_state"),
    "reporters.base": ("Reporter", "ConsoleReporter", "LogReporter"),
    "reporters.alerts": ("EmailReporter", "WebhookReporter"),
    "profiling.profile": ("profile",),
    "profiling.suggest": ("suggest",),
    "profiling.model": ("Profile",),
    "scanning.scan": ("scan",),
    "scanning.model": ("Scan",),
    "rules.data_classes": ("register_data_class",),
    "incremental.store": ("States",),
    "history.history": ("History",),
    "rules.strategies": ("Strategy", "register_strategy"),
    "rules.series": ("Series",),
    "publishing.targets": ("SparkTable",),
    "engine.measure": ("Histogram",),
    "model.errors": (
        "DqError",
        "SuiteError",
        "DataError",
        "DataNotFoundError",
        "OutageError",
        "RuleError",
        "BlockedError",
    ),
    "model.job": ("Job",),
    "model.report": ("Report", "Result"),
    "model.waiver": ("Waiver",),
    "rules.base": ("Rule", "register"),
    "rules.metric": ("Metric", "MetricRule"),
    "rules.row": ("RowRule",),
    "sources.sql_table": ("SqlTable",),
    "sql.column": ("Column",),
    "sql.expr": ("Expr",),
    "sql.table": ("Table",),
    "suite.model": ("Suite",),
}


def _rules() -> dict[str, Any]:
    rules = importlib.import_module("dq_ops.rules.base").RULES
    return {cls.__name__: cls for name, cls in rules.items() if "." not in name}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"dq_ops.{home}"), name)
    if name[0].isupper() and name in (rules := _rules()):
        return rules[name]
    raise AttributeError(f"module 'dq_ops' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*(name for names in _HOMES.values() for name in names), *_rules()])
