"""Arguments that several commands take."""

import importlib
import os
import re
import sys
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

import dq_ops as dq
from dq_ops.model.errors import SuiteError
from dq_ops.model.storage import is_part_of, open_store, put_whole, storage_errors, without_secrets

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


Data = Annotated[str, Argument(help="A file, folder, glob or URL; with --table, a PostgreSQL URL.")]
TableName = Annotated[str | None, Option(help="The table in the database at DATA.")]
OnEngine = Annotated[Engine | None, Option(help="For files; pandas by default.")]
Timeout = Annotated[str | None, Option(metavar="DURATION", help="For each query in the database.")]
Params = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="The value of :NAME in SQL.")]
Sensitive = Annotated[list[str] | None, Option(metavar="COLUMN", help="Never show its values. Wildcards work.")]


def data_or_table(data: str, table: str | None) -> Any:
    if not table and re.match(DATABASE_URL, data):
        raise SuiteError("name the table with --table")
    return dq.SqlTable(table, data) if table else data


def refuse_to_lose(inputs: list[str], *outputs: str | None) -> None:
    """A page or a suite may lie beside the data, since it is never read as part of it."""
    for url in filter(None, outputs):
        if not url.endswith((".html", ".yml", ".yaml")) and any(is_part_of(url, each) for each in inputs):
            raise SuiteError(f"{without_secrets(url)} is where the data is read from; write somewhere else")


def refuse_to_replace(*urls: str | None) -> None:
    for url in filter(None, urls):
        with storage_errors(url):
            store, path = open_store(url)
            if store.exists(path):
                raise SuiteError(f"{without_secrets(url)} exists; pass --overwrite to replace it")


def save(url: str, content: str | bytes) -> None:
    with storage_errors(url):
        put_whole(*open_store(url), content)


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
