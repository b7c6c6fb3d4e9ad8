"""dq-ops for Dagster: a suite as asset checks, before the write or after it."""

from dagster_integration.after_write import build_asset_checks
from dagster_integration.automation import eager_unless_blocked, no_dep_blocked
from dagster_integration.before_write import checked_asset, checked_multi_asset
from dagster_integration.component import DataQualityComponent
from dagster_integration.history import DataQualityHistory

__all__ = [
    "DataQualityComponent",
    "DataQualityHistory",
    "build_asset_checks",
    "checked_asset",
    "checked_multi_asset",
    "eager_unless_blocked",
    "no_dep_blocked",
]
