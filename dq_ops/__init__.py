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
    from dq_ops.profiling.profile import profile as profile
    from dq_ops.profiling.suggest import suggest as suggest
    from dq_ops.scanning.scan import scan as scan
    from dq_ops.suite.model import Suite as Suite

_HOMES = {
    "api": ("check", "split", "publish", "foreach_batch", "measure", "snapshot", "flatten", "store_state"),
    "engine.summaries": ("Histogram",),
    "history.history": ("History",),
    "incremental.store": ("States",),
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
    "profiling.model": ("Profile",),
    "profiling.profile": ("profile",),
    "profiling.suggest": ("suggest",),
    "publishing.targets": ("SparkTable",),
    "reporters.alerts": ("EmailReporter", "WebhookReporter"),
    "reporters.base": ("Reporter", "ConsoleReporter", "LogReporter"),
    "rules.base": ("Rule", "register"),
    "rules.data_classes": ("register_data_class",),
    "rules.metric": ("Metric", "MetricRule"),
    "rules.row": ("RowRule",),
    "rules.series": ("Series",),
    "rules.strategies": ("Strategy", "register_strategy"),
    "scanning.model": ("Scan",),
    "scanning.scan": ("scan",),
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
