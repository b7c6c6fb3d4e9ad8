"""One history for names that change with the calendar, as `2025/December/` does to `2026/January/`.

A word may only look like a date, as in `/home/jan/`. So a name is kept until another turns up that differs from it
in such words alone, and for good if the two are loaded side by side.
"""

from collections import Counter

import sqlalchemy as sa

from dq_ops.history.baseline import WAS_ACCEPTED
from dq_ops.history.schema import runs
from dq_ops.model.past import calendar_names, sort_key, time_of


def joined_name(connection: sa.Connection, suite: str, name: str, partition: str) -> str:
    """The name that this one shares with its relatives, whose entries are moved there; or else itself."""
    wider = [each for each in calendar_names(name, partition) if each != name]
    if not wider:
        return name
    known = connection.scalars(sa.select(runs.c.dataset).where(runs.c.suite == suite).distinct()).all()
    for joined in wider:
        if joined in known:
            return joined
    for joined in wider:
        relatives = [each for each in known if each != name and joined in calendar_names(each, partition)]
        if relatives and _join(connection, suite, [name, *relatives], partition, joined):
            return joined
    return name


def _join(connection: sa.Connection, suite: str, names: list[str], partition: str, joined: str) -> bool:
    """Unless half of the partitions were loaded under several of the names, the first of which is this run's."""
    query = sa.select(runs.c.id, runs.c.dataset, runs.c.partition)
    query = query.where(runs.c.suite == suite, runs.c.dataset.in_(names))
    entries = connection.execute(query.order_by(sa.case((WAS_ACCEPTED, 1), else_=0), runs.c.checked_at)).all()
    loads = {(entry.dataset, entry.partition) for entry in entries} | {(names[0], partition)}
    counts = Counter(loaded for _, loaded in loads)
    side_by_side = sum(count > 1 for count in counts.values())
    if 2 * side_by_side >= len(counts):
        return False
    last_accepted = {entry.partition: entry.id for entry in entries}
    move = runs.update().where(runs.c.id == sa.bindparam("entry")).values(dataset=joined)
    connection.execute(move, [{"entry": id} for id in last_accepted.values()])
    return True


def order_as_times(connection: sa.Connection, suite: str) -> None:
    """Stores may hold partitions such as 31.12.2025 in the order of their text."""
    untimed = sa.select(runs.c.id, runs.c.partition).where(runs.c.suite == suite, runs.c.partition_at.is_(None))
    for id, partition in connection.execute(untimed).all():
        if moment := time_of(partition):
            entry = runs.update().where(runs.c.id == id)
            connection.execute(entry.values(partition_at=moment, sort_key=sort_key(partition)))
