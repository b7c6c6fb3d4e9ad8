"""What a column holds: e-mail addresses, IBANs, countries. The libraries' lists and patterns become expressions."""

import re
import string
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from importlib import import_module

from dq_ops.learning.census import MOST
from dq_ops.learning.stacking import substring
from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.patterns import check_pattern
from dq_ops.sql.column import Column
from dq_ops.sql.expr import TRUE, Expr, concat
from dq_ops.sql.members import is_among
from dq_ops.sql.parsing import replace, substitute
from dq_ops.sql.types import INTEGER, TEXT

MOST_TRIED = 300
ENOUGH_MEMBERS = 20  # so many distinct codes from one list are no coincidence


@dataclass(frozen=True)
class Checksum:
    expression: Callable[[Expr], Expr]
    module: str
    """Of python-stdnum, which checks samples."""
    options: tuple[bool, ...] = ()

    def accepts(self, text: str) -> bool:
        return bool(import_module(f"stdnum.{self.module}").is_valid(text, *self.options))


@dataclass(frozen=True)
class ValueClass:
    """With neither a pattern nor values it is known by the column's name alone, and judges no value."""

    name: str
    personal: bool = False
    pattern: str | Callable[[], str] | None = None
    values: Callable[[], Iterable[str]] | None = None
    named: str | None = None
    """A pattern for words in the name of such a column."""
    telling: str | None = None
    """With `named`: a pattern for values that could be nothing else, so that the name is not needed."""
    separators: str | None = None
    """A pattern for what is dropped before the value is judged."""
    checksum: Checksum | None = None

    @property
    def judges_values(self) -> bool:
        return bool(self.pattern or self.values)

    @cached_property
    def _pattern(self) -> str | None:
        return self.pattern() if callable(self.pattern) else self.pattern

    @cached_property
    def _compiled(self) -> re.Pattern[str] | None:
        return re.compile(self._pattern, re.ASCII) if self._pattern else None

    @cached_property
    def _members(self) -> Collection[str]:
        return dict.fromkeys(sorted(self.values() if self.values else ()))

    def holds(self, column: Column) -> Expr:
        """Whether a value is of this class."""
        if not self.judges_values:
            raise RuleError(f"the class {self.name} describes a whole column, and cannot judge a value")
        column.table.depends_on("class", self._pattern, self._members, self.separators)
        text = column.text
        if self.separators:
            text = substitute(text, self.separators, "").shared()
        fits = text.matches(self._pattern).shared() if self._pattern else TRUE
        if self.values:
            fits &= is_among(text, list(self._members), "UTC", lenient=False)
        if self.checksum:
            fits = self.checksum.expression(text.only(fits).shared())
        return fits.is_true()

    def accepts(self, text: str) -> bool:
        """`holds`, for one value in Python."""
        if self.separators:
            text = re.sub(self.separators, "", text, flags=re.ASCII)
        if self._compiled and not self._compiled.fullmatch(text):
            return False
        if self.checksum and not self.checksum.accepts(text):
            return False
        return text in self._members if self.values else self.judges_values

    def is_named_by(self, column: str) -> bool:
        return bool(self.named and re.search(rf"\b(?:{self.named})\b", name_words(column)))


