"""The keywords of a run, as the arguments of an operator."""

import inspect
from collections.abc import Callable, Mapping
from typing import TypeVar

from dq_ops.integration import Keyword, keywords_of

# `params` are Airflow's own, and its listener sends the lineage. Every gate has the other two, with a suite or without.
NOT_ARGUMENTS = ("params", "lineage", "report_url", "alert_to")
RENAMED = {"timeout": "query_timeout"}  # a sensor has a `timeout` of its own

CHECKING = {name: how for name, how in keywords_of("check").items() if name not in NOT_ARGUMENTS}
PUBLISHING = {name: how for name, how in keywords_of("publish").items() if "check" not in how.verbs}
REPLAYING = {name: how for name, how in keywords_of("replay").items() if name not in NOT_ARGUMENTS}

Constructor = TypeVar("Constructor", bound=Callable[..., None])


def argument_for(keyword: str) -> str:
    return RENAMED.get(keyword, keyword)


def templated(keywords: Mapping[str, Keyword]) -> list[str]:
    """The UI shows each templated argument, so no secret is one."""
    is_text = [name for name, how in keywords.items() if how.shape not in ("flag", "object")]
    return [argument_for(name) for name in is_text if not keywords[name].is_secret]


def taking(keywords: Mapping[str, Keyword]) -> Callable[[Constructor], Constructor]:
    """Name them in a constructor's signature, by which Airflow applies `default_args` and vets `partial`."""

    def decorate(constructor: Constructor) -> Constructor:
        *own, rest = inspect.signature(constructor).parameters.values()
        added = [
            inspect.Parameter(argument_for(name), inspect.Parameter.KEYWORD_ONLY, default=None) for name in keywords
        ]
        constructor.__signature__ = inspect.Signature([*own, *added, rest])  # type: ignore[attr-defined]
        return constructor

    return decorate
