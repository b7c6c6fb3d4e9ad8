"""The keywords of a run. Each is declared once, here, and the CLI, Airflow and Dagster take theirs from this class.

After a change, `make generated` writes the types that editors see. Parsing a DAG imports this, so it loads little.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, get_args

from dq_ops.model.errors import SuiteError, did_you_mean
from dq_ops.model.job import Job
from dq_ops.storage.secrets import without_secrets

if TYPE_CHECKING:
    from dq_ops.model.waiver import Waiver

Verb = Literal[
    "check", "split", "publish", "replay", "failing_rows", "store_state", "measure", "profile", "scan", "suggest"
]
"""`snapshot` takes the keywords of `measure`, and `flatten` those of `suggest`."""

RUNS: tuple[Verb, ...] = ("check", "split", "publish")
REPORTING: tuple[Verb, ...] = (*RUNS, "replay")
LOADING: tuple[Verb, ...] = ("publish", "replay")
ALL: tuple[Verb, ...] = (*RUNS, "failing_rows", "store_state", "measure", "profile", "scan", "suggest")
Mode = Literal["replace", "append", "upsert"]
Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Keyword:
    """How a field of Options is given."""

    parse: Callable[[Any], Any]
    """Its parameter's annotation is the type that users may pass."""
    help: str
    verbs: tuple[Verb, ...] = RUNS
    shape: Literal["text", "list", "pairs", "flag", "records", "object"] = "text"
    """How it is written outside Python. An `object` cannot be."""
    metavar: str | None = None
    names: Literal["data", "file"] | None = None
    """What its text is the address of, if anything. Data may be a table, too."""
    is_secret: bool = False


def keyword(parse: Callable[[Any], Parsed], help: str, **how: Any) -> Parsed:
    """A field whose default is what `parse` makes of None."""
    return field(default_factory=lambda: parse(None), metadata={Keyword: Keyword(parse, help, **how)})


def as_given(given: Any) -> Any:
    return given


def as_text(given: str | int | None) -> str | None:
    return None if given is None else str(given)


def as_name(given: str | None) -> str | None:
    return without_secrets(given or "") or None


def as_flag(given: bool | None) -> bool:
    return bool(given)


def as_mapping(given: Mapping[str, Any] | None) -> Mapping[str, Any]:
    return given or {}


def listed(given: Any) -> list[Any]:
    """One thing, several or none."""
    things = given if isinstance(given, list | tuple) else [given]
    return [each for each in things if each is not None]


def as_report_targets(given: Any) -> list[Any]:
    return listed(given or None)


def as_job(given: bool | Job | None) -> bool | Job:
    return True if given is None else given


def as_mode(given: str | None) -> Mode:
    modes: tuple[Mode, ...] = get_args(Mode)
    wanted = str(given or "replace").strip().lower()
    for mode in modes:
        if mode == wanted:
            return mode
    raise SuiteError(f"there is no mode {given!r}{did_you_mean(wanted, modes) or '; write replace, append or upsert'}")


def as_moment(given: date | str | None) -> datetime | None:
    if given is None or given == "":
        return None
    from dq_ops.model.values import native, parse_time

    moment = parse_time(given) if isinstance(given, str) else native(given)
    if not isinstance(moment, date):
        raise SuiteError(f"{given!r} is not a time; write ISO 8601, such as 2026-01-31T06:00:00Z")
    return datetime.combine(moment, moment.timetz() if isinstance(moment, datetime) else time())


def as_timeout(given: timedelta | str | float | None) -> timedelta | None:
    """A duration, or a number of seconds."""
    if not given:
        return None
    from dq_ops.model.values import as_duration, parse_number

    try:
        return as_duration(f"{given}s" if parse_number(str(given)) else given)
    except ValueError as error:
        raise SuiteError(str(error)) from None


def as_row_count(given: int | str | None) -> int | None:
    if given is None or given == "":
        return None
    digits = str(given).strip().replace("_", "").replace(",", "")
    if not digits.isdecimal() or not 0 < int(digits) < 2**62:
        raise SuiteError(f"{given!r} is not a number of rows; write a whole number above 0, such as 50000000")
    return int(digits)


def as_waivers(
    given: "Sequence[Waiver | Mapping[str, Any]] | Waiver | Mapping[str, Any] | str | None",
) -> "list[Waiver]":
    if not given:
        return []
    from dq_ops.model.waiver import Waiver

    return Waiver.listed(given)


