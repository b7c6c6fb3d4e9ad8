"""Moving between dates, wall clocks and instants in the suite's zone."""

from dataclasses import replace
from datetime import datetime, timedelta

from dq_ops.model.zones import zone_named
from dq_ops.sql.expr import Expr, constant, lit
from dq_ops.sql.operators import floor_to
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import DATE, DAY, EPOCH, TIME, WALL_CLOCK, Type


def _shift(op: Op, moment: Expr, zone: str, zoned: bool) -> Expr:
    type = Type("timestamp", scale=moment.type.scale, zoned=zoned)
    if zone == "UTC":
        return constant(moment.detail, type) if moment.is_literal else moment.retyped(type)
    if not moment.type.scale:
        return Expr(op, type, moment.shared(), zone).shared()
    micros = floor_to(moment, 1).shared()
    return Expr("+", type, Expr(op, type, micros, zone), Expr("-", type, moment, micros)).shared()


def wall_clock(moment: Expr, zone: str) -> Expr:
    if moment.type == DATE:
        return constant(moment.detail * DAY, WALL_CLOCK) if moment.is_literal else Expr("*", WALL_CLOCK, moment, DAY)
    return _shift("to_wall_clock", moment, zone, zoned=False) if moment.type.zoned else moment


def instant(moment: Expr, zone: str) -> Expr:
    """A date is its midnight. Of an hour that occurs twice, the second is meant."""
    if moment.type.zoned:
        return moment
    wall = wall_clock(moment, zone)
    if not wall.is_literal:
        return _shift("to_instant", wall, zone, zoned=True)
    # Beyond the years 1 to 9999, a zone keeps the offset that it has at that end.
    since_epoch = min(max(timedelta(microseconds=int(wall.detail)), datetime.min - EPOCH), datetime.max - EPOCH)
    local = (EPOCH + since_epoch).replace(tzinfo=zone_named(zone))
    offset = min(local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return constant(wall.detail - lit(offset).detail, replace(wall.type, zoned=True))


def date_of(moment: Expr, zone: str) -> Expr:
    return moment if moment.type == DATE else floor_to(wall_clock(moment, zone), DAY).retyped(DATE)


def time_of(moment: Expr, zone: str) -> Expr:
    return Expr("-", TIME, wall_clock(moment, zone), wall_clock(date_of(moment, zone), zone))
