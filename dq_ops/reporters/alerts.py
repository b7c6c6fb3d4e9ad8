"""Alerts by email and by webhook. They hold the verdict, its reasons and a link, and no cell value or password."""

import base64
import html
import json
import re
import smtplib
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parsedate_to_datetime
from http import HTTPStatus
from typing import Any, Literal
from urllib import request
from urllib.error import HTTPError
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from dq_ops.model.errors import OutageError, SuiteError
from dq_ops.model.report import MOST_IN_BRIEF, Result
from dq_ops.model.text import printable
from dq_ops.options import listed
from dq_ops.reporters.base import Reporter
from dq_ops.reporters.links import is_on_the_web
from dq_ops.reporters.views import Report

PATIENCE = 10.0  # seconds, for each answer of a mail server, and for all tries of a webhook
FIRST_PAUSE = 0.25  # seconds, after a 429 that asks for no longer
LONGEST_SUBJECT, LONGEST_LINE = 200, 400
LONGEST_POST = 3000  # Slack cuts a message of 4,000 characters in two
USAGE = "an alert goes to a webhook's https://... URL, or to smtp://user:password@host:587?to=a@b.org&from=c@b.org"
PORTS = {"smtp": 25, "smtps": 465}


def _cut(text: str, most: int) -> str:
    line = printable(text)
    return line if len(line) <= most else line[: most - 1] + "…"


def _verdict(report: Report) -> str:
    """People hear of a run that passed only if an earlier one did not."""
    return report.verdict() if report.blocked else "RECOVERED"


def _contacts(contacts: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{label.capitalize()}: {said}" for label, said in contacts]


def _problem(result: Result, report: Report) -> str:
    own = [contact for contact in result.contacts() if contact not in report.contacts()]
    return "\n  ".join(_cut(line, LONGEST_LINE) for line in (result.bullet(), *_contacts(own)))


def _lines(report: Report, room: int | None = None) -> list[str]:
    """The verdict, the run, whom to ask and the first problems, within `room` characters."""
    run = f"Run {report.run_id}" + ("" if report.partition is None else f", partition {report.partition}")
    heading = [_cut(line, LONGEST_LINE) for line in (report.headline(), run, *_contacts(report.contacts()))]
    problems = report.reasons()
    shown = [_problem(result, report) for result in problems[:MOST_IN_BRIEF]]
    while room and len(html.escape("\n".join(heading + shown))) > room and len(shown) > 1:
        shown.pop()
    if len(shown) < len(problems):
        shown.append(f"- and {len(problems) - len(shown):,} more")
    return heading + shown


def _next_step(report: Report) -> list[str]:
    return [printable(report.next_step)] if report.next_step else []


def _split(url: str) -> SplitResult:
    """No error repeats the URL, which is a secret."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.hostname and parts.port != 0 and not parts.fragment:
            return parts
    raise SuiteError(f"{USAGE}; in a password, write / as %2F, ? as %3F and # as %23")


def _outage(what: str, error: Exception) -> OutageError:
    """A server's own words may repeat what it was sent, so only their code is kept."""
    code = getattr(error, "smtp_code", None) or getattr(error, "code", "")
    cause = error.reason if isinstance(getattr(error, "reason", None), OSError) else error  # type: ignore[attr-defined]
    return OutageError(f"{what}: {type(cause).__name__} {code}".strip())


@dataclass(frozen=True)
class EmailReporter(Reporter):
    """With `tls="auto"` it uses STARTTLS if the server offers it, and insists on it before sending a password."""

    host: str
    to: str | Sequence[str]
    sender: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: Literal["auto", "starttls", "ssl", "none"] = "auto"

    def __post_init__(self) -> None:
        if self.tls not in ("auto", "starttls", "ssl", "none"):
            raise SuiteError("an email's `tls` is auto, starttls, ssl or none")
        if self.password and not self.user:
            raise SuiteError("an email's `password` needs a `user`")
        addresses = [*self._recipients, self._sender] if self._recipients else [""]
        if not all(re.fullmatch(r"[^\s@<>,;]+@[^\s@<>,;]+", address) for address in addresses):
            raise SuiteError("an email needs `to`, and it and the sender are plain addresses, such as data@example.org")

    @classmethod
    def from_url(cls, url: str) -> "EmailReporter":
        parts = _split(url)
        query = parse_qsl(parts.query.replace("+", "%2B"))  # a plus belongs to the address
        settings: dict[str, Any] = {"tls": "ssl" if parts.scheme == "smtps" else "auto"} | dict(query)
        if settings.keys() - {"to", "from", "tls"} or parts.path.strip("/"):
            raise SuiteError(f"{USAGE}; it may also have `tls`")
        user, password = (each and unquote(each) for each in (parts.username, parts.password))
        to = [value for key, value in query if key == "to"]
        return cls(str(parts.hostname), to, settings.get("from"), parts.port, user, password, settings["tls"])

    @property
    def _recipients(self) -> list[str]:
        return [address.strip() for each in listed(self.to) for address in each.split(",")]

    @property
    def _sender(self) -> str:
        return self.sender or (self.user if self.user and "@" in self.user else self._recipients[0])

    def _message(self, report: Report) -> EmailMessage:
        message = EmailMessage()
        subject = f"[dq-ops] {_verdict(report)}: {report.subject()} {report.partition or ''}"
        # A mail reader decodes =?...?= into any character at all, line ends included.
        message["Subject"] = _cut(subject.strip().replace("=?", "= ?"), LONGEST_SUBJECT)
        message["From"], message["To"] = self._sender, ", ".join(self._recipients)
        message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=self._sender.partition("@")[2])
        message["Auto-Submitted"] = "auto-generated"
        link = ["", f"The report: {printable(report.link)}"] if report.link else []
        message.set_content("\n".join([*_lines(report), *link, *_next_step(report)]), cte="quoted-printable")
        return message

    def _connect(self) -> smtplib.SMTP:
        port, name = self.port or PORTS["smtps" if self.tls == "ssl" else "smtp"], socket.gethostname()
        if self.tls == "ssl":
            return smtplib.SMTP_SSL(self.host, port, name, timeout=PATIENCE, context=ssl.create_default_context())
        return smtplib.SMTP(self.host, port, name, timeout=PATIENCE)

    def send(self, report: Report) -> None:
        try:
            with closing(self._connect()) as server:
                server.ehlo()
                offered = server.has_extn("starttls")
                if self.tls == "starttls" or (self.tls == "auto" and (offered or self.password)):
                    if not offered:
                        raise OutageError(f"the mail server {self.host} offers no TLS; `tls` may be set to none")
                    server.starttls(context=ssl.create_default_context())
                if self.user and self.password:
                    server.login(self.user, self.password)
                refused = server.send_message(self._message(report))
                with suppress(OSError):  # it has the message
                    server.quit()
        except (OSError, ValueError) as error:
            raise _outage(f"the mail server {self.host}", error) from None
        if refused:
            raise OutageError(f"the mail server {self.host} refused {', '.join(refused)}")

    def recovered(self, report: Report) -> None:
        self.send(report)

    def address(self) -> str:
        return f"smtp://{self.host}:{self.port}?to={','.join(sorted(self._recipients))}"


