"""The gate as a command."""

import getpass
import re
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Option

import dq_ops as dq
from dq_ops.cli.arguments import (
    DATABASE_URL,
    Data,
    OnEngine,
    Params,
    Plugins,
    TableName,
    Timeout,
    data_or_table,
    load_plugins,
    pairs,
)
from dq_ops.model.errors import SuiteError

EXIT_CODES = {"pass": 0, "warn": 0, "fail": 1, "error": 2}


class Format(StrEnum):
    console = "console"
    json = "json"
    markdown = "markdown"
    junit = "junit"
    log = "log"


def check(
    data: Data,
    suite: Annotated[str, Option("--suite", "-s", metavar="FILE")],
    ref: Annotated[list[str] | None, Option(metavar="NAME=DATA", help="A table that rules refer to.")] = None,
    param: Params = None,
    engine: OnEngine = None,
    format: Format = Format.console,
    samples: Annotated[bool, Option(help="Show a few failing rows.")] = True,
    now: Annotated[str | None, Option(metavar="TIME", help="In place of the clock.")] = None,
    partition: str | None = None,
    dataset: Annotated[str | None, Option(help="The data's name in the report and in lineage.")] = None,
    run_id: str | None = None,
    report_to: Annotated[
        list[str] | None, Option(metavar="URL", help="Save the report: .json, .html, .md, .xml, .csv or .jsonl.")
    ] = None,
    report_url: Annotated[str | None, Option(metavar="URL", help="The saved report's web address, for alerts.")] = None,
    alert_to: Annotated[
        list[str] | None,
        Option(metavar="URL", envvar="DQ_OPS_ALERT_TO", help="An SMTP or webhook URL to tell of a blocked run."),
    ] = None,
    history: Annotated[str | None, Option(metavar="URL", help="An SQLite file or a PostgreSQL URL.")] = None,
    states: Annotated[str | None, Option(metavar="URL", help="Judge the whole table, from stored states.")] = None,
    good_to: Annotated[str | None, Option(metavar="TARGET", help="Publish the good rows, unless blocked.")] = None,
    bad_to: Annotated[str | None, Option(metavar="TARGET", help="Write the bad rows.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a target that holds other rows.")] = False,
    table: TableName = None,
    timeout: Timeout = None,
    waive: Annotated[list[str] | None, Option(metavar="RULE=REASON", help="Let a failed rule pass this run.")] = None,
    waived_by: Annotated[str | None, Option(metavar="NAME", help="By default your login.")] = None,
    waived_until: Annotated[str | None, Option(metavar="TIME", help="When the waivers expire.")] = None,
    waived_up_to: Annotated[
        list[str] | None, Option(metavar="RULE=LIMIT", help="The worst failure that its waiver lets pass.")
    ] = None,
    new_level: Annotated[bool, Option("--new-level", help="Let the waived run enter baselines.")] = False,
    load_rows: Annotated[bool, Option("--load-rows", help="Load the rows that only waived rules made bad.")] = False,
    plugin: Plugins = None,
) -> None:
    """Check data against a suite.

    A ref or a target in PostgreSQL is URL#TABLE, or table:TABLE for the database at DATA.
    """
    load_plugins(plugin)

    def source(given: str) -> Any:
        if re.match(DATABASE_URL, given):
            url, _, name = given.rpartition("#")
            if not url or "@" in name:
                raise SuiteError("name a table in PostgreSQL as URL#TABLE")
            return dq.SqlTable(name, url)
        return dq.SqlTable(given.removeprefix("table:"), data) if table and given.startswith("table:") else given

    reasons, limits = pairs("--waive", waive), pairs("--waived-up-to", waived_up_to)
    if limits.keys() - reasons.keys() or ((new_level or load_rows) and not reasons):
        raise SuiteError("--waived-up-to, --new-level and --load-rows are for rules that --waive names")
    terms = {"partition": partition, "expires": waived_until, "new_level": new_level, "load_rows": load_rows}
    waivers = [
        {"rule": rule, "reason": reason, "by": waived_by or getpass.getuser(), "up_to": limits.get(rule), **terms}
        for rule, reason in reasons.items()
    ]

    from dq_ops.api import gate

    report = gate(
        data_or_table(data, table),
        suite,
        good_to and source(good_to),
        bad_to and source(bad_to),
        overwrite,
        refs={name: source(given) for name, given in pairs("--ref", ref).items()},
        params=pairs("--param", param),
        engine=engine and engine.value,  # type: ignore[arg-type]
        now=now,
        partition=partition,
        dataset=dataset,
        run_id=run_id,
        report_to=report_to,
        report_url=report_url,
        alert_to=alert_to,
        history=history,
        states=states,
        timeout=timeout,
        waivers=waivers,
    )
    (report if samples else report.without_samples()).show(format.value)
    raise typer.Exit(EXIT_CODES[report.status])
