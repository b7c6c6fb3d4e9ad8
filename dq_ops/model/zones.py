"""Time zones by the rules of the package tzdata. The machine's own copy, which Python prefers, is often years older."""

from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo


@cache
def zone_named(name: str) -> ZoneInfo:
    rules = files("tzdata").joinpath("zoneinfo", *name.split("/"))
    if not rules.is_file():  # a name that only this machine has
        return ZoneInfo(name)
    with rules.open("rb") as content:
        return ZoneInfo.from_file(content, key=name)
