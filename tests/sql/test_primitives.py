"""Every dialect spells each primitive, or says that it does not."""

import importlib
import inspect
import pkgutil
import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args

import pytest

import dq_ops as dq
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.registry import ENTRY_POINT
from dq_ops.sql import primitives
from dq_ops.sql.dialect import COMMON, Dialect


def dialects_of(point):
    """Those that its module defines, or any module below it."""
    package = importlib.import_module(point.module)
    below = pkgutil.walk_packages(getattr(package, "__path__", []), f"{point.module}.")
    for module in [package, *(importlib.import_module(each.name) for each in below)]:
        for _, cls in inspect.getmembers(module, inspect.isclass):
            if issubclass(cls, Dialect) and cls.__module__ == module.__name__ and not inspect.isabstract(cls):
                yield cls()


def test_each_registered_dialect_spells_or_lists_every_primitive():
    dialects = [dialect for point in entry_points(group=ENTRY_POINT) for dialect in dialects_of(point)]
    assert {dialect.name for dialect in dialects} >= {"pandas", "spark", "postgresql"}
    for dialect in dialects:
        assert not dialect.forgotten(), dialect.name
        assert not dialect.lacks & dialect.templates.keys(), dialect.name
        assert {*dialect.lacks, *dialect.templates, *dialect.methods(), *COMMON} == primitives.PRIMITIVES, dialect.name


def test_a_forgotten_primitive_is_found_and_a_lacking_one_is_an_error():
    class Partial(DuckDb):
        templates = {op: sql for op, sql in DuckDb.templates.items() if op not in ("trim", "size")}  # noqa: RUF012
        lacks = frozenset(["size", "md5"])

    assert Partial().forgotten() == {"trim"}
    with pytest.raises(dq.RuleError, match="md5 is not available"):
        Partial().spell(dq.Expr("md5", dq.sql.types.TEXT, "a"), ["'a'"])


def test_each_primitive_says_what_it_means():
    explained = re.findall(r'^    "(.+?)",  # \S', Path(primitives.__file__).read_text(), re.MULTILINE)
    assert sorted(explained) == sorted(get_args(primitives.Op))
