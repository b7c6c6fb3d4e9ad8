"""How a table is read: the part of a suite that is not rules."""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from dq_ops.model.errors import did_you_mean
from dq_ops.model.fields import Parsed, default
from dq_ops.model.formats import TimeFormat
from dq_ops.model.params import Default
from dq_ops.model.patterns import Pattern
from dq_ops.model.values import Listed, Strict, Value

ReadableType = Literal["integer", "number", "boolean", "date", "timestamp", "json"]
FileFormat = Literal["csv", "json", "parquet", "avro", "excel"]
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
NAMING_KEYS = ("columns", "for_each", "key", "sensitive", "required", "types", "group_by", "match_on", "lower", "upper")
Keyword = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


def _zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        raise ValueError(f"{name!r} is not an IANA time zone{did_you_mean(name, zones)}")
    return name


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # base64 and its like are codecs too, but not of text
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-8, utf-16 or cp1252") from None


def _delimiter(given: str) -> str:
    delimiter = {**DELIMITERS, "\\t": "\t"}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"write one character in quotes, or one of {', '.join(DELIMITERS)}")
    return delimiter


def _quote(given: str) -> str:
    if given.lower() == "none":
        return "none"
    if len(given) != 1 or not given.isascii() or given.isspace():
        raise ValueError("write one character in quotes, or none")
    return given


def _texts_under(keys: Collection[str], value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, dict) and key in keys:
        yield from value
    elif isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _texts_under(keys, inner, inner_key)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_under(keys, item, key)
    elif isinstance(value, str) and key in keys:
        yield value


class ColumnType(Strict):
    type: Annotated[Literal[ReadableType, "text"], Keyword]
    """What the column's text holds."""
    format: TimeFormat | None = None
    """A strptime format, for dates and timestamps that are not ISO 8601."""

    @model_validator(mode="after")
    def _format_fits(self) -> Self:
        if self.format and self.type not in ("date", "timestamp"):
            raise ValueError("`format` is for the types date and timestamp")
        return self


class CsvOptions(Strict):
    """How to read CSV files and workbooks. What is not set is found from the file."""

    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """One character, or `comma`, `semicolon`, `tab` or `pipe`. By default it is the one in a first line such as
    `sep=;`, or whichever of those four splits the header and the first 200 rows alike."""
    quote: Annotated[str, AfterValidator(_quote)] | None = None
    """The character around a field, or `none` if quotes are plain text. By default it is the double quote."""
    escape: Annotated[str, AfterValidator(_quote)] | None = None
    """The character before a quote inside a field, such as Spark's backslash. By default such a quote is doubled."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """Any encoding that Python knows; by default UTF-8. It applies to JSON too. A byte order mark overrules it."""
    skip_rows: int | None = Field(default=None, ge=0)
    """How many lines stand above the header. By default a title is passed over."""
    skip_footer: int | None = Field(default=None, ge=0)
    """How many lines stand below the last row, not counting blank ones at the very end."""
    header: StrictBool | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """For a file without a header, give its column names, or `false` for `column_1`, `column_2` and so on. `true`
    accepts a header that looks like data."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, `.` or `,`."""
    thousands: Literal[".", ",", " ", "'", "\xa0", "\u202f"] | None = None
    """The mark between thousands: `.`, `,`, `'`, a space or a no-break space. It is never guessed."""
    blank_rows: Annotated[Literal["skip", "keep"], Keyword] | None = None
    """Whether a row with no value is left out, or is a row of missing values. By default an empty line is left out,
    unless the table has one column, and a line of bare delimiters is kept."""
    sheet: str | None = None
    """The sheet to read, in a workbook that has several."""
    final_newline: StrictBool = False
    """Require a line end after the last row. Without it, a file that was cut inside its last field looks whole."""

    @property
    def headerless(self) -> bool:
        return self.header not in (None, True)

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.thousands == (self.decimal or "."):
            raise ValueError("`decimal` and `thousands` must differ")
        if self.delimiter is not None and self.delimiter in (self.quote, self.escape):
            raise ValueError("`delimiter` must differ from `quote` and `escape`")
        return self


class TableSettings(Strict):
    key: Listed[str] = default(())
    """Columns that identify a row in samples and in an upsert, and that settle ties in ordered rules."""
    where: str | None = None
    """SQL that selects the rows to check."""
    missing_values: Listed[Value] = default(())
    """Values that stand for a missing one, such as NA or -999."""
    missing_pattern: Pattern | None = None
    """Text that wholly matches this pattern is missing."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The zone of timestamps that have none."""
    sensitive: Listed[str] = default(())
    """Columns, paths or wildcards whose values are masked in reports. Published and quarantined rows keep them."""
    columns: Parsed[dict[str, ColumnType], Mapping[str, ColumnType | Mapping[str, Any]]] = default(
        Field(default_factory=dict)
    )
    """The type that each text column holds, by the column's name."""
    accept_row_security: Listed[str] = default(())
    """Tables with row-level security, in which it is enough to check and replace the rows that this role can see."""
    format: Annotated[FileFormat, Keyword] | None = None
    """The format of files whose names do not say."""
    csv: Parsed[CsvOptions, CsvOptions | Mapping[str, Any]] = default(Field(default_factory=CsvOptions))
    """How to read the data's CSV files and workbooks."""
    ref_csv: Parsed[dict[str, CsvOptions], Mapping[str, CsvOptions | Mapping[str, Any]]] = default(
        Field(default_factory=dict)
    )
    """The same as `csv`, for each ref by its name."""
    params: Parsed[dict[str, Default], Mapping[str, Any]] = default(Field(default_factory=dict))
    """Defaults for `{param: name}` in bounds and `:name` in SQL, which the run's `params` replace."""

    def with_default_params(self, of_run: Mapping[str, Any]) -> Mapping[str, Any]:
        """A None from the run gives no value, so it leaves the default."""
        defaults = {name: value for name, value in self.params.items() if of_run.get(name) is None}
        return {**of_run, **defaults}

    @property
    def written_where(self) -> str | None:
        """`where` as the user wrote it, without what a gate adds to select one partition."""
        return self.where

    def _under(self, keys: Collection[str]) -> set[str]:
        written = self.model_dump(exclude={"metadata", "params"}, exclude_defaults=True, warnings=False)
        return set(_texts_under(keys, written))

    def named_columns(self) -> set[str]:
        """The columns, paths and wildcards that it expects, with those of its rules if it is a suite."""
        return self._under(NAMING_KEYS) - {"*"}

    def words_in_sql(self) -> set[str]:
        """Those that may be columns. AND, IN and OR are also codes of countries and states."""
        code = " ".join(re.sub("'[^']*'", "", sql) for sql in self._under(("sql", "where")))
        words = {word.strip('"').lower() for word in re.findall(r'"[^"]+"|[^\W\d]\w*', code)}
        return words - {"and", "as", "by", "false", "in", "is", "not", "null", "on", "or", "true"}
