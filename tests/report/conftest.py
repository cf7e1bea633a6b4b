"""The `browser` fixture: headless Chromium, driven through the DevTools protocol."""

import json
import os
import shutil
import subprocess

import pytest

# --remote-debugging-pipe reads descriptor 3 and writes descriptor 4, so no port is opened.
REDIRECT_SCRIPT = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
CHROMIUM_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser:
    """One tab of a Chromium process whose stdin and stdout carry NUL-terminated JSON messages."""

    def __init__(self, process):
        self._process = process
        self._messages = []  # received since the last `open`
        self._read_buffer = b""
        self._request_id = 0
        self._session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        """Send a DevTools request and return the result of its response."""
        self._request_id += 1
        request = {"id": self._request_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (response := self._read_message()).get("id") != self._request_id:
            pass
        assert "error" not in response, response
        return response["result"]

    def open_page(self, path, width=1100, dark=False):
        """Load the file at `path` in a viewport of `width` pixels, and wait for its load event."""
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self._messages.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._get_events("Page.loadEventFired"):
            self._read_message()

    def evaluate_script(self, script):
        """Evaluate JavaScript in the page and return its value."""
        response = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in response, response
        return response["result"].get("value")

    def get_texts(self, selector):
        """Return the text content of each element that matches a CSS selector."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate_script(f"{elements}.map(element => element.textContent.trim())")

    def click(self, selector):
        self.evaluate_script(f"document.querySelector({json.dumps(selector)}).click()")

    @property
    def console_messages(self):
        """The log entries, uncaught exceptions and console calls since the last `open`."""
        return self._get_events(
            "Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"
        )

    @property
    def requested_urls(self):
        """The URLs requested since the last `open`, except data: URLs."""
        urls = (event["request"]["url"] for event in self._get_events("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]

    def _read_message(self):
        while b"\0" not in self._read_buffer:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium closed the DevTools pipe"
            self._read_buffer += chunk
        text, _, self._read_buffer = self._read_buffer.partition(b"\0")
        self._messages.append(json.loads(text))
        return self._messages[-1]

    def _get_events(self, *methods):
        return [message["params"] for message in self._messages if message.get("method") in methods]


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    command = ["sh", "-c", REDIRECT_SCRIPT, "sh", chromium, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
