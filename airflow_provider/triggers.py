"""The deferred sensor's wait. It only lists files: every verdict is a worker's, so that the modes cannot disagree."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from airflow_provider.arrival import Arrival


class ArrivalTrigger(BaseTrigger):
    """Fires when the data is worth a check, or at the deadline, but never before one interval has passed."""

    def __init__(self, arrival: dict[str, Any], interval: float, deadline: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.arrival, self.interval, self.deadline = Arrival(**arrival), interval, deadline

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"arrival": asdict(self.arrival), "interval": self.interval, "deadline": self.deadline}
        return f"{__name__}.{type(self).__name__}", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            async with asyncio.timeout(self.deadline - time.time()):
                await self._wait()
        except TimeoutError:
            self.log.info("Time is up; a worker takes the last look")
        except Exception as error:
            self.log.warning("Could not look for the data (%s); a worker will try", type(error).__name__)
        yield TriggerEvent({"arrival": asdict(self.arrival), "deadline": self.deadline})  # type: ignore[no-untyped-call]

    async def _wait(self) -> None:
        # In a thread of its own, so that slow storage holds up neither the event loop nor another trigger.
        look = sync_to_async(self.arrival.obstacle, thread_sensitive=False)
        await asyncio.sleep(self.interval)
        while obstacle := await look():
            self.log.info("Waiting: %s", obstacle)
            await asyncio.sleep(self.interval)
