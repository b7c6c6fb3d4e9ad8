"""A table in Spark's catalogue, as users name it. This module does not load Spark."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SparkTable:
    """A table in Spark's catalogue, as a target."""

    table: str