@lru_cache(maxsize=1024)
def name_words(column: str) -> str:
    """`homePhone2` as `home phone`."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])|\d+", " ", column)).strip().lower()


DATA_CLASSES: dict[str, ValueClass] = {}


def data_class(name: str) -> ValueClass:
    if name not in DATA_CLASSES:
        hint = did_you_mean(name, DATA_CLASSES) or f"; there are {', '.join(DATA_CLASSES)}"
        raise ValueError(f"unknown data class {name!r}{hint}")
    return DATA_CLASSES[name]


def register_data_class(
    name: str,
    pattern: str | None = None,
    values: Iterable[str] | None = None,
    personal: bool = False,
    named: str | None = None,
) -> None:
    """Add a class for `data_class`, `scan` and `profile`. A value must wholly match `pattern` and be among `values`.

    With `named`, a pattern for words in lower case, the class is found only in columns whose name has such a word.
    """
    if not re.fullmatch(r"[a-z_][a-z0-9_]*(\.[a-z0-9_]+)+", name):
        raise ValueError(f"give your data class a dotted name in lower case, such as acme.{name.lower()}")
    if isinstance(values, str):
        values = [values]
    members = None if values is None else [str(value) for value in values]
    if not (pattern or members or named) or members == []:
        raise ValueError("a data class needs a `pattern`, some `values` or `named`")
    for given in filter(None, (pattern, named)):
        check_pattern(given)
    DATA_CLASSES[name] = ValueClass(name, personal, pattern, partial(list, members) if members else None, named)


def find_class(column: str, counts: Mapping[str, int]) -> ValueClass | None:
    """The class of a column, from its name and the counts of its values as text.

    Most of the values must be of the class. Of classes that fit equally well, a user's own wins.
    """
    tried = dict(list(counts.items())[:: len(counts) // MOST_TRIED + 1])
    merits: dict[str, tuple[float, bool]] = {}
    for name, each in DATA_CLASSES.items():
        is_users = "." in name
        if not each.judges_values:
            if each.is_named_by(column):
                merits[name] = (0, is_users)
            continue
        share = _share_of_class(each, column, tried)
        if share >= MOST:
            merits[name] = (round(share, 2), is_users)
    if not merits:
        return None
    return DATA_CLASSES[max(merits, key=merits.__getitem__)]


def _share_of_class(kind: ValueClass, column: str, counts: Mapping[str, int]) -> float:
    """Of the rows. It is 0 where the class needs the column's name, and the values leave a doubt."""
    candidates = list(counts)
    fewest = 1.0
    if kind.named and not kind.is_named_by(column):
        if not kind.telling:
            return 0
        candidates = list(filter(re.compile(kind.telling).fullmatch, counts))
        if kind.values:  # a short code is in some list by chance, so there must be many of them, and few others
            fewest = max(ENOUGH_MEMBERS, 0.8 * len(counts))
    if len(candidates) < fewest:
        return 0
    fitting = list(filter(kind.accepts, candidates))
    if len(fitting) < fewest:
        return 0
    return sum(counts[text] for text in fitting) / sum(counts.values())


def _alternating(weighted: str, digits: Expr) -> Expr:
    """The digits add up to a multiple of ten, with every second from the right counted as its place in `weighted`."""
    padded = Expr("left_pad", TEXT, digits, 20, "0").shared()
    places = [
        Expr("position", INTEGER, string.digits if n % 2 else weighted, substring(padded, n + 1, 1)) for n in range(20)
    ]
    return (Expr("add_all", INTEGER, *places) % 10).eq(0)  # places count from 1, which adds 20


def _modulo_97(iban: Expr) -> Expr:
    digits = concat(substring(iban, 5, 30), substring(iban, 1, 4))
    for value, letter in enumerate(string.ascii_uppercase, 10):
        digits = replace(digits, letter, str(value))
    padded = Expr("left_pad", TEXT, digits, 75, "0").shared()
    parts = [Expr("parse", INTEGER, substring(padded, 61 - power, 15)) for power in range(0, 75, 15)]
    terms = [Expr("*", INTEGER, piece, pow(10, 15 * n, 97)) for n, piece in enumerate(parts)]
    return (Expr("add_all", INTEGER, *terms) % 97).eq(1)


def _iban() -> str:
    kinds = {"n": r"\d", "a": "[A-Z]", "c": r"[A-Z\d]"}
    layouts = {code: info["bban"] for _, code, _, info, _ in import_module("stdnum.numdb").get("iban").prefixes}
    return "|".join(
        rf"{code}\d\d" + "".join(f"{kinds[kind]}{{{count}}}" for count, kind in re.findall(r"(\d+)!(\w)", layout))
        for code, layout in layouts.items()
    )


def _phone() -> str:
    """After a plus, a country's code and a length that it has. A national number could be of any country."""
    library = import_module("phonenumbers")
    international = []
    for code, regions in library.COUNTRY_CODE_TO_REGION_CODE.items():
        plans = [library.PhoneMetadata.metadata_for_region_or_calling_code(code, region) for region in regions]
        lengths = sorted({length for plan in plans for length in plan.general_desc.possible_length})
        international.append(f"{code}(?:" + "|".join(rf"\d{{{length}}}" for length in lengths) + ")")
    return rf"(?:\+(?:{'|'.join(international)})|\d{{7,15}})(?:(?:x|ext)\d{{1,6}})?"


