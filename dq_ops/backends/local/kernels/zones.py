"""Between instants and wall clocks, by DuckDB's rules for each zone.

Arrow would take them from the machine, whose copy may be older. A row's answer would then depend on who gave it.
"""

from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.connection import connect
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.local.kernels.arrays import NoKernelError, missing_as, to_numpy
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import DAY, SECOND

MINUTE = 60 * SECOND
FIRST_DAY = lit(date(1980, 1, 1)).detail  # since then, clocks have changed only on whole minutes
LAST_DAY = lit(date(2200, 1, 1)).detail
DAYS_AT_ONCE = 2048


@lru_cache(maxsize=64)
def _shifts(op: Op, zone: str, first_day: int, end_day: int) -> tuple[Any, Any]:
    """The times at which the shift changes, and the shift from each of them on."""
    dialect = DuckDb()
    shift = f"{dialect.fill(op, lit(0), 't', dialect.string(zone))} - t"
    with connect(scratch=None) as connection:

        def shifts_at(times: Any) -> Any:
            connection.register("times", pa.table({"t": times}))
            return connection.sql(f"SELECT {shift} FROM times ORDER BY t").to_arrow_table()[0].to_numpy()

        days = np.arange(first_day, end_day + 1) * DAY
        changing = days[:-1][np.diff(shifts_at(days)) != 0]
        times = np.union1d(days, changing[:, None] + np.arange(0, DAY, MINUTE))
        shifts = shifts_at(times)
    is_change = np.concatenate([[True], np.diff(shifts) != 0])
    return times[is_change], shifts[is_change]


def shifted(expr: Expr, values: pa.Array, _: object) -> pa.Array:
    micros = values.cast(pa.int64())
    first, last = (end.as_py() // DAY for end in pc.min_max(micros).values())
    if not (expr.args[1].is_literal and FIRST_DAY <= first <= last < LAST_DAY):
        raise NoKernelError
    # Rounded, so that the batches of a table mostly ask for the same days.
    days = first - first % DAYS_AT_ONCE, last - last % DAYS_AT_ONCE + DAYS_AT_ONCE
    changes, shifts = _shifts(expr.op, expr.args[1].detail, *days)
    times = to_numpy(micros, first * DAY)
    return missing_as(pa.array(times + shifts[changes.searchsorted(times, side="right") - 1]), micros)
