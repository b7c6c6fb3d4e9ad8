"""Who has been told of which failure, until the partition recovers."""

from datetime import UTC, datetime

import sqlalchemy as sa

from dq_ops.history.connection import Store
from dq_ops.history.schema import alerts


class AlertLog:
    """Of one gate and one partition. Recipients and failures are digests, since an address is a secret."""

    def __init__(self, store: Store, gate: str, partition: str) -> None:
        self.store = store
        self.key = {"gate": gate, "partition": partition}
        self.own = sa.and_(alerts.c.gate == gate, alerts.c.partition == partition)

    def told(self) -> dict[str, str]:
        """The failure that each recipient last heard of."""
        self.store.prepare(create=True)
        with self.store.transaction() as connection:
            rows = connection.execute(sa.select(alerts.c.recipient, alerts.c.failure).where(self.own))
            return {row.recipient: row.failure for row in rows}

    def note(self, recipient: str, failure: str) -> None:
        news = {"failure": failure, "sent_at": datetime.now(UTC)}
        insert = self.store.insert(alerts).values(recipient=recipient, **self.key, **news)
        with self.store.transaction(write=True) as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=[*self.key, "recipient"], set_=news))

    def forget(self, recipient: str) -> None:
        with self.store.transaction(write=True) as connection:
            connection.execute(alerts.delete().where(self.own, alerts.c.recipient == recipient))
