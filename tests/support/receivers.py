"""A real SMTP server and an HTTP receiver, on loopback."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support import free_port

PASSWORD = "CANARY-p@ss/word"


@contextmanager
def mail_server(**settings):
    """It takes only PASSWORD, and refuses the address nobody@example.org."""
    inbox = SimpleNamespace(port=free_port(), mails=[], logins=[])

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, options):
            if address == "nobody@example.org":
                return "550 no such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            seen = {"message": message, "text": message.get_content(), "raw": envelope.content.decode()}
            encrypted = server.transport.get_extra_info("ssl_object") is not None
            inbox.mails.append(SimpleNamespace(to=envelope.rcpt_tos, encrypted=encrypted, **seen))
            return "250 OK"

    def authenticate(server, session, envelope, mechanism, given):
        inbox.logins.append(given.login.decode())
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

    usual = {"authenticator": authenticate, "auth_require_tls": False, "server_hostname": "localhost"}
    controller = Controller(Handler(), "127.0.0.1", inbox.port, ready_timeout=30, **usual, **settings)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()


@contextmanager
def webhook():
    """A path that is a number is answered with that status, and /silent is not answered.

    /busy/N/WAIT answers its first N posts with 429, and WAIT as Retry-After. While `down` is set, all get 503.
    """
    posts, closing, down = [], threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            posts.append(SimpleNamespace(path=self.path, text=body["text"], headers=self.headers))
            if self.path.startswith("/silent"):
                closing.wait()
            elif down.is_set():
                self.send_error(503)
            elif self.path.startswith("/busy"):
                refusals, wait = self.path.split("/")[2:4]
                self.send_response(429 if sum(post.path == self.path for post in posts) <= int(refusals) else 200)
                self.send_header("Retry-After", unquote(wait))
                self.end_headers()
            else:
                self.do_GET()

        def do_GET(self):
            status = self.path.split("/")[1]
            self.send_response(int(status) if status.isdigit() else 200)
            self.send_header("Location", "/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield SimpleNamespace(port=server.server_port, url=url, posts=posts, down=down)
        finally:
            closing.set()
            server.shutdown()
