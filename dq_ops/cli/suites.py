"""Commands for writing suites, which read no data."""

import json
import os
from typing import Annotated

import typer
from typer import Argument, Option

from dq_ops import DqError, SuiteError
from dq_ops.cli.arguments import Plugins, load_plugins
from dq_ops.integration import printable, without_secrets


def validate(suites: Annotated[list[str], Argument(metavar="FILE_OR_FOLDER...")], plugin: Plugins = None) -> None:
    """Check suite files without any data.

    A folder stands for every YAML file in it, at any depth, that is not hidden. One with no rules is valid as a base.
    """
    from dq_ops.integration.tools import lint, suite_files

    load_plugins(plugin)
    problems: dict[str, list[str]] = {}  # each with the files that it stops, which are many if it is in a base
    files = []
    for given in suites:
        try:
            files += suite_files(given)
        except DqError as error:
            problems[str(error)] = []
    for path in dict.fromkeys(files):
        name = without_secrets(path)
        try:
            count = lint(path)
        except DqError as error:
            problems.setdefault(str(error), []).append(name)
            continue
        held = f"with {count} rule{'s' * (count > 1)}" if count else "as a base for others, with no rules"
        typer.echo(printable(f"{name}: valid, {held}"))
    if problems:
        raise SuiteError("\n".join(_with_files(problem, names) for problem, names in problems.items()))


def _with_files(problem: str, names: list[str]) -> str:
    others = [name for name in names if os.path.normpath(name) not in problem and name not in problem]
    return problem + (f"\nthat also stops {', '.join(others)}" if others else "")


def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of suite files, for editors."""
    from dq_ops.integration.tools import suite_schema

    load_plugins(plugin)
    typer.echo(json.dumps(suite_schema(), indent=2))


def rules(
    name: Annotated[str | None, Argument(help="The rule to describe.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole reference.")] = False,
    plugin: Plugins = None,
) -> None:
    """List the rules, or describe one."""
    from dq_ops.integration.tools import reference, rule_list, rule_page

    load_plugins(plugin)
    if name:
        typer.echo(rule_page(name))
    elif markdown:
        typer.echo(reference().encode(), nl=False)
    else:
        typer.echo("\n".join(rule_list()))
