"""Arguments that several commands take."""

import importlib
import os
import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from dq_ops.model.errors import SuiteError

DATABASE_URL = r"postgres(ql)?(\+\w+)?://"
Plugins = Annotated[
    list[str] | None, Option("--plugin", metavar="MODULE", help="Import a module that registers rules.")
]


class Engine(StrEnum):
    pandas = "pandas"
    spark = "spark"


class Format(StrEnum):
    console = "console"
    json = "json"


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    parts = [item.partition("=") for item in given or []]
    if not all(name and equals for name, equals, _ in parts) or len({name for name, _, _ in parts}) < len(parts):
        raise SuiteError(f"write {option} NAME=VALUE, once for each name")
    return {name: value for name, _, value in parts}


def load_plugins(plugins: list[str] | None) -> None:
    sys.path += [os.curdir] if plugins else []
    for module in plugins or []:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise SuiteError(f"--plugin {module}: {error}") from None
