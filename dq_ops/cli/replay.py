"""The way back from quarantine, as a command."""

from typing import Annotated, Any

import typer
from typer import Option

import dq_ops as dq
from dq_ops.cli.arguments import Plugins, load_plugins, located, with_keywords_of
from dq_ops.cli.check import EXIT_CODES, ReportFormat


@with_keywords_of("replay")
def replay(
    suite: Annotated[str, Option("--suite", "-s", metavar="FILE", help="The suite's file.")],
    format: ReportFormat = ReportFormat.console,
    samples: Annotated[bool, Option(help="Show a few failing rows.")] = True,
    plugin: Plugins = None,
    **given: Any,
) -> None:
    """Check a partition's quarantined rows again, and move those that pass to --good-to.

    A ref, a quarantine or a target in a database is URL#TABLE, or table:TABLE for the database of --good-to.
    """
    load_plugins(plugin)
    if not given["good_to"]:
        raise dq.SuiteError("a replay needs the --good-to that its rows are to move to")
    _, keywords = located(given["good_to"], None, given, "replay")
    report = dq.replay(suite, **keywords)
    (report if samples else report.without_samples()).show(format.value)
    raise typer.Exit(EXIT_CODES[report.status])
