"""The gate as a command."""

import getpass
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Option

import dq_ops as dq
from dq_ops.cli.arguments import Data, Plugins, QueryText, TableName, load_plugins, located, pairs, with_keywords_of

EXIT_CODES = {"pass": 0, "warn": 0, "fail": 1, "error": 2}


class ReportFormat(StrEnum):
    console = "console"
    json = "json"
    markdown = "markdown"
    junit = "junit"
    log = "log"


@with_keywords_of("check", "publish")
def check(
    data: Data,
    suite: Annotated[str, Option("--suite", "-s", metavar="FILE", help="The suite's file.")],
    table: TableName = None,
    query: QueryText = None,
    format: ReportFormat = ReportFormat.console,
    samples: Annotated[bool, Option(help="Show a few failing rows.")] = True,
    waive: Annotated[list[str] | None, Option(metavar="RULE=REASON", help="Let a failed rule pass this run.")] = None,
    waived_by: Annotated[str | None, Option(metavar="NAME", help="Who waives; by default your login.")] = None,
    waived_until: Annotated[str | None, Option(metavar="TIME", help="When the waivers expire.")] = None,
    waived_up_to: Annotated[
        list[str] | None, Option(metavar="RULE=LIMIT", help="The worst failure that its waiver lets pass.")
    ] = None,
    new_level: Annotated[bool, Option("--new-level", help="Take the waived run as the new normal.")] = False,
    load_rows: Annotated[bool, Option("--load-rows", help="Load the rows that only waived rules made bad.")] = False,
    plugin: Plugins = None,
    **given: Any,
) -> None:
    """Check data against a suite.

    A ref or a target in a database is URL#TABLE, or table:TABLE for the database at DATA.
    """
    from dq_ops.integration.running import run, verb_for

    load_plugins(plugin)
    source, keywords = located(data, table, given, "check", "publish", query=query)

    reasons, limits = pairs("--waive", waive), pairs("--waived-up-to", waived_up_to)
    if limits.keys() - reasons.keys() or ((new_level or load_rows) and not reasons):
        raise dq.SuiteError("--waived-up-to, --new-level and --load-rows are for rules that --waive names")
    terms = {"partition": given["partition"], "expires": waived_until, "new_level": new_level, "load_rows": load_rows}
    keywords["waivers"] = [
        {"rule": rule, "reason": reason, "by": waived_by or getpass.getuser(), "up_to": limits.get(rule), **terms}
        for rule, reason in reasons.items()
    ]

    report = run(verb_for(keywords), source, suite, keywords).report
    (report if samples else report.without_samples()).show(format.value)
    raise typer.Exit(EXIT_CODES[report.status])
