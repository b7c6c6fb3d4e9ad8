"""The history store as a resource."""

import dagster as dg
from pydantic import Field


class DataQualityHistory(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Name it in a gate's `history_resource`."""

    url: str = Field(repr=False, description="An SQLite file or a PostgreSQL URL. Use dg.EnvVar for a password.")
