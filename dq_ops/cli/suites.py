"""Commands for writing suites, which read no data."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from dq_ops.cli.arguments import Plugins, load_plugins
from dq_ops.integration import without_secrets


def validate(suites: Annotated[list[str], Argument(metavar="FILE...")], plugin: Plugins = None) -> None:
    """Check suite files, without any data."""
    from dq_ops.integration.tools import lint

    load_plugins(plugin)
    for path in suites:
        count = len(lint(path).rules)
        typer.echo(f"{without_secrets(path)}: valid, with {count} rule{'s' * (count > 1)}")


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