@dataclass(frozen=True, kw_only=True)
class Options:
    refs: Mapping[str, Any] = keyword(
        as_mapping,
        "The other tables that rules name, by that name.",
        verbs=(*REPORTING, "failing_rows", "store_state", "measure", "scan"),
        shape="pairs",
        metavar="NAME=DATA",
        names="data",
    )
    params: Mapping[str, Any] = keyword(
        as_mapping,
        "The value of each `:name` in SQL, and of each param in a bound.",
        verbs=(*ALL, "replay"),
        shape="pairs",
        metavar="NAME=VALUE",
    )
    now: datetime | None = keyword(
        as_moment, "The time that rules take as now; by default, the clock.", verbs=(*ALL, "replay"), metavar="TIME"
    )
    engine: str | None = keyword(as_text, "`pandas` or `spark`; by default, the one that holds the data.", verbs=ALL)
    spark: Any = keyword(
        as_given, "The Spark session; by default the active one, or else a new local one.", verbs=ALL, shape="object"
    )
    timeout: timedelta | None = keyword(
        as_timeout,
        "The longest that a query in a database may take: a duration, or seconds.",
        verbs=(*ALL, "replay"),
        metavar="DURATION",
    )
    max_fetched_rows: int | None = keyword(
        as_row_count,
        "The most rows to fetch from a table in a database; by default 10,000,000.",
        verbs=(*ALL, "replay"),
        metavar="ROWS",
    )

    partition: str | None = keyword(
        as_text,
        "Labels the run, for the history, waivers and publishing. It selects no rows.",
        verbs=(*REPORTING, "store_state", "measure"),
    )
    dataset: str | None = keyword(
        as_name,
        "The data's name in reports and lineage; by default its address, or else the suite's name.",
        verbs=(*REPORTING, "store_state", "measure", "profile", "scan"),
    )
    run_id: str | None = keyword(as_text, "The run's id; by default a new UUID.", verbs=REPORTING)
    waivers: "list[Waiver]" = keyword(as_waivers, "Failures that somebody has accepted.", shape="records")
    history: Any = keyword(
        as_given,
        "Where runs are recorded: an SQLite file or a PostgreSQL URL.",
        verbs=(*RUNS, "store_state"),
        metavar="URL",
        is_secret=True,
    )
    states: Any = keyword(
        as_given,
        "A folder or URL of earlier partitions' states, with which the whole table is judged.",
        verbs=("check", "store_state", "measure"),
        metavar="URL",
        names="file",
    )

    good_to: Any = keyword(
        as_given, "Where the good rows go, unless the run is blocked.", verbs=LOADING, metavar="TARGET", names="data"
    )
    bad_to: Any = keyword(
        as_given, "Where the bad rows go.", verbs=("split", "publish"), metavar="TARGET", names="data"
    )
    bad_from: Any = keyword(
        as_given,
        "The quarantine; by default, the one beside the target.",
        verbs=("replay",),
        metavar="TARGET",
        names="data",
    )
    overwrite: bool = keyword(
        as_flag, "Replace a target that holds other rows.", verbs=("split", "publish"), shape="flag"
    )

    mode: Mode = keyword(
        as_mode, "How the good rows load: `replace` (the default), `append` or `upsert`.", verbs=LOADING
    )
    partition_column: str | None = keyword(
        as_text, "The column that equals the partition in every row.", verbs=LOADING, metavar="COLUMN"
    )
    new_columns: bool = keyword(as_flag, "Add columns that the target's table lacks.", verbs=LOADING, shape="flag")
    report_to: list[Any] = keyword(
        as_report_targets,
        "Where to save the report, in the format that the suffix names.",
        verbs=(*REPORTING, "profile", "scan"),
        shape="list",
        metavar="URL",
        names="file",
    )
    failing_to: Any = keyword(
        as_given,
        "Where to list every failing row, as .xlsx, .csv or .parquet.",
        verbs=REPORTING,
        metavar="URL",
        names="file",
    )
    report_url: str | None = keyword(
        as_text, "The saved report's web address, for alerts.", verbs=REPORTING, metavar="URL"
    )
    alert_to: list[Any] = keyword(
        listed,
        "An SMTP or webhook URL to tell of a blocked run.",
        verbs=REPORTING,
        shape="list",
        metavar="URL",
        is_secret=True,
    )
    lineage: bool | Job = keyword(
        as_job, "False to send no lineage, or the `Job` to report as.", verbs=REPORTING, shape="object"
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any], verb: Verb) -> Self:
        options, problem = cls.read(given, verb)
        if problem:
            raise problem
        return options

    @classmethod
    def read(cls, given: Mapping[str, Any], verb: Verb) -> tuple[Self, Exception | None]:
        """The keywords that are sound, and what is wrong with the first other. A run must report that too."""
        parsed = {}
        problems: list[Exception] = []
        for name, value in given.items():
            if name not in KEYWORDS:
                problems.append(cls.unknown(name))
            elif verb in KEYWORDS[name].verbs:
                try:
                    parsed[name] = KEYWORDS[name].parse(value)
                except SuiteError as error:
                    problems.append(error)
            elif value is not None and value is not False:
                problems.append(SuiteError(f"`{name}` works only with {', '.join(KEYWORDS[name].verbs)}"))
        return cls(**parsed), next(iter(problems), None)

    @staticmethod
    def unknown(name: str, *also_known: str) -> TypeError:
        return TypeError(f"unknown keyword {name!r}{did_you_mean(name, [*KEYWORDS, *also_known])}")

    @property
    def report_files(self) -> list[Any]:
        return saved_to(self.report_to)


KEYWORDS: dict[str, Keyword] = {each.name: each.metadata[Keyword] for each in fields(Options)}


def keywords_of(*verbs: Verb) -> dict[str, Keyword]:
    """Those that any of these verbs takes."""
    return {name: how for name, how in KEYWORDS.items() if set(verbs) & set(how.verbs)}


def saved_to(report_to: Any) -> list[Any]:
    """The paths and URLs in a `report_to`, without its reporters."""
    return [target for target in as_report_targets(report_to) if not hasattr(target, "send")]
