"""What SodaCL's `valid format` accepts under each name, as patterns to search for."""

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import NotImportedError

HEX = "[0-9a-fA-F]"
DAY = r"(0?[1-9]|[12]\d|3[01])"
MONTH = "(0?[1-9]|1[0-2])"
YEAR = r"([12]\d)?\d{2}"
HOURS = {"24h": r"([01]?\d|2[0-3])", "12h": r"(0?\d|1[0-2])"}
MINUTE = r"[0-5]?\d"
FRACTION = r"([.,]\d+)?"
SEPARATORS = {"": "[.,]", " point": r"\.", " comma": ","}
LETTERS = "a-zA-Z\u00c0-\u0233"


def _signed(name: str, digits: str, zero: str, unit: str = "") -> dict[str, str]:
    return {
        name: f"[-+]? *{digits}{unit}",
        f"positive {name}": rf"\+? *{digits}{unit}",
        f"negative {name}": f"(- *{digits}|{zero}){unit}",
    }


def _numbers() -> dict[str, str]:
    formats = _signed("integer", r"\d+", "0+")
    for suffix, separator in SEPARATORS.items():
        digits = rf"(\d*{separator})?\d+"
        zero = f"(0*{separator})?0+"
        formats |= _signed(f"decimal{suffix}", digits, zero)
        formats |= _signed(f"percentage{suffix}", digits, zero, " *%")
    amounts = {
        "money": r"(\d*[.,])?\d+",
        "money point": r"\d{1,3}(,\d{3})*(.\d+)?",  # Soda takes any character for the point
        "money comma": r"\d{1,3}(\.\d{3})*(,\d+)?",
    }
    return formats | {name: f"[-+]? *{amount} *([a-z]{{3}}|[A-Z]{{3}})" for name, amount in amounts.items()}


def _times() -> dict[str, str]:
    iso_day = r"[12]\d{3}-?((0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])|[0-3]\d{2}|W[0-5]\d(-?[1-7])?)"
    iso_time = rf"{HOURS['24h']}(:?[0-5]\d(:?[0-5]\d{FRACTION})?)?(Z|[-+]{HOURS['24h']}:?[0-5]\d)?"
    formats = {
        "date us": "[-./]".join([MONTH, DAY, YEAR]),
        "date eu": "[-./]".join([DAY, MONTH, YEAR]),
        "date inverse": "[-./]".join([YEAR, MONTH, DAY]),
        "date iso 8601": f"{iso_day}([T ]{iso_time})?",
    }
    for clock, hour in HOURS.items():
        formats[f"time {clock}"] = f"{hour}:{MINUTE}(:{MINUTE}{FRACTION})?"
        formats[f"time {clock} nosec"] = f"{hour}:{MINUTE}"
        formats[f"timestamp {clock}"] = f"{hour}:{MINUTE}:{MINUTE}{FRACTION}"
    return formats


def _ipv6() -> str:
    group = f"{HEX}{{1,4}}"
    ipv4 = r"\.".join([r"(1?\d?\d|2[0-4]\d|25[0-5])"] * 4)
    shortened = [f"({group}:){{{before}}}(:|(:{group}){{1,{7 - before}}})" for before in range(1, 7)]
    forms = [
        f"({group}:){{7}}({group}|:)",
        *shortened,
        f":(:|(:{group}){{1,7}})",
        f"fe80:(:{HEX}{{0,4}}){{0,4}}%[a-zA-Z0-9]+",
        f"(({group}:){{1,4}}:|::(ffff(:0{{1,4}})?:)?){ipv4}",
    ]
    return f"^({'|'.join(forms)})$"


NUMERIC = _numbers()
PATTERNS = {name: f"^ *{pattern} *$" for name, pattern in (NUMERIC | _times()).items()} | {
    "uuid": f"^{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}$",
    "ip address": r"^\d{1,3}(\.\d{1,3}){3}$",
    "ipv4 address": r"^\d{1,3}(\.\d{1,3}){3}$",
    "ipv6 address": _ipv6(),
    "email": rf"^[-+%._\d{LETTERS}]+@[-%._\d{LETTERS}]+\.[a-zA-Z]{{2,4}}$",
    "phone number": r"^((\+\d\d?\s)?\(?\d{3}\)?[-.\s])?\d{3}[-.\s]\d{4}$",
    # Soda anchors only the first and the last of its forms.
    "credit card number": r"^\d{14}|\d{15,19}|\d{4}(-\d{4}){3}|\d{4}( \d{4}){3}$",
}


def pattern_of(name: str) -> str:
    if name not in PATTERNS:
        raise NotImportedError(f"Soda has no format `{name}`{did_you_mean(name, PATTERNS)}")
    return PATTERNS[name]
