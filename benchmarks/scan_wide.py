"""The cost of `scan` on a wide pandas frame: python benchmarks/scan_wide.py [ROWS]"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import dq_ops as dq
from dq_ops.progress import listening

ROWS, COLUMNS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, 120
rng = np.random.default_rng(0)
words = pd.array(["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"], dtype="string")
KINDS = [
    lambda: rng.normal(50, 5, ROWS),
    lambda: rng.lognormal(3, 1, ROWS).round(2),
    lambda: rng.integers(0, 1000, ROWS),
    lambda: pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 400, ROWS), "D"),
    lambda: words[rng.integers(0, len(words), ROWS)],
    lambda: "AB-" + pd.Series(rng.integers(100_000, 200_000, ROWS)).astype("string"),
]
frame = pd.DataFrame({f"c{n}": KINDS[n % len(KINDS)]() for n in range(COLUMNS)})
for two_pass in (False, True):
    steps, cpu, wall = [], time.process_time(), time.monotonic()
    with listening(steps.append):
        found = dq.scan(frame, two_pass=two_pass)
    print(
        f"two_pass={two_pass}: {time.process_time() - cpu:.0f} s of CPU, {time.monotonic() - wall:.0f} s in all,",
        f"{sum(step.startswith('pass') for step in steps)} passes, {found.flagged:,} cells flagged,",
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB",
    )
