"""How long the overview of a large history takes: python benchmarks/overview.py HISTORY [DATASETS [DAYS]].

HISTORY is a new SQLite file, or an empty PostgreSQL database.
"""

import sys
import time
from datetime import UTC, datetime, timedelta

import pandas as pd

import dq_ops as dq
from dq_ops.history.schema import runs
from dq_ops.model.past import sort_key

RULES = [dq.NotNull(name=f"rule_{n}", column="x" if n else "y") for n in range(20)]


def fill(history: dq.History, datasets: int, days: int) -> None:
    """A load each day, with 21 results. One in 500 is blocked, and one dataset in 50 stopped last week."""
    suite = dq.Suite(name="orders", owner="sales", rules=RULES)
    good, bad = (dq.check(pd.DataFrame({"x": [1], "y": [y]}), suite) for y in (1, None))
    texts = {report.blocked: report.model_dump_json() for report in (good, bad)}
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    for age in reversed(range(days)):
        day = today - timedelta(days=age)
        partition = day.date().isoformat()
        shared = {"suite": "orders", "partition": partition, "sort_key": sort_key(partition), "run_id": partition}
        shared |= {"partition_at": day, "checked_at": day}
        entries = []
        for number in range(datasets):
            blocked = (number + 7 * age) % 500 == 0
            if number % 50 != 1 or age > 7:
                verdict = {"blocked": blocked, "status": "fail" if blocked else "pass", "report": texts[blocked]}
                entries.append(shared | verdict | {"dataset": f"table_{number}", "row_count": 900 + number * age % 200})
        with history.store.transaction(write=True) as connection:
            connection.execute(runs.insert(), entries)


def main(url: str, datasets: str = "1000", days: str = "90") -> None:
    history = dq.History(url)
    fill(history, int(datasets), int(days))
    for _ in range(3):
        clock, start = time.perf_counter(), time.process_time()
        overview = history.overview()
        read = time.process_time()
        page = overview.render("html")
        print(
            f"CPU: {read - start:.2f} s to read, {time.process_time() - read:.2f} s to render; "
            f"{time.perf_counter() - clock:.2f} s by the clock; {len(page) / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
