"""Arguments that several commands take."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

import dq_ops as dq
from dq_ops.integration import Keyword, Verb, keywords_of, without_secrets

Command = TypeVar("Command", bound=Callable[..., None])
Data = Annotated[str, Argument(help="A file, folder, glob or URL; with --table or --query, a database's URL.")]
TableName = Annotated[str | None, Option(help="The table in the database at DATA.")]
QueryText = Annotated[str | None, Option(metavar="SQL", help="A SELECT in the database at DATA, in its own dialect.")]
Sensitive = Annotated[list[str] | None, Option(metavar="COLUMN", help="Never show its values. Wildcards work.")]
Plugins = Annotated[
    list[str] | None, Option("--plugin", metavar="MODULE", help="Import a module that registers rules.")
]
SHAPES: dict[str, Any] = {"text": str | None, "list": list[str] | None, "pairs": list[str] | None, "flag": bool}


class Format(StrEnum):
    console = "console"
    json = "json"


def flag_for(name: str, how: Keyword) -> str:
    """One of several pairs is named in the singular: --ref, --param."""
    return "--" + (name.removesuffix("s") if how.shape == "pairs" else name).replace("_", "-")


def _parameter(name: str, how: Keyword) -> inspect.Parameter:
    variable = f"DQ_OPS_{name.upper()}" if how.is_secret else None  # to keep it out of the list of processes
    option = Option(flag_for(name, how), metavar=how.metavar, help=how.help, envvar=variable)
    default = False if how.shape == "flag" else None
    annotated: Any = Annotated
    annotation = annotated[SHAPES[how.shape], option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_keywords_of(*verbs: Verb) -> Callable[[Command], Command]:
    """Give a command an option for each keyword of these verbs. They arrive in its **keywords."""

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [_parameter(name, how) for name, how in keywords_of(*verbs).items() if how.shape in SHAPES]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return command

    return decorate


def located(
    data: str, table: str | None, keywords: Mapping[str, Any], *verbs: Verb, query: str | None = None
) -> tuple[Any, dict[str, Any]]:
    """The data and the keywords as Python takes them. `table:NAME` is in the data's database."""
    from dq_ops.integration.running import locate

    source: Any
    if query is not None and table:
        raise dq.SuiteError("give --table or --query, not both")
    if query is not None:
        source = dq.SqlQuery(query, data)
    elif table:
        source = dq.SqlTable(table, data)
    else:
        source = locate(data)
    connection = source.connection if isinstance(source, dq.SqlTable | dq.SqlQuery) else None
    found = {}
    for name, given in keywords.items():
        how = keywords_of(*verbs)[name]
        value: Any = pairs(flag_for(name, how), given) if how.shape == "pairs" else given
        if how.names == "data" and how.shape == "pairs":
            value = {key: locate(address, connection) for key, address in value.items()}
        elif how.names == "data" and value:
            value = locate(value, connection)
        found[name] = value
    return source, found


def refuse_to_lose(inputs: Collection[object], *outputs: str | None) -> None:
    """A page or a suite may lie beside the data, since it is never read as part of it."""
    from dq_ops.integration.files import is_part_of

    for url in filter(None, outputs):
        if not url.endswith((".html", ".yml", ".yaml")) and any(is_part_of(url, each) for each in inputs):
            raise dq.SuiteError(f"{without_secrets(url)} is where the data is read from; write somewhere else")


def refuse_to_replace(*urls: str | None) -> None:
    from dq_ops.integration.files import exists

    for url in filter(None, urls):
        if exists(url):
            raise dq.SuiteError(f"{without_secrets(url)} exists; pass --overwrite to replace it")


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    parts = [item.partition("=") for item in given or []]
    # A URL without a NAME would be cut at an option of its own, and its password taken for the value.
    names = {name for name, equals, _ in parts if name and equals and "://" not in name}
    if len(names) < len(parts):
        raise dq.SuiteError(f"write {option} NAME=VALUE, once for each name")
    return {name: value for name, _, value in parts}


def load_plugins(plugins: list[str] | None) -> None:
    sys.path += [os.curdir] if plugins else []
    for module in plugins or []:
        try:
            importlib.import_module(module)
        except ImportError as error:
            is_file = module.endswith(".py") or "/" in module
            problem = "give a module's name as `import` takes it, and not its file" if is_file else error
            raise dq.SuiteError(f"--plugin {module}: {problem}") from None
