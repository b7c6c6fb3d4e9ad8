"""Service levels. Those on the age of the data are checks; the others are promises about the service."""

from collections.abc import Mapping
from datetime import timedelta

from dq_ops.model.values import as_duration, parse_number
from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.formats.odcs.contract import Contract, Part
from dq_ops.suite.formats.odcs.scope import Prose, Scope, check_keys

AGES = ("freshness", "latency", "ly")
UNITS = {
    timedelta(seconds=1): ("s", "sec", "second", "seconds"),
    timedelta(minutes=1): ("m", "min", "minute", "minutes"),
    timedelta(hours=1): ("h", "hr", "hour", "hours"),
    timedelta(days=1): ("d", "day", "days"),
    timedelta(weeks=1): ("w", "week", "weeks"),
    timedelta(days=365): ("y", "yr", "year", "years"),
}


def _age(agreement: Part) -> timedelta:
    value = str(agreement.get("value"))
    count = parse_number(value)
    if count is None:
        try:
            return as_duration(value)
        except ValueError:
            raise NotImportedError("its `value` must be a number, or a duration such as PT6H") from None
    for length, names in UNITS.items():
        if str(agreement.get("unit")).lower() in names:
            return length * float(count)
    raise NotImportedError("its `unit` must be s, min, h, d, w or y")


def read_agreement(contract: Contract, agreement: Part, scopes: Mapping[str, Scope], drafts: Drafts) -> None:
    check_keys(agreement, standard.keys_of("ServiceLevelAgreementProperty"), drafts, None)
    if str(agreement.get("property")).strip().lower() not in AGES:
        return
    elements = agreement.get("element") or contract.root.get("slaDefaultElement")
    if not elements:
        drafts.left_out.append(Prose(agreement.place(), "it cannot be checked, since no `element` names a column"))
        return
    only_table = contract.tables[0] if len(contract.tables) == 1 else None
    for element in map(str.strip, str(elements).split(",")):
        whole = contract.table(element)
        if whole:
            why = "it cannot be checked, since its `element` is a table and not a column"
            drafts.left_out.append(Prose(agreement.place(), why, scopes[whole.name].suite_name))
            continue
        with drafts.guarding(None, agreement.place()):
            table, column = contract.own_column(element, only_table)
            scope = scopes[table]
            with scope.check(agreement.place()) as rules:
                rules.append({"rule": "freshness", "column": column, "max_age": _age(agreement)})
                rules.extend(scope.needs_rows())
