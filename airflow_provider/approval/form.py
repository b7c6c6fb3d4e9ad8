"""The form that Airflow shows under Required Actions. It holds no cell value."""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk import Context

from airflow_provider.approval.answer import APPROVE, LONGEST_REASON, REJECT, Approvers, as_users
from airflow_provider.approval.failure import Failure
from dq_ops.integration import is_on_the_web, printable

if TYPE_CHECKING:
    from dq_ops import Report, Result

SHOWN = "dq_failure"
"""The key in the reason's schema that holds the failure. No answer can change a schema."""


def page_of_task(context: Context, tab: str) -> str:
    return f"{context['ti'].log_url.partition('?')[0]}/{tab}"


def open_form(
    report: "Report", failure: Failure, context: Context, approvers: Approvers | None, publishes: bool, remembers: bool
) -> Failure:
    """Wipes any earlier answer, and gives the failure that the form now shows.

    That may be an earlier try's: Airflow 3.3 keeps a task instance's first form through every clear and retry.
    """
    # Not `upsert_hitl_detail`, which sends the same message but drops the reply.
    from airflow.sdk.execution_time.comms import CreateHITLDetailPayload
    from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

    has_bad_rows = any(result.leaves_bad_rows for result in report.results)
    request = {
        "ti_id": context["ti"].id,
        "options": [APPROVE, REJECT],
        "subject": printable(f"Accept the failure of {report.suite} for {report.partition}?"),
        "body": _body(report, context, publishes, has_bad_rows),
        "params": _fields(failure, offers_rows=publishes and has_bad_rows, offers_level=remembers),
        "assigned_users": as_users(approvers),
    }
    form: Any = SUPERVISOR_COMMS.send(CreateHITLDetailPayload.model_validate(request))
    shown = (form.params or {}).get("reason", {}).get("schema", {}).get(SHOWN)
    return Failure(**shown) if shown else Failure("", [])  # the form of another kind of task that had this id


def _fields(failure: Failure, offers_rows: bool, offers_level: bool) -> dict[str, Any]:
    reason = {"type": "string", "title": "Reason", "minLength": 1, "maxLength": LONGEST_REASON, SHOWN: asdict(failure)}
    # Airflow 3.3.0 would fill the field with "[object Object]" for None, and that would pass for a reason.
    fields = {"reason": {"value": "", "description": "It is recorded with your name.", "schema": reason}}
    if offers_rows:
        fields["load_rows"] = _switch("Load the failing rows", "Otherwise they go to the quarantine.")
    if offers_level:
        fields["new_level"] = _switch("This is the new normal", "Later runs are then compared with this one too.")
    return fields


def _switch(title: str, description: str) -> dict[str, Any]:
    schema = {"type": ["boolean", "null"], "title": title}  # without null, Airflow marks it as required
    return {"value": False, "description": description, "schema": schema}


def _body(report: "Report", context: Context, publishes: bool, has_bad_rows: bool) -> str:
    """In Markdown. It lists every result that an approval waives, however many there are."""
    blocking = [result for result in report.results if result.blocks]
    items = [f"- {_text(result.explain())}{_contacts(result)}" for result in blocking]
    items += [f"- Behind bad\\_rate, {_text(result.explain())}" for result in report.causes()]
    if publishes:
        effect = "publishes it"
    elif has_bad_rows:
        effect = "lets the next tasks run on it, **failing rows included**"
    else:
        effect = "lets the next tasks run"
    tab = _link("The full report", page_of_task(context, "plugin/dq-report"))
    paragraphs = [
        _text(report.headline()),
        "\n".join(items),
        f"Found by try {context['ti'].try_number}, at {report.checked_at:%Y-%m-%d %H:%M %Z}. {tab}",
        f"**Approve** checks the data again, and {effect}. Anything worse than the above still blocks.",
    ]
    return "\n\n".join(paragraphs)


def _contacts(result: "Result") -> str:
    owner, runbook = result.owner, result.runbook
    lines = []
    if owner:
        lines.append(f"Owner: **{_text(owner)}**")
    if runbook:
        lines.append(f"Runbook: {_link(runbook, runbook) if is_on_the_web(runbook) else _text(runbook)}")
    return "".join(f"  \n  {line}" for line in lines)


def _text(text: str) -> str:
    """Names come from suites and from files' headers, and must not become links or pictures."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", printable(text))


def _link(text: str, url: str) -> str:
    return f"[{_text(text)}]({quote(url, safe=':/?#@&=+%,;')})"