def _iso(database: str, *fields: str) -> list[str]:
    entries = getattr(import_module("pycountry"), database)
    return [value for entry in entries for field in fields if (value := getattr(entry, field, None))]


def _us_states() -> list[str]:
    return [state.code[3:] for state in import_module("pycountry").subdivisions.get(country_code="US")]


_LABEL = r"[A-Za-z\d\xa1-\uffff]+(?:-+[A-Za-z\d\xa1-\uffff]+)*"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~\xa1-\uffff-]+"
_BYTE, _HEX = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)", "[0-9A-Fa-f]"
_IP4, _WORD = rf"{_BYTE}(?:\.{_BYTE}){{3}}", f"{_HEX}{{1,4}}"
_IP6 = "|".join(
    [f"{_WORD}(?::{_WORD}){{7}}", f"(?:{_WORD}:){{7}}:", f"::(?i:ffff):{_IP4}"]
    + [f"{f'(?:{_WORD}:){{{n}}}' if n else ':'}:(?:{_WORD}(?::{_WORD}){{0,{6 - n}}})?" for n in range(7)]
)
_COUNTRY, _CODE = "country|nation|nationality|citizenship|cntry|ctry", "[A-Z]{2,3}"
_PERSON = "first|last|full|given|family|middle|maiden|customer|contact|employee|patient|person|user|holder"

DATA_CLASSES |= {
    each.name: each
    for each in [
        ValueClass("email", True, rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+"),
        ValueClass("phone", True, _phone, None, r"\w*phone|tel|mobile|fax|msisdn", r"\+\d[\d ()-]{8,}", r"[ ()./-]"),
        ValueClass(
            "iban", True, _iban, None, "iban", r"[A-Z]{2}\d\d[A-Z\d ]{11,}", " ",
            Checksum(_modulo_97, "iban", (False,)),  # without each country's own check digits
        ),
        ValueClass(
            "credit_card", True, r"[2-6]\d{12,18}", None, "card|pan|cc", r"(?:\d{4}[ -]?){3}\d{3,4}", "[ -]",
            Checksum(partial(_alternating, "0516273849"), "luhn"),
        ),
        ValueClass("us_ssn", True, r"\d{3}-\d\d-\d{4}|\d{9}", None, "ssn|social security", r"\d{3}-\d\d-\d{4}"),
        ValueClass("ip_address", True, f"{_IP4}|{_IP6}", None, "ip|ipv|addr|address", r".*:.*|\d\d+\.\d+\.\d+\.\d+"),
        ValueClass("mac_address", True, f"{_HEX}{{2}}(?:[:-]{_HEX}{{2}}){{5}}"),
        ValueClass("url", False, rf"(?i:https?|ftp)://(?:[^\s/@]+@)?{_LABEL}(?:\.{_LABEL})*(?::\d+)?(?:[/?#]\S*)?"),
        ValueClass("uuid", False, f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"),
        ValueClass(
            "ean", False, r"\d{8}|\d{12,14}", None, "ean|gtin|upc|isbn|barcode", None, "[ -]",
            Checksum(partial(_alternating, "0741852963"), "ean"),
        ),
        ValueClass("country", False, None, partial(_iso, "countries", "alpha_2"), _COUNTRY, _CODE),
        ValueClass("country_alpha3", False, None, partial(_iso, "countries", "alpha_3"), _COUNTRY, _CODE),
        ValueClass("currency", False, None, partial(_iso, "currencies", "alpha_3"), "currency|ccy|curr", _CODE),
        ValueClass("language", False, None, partial(_iso, "languages", "alpha_2"), "language|lang"),
        ValueClass("us_state", False, None, _us_states, "state|st", _CODE),
        ValueClass("us_zip", False, r"\d{5}(?:-\d{4})?", None, "zip|zipcode"),
        ValueClass("person_name", True, named=f"(?:{_PERSON}) ?name|surname|forename"),
        ValueClass("street_address", True, named="street|address"),
        ValueClass("birth_date", True, named="dob|birth ?(?:date|day)|date of birth"),
    ]
}  # fmt: skip
