"""The Spark job of the DAG spark_backfill. It knows nothing of Airflow; its one argument is dq-ops options, as JSON."""

import json
import sys
from pathlib import Path

import nycflights

import dq_ops as dq

options = json.loads(sys.argv[1])
# A job on a cluster would pass Spark frames. Here `engine` starts a local session and moves the rows into it.
dq.publish(
    nycflights.flights_on(options["partition"]),
    Path(__file__).parents[1] / "flights.yml",
    refs={name: nycflights.table(name) for name in ("planes", "airports")},
    engine="spark",
    **options,
)
# Blocked data publishes nothing, and the job still exits 0: a retry would not help, and the gate reads the report.