class _NoRedirects(request.HTTPRedirectHandler):
    """A redirect turns a POST into a GET, which would succeed and tell nobody."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _retry_after(header: str | None) -> float:
    """Seconds, from a number of them or from a date."""
    text = (header or "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    try:
        return parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return 0


def _post(post: request.Request) -> None:
    """Only a 429 is tried again, since only that says for sure that nobody was told."""
    deadline = time.monotonic() + PATIENCE
    pause = FIRST_PAUSE
    while True:
        try:
            timeout = max(deadline - time.monotonic(), FIRST_PAUSE)
            request.build_opener(_NoRedirects).open(post, timeout=timeout).close()
            return
        except HTTPError as error:
            error.close()
            wait = max(_retry_after(error.headers.get("Retry-After")), pause)
            if error.code != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() + wait >= deadline:
                raise
        time.sleep(wait)
        pause *= 2


@dataclass(frozen=True)
class WebhookReporter(Reporter):
    """Posts {"text": ...}, as Slack's incoming webhooks and their imitators take it."""

    url: str = field(repr=False)

    def __post_init__(self) -> None:
        if _split(self.url).scheme not in ("http", "https"):
            raise SuiteError(USAGE)
        if re.search(r"[^!-~]", _split(self.url)._replace(netloc="").geturl()):
            raise SuiteError("a webhook's URL has a space or a character to percent-encode; give several as a list")

    def _text(self, report: Report) -> str:
        """In a code block nothing is markup, a mention or a link, once the block cannot be closed from within."""
        lines = [*_lines(report, LONGEST_POST), *_next_step(report)]
        block = html.escape("\n".join(lines).replace("`", "'"), quote=False)
        text = f"*dq-ops: {_verdict(report)}*\n```\n{block}\n```"
        if is_on_the_web(report.link):
            return f"{text}\n<{html.escape(quote(str(report.link), safe='%/:?#[]@&=+,;'))}|Open the report>"
        place = html.escape(printable(report.link).replace("`", "'"), quote=False)
        return f"{text}\nThe report: `{place}`" if report.link else text

    def send(self, report: Report) -> None:
        parts, headers = _split(self.url), {"Content-Type": "application/json", "User-Agent": "dq-ops"}
        login, _, address = parts.netloc.rpartition("@")
        if login:
            headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        body = json.dumps({"text": self._text(report)}).encode()
        # Not httpx or requests, which log each URL.
        post = request.Request(parts._replace(netloc=address).geturl(), body, headers)
        try:
            _post(post)
        except Exception as error:  # http.client has kinds of its own, whose text holds the URL
            raise _outage(f"the webhook at {parts.hostname}", error) from None

    def recovered(self, report: Report) -> None:
        self.send(report)

    def address(self) -> str:
        parts = _split(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def as_reporter(given: Any) -> Reporter:
    if isinstance(given, Reporter):
        return given
    if not isinstance(given, str) or "://" not in given:
        raise SuiteError(f"{USAGE}, or to an instance of dq.Reporter")
    return EmailReporter.from_url(given) if _split(given).scheme in PORTS else WebhookReporter(given)
