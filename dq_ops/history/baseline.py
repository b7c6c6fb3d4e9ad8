"""What later partitions go by: the memories of each partition's last accepted run.

An entry shows the latest run. If that was blocked or raised, the rows of the accepted run are still the published
ones, so the entry keeps that run's memories, with a mark that tells them from a blocked run's own.
"""

from typing import Any

import sqlalchemy as sa

from dq_ops.history.schema import memories, runs

Baseline = dict[str, dict[str, Any]]
"""Rows of `memories`, by their keys."""

MARK = "of an accepted run"

_marks = memories.alias("marks")
WAS_ACCEPTED = ~runs.c.blocked | sa.exists().where(_marks.c.run == runs.c.id, _marks.c.key == MARK).correlate(runs)


def baseline_of(connection: sa.Connection, suite: str, dataset: str, partition: str) -> Baseline:
    query = sa.select(memories.c.key, memories.c.value, memories.c.waived).where(
        runs.c.suite == suite,
        runs.c.dataset == dataset,
        runs.c.partition == partition,
        WAS_ACCEPTED,
        memories.c.run == runs.c.id,
    )
    return {row.key: dict(row._mapping) for row in connection.execute(query)}


def marked(baseline: Baseline) -> Baseline:
    return {**baseline, MARK: {"key": MARK, "value": "true", "waived": False}}
