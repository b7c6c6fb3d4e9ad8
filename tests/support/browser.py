"""Headless Chromium, driven through the DevTools protocol over a pipe. It opens no port, and reaches only 127.0.0.1."""

import base64
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

FLAGS = [
    *("--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--remote-debugging-pipe", "--no-first-run"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *("--no-proxy-server", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--disable-breakpad", "--no-pings", "--disable-extensions"),
]


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.calls, self.events, self.session = process, b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _next(self):
        while b"\0" not in self.unread:
            self.unread += (more := self.process.stdout.read1())
            assert more, "Chromium has ended; is it installed?"
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def _reply_to(self, method, params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._next()).get("id") != self.calls:
            pass
        return reply

    def call(self, method, **params):
        reply = self._reply_to(method, params)
        assert "result" in reply, reply
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, place, width=1200, dark=False, height=800):
        """A URL, or the Path of a file."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.events.clear()
        self.call("Page.navigate", url=place if isinstance(place, str) else place.as_uri())
        while not self.heard("Page.loadEventFired"):
            self._next()

    def ask(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def until(self, expression, seconds=300):
        """Its first true value. Until then it may throw, and the page may give way to another."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            reply = self._reply_to("Runtime.evaluate", {"expression": expression, "returnByValue": True})
            value = reply.get("result", {}).get("result", {}).get("value")
            if value and "exceptionDetails" not in reply["result"]:
                return value
            time.sleep(0.1)
        raise TimeoutError(f"{expression} never held; the page says: {self.ask('document.body.innerText')}")

    def click(self, text, selector="a, button"):
        """Waits for an enabled element whose text starts so."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        wanted = f"e => !e.disabled && e.textContent.trim().startsWith({json.dumps(text)})"
        self.until(f"{elements}.find({wanted}).click() ?? true")

    def type(self, selector, text):
        field = f"document.querySelector({json.dumps(selector)})"
        self.until(f"{field}.focus() ?? document.activeElement === {field}")
        self.call("Input.insertText", text=text)

    def each(self, selector, expression="e.textContent.trim()"):
        return self.ask(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


def log_in(browser, airflow, user):
    """Through the form of Airflow's simple auth manager."""
    browser.open(f"{airflow.url}/auth/login")
    browser.type("input[name=username]", user)
    browser.type("input[name=password]", airflow.passwords[user])
    browser.click("", "button[type=submit]")
    browser.until("!location.pathname.startsWith('/auth') && !!document.querySelector('a[href=\"/dags\"]')")


@contextmanager
def chromium(folder):
    """Chromium reads its commands from descriptor 3, and answers on 4."""
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS, f"--user-data-dir={folder}"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
