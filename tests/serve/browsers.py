"""One small interface to a tab of Chromium or of Firefox, with real clicks and keys.

Playwright drives only its own build of Firefox, so the installed one is driven by WebDriver BiDi.
"""

import base64
import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE_SECONDS = 60
_KEYS = {"Tab": "\ue004", "Enter": "\ue007", "ArrowRight": "\ue014"}
_WATCH = """() => {
    window.faults = [];
    addEventListener("error", ({ message }) => faults.push(message));
    addEventListener("unhandledrejection", ({ reason }) => faults.push(`${reason} ${reason.stack}`));
    addEventListener("securitypolicyviolation", ({ blockedURI }) => blockedURI === "eval" || faults.push(blockedURI));
}"""


def eventually(attempt, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := attempt()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.03)
    return found


class Tab:
    """A subclass has `open`, `resize`, `run`, `press`, `choose_file`, `screenshot` and `_click_at`."""

    def on(self, selector, expression, *values):
        """The value of an expression of `e`, the element, and of `v`, the values. None if there is no element."""
        function = f"(s, ...v) => {{ const e = document.querySelector(s); return e && ({expression}) }}"
        return self.run(function, selector, *values)

    def text(self, selector):
        return self.on(selector, "e.checkVisibility() ? e.innerText : ''") or ""

    def texts(self, selector):
        return self.run("s => [...document.querySelectorAll(s)].map(e => e.textContent)", selector)

    def sees(self, selector, *words):
        """Waits until the element shows all these words, and is not about to change."""
        settled = "!e.closest('[aria-busy=true], .editing')"
        eventually(
            lambda: (
                (text := self.text(selector)) and all(w in text for w in words) and self.on(selector, settled)
            ),
            lambda: f"{selector} lacks {words}: {self.text(selector)!r}; {self.run('() => faults')}",
        )

    def click(self, selector):
        middle = """e.checkVisibility() && (e.scrollIntoView({block: "center"}), b = e.getBoundingClientRect(),
            p = [b.x + b.width / 2, b.y + b.height / 2], e.contains(document.elementFromPoint(...p)) && p)"""

        def at_rest():
            place = self.on(selector, middle)
            time.sleep(0.03)
            return place == self.on(selector, middle) and place

        self._click_at(*map(round, eventually(at_rest, lambda: f"no {selector}")))

    def type(self, selector, text):
        self.click(selector)
        self.on(selector, "e.select()")
        self.press(*text)

    def put(self, selector, value):
        """As a paste into a text box, or a choice in a list."""
        events = "['input', 'change'].map(type => e.dispatchEvent(new Event(type, {bubbles: true})))"
        eventually(lambda: self.on(selector, f"(e.value = v[0], {events})", value))

    def drop(self, name, text):
        dropping = """(name, text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }"""
        self.run(dropping, name, text)

    def download(self, selector):
        before = set(self.downloads.iterdir())
        self.click(selector)

        def arrived():
            new = set(self.downloads.iterdir()) - before
            return len(new) == 1 and (file := new.pop()).suffix != ".part" and file.stat().st_size and file

        return eventually(arrived, lambda: self.text("main"))


class _ChromiumTab(Tab):
    def __init__(self, page, downloads):
        self._page, self.downloads = page, downloads
        page.add_init_script(f"({_WATCH})()")

    def open(self, url):
        self._page.goto(url)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def run(self, function, *values):
        return self._page.evaluate(f"values => ({function})(...values)", list(values))

    def press(self, *keys):
        for key in keys:
            (self._page.keyboard.press if key in _KEYS else self._page.keyboard.type)(key)

    def choose_file(self, path):
        self._page.set_input_files("#file", path)

    def screenshot(self, path):
        self._page.screenshot(path=path)

    def _click_at(self, x, y):
        self._page.mouse.click(x, y)

    def download(self, selector):
        with self._page.expect_download(timeout=1000 * PATIENCE_SECONDS) as started:
            self.click(selector)
        started.value.save_as(path := self.downloads / started.value.suggested_filename)
        return path


class _FirefoxTab(Tab):
    def __init__(self, socket, downloads):
        self._socket, self._numbers, self.downloads = socket, itertools.count(), downloads
        self._send("session.new", capabilities={})
        self._send("script.addPreloadScript", functionDeclaration=_WATCH)
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(PATIENCE_SECONDS))).get("id") != number:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]

    def _evaluate(self, expression):
        target = {"context": self._tab}
        answer = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]

    def _perform(self, kind, actions):
        self._send(
            "input.performActions",
            context=self._tab,
            actions=[{"type": kind, "id": kind, "actions": actions}],
        )

    def open(self, url):
        self._send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def resize(self, width, height):
        self._send(
            "browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height}
        )

    def run(self, function, *values):
        call = f"Promise.resolve(({function})(...{json.dumps(values)})).then(value => JSON.stringify(value ?? null))"
        return json.loads(self._evaluate(call)["value"])

    def press(self, *keys):
        self._perform(
            "key",
            [{"type": way, "value": _KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")],
        )

    def choose_file(self, path):
        element = {"sharedId": self._evaluate("document.querySelector('#file')")["sharedId"]}
        self._send("input.setFiles", context=self._tab, element=element, files=[str(path)])

    def screenshot(self, path):
        Path(path).write_bytes(
            base64.b64decode(self._send("browsingContext.captureScreenshot", context=self._tab)["data"])
        )

    def _click_at(self, x, y):
        presses = [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])


@contextmanager
def chromium(folder):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield _ChromiumTab(
            playwright.chromium.launch(executable_path=CHROMIUM, args=quiet).new_page(), folder
        )


@contextmanager
def firefox(folder):
    profile, downloads = folder / "profile", folder / "downloads"
    profile.mkdir(), downloads.mkdir()
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = folder / "firefox.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = eventually(lambda: re.search(r"ws://\S+\d(?=\s)", log.read_text()), log.read_text)[0]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield _FirefoxTab(socket, downloads)
        finally:
            process.terminate()
